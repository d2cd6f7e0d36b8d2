import { rmdirSync, rmSync } from 'node:fs';
import {
  foldersAbove,
  namePaths,
  nulSeparated,
  pathBytes,
  type RawPath,
  shownPath,
} from '../../checkouts/git/raw-paths.ts';
import { compareTrees, GITLINK_MODE, type TreeEntry } from '../../checkouts/git/trees.ts';
import type { Task } from '../../checkouts/task.ts';
import { isCutShort } from '../../checkouts/workspace/cut-short.ts';
import { WorkspaceEntries } from '../../checkouts/workspace/entries.ts';
import { gitInWorktree, type Worktree, type WorktreeGit } from './worktrees.ts';

const REFRESH = ['update-index', '-q', '--ignore-submodules', '--unmerged', '--refresh'];

/** The paths at which the disk has exactly these entries. */
async function intactAmong(task: Task, { git, call }: WorktreeGit, entries: TreeEntry[]): Promise<Set<RawPath>> {
  using index = task.store.scratch();
  const settings = [...(call.settings ?? []), 'core.splitIndex=false', 'core.sparseCheckout=false'];
  const apart = { ...call, settings, index: index.path };
  const input = nulSeparated(entries.map(({ mode, object, path }) => `${mode} ${object}\t${path}`));
  await git.run(['update-index', '-z', '--index-info'], { ...apart, input });
  await git.run(REFRESH, { ...apart, accept: [0, 1] });
  const differing = new Set(await git.fields(['diff-files', '-z', '--name-only'], apart));
  return new Set(entries.map(({ path }) => path).filter((path) => !differing.has(path)));
}

function removeWithEmptyFolders(root: string, path: RawPath): void {
  rmSync(pathBytes(root, path));
  try {
    for (const folder of foldersAbove(path).reverse()) rmdirSync(pathBytes(root, folder));
  } catch {
    // It holds something else.
  }
}

/** Makes files that are partway between two commits those of `wanted`. One that the user has edited since stays. */
export async function repairFiles(
  task: Task,
  worktree: Worktree,
  { branch, wanted, other }: Record<'branch' | 'wanted' | 'other', string>,
): Promise<void> {
  const { root } = worktree;
  const place = await gitInWorktree(task, worktree);
  const { git, call } = place;
  if ((await git.text(['symbolic-ref', '-q', 'HEAD'], { accept: [0, 1] })) !== `refs/heads/${branch}`) return;
  await git.run(['read-tree', '-m', '-i', other, wanted], call);
  await git.run(REFRESH, { ...call, accept: [0, 1] });
  const differing = new Set(await git.fields(['diff-files', '-z', '--name-only'], call));
  const changes = await compareTrees(git, other, wanted);
  const pending = changes.filter(
    ({ path, before, after }) => (!after || differing.has(path)) && (after ?? before)?.mode !== GITLINK_MODE,
  );
  const untouched = await intactAmong(
    task,
    place,
    pending.flatMap(({ before }) => before ?? []),
  );
  const kept: RawPath[] = [];
  for (const { path, before, after } of pending) {
    const stats = new WorkspaceEntries(root).at(path);
    if (!stats || stats.isDirectory()) continue;
    const isOurs = untouched.has(path) || (await isCutShort(git, root, after)) || (await isCutShort(git, root, before));
    if (isOurs) removeWithEmptyFolders(root, path);
    else kept.push(path);
  }
  const entries = new WorkspaceEntries(root);
  const missing = pending.filter(({ path, after }) => after && !entries.at(path) && !entries.obstacleAbove(path));
  const input = nulSeparated(missing.map(({ path }) => path));
  await git.run(['checkout-index', '-u', '-z', '--stdin'], { ...call, input });
  if (kept.length === 0) return;
  const names = namePaths(kept.map(shownPath));
  task.say('landing', `You edited these while a landing was cut short, so they are as you left them: ${names}`);
}
