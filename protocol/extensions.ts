/** What this hub and its built-in worker add to the wire. A worker that knows none of it is unaffected. */

export const EXTENSIONS = ['model-stream', 'event-replay', 'full-content'] as const;
export type Extension = (typeof EXTENSIONS)[number];

/** A uint64: a number while that is exact, a decimal string beyond. */
export type Sequence = number | string;

/** The hub's first signal on a socket. `worker_id` is `""` and `sequence` 0 when nothing is stored. */
export type Greeting = { operation: 'status'; worker_id: string; sequence: Sequence; extensions: Extension[] };

/** `model_delta` data: text to append. `reset` discards what came before, as when a request is retried. */
export type ModelDelta = { text?: string; reasoning?: string; reset?: true };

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
