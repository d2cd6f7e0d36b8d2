/** What a transcript is made of. A row is never mutated: a change replaces it under the same `key`. */

import type { Delivery, Verdict } from '../approvals.ts';
import type { Content, RunOperation } from '../content.ts';
import type { RunFailure } from '../event-reports.ts';
import type { ReadResult } from '../read-events.ts';
import type { AnswerSource, Call, RunStatus } from '../worker-data.ts';

/** `cursor` and `at` are those of the entry that began the row, or 0 for a row taken from the worker's history. */
export type RowBase = { key: string; cursor: number; at: number };

export type InputRow = RowBase & {
  kind: 'input';
  operation: RunOperation;
  /** `null` when the log does not hold the user's words. */
  content: Content[] | null;
  state: 'sent' | 'admitted' | 'rejected' | 'unknown';
  /** Why it was rejected. */
  reason: string;
  /** Nobody asked: the agent took up work by itself. */
  unprompted?: true;
  /** It reached the model inside a run that was already under way. */
  steered?: true;
  /** The named token that sent it. */
  sender?: string;
};

export type ResponseRow = RowBase & {
  kind: 'response';
  content: Content[];
  reasoning: Content | null;
  /** Parts are cut or missing; `source` may still give the whole text. */
  shortened: boolean;
  /** A cancel cut it short. */
  interrupted: boolean;
  source: AnswerSource | null;
  commitSequence: string;
  /** The `answer` entry that completed the text. */
  answerCursor?: number;
};

/** One confirmation. A worker that lost its socket asks again, so a call can have several. */
export type CallConfirmation = {
  id: string;
  cursor: number;
  verdict: (Verdict & { at: number }) | null;
  delivery: Delivery;
};

export type ToolRow = RowBase & {
  kind: 'tool';
  /** The most complete copy seen. */
  call: Call;
  /** False for a call known only from its confirmation or its result. */
  proposed: boolean;
  /** False once no result is expected any more. */
  open: boolean;
  confirmations: CallConfirmation[];
  /** `durationMs` is `null` when the log cannot tell this call's time from its batch's. */
  result: (ReadResult & { cursor: number; durationMs: number | null }) | null;
  /** A result without an id that fits no single call. */
  unmatched: boolean;
  /** The last that the log says of a command which outlived this call. */
  background?: { state: 'running' | 'worker-ended' } | { state: 'ended'; exitCode: string | null };
};

export type CompactionRow = RowBase & {
  kind: 'compaction';
  automatic: boolean;
  summary: string | null;
  removedTurns: number | null;
  archive: string;
  cleanupError: string;
};

export type OutcomeRow = RowBase & {
  kind: 'outcome';
  workerId: string;
  runId: string;
  /** `unknown`: the run is over and the worker never said how it ended. */
  status: RunStatus | 'unknown';
  error: string;
  failure: RunFailure | null;
  /** Its worker ended first. */
  cutOff?: true;
  durationMs: number | null;
};

export type NoticeCode =
  | 'cancel'
  | 'mode'
  | 'link-lost'
  | 'link-restored'
  | 'gap'
  | 'omitted'
  | 'process'
  | 'retry'
  | 'model'
  | 'error'
  | 'sandbox'
  | 'storage'
  | 'blocked'
  | 'log'
  | 'history'
  | 'unknown-event';

export type Notice = {
  code: NoticeCode;
  tone: 'plain' | 'warning' | 'failed';
  title: string;
  /** What it means, or what to do. */
  hint?: string;
  /** A peer's own words, to be shown verbatim. */
  detail?: string;
  /** The detail is the news itself, and shows without being asked for. */
  unfolded?: boolean;
};

export type NoticeRow = RowBase & { kind: 'notice' } & Notice;

export type Row = InputRow | ResponseRow | ToolRow | CompactionRow | OutcomeRow | NoticeRow;

/** One input and all that followed from it. Its ids are `""` until the log names them. */
export type Round = {
  workerId: string;
  runId: string;
  /** By key, in display order. */
  rows: Map<string, Row>;
  /** The `commit_sequence` of every response seen, including those with nothing to show, and `""` for any without. */
  commits: Set<string>;
};

/** Where a row begins. One entry can begin several rows, told apart by `part`. */
export function rowBase(entry: { cursor: number; at: number }, part?: string | number): RowBase {
  return {
    key: part === undefined ? `${entry.cursor}` : `${entry.cursor}.${part}`,
    cursor: entry.cursor,
    at: entry.at,
  };
}

/** A run's identity as a map key. */
export function runKey(workerId: string, runId: string): string {
  return `${workerId.length}:${workerId}${runId}`;
}

/**
 * The row that shows the entry at `cursor`, else the last one that began before it; -1 when there are no rows. Of an
 * entry about several calls, `callId` picks one.
 */
export function findRow(rows: readonly Row[], cursor: number, callId?: string): number {
  // An id may have been used again, so it is the last call of that id which had begun by then.
  const call = rows.findLastIndex((row) => row.kind === 'tool' && row.call.id === callId && row.cursor <= cursor);
  if (call >= 0) return call;
  let nearest = rows.length > 0 ? 0 : -1;
  let nearestCursor = 0;
  for (const [index, row] of rows.entries()) {
    if (shows(row, cursor)) return index;
    if (row.cursor < cursor && row.cursor > nearestCursor) [nearest, nearestCursor] = [index, row.cursor];
  }
  return nearest;
}

function shows(row: Row, cursor: number): boolean {
  if (row.cursor === cursor) return true;
  if (row.kind === 'response') return row.answerCursor === cursor;
  if (row.kind !== 'tool') return false;
  return row.result?.cursor === cursor || row.confirmations.some((each) => each.cursor === cursor);
}
