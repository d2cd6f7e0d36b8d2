import type { Entry } from '../../../protocol/entries.ts';
import { readEvent } from '../../../protocol/events.ts';
import { readText } from '../../../protocol/read-events.ts';
import { isOpen, type PromptOutcome, type RequestUpdate } from '../../../protocol/requests.ts';
import { Signal } from '../../system/signal.ts';
import type { Queries } from '../link/queries.ts';
import type { Log } from '../sessions/log.ts';
import { type RequestRecord, requestView } from '../sessions/request-record.ts';
import type { SessionState } from '../sessions/session.ts';
import type { Writer } from '../store/writer.ts';
import type { Requests } from './requests.ts';

export type OutcomesOptions = {
  requests: Requests;
  log: Log;
  writer: Writer;
  queries: Queries;
  /** Resolves, in bounded time, when the run that has ended has its checkpoint and its branch has followed. */
  afterRun(session: SessionState): Promise<void>;
};

/** `whole` is the entry with the rest of an answer that arrived shortened. */
type Answer = { answer: string; truncated: boolean; whole?: Entry };

function statusOf({ state, status }: RequestRecord): PromptOutcome['status'] {
  if (state === 'rejected') return 'rejected';
  return state === 'withdrawn' ? 'cancelled' : (status ?? 'unknown');
}

/** Tells a sender what becomes of its request. */
export class Outcomes {
  constructor(private readonly options: OutcomesOptions) {}

  /** The request now and at each change, with its run's entries above `after`. It ends with the outcome. */
  async *follow(
    session: SessionState,
    requestId: string,
    { after, signal }: { after: number; signal: AbortSignal },
  ): AsyncGenerator<{ cursor: number; update: RequestUpdate }> {
    const { requests, log, writer } = this.options;
    const changed = new Signal();
    using listening = new DisposableStack();
    listening.defer(session.changed.listen(() => changed.notify()));
    listening.defer(log.listen(session.key, () => changed.notify()));
    let cursor = after;
    let told = '';
    for await (const _ of changed.watch(signal)) {
      // Nobody hears of a change before it is stored.
      writer.flush();
      if (writer.failure !== null) continue;
      const record = requests.get(session, requestId);
      const state = { request: requestView(record), hold: session.record.hold, outcome: null };
      for (const entries of this.#pagesOf(session, record, cursor)) {
        cursor = entries.at(-1)?.cursor ?? cursor;
        told = JSON.stringify(state);
        yield { cursor, update: { ...state, entries } };
      }
      if (!isOpen(record)) {
        if (record.runId !== null) await this.options.afterRun(session);
        const { whole, ...answer } = await this.answerOf(session, record);
        const { detail: error, runId, tokens } = record;
        const cost = record.cost ?? { usd: null, partial: tokens !== null };
        const outcome = { status: statusOf(record), ...answer, error, requestId, runId, tokens, cost };
        const entries = whole && whole.cursor > cursor ? [whole] : [];
        return yield { cursor, update: { ...state, entries, outcome } };
      }
      if (told === JSON.stringify(state)) continue;
      told = JSON.stringify(state);
      yield { cursor, update: { ...state, entries: [] } };
    }
  }

  /** Up to where the log stands now, since the run may end and the next begin while a page is on its way. */
  *#pagesOf(session: SessionState, { firstCursor, lastCursor }: RequestRecord, from: number): Generator<Entry[]> {
    const { log } = this.options;
    if (firstCursor === null) return;
    const before = (lastCursor ?? log.cursor) + 1;
    for (let after = Math.max(from, firstCursor - 1); after + 1 < before; ) {
      const { entries } = log.page(session.key, { after, before });
      const last = entries.at(-1);
      if (!last) return;
      after = last.cursor;
      yield entries;
    }
  }

  async answerOf(session: SessionState, { answerCursor }: RequestRecord): Promise<Answer> {
    const { log, writer, queries } = this.options;
    const range = answerCursor === null ? null : { after: answerCursor - 1, before: answerCursor + 1 };
    const [entry] = range ? log.page(session.key, range).entries : [];
    const response = entry?.kind === 'event' ? readEvent(entry) : undefined;
    if (!entry || response?.name !== 'model_response') return { answer: '', truncated: false };
    if (!response.shortened) return { answer: readText(response.content), truncated: false };

    await queries.answersSettled(session);
    writer.flush();
    const later = log.page(session.key, { after: entry.cursor }).entries.filter((each) => each.kind === 'answer');
    const whole = later.find(({ commitSequence }) => commitSequence === response.commitSequence);
    return { answer: readText((whole ?? response).content), truncated: !whole, whole };
  }
}
