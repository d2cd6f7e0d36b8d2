import type { IncomingMessage, ServerResponse } from 'node:http';
import { SIGN_IN_PATH } from '../../../protocol/sign-in.ts';
import { panelDirectory } from '../../system/self.ts';
import type { Access } from '../access/access.ts';
import { type Routes, refuseUpgrade, sendJson, sendText, type Upgrade } from '../http/listener.ts';
import { serveConfirmation } from '../link/confirmation-socket.ts';
import type { Links } from '../link/links.ts';
import type { WorkerGate } from '../link/worker-gate.ts';
import type { TerminalSockets } from '../terminal/sockets.ts';
import { type MetricSources, metricsText } from './metrics.ts';
import { PanelFiles } from './panel-files.ts';
import { serveSignIn } from './sign-in.ts';

/** The operator's API. It lives in router/, which the services do not import. */
export type OperatorApi = {
  trpcRequest(request: IncomingMessage, response: ServerResponse, url: URL): void | Promise<void>;
  trpcUpgrade(upgrade: Upgrade): void;
  restRequest(request: IncomingMessage, response: ServerResponse): Promise<void>;
  close(): void;
};

type RouteServices = MetricSources & {
  access: Access;
  gate: WorkerGate;
  links: Links;
  terminalSockets: TerminalSockets;
};

/** Everything that the main listener serves. */
export function mainRoutes(services: RouteServices, api: OperatorApi): Routes {
  const { settings, access, gate, links, approvals, writer } = services;
  const panel = new PanelFiles(panelDirectory());
  const basePath = URL.parse(settings.publicUrl)?.pathname.replace(/\/+$/, '') ?? '';

  /** A proxy may or may not strip the public URL's path. */
  const stripBase = (request: IncomingMessage, url: URL): string => {
    if (basePath && url.pathname.startsWith(`${basePath}/`)) {
      url.pathname = url.pathname.slice(basePath.length);
      request.url = url.pathname + url.search;
    }
    return url.pathname;
  };

  return {
    request(request, response, url) {
      const path = stripBase(request, url);
      if (path === '/livez') return sendJson(response, 200, { status: 'ok' });
      if (path === '/healthz') {
        return sendJson(response, writer.failure ? 503 : 200, { status: writer.failure ? 'storage-failing' : 'ok' });
      }
      if (path.startsWith('/trpc/')) return api.trpcRequest(request, response, url);
      if (path.startsWith('/api/')) return api.restRequest(request, response);
      const refusal = path === '/metrics' ? access.check(request, url) : access.checkSite(request);
      if (refusal) return sendText(response, refusal.status, refusal.message);
      if (path === '/metrics') return sendText(response, 200, metricsText(services));
      if (path === `/${SIGN_IN_PATH}`) return serveSignIn(access, request, response);
      if (path === basePath) return void response.writeHead(308, { location: `${basePath}/${url.search}` }).end();
      return panel.serve(request, response, path);
    },

    upgrade(upgrade) {
      const path = stripBase(upgrade.request, upgrade.url);
      if (path === '/trpc' || path === '/trpc/') return api.trpcUpgrade(upgrade);
      if (path.startsWith('/terminal/'))
        return services.terminalSockets.upgrade(upgrade, path.slice('/terminal/'.length));
      const [, sessionId, route] = /^\/agent\/([^/]+)\/(events|confirm)$/.exec(path) ?? [];
      if (sessionId === undefined) return refuseUpgrade(upgrade.socket, 404);
      const session = gate.authorise(upgrade, sessionId);
      if (!session) return;
      gate.open(upgrade, (socket) => {
        if (route === 'events') links.accept(session, socket);
        else serveConfirmation(session.id, socket, (request) => approvals.ask(session, request));
      });
    },
  };
}
