import type { Settings } from '../../../protocol/settings.ts';
import { errorMessage } from '../../../protocol/text.ts';
import type { Logger } from '../../system/logger.ts';
import type { RemoteGuard } from '../approvals/remote-guard.ts';
import { type Routes, refuseUpgrade, sendText } from '../http/listener.ts';
import type { Links } from '../link/links.ts';
import { RemoteError, type RemoteRoute, type Standing, standingOf } from '../link/remote-call.ts';
import { serveToolSocket, type ToolReply, type ToolRequest } from '../link/tool-socket.ts';
import type { WorkerGate } from '../link/worker-gate.ts';
import type { SessionState } from '../sessions/session.ts';

const TOOL_PATH = /^\/agent\/([^/]+)\/tools\/([a-z][a-z0-9_-]*(?:\/[a-z][a-z0-9_-]*)*)$/;

export type ToolListenerOptions = {
  settings: Settings;
  logger: Logger;
  gate: WorkerGate;
  links: Links;
  remoteGuard: RemoteGuard;
  /** A route is only a name in this table: nothing is derived from its text. */
  remoteRoutes: ReadonlyMap<string, RemoteRoute>;
};

/** Everything that the second listener serves: workers' remote tool requests. */
export function toolRoutes({ settings, logger, gate, links, remoteGuard, remoteRoutes }: ToolListenerOptions): Routes {
  const { timeoutMs, maxConnections } = settings.toolRequests;
  let open = 0;

  async function dispatch(session: SessionState, route: string, request: ToolRequest, signal: AbortSignal) {
    const handler = remoteRoutes.get(route);
    if (!handler) throw new RemoteError('not_implemented', `this hub has no route "${route}"`);
    const claim = { workerId: request.worker_id, runId: request.run_id };
    const standing = (): Standing => standingOf(links, session, claim);
    const authorise = (): void => {
      if (!signal.aborted && standing() === 'active') return;
      throw new RemoteError('unauthorized', 'the request is not from the active run of the live worker');
    };
    const hold = { timeoutMs: settings.limits.confirmIdentityHoldMs, signal };
    await session.changed.until(() => standing() !== 'unproven', hold);
    authorise();
    const { request_id: requestId, arguments: given } = request;
    const call = { ...claim, session, route, requestId, arguments: given, authorise };
    remoteGuard.check(call);
    return handler.run(call);
  }

  function rejection(session: SessionState, route: string, error: unknown): ToolReply {
    if (error instanceof RemoteError) return { error: { code: error.code, message: error.message } };
    logger.error(`${session.id}: ${route} failed: ${errorMessage(error)}`);
    return { error: { code: 'storage_error', message: errorMessage(error) } };
  }

  return {
    request: (_request, response) => sendText(response, 404, 'Not found'),
    upgrade(upgrade) {
      const [, sessionId, route] = TOOL_PATH.exec(upgrade.url.pathname) ?? [];
      if (sessionId === undefined || route === undefined) return refuseUpgrade(upgrade.socket, 404);
      const session = gate.authorise(upgrade, sessionId);
      if (!session) return;
      if (open >= maxConnections) return refuseUpgrade(upgrade.socket, 503);
      gate.open(upgrade, (socket) => {
        open++;
        socket.once('close', () => open--);
        serveToolSocket(socket, {
          sessionId,
          route,
          timeoutMs,
          maxFrameBytes: remoteRoutes.get(route)?.maxFrameBytes ?? settings.limits.maxMessageBytes,
          answer: (request, signal) =>
            dispatch(session, route, request, signal).then(
              (result) => ({ result }),
              (error: unknown) => rejection(session, route, error),
            ),
        });
      });
    },
  };
}
