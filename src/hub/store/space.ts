import type { Database } from 'bun:sqlite';
import { dirname } from 'node:path';
import { isOutOfSpace } from './faults.ts';
import { borrowReserve, freeBytes } from './reserve.ts';

/** With more than this free, the database can take in any write-ahead log. */
const PLENTY_BYTES = 256 * 1024 * 1024;
/** What a checkpoint leaves free. */
export const SPARE_BYTES = 64 * 1024 * 1024;
const LOOK_EVERY_BYTES = 256 * 1024;

/** Keeps a way out of a full disk open. */
export class Space {
  readonly #dataDir: string;
  #unseenBytes = 0;

  constructor(private readonly db: Database) {
    this.#dataDir = dirname(db.filename);
  }

  get hasRoomToWork(): boolean {
    return freeBytes(this.#dataDir) > SPARE_BYTES;
  }

  get isTight(): boolean {
    return freeBytes(this.#dataDir) < PLENTY_BYTES;
  }

  /**
   * Call it before an ordinary write. What goes into the write-ahead log needs as much room again in the database,
   * and a log that cannot be moved there can never shrink. So on a filling disk the log is kept short.
   */
  requireRoom(bytes: number): void {
    this.#unseenBytes += bytes;
    if (this.#unseenBytes < LOOK_EVERY_BYTES) return;
    if (freeBytes(this.#dataDir) < PLENTY_BYTES + 2 * bytes) {
      this.#emptyLog();
      const isTooLarge = freeBytes(this.#dataDir) < 2 * bytes;
      if (isTooLarge) throw Object.assign(new Error('database or disk is full'), { code: 'SQLITE_FULL' });
    }
    this.#unseenBytes = 0;
  }

  /** Runs a step that gives space back, and again with the reserve if the disk is too full for it. */
  freeing<Result>(step: () => Result): Result {
    try {
      const result = step();
      if (this.isTight) this.#tryToEmptyLog();
      return result;
    } catch (error) {
      if (!isOutOfSpace(error)) throw error;
    }
    using _reserve = borrowReserve(this.#dataDir);
    this.#tryToEmptyLog();
    // Overwriting a freed page would put it in the log. The vacuum that follows cuts it off the file instead.
    this.db.run('PRAGMA secure_delete = FAST');
    try {
      return step();
    } finally {
      this.db.run('PRAGMA secure_delete = ON');
      this.#tryToEmptyLog();
    }
  }

  #emptyLog(): void {
    this.db.run('PRAGMA wal_checkpoint(TRUNCATE)');
  }

  #tryToEmptyLog(): void {
    try {
      this.#emptyLog();
    } catch (error) {
      if (!isOutOfSpace(error)) throw error;
    }
  }
}
