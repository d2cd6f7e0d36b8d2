/** What becomes of a request, as pure functions. Each returns the change, or `null` for none. */
import type { EventNamed, WorkerEvent } from '../../../protocol/events.ts';
import { isOpen, isSteering } from '../../../protocol/requests.ts';
import { clipBytes } from '../../../protocol/text.ts';
import type { Cost } from '../../../protocol/worker-data.ts';
import type { RequestRecord } from '../sessions/request-record.ts';

const MAX_DETAIL_BYTES = 4096;
const MAX_SUMMARY_BYTES = 32 * 1024;

export const ENDED_UNSEEN = 'the worker ended while the hub was away';
const ENDED_IN_RUN = 'the worker ended during the run';

export const ENDED_WITH_WORKER = 'the hub was stopped, or restarted its worker';

export type RequestChange = Partial<RequestRecord>;
/** The time, and the cursor of the newest entry. */
export type Moment = { at: number; cursor: number };

function ended(state: RequestRecord['state'], detail: string, { at, cursor }: Moment): RequestChange {
  return { state, detail: clipBytes(detail, MAX_DETAIL_BYTES), endedAt: at, lastCursor: cursor, isInferred: false };
}

export function rejected(detail: string, now: Moment): RequestChange {
  return { ...ended('rejected', detail, now), settledAt: now.at };
}

export function withdrawn(now: Moment): RequestChange {
  return { ...ended('withdrawn', 'the message was withdrawn', now), preview: null };
}

export function lost(detail: string, now: Moment): RequestChange {
  return { ...ended('unknown', detail, now), isInferred: true };
}

export function cutOff(detail: string, now: Moment): RequestChange {
  return { ...ended('finished', detail, now), status: 'failed', isInferred: true };
}

/** It stays open, since the worker may yet come back and tell. */
export function inDoubt({ at }: Moment): RequestChange {
  return { state: 'unknown', settledAt: at, detail: 'the connection was lost before the worker answered' };
}

/** For a steering message that its run did not take up. */
export function untaken({ isRecalled }: RequestRecord, now: Moment): RequestChange {
  return isRecalled ? withdrawn(now) : { state: 'queued', sentAt: null, runId: null };
}

function admitted({ workerId, runId }: WorkerEvent, { at }: Moment): RequestChange {
  return { state: 'admitted', workerId, runId, settledAt: at, endedAt: null, lastCursor: null, detail: '' };
}

function sum(total: Cost | null, cost: Cost | null): Cost | null {
  if (!cost) return total;
  return {
    prompt: (total?.prompt ?? 0) + cost.prompt,
    generated: (total?.generated ?? 0) + cost.generated,
    cache_hit: (total?.cache_hit ?? 0) + cost.cache_hit,
  };
}

function isIdleReport(event: WorkerEvent): event is EventNamed<'ready' | 'status'> {
  return (event.name === 'ready' || event.name === 'status') && event.active === false;
}

/** For an event of the request's own run. Only `run_finished` completes a request. */
function duringRun(request: RequestRecord, event: WorkerEvent, now: Moment): RequestChange | null {
  switch (event.name) {
    case 'model_response':
      return { tokens: sum(request.tokens, event.cost), answerCursor: event.calls.length === 0 ? now.cursor : null };
    case 'compact_finished':
      if (request.operation !== 'compact' || !event.durable || event.summary === null) return null;
      return { summary: clipBytes(event.summary, MAX_SUMMARY_BYTES) };
    case 'run_finished':
      return { ...ended('finished', event.error, now), status: event.status };
    default:
      return null;
  }
}

/** For an event which shows that the request's run is over, though nothing said how it ended. */
function afterRun(request: RequestRecord, event: WorkerEvent, now: Moment): RequestChange | null {
  if (event.name === 'error' && event.fatal) return cutOff(event.message, now);
  if (event.workerId !== request.workerId && request.isJournalled) return cutOff(ENDED_IN_RUN, now);
  const hasMovedOn = event.name === 'input_admitted' && event.runId !== request.runId;
  if (!hasMovedOn && !isIdleReport(event)) return null;
  return lost('the link to the worker was lost, and the end of the run with it', now);
}

/** For a request that the worker has not been heard to take. */
function beforeRun(request: RequestRecord, event: WorkerEvent, now: Moment): RequestChange | null {
  const { requestId } = request;
  if (event.name === 'input_rejected') {
    if (event.rejectedId !== requestId) return null;
    return request.isRecalled ? withdrawn(now) : rejected(event.message, now);
  }
  if (event.name === 'input_steered' && event.steeredId === requestId) return admitted(event, now);
  if (isSteering(request)) {
    const isRunOver =
      event.name === 'run_finished' ? event.runId === request.runId : event.workerId !== request.workerId;
    return isRunOver ? untaken(request, now) : null;
  }
  // Any event of a run proves that its request was admitted, even if the word of that was lost.
  if (event.requestId === requestId && event.runId !== '') {
    const change = admitted(event, now);
    return { ...change, ...afterEvent({ ...request, ...change }, event, now) };
  }
  const isGivenUp = request.state === 'unknown' && isOpen(request) && isIdleReport(event);
  return isGivenUp ? lost(request.detail, now) : null;
}

/** The next worker speaks only when it has replayed the journal, and that held no end of the run. */
function hasOutlivedJournal({ isJournalled, detail, workerId }: RequestRecord, event: WorkerEvent): boolean {
  return isJournalled && detail === ENDED_UNSEEN && event.workerId !== workerId;
}

export function afterEvent(request: RequestRecord, event: WorkerEvent, now: Moment): RequestChange | null {
  const isOwnRun = event.runId === request.runId;
  switch (request.state) {
    case 'sent':
      return beforeRun(request, event, now);
    case 'admitted':
      return (isOwnRun ? duringRun(request, event, now) : null) ?? afterRun(request, event, now);
    case 'unknown':
      if (request.runId === null || isOpen(request)) return beforeRun(request, event, now);
      if (isOwnRun) return duringRun(request, event, now);
      return hasOutlivedJournal(request, event) ? cutOff(ENDED_IN_RUN, now) : null;
    case 'finished':
      return request.isInferred && isOwnRun ? duringRun(request, event, now) : null;
    case 'queued':
      // A worker that died as it took up a steering message has that in its journal.
      return event.name === 'input_steered' && event.steeredId === request.requestId ? admitted(event, now) : null;
    case 'rejected':
    case 'withdrawn':
      return null;
  }
}
