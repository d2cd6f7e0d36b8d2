import { randomBytes } from 'node:crypto';
import type { WebSocket } from 'ws';
import { parseJson } from '../../../protocol/json.ts';
import { TERMINAL_ENDED, TERMINAL_LIMITS, type TerminalSize } from '../../../protocol/terminal.ts';
import { clipBytes } from '../../../protocol/text.ts';
import { closeSocket } from '../http/sockets.ts';
import { Pty } from './pty.ts';
import { controlSchema } from './schemas.ts';
import type { FoundTerminal } from './terminals.ts';
import { VIEW_PREFIX } from './tmux-commands.ts';
import { COMMAND_ENDED, ESCAPE_KEY, TypedInput } from './view-keys.ts';

/** Output that the viewer has not taken: tmux is held back above the first mark, and let go below the second. */
const HIGH_WATER_BYTES = 128 * 1024;
const LOW_WATER_BYTES = 32 * 1024;
const MAX_BACKLOG_BYTES = 16 * 1024 * 1024;
const MAX_WAITING_INPUT_BYTES = 16 * 1024 * 1024;
/** Runs only while output is held, since a socket does not say when it has drained. */
const DRAIN_POLL_MS = 10;
/** tmux starts to skip frames only after a write succeeds. Held for good, it would queue them all in memory. */
const TRICKLE_EVERY_POLLS = 50;
const ATTACH_TIMEOUT_MS = 30_000;
/** Docker's client listens for resizes only once its first has been answered, and misses any that come sooner. */
const REPEAT_SIZE_AFTER_MS = [250, 1000, 3000, 10_000];
const MAX_PREAMBLE_LENGTH = 1024;
const MAX_REASON_BYTES = 123;
const ESCAPE = 0x1b;

export type ViewerOptions = FoundTerminal & { windowId: string; size: TerminalSize; acks: boolean };

/** Joins one socket to one tmux client, and leaves nothing of the client behind when either ends. */
export class Viewer {
  readonly terminalId: string;
  /** Resolves when the PTY is closed and tmux has been told to drop the viewer's session. */
  readonly finished: Promise<void>;

  readonly #pty: Pty;
  /** Until tmux draws, the PTY would echo and edit what is typed, so input waits here. */
  #starting: { input: Buffer[]; bytes: number; preamble: string } | null = { input: [], bytes: 0, preamble: '' };
  readonly #typed = new TypedInput();
  readonly #attached = Promise.withResolvers<void>();
  readonly #closed = Promise.withResolvers<void>();
  #isClosed = false;
  #sawEnd = false;
  #unacknowledged = 0;
  #drainPoll: Timer | undefined;

