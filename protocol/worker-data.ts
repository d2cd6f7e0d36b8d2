/**
 * The `data` of worker events, as a well-behaved worker sends it. The hub stores `data` without checking its shape,
 * so a reader must not assume these types: `events.ts` reads them leniently.
 */
import type { SandboxReport } from './confinement.ts';
import type { Content } from './content.ts';
import type { FailureCause } from './model-use.ts';

export type Call = {
  id: string;
  name: string;
  /** A plain string when the model wrote invalid JSON. */
  arguments?: unknown;
  type?: string;
  security?: string;
  extras?: Record<string, unknown>;
};

/** `images` are `data:` URLs for the model. They are saved with the conversation, and appear in no event. */
export type ToolResult = { query: Call; output: Content; images?: string[]; extras?: Record<string, unknown> };
export type ToolMessage = { type: 'invoke_return'; role: 'tool'; content: Content[]; invoke_return: ToolResult };

/** `cache_hit` is already counted in `prompt`. `usd` is there where the price is known. */
export type Cost = { prompt: number; generated: number; cache_hit: number; usd?: number };

export type Execution = { worker_id: string; request_id: string; run_id: string };

export type AnswerSource = {
  worker_id: string;
  turn: number;
  step: number;
  commit_sequence: string;
  fingerprint: string;
};

export type ModelResponse = {
  type: 'model_response';
  role: 'assistant';
  index: number;
  tool_calls: number;
  omitted_parts: number;
  content: Content[];
  reasoning?: Content;
  invokes?: Call[];
  cost?: Cost;
  /** How many tokens the model can hold, where that is known. */
  context_window?: number;
  commit_sequence?: string;
  answer_source?: AnswerSource;
  /** The run was cancelled while this was being generated, and it holds what had arrived by then. */
  interrupted?: true;
};

export type Phase = 'ready' | 'model' | 'projection' | 'tools' | 'blocked';
export type AutoCompactState = { attempts: number; succeeded: number; limit: number; threshold: number };

export type WorkerStatus = {
  active: boolean;
  stopping: boolean;
  storage_failed: boolean;
  rejected_payloads: number;
  rejected_queries?: number;
  unreported_rejections?: number;
  event_queue?: { count: number; bytes: number; transport_bytes: number };
  capabilities?: string[];
  /** That of the greeting on this socket, from an `event-journal` worker. */
  greeting_id?: string;
  /** What would be lost if the worker were stopped now, or `null` for nothing. Absent if the worker does not say. */
  keep_awake?: string | null;
  /** Why the worker is waiting for disk space, while it is. */
  waiting_for_space?: string;
  /** From a `call-policy` worker. */
  sandbox?: SandboxReport;
  /** What the hub cannot hold back or hide from another agent, beyond the usual. */
  ungated?: string[];
  /** The MCP servers that could not start, or have ended. */
  mcp_down?: string[];
  /** See `UNPROMPTED_PREFIX`. */
  unprompted?: string;
  memory_retention?: { max_archives: number };
  auto_compact?: AutoCompactState;
  loop?: {
    status: string;
    phase: Phase;
    completed_exchanges: number;
    committed_response_sequence: number;
    error: string;
    pending_results: ToolResult[];
  };
};

export type RunStatus = 'completed' | 'cancelled' | 'exchange_limit' | 'failed';

export type Outcome = {
  status: RunStatus;
  error: string;
  exchanges: number;
  task_exchanges?: number;
  compact_exchanges?: number;
  durable: boolean;
  auto_compact?: AutoCompactState;
  failure?: {
    stage: 'model_request' | 'other';
    operation: 'task' | 'compact' | 'auto_compact';
    can_continue: boolean;
    cause?: FailureCause;
    /** The variable that a refused key was read from. */
    key_name?: string;
  };
  /** What another agent says that this run cost, in US dollars. */
  usd?: number;
  /** How full another agent says that its context is, in tokens. */
  context?: { used: number; size: number };
  /** Model options that another agent changed by itself, which become the session's. */
  choices?: Record<string, string | number | boolean>;
  omitted_display_events?: number;
};

export type OptionCategory = { available: { name: string; options: string[] }[]; current: Record<string, unknown> };
/** A message that starts with `/name` runs it. `hint` says what may follow the name. */
export type SlashCommand = { name: string; description: string; hint?: string };
export type WorkerOptions = {
  model: OptionCategory;
  tools: OptionCategory;
  confirmation: OptionCategory;
  /** Absent if the worker has none. */
  commands?: SlashCommand[];
};

export type HistoryStep = {
  index: number;
  content: Content[];
  tool_calls: number;
  omitted_parts: number;
  reasoning?: Content;
  commit_sequence?: string;
  execution?: Execution;
  answer_source?: AnswerSource;
};

export type HistoryTurn = {
  index: number;
  user: Content[];
  omitted_user_parts: number;
  omitted_steps: number;
  steps: HistoryStep[];
  source?: Execution;
  internal_input?: string;
};

export type HistoryPage = {
  request_id: string;
  revision: number;
  start: number;
  step: number;
  next: number;
  next_step: number;
  total: number;
  turns: HistoryTurn[];
};

/** Every page of one load, merged. `truncated` means that the oldest turns were left out to fit the limit. */
export type History = { workerId: string; revision: number; total: number; turns: HistoryTurn[]; truncated: boolean };

export type AnswerPage = {
  request_id: string;
  source: AnswerSource;
  part: number;
  offset: number;
  next_part: number;
  next_offset: number;
  total_parts: number;
  bytes: number;
  done: boolean;
  type: string;
  modality: string;
  raw: string;
};
