const WINDOW_MS = 10_000;
const MAX_BYTES = 64 * 1024 * 1024;
const MAX_LINES = 30_000;

/** Tells a server that floods from one that is busy, before reading it takes all of the worker's time or memory. */
export class FloodMeter {
  #window = { since: 0, bytes: 0, lines: 0 };

  /** Throws once too much has come. */
  count(chunk: Uint8Array): void {
    if (Date.now() - this.#window.since > WINDOW_MS) this.#window = { since: Date.now(), bytes: 0, lines: 0 };
    const window = this.#window;
    window.bytes += chunk.length;
    for (let at = chunk.indexOf(10); at >= 0; at = chunk.indexOf(10, at + 1)) window.lines += 1;
    if (window.bytes > MAX_BYTES || window.lines > MAX_LINES) throw new Error('it sent far too much, and was cut off');
  }
}
