/** Brings a newer base into a task's checkout: its files, and its clone's branch and index. */
import { readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { HubError } from '../../system/errors.ts';
import { GuardedFolder } from '../../system/guarded-folder.ts';
import { replaceFile } from '../../system/replace-file.ts';
import { readGitFile } from '../checkouts/git/locate.ts';
import { namePaths, nulSeparated, shownPath } from '../checkouts/git/raw-paths.ts';
import { compareTrees, type TreeChange } from '../checkouts/git/trees.ts';
import type { CheckpointRecord } from '../checkouts/history.ts';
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
  const { store, checkout, session } = task;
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
  const { lastRunId } = session.progress;
  return { catchUp: { from: now.tree, to, head, base, cause, lastRunId, request: null }, merged };
}

/** The agent can write the clone's git directory, so git is not run there: the files are made in the store. */
async function moveClone(task: Task, { head, base }: CatchUp): Promise<void> {
  const { store, files, checkout } = task;
  const clone = new GuardedFolder(files.root);
  const put = (name: string, content: string | Uint8Array): void => {
    clone.within(dirname(`.git/${name}`), 'create', (folder) =>
      replaceFile(join(folder, basename(name)), content, { like: { mode: 0o644 }, synced: true }),
    );
  };
  const pack = head === base ? '' : await store.own([head, `^${base}`]);
  for (const name of pack ? ['pack', 'idx'].map((kind) => `objects/pack/pack-${pack}.${kind}`) : []) {
    put(name, readFileSync(store.pathOf(name)));
  }
  using index = store.scratch();
  await store.git.run(['read-tree', head], { index: index.path });
  put('index', readFileSync(index.path));
  put(`refs/heads/${checkout.base}`, `${base}\n`);
  const [, current = 'HEAD'] = /^ref: (refs\/heads\/(?!.*\.\.)\S+)/.exec(readGitFile(files.root, '.git/HEAD')) ?? [];
  put(current, `${head}\n`);
}

/** It can be repeated after a kill. */
export async function applyCatchUp(task: Task, catchUp: CatchUp, attempt: 'first' | 'again'): Promise<void> {
  const { store, files, session } = task;
  const { from, to, base, cause } = catchUp;
  let changes = await compareTrees(store.git, from, to);
  // Someone may have been at the files since, and this keeps what they did.
  const now = attempt === 'again' ? await task.checkpoint('review') : null;
  if (now && session.progress.lastRunId !== catchUp.lastRunId) {
    const edited = new Set((await compareTrees(store.git, from, now.tree)).map(({ path }) => path));
    changes = changes.filter(({ path }) => !edited.has(path));
  }
  const side = (name: 'before' | 'after'): Promise<string> =>
    store.treeFrom(changes.flatMap((each) => each[name] ?? []));
  if (changes.length > 0) await files.replace(await side('before'), await side('after'));
  if (files.hasGitDirectory) await moveClone(task, catchUp);
  // A large file of the base would count as left out, if the lasting index did not know it.
  await store.git.run(['read-tree', '--reset', '-i', to]);
  await store.keep(to, 'latest');
  await task.moveBase(base);
  await task.checkpoint(cause);
}
