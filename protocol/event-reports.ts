/** What a worker reports of itself, a response, a compaction and a run's end, each with its reader. */
import type { SandboxReport } from './confinement.ts';
import type { Content } from './content.ts';
import { asArray, asObject, asString, isObject, type JsonObject } from './json.ts';
import { FAILURE_CAUSES, type FailureCause } from './model-use.ts';
import { numberOrNull, readCalls, readContent, readCost, readCount, readDollars, readOmitted } from './read-events.ts';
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
export const MAX_REASON_LENGTH = 1000;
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

function stringsOf(value: unknown): string[] {
  return asArray(value).filter((item) => typeof item === 'string');
}

function readSandbox({ available, reason }: JsonObject): SandboxReport {
  if (available === true) return { available };
  return typeof reason === 'string' ? { available: false, reason: reason.slice(0, MAX_REASON_LENGTH) } : NO_SANDBOX;
}

export function readStatus(data: JsonObject): StatusReport {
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

export function readOptions({ model, tools, confirmation, commands }: JsonObject): WorkerOptions {
  return {
    model: readOptionCategory(model),
    tools: readOptionCategory(tools),
    confirmation: readOptionCategory(confirmation),
    ...(asArray(commands).length > 0 && { commands: asArray(commands).flatMap(readSlashCommand) }),
  };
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

export function readCompaction(data: JsonObject): CompactionReport {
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

export function readOutcome(data: JsonObject): OutcomeReport {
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
