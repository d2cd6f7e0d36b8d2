/** Finds the commit that a task starts from, and the local branch that it lands on. */
import { HubError } from '../../system/errors.ts';
import { branchesOf } from './git/branches.ts';
import type { GitDirectory } from './git/runner.ts';

/** `base` is the commit again if there is no branch to land on. */
type ResolvedBase = { base: string; commit: string; note: string | null };

/** Those that track a remote's branch, or else the one of the same name. */
async function followersOf(git: GitDirectory, ref: string): Promise<string[]> {
  const listed = await git.text(['for-each-ref', '--format=%(refname:lstrip=2) %(upstream)', 'refs/heads']);
  const rows = listed.split('\n').map((row) => row.split(' '));
  const name = ref.split('/').slice(3).join('/');
  const tracking = rows.filter(([, upstream]) => upstream === ref).map(([branch = '']) => branch);
  if (tracking.includes(name)) return [name];
  return rows.some(([branch, upstream]) => branch === name && !upstream) ? [name] : tracking;
}

/** `ofTasks` are the branches of other tasks, on which nothing lands unless they are named. */
export async function resolveBase(
  git: GitDirectory,
  { root, given, ofTasks }: { root: string; given?: string; ofTasks: string[] },
): Promise<ResolvedBase> {
  const name = given ?? 'HEAD';
  const ask = (...args: string[]): Promise<string> =>
    git.text(['rev-parse', '--verify', '--quiet', ...args], { accept: [0, 1] });
  const [commit, ref] = await Promise.all([
    ask('--end-of-options', `${name}^{commit}`),
    ask('--symbolic-full-name', '--end-of-options', name),
  ]);
  if (!/^[0-9a-f]+$/.test(commit)) {
    const empty = 'has no commits yet, so there is nothing to check out; commit first, or work in place';
    const unknown = `has no branch or commit "${given}"; name another base`;
    throw new HubError('invalid_session', `${root} ${given === undefined ? empty : unknown}`);
  }
  const [, local] = /^refs\/heads\/(.+)/.exec(ref) ?? [];
  if (local) return { commit, base: local, note: null };

  const holders = [...(await branchesOf(git, `--contains=${commit}`)).keys()];
  const isOwners = (branch: string): boolean => !ofTasks.includes(branch) && !branch.startsWith('simplex/');
  const candidates = ref.startsWith('refs/remotes/') ? await followersOf(git, ref) : holders;
  const [base, rival] = candidates.filter(isOwners);
  const start = `This task starts from ${given ?? 'a detached HEAD'}`;
  if (base === undefined || rival !== undefined) {
    const advice = 'It can be pushed, or kept as a branch, but not landed; for that, give a local branch as the base.';
    return { commit, base: commit, note: `${start}, which belongs to no single local branch. ${advice}` };
  }
  const behind = holders.includes(base) ? '' : ` That lacks commits of ${name}, so pull before you land or update.`;
  return { commit, base, note: `${start}, and lands on ${base}.${behind}` };
}
