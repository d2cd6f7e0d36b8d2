/** What landing a task now would put on its base. Nothing here changes the user's repository. */
import type { LandResult } from '../../../../protocol/changes.ts';
import { textOfMessage } from '../../../../protocol/message-text.ts';
import { titleFrom } from '../../../../protocol/session-name.ts';
import { HUB_IDENTITY } from '../../checkouts/git/checkpoint-store.ts';
import { copiedFilesOf } from '../../checkouts/git/copied-files.ts';
import { type RawPath, shownPath } from '../../checkouts/git/raw-paths.ts';
import { compareTrees, type TreeChange } from '../../checkouts/git/trees.ts';
import type { CheckpointRecord } from '../../checkouts/history.ts';
import { readGitSettings } from '../../checkouts/plan-checkout.ts';
import type { Task } from '../../checkouts/task.ts';
import { conflictNotesIn } from './conflict-notes.ts';
import { copiedInHistory, forkPointOf, strayCommitsOf, unrelatedHistory } from './task-history.ts';
import { editTree, isAncestor, mergeInStore, tipOf, unresolvedIn } from './three-way.ts';

const MAX_NAMED_FILES = 1000;
const MAX_SUMMARISED_COMMITS = 50;
/** As any file system might read it. */
const GIT_FOLDER = /(^|[/\\])(\.git|git~1)[. ]*([/\\:]|$)/i;

/** `tree` is the merge of `tip` with the task's `ownTree`. */
export type Proposal = { status: 'proposed'; tip: string; tree: string; ownTree: string; changes: TreeChange[] };
export type Refused = Extract<LandResult, { status: 'conflict' | 'blocked' }>;

export function namedFiles(paths: RawPath[]): string[] {
  return [...new Set(paths)].sort().slice(0, MAX_NAMED_FILES).map(shownPath);
}

export function blocked(reason: string, files: string[] = []): Refused {
  return { status: 'blocked', files, reason };
}

export function missingBase({ checkout }: Task): string {
  if (/^[0-9a-f]{40,}$/.test(checkout.base)) {
    const why = `the task began at commit ${checkout.base.slice(0, 12)} and not on a local branch, so it has none to land on`;
    return `${why}; push it, or merge its branch ${checkout.branch} yourself`;
  }
  return `${checkout.repository} has no branch "${checkout.base}"; merge the task's branch ${checkout.branch} yourself`;
}

/** The agent's own commits, oldest first. None if they share no history with the base. */
export async function ownCommitsOf(task: Task, checkpoint: CheckpointRecord): Promise<string[]> {
  const { store, checkout } = task;
  const { head } = checkpoint;
  if (head === null || head === checkout.baseCommit) return [];
  if ((await forkPointOf(task, checkpoint)) === null) return [];
  const options = ['--no-merges', '--reverse', `--max-count=${MAX_SUMMARISED_COMMITS}`, '-z', '--format=%B'];
  const messages = await store.git.text(['log', ...options, head, `^${checkout.baseCommit}`, '--']);
  return messages
    .split('\0')
    .slice(0, -1)
    .map((message) => message.trim());
}

/** The session's title is about work that has already landed, once any has. */
function subjectOf({ session, context, checkout }: Task): string {
  const { landed } = checkout;
  if (!landed) return session.record.title ?? `Work of session ${session.id}`;
  const since = session.requests.filter(({ sentAt }) => (sentAt ?? 0) >= landed.at);
  const cursor = since.find(({ operation }) => operation === 'message')?.firstCursor;
  const [entry] = cursor ? context.log.page(session.key, { after: cursor - 1, limit: 1 }).entries : [];
  const content = entry?.kind === 'input' ? entry.content : [];
  return titleFrom(textOfMessage(content ?? []).text) ?? `More work of session ${session.id}`;
}

export async function suggestMessage(task: Task, checkpoint: CheckpointRecord): Promise<string> {
  const messages = (await ownCommitsOf(task, checkpoint)).filter(Boolean);
  const title = subjectOf(task);
  const [only] = messages;
  if (only === undefined) return title;
  if (messages.length === 1) return only;
  return [title, '', ...messages.map((message) => `- ${message.split('\n')[0]}`)].join('\n');
}

