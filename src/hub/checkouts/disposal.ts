/** What becomes of a checkout's work when its session is deleted. */
import { copiedInCommits } from './git/copied-files.ts';
import { namePaths, shownPath } from './git/raw-paths.ts';
import { isBuildProduct, surveyIgnored } from './ignored-files.ts';
import { sideWorkOf } from './side-work.ts';
import { MAX_NAMED, type Task } from './task.ts';
import { publishable, publishBranch } from './upkeep.ts';

/** `discard` gives up work that has not landed. `keepBranch` first puts all that git can hold on the user's branches. */
export type Disposal = { discard?: boolean; keepBranch?: boolean };

/** The branches that have the work, the task's latest first, and the deleted files that no checkpoint held. */
export type Remains = { branches?: string[]; deletedFiles?: string[] };

async function ignoredIn(task: Task): Promise<string[]> {
  const { others } = await surveyIgnored(task);
  return [...(task.onClaim?.ignored ?? []), ...others.map(shownPath)];
}

/** What a deletion would lose, for a sentence. */
export async function lossOf(task: Task, { keepBranch }: Disposal): Promise<string | null> {
  const { leftOut } = await task.checkpoint('review');
  if (task.onClaim?.isBehind) {
    return 'a claim that may hold work which its pod did not hand over (landing it or keeping its branch fetches that)';
  }
  const unheld = new Set([...leftOut, ...(await ignoredIn(task)).filter((path) => !isBuildProduct(path))]);
  if (unheld.size > 0) return `files that no checkpoint holds, such as ${namePaths([...unheld], 5)}`;
  if (keepBranch) return null;
  const [side] = await sideWorkOf(task);
  if (side) return `${side.what} in its checkout, with work that has not landed`;
  const files = task.tracking.summary?.files ?? 0;
  return files === 0 ? null : `changes to ${files === 1 ? '1 file' : `${files} files`} that have not landed`;
}

export async function unheldFilesOf(task: Task): Promise<string[]> {
  const workFirst = (await ignoredIn(task)).toSorted((a, b) => Number(isBuildProduct(a)) - Number(isBuildProduct(b)));
  return [...new Set([...(task.history.latest()?.leftOut ?? []), ...workFirst])].slice(0, MAX_NAMED);
}

/** Puts the files as they are, and the agent's other branches and stashes, on branches that outlast the session. */
export async function keepOnBranches(task: Task): Promise<string[]> {
  const { repository, store, files } = task;
  const { branch, baseCommit: base } = task.checkout;
  const latest = await task.checkpoint('review');
  if (task.onClaim?.isBehind) throw new Error('its pod did not hand it over; try again');
  const sides: string[] = [];
  for (const { what, word, commit } of await sideWorkOf(task)) {
    await files.collectCommits(commit, [base]);
    const copied = (await copiedInCommits(store, commit, base)).map(shownPath);
    if (copied.length > 0)
      throw new Error(
        `${what} in ${files.root} holds ${namePaths(copied)}, which .worktreeinclude copied and may be secret; take that out`,
      );
    sides.push(await repository.branchOff(store, commit, { stem: `${branch}-${word}`, base }));
  }
  const isOnBranch = (await publishBranch(task)) === 'following';
  const own = isOnBranch
    ? branch
    : await repository.branchOff(store, await publishable(task, latest), { stem: branch, base });
  await repository.disown();
  return [own, ...sides];
}
