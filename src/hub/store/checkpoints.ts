import type { Database } from 'bun:sqlite';
import { LOG_LIMIT_PAGES } from './database.ts';
import type { Writer } from './writer.ts';

const TICK_MS = 500;
/** Writes per tick from which a checkpoint would hold up the event loop noticeably. */
const BUSY_WRITES = 200;
const QUIET_TICKS_BEFORE_STOP = 10;
const PAUSE_MS = 20;
/** From this length on, the thread stays close behind the writer. */
const LONG_LOG_PAGES = LOG_LIMIT_PAGES * 0.75;

/**
 * The log starts over only when the writer finishes a checkpoint itself, and the event loop waits for that. So the
 * thread leaves it as little as it can: it hardly pauses near the limit, and it syncs the database, which SQLite does
 * only in a checkpoint that no commit has overtaken. It borrows the descriptor, since to close one would drop the locks.
 */
const THREAD_SOURCE = `
  import { Database } from 'bun:sqlite';
  import { fdatasyncSync } from 'node:fs';
  let db, timer, pages;
  self.onmessage = ({ data: { path, file } }) => {
    if (!path) {
      clearTimeout(timer);
      db?.close();
      process.exit();
    }
    db = new Database(path, { readwrite: true });
    db.run('PRAGMA synchronous = NORMAL');
    const pass = () => {
      const before = pages;
      try {
        pages = db.query('PRAGMA wal_checkpoint(PASSIVE)').get().log;
        if (pages > before && pages > ${LONG_LOG_PAGES / 2}) fdatasyncSync(file);
      } catch {}
      timer = setTimeout(pass, pages > before && pages > ${LONG_LOG_PAGES} ? 1 : ${PAUSE_MS});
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
  readonly #unlisten: () => void;

  constructor(
    private readonly db: Database,
    private readonly writer: Writer,
  ) {
    this.#timer = setInterval(() => this.#tick(), TICK_MS).unref();
    // A flood would fill most of the log before the next tick.
    this.#unlisten = writer.relieved.listen(() => {
      if (writer.writes - this.#seenWrites >= BUSY_WRITES) this.#thread ??= this.#startThread();
    });
  }

  close(): void {
    clearInterval(this.#timer);
    this.#unlisten();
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
    thread.postMessage({ path: this.db.filename, file: this.writer.file });
    return thread;
  }

  #stopThread(): void {
    this.#thread?.postMessage({});
    this.#thread = undefined;
  }
}
