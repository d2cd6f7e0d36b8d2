import { type WebSocket, WebSocketServer } from 'ws';
import { TERMINAL_LIMITS } from '../../protocol/terminal.ts';
import { errorMessage } from '../../protocol/text.ts';
import type { Access } from '../http/access.ts';
import { refuseUpgrade, type Upgrade } from '../http/listener.ts';
import { closeSocket, keepAlive } from '../link/sockets.ts';
import type { Logger } from '../logger.ts';
import { sizeSchema } from './schemas.ts';
import type { Terminals } from './terminals.ts';
import { Viewer, type ViewerOptions } from './viewer.ts';

const MAX_VIEWERS = 256;
const STOP_WAIT_MS = 2000;

export type TerminalSocketsOptions = { terminals: Terminals; access: Access; logger: Logger; pingIntervalMs: number };

/** Serves `/terminal/<id>?cols=&rows=`. */
export class TerminalSockets {
  readonly #server = new WebSocketServer({ noServer: true, maxPayload: TERMINAL_LIMITS.frameBytes });
  readonly #viewers = new Set<Viewer>();
  #closed = false;

  constructor(private readonly options: TerminalSocketsOptions) {}

  upgrade({ request, socket, head, url }: Upgrade, id: string): void {
    const refusal = this.options.access.check(request, url);
    if (refusal) return refuseUpgrade(socket, refusal.status);
    const found = this.options.terminals.find(id);
    if (!found) return refuseUpgrade(socket, 404);
    const { windowId } = found.terminal;
    if (windowId === null) return refuseUpgrade(socket, 409);
    const [cols, rows] = ['cols', 'rows']
      .map((name) => url.searchParams.get(name))
      .map((text) => (text ? Number(text) : undefined));
    const size = sizeSchema.safeParse({ cols, rows }).data;
    if (!size) return refuseUpgrade(socket, 400);
    if (this.#closed || this.#viewers.size >= MAX_VIEWERS) return refuseUpgrade(socket, 503);
    const acks = url.searchParams.get('acks') === '1';
    this.#server.handleUpgrade(request, socket, head, (client) =>
      this.#serve(client, { ...found, windowId, size, acks }),
    );
  }

  /** Detaches every viewer. Whatever that leaves in a container, the next hub's first poll removes. */
  async close(): Promise<void> {
    this.#closed = true;
    const viewers = [...this.#viewers];
    if (viewers.length === 0) return;
    for (const viewer of viewers) viewer.close(1001, 'the hub is stopping');
    await Promise.race([Promise.allSettled(viewers.map(({ finished }) => finished)), Bun.sleep(STOP_WAIT_MS)]);
  }

  async #serve(socket: WebSocket, options: ViewerOptions): Promise<void> {
    socket.on('error', () => socket.terminate());
    keepAlive(socket, this.options.pingIntervalMs);
    try {
      const viewer = new Viewer(socket, options);
      this.#viewers.add(viewer);
      await viewer.finished.finally(() => this.#viewers.delete(viewer));
    } catch (error) {
      this.options.logger.warn(`cannot view terminal ${options.terminal.id}: ${errorMessage(error)}`);
      closeSocket(socket, 1011, 'the hub cannot run tmux; see its log');
    }
  }
}