  constructor(
    private readonly socket: WebSocket,
    private readonly options: ViewerOptions,
  ) {
    const { server, terminal, windowId, size } = options;
    const view = `${VIEW_PREFIX}${randomBytes(6).toString('hex')}`;
    this.terminalId = terminal.id;
    const command = server.tmux.viewCommand({ terminalId: terminal.id, windowId }, view, size);
    this.#pty = new Pty({ ...command, ...size, onData: (data) => this.#onOutput(data) });
    socket.on('message', (data: Buffer, isBinary) =>
      isBinary ? this.#onInput(this.#typed.next(data)) : this.#onControl(data),
    );
    socket.once('close', () => this.#detach());
    server.viewers.set(view, this);
    this.finished = this.#run(view);
  }

  end(): void {
    this.close(TERMINAL_ENDED, 'the terminal ended');
  }

  close(code: number, reason: string): void {
    if (!this.#isClosed) closeSocket(this.socket, code, clipBytes(reason, MAX_REASON_BYTES));
    this.#detach();
  }

  #detach(): void {
    this.#isClosed = true;
    this.#closed.resolve();
    clearInterval(this.#drainPoll);
  }

  async #run(view: string): Promise<void> {
    const { server, terminal } = this.options;
    const timeout = setTimeout(() => {
      this.close(1011, `tmux did not answer in ${ATTACH_TIMEOUT_MS / 1000} s`);
      this.#attached.resolve();
    }, ATTACH_TIMEOUT_MS);
    // A client cut off on its way into a container would attach after the search for leftovers.
    await Promise.race([this.#pty.exited, this.#attached.promise]);
    clearTimeout(timeout);
    const inContainer = server.record.place.container !== null;
    const repeats = inContainer ? REPEAT_SIZE_AFTER_MS.map((ms) => setTimeout(() => this.#pty.announceSize(), ms)) : [];
    await Promise.race([this.#pty.exited, this.#closed.promise]);
    for (const timer of repeats) clearTimeout(timer);
    server.viewers.delete(view);
    try {
      if (this.#isClosed) this.#pty.close();
      // On the host, tmux destroys the session by itself when the client goes.
      if (!this.#isClosed || inContainer) await server.look();
      if (server.describe(terminal).state === 'missing') this.end();
    } finally {
      this.close(1011, this.#starting?.preamble.trim() || 'tmux detached this viewer');
      this.#pty.close();
    }
  }

  #onOutput(data: Uint8Array): void {
    if (this.#starting && !this.#start(this.#starting, data)) return;
    if (this.#isClosed) return;
    this.socket.send(data);
    this.#noticeEnd(data);
    if (this.options.acks) this.#unacknowledged += data.length;
    const backlog = this.#backlog();
    if (backlog > MAX_BACKLOG_BYTES) this.close(1013, 'this viewer fell too far behind');
    else if (backlog > HIGH_WATER_BYTES) {
      this.#pty.hold();
      this.#drainPoll ??= this.#pollDrain();
    }
  }

  /** The next poll would find it too, but seconds later. */
  #noticeEnd(data: Uint8Array): void {
    if (this.#sawEnd || !Buffer.from(data.buffer, data.byteOffset, data.length).includes(COMMAND_ENDED)) return;
    this.#sawEnd = true;
    // The poll reports a failure.
    this.options.server.look().catch(() => {});
  }

  /** tmux opens with an escape sequence. Plain text before that is an error, its own or an engine's. */
  #start(starting: { input: Buffer[]; preamble: string }, data: Uint8Array): boolean {
    if (!data.includes(ESCAPE)) {
      starting.preamble = (starting.preamble + new TextDecoder().decode(data)).slice(-MAX_PREAMBLE_LENGTH);
      return false;
    }
    this.#starting = null;
    this.#attached.resolve();
    for (const input of starting.input) this.#onInput(input);
    return true;
  }

  #onInput(data: Buffer): void {
    if (this.#isClosed || data.length === 0) return;
    if ((this.#starting?.bytes ?? this.#pty.unwritten) + data.length > MAX_WAITING_INPUT_BYTES) {
      this.close(1009, `more than ${MAX_WAITING_INPUT_BYTES} bytes of input are waiting`);
    } else if (this.#starting) {
      this.#starting.input.push(data);
      this.#starting.bytes += data.length;
    } else this.#pty.write(data);
  }

  #onControl(data: Buffer): void {
    const control = controlSchema.safeParse(parseJson(data.toString())).data;
    if (!control) {
      const expected = `{"type":"resize","cols":N,"rows":M}, each from 1 to ${TERMINAL_LIMITS.cells}`;
      this.close(1008, `send keys as binary; a text frame is ${expected}`);
    } else if (control.type === 'ack') {
      this.#unacknowledged = Math.max(0, this.#unacknowledged - control.bytes);
      this.#releaseIfDrained();
    } else if (control.type === 'escape') this.#onInput(ESCAPE_KEY);
    else this.#pty.resize(control);
  }

  #backlog(): number {
    return Math.max(this.#unacknowledged, this.socket.bufferedAmount);
  }

  #pollDrain(): Timer {
    let polls = 0;
    return setInterval(() => {
      if (++polls % TRICKLE_EVERY_POLLS === 0) this.#pty.release();
      this.#releaseIfDrained();
    }, DRAIN_POLL_MS);
  }

  #releaseIfDrained(): void {
    if (this.#drainPoll === undefined || this.#backlog() > LOW_WATER_BYTES) return;
    clearInterval(this.#drainPoll);
    this.#drainPoll = undefined;
    this.#pty.release();
  }
}
