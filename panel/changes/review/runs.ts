import type { Checkpoint } from '../../../protocol/changes.ts';
import type { Entry } from '../../../protocol/entries.ts';
import { readText } from '../../../protocol/read-events.ts';

/** `to` is missing while the run is under way. */
export type ReviewedRun = { requestId: string; from: string; to: string | undefined; opening: Checkpoint };

const REASONS: Record<Checkpoint['reason'], string> = {
  'before-run': 'Before',
  'after-run': 'After',
  'before-restore': 'Before a restore',
  'after-restore': 'After a restore',
  update: 'At an update from the base',
  review: 'As reviewed',
  land: 'At a landing',
};

const NAME_CHARS = 60;

/** A run goes by its message, if the page holds that part of the log. */
export function runName(entries: Entry[], { requestId }: Checkpoint): string {
  const input = entries.find((entry) => entry.kind === 'input' && entry.requestId === requestId);
  const text = input?.kind === 'input' ? readText(input.content).trim() : '';
  if (!text) return 'a run';
  return `“${text.slice(0, NAME_CHARS).toWellFormed()}${text.length > NAME_CHARS ? '…' : ''}”`;
}

export function checkpointTime({ at }: Checkpoint): string {
  const isToday = new Date(at).toDateString() === new Date().toDateString();
  return new Date(at).toLocaleString(undefined, { dateStyle: isToday ? undefined : 'medium', timeStyle: 'short' });
}

export function checkpointLabel(entries: Entry[], checkpoint: Checkpoint): string {
  const { id, reason } = checkpoint;
  if (id === '1' && reason === 'review') return 'At the start';
  const isOfRun = reason === 'before-run' || reason === 'after-run';
  return isOfRun ? `${REASONS[reason]} ${runName(entries, checkpoint)}` : REASONS[reason];
}

/** Newest first. A run whose opening checkpoint is gone cannot be shown. */
export function runsIn(checkpoints: Checkpoint[]): ReviewedRun[] {
  const runs = new Map<string, ReviewedRun>();
  for (const checkpoint of checkpoints) {
    const { id, requestId, reason } = checkpoint;
    if (!requestId) continue;
    if (reason === 'before-run') runs.set(requestId, { requestId, from: id, to: undefined, opening: checkpoint });
    const run = runs.get(requestId);
    if (run && reason === 'after-run') run.to = id;
  }
  return [...runs.values()].reverse();
}
