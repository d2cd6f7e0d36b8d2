import type { Delivery, Verdict } from './approvals.ts';
import type { ConfirmMode, Content, InputPart, RunOperation, RunOptions } from './content.ts';
import type { Sequence } from './extensions.ts';
import type { Actor } from './scopes.ts';
import type { ProcessState } from './session.ts';
import type { Call } from './worker-data.ts';

/** What a worker said. `data` is untrusted and unchecked. */
export type EventBody = {
  kind: 'event';
  event: string;
  workerId: string;
  requestId: string;
  runId: string;
  sequence: Sequence | null;
  data?: unknown;
  /** Envelope fields that were missing or malformed. */
  issues?: string[];
};

/** What the hub sent. No event repeats the user's words, so this is their only record. */
export type InputBody = {
  kind: 'input';
  requestId: string;
  operation: RunOperation;
  content?: InputPart[];
  options?: RunOptions;
  /** The named token that sent it, or that edited it last. */
  actor?: Actor;
  /** The run that took it up midway. */
  steered?: { workerId: string; runId: string };
};

export type ApprovalBody = {
  kind: 'approval';
  approvalId: string;
  workerId: string;
  runId: string;
  /** Complete and settled: exactly what would run. */
  call: Call;
} & ({ state: 'asked' } | ({ state: 'decided' } & Verdict));

export type EntryBody =
  | EventBody
  | InputBody
  /** `asked` is written only when a person is needed; `decided` always. */
  | ApprovalBody
  | { kind: 'delivery'; approvalId: string; delivery: Exclude<Delivery, 'pending'> }
  /** The link dropped before the worker admitted or rejected this input. A later event can still settle it. */
  | { kind: 'input-unknown'; requestId: string }
  | { kind: 'cancel'; runId: string; actor?: Actor }
  | { kind: 'mode'; mode: ConfirmMode; actor?: Actor }
  | { kind: 'link'; state: 'connected' | 'disconnected'; reason?: string }
  /** Events that never arrived. */
  | { kind: 'gap'; workerId: string; missing: Sequence }
  /** The whole text of a `model_response` that arrived shortened. */
  | { kind: 'answer'; workerId: string; runId: string; commitSequence: string; content: Content[] }
  | {
      kind: 'process';
      state: ProcessState;
      pid: number | null;
      exitCode?: number | null;
      signal?: string | null;
      stopRequested?: boolean;
      /** Waking and sleeping, which are no news to a person. */
      automatic?: true;
      error?: string;
      /** The last output of a worker that ended unasked. */
      output?: string;
    }
  /** Something the hub has to say, such as a prune or a restore. It warns unless it is `info`. `detail` is a program's output. */
  | { kind: 'notice'; code: string; message: string; tone?: 'info'; detail?: string };

/** Cursors rise across the whole hub and are never reused, so one session's are not consecutive. `at` is epoch ms. */
export type Entry = { cursor: number; at: number } & EntryBody;
export type EntryOf<Kind extends EntryBody['kind']> = Extract<Entry, { kind: Kind }>;

/** Oldest first. */
export type EntryPage = {
  entries: Entry[];
  hasOlder: boolean;
  hasNewer: boolean;
  /** The session's newest cursor, or 0. */
  latest: number;
};

/**
 * The response being generated. It is never stored. A subscriber gets `replace` first and then `append`s; the text
 * is obsolete once the log holds a `model_response` or `run_finished` with a cursor above `after`.
 */
export type StreamUpdate =
  | { type: 'replace'; runId: string; after: number; text: string; reasoning: string }
  | { type: 'append'; text: string; reasoning: string }
  | { type: 'clear' };

/** Every call that has output on show now. It is never stored. One without `text` is as it was in the update before. */
export type OutputUpdate = { callId: string; text?: string }[];
