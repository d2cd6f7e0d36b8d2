/**
 * Worker events as one union. The log keeps an event as it came, and whoever acts on one reads it here first: whatever
 * a worker sent, `readEvent` returns a well-formed value and never throws.
 */
import type { SandboxReport } from './confinement.ts';
import type { Content, RunOperation } from './content.ts';
import type { EventBody } from './entries.ts';
import { asArray, asObject, asString, isObject, type JsonObject } from './json.ts';
import { FAILURE_CAUSES, type FailureCause } from './model-use.ts';
import { type ReadResult, readCalls, readContent, readCost, readDollars, readResults } from './read-events.ts';
import type { WorkerView } from './session.ts';
import type {
  AnswerSource,
  Call,
  Cost,
  OptionCategory,
  RunStatus,
  SlashCommand,
  WorkerOptions,
} from './worker-data.ts';

const MAX_CAPABILITIES = 64;
const MAX_NAME_LENGTH = 128;
const MAX_REASON_LENGTH = 1000;
const RUN_STATUSES: RunStatus[] = ['completed', 'cancelled', 'exchange_limit', 'failed'];
const NO_SANDBOX: SandboxReport = {
  available: false,
  reason: 'this worker cannot confine commands; only the built-in agent can',
};

export type StatusReport = {
  /** `null` if the worker did not say. */
  active: boolean | null;
  worker: WorkerView;
  greetingId: string;
  /** The request that the worker asks for, or `""`. */
  unprompted: string;
  /** What a stop would lose: `null` for nothing, `undefined` if the worker does not say. */
  keepAwake: string | null | undefined;
};

export type ResponseReport = {
  index: number | null;
  content: Content[];
  reasoning: Content | null;
  calls: Call[];
  /** Calls that the worker left out of `calls`. */
  omittedCalls: number;
  cost: Cost | null;
  contextWindow: number | null;
  /** Parts are cut or missing; `source` may still give the whole text. */
  shortened: boolean;
  interrupted: boolean;
  source: AnswerSource | null;
  commitSequence: string;
};

export type CompactionReport = {
  automatic: boolean;
  durable: boolean;
  summary: string | null;
  removedTurns: number | null;
  archive: string;
  cleanupError: string;
};

export type RunFailure = {
  stage: string;
  operation: string;
  canContinue: boolean;
  cause?: FailureCause;
  keyName?: string;
};

export type OutcomeReport = {
  status: RunStatus | 'unknown';
  error: string;
  failure: RunFailure | null;
  /** Events that a congested worker shed during the run. */
  omittedEvents: number;
  /** How full another agent says that its context is, in tokens. */
  context: { used: number; size: number } | null;
  /** Model options that another agent changed by itself. */
  choices: Record<string, unknown>;
  /** What another agent says that the run cost. */
  usd: number | null;
};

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

function readCount(value: unknown): number {
  return typeof value === 'number' && value > 0 ? value : 0;
}

function numberOrNull(value: unknown): number | null {
  return typeof value === 'number' ? value : null;
}

function stringsOf(value: unknown): string[] {
  return asArray(value).filter((item) => typeof item === 'string');
}

/** How many elements a batch's closing marker says were left out. */
function readOmitted(batch: unknown): number {
  const marker = asObject(asArray(batch).at(-1));
  return marker.display_omitted === true ? readCount(marker.omitted_items) : 0;
}

function readSandbox({ available, reason }: JsonObject): SandboxReport {
  if (available === true) return { available };
  return typeof reason === 'string' ? { available: false, reason: reason.slice(0, MAX_REASON_LENGTH) } : NO_SANDBOX;
}

