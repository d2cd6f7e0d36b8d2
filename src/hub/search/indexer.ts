import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Entry } from '../../../protocol/entries.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import type { Logger } from '../../system/logger.ts';
import type { Log } from '../sessions/log.ts';
import type { Sessions } from '../sessions/registry.ts';
import { isOutOfSpace } from '../store/faults.ts';
import type { SearchRows } from '../store/search-rows.ts';
import type { Writer } from '../store/writer.ts';
import { entryTexts } from './entry-texts.ts';
import { indexedForm } from './query.ts';

const LOOK_MS = 1000;
/** In the background, a slice of work is followed by a longer pause. */
const IDLE_SLICE_MS = 2;
const IDLE_PAUSE_MS = 20;
/** With more new entries than this since the last look, the hub is busy and the index waits. */
const BUSY_ENTRIES = { afterLook: 200, afterPause: 10 };
/** Tidying rewrites the whole index, and subagents end often, so it then rests this many times as long. */
const TIDY_REST = 20;
/** The checkpoint thread is in the way for moments; an outside reader may be for good. */
const TRUNCATE_TRIES = 500;
/** About what one slice adds to the index. */
const SLICE_BYTES = 128 * 1024;
/** The slice while a person waits for the result. */
export const SLICE_MS = 8;

export type IndexerOptions = { rows: SearchRows; log: Log; writer: Writer; sessions: Sessions; logger: Logger };

function textOf(entry: Entry): string {
  const texts = entryTexts(entry).map(({ text }) => text);
  return texts.length > 0 ? indexedForm(texts.join('\n')) : '';
}

/** Follows the log from a distance: nothing on an entry's way from worker to screen calls or waits for it. */
export class Indexer {
  #position: number;
  #timer: Timer | undefined;
  #closed = false;
  #untidy: boolean;
  /** The steps left of clearing away deleted text. */
  #tidying: { steps: Iterator<unknown>; startedAt: number } | null = null;
  #nextTidyAt = 0;

  constructor(private readonly options: IndexerOptions) {
    this.#position = options.rows.position();
    this.#untidy = options.rows.isUntidy();
    options.sessions.on('removed', () => {
      this.#untidy = true;
      options.writer.queue({ apply: () => options.rows.setUntidy(true) });
    });
    this.#lookAfter(LOOK_MS, BUSY_ENTRIES.afterLook);
  }

  /** Indexes what has been logged so far, for at most `timeoutMs`. Resolves with whether it got there. */
  async catchUp(timeoutMs: number, signal: AbortSignal | undefined): Promise<boolean> {
    const { log, writer } = this.options;
    writer.flush();
    const target = log.cursor;
    const deadline = performance.now() + timeoutMs;
    while (this.#position < target && writer.failure === null && performance.now() < deadline && !signal?.aborted) {
      try {
        if (!this.#index(SLICE_MS)) return true;
      } catch (error) {
        // What is indexed already can be searched on a full disk too.
        if (isOutOfSpace(error)) return false;
        throw error;
      }
      await this.pause();
    }
    return this.#position >= target;
  }

  /** Drops deleted entries from the index and shrinks the database's file. */
  async tidy(): Promise<void> {
    for (const step of this.#tidySteps()) {
      if (step === 'blocked') await Bun.sleep(IDLE_PAUSE_MS);
      await this.pause();
    }
  }

  /** Lets sockets be served between two slices of work, and ends that work if the hub has stopped meanwhile. */
  async pause(): Promise<void> {
    await nextTurn();
    if (this.#closed) throw new HubError('unavailable', 'the hub is shutting down');
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#timer);
  }

  *#tidySteps(): Generator<'worked' | 'blocked'> {
    const { rows, writer } = this.options;
    if (writer.damaged) return;
    const vacuumStep = (): boolean => writer.space.freeing(() => rows.vacuumStep());
    // On a full disk, this makes the room in which the index is rewritten.
    while (vacuumStep()) yield 'worked';
    for (let isFirst = true; writer.space.freeing(() => rows.compactStep(isFirst)); isFirst = false) yield 'worked';
    while (vacuumStep()) yield 'worked';
    for (let tries = 0; tries < TRUNCATE_TRIES && !rows.truncateLog(); tries++) yield 'blocked';
  }

  /** False if there was nothing to index. */
  #index(sliceMs: number): boolean {
    const from = this.#position;
    if (from >= this.options.log.cursor) return false;
    this.options.writer.space.requireRoom(SLICE_BYTES);
    const end = performance.now() + sliceMs;
    this.#position = this.options.rows.advance(textOf, () => performance.now() >= end);
    return this.#position > from;
  }

  #lookAfter(delayMs: number, busyEntries: number): void {
    const { log, writer } = this.options;
    const seen = log.cursor;
    this.#timer = setTimeout(() => {
      // Tidying is what ends a full disk, so it does not wait for a quiet that may not come.
      const isItsTurn = log.cursor - seen <= busyEntries || writer.failure !== null;
      if (isItsTurn && !writer.damaged && this.#idleStep()) this.#lookAfter(IDLE_PAUSE_MS, BUSY_ENTRIES.afterPause);
      else this.#lookAfter(LOOK_MS, BUSY_ENTRIES.afterLook);
    }, delayMs).unref();
  }

  #tidyStep(): boolean {
    const now = performance.now();
    const isDue = now >= this.#nextTidyAt || this.options.writer.space.isTight;
    if (!this.#tidying && this.#untidy && isDue) {
      this.#tidying = { steps: this.#tidySteps(), startedAt: now };
      this.#untidy = false;
    }
    if (!this.#tidying) return false;
    const { steps, startedAt } = this.#tidying;
    try {
      if (!steps.next().done) return true;
    } catch (error) {
      this.#untidy = true;
      this.#tidying = null;
      throw error;
    }
    this.#nextTidyAt = now + TIDY_REST * (now - startedAt);
    this.#tidying = null;
    this.options.rows.setUntidy(this.#untidy);
    return false;
  }

  /** Whether more is left to do. */
  #idleStep(): boolean {
    const { log, writer } = this.options;
    const isBehind = (): boolean => this.#index(IDLE_SLICE_MS) && this.#position < log.cursor;
    if (writer.failure === null && this.#tolerating(isBehind)) return true;
    return this.#tolerating(() => this.#tidyStep());
  }

  #tolerating(step: () => boolean): boolean {
    const { writer, logger } = this.options;
    try {
      return step();
    } catch (error) {
      if (!writer.noticeDamage(error)) logger.debug(`the search index waits: ${errorMessage(error)}`);
      return false;
    }
  }
}
