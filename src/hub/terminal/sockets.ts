import { type WebSocket, WebSocketServer } from 'ws';
import { TERMINAL_LIMITS } from '../../../protocol/terminal.ts';
import { errorMessage } from '../../../protocol/text.ts';
import type { Logger } from '../../system/logger.ts';
import { type Holder, TOKEN_ENDED, tieTo } from '../access/holder.ts';
import { refuseUpgrade, type Upgrade } from '../http/listener.ts';
import { closeSocket, keepAlive } from '../http/sockets.ts';
import { sizeSchema } from './schemas.ts';
import type { Terminals } from './terminals.ts';
import { Viewer, type ViewerOptions } from './viewer.ts';

const MAX_VIEWERS = 256;
const STOP_WAIT_MS = 2000;

export type TerminalSocketsOptions = { terminals: Terminals; logger: Logger; pingIntervalMs: number };

/** Serves `/terminal/<id>?cols=&rows=`. */
export class TerminalSockets {
  readonly #server = new WebSocketServer({ noServer: true, maxPayload: TERMINAL_LIMITS.frameBytes });
  readonly #viewers = new Set<Viewer>();
  #closed = false;

  constructor(private readonly options: TerminalSocketsOptions) {}

  upgrade({ request, socket, head, url }: Upgrade, id: string, holder: Holder): void {
    const admitted = this.#admit(id, url.searchParams);
    if (typeof admitted === 'number') refuseUpgrade(socket, admitted);
    else this.#server.handleUpgrade(request, socket, head, (client) => this.#serve(client, admitted, holder));
  }

  /** Detaches every viewer. Whatever that leaves in a container, the next hub's first poll removes. */
  async close(): Promise<void> {
    this.#closed = true;
    const viewers = [...this.#viewers];
    if (viewers.length === 0) return;
    for (const viewer of viewers) viewer.close(1001, 'the hub is stopping');
    await Promise.race([Promise.allSettled(viewers.map(({ finished }) => finished)), Bun.sleep(STOP_WAIT_MS)]);
  }

  /** What to show, or the status that refuses it. */
  #admit(id: string, query: URLSearchParams): ViewerOptions | number {
    const found = this.options.terminals.find(id);
    if (!found) return 404;
    const { windowId } = found.terminal;
    if (windowId === null) return 409;
    const extent = (name: string): number | undefined => (query.get(name) ? Number(query.get(name)) : undefined);
    const size = sizeSchema.safeParse({ cols: extent('cols'), rows: extent('rows') }).data;
    if (!size) return 400;
    if (this.#closed || this.#viewers.size >= MAX_VIEWERS) return 503;
    return { ...found, windowId, size, acks: query.get('acks') === '1' };
  }

  async #serve(socket: WebSocket, options: ViewerOptions, holder: Holder): Promise<void> {
    socket.on('error', () => socket.terminate());
    keepAlive(socket, this.options.pingIntervalMs);
    try {
      const viewer = new Viewer(socket, options);
      this.#viewers.add(viewer);
      tieTo(holder, socket, () => viewer.close(...TOKEN_ENDED));
      await viewer.finished.finally(() => this.#viewers.delete(viewer));
    } catch (error) {
      this.options.logger.warn(`cannot view terminal ${options.terminal.id}: ${errorMessage(error)}`);
      closeSocket(socket, 1011, 'the hub cannot run tmux; see its log');
    }
  }
}
