import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import type { Settings } from '../../../protocol/settings.ts';

const WATCH_INTERVAL_MS = 250;

type Limits = Pick<Settings['limits'], 'logBytes' | 'logFiles' | 'logLines' | 'logRingBytes'>;
/** `dropped` is true when older output exists than is shown. */
export type OutputTail = { lines: string[]; dropped: boolean; path: string };

/** A worker in a container can write to its session's folder, so a link or a pipe there is never opened. */
const PLAIN_FILE = fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK;

function sizeOf(path: string): number {
  const stats = fs.lstatSync(dirname(path), { throwIfNoEntry: false })?.isDirectory()
    ? fs.lstatSync(path, { throwIfNoEntry: false })
    : undefined;
  return stats?.isFile() ? stats.size : 0;
}

function withFile<Result>(path: string, flags: number, use: (fd: number) => Result): Result {
  const fd = fs.openSync(path, flags | PLAIN_FILE);
  try {
    return use(fd);
  } finally {
    fs.closeSync(fd);
  }
}

function readLast(path: string, maxBytes: number): Buffer {
  const size = sizeOf(path);
  if (size === 0 || maxBytes <= 0) return Buffer.alloc(0);
  const bytes = Buffer.alloc(Math.min(size, maxBytes));
  const read = (fd: number): number => fs.readSync(fd, bytes, 0, bytes.length, size - bytes.length);
  return bytes.subarray(0, withFile(path, fs.constants.O_RDONLY, read));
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
    const { O_WRONLY, O_APPEND, O_CREAT } = fs.constants;
    fs.mkdirSync(dirname(this.path), { recursive: true });
    if (!fs.lstatSync(dirname(this.path)).isDirectory()) throw new Error(`${dirname(this.path)} is a link`);
    return fs.openSync(this.path, O_WRONLY | O_APPEND | O_CREAT | PLAIN_FILE, 0o600);
  }

  /**
   * Copies, then truncates: the worker holds the file open, so it cannot be renamed away. Truncating last lets a hub
   * that is killed halfway lose nothing, and is done even if the copy fails, since a full disk needs the room.
   */
  rotateIfFull(): boolean {
    const { logBytes, logFiles } = this.limits;
    if (this.size <= logBytes) return false;
    try {
      for (let age = logFiles - 1; age >= 1; age--) {
        if (fs.existsSync(`${this.path}.${age}`)) fs.renameSync(`${this.path}.${age}`, `${this.path}.${age + 1}`);
      }
      fs.rmSync(`${this.path}.1`, { force: true });
      fs.writeFileSync(`${this.path}.1`, readLast(this.path, logBytes), { mode: 0o600, flag: 'wx' });
    } finally {
      withFile(this.path, fs.constants.O_WRONLY, (fd) => fs.ftruncateSync(fd));
    }
    return true;
  }

  tail(maxLines: number = this.limits.logLines): OutputTail {
    const { logRingBytes } = this.limits;
    const current = readLast(this.path, logRingBytes);
    const bytes = Buffer.concat([readLast(`${this.path}.1`, logRingBytes - current.length), current]);
    const lines = bytes.length === 0 ? [] : bytes.toString().replace(/\n$/, '').split(/\r?\n/);
    const isCut = this.size + sizeOf(`${this.path}.1`) > bytes.length;
    const whole = isCut && lines.length > 1 ? lines.slice(1) : lines;
    return { lines: whole.slice(-maxLines), dropped: isCut || lines.length > maxLines, path: this.path };
  }

  /** The tail now, and again whenever the file's size has changed. */
  async *watch(signal: AbortSignal): AsyncGenerator<OutputTail> {
    for (let seen = -1; !signal.aborted; await Bun.sleep(WATCH_INTERVAL_MS)) {
      if (this.size === seen) continue;
      seen = this.size;
      yield this.tail();
    }
  }

  /** The end of what was written after the file had `offset` bytes, which is `null` once it has been rotated. */
  since(offset: number | null, maxBytes: number): string {
    const current = readLast(this.path, Math.min(maxBytes, this.size - (offset ?? 0)));
    const rotated = readLast(`${this.path}.1`, offset === null ? maxBytes - current.length : 0);
    return Buffer.concat([rotated, current]).toString().trimEnd();
  }
}
