import type { Database } from 'bun:sqlite';
import { closeSync, fstatSync, openSync } from 'node:fs';
import { errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import type { Logger } from '../../system/logger.ts';
import { Signal } from '../../system/signal.ts';
import { describeDamage, isDamage } from './faults.ts';
import { Space } from './space.ts';

export type Write = {
  /** Runs inside a transaction, and runs again if that one fails. */
  apply(): void;
  /** Runs once the transaction has committed. */
  committed?(): void;
  bytes?: number;
  /** Its commit waits for the disk, so that not even a power cut takes it back. Ignored in `queue`. */
  synced?: boolean;
};

/** A batch is committed early at this size, so that a flood cannot hold the event loop for long. */
const BATCH_BYTES = 256 * 1024;
/** What may wait in memory while the disk refuses writes. */
const BACKLOG_BYTES = 64 * 1024 * 1024;
const WRITE_OVERHEAD_BYTES = 256;
const RETRY_MS = 1000;

/** Group commit: everything queued in one turn of the event loop shares a transaction. */
export class Writer {
  /** Why the last commit failed, until one succeeds. */
  failure: string | null = null;
  readonly failureChanged = new Signal();
  /** Notified when a batch was so large that it was committed early. */
  readonly relieved = new Signal();
  /** Transactions committed, and the writes in them. */
  commits = 0;
  writes = 0;
  readonly space: Space;

  #queue: Write[] = [];
  readonly #keyed = new Set<unknown>();
  #bytes = 0;
  #scheduled = false;
  #closed = false;
  #damaged = false;
  #retry: Timer | undefined;
  /** SQLite goes on writing to a deleted file without complaint; this descriptor shows that it is gone. */
  readonly file: number;
  readonly #transact: (writes: Write[]) => void;
  readonly #transactSynced: (writes: Write[]) => void;

  constructor(
    private readonly db: Database,
    private readonly logger: Logger,
  ) {
    this.space = new Space(db);
    this.file = openSync(db.filename, 'r');
    this.#transact = db.transaction((writes: Write[]) => {
      if (fstatSync(this.file).nlink === 0) throw new Error(`${db.filename} was deleted; restart the hub`);
      for (const write of writes) write.apply();
    });
    this.#transactSynced = (writes) => {
      db.run('PRAGMA synchronous = FULL');
      try {
        this.#transact(writes);
      } finally {
        db.run('PRAGMA synchronous = NORMAL');
      }
    };
  }

  /** Callers must stop taking new data while this holds. */
  get full(): boolean {
    return this.#bytes > BACKLOG_BYTES;
  }

  /** Everything that was written is in the database, and can be read back. */
  get isSettled(): boolean {
    return this.#queue.length === 0 && this.failure === null;
  }

  /** Commits soon, and keeps trying while the disk fails. Writes queued in one synchronous step commit together. */
  queue(write: Write): void {
    if (this.#closed) return;
    this.#queue.push(write);
    this.#bytes += (write.bytes ?? 0) + WRITE_OVERHEAD_BYTES;
    if (this.#scheduled || this.failure !== null) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      this.flush();
    });
  }

  /** Like `queue`, for a write that stores the current state of `key`: one per transaction is enough. */
  queueOnce<Key>(key: Key, store: (key: Key) => void): void {
    if (this.#keyed.has(key)) return;
    this.#keyed.add(key);
    this.queue({ apply: () => store(key) });
  }

  /** Commits a large batch now. Call it between messages, where everything queued belongs together. */
  relieve(): void {
    if (this.#bytes <= BATCH_BYTES || this.failure !== null) return;
    this.flush();
    this.relieved.notify();
  }

  /** Commits these writes now, after all that is queued. If that fails it throws, and they are not retried. */
  commit(...writes: Write[]): void {
    if (this.#closed) throw new HubError('unavailable', 'the hub is shutting down');
    const batch = writes.length === 0 ? this.#queue : [...this.#queue, ...writes];
    if (batch.length === 0) return;
    this.#attempt(() => {
      this.space.requireRoom(writes.reduce((bytes, write) => bytes + (write.bytes ?? 0), this.#bytes));
      if (writes.some(({ synced }) => synced)) this.#transactSynced(batch);
      else this.#transact(batch);
    });
    this.commits++;
    this.writes += batch.length;
    this.#queue = [];
    this.#keyed.clear();
    this.#bytes = 0;
    this.#setFailure(null);
    for (const write of batch) write.committed?.();
  }

  /**
   * Like `commit`, for writes that delete or mark for deletion: a full disk does not stop them. They go ahead of a
   * queue that does not fit, and are applied once more in their turn, so a repeat must do no harm.
   */
  commitFreeing(...writes: Write[]): void {
    if (this.#closed) throw new HubError('unavailable', 'the hub is shutting down');
    this.flush();
    const transact = writes.some(({ synced }) => synced) ? this.#transactSynced : this.#transact;
    this.#attempt(() => this.space.freeing(() => transact(writes)));
    this.commits++;
    this.writes += writes.length;
    if (this.#queue.length > 0) for (const write of writes) this.queue({ apply: () => write.apply() });
    for (const write of writes) write.committed?.();
  }

  /**
   * If the error shows that the database is damaged, nothing more is written: that could spread the damage, and what
   * was acknowledged would go with the file. Returns the error to show in that case.
   */
  noticeDamage(cause: unknown): HubError | undefined {
    if (!isDamage(cause)) return undefined;
    if (!this.#damaged) this.#setFailure(describeDamage(this.db.filename, errorMessage(cause)));
    this.#damaged = true;
    return new HubError('storage_error', this.failure ?? '', { cause });
  }

  get damaged(): boolean {
    return this.#damaged;
  }

  /** Commits what is queued, if the disk allows. */
  flush(): void {
    try {
      if (!this.#closed) this.commit();
    } catch (error) {
      if (!(error instanceof HubError)) throw error;
    }
  }

  close(): void {
    this.flush();
    this.#closed = true;
    closeSync(this.file);
    clearInterval(this.#retry);
  }

  #attempt(transact: () => void): void {
    const refusal = (cause?: unknown): HubError =>
      new HubError('storage_error', `the hub cannot write to its database: ${this.failure}`, { cause });
    if (this.#damaged) throw refusal();
    try {
      transact();
    } catch (cause) {
      if (!this.noticeDamage(cause)) this.#setFailure(errorMessage(cause));
      throw refusal(cause);
    }
  }

  #setFailure(failure: string | null): void {
    if (failure === this.failure) return;
    clearInterval(this.#retry);
    this.failure = failure;
    if (failure === null) this.logger.info('the database accepts writes again');
    else {
      this.logger.error(`cannot write to the database: ${failure}. Approvals are denied until it recovers.`);
      // An empty write keeps the retry going when only a refused commit was waiting.
      this.#retry = setInterval(() => {
        if (this.#queue.length === 0) this.queue({ apply() {} });
        this.flush();
      }, RETRY_MS);
    }
    this.failureChanged.notify();
  }
}
