import { join } from 'node:path';
import { isSubagentId } from '../../../protocol/ids.ts';
import type { RequestRows } from '../store/request-rows.ts';
import type { SessionRows } from '../store/session-rows.ts';
import type { Writer } from '../store/writer.ts';
import { type Contents, HeldSession, outlineOf, type SessionSource } from './held-session.ts';
import { ENDED_KEPT, parseRequest, type RequestRecord } from './request-record.ts';
import { isAtRest } from './resting.ts';
import { initialProgress, progressSchema, type SessionRecord, sessionRecordSchema } from './session.ts';
import { parseRecord } from './stored.ts';

/** Resting sessions that stay in memory. */
const KEPT = 500;
const SWEEP_MS = 1000;
/** Left to itself, the collector of a quiet hub would not free this many for a long time. */
const WORTH_COLLECTING = 1000;

export type ShelfOptions = { rows: SessionRows; requestRows: RequestRows; writer: Writer; dataDir: string };

const recordFrom = (id: string, text: string): SessionRecord =>
  parseRecord(sessionRecordSchema, text, `session "${id}"`);

/** Reads sessions from the database, and lets go of those that rest, so that memory follows the work and not the history. */
export class Shelf implements SessionSource {
  /** In the order in which they were read. */
  readonly #inMemory = new Set<HeldSession>();
  #isOpen = false;
  /** Sessions that the start, or the last sweep, let go of. */
  #dropped = 0;
  #timer: Timer | undefined;

  constructor(private readonly options: ShelfOptions) {}

  /** Every session, oldest first, with its record checked. The older of those that rest go straight to the shelf. */
  *load(): Generator<{ session: HeldSession; record: SessionRecord }> {
    const { rows, requestRows } = this.options;
    const unfinished = rows.withUnfinishedRows();
    let left = rows.count();
    this.#dropped = Math.max(0, left - KEPT);
    for (const row of rows.each()) {
      const { key, id } = row;
      const record = recordFrom(id, row.record);
      const progress =
        row.progress === null ? initialProgress() : parseRecord(progressSchema, row.progress, `session "${id}"`);
      if (left-- > KEPT && isAtRest(record) && !unfinished.has(key)) {
        const shelved = { outline: outlineOf(record, requestRows.firstId(key)), lingering: null };
        yield { session: new HeldSession(key, id, progress, shelved, this), record };
      } else {
        const contents = { record, requests: this.#requestsOf(key, id) };
        yield { session: this.#keep(new HeldSession(key, id, progress, contents, this)), record };
      }
    }
  }

  add(key: number, id: string, record: SessionRecord): HeldSession {
    return this.#keep(new HeldSession(key, id, initialProgress(), { record, requests: [] }, this));
  }

  forget(session: HeldSession): void {
    this.#inMemory.delete(session);
  }

  inMemory(): HeldSession[] {
    return [...this.#inMemory];
  }

  /** Call it once the start has resumed what was unfinished. Until then, what is in memory stays there. */
  open(): void {
    this.#isOpen = true;
    this.#collect();
    this.#sweepSoon();
  }

  close(): void {
    this.#isOpen = false;
    clearTimeout(this.#timer);
  }

  directoryOf(id: string): string {
    return join(this.options.dataDir, isSubagentId(id) ? 'subagents' : 'sessions', id);
  }

  recall(session: HeldSession, lingering: SessionRecord | undefined): Contents {
    const { key, id } = session;
    const record = lingering ?? recordFrom(id, this.options.rows.record(key) ?? '');
    const requests = this.#requestsOf(key, id);
    this.#keep(session);
    return { record, requests };
  }

  #requestsOf(key: number, id: string): RequestRecord[] {
    return this.options.requestRows.recent(key, ENDED_KEPT).map((text) => parseRequest(id, text));
  }

  #keep(session: HeldSession): HeldSession {
    this.#inMemory.add(session);
    this.#sweepSoon();
    return session;
  }

  #sweepSoon(): void {
    if (!this.#isOpen || this.#inMemory.size <= KEPT) return;
    this.#timer ??= setTimeout(() => this.#sweep(), SWEEP_MS).unref();
  }

  #sweep(): void {
    const { writer } = this.options;
    this.#timer = undefined;
    writer.flush();
    // What the disk has not taken exists only here.
    const resting = writer.isSettled ? this.inMemory().filter((session) => session.isResting) : [];
    const surplus = resting.slice(0, Math.max(0, resting.length - KEPT));
    for (const session of surplus) {
      session.shelve();
      this.#inMemory.delete(session);
    }
    this.#dropped = surplus.length;
    this.#collect();
    this.#sweepSoon();
  }

  /** It waits, since a weak reference holds until the end of the turn that made it. */
  #collect(): void {
    if (this.#dropped >= WORTH_COLLECTING) setTimeout(() => Bun.gc(true), SWEEP_MS).unref();
  }
}
