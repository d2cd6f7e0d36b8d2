import { type Context, Hono } from 'hono';
import { matchedRoutes } from 'hono/route';
import type { Scope } from '../../protocol/scopes.ts';
import type { Settings } from '../../protocol/settings.ts';
import { configurationRoutes } from './configurations.ts';
import { sessionRoutes } from './sessions.ts';
import { subagentRoutes } from './subagents.ts';

/** The scope that each route needs. The procedures behind it check theirs too. A test finds one that is missing. */
export const REST_SCOPES: Record<string, Scope> = {
  'GET /api/sessions': 'read',
  'POST /api/sessions': 'send',
  'GET /api/sessions/:id': 'read',
  'DELETE /api/sessions/:id': 'admin',
  'POST /api/sessions/:id/start': 'admin',
  'POST /api/sessions/:id/restart': 'admin',
  'POST /api/sessions/:id/stop': 'admin',
  'POST /api/sessions/:id/force-kill': 'admin',
  'GET /api/sessions/:id/events': 'read',
  'GET /api/sessions/:id/logs': 'read',
  'GET /api/sessions/:id/snapshot': 'admin',
  'POST /api/sessions/:id/answer': 'read',
  'POST /api/sessions/:id/configurations': 'admin',

  'GET /api/subagents/recovery': 'admin',
  'POST /api/sessions/:id/subagent-policy': 'admin',
  'GET /api/sessions/:id/recovery': 'read',
  'POST /api/sessions/:id/recover': 'admin',

  'GET /api/configurations': 'admin',
  'POST /api/configurations/preview': 'admin',
  'GET /api/configurations/:kind/template': 'admin',
  'POST /api/configurations/:kind/validate': 'admin',
  'GET /api/configurations/:kind/:id': 'admin',
  'PUT /api/configurations/:kind/:id': 'admin',
  'DELETE /api/configurations/:kind/:id': 'admin',
  'POST /api/configurations/:kind/:id/rename': 'admin',
};

/** Mounted at `/api`. */
export function restRoutes(limits: Settings['limits']): Hono {
  return new Hono()
    .route('/sessions', sessionRoutes(limits))
    .route('/', subagentRoutes())
    .route('/configurations', configurationRoutes());
}

/** Any token may learn that a route does not exist. */
export function scopeOfRequest(context: Context): Scope | 'own-site' {
  const route = matchedRoutes(context).find(({ method }) => method !== 'ALL');
  if (!route) return 'read';
  return route.path === '/api/meta' ? 'own-site' : (REST_SCOPES[`${route.method} ${route.path}`] ?? 'admin');
}
