/** Brings a newer base into a task's checkout: its files, and its clone's branch and index. */
import { HubError } from '../../system/errors.ts';
import { namePaths, shownPath } from '../checkouts/git/raw-paths.ts';
import { compareTrees, type TreeChange } from '../checkouts/git/trees.ts';
import type { CheckpointRecord } from '../checkouts/history.ts';
import { moveClone } from '../checkouts/move-clone.ts';
import { finishChanges, treesOf } from '../checkouts/restore-files.ts';
import type { Task } from '../checkouts/task.ts';
import { inTheWayOfAdding } from './base/worktrees.ts';
import { conflictNotesIn, withConflictNotes } from './merge/conflict-notes.ts';
import { ownCommitsOf } from './merge/proposal.ts';
import { editTree, isAncestor, type Merged, mergeInStore, unresolvedIn } from './merge/three-way.ts';
import type { CatchUp } from './records.ts';

/** The agent's commits with the new base merged in. Where they conflict it has the agent's side, so history holds no marker. */
async function mergedHead(task: Task, now: CheckpointRecord, ancestor: string, base: string): Promise<string> {
  const { store, checkout } = task;
  const { head } = now;
  if (head === null || (await ownCommitsOf(task, now)).length === 0) return base;
  if (!(await isAncestor(store.git, ancestor, base))) return base;
  const merged = await mergeInStore(store, { ancestor, task: head, base });
  let { tree } = merged;
  if (merged.conflicts.length > 0) {
    const conflicts = new Set(merged.conflicts);
    const undone = (await compareTrees(store.git, tree, head)).filter(({ path }) => conflicts.has(path));
    tree = await editTree(store, tree, new Map(undone.map(({ path, after }) => [path, after])));
  }
  return store.commit(tree, [head, base], `Merge branch '${checkout.base}'\n`, checkout.identity ?? undefined);
}

/** Merges the checkout's files with `base`, and leaves markers or a note for each conflict, an earlier one too. */
async function mergedFiles({ store }: Task, now: CheckpointRecord, ancestor: string, base: string): Promise<Merged> {
  const merged = await mergeInStore(store, { ancestor, task: now.tree, base });
  const { undecided } = await conflictNotesIn(store, ancestor, now.tree);
  const conflicts = new Set([...merged.conflicts, ...undecided]);
  if (conflicts.size === 0) return merged;
  const marked = await unresolvedIn(store.git, base, merged.tree, await compareTrees(store.git, base, merged.tree));
  const unmarked = [...conflicts.difference(new Set(marked))];
  return { ...merged, tree: await withConflictNotes(store, { tree: merged.tree, task: now.tree, base }, unmarked) };
}

function refuseToOverwrite(task: Task, now: CheckpointRecord, changes: TreeChange[]): void {
  const leftOut = changes.map(({ path }) => shownPath(path)).filter((path) => now.leftOut.includes(path));
  const paths = [...leftOut, ...inTheWayOfAdding(task.files.root, changes).map(shownPath)];
  if (paths.length === 0) return;
  const what = `${task.checkout.base} would overwrite files of the checkout that are in no checkpoint`;
  throw new HubError('conflict', `${what}: ${namePaths([...new Set(paths)])}; have them moved away, and update again`);
}

/** Changes nothing that anyone sees. `ancestor` is what the checkout and the new `base` have in common. */
export async function planCatchUp(
  task: Task,
  { cause, ancestor, base }: { cause: CatchUp['cause']; ancestor: string; base: string },
): Promise<{ catchUp: CatchUp; merged: Merged }> {
  const { store, checkout } = task;
  const now = await task.checkpoint(cause === 'update' ? 'update' : 'review');
  await task.repository.borrow(base);
  const merged = await mergedFiles(task, now, ancestor, base);
  refuseToOverwrite(task, now, await compareTrees(store.git, now.tree, merged.tree));
  const head = cause === 'land' ? base : await mergedHead(task, now, ancestor, base);
  const isCommitted = merged.tree === (await store.treeOf(head));
  const to = isCommitted
    ? head
    : await store.commit(merged.tree, [head], 'Work in progress\n', checkout.identity ?? undefined);
  await store.own([to, `^${base}`]);
  await store.keep(to, 'other');
  return { catchUp: { from: now.tree, to, head, base, cause, request: null }, merged };
}

/** It can be repeated after a kill. */
export async function applyCatchUp(task: Task, catchUp: CatchUp, attempt: 'first' | 'again'): Promise<void> {
  const { store, files } = task;
  const { from, to, base, cause } = catchUp;
  const changes = await compareTrees(store.git, from, to);
  if (attempt === 'again') await finishChanges(task, changes);
  else {
    const trees = await treesOf(task, changes);
    await files.replace(trees.from, trees.to);
  }
  await moveClone(task, catchUp);
  // A large file of the base would count as left out, if the lasting index did not know it.
  await store.git.run(['read-tree', '--reset', '-i', to]);
  await store.keep(to, 'latest');
  await task.moveBase(base);
  await task.checkpoint(cause);
}
