/** What this hub and its built-in worker add to the wire. A worker that knows none of it is unaffected. */
import type { InputPart } from './content.ts';

export const EXTENSIONS = ['model-stream', 'event-replay', 'full-content', 'call-output'] as const;
export type Extension = (typeof EXTENSIONS)[number];

/** A uint64: a number while that is exact, a decimal string beyond. */
export type Sequence = number | string;

/**
 * The hub's first signal on a socket. `worker_id` is `""` and `sequence` 0 when nothing is stored. `greeting_id` is new
 * for each socket.
 */
export type Greeting = {
  operation: 'status';
  worker_id: string;
  sequence: Sequence;
  extensions: Extension[];
  greeting_id: string;
};

/**
 * Advertised by a worker that writes each event to its own disk before it sends it, and admits a request only once
 * that is on record. Greeted, it sends all that follows the greeting's position, beginning with what earlier workers
 * of the session left, under their ids. Each status that it makes from then on repeats the `greeting_id`, which tells
 * the hub that it has heard everything older.
 */
export const EVENT_JOURNAL = 'event-journal';

/** To an `event-journal` worker: the hub's disk holds everything up to here, so the journal need not. */
export type StoredSignal = { operation: 'stored'; worker_id: string; sequence: Sequence };

/** Advertised by a worker that takes a `SteerSignal`. */
export const STEERING = 'steering';

/**
 * A message for the model's next request in this run. The worker emits `input_steered` as it adds the message to the
 * conversation. It silently drops one that it has seen before, and one whose run ends first.
 */
export type SteerSignal = { operation: 'steer'; run_id: string; request_id: string; content: InputPart[] };

/** Takes a steering message back. Unless it is in the conversation, the answer is `input_rejected` with `WITHDRAWN`. */
export type UnsteerSignal = { operation: 'unsteer'; request_id: string };
export const WITHDRAWN = 'withdrawn';

/** Advertised by a worker that takes the payload `rewind`, and answers it with `rewind` or `rewind_error`. */
export const CONVERSATION_REWIND = 'conversation-rewind';

/** Takes the conversation to the end of a run, or for `null` to its beginning. Without `apply`, it only says if it could. */
export type RewindQuery = { run_id: string | null; apply: boolean };

/**
 * A confirmation that says `keep_open` and is approved at once, with no person and no wait, is answered with
 * `kept_open`. The worker then sends this frame in place of closing the socket, and may ask on it again.
 */
export const CONFIRMATION_RECEIPT = '{"type":"confirmation_received"}';

/** Advertised by a worker that takes a `BudgetSignal`. */
export const BUDGET = 'budget';

/**
 * Holds until the next one. The worker asks its model nothing more once its run's own cost and `elsewhere_usd` reach
 * `limit_usd`, which is 0 for no limit.
 */
export type BudgetSignal = { operation: 'budget'; limit_usd: number; elsewhere_usd: number };

/** `model_delta` data: text to append. `reset` discards what came before, as when a request is retried. */
export type ModelDelta = { text?: string; reasoning?: string; reset?: true };

/** `call_output` data: the end of what a running call has printed, whole, with colour codes. `""` withdraws it. */
export type CallOutput = { call_id: string; text: string };

/** How many calls of a session have their output shown at once, and how much of each. */
export const LIVE_OUTPUT_LIMITS = { calls: 16, characters: 16 * 1024 } as const;

/** `model_retry` data: a model request failed and will be sent again after `delay_ms`. */
export type ModelRetry = { attempt: number; max_attempts: number; delay_ms: number; message: string };

/** Under `full-content`, an event is shortened only when it would be larger than this. */
export const FULL_CONTENT_EVENT_BYTES = 8 * 1024 * 1024;

/** Advertised by a worker that leaves phase `tools` or `blocked` on the next message or continue. */
export const SELF_RECOVERY = 'self-recovery';

/** Set by `simplex-hub run`: the worker ends when this process, its parent, is gone. */
export const PARENT_PID_VARIABLE = 'SIMPLEX_HUB_PARENT_PID';

/** Comma-separated names of the variables that hold stored keys. The worker keeps them from its commands. */
export const SECRET_NAMES_VARIABLE = 'SIMPLEX_HUB_SECRET_NAMES';

/** The hub's data directory. The worker's reading tools need confirmation inside it. */
export const DATA_DIR_VARIABLE = 'SIMPLEX_HUB_DATA_DIR';

/**
 * Begins the request id in a status's `unprompted`: the worker's agent has taken up work by itself, and the worker holds
 * that until a run records it. The hub answers with a `continue` of that id, which prompts nothing.
 */
export const UNPROMPTED_PREFIX = 'unprompted-';
