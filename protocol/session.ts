import { z } from 'zod';
import type { ChangeSummary, CheckoutView } from './changes.ts';
import type { SandboxReport } from './confinement.ts';
import type { ConfirmMode, ModelOptions } from './content.ts';
import { osString, positiveNumber } from './field-schemas.ts';
import { idSchema } from './ids.ts';
import { type ContextUse, MODEL_APIS, type ModelProblem, type Spend } from './model-use.ts';
import type { Hold, RequestView } from './requests.ts';
import type { TryLink } from './tries.ts';

const refName = osString.min(1).max(200);

/** A path that stays under its base directory on every platform. */
export const relativePathSchema = z
  .string()
  .min(1)
  .refine(
    (path) => !/^([/\\]|[A-Za-z]:)/.test(path) && !path.split(/[/\\]/).includes('..'),
    'must be a relative path without ".."',
  );

/** How a session's worker is configured. Unknown keys are kept. */
export const sessionSpecSchema = z
  .looseObject({
    launchConfig: idSchema,
    workerConfig: idSchema,
    provider: z.string(),
    model: z.string(),
    /** An OpenAI-style base URL that replaces the provider profile's. */
    baseUrl: z.url({ protocol: /^https?$/ }),
    /** How the model's server is spoken to. By default it follows from the provider, or from the address. */
    api: z.enum(MODEL_APIS),
    /** The US dollars that one run and its subagents may spend; 0 for no limit. */
    budgetUsd: z.number().min(0).max(1e6),
    /** Runs another agent over the Agent Client Protocol instead of a model. */
    acp: z.object({ command: z.array(osString).min(1), plan: z.boolean().optional() }),
    modalityAssistProvider: z.string().nullable(),
    threads: positiveNumber,
    maxExchanges: positiveNumber,
    eventCapacity: positiveNumber,
    maxAutoCompactions: positiveNumber,
    autoCompactThreshold: z.int().min(0).max(2147483647),
    systemPromptFile: relativePathSchema,
    workspace: osString,
    /** Gives the session its own clone and branch of the repository that `workspace` names. */
    checkout: z.union([z.boolean(), z.strictObject({ base: refName, branch: refName }).partial()]),
    platform: z.string(),
    software: z.array(z.string()),
    persistence: z.object({ enabled: z.boolean(), readable: z.boolean() }).partial(),
    restore: z.enum(['if_present', 'never']),
    /** MCP servers, and tools as `mcp__server__tool`, that this session and its subagents do without. */
    mcpOff: z.array(osString.min(1).max(128)).max(500),
    env: z.record(osString, osString),
    extraArgs: z.array(osString),
  })
  .partial();
export type SessionSpec = z.infer<typeof sessionSpecSchema>;

/** Some fields to merge into a spec. `null` takes one out. */
export type SpecChange = { [Field in keyof SessionSpec]?: SessionSpec[Field] | null };
export const specChangeSchema: z.ZodType<SpecChange, SpecChange> = z.looseObject(
  Object.fromEntries(
    Object.entries(sessionSpecSchema.shape).map(([field, schema]) => [field, schema.nullable().optional()]),
  ),
);

export const processStateSchema = z.enum(['starting', 'running', 'stopping', 'stopped', 'exited', 'failed']);
export type ProcessState = z.infer<typeof processStateSchema>;

export type ProcessView = {
  /** `stopped` was asked for, `exited` is an unasked clean end, `failed` any other. */
  state: ProcessState;
  pid: number | null;
  startedAt: number;
  exitedAt: number | null;
  exitCode: number | null;
  signal: string | null;
  error: string | null;
  /** The last output of a worker that ended unasked. */
  output: string | null;
  stopRequested: boolean;
  /** Nobody asked for this state: a message woke the worker, it was put to sleep, or it ended with the machine. */
  automatic: boolean;
  processGroupKilled: boolean;
  command: string;
  args: string[];
  cwd: string;
  logPath: string | null;
  container: string | null;
  /** As `namespace/name`. */
  pod: string | null;
};

export type StopResult = {
  ok: boolean;
  how:
    | 'shutdown-signal'
    | 'sigterm'
    | 'sigkill'
    | 'sigkill-process-group'
    | 'already-exited'
    | 'not-started'
    | 'stop-failed'
    | 'termination-confirmed';
  forced: boolean;
};

