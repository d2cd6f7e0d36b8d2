import { type WebSocket, WebSocketServer } from 'ws';
import { isStoppedSubagent } from '../../../protocol/subagents.ts';
import { refuseUpgrade, type Upgrade } from '../http/listener.ts';
import { secretsMatch } from '../http/secrets-match.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';

/** Checks the session and token of a worker's upgrade, then completes it. */
export class WorkerGate {
  readonly #server: WebSocketServer;
  #closed = false;

  constructor(
    private readonly sessions: Sessions,
    maxPayload: number,
  ) {
    this.#server = new WebSocketServer({ noServer: true, maxPayload });
  }

  /** Returns the session, or refuses the upgrade with the status that the protocol gives. */
  authorise({ socket, url }: Upgrade, sessionId: string): SessionState | undefined {
    const session = this.sessions.find(sessionId);
    if (!session || isStoppedSubagent(session.record)) refuseUpgrade(socket, 404);
    else if (!secretsMatch(url.searchParams.get('token'), session.record.token)) refuseUpgrade(socket, 401);
    else if (this.#closed) refuseUpgrade(socket, 503);
    else return session;
    return undefined;
  }

  open({ request, socket, head }: Upgrade, serve: (socket: WebSocket) => void): void {
    this.#server.handleUpgrade(request, socket, head, (opened) => {
      // The library closes the socket with the right code; the close handlers do the rest.
      opened.on('error', () => {});
      serve(opened);
    });
  }

  refuseNew(): void {
    this.#closed = true;
  }

  terminateAll(): void {
    for (const socket of this.#server.clients) socket.terminate();
  }
}
