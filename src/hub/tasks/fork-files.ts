import type { CheckpointRecord } from '../checkouts/history.ts';
import { moveClone } from '../checkouts/move-clone.ts';
import type { Task } from '../checkouts/task.ts';

/**
 * A checkpoint in place has no base, so the commit that the branch was at by then stands in. Commits are dated to the
 * second. In doubt it is the older one, from which a landing takes nothing back.
 */
async function baseAt({ repository, checkout }: Task, { base, at }: CheckpointRecord): Promise<string> {
  if (base !== null) return base;
  const list = (...args: string[]): Promise<string> =>
    repository.git.text(['rev-list', '--first-parent', ...args, checkout.baseCommit]);
  return (await list('-1', `--before=@${Math.floor(at / 1000) - 1} +0000`)) || list('--max-parents=0');
}

/** Gives a new checkout the files, commits and base of another task's checkpoint. Both tasks' turns must be held. */
export async function takeCheckpoint(fork: Task, source: Task, checkpoint: CheckpointRecord): Promise<void> {
  const { store, files, checkout } = fork;
  const base = await baseAt(fork, checkpoint);
  await fork.repository.borrow(base);
  await store.takeFrom(source.store.pathOf('objects'), [checkpoint.commit, `^${base}`]);
  await files.replace(await store.treeOf(checkout.baseCommit), checkpoint.tree);
  await moveClone(fork, { head: checkpoint.head ?? base, base });
  await fork.moveBase(base);
  await fork.checkpoint('review');
}