/** `unknown`: no event since the hub started. `live`: an open socket has named its worker. `stale`: it closed. */
export type Identity = { state: 'unknown' | 'live' | 'stale'; workerId: string | null; since: number | null };

export type LinkStats = {
  events: number;
  gaps: number;
  duplicates: number;
  protocolErrors: number;
  incarnations: number;
};

/** What the connected worker last reported. Forgotten when its socket closes. */
export type WorkerView = {
  capabilities: string[];
  phase: string | null;
  storageFailed: boolean;
  /** Which disk is full, while that holds the worker up. */
  waitingForSpace: string | null;
  maxArchives: number | null;
  sandbox: SandboxReport;
  /** What the hub cannot hold back or hide from another agent, beyond the usual. */
  ungated?: string[];
  /** The MCP servers that could not start, or have ended. */
  mcpDown?: string[];
};

export const subagentLifecycleSchema = z.enum([
  'preparing',
  'starting',
  'ready',
  'stopping',
  'stopped',
  'cleanup-pending',
]);
export type SubagentLifecycle = z.infer<typeof subagentLifecycleSchema>;

/**
 * A session in one word. One that is `asleep`, `stopped` or `failed` has no worker, and a message starts one. A
 * `disconnected` one has a worker that is out of reach, or waits for one that is started elsewhere.
 */
export type SessionStatus =
  'asleep' | 'starting' | 'working' | 'idle' | 'stopping' | 'stopped' | 'failed' | 'disconnected';

/** Times are epoch ms. */
export type Session = {
  id: string;
  /** The start of its first message, until it is renamed. */
  title: string | null;
  archived: boolean;
  status: SessionStatus;
  /** Set on a subagent. `task` is the start of the first message that its parent sent. */
  parent: { sessionId: string; lifecycle: SubagentLifecycle; error: string | null; task: string | null } | null;
  /** Set on one of several tries of a task. */
  tries: TryLink | null;
  createdAt: number;
  spec: SessionSpec;
  checkout: CheckoutView | null;
  /** `null` until it has a checkpoint. */
  changes: ChangeSummary | null;
  /** The hub's policy for calls that need confirmation. */
  confirmMode: ConfirmMode;
  /** Sent with every request, to whichever worker the session has by then. */
  modelOptions: ModelOptions;
  hold: Hold | null;
  /** Set while `limits.maxWorkers` keeps it from starting. The next to start has `position` 1. */
  waitingForWorker: { position: number; limit: number } | null;
  /** Its worker is not the hub's to start. */
  startedElsewhere: boolean;
  connected: boolean;
  identity: Identity;
  worker: WorkerView | null;
  /** What its worker last reported, also while it sleeps; `null` if none has. Without a sandbox there is no Auto mode. */
  sandbox: SandboxReport | null;
  /** Deny rules that its worker cannot be held to, each as a sentence. */
  ruleWarnings: string[];
  activeRunId: string | null;
  lastRunId: string | null;
  /** Whether the last run that ended, failed. */
  lastRunFailed: boolean;
  /** Why, until the next run begins. */
  lastFailure: ModelProblem | null;
  /** What the session and its latest run have cost, subagents included. */
  cost: Spend;
  runCost: Spend;
  /** How full the model's context was at the last count; `null` if that is unknown. */
  context: ContextUse | null;
  lastEvent: { name: string; at: number } | null;
  /** The newest entry that a person would want to read: an answer, an outcome or a question. */
  attentionCursor: number;
  pendingApprovals: number;
  process: ProcessView | null;
  /** Every open request and the latest that have ended, oldest first. */
  requests: RequestView[];
  stats: LinkStats;
};

/** A subscriber gets `all` first, then changes. */
export type SessionChange =
  { type: 'all'; sessions: Session[] } | { type: 'changed'; sessions: Session[]; removed: string[] };

export type Plan = { markdown: string; revision: number; updatedAt: string | null };

/** `error` says why the plan's file cannot be read. */
export type PlanState = { plan: Plan; error: null } | { plan: null; error: string };

export type Endpoints = { events: string; confirm: string; tools: string };
