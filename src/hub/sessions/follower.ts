import { Signal } from '../../system/signal.ts';
import type { ReadLimit, StoredEntry } from '../store/entry-rows.ts';
import { EntryBatch, type Shortcut } from './entry-batch.ts';

/** Reads the entries after a cursor, and tells whether more follow them. */
export type Backlog = (after: number) => { entries: StoredEntry[]; hasMore: boolean };

/** One reader's place in a log. While `behind` it reads from the database; otherwise commits hand it their entries. */
export class Follower {
  #state: 'behind' | 'live' | 'ended' = 'behind';
  readonly #held: StoredEntry[] = [];
  #heldBytes = 0;
  /** The reader has dealt with every batch that it was given. */
  #isWaiting = false;
  #shortcut: Shortcut | undefined;
  readonly #wake = new Signal();

  constructor(
    private position: number,
    private readonly backlog: Backlog,
    private readonly limit: ReadLimit,
  ) {}

  async *batches(signal: AbortSignal): AsyncGenerator<EntryBatch> {
    const hasWork = (): boolean => this.#state !== 'live' || this.#held.length > 0;
    const takeShortcut = (shortcut: Shortcut): void => {
      this.#shortcut = (batch) => !signal.aborted && shortcut(batch);
    };
    for (;;) {
      this.#isWaiting = true;
      if (!(await this.#wake.until(hasWork, { signal })) || this.#state === 'ended') return;
      this.#isWaiting = false;
      const batch = new EntryBatch(this.#take(), takeShortcut);
      if (batch.lastCursor <= this.position) continue;
      this.position = batch.lastCursor;
      yield batch;
      // Catching up on a long log must not keep sockets waiting.
      if (this.#state === 'behind') await new Promise(setImmediate);
    }
  }

  /** Takes a committed entry. Past the limit it lets go of all, to read them back later. */
  hold(entry: StoredEntry): void {
    if (this.#state !== 'live' || entry.cursor <= this.position) return;
    this.#heldBytes += entry.body.length;
    if (this.#held.push(entry) <= this.limit.entries && this.#heldBytes <= this.limit.bytes) return;
    this.#state = 'behind';
    this.#release();
  }

  /** Passes on what a commit brought. */
  deliver(): void {
    const batch = new EntryBatch(this.#held);
    if (this.#isWaiting && batch.lastCursor > 0 && this.#shortcut?.(batch)) {
      this.position = batch.lastCursor;
      this.#release();
    } else this.#wake.notify();
  }

  end(): void {
    this.#state = 'ended';
    this.#wake.notify();
  }

  #take(): StoredEntry[] {
    if (this.#state === 'live') return this.#release();
    const { entries, hasMore } = this.backlog(this.position);
    if (!hasMore) this.#state = 'live';
    return entries;
  }

  /** Empties the array in place: a long-lived one that is merely dropped keeps its entries until a full collection. */
  #release(): StoredEntry[] {
    this.#heldBytes = 0;
    return this.#held.splice(0);
  }
}
