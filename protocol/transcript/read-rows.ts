/** Rows that come from a single piece of a worker's data, read leniently. */
import type { EntryOf } from '../entries.ts';
import { asArray, asObject, asString, isObject } from '../json.ts';
import { readContent } from '../read-events.ts';
import type { AnswerSource } from '../worker-data.ts';
import { type CompactionRow, type OutcomeRow, type ResponseRow, type RowBase, rowBase } from './rows.ts';

export function readCount(value: unknown): number {
  return typeof value === 'number' && value > 0 ? value : 0;
}

/** How many elements a batch's closing marker says were left out. */
export function readOmitted(batch: unknown): number {
  const marker = asObject(asArray(batch).at(-1));
  return marker.display_omitted === true ? readCount(marker.omitted_items) : 0;
}

/** From a `model_response` or a history step. `null` when it has nothing to show, as when it only calls tools. */
export function readResponse(base: RowBase, value: unknown): ResponseRow | null {
  const data = asObject(value);
  const content = readContent(data.content).filter((part) => part.raw.trim() !== '' || part.omitted || part.truncated);
  const reasoning = readContent([data.reasoning]).find((part) => part.raw.trim() !== '') ?? null;
  const shortened = readCount(data.omitted_parts) > 0 || content.some((part) => part.truncated);
  if (content.length === 0 && !reasoning && !shortened) return null;
  return {
    ...base,
    kind: 'response',
    content,
    reasoning,
    shortened,
    // The source is opaque: it goes back to the worker untouched.
    source: isObject(data.answer_source) ? (data.answer_source as AnswerSource) : null,
    commitSequence: asString(data.commit_sequence),
  };
}

export function readCompaction(entry: EntryOf<'event'>): CompactionRow {
  const data = asObject(entry.data);
  return {
    ...rowBase(entry),
    kind: 'compaction',
    automatic: data.origin === 'automatic',
    summary: typeof data.summary === 'string' ? data.summary : null,
    removedTurns: typeof data.removed_turns === 'number' ? data.removed_turns : null,
    archive: asString(data.memory_file) || asString(asObject(data.archive).archive_id),
    cleanupError: asString(data.archive_cleanup_error),
  };
}

const STATUSES = ['completed', 'cancelled', 'exchange_limit', 'failed'] as const;

export function readOutcome(value: unknown): Pick<OutcomeRow, 'status' | 'error' | 'failure'> {
  const { status, error, failure } = asObject(value);
  const known = STATUSES.find((each) => each === status);
  return {
    status: known ?? 'unknown',
    error: asString(error) || (known ? '' : `The worker reported the status "${asString(status)}".`),
    failure: isObject(failure)
      ? {
          stage: asString(failure.stage),
          operation: asString(failure.operation),
          canContinue: failure.can_continue === true,
        }
      : null,
  };
}
