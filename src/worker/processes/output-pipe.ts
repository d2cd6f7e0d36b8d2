import { closeSync } from 'node:fs';
import { openPipe } from '../../system/libc.ts';
import { type ReadOutput, TerminalOutput } from './terminal-output.ts';

/**
 * Collects one output stream of a child. It is a real pipe, because the runtime would give the child a socket, on
 * which `echo > /dev/stderr` fails under Linux.
 */
export class OutputPipe {
  /** For the child. The caller closes its own copy after the spawn. */
  readonly writeEnd: number;
  /** Resolves when every process that had the write end has closed it. */
  readonly closed: Promise<void>;
  readonly #all = new TerminalOutput();
  #unread = new TerminalOutput();

  constructor(private readonly onText?: (text: string) => void) {
    const { read, write } = openPipe();
    this.writeEnd = write;
    this.closed = this.#collect(read)
      .catch(() => {})
      .finally(() => closeSync(read));
  }

  /** What came since the last read, or with `full` since the start. */
  read(full: boolean): ReadOutput & { bytes: number } {
    const output = full ? this.#all : this.#unread;
    this.#unread = new TerminalOutput();
    return { ...output.read(), bytes: output.bytes };
  }

  async #collect(readEnd: number): Promise<void> {
    for await (const text of Bun.file(readEnd).stream().pipeThrough(new TextDecoderStream())) {
      this.#all.append(text);
      this.#unread.append(text);
      this.onText?.(text);
    }
  }
}
