import { EventEmitter, once } from 'node:events';
import { closeSync, fsyncSync, openSync } from 'node:fs';
import { errorMessage } from '../../../protocol/text.ts';
import { systemCode } from '../../system/errors.ts';

const RETRY_MS = 250;

/** Makes the creation or renaming of a file in it survive a loss of power. */
export function syncFolder(path: string): void {
  const folder = openSync(path, 'r');
  try {
    fsyncSync(folder);
  } finally {
    closeSync(folder);
  }
}

type DiskEvents = {
  /** Writes have begun to wait for space. */
  full: [];
  /** Writes that waited were tried again, and some may have gone through. */
  retried: [];
  /** All that waited is written. */
  freed: [];
  /** A write failed for a reason that waiting does not cure. Nothing is written after it. */
  failed: [Error];
};

/** Does the session's writes in order. One that finds the disk full is tried again, and holds up those after it. */
export class SessionDisk extends EventEmitter<DiskEvents> {
  /** Why writes are waiting, or `null`. */
  shortage: string | null = null;
  failure: Error | null = null;
  readonly #writes = new Map<string, () => void>();
  #retry: Timer | undefined;

  constructor() {
    super();
    this.setMaxListeners(0);
  }

  /** `write` brings `path` up to date, and must be safe to repeat. One is kept for each path. */
  write(path: string, write: () => void): void {
    if (this.failure) return;
    this.#writes.set(path, write);
    if (this.shortage === null) this.retry();
  }

  /** Resolves once nothing waits for space, or when `signal` aborts. */
  async settled(signal: AbortSignal): Promise<void> {
    while (this.shortage !== null && !signal.aborted) await once(this, 'freed', { signal }).catch(() => {});
  }

  retry(): void {
    clearTimeout(this.#retry);
    for (const [path, write] of this.#writes) {
      try {
        write();
      } catch (error) {
        const code = systemCode(error);
        if (code === 'ENOSPC' || code === 'EDQUOT') this.#wait(path);
        else this.fail(`cannot save ${path}: ${errorMessage(error)}`);
        return;
      }
      this.#writes.delete(path);
    }
    if (this.shortage === null || this.failure) return;
    this.shortage = null;
    this.emit('freed');
  }

  fail(message: string): void {
    if (this.failure) return;
    this.failure = new Error(message);
    this.#writes.clear();
    this.emit('failed', this.failure);
  }

  #wait(path: string): void {
    this.#retry = setTimeout(() => {
      this.retry();
      this.emit('retried');
    }, RETRY_MS);
    if (this.shortage !== null) return;
    this.shortage = `the disk that holds ${path} is full`;
    this.emit('full');
  }
}
