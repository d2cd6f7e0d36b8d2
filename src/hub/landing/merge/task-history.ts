/** What the commits of a task, and those on its branch, mean for a landing or a push. */
import { copiedInCommits } from '../../checkouts/git/copied-files.ts';
import type { RawPath } from '../../checkouts/git/raw-paths.ts';
import type { CheckpointRecord } from '../../checkouts/history.ts';
import type { Task } from '../../checkouts/task.ts';
import { tipOf } from './three-way.ts';

const MAX_NAMED_COMMITS = 20;

/** `reason` ends with the way on. */
export type LandingObstacle = { reason: string; paths: RawPath[] };

/**
 * The commit that the task's files build on: its base, or an older one if the agent has reset its branch to before that.
 * Counted from the base, such files would take back all that lies between. `null` if the two have no history in common.
 */
export async function forkPointOf({ store, checkout }: Task, { head }: CheckpointRecord): Promise<string | null> {
  if (head === null || head === checkout.baseCommit) return checkout.baseCommit;
  return (await store.git.text(['merge-base', checkout.baseCommit, head], { accept: [0, 1] })) || null;
}

export function unrelatedHistory({ checkout }: Task): string {
  const advice = `have the agent run "git reset --soft ${checkout.baseCommit}", and review the changes again`;
  return `the task's commits have no history in common with ${checkout.base}; ${advice}`;
}

export async function copiedInHistory(task: Task, checkpoint: CheckpointRecord): Promise<LandingObstacle | null> {
  const { baseCommit } = task.checkout;
  const paths = await copiedInCommits(task.store, checkpoint.commit, baseCommit);
  if (paths.length === 0) return null;
  const start = (await forkPointOf(task, checkpoint)) ?? baseCommit;
  const advice = `have the agent run "git reset --soft ${start}", which drops its commits and keeps its work`;
  return {
    paths,
    reason: `the agent's commits hold files that .worktreeinclude copied; ${advice}, or land as one commit`,
  };
}

/** Commits that someone added to the task's branch in the user's repository, and that neither the task nor `tip` has. */
export async function strayCommitsOf(task: Task, tip: string): Promise<LandingObstacle | null> {
  const { store, repository, history } = task;
  const { branch, base, baseCommit, refs } = task.checkout;
  const at = await tipOf(repository.git, branch);
  const checkpoints = history.all().map(({ commit }) => commit);
  if (at === null || checkpoints.includes(at)) return null;
  // The branch may have been left at a checkpoint that has since been dropped.
  const published = await Promise.all([
    repository.git.text(['rev-list', '--walk-reflogs', '--grep-reflog=^simplex-hub$', `refs/heads/${branch}`, '--']),
    repository.git.text(['for-each-ref', '--format=%(objectname)', refs]),
  ]);
  const known = [tip, baseCommit, ...checkpoints, ...published.flatMap((list) => list.split('\n'))].filter(Boolean);
  const input = `${[at, ...known.map((commit) => `^${commit}`)].join('\n')}\n`;
  const walk = ['--no-merges', '--ignore-missing', '--stdin'];
  const listed = await store.git.text(['rev-list', '--reverse', '--abbrev-commit', '--abbrev=12', ...walk], { input });
  if (listed === '') return null;
  const commits = listed.split('\n');
  const paths = await store.git.fields(['log', '--format=', '--name-only', '-z', ...walk], { input });
  const picks = commits.length > MAX_NAMED_COMMITS ? `${commits[0]}^..${commits.at(-1)}` : commits.join(' ');
  const advice = `run "git branch -m ${branch} ${branch}-mine", land again, and then "git cherry-pick ${picks}" on ${base}`;
  return { paths, reason: `the branch ${branch} has commits of yours that the task does not have; ${advice}` };
}
