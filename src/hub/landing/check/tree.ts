/** The folder in which a check runs: the merged files, a clone's git directory, and copies of what the checkout ignores. */

import { execFile } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { cloneSkeleton } from '../../checkouts/build-checkout.ts';
import { type RawPath, shownPath } from '../../checkouts/git/raw-paths.ts';
import type { Skeleton } from '../../checkouts/git/skeleton.ts';
import { GITLINK_MODE } from '../../checkouts/git/trees.ts';
import type { Task } from '../../checkouts/task.ts';
import { WorkspaceEntries } from '../../checkouts/workspace/entries.ts';
import { WorkTree } from '../../checkouts/workspace/work-tree.ts';

type Files = Pick<Task, 'store' | 'files'>;

const PATHS_PER_COPY = 200;
const execute = promisify(execFile);

export async function removeCheckFolder(folder: string): Promise<void> {
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true, maxRetries: 3 });
  // Some tools, Go for one, leave folders that their owner may not write.
  await remove().catch(() => execute('chmod', ['-R', 'u+rwX', folder]).finally(remove));
}

/** What setup and `.worktreeinclude` provide: ignored files, and the contents of submodules. */
async function providedIn({ store, files }: Files): Promise<RawPath[]> {
  const call = { workTree: files.root };
  const options = ['--porcelain', '-z', '--ignored=matching', '--ignore-submodules=all', '--no-renames'];
  const [status, tracked] = await Promise.all([
    store.git.fields(['status', ...options], call),
    store.git.fields(['ls-files', '-z', '--stage'], call),
  ]);
  const ignored = status.filter((field) => field.startsWith('!! ')).map((field) => field.slice(3).replace(/\/$/, ''));
  const submodules = tracked.filter((field) => field.startsWith(GITLINK_MODE));
  return [...ignored, ...submodules.map((field) => field.slice(field.indexOf('\t') + 1)), '.git/modules'];
}

/** Copies, so that nothing the check writes reaches the checkout. Where the file system can, `cp` shares the blocks. */
async function copyProvided(task: Files, root: string): Promise<void> {
  const [source, target] = [new WorkspaceEntries(task.files.root), new WorkspaceEntries(root)];
  // Git leaves one for a submodule. In any other, `cp` might write through a link.
  const isEmptyFolder = (path: RawPath): boolean =>
    target.at(path)?.isDirectory() === true && target.under(path).length === 0;
  const isWanted = (path: RawPath): boolean => {
    const [from, there] = [source.at(path), target.at(path)];
    const isFree = there ? isEmptyFolder(path) && from?.isDirectory() : !target.obstacleAbove(path);
    return Boolean(isFree && from && (from.isFile() || from.isDirectory() || from.isSymbolicLink()));
  };
  const wanted = (await providedIn(task)).filter(isWanted).map(shownPath);
  for (const [folder, paths] of Map.groupBy(wanted, (path) => dirname(path))) {
    mkdirSync(join(root, folder), { recursive: true });
    for (let start = 0; start < paths.length; start += PATHS_PER_COPY) {
      const sources = paths.slice(start, start + PATHS_PER_COPY).map((path) => join(task.files.root, path));
      await execute('cp', ['-RPp', ...sources, join(root, folder)]);
    }
  }
}

/** A commit of the merge, and the git directory that the check finds around it. */
export type CheckTree = { tip: string; head: string; skeleton: Skeleton };

export async function commitCheckTree(
  { store, checkout }: Task,
  { tip, tree }: { tip: string; tree: string },
): Promise<CheckTree> {
  const head = await store.commit(tree, [tip], 'The result of the landing\n', checkout.identity ?? undefined);
  return { tip, head, skeleton: cloneSkeleton({ ...checkout, baseCommit: tip }) };
}

/** Needs the task's turn. On the hub's disk, `root` must be in a folder that only the hub can write. */
export async function fillCheckTree(task: Files, root: string, { tip, head, skeleton }: CheckTree): Promise<void> {
  mkdirSync(root, { recursive: true });
  const files = new WorkTree(root, task.store);
  await files.replace(await task.store.treeFrom([]), head);
  await files.makeClone(skeleton, { head, base: tip, filled: tip });
  await copyProvided(task, root);
}
