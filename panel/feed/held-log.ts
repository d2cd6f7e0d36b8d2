import type { Entry } from '../../protocol/entries.ts';
import { Transcript } from '../../protocol/transcript/fold.ts';

export type Limits = { entries: number; bytes: number };

/** After an overflow this share of the limit is kept, so that the window is not folded again for every entry. */
const KEPT = 0.75;

function sizeOf(entry: Entry): number {
  return JSON.stringify(entry).length;
}

/** A bounded, unbroken stretch of a session's log, and its fold. */
export class HeldLog {
  transcript = new Transcript();
  hasOlder: boolean;
  #entries: Entry[] = [];
  #bytes = 0;
  readonly #sizes = new WeakMap<Entry, number>();
  readonly #limits: Limits;

  constructor(limits: Limits, entries: Entry[], hasOlder: boolean) {
    this.#limits = limits;
    this.hasOlder = hasOlder;
    this.append(entries, 'oldest');
  }

  get entries(): Entry[] {
    return this.#entries;
  }

  get first(): number {
    return this.#entries[0]?.cursor ?? 0;
  }

  get last(): number {
    return this.#entries.at(-1)?.cursor ?? 0;
  }

  /** Whether another page would probably push entries out at the other end. */
  get crowded(): boolean {
    return this.#exceeds(this.#entries.length, 0.5);
  }

  /**
   * The first of `entries` that fit in one step of paging, and at least one. The hub's pages can be as large as the
   * whole window, and would push out what is being read along with entries that were never shown.
   */
  step(entries: Entry[]): Entry[] {
    let room = this.#limits.bytes * (1 - KEPT);
    const end = entries.findIndex((entry, index) => {
      room -= sizeOf(entry);
      return index > 0 && room < 0;
    });
    return end < 0 ? entries : entries.slice(0, end);
  }

  /** Entries already held are skipped. `drop` says which end gives way; without it, `trim` must follow. */
  append(entries: Entry[], drop?: 'oldest' | 'newest'): void {
    const { last } = this;
    const fresh = this.#measure(entries.filter((entry) => entry.cursor > last));
    this.#entries = this.#entries.concat(fresh);
    if (drop === 'oldest' && this.trim('oldest')) return;
    if (drop === 'newest') this.#refuseOverflow(fresh);
    this.transcript.append(fresh);
  }

  /** May pass the limit: `trim('newest')` follows as a step of its own, so that a list can keep its place. */
  prepend(entries: Entry[], hasOlder: boolean): void {
    const { first } = this;
    this.#entries = this.#measure(entries.filter((entry) => entry.cursor < first)).concat(this.#entries);
    this.hasOlder = hasOlder;
    this.transcript = new Transcript().append(this.#entries);
  }

  /** True if the limit was passed and entries were dropped. */
  trim(drop: 'oldest' | 'newest'): boolean {
    if (!this.#exceeds(this.#entries.length, 1)) return false;
    const order = drop === 'oldest' ? this.#entries.toReversed() : [...this.#entries];
    while (this.#exceeds(order.length, KEPT)) this.#forget(order.pop());
    this.#entries = drop === 'oldest' ? order.reverse() : order;
    this.hasOlder ||= drop === 'oldest';
    this.transcript = new Transcript().append(this.#entries);
    return true;
  }

  #refuseOverflow(fresh: Entry[]): void {
    while (fresh.length > 0 && this.#exceeds(this.#entries.length, 1)) {
      fresh.pop();
      this.#forget(this.#entries.pop());
    }
  }

  /** One entry is always held, whatever its size. */
  #exceeds(count: number, share: number): boolean {
    return count > 1 && (count > this.#limits.entries * share || this.#bytes > this.#limits.bytes * share);
  }

  #measure(entries: Entry[]): Entry[] {
    for (const entry of entries) {
      const size = sizeOf(entry);
      this.#sizes.set(entry, size);
      this.#bytes += size;
    }
    return entries;
  }

  #forget(entry: Entry | undefined): void {
    this.#bytes -= (entry && this.#sizes.get(entry)) ?? 0;
  }
}
