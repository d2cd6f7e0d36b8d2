import type { Entry, EntryOf } from '../../protocol/entries.ts';
import { asObject, asString } from '../../protocol/json.ts';
import { readCalls, readContent, readCost, readText } from '../../protocol/read-events.ts';
import type { Cost, RunStatus } from '../../protocol/worker-data.ts';

export type PromptOutcome = {
  /** `rejected`: the worker refused the prompt. `unknown`: its end was not seen, and it may or may not have run. */
  status: RunStatus | 'rejected' | 'unknown';
  /** The model's last message, or `""` if the run ended on a tool call. */
  answer: string;
  /** The worker shortened the answer and could not supply the rest. */
  truncated: boolean;
  error: string;
  requestId: string;
  /** `null` if the run never began. */
  runId: string | null;
  /** Summed over the run's responses; `null` if none reported any. */
  tokens: Cost | null;
};

const RUN_STATUSES: RunStatus[] = ['completed', 'cancelled', 'exchange_limit', 'failed'];

/** Whether a `model_response` holds less than the model wrote. */
export function isShortened(response: Record<string, unknown>): boolean {
  return Boolean(response.omitted_parts) || readContent(response.content).some((part) => part.truncated);
}

/** Picks one request's entries out of a session's log, and works out how its run ended. */
export class RunTracker {
  readonly outcome: PromptOutcome;
  phase: 'unsent' | 'queued' | 'running' | 'ended' = 'unsent';
  /** Where the whole text of a truncated answer can be asked for. */
  answerSource: unknown;
  #relinked = false;

  constructor(requestId: string) {
    this.outcome = { status: 'unknown', answer: '', truncated: false, error: '', requestId, runId: null, tokens: null };
  }

  /** Takes the session's next entry, and tells whether it concerns this request. */
  add(entry: Entry): boolean {
    const { phase } = this;
    const isOurInput = 'requestId' in entry && entry.requestId === this.outcome.requestId;
    if (phase === 'ended') return false;
    if (phase === 'unsent') {
      if (isOurInput) this.phase = 'queued';
      return isOurInput;
    }

    if (entry.kind === 'input' || entry.kind === 'input-unknown') return isOurInput;
    if (entry.kind === 'event') this.#addEvent(entry, isOurInput);
    if (entry.kind === 'link') this.#relinked = true;
    if (entry.kind === 'process' && ['stopped', 'exited', 'failed'].includes(entry.state)) {
      this.end('failed', entry.error ?? `the worker ${entry.state} before the run ended`);
    }
    if (entry.kind === 'event' && entry.event === 'input_rejected') return isOurInput;
    return this.phase !== 'queued';
  }

  end(status: PromptOutcome['status'], error: string): void {
    if (this.phase !== 'ended') Object.assign(this.outcome, { status, error });
    this.phase = 'ended';
  }

  #addEvent({ event, runId, data: raw }: EntryOf<'event'>, isOurs: boolean): void {
    const data = asObject(raw);
    if (event === 'error' && data.durable === false) this.end('failed', asString(data.message));
    else if (event === 'input_rejected') {
      if (isOurs) this.end('rejected', asString(data.message));
    } else if (isOurs && runId) {
      this.phase = 'running';
      this.outcome.runId = runId;
      if (event === 'model_response') this.#addResponse(data);
      if (event === 'run_finished') {
        this.end(RUN_STATUSES.find((status) => status === data.status) ?? 'unknown', asString(data.error));
      }
    }

    // A worker without event replay loses what it said while its link was down.
    const isIdle = this.#relinked && (event === 'status' || event === 'ready') && data.active === false;
    const hasMovedOn = this.phase === 'running' && event === 'input_admitted' && !isOurs;
    if (isIdle || hasMovedOn) this.end('unknown', 'the link to the worker was lost, and the end of the run with it');
  }

  #addResponse(data: Record<string, unknown>): void {
    const { outcome } = this;
    const isAnswer = readCalls(data.invokes).length === 0;
    outcome.answer = isAnswer ? readText(data.content) : '';
    outcome.truncated = isAnswer && isShortened(data);
    this.answerSource = data.answer_source;

    const cost = readCost(data.cost);
    if (!cost) return;
    outcome.tokens ??= { prompt: 0, generated: 0, cache_hit: 0 };
    for (const name of ['prompt', 'generated', 'cache_hit'] as const) outcome.tokens[name] += cost[name];
  }
}