/** Refuses work that is no longer what the checkpoint `reviewed` had. */
export async function unreviewedIn(
  task: Task,
  checkpoint: CheckpointRecord,
  { reviewed, commits }: { reviewed: string; commits: boolean },
): Promise<Refused | null> {
  const seen = task.history.get(reviewed);
  const paths = (await compareTrees(task.store.git, seen.tree, checkpoint.tree)).map(({ path }) => path);
  if (paths.length === 0 && (!commits || seen.head === checkpoint.head)) return null;
  const what = paths.length > 0 ? 'files' : 'commits';
  return blocked(
    `the task's ${what} have changed since they were reviewed; look at them, and land again`,
    namedFiles(paths),
  );
}

export async function propose(task: Task, checkpoint: CheckpointRecord, commits: boolean): Promise<Proposal | Refused> {
  const { store, checkout } = task;
  const tip = await tipOf(task.repository.git, checkout.base);
  if (tip === null) return blocked(missingBase(task));
  if (checkpoint.leftOut.length > 0) {
    const advice = 'have them ignored, removed or put back, or raise checkpoints.maxFileBytes if they are too large';
    return blocked(`these files are in no checkpoint, so they would not land; ${advice}`, checkpoint.leftOut);
  }
  const obstacle = (await strayCommitsOf(task, tip)) ?? (commits ? await copiedInHistory(task, checkpoint) : null);
  if (obstacle) return blocked(obstacle.reason, namedFiles(obstacle.paths));
  const ancestor = await forkPointOf(task, checkpoint);
  if (ancestor === null) return blocked(unrelatedHistory(task));
  const { undecided, spent } = await conflictNotesIn(store, ancestor, checkpoint.tree);
  const ownTree = await editTree(store, checkpoint.tree, new Map(spent.map((path) => [path, null])));
  const { tree, conflicts } = await mergeInStore(store, { ancestor, task: ownTree, base: tip });
  if (conflicts.length > 0) return { status: 'conflict', files: namedFiles([...conflicts, ...undecided]) };
  const changes = await compareTrees(store.git, tip, tree);
  const unresolved = [...undecided, ...(await unresolvedIn(store.git, tip, tree, changes))];
  if (unresolved.length > 0) return { status: 'conflict', files: namedFiles(unresolved) };
  if (changes.length === 0) return blocked(`there is nothing to land: the task changes nothing on ${checkout.base}`);
  const copied = copiedFilesOf(store);
  const leaked = changes.filter(({ path, before }) => !before && copied.has(path)).map(({ path }) => path);
  if (leaked.length > 0)
    return blocked('no file that .worktreeinclude copied can land; have these removed', namedFiles(leaked));
  const paths = changes.map(({ path }) => path);
  const inGit = paths.filter((path) => GIT_FOLDER.test(shownPath(path).replace(/\p{Cf}/gu, '')));
  if (inGit.length > 0) return blocked('nothing in a .git folder can land; have these removed', namedFiles(inGit));
  if (commits && !(await isAncestor(store.git, ancestor, tip))) {
    return blocked("the history of the base was rewritten, so the agent's commits cannot land; land as one commit");
  }
  return { status: 'proposed', tip, tree, ownTree, changes };
}

/** The commit that the base moves to. It has the proposal's tree, and its tip among its ancestors. */
export async function commitProposal(
  task: Task,
  checkpoint: CheckpointRecord,
  { tip, tree, ownTree }: Proposal,
  { message, commits }: { message: string; commits: boolean },
): Promise<string> {
  const { store, checkout } = task;
  const settings = await readGitSettings(task.repository.git);
  const [name, email] = [settings.get('user.name'), settings.get('user.email')];
  const identity = name && email ? { name, email } : (checkout.identity ?? HUB_IDENTITY);
  const commit = (of: string, parents: string[], text: string): Promise<string> =>
    store.commit(of, parents, `${text.replaceAll('\r\n', '\n')}\n`, identity);
  const { head } = checkpoint;
  if (!commits || head === null || (await ownCommitsOf(task, checkpoint)).length === 0)
    return commit(tree, [tip], message);
  const whole = ownTree === (await store.treeOf(head)) ? head : await commit(ownTree, [head], message);
  if (tree === ownTree && (await isAncestor(store.git, tip, whole))) return whole;
  return commit(tree, [tip, whole], whole === head ? message : `Merge branch '${checkout.branch}'`);
}
