import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import type { Settings } from '../../protocol/settings.ts';

const WATCH_INTERVAL_MS = 250;

type Limits = Pick<Settings['limits'], 'logBytes' | 'logFiles' | 'logLines' | 'logRingBytes'>;
/** `dropped` is true when older output exists than is shown. */
export type OutputTail = { lines: string[]; dropped: boolean; path: string };

function sizeOf(path: string): number {
  return fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}

function readLast(path: string, maxBytes: number): Buffer {
  const size = sizeOf(path);
  if (size === 0 || maxBytes <= 0) return Buffer.alloc(0);
  const bytes = Buffer.alloc(Math.min(size, maxBytes));
  const fd = fs.openSync(path, 'r');
  try {
    return bytes.subarray(0, fs.readSync(fd, bytes, 0, bytes.length, size - bytes.length));
  } finally {
    fs.closeSync(fd);
  }
}

/** A worker's stdout and stderr. It appends to the file itself, so that its output never depends on the hub. */
export class WorkerOutput {
  readonly path: string;

  constructor(
    sessionDirectory: string,
    private readonly limits: Limits,
  ) {
    this.path = join(sessionDirectory, 'logs/worker.log');
  }

  get size(): number {
    return sizeOf(this.path);
  }

  openForWorker(): number {
    fs.mkdirSync(dirname(this.path), { recursive: true });
    return fs.openSync(this.path, 'a', 0o600);
  }

  /** Copies, then truncates: the worker holds the file open, so it cannot be renamed away. */
  rotateIfFull(): void {
    const { logBytes, logFiles } = this.limits;
    if (this.size <= logBytes) return;
    const kept = readLast(this.path, logBytes);
    fs.truncateSync(this.path);
    for (let age = logFiles - 1; age >= 1; age--) {
      if (fs.existsSync(`${this.path}.${age}`)) fs.renameSync(`${this.path}.${age}`, `${this.path}.${age + 1}`);
    }
    fs.writeFileSync(`${this.path}.1`, kept, { mode: 0o600 });
  }

  tail(maxLines: number = this.limits.logLines): OutputTail {
    const { logRingBytes } = this.limits;
    const current = readLast(this.path, logRingBytes);
    const bytes = Buffer.concat([readLast(`${this.path}.1`, logRingBytes - current.length), current]);
    const lines = bytes.length === 0 ? [] : bytes.toString().replace(/\n$/, '').split(/\r?\n/);
    const dropped = lines.length > maxLines || this.size + sizeOf(`${this.path}.1`) > bytes.length;
    return { lines: lines.slice(-maxLines), dropped, path: this.path };
  }

  /** The tail now, and again whenever the file's size has changed. */
  async *watch(signal: AbortSignal): AsyncGenerator<OutputTail> {
    for (let seen = -1; !signal.aborted; await Bun.sleep(WATCH_INTERVAL_MS)) {
      if (this.size === seen) continue;
      seen = this.size;
      yield this.tail();
    }
  }

  /** The end of what was written after the file had `offset` bytes. */
  since(offset: number, maxBytes: number): string {
    const { size } = this;
    return readLast(this.path, Math.min(maxBytes, size < offset ? size : size - offset))
      .toString()
      .trimEnd();
  }
}