function readStatus(data: JsonObject): StatusReport {
  const { phase } = asObject(data.loop);
  const capabilities = stringsOf(data.capabilities).filter((name) => name.length <= MAX_NAME_LENGTH);
  const keepAwake = data.keep_awake;
  const ungated = stringsOf(data.ungated).slice(0, MAX_CAPABILITIES);
  const mcpDown = stringsOf(data.mcp_down).filter((name) => name.length <= MAX_NAME_LENGTH);
  return {
    active: typeof data.active === 'boolean' ? data.active : null,
    worker: {
      capabilities: capabilities.slice(0, MAX_CAPABILITIES),
      phase: typeof phase === 'string' ? phase.slice(0, MAX_NAME_LENGTH) : null,
      storageFailed: data.storage_failed === true,
      waitingForSpace: asString(data.waiting_for_space).slice(0, MAX_REASON_LENGTH) || null,
      maxArchives: numberOrNull(asObject(data.memory_retention).max_archives),
      sandbox: readSandbox(asObject(data.sandbox)),
      ...(mcpDown.length > 0 && { mcpDown: mcpDown.slice(0, MAX_CAPABILITIES) }),
      ...(ungated.length > 0 && { ungated: ungated.map((text) => text.slice(0, MAX_REASON_LENGTH)) }),
    },
    greetingId: asString(data.greeting_id),
    unprompted: asString(data.unprompted).slice(0, MAX_NAME_LENGTH),
    keepAwake: keepAwake === null || typeof keepAwake === 'string' ? keepAwake : undefined,
  };
}

function readOptionCategory(value: unknown): OptionCategory {
  const { available, current } = asObject(value);
  const named = asArray(available)
    .map(asObject)
    .filter(({ name }) => typeof name === 'string');
  return {
    available: named.map(({ name, options }) => ({ name: asString(name), options: stringsOf(options) })),
    current: asObject(current),
  };
}

function readSlashCommand(value: unknown): SlashCommand[] {
  const { name, description, hint } = asObject(value);
  if (typeof name !== 'string' || name === '') return [];
  return [{ name, description: asString(description), ...(typeof hint === 'string' && { hint }) }];
}

/** A `model_response`, or a step of a worker's history. */
export function readResponseReport(data: JsonObject): ResponseReport {
  const content = readContent(data.content);
  // The source is opaque: it goes back to the worker untouched.
  const source = isObject(data.answer_source) ? (data.answer_source as AnswerSource) : null;
  return {
    index: numberOrNull(data.index),
    content,
    reasoning: readContent([data.reasoning])[0] ?? null,
    calls: readCalls(data.invokes),
    omittedCalls: readOmitted(data.invokes),
    cost: readCost(data.cost),
    contextWindow: readCount(data.context_window) || null,
    shortened: readCount(data.omitted_parts) > 0 || content.some((part) => part.truncated),
    interrupted: data.interrupted === true,
    source,
    commitSequence: asString(data.commit_sequence) || asString(source?.commit_sequence),
  };
}

function readCompaction(data: JsonObject): CompactionReport {
  return {
    automatic: data.origin === 'automatic',
    durable: data.durable === true,
    summary: typeof data.summary === 'string' ? data.summary : null,
    removedTurns: numberOrNull(data.removed_turns),
    archive: asString(data.memory_file) || asString(asObject(data.archive).archive_id),
    cleanupError: asString(data.archive_cleanup_error),
  };
}

function readFailure(value: unknown): RunFailure | null {
  if (!isObject(value)) return null;
  const { stage, operation, can_continue } = value;
  const cause = FAILURE_CAUSES.find((each) => each === value.cause);
  const keyName = asString(value.key_name).slice(0, MAX_NAME_LENGTH);
  return {
    stage: asString(stage),
    operation: asString(operation),
    canContinue: can_continue === true,
    ...(cause && { cause }),
    ...(keyName && { keyName }),
  };
}

function readOutcome(data: JsonObject): OutcomeReport {
  const status = RUN_STATUSES.find((each) => each === data.status);
  const strangeStatus = status ? '' : `The worker reported the status "${asString(data.status)}".`;
  const { used, size } = asObject(data.context);
  return {
    status: status ?? 'unknown',
    error: asString(data.error) || strangeStatus,
    failure: readFailure(data.failure),
    omittedEvents: readCount(data.omitted_display_events),
    context: typeof used === 'number' && typeof size === 'number' ? { used, size } : null,
    usd: readDollars(data.usd),
    choices: asObject(data.choices),
  };
}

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
  options: ({ model, tools, confirmation, commands }) => ({
    options: {
      model: readOptionCategory(model),
      tools: readOptionCategory(tools),
      confirmation: readOptionCategory(confirmation),
      ...(asArray(commands).length > 0 && { commands: asArray(commands).flatMap(readSlashCommand) }),
    },
  }),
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
