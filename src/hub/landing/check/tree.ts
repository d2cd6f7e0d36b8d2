/** The folder in which a check runs: the merged files, a clone's git directory, and copies of what the checkout ignores. */
import { execFile } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { cloneSkeleton } from '../../checkouts/build-checkout.ts';
import { type RawPath, shownPath } from '../../checkouts/git/raw-paths.ts';
import { GITLINK_MODE } from '../../checkouts/git/trees.ts';
import type { Task } from '../../checkouts/task.ts';
import { WorkspaceEntries } from '../../checkouts/workspace/entries.ts';
import { WorkTree } from '../../checkouts/workspace/work-tree.ts';

const PATHS_PER_COPY = 200;
const execute = promisify(execFile);

export async function removeCheckFolder(folder: string): Promise<void> {
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true, maxRetries: 3 });
  // Some tools, Go for one, leave folders that their owner may not write.
  await remove().catch(() => execute('chmod', ['-R', 'u+rwX', folder]).finally(remove));
}

/** What setup and `.worktreeinclude` provide: ignored files, and the contents of submodules. */
async function providedIn({ store, files }: Task): Promise<RawPath[]> {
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
async function copyProvided(task: Task, root: string): Promise<void> {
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

/** Needs the task's turn. `root` must be in a folder that only the hub can write. */
export async function buildCheckTree(
  task: Task,
  root: string,
  { tip, tree }: { tip: string; tree: string },
): Promise<void> {
  const { store, checkout } = task;
  mkdirSync(root, { recursive: true });
  const files = new WorkTree(root, store);
  const head = await store.commit(tree, [tip], 'The result of the landing\n', checkout.identity ?? undefined);
  await files.replace(await store.treeFrom([]), tree);
  await files.makeClone(cloneSkeleton({ ...checkout, baseCommit: tip }), { head, base: tip, filled: tip });
  await copyProvided(task, root);
}
