/** Where the user has a branch checked out, and whether their work is in the way of moving it. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isLeftForAWhile, repositoryAt } from '../../checkouts/git/locate.ts';
import { foldersAbove, type RawPath } from '../../checkouts/git/raw-paths.ts';
import type { GitCall, GitDirectory } from '../../checkouts/git/runner.ts';
import type { TreeChange } from '../../checkouts/git/trees.ts';
import { readGitSettings } from '../../checkouts/plan-checkout.ts';
import type { Task } from '../../checkouts/task.ts';
import { WorkspaceEntries } from '../../checkouts/workspace/entries.ts';
import { blocked, namedFiles, type Refused } from '../merge/proposal.ts';

/** They say how the user's files lie on the disk, and run nothing. */
const FILE_SETTINGS = /^core\.(autocrlf|eol|symlinks|filemode|ignorecase|precomposeunicode|attributesfile)$/;
const OPERATIONS = Object.entries({
  MERGE_HEAD: 'a merge',
  CHERRY_PICK_HEAD: 'a cherry-pick',
  REVERT_HEAD: 'a revert',
  sequencer: 'a cherry-pick or revert',
  'rebase-merge': 'a rebase',
  'rebase-apply': 'a rebase',
});

/** `own` is its git directory. */
export type Worktree = { root: string; own: string };
export type WorktreeGit = { git: GitDirectory; call: GitCall };

/** Git in the user's own work tree, with every filter turned off, since one may run a script that an agent wrote. */
export async function gitInWorktree(task: Task, { root, own }: Worktree): Promise<WorktreeGit> {
  const git = task.context.git.at(own);
  const settings = [...(await readGitSettings(git))];
  const filters = settings.filter(([name]) => name.startsWith('filter.')).map(([name]): [string, string] => [name, '']);
  const kept = settings.filter(([name, value]) => FILE_SETTINGS.test(name) && value !== '');
  // As variables, since `-c` would end a filter's name at an equals sign.
  const env: Record<string, string> = { GIT_OPTIONAL_LOCKS: '0', GIT_CONFIG_COUNT: `${filters.length}` };
  for (const [index, [name, value]] of filters.entries()) {
    Object.assign(env, { [`GIT_CONFIG_KEY_${index}`]: name, [`GIT_CONFIG_VALUE_${index}`]: value });
  }
  return { git, call: { workTree: root, env, settings: kept.map((pair) => pair.join('=')) } };
}

async function rootsOnBase({ repository, checkout }: Task): Promise<string[]> {
  const records = (await repository.git.text(['worktree', 'list', '--porcelain', '-z'])).split('\0\0');
  // Git only guesses the main one's place, wrongly for a submodule or a separate git directory.
  const isFromMain = repositoryAt(checkout.repository)?.own === checkout.gitDirectory;
  return records.flatMap((record, index) => {
    const [first = '', ...fields] = record.split('\0');
    if (!fields.includes(`branch refs/heads/${checkout.base}`)) return [];
    return index === 0 && isFromMain ? checkout.repository : first.slice('worktree '.length);
  });
}

/** What is on the disk, tracked or not, and would be lost by making the files that `changes` add. */
export function inTheWayOfAdding(root: string, changes: TreeChange[]): RawPath[] {
  const entries = new WorkspaceEntries(root);
  const gone = changes.filter(({ after }) => !after).map(({ path }) => path);
  const deleted = new Set(gone);
  // Where the file system ignores case, a file that is renamed to another case is found under both names.
  const folded = new Map(gone.map((path) => [path.toLowerCase(), path]));
  const isRecased = (path: RawPath): boolean => {
    const old = folded.get(path.toLowerCase());
    return old !== undefined && entries.at(old)?.ino === entries.at(path)?.ino;
  };
  const found = changes.flatMap(({ path, before, after }) => {
    if (!after) return [];
    const stats = entries.at(path);
    if (stats?.isDirectory()) return before?.mode === after.mode ? [] : entries.under(path);
    if (stats) return before || isRecased(path) ? [] : [path];
    return entries.obstacleAbove(path) ?? [];
  });
  return found.filter((path) => !deleted.has(path));
}

async function editsAmong(
  { git, call }: WorktreeGit,
  changes: TreeChange[],
): Promise<{ all: RawPath[]; met: RawPath[] }> {
  const options = ['--porcelain', '-z', '--no-renames', '--untracked-files=no', '--ignore-submodules=all'];
  const all = (await git.fields(['status', ...options], call)).map((field) => field.slice(3));
  const paths = new Set(changes.map(({ path }) => path));
  const folders = new Set([...paths].flatMap(foldersAbove));
  const isMet = (path: RawPath): boolean =>
    folders.has(path) || [path, ...foldersAbove(path)].some((each) => paths.has(each));
  return { all, met: all.filter(isMet) };
}

export function inTheWay(root: string, paths: RawPath[]): Refused {
  const advice = 'commit it, move it or run "git stash -u" ("-a" if git ignores it), and land again';
  return blocked(`your own work in ${root} is in the way; ${advice}`, namedFiles(paths));
}

/** Where the base is checked out, if anywhere, or why these changes cannot be made to it. */
export async function surveyWorktree(
  task: Task,
  changes: TreeChange[],
): Promise<{ status: 'clear'; worktree: Worktree | null } | Refused> {
  const { gitDirectory, base } = task.checkout;
  if (isLeftForAWhile(gitDirectory, base))
    return blocked(`a rebase or bisection of ${base} is under way; finish or abort it`);
  const [root, second] = await rootsOnBase(task);
  if (root === undefined) return { status: 'clear', worktree: null };
  if (second !== undefined)
    return blocked(`${base} is checked out in both ${root} and ${second}; leave it in one of them`);
  const place = repositoryAt(root);
  if (place?.common !== gitDirectory) {
    return blocked(`${base} is checked out in ${root}, which is not there; bring it back, or run git worktree prune`);
  }
  const worktree = { root, own: place.own };
  const edits = await editsAmong(await gitInWorktree(task, worktree), changes);
  const [, operation] = OPERATIONS.find(([name]) => existsSync(join(place.own, name))) ?? [];
  if (operation) return blocked(`${operation} is under way in ${root}; finish or abort it`, namedFiles(edits.all));
  const paths = [...edits.met, ...inTheWayOfAdding(root, changes)];
  return paths.length > 0 ? inTheWay(root, paths) : { status: 'clear', worktree };
}
