import type { TerminalSize } from '../../../protocol/terminal.ts';

const IXON = process.platform === 'darwin' ? 0x200 : 0x400;
const XON = 0x11;
const XOFF = 0x13;
/** With more input than this waiting, a control character would wait behind it. */
const BACKED_UP_BYTES = 4096;

export type PtyOptions = TerminalSize & {
  argv: string[];
  cwd: string;
  env: Record<string, string>;
  onData(data: Uint8Array): void;
};

/**
 * A process on a PTY whose output can be held back. Bun reads a PTY as fast as it is written and cannot pause, so
 * the kernel is asked to stop the writer instead, with the terminal driver's own XOFF and XON.
 */
export class Pty {
  readonly exited: Promise<unknown>;
  /** Input that the PTY has yet to take. */
  unwritten = 0;

  readonly #process: Bun.Subprocess;
  readonly #terminal: Bun.Terminal;
  /** While `off`, the driver passes Ctrl-S and Ctrl-Q on like any other key. */
  #flow: 'off' | 'flowing' | 'held' = 'off';

  constructor({ argv, cwd, env, cols, rows, onData }: PtyOptions) {
    const drain = (): void => {
      this.unwritten = 0;
    };
    this.#process = Bun.spawn(argv, { cwd, env, terminal: { cols, rows, drain, data: (_, data) => onData(data) } });
    if (!this.#process.terminal) throw new Error('the process has no PTY');
    this.#terminal = this.#process.terminal;
    this.exited = this.#process.exited;
  }

  write(data: Uint8Array): void {
    if (this.#terminal.closed) return;
    if (this.#flow !== 'off' && (data.includes(XOFF) || data.includes(XON))) this.#disableFlowControl();
    this.unwritten += data.length;
    this.#terminal.write(data);
  }

  resize({ cols, rows }: TerminalSize): void {
    if (!this.#terminal.closed) this.#terminal.resize(cols, rows);
  }

  /** Tells the process to read its size again. */
  announceSize(): void {
    if (!this.#terminal.closed) this.#process.kill('SIGWINCH');
  }

  /** A request, not a guarantee: call it again for as long as unwanted output comes. */
  hold(): void {
    if (this.#flow === 'held' || this.unwritten > BACKED_UP_BYTES || this.#terminal.closed) return;
    this.#flow = 'held';
    this.#terminal.inputFlags |= IXON;
    this.#terminal.write(Uint8Array.of(XOFF));
  }

  release(): void {
    if (this.#flow !== 'held' || this.#terminal.closed) return;
    if (this.unwritten > BACKED_UP_BYTES) this.#disableFlowControl();
    else {
      this.#flow = 'flowing';
      this.#terminal.write(Uint8Array.of(XON));
    }
  }

  /** An engine's client does not always heed a hang-up. */
  close(): void {
    this.#process.kill('SIGKILL');
    this.#terminal.close();
  }

  /** This also restarts output that was held. */
  #disableFlowControl(): void {
    this.#flow = 'off';
    this.#terminal.inputFlags &= ~IXON;
  }
}
