import type { EntryBody, EntryPage } from '../../../protocol/entries.ts';
import type { EntryRows, ReadLimit, StoredEntry } from '../store/entry-rows.ts';
import type { Meta } from '../store/meta.ts';
import type { Write, Writer } from '../store/writer.ts';
import type { EntryBatch } from './entry-batch.ts';
import { type Backlog, Follower } from './follower.ts';

/** The most that one subscription batch holds, and so the most that waits in memory for one reader. */
const BATCH: ReadLimit = { entries: 2000, bytes: 2 * 1024 * 1024 };
const DEFAULT_PAGE_ENTRIES = 200;
const END = Number.MAX_SAFE_INTEGER;

export type PageRequest = { before?: number; after?: number; limit?: number };

/** Writes something of its own about an entry, in the transaction that stores it. */
export type LogShadow = (cursor: number, at: number, body: EntryBody) => void;

/** Every session's durable log. No reader sees an entry before it is committed. */
export class Log {
  #cursor: number;
  #savedCursor: number;
  readonly #batchLimit: ReadLimit;
  readonly #followers = new Map<number, Set<Follower>>();
  readonly #listeners = new Map<number, Set<() => void>>();
  readonly #shadows = new Map<number, LogShadow>();
  /** Followers that the last commit had something for. */
  readonly #touched: Follower[] = [];

  constructor(
    private readonly rows: EntryRows,
    private readonly writer: Writer,
    private readonly meta: Meta,
    private readonly pageLimit: ReadLimit,
  ) {
    // Kept apart from the entries, whose newest may be deleted.
    this.#cursor = meta.getNumber('cursor') ?? 0;
    this.#savedCursor = this.#cursor;
    this.#batchLimit = {
      entries: Math.min(BATCH.entries, pageLimit.entries),
      bytes: Math.min(BATCH.bytes, pageLimit.bytes),
    };
  }

  /** The newest cursor given out, in any session. */
  get cursor(): number {
    return this.#cursor;
  }

  /** Queues an entry for the next group commit and returns its cursor. */
  append(session: number, body: EntryBody): number {
    this.writer.queue(this.prepare(session, body));
    return this.#cursor;
  }

  /** The write for an entry, to be given to `Writer.commit` in the same synchronous step. */
  prepare(session: number, body: EntryBody, at: number = Date.now()): Write {
    const cursor = ++this.#cursor;
    const json = JSON.stringify(body);
    return {
      bytes: json.length,
      apply: () => {
        this.rows.insert(cursor, session, at, json);
        this.#shadows.get(session)?.(cursor, at, body);
        this.#saveCursor(cursor);
      },
      committed: () => this.#publish(session, { cursor, at, body: json }),
    };
  }

  /** With only `after`, the entries that follow it; otherwise the newest that fit. */
  page(session: number, request: PageRequest): EntryPage {
    const range = { after: request.after ?? 0, before: request.before ?? END };
    const entries = this.rows.read(session, range, request.after === undefined ? 'newest' : 'oldest', {
      entries: Math.min(request.limit ?? DEFAULT_PAGE_ENTRIES, this.pageLimit.entries),
      bytes: this.pageLimit.bytes,
    });
    const { first, last } = this.rows.bounds(session);
    return {
      entries,
      hasOlder: first !== 0 && first < (entries[0]?.cursor ?? range.after + 1),
      hasNewer: last > (entries.at(-1)?.cursor ?? range.before - 1),
      latest: last,
    };
  }

  /** Yields every entry above `after`, in order and once, until aborted or the session is deleted. */
  async *follow(session: number, after: number, signal: AbortSignal): AsyncGenerator<EntryBatch> {
    const backlog: Backlog = (position) => {
      const entries = this.rows.readStored(session, { after: position, before: END }, 'oldest', this.#batchLimit);
      return { entries, hasMore: this.rows.bounds(session).last > (entries.at(-1)?.cursor ?? position) };
    };
    const follower = new Follower(after, backlog, this.#batchLimit);
    const followers = this.#followers.get(session) ?? new Set();
    this.#followers.set(session, followers.add(follower));
    try {
      yield* follower.batches(signal);
    } finally {
      followers.delete(follower);
      if (followers.size === 0) this.#followers.delete(session);
    }
  }

  /** Calls back whenever an entry of the session has been committed. Returns the function that stops that. */
  listen(session: number, listener: () => void): () => void {
    const listeners = this.#listeners.get(session) ?? new Set();
    this.#listeners.set(session, listeners.add(listener));
    return () => {
      listeners.delete(listener);
      if (listeners.size === 0) this.#listeners.delete(session);
    };
  }

  setShadow(session: number, shadow: LogShadow | null): void {
    if (shadow) this.#shadows.set(session, shadow);
    else this.#shadows.delete(session);
  }

  endFollowers(session: number): void {
    for (const follower of this.#followers.get(session) ?? []) follower.end();
  }

  /** The first entry of a transaction stores the counter for all of them, also when the transaction is retried. */
  #saveCursor(cursor: number): void {
    if (cursor <= this.#savedCursor && this.writer.failure === null) return;
    this.meta.setNumber('cursor', this.#cursor);
    this.#savedCursor = this.#cursor;
  }

  #publish(session: number, entry: StoredEntry): void {
    for (const listener of this.#listeners.get(session) ?? []) listener();
    for (const follower of this.#followers.get(session) ?? []) {
      follower.hold(entry);
      if (this.#touched.length === 0) queueMicrotask(() => this.#deliver());
      if (this.#touched.at(-1) !== follower) this.#touched.push(follower);
    }
  }

  #deliver(): void {
    for (const follower of this.#touched.splice(0)) follower.deliver();
  }
}
