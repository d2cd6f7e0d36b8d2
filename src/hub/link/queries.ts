import type { Content } from '../../../protocol/content.ts';
import type { StatusReport } from '../../../protocol/event-reports.ts';
import type { EventNamed, WorkerEvent } from '../../../protocol/events.ts';
import type { JsonObject } from '../../../protocol/json.ts';
import { answerSourceSchema, joinAnswer, joinHistoryPages, PagesDisagree } from '../../../protocol/paging.ts';
import { errorMessage } from '../../../protocol/text.ts';
import type { AnswerSource, History, WorkerOptions } from '../../../protocol/worker-data.ts';
import { HubError } from '../../system/errors.ts';
import type { Logger } from '../../system/logger.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import type { Links } from './links.ts';

const HISTORY_ATTEMPTS = 3;
const MAX_WAITING_ANSWERS = 64;

type Cache = {
  options?: { workerId: string; value: WorkerOptions };
  status?: StatusReport;
  history?: Promise<History>;
  /** Shortened answers are fetched one after another. */
  answers: Promise<void>;
  waitingAnswers: number;
};

export type QueryOptions = { sessions: Sessions; links: Links; logger: Logger; timeoutMs: number };

/** Asks workers about their options, history and full answers. */
export class Queries {
  readonly #caches = new WeakMap<SessionState, Cache>();

  constructor(private readonly options: QueryOptions) {
    options.links.on('event', (session, event) => this.#observe(session, event));
  }

  /** Cached until the worker changes or refuses an option. */
  async workerOptions(session: SessionState, refresh: boolean): Promise<WorkerOptions> {
    const connection = this.options.links.get(session);
    const cache = this.#cacheOf(session);
    if (refresh || cache.options?.workerId !== session.live.identity.workerId) {
      cache.options = undefined;
      connection.send('signal', { operation: 'options' });
    }
    const { timeoutMs } = this.options;
    await session.changed.until(() => cache.options !== undefined || !session.live.connected, { timeoutMs });
    if (!cache.options) throw new HubError('query_failed', 'the worker did not report its options');
    return cache.options.value;
  }

  /** What the worker says of itself now. */
  async status(session: SessionState): Promise<StatusReport> {
    const cache = this.#cacheOf(session);
    const before = cache.status;
    this.options.links.get(session).askStatus();
    const { timeoutMs } = this.options;
    await session.changed.until(() => cache.status !== before || !session.live.connected, { timeoutMs });
    if (!cache.status || cache.status === before) throw new HubError('query_failed', 'the worker did not report');
    return cache.status;
  }

  /** Callers who ask at the same time share one load. */
  history(session: SessionState): Promise<History> {
    const cache = this.#cacheOf(session);
    cache.history ??= this.#loadHistory(session).finally(() => {
      cache.history = undefined;
    });
    return cache.history;
  }

  async answerPage(
    session: SessionState,
    cursor: { source: AnswerSource; part: number; offset: number },
  ): Promise<JsonObject> {
    await this.options.links.requireCapability(session, 'answer-pages');
    return this.options.links.get(session).query('answer', cursor, this.options.timeoutMs);
  }

  async answer(session: SessionState, source: AnswerSource): Promise<Content[]> {
    try {
      return await joinAnswer(source, (cursor) => this.answerPage(session, cursor));
    } catch (cause) {
      throw cause instanceof PagesDisagree ? new HubError('query_failed', cause.message, { cause }) : cause;
    }
  }

  async #loadHistory(session: SessionState): Promise<History> {
    await this.options.links.requireCapability(session, 'session-history');
    for (let attempt = 1; ; attempt++) {
      const connection = this.options.links.get(session);
      const { workerId } = session.progress;
      try {
        const history = await joinHistoryPages(workerId, (cursor) =>
          connection.query('history', cursor, this.options.timeoutMs),
        );
        if (session.progress.workerId !== workerId) throw new PagesDisagree('the worker changed');
        return history;
      } catch (cause) {
        if (!(cause instanceof PagesDisagree)) throw cause;
        if (attempt === HISTORY_ATTEMPTS) {
          throw new HubError('query_failed', `the worker's history could not be read whole: ${cause.message}`);
        }
      }
    }
  }

  #cacheOf(session: SessionState): Cache {
    const cache = this.#caches.get(session) ?? { answers: Promise.resolve(), waitingAnswers: 0 };
    this.#caches.set(session, cache);
    return cache;
  }

  #observe(session: SessionState, event: WorkerEvent): void {
    if (event.name === 'model_response') this.#completeAnswer(session, event);
    // An admitted input may have changed the current options, and a refused one means that ours are out of date.
    else if (event.name === 'input_admitted' || event.name === 'input_rejected') {
      this.#cacheOf(session).options = undefined;
    } else if (event.name === 'options') {
      this.#cacheOf(session).options = { workerId: event.workerId, value: event.options };
      session.changed.notify();
    } else if (event.name === 'status') {
      this.#cacheOf(session).status = event;
      session.changed.notify();
    }
  }

  /** The source of a shortened answer expires at the next restart or compaction, so it is fetched at once. */
  #completeAnswer(session: SessionState, response: EventNamed<'model_response'>): void {
    if (!response.shortened) return;
    const { workerId, runId, commitSequence } = response;
    const source = answerSourceSchema.safeParse(response.source);
    const cache = this.#cacheOf(session);
    if (!source.success || cache.waitingAnswers >= MAX_WAITING_ANSWERS) return;
    cache.waitingAnswers++;
    cache.answers = cache.answers.then(async () => {
      try {
        const content = await this.answer(session, source.data);
        this.options.sessions.append(session, { kind: 'answer', workerId, runId, commitSequence, content });
      } catch (error) {
        this.options.logger.warn(`${session.id}: a shortened answer stays short: ${errorMessage(error)}`);
      }
      cache.waitingAnswers--;
    });
  }

  /** Resolves when the shortened answers seen so far have been fetched or given up on. */
  answersSettled(session: SessionState): Promise<void> {
    return this.#cacheOf(session).answers;
  }
}
