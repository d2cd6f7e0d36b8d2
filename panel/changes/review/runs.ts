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
  update: 'Before an update from the base',
  review: 'As reviewed',
  land: 'Before a landing',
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

/** A landing and an update each take one checkpoint before they move the base, and one after. */
function followsMove(all: Checkpoint[], at: number): boolean {
  const [previous, own] = [all[at - 1], all[at]];
  const isOfMove = own?.reason === 'land' || own?.reason === 'update';
  return isOfMove && previous !== undefined && previous.base !== own.base;
}

/** Before the last run, unless a landing or an update has come since. Then that is the last thing to take back. */
export function undoTarget(all: Checkpoint[]): Checkpoint | undefined {
  const opening = all.findLastIndex(({ reason }) => reason === 'before-run');
  const moved = all.findLastIndex((_, at) => followsMove(all, at));
  return moved > opening ? all[moved - 1] : (all[opening] ?? all[0]);
}

export function checkpointLabel(entries: Entry[], checkpoint: Checkpoint, all: Checkpoint[]): string {
  const { id, reason } = checkpoint;
  const at = all.findIndex((each) => each.id === id);
  if (followsMove(all, at)) return reason === 'land' ? 'After a landing' : 'After an update from the base';
  if (reason === 'land') {
    const next = all.findIndex((each, index) => index > at && each.reason === 'land');
    if (!followsMove(all, next)) return 'At an attempt that did not land';
  }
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
