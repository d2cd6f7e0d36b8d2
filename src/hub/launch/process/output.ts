import * as fs from 'node:fs';
import { join } from 'node:path';
import { byteLength, clipBytes } from '../../../../protocol/text.ts';
import { HubError, systemCode } from '../../../system/errors.ts';
import { GuardedFolder } from '../../../system/guarded-folder.ts';
import type { OutputLimits, OutputTail, WorkerOutput } from '../interface/launcher.ts';

const WATCH_INTERVAL_MS = 250;
const FOLDER = 'logs';
const NAME = 'worker.log';
const CURRENT = `${FOLDER}/${NAME}`;
const ROTATED = `${CURRENT}.1`;

export function outputPathOf(sessionDirectory: string): string {
  return join(sessionDirectory, CURRENT);
}

/** A descriptor for a worker to append to, and for the caller to close. */
export function openOutputFile(sessionDirectory: string): number {
  const { O_WRONLY, O_APPEND, O_CREAT } = fs.constants;
  const fd = new GuardedFolder(sessionDirectory).open(CURRENT, O_WRONLY | O_APPEND | O_CREAT);
  if (fd === null) throw new Error(`${join(sessionDirectory, FOLDER)} has disappeared`);
  return fd;
}

/** A line's beginning says what it is, so that is what one too long to show keeps. */
export function startOfLastLine(output: Buffer, maxBytes: number): string {
  const line = output.toString('utf8', output.lastIndexOf('\n', -2) + 1).replace(/\r?\n$/, '');
  if (byteLength(line) <= maxBytes) return line;
  const notice = ` [line of ${byteLength(line)} bytes cut here]`;
  return clipBytes(line, maxBytes - notice.length) + notice;
}

/** The worker appends to the file itself, so that its output never depends on the hub. */
export class OutputFile implements WorkerOutput {
  readonly path: string;
  readonly #folder: GuardedFolder;

  constructor(
    sessionDirectory: string,
    private readonly limits: OutputLimits,
  ) {
    this.#folder = new GuardedFolder(sessionDirectory);
    this.path = this.#folder.pathOf(CURRENT);
  }

  get size(): number {
    return this.#sizeOf(CURRENT);
  }

  /**
   * Copies, then truncates: the worker holds the file open, so it cannot be renamed away. Truncating last lets a hub
   * that is killed halfway lose nothing, and is done even if the copy fails, since a full disk needs the room.
   */
  rotateIfFull(): boolean {
    const { logBytes, logFiles } = this.limits;
    if (this.size <= logBytes) return false;
    try {
      this.#folder.within(FOLDER, 'existing', (folder) => {
        const aged = (age: number): string => join(folder, `${NAME}.${age}`);
        for (let age = logFiles - 1; age >= 1; age--) {
          if (fs.existsSync(aged(age))) fs.renameSync(aged(age), aged(age + 1));
        }
        fs.rmSync(aged(1), { force: true });
        fs.writeFileSync(aged(1), this.#readLast(CURRENT, logBytes), { mode: 0o600, flag: 'wx' });
      });
    } finally {
      this.#withFile(CURRENT, fs.constants.O_WRONLY, (fd) => fs.ftruncateSync(fd));
    }
    return true;
  }

  tail(maxLines: number = this.limits.logLines): OutputTail {
    const { logBytes, logRingBytes } = this.limits;
    const bytes = this.#readNewest(logRingBytes);
    const lines = bytes.length === 0 ? [] : bytes.toString().replace(/\n$/, '').split(/\r?\n/);
    const isCut = this.size + this.#sizeOf(ROTATED) > bytes.length;
    if (isCut && lines.length === 1) {
      const line = startOfLastLine(this.#readNewest(Math.max(logBytes, logRingBytes)), logRingBytes);
      return { lines: [line], dropped: true, path: this.path };
    }
    const whole = isCut ? lines.slice(1) : lines;
    return { lines: whole.slice(-maxLines), dropped: isCut || lines.length > maxLines, path: this.path };
  }

  async *watch(signal: AbortSignal): AsyncGenerator<OutputTail> {
    for (let seen = -1; !signal.aborted; await Bun.sleep(WATCH_INTERVAL_MS)) {
      if (this.size === seen) continue;
      seen = this.size;
      yield this.tail();
    }
  }

  since(offset: number | null, maxBytes: number): string {
    const current = this.#readLast(CURRENT, Math.min(maxBytes, this.size - (offset ?? 0)));
    const rotated = this.#readLast(ROTATED, offset === null ? maxBytes - current.length : 0);
    return Buffer.concat([rotated, current]).toString().trimEnd();
  }

  #sizeOf(name: string): number {
    return this.#withFile(name, fs.constants.O_RDONLY, (fd) => fs.fstatSync(fd).size) ?? 0;
  }

  #readNewest(maxBytes: number): Buffer {
    const current = this.#readLast(CURRENT, maxBytes);
    return Buffer.concat([this.#readLast(ROTATED, maxBytes - current.length), current]);
  }

  #readLast(name: string, maxBytes: number): Buffer {
    const read = (fd: number): Buffer => {
      const { size } = fs.fstatSync(fd);
      const bytes = Buffer.alloc(Math.max(0, Math.min(size, maxBytes)));
      return bytes.subarray(0, fs.readSync(fd, bytes, 0, bytes.length, size - bytes.length));
    };
    return this.#withFile(name, fs.constants.O_RDONLY, read) ?? Buffer.alloc(0);
  }

  /** Whatever else a worker has put in the file's place, or has made unreadable, holds no output. */
  #withFile<Result>(name: string, flags: number, use: (fd: number) => Result): Result | null {
    let fd: number | null;
    try {
      fd = this.#folder.open(name, flags);
    } catch (error) {
      if (error instanceof HubError || ['ELOOP', 'ENOTDIR', 'EACCES'].includes(systemCode(error) ?? '')) return null;
      throw error;
    }
    if (fd === null) return null;
    try {
      return use(fd);
    } finally {
      fs.closeSync(fd);
    }
  }
}
