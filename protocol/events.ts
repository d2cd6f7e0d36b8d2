/**
 * Worker events as one union. The log keeps an event as it came, and whoever acts on one reads it here first: whatever
 * a worker sent, `readEvent` returns a well-formed value and never throws.
 */
import type { RunOperation } from './content.ts';
import type { EventBody } from './entries.ts';
import {
  type CompactionReport,
  MAX_REASON_LENGTH,
  type OutcomeReport,
  type ResponseReport,
  readCompaction,
  readOptions,
  readOutcome,
  readResponseReport,
  readStatus,
  type StatusReport,
} from './event-reports.ts';
import { asObject, asString, type JsonObject } from './json.ts';
import {
  numberOrNull,
  type ReadResult,
  readCalls,
  readCost,
  readCount,
  readOmitted,
  readResults,
} from './read-events.ts';
import type { Call, Cost, WorkerOptions } from './worker-data.ts';

type QueryReply = { queryId: string; page: JsonObject };
type QueryRefusal = { queryId: string; message: string };
type Nothing = Record<never, never>;

type Reports = {
  ready: StatusReport;
  status: StatusReport;
  options: { options: WorkerOptions };
  input_admitted: { operation: RunOperation };
  input_rejected: { rejectedId: string; message: string; code: string };
  input_steered: { steeredId: string };
  run_started: Nothing;
  input_committed: Nothing;
  model_delta: { text: string; reasoning: string; reset: boolean };
  call_output: { callId: string; text: string };
  model_retry: { attempt: number; maxAttempts: number; delayMs: number; message: string };
  model_response: ResponseReport;
  /** A request to a model that gave no response of the conversation's, such as one for a summary. */
  model_cost: { cost: Cost | null };
  /** The worker has changed what it sends to the model, or asks it again. */
  model_notice: { kind: string; message: string };
  tool_calls: { calls: Call[]; omitted: number };
  tool_results: { results: ReadResult[]; omitted: number };
  /** A command that outlived its call has ended. */
  process_ended: { processId: string; exitCode: number | null };
  /** The sandbox has moved a file, ended a process or left a file behind git's index. */
  sandbox_notice: { kind: string; message: string };
  persisted: Nothing;
  compact_finished: CompactionReport;
  run_finished: OutcomeReport;
  history: QueryReply;
  answer: QueryReply;
  rewind: QueryReply;
  rewind_error: QueryRefusal;
  history_error: QueryRefusal;
  answer_error: QueryRefusal;
  export_error: { message: string; isArchiveCleanup: boolean };
  /** After a `fatal` one the worker stops, and no `run_finished` follows. */
  error: { message: string; fatal: boolean };
};

export type EventName = keyof Reports;
type Envelope = Pick<EventBody, 'workerId' | 'requestId' | 'runId'>;

export type WorkerEvent = Envelope &
  ({ [Name in EventName]: { name: Name } & Reports[Name] }[EventName] | { name: 'unknown'; given: string });
export type EventNamed<Name extends WorkerEvent['name']> = Extract<WorkerEvent, { name: Name }>;

const readNothing = (): Nothing => ({});
const readReply = (page: JsonObject): QueryReply => ({ queryId: asString(page.request_id), page });
const readRefusal = ({ request_id, message }: JsonObject): QueryRefusal => ({
  queryId: asString(request_id),
  message: asString(message),
});

/** Each gets the event's `data` as an object, and the whole event for what is no object or lies in the envelope. */
const READERS: { [Name in EventName]: (data: JsonObject, body: EventBody) => Reports[Name] } = {
  ready: readStatus,
  status: readStatus,
  options: (data) => ({ options: readOptions(data) }),
  input_admitted: ({ operation }) => ({
    operation: operation === 'continue' || operation === 'compact' ? operation : 'message',
  }),
  input_rejected: ({ request_id, message, code }, { requestId }) => ({
    rejectedId: asString(request_id) || requestId,
    message: asString(message),
    code: asString(code),
  }),
  input_steered: ({ request_id }) => ({ steeredId: asString(request_id) }),
  run_started: readNothing,
  input_committed: readNothing,
  model_delta: ({ text, reasoning, reset }) => ({
    text: asString(text),
    reasoning: asString(reasoning),
    reset: reset === true,
  }),
  call_output: ({ call_id, text }) => ({ callId: asString(call_id).slice(0, MAX_REASON_LENGTH), text: asString(text) }),
  model_retry: ({ attempt, max_attempts, delay_ms, message }) => ({
    attempt: readCount(attempt),
    maxAttempts: readCount(max_attempts),
    delayMs: readCount(delay_ms),
    message: asString(message),
  }),
  model_response: readResponseReport,
  model_cost: ({ cost }) => ({ cost: readCost(cost) }),
  model_notice: ({ kind, message }) => ({ kind: asString(kind), message: asString(message) }),
  tool_calls: (_, { data }) => ({ calls: readCalls(data), omitted: readOmitted(data) }),
  tool_results: (_, { data }) => ({ results: readResults(data), omitted: readOmitted(data) }),
  process_ended: ({ session_id, exit_code }) => ({
    processId: asString(session_id),
    exitCode: numberOrNull(exit_code),
  }),
  sandbox_notice: ({ kind, message }) => ({ kind: asString(kind), message: asString(message) }),
  persisted: readNothing,
  compact_finished: readCompaction,
  run_finished: readOutcome,
  history: readReply,
  answer: readReply,
  rewind: readReply,
  rewind_error: readRefusal,
  history_error: readRefusal,
  answer_error: readRefusal,
  export_error: ({ message, operation }) => ({
    message: asString(message),
    isArchiveCleanup: operation === 'archive_cleanup',
  }),
  error: ({ message, durable }) => ({ message: asString(message), fatal: durable === false }),
};

/** Every event that this hub understands. Any other is stored and shown as it came. */
export const EVENT_NAMES = Object.keys(READERS) as EventName[];

export function isKnownEvent(name: string): name is EventName {
  return Object.hasOwn(READERS, name);
}

export function readEvent(body: EventBody): WorkerEvent {
  const { event: name, workerId, requestId, runId } = body;
  if (!isKnownEvent(name)) return { name: 'unknown', given: name, workerId, requestId, runId };
  // The compiler cannot see that the name and its reader's result belong together.
  return { name, workerId, requestId, runId, ...READERS[name](asObject(body.data), body) } as WorkerEvent;
}

/** What an event says about the active run: its id, `null` for none, or `undefined` for nothing. */
export function activeRunAfter(event: WorkerEvent): string | null | undefined {
  switch (event.name) {
    case 'input_admitted':
    case 'run_started':
      return event.runId || undefined;
    case 'run_finished':
      return null;
    case 'error':
      return event.fatal ? null : undefined;
    case 'ready':
    case 'status':
      if (event.active === false) return null;
      return (event.active && event.runId) || undefined;
    default:
      return undefined;
  }
}
