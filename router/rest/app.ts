import type { IncomingMessage, ServerResponse } from 'node:http';
import { getRequestListener, type HttpBindings } from '@hono/node-server';
import { Hono } from 'hono';
import { getCookie } from 'hono/cookie';
import type { JsonObject } from '../../protocol/json.ts';
import { VERSION } from '../../protocol/version.ts';
import { isRefusal } from '../../src/hub/access/access.ts';
import type { Services } from '../../src/hub/wiring/services.ts';
import { createCaller } from '../caller.ts';
import { RestError, toRestError } from './request.ts';
import { restRoutes, scopeOfRequest } from './routes.ts';

const CAPABILITIES = `worker-events confirmations supervisor transcript-replay transcript-pages snapshot-view
  transcript-epoch global-confirmations answer-pages session-history context-compact headless-subagents`.split(/\s+/);

function describeHub({ settings, addresses }: Services): JsonObject {
  return {
    name: 'simplex-hub',
    version: VERSION,
    // A client of the original's panel socket must learn that it is not served.
    protocol: { name: 'simplex-hub-trpc', version: 1 },
    worker_protocol: 'docs/core/worker-protocol.md',
    capabilities: CAPABILITIES,
    // A new epoch tells a client to drop its cursor. Cursors outlast a restart here, so there is only one.
    transcript_epoch: 'durable',
    listen: addresses.main,
    launcher: { kind: settings.launcher.kind, owns_config: false },
    provider_profiles: Object.keys(settings.providerProfiles),
    force_kill_process_group: settings.forceKillProcessGroup,
    mock: { enabled: settings.mock.enabled },
  };
}

export type RestHandler = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

/** The original hub's `/api/*`. Its routes only translate: the router checks the input and does the work. */
export function createRestHandler(hub: Services): RestHandler {
  const { access, logger, settings } = hub;
  const app = new Hono<{ Bindings: HttpBindings }>({ strict: false });

  app.use((context, next) => {
    const { incoming } = context.env;
    context.header('cache-control', 'no-store');
    const needs = scopeOfRequest(context);
    // A Host that is no name makes no URL either, so it is checked first.
    const foreign = access.checkSite(incoming);
    const admission =
      foreign || needs === 'own-site'
        ? foreign
        : access.admit(incoming, new URL(context.req.url), needs, getCookie(context, 'simplex_hub_token'));
    if (admission && isRefusal(admission)) {
      throw new RestError(admission.status, admission.status === 401 ? 'unauthorized' : 'forbidden', admission.message);
    }
    context.set('caller', createCaller(hub, admission ?? undefined));
    return next();
  });

  app.get('/api/meta', (context) => context.json(describeHub(hub)));
  app.route('/api', restRoutes(settings.limits));

  app.notFound((context) =>
    context.json({ error: 'not_found', message: `there is no ${context.req.method} ${context.req.path}` }, 404),
  );
  app.onError((error, context) => {
    const { status, code, message } = toRestError(error);
    logger[status >= 500 ? 'error' : 'debug'](`${context.req.method} ${context.req.path}: ${message}`);
    return context.json({ error: code, message }, status);
  });

  return getRequestListener(app.fetch, { overrideGlobalObjects: false });
}
