import type { IncomingMessage, ServerResponse } from 'node:http';
import { panelDirectory } from '../../system/self.ts';
import { type Access, isRefusal } from '../access/access.ts';
import { type Routes, refuseUpgrade, sendJson, sendText, type Upgrade } from '../http/listener.ts';
import { serveConfirmation } from '../link/confirmation-socket.ts';
import type { Links } from '../link/links.ts';
import type { WorkerGate } from '../link/worker-gate.ts';
import type { TerminalSockets } from '../terminal/sockets.ts';
import { type MetricSources, metricsText } from './metrics.ts';
import { PanelFiles } from './panel-files.ts';
import { admit, PANEL_ROUTE, REQUEST_ROUTES, routeFor, SOCKET_ROUTES } from './route-table.ts';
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
  let panel: PanelFiles | undefined;
  const basePath = URL.parse(settings.publicUrl)?.pathname.replace(/\/+$/, '') ?? '';

  /** A proxy may or may not strip the public URL's path. */
  const stripBase = (request: IncomingMessage, url: URL): string => {
    if (basePath && url.pathname.startsWith(`${basePath}/`)) {
      url.pathname = url.pathname.slice(basePath.length);
      request.url = url.pathname + url.search;
    }
    return url.pathname;
  };

  const serveWorker = (upgrade: Upgrade, [, sessionId = '', route]: string[]): void => {
    const session = gate.authorise(upgrade, sessionId);
    if (!session) return;
    gate.open(upgrade, (socket) => {
      if (route === 'events') links.accept(session, socket);
      else serveConfirmation(session.id, socket, (request) => approvals.ask(session, request));
    });
  };

  return {
    request(request, response, url) {
      const path = stripBase(request, url);
      const { name, needs } = routeFor(REQUEST_ROUTES, path) ?? PANEL_ROUTE;
      const admission = admit(access, needs, request, url);
      if (admission && isRefusal(admission)) return sendText(response, admission.status, admission.message);
      switch (name) {
        case 'alive':
          return sendJson(response, 200, { status: 'ok' });
        case 'health':
          return sendJson(response, writer.failure ? 503 : 200, { status: writer.failure ? 'storage-failing' : 'ok' });
        case 'trpc':
          return api.trpcRequest(request, response, url);
        case 'rest':
          return api.restRequest(request, response);
        case 'metrics':
          return sendText(response, 200, metricsText(services));
        case 'sign-in':
          return serveSignIn(access, request, response);
        case 'panel':
          if (path === basePath) return void response.writeHead(308, { location: `${basePath}/${url.search}` }).end();
          panel ??= new PanelFiles(panelDirectory());
          return panel.serve(request, response, path);
        default:
          return name satisfies never;
      }
    },

    upgrade(upgrade) {
      const path = stripBase(upgrade.request, upgrade.url);
      const route = routeFor(SOCKET_ROUTES, path);
      if (!route) return refuseUpgrade(upgrade.socket, 404);
      const admission = admit(access, route.needs, upgrade.request, upgrade.url);
      if (admission && isRefusal(admission)) return refuseUpgrade(upgrade.socket, admission.status);
      const parts = route.path.exec(path) ?? [];
      switch (route.name) {
        case 'trpc':
          return api.trpcUpgrade(upgrade);
        case 'terminal':
          if (!admission) return refuseUpgrade(upgrade.socket, 401);
          return services.terminalSockets.upgrade(upgrade, parts[1] ?? '', admission);
        case 'worker':
          return serveWorker(upgrade, parts);
        default:
          return route satisfies never;
      }
    },
  };
}
