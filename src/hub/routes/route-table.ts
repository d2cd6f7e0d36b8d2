/** Every path of the main listener, with what a request for it must show. Nothing is served that is not here. */
import type { IncomingMessage } from 'node:http';
import type { Scope } from '../../../protocol/scopes.ts';
import { SIGN_IN_PATH } from '../../../protocol/sign-in.ts';
import type { Access, Refusal } from '../access/access.ts';
import type { Holder } from '../access/holder.ts';

/**
 * Besides a scope: `own-site` is the check of Host and Origin alone, `per-call` leaves it to the tables of procedures
 * and REST routes, and `worker` to a session's own token, for which no operator's token stands in.
 */
type Need = Scope | 'nothing' | 'own-site' | 'per-call' | 'worker';
type Route = { name: string; path: RegExp; needs: Need };

export const REQUEST_ROUTES = [
  { name: 'alive', path: /^\/livez$/, needs: 'nothing' },
  { name: 'health', path: /^\/healthz$/, needs: 'nothing' },
  { name: 'trpc', path: /^\/trpc\//, needs: 'per-call' },
  { name: 'rest', path: /^\/api\//, needs: 'per-call' },
  { name: 'metrics', path: /^\/metrics$/, needs: 'read' },
  { name: 'sign-in', path: new RegExp(`^/${SIGN_IN_PATH}$`), needs: 'own-site' },
] as const satisfies Route[];

/** Any other path may be a file of the panel. */
export const PANEL_ROUTE = { name: 'panel', needs: 'own-site' } as const;

export const SOCKET_ROUTES = [
  { name: 'trpc', path: /^\/trpc\/?$/, needs: 'per-call' },
  { name: 'terminal', path: /^\/terminal\/(.*)$/, needs: 'admin' },
  { name: 'worker', path: /^\/agent\/([^/]+)\/(events|confirm)$/, needs: 'worker' },
] as const satisfies Route[];

export function routeFor<Each extends Route>(routes: readonly Each[], path: string): Each | undefined {
  return routes.find((route) => route.path.test(path));
}

/** `null` lets the request go on without a holder. */
export function admit(access: Access, needs: Need, request: IncomingMessage, url: URL): Holder | Refusal | null {
  if (needs === 'nothing' || needs === 'per-call' || needs === 'worker') return null;
  return needs === 'own-site' ? access.checkSite(request) : access.admit(request, url, needs);
}
