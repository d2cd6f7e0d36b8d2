import type { ChangeList, Checkpoint, FileDiff } from '../../../protocol/changes.ts';
import { HubError } from '../../system/errors.ts';
import type { SessionState } from '../sessions/session.ts';
import type { Checkouts } from './checkouts.ts';
import { changedFile, fileDiff } from './file-diff.ts';
import { shownPath } from './git/raw-paths.ts';
import { type CountedChange, countChanges } from './git/trees.ts';
import { type CheckpointRecord, checkpointView } from './history.ts';
import { ownAmong } from './own-changes.ts';
import type { Task } from './task.ts';

const MAX_LISTED = 10_000;

/** Each is a checkpoint's id or `"base"`. By default, from the base to now. */
export type ChangeRange = { from?: string; to?: string };

type Comparison = Omit<ChangeList, 'files' | 'truncated'> & { task: Task; changes: CountedChange[] };

/** In place, where the base is the first checkpoint. A range may run backwards. */
function checkpointsSpanning({ history }: Task, ...ends: string[]): CheckpointRecord[] {
  const ids = ends.map((id) => (id === 'base' ? 0 : Number(id)));
  return history.all().filter(({ id }) => Math.min(...ids) <= Number(id) && Number(id) <= Math.max(...ids));
}

/** What a task changed. It needs no worker. */
export class Review {
  /** A reader asks for the diffs of one list, file by file. */
  #last: { key: string; changes: CountedChange[] } | null = null;

  constructor(private readonly checkouts: Checkouts) {}

  async checkpoints(session: SessionState): Promise<Checkpoint[]> {
    await this.checkouts.settled(session);
    const views = this.checkouts.taskOf(session)?.history.all().map(checkpointView) ?? [];
    const runOf = ({ requestId }: Checkpoint): string | null =>
      session.requests.find((request) => request.requestId === requestId)?.runId ?? null;
    return views.map((view) => ({ ...view, runId: view.runId ?? runOf(view) }));
  }

  async list(session: SessionState, range: ChangeRange & { own?: boolean }): Promise<ChangeList> {
    const { own = range.from === undefined && range.to === undefined } = range;
    const { task, changes: all, from, to, leftOut } = await this.#compare(session, range);
    const changes = own && !session.record.checkout ? ownAmong(all, checkpointsSpanning(task, from, to)) : all;
    const others = all.length - changes.length;
    const files = changes.slice(0, MAX_LISTED).map(changedFile);
    const isStale = range.to === undefined && task.onClaim?.isOutOfReach;
    const list = { files, from, to, leftOut, truncated: changes.length > MAX_LISTED };
    return { ...list, ...(others > 0 && { others }), ...(isStale && { stale: true }) };
  }

  async diff(session: SessionState, path: string, range: ChangeRange): Promise<FileDiff> {
    const { task, changes, from, to } = await this.#compare(session, range);
    const change = changes.find((each) => shownPath(each.path) === path);
    if (change) return fileDiff(task.store.git, change);
    throw new HubError(
      'not_found',
      `${path} is not among the changes from ${from} to ${to}; changes.list has their paths`,
    );
  }

  async #compare(session: SessionState, range: ChangeRange): Promise<Comparison> {
    const { from = 'base' } = range;
    const to = range.to ?? (await this.checkouts.now(session)).id;
    const task = this.checkouts.taskOf(session);
    const base = task?.base;
    if (!task || !base) throw new HubError('not_found', `session "${session.id}" has no checkpoints yet`);
    const sideOf = (id: string): { commit: string; leftOut: string[] } =>
      id === 'base' ? { commit: base, leftOut: [] } : task.history.get(id);
    const [before, after] = [sideOf(from), sideOf(to)];
    const key = `${session.key} ${before.commit} ${after.commit}`;
    const known = this.#last?.key === key ? this.#last.changes : null;
    const changes = known ?? (await countChanges(task.store.git, before.commit, after.commit));
    this.#last = { key, changes };
    return { task, changes, from, to, leftOut: after.leftOut };
  }
}
