/** Brings a newer base into a task's checkout: its files, and its clone's branch and index. */
import { HubError } from '../../system/errors.ts';
import { namePaths, nulSeparated, shownPath } from '../checkouts/git/raw-paths.ts';
import { compareTrees, type TreeChange } from '../checkouts/git/trees.ts';
import type { CheckpointRecord } from '../checkouts/history.ts';
import { moveClone } from '../checkouts/move-clone.ts';
import { finishChanges, treesOf } from '../checkouts/restore-files.ts';
import type { Task } from '../checkouts/task.ts';
import { inTheWayOfAdding } from './base/worktrees.ts';
import { ownCommitsOf } from './merge/proposal.ts';
import { isAncestor, type Merged, mergeInStore } from './merge/three-way.ts';
import type { CatchUp } from './records.ts';

/** The agent's commits with the new base merged in. Where they conflict it has the agent's side, so history holds no marker. */
async function mergedHead(task: Task, now: CheckpointRecord, base: string): Promise<string> {
  const { store, checkout } = task;
  const { head } = now;
  if (head === null || (await ownCommitsOf(task, now)).length === 0) return base;
  if (!(await isAncestor(store.git, checkout.baseCommit, base))) return base;
  const merged = await mergeInStore(store, { ancestor: checkout.baseCommit, task: head, base });
  let { tree } = merged;
  if (merged.conflicts.length > 0) {
    const conflicts = new Set(merged.conflicts);
    const undone = (await compareTrees(store.git, tree, head)).filter(({ path }) => conflicts.has(path));
    const absent = { mode: '0', object: '0'.repeat(tree.length) };
    const lines = undone.map(({ path, after }) => `${(after ?? absent).mode} ${(after ?? absent).object}\t${path}`);
    using index = store.scratch();
    await store.git.run(['read-tree', tree], { index: index.path });
    await store.git.run(['update-index', '-z', '--index-info'], { index: index.path, input: nulSeparated(lines) });
    tree = await store.git.text(['write-tree'], { index: index.path });
  }
  return store.commit(tree, [head, base], `Merge branch '${checkout.base}'\n`, checkout.identity ?? undefined);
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
  const merged = await mergeInStore(store, { ancestor, task: now.tree, base });
  refuseToOverwrite(task, now, await compareTrees(store.git, now.tree, merged.tree));
  const head = cause === 'land' ? base : await mergedHead(task, now, base);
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
