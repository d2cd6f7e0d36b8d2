import type { Database } from 'bun:sqlite';
import type { Writer } from './writer.ts';

const TICK_MS = 500;
/** Writes per tick from which a checkpoint would hold up the event loop noticeably. */
const BUSY_WRITES = 200;
const QUIET_TICKS_BEFORE_STOP = 10;

/** The pause lets the writer in to finish a long log itself, which is the only way that the log starts over. */
const THREAD_SOURCE = `
  import { Database } from 'bun:sqlite';
  let db, timer;
  self.onmessage = ({ data: path }) => {
    if (!path) {
      clearTimeout(timer);
      db?.close();
      process.exit();
    }
    db = new Database(path, { readwrite: true });
    db.run('PRAGMA synchronous = NORMAL');
    const pass = () => {
      try { db.run('PRAGMA wal_checkpoint(PASSIVE)'); } catch {}
      timer = setTimeout(pass, 20);
    };
    pass();
  };`;

/**
 * Moves the write-ahead log into the database, which is also what makes commits survive a power cut. That means
 * waiting for the disk, so under load it happens on a thread, which exists only while the load lasts.
 */
export class Checkpoints {
  #thread: Worker | undefined;
  #seenWrites = 0;
  #quietTicks = 0;
  readonly #timer: Timer;

  constructor(
    private readonly db: Database,
    private readonly writer: Writer,
  ) {
    this.#timer = setInterval(() => this.#tick(), TICK_MS).unref();
  }

  close(): void {
    clearInterval(this.#timer);
    this.#stopThread();
  }

  #tick(): void {
    const writes = this.writer.writes - this.#seenWrites;
    this.#seenWrites = this.writer.writes;
    this.#quietTicks = writes >= BUSY_WRITES ? 0 : this.#quietTicks + 1;
    if (writes >= BUSY_WRITES) this.#thread ??= this.#startThread();
    else if (this.#thread && this.#quietTicks >= QUIET_TICKS_BEFORE_STOP) this.#stopThread();
    if (this.#thread || writes === 0) return;
    try {
      this.db.run('PRAGMA wal_checkpoint(PASSIVE)');
    } catch {
      // The commits are safe in the log, and a failing disk is the writer's to report.
    }
  }

  #startThread(): Worker {
    const thread = new Worker(`data:text/javascript,${encodeURIComponent(THREAD_SOURCE)}`, { smol: true, ref: false });
    thread.postMessage(this.db.filename);
    return thread;
  }

  #stopThread(): void {
    this.#thread?.postMessage('');
    this.#thread = undefined;
  }
}
