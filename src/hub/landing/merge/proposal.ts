/** What landing a task now would put on its base. Nothing here changes the user's repository. */
import type { LandResult } from '../../../../protocol/changes.ts';
import { HUB_IDENTITY } from '../../checkouts/git/checkpoint-store.ts';
import { type RawPath, shownPath } from '../../checkouts/git/raw-paths.ts';
import { compareTrees, type TreeChange } from '../../checkouts/git/trees.ts';
import type { CheckpointRecord } from '../../checkouts/history.ts';
import { readGitSettings } from '../../checkouts/plan-checkout.ts';
import type { Task } from '../../checkouts/task.ts';
import { isAncestor, mergeInStore, tipOf, unresolvedIn } from './three-way.ts';

const MAX_NAMED_FILES = 1000;
const MAX_SUMMARISED_COMMITS = 50;
/** As any file system might read it. */
const GIT_FOLDER = /(^|[/\\])(\.git|git~1)[. ]*([/\\:]|$)/i;

export type Proposal = { status: 'proposed'; tip: string; tree: string; changes: TreeChange[] };
export type Refused = Extract<LandResult, { status: 'conflict' | 'blocked' }>;

export function namedFiles(paths: RawPath[]): string[] {
  return [...new Set(paths)].sort().slice(0, MAX_NAMED_FILES).map(shownPath);
}

export function blocked(reason: string, files: string[] = []): Refused {
  return { status: 'blocked', files, reason };
}

export function missingBase({ checkout }: Task): string {
  return `${checkout.repository} has no branch "${checkout.base}"; merge the task's branch ${checkout.branch} yourself`;
}

/** The agent's own commits, oldest first. None if they do not build on the base. */
export async function ownCommitsOf({ store, checkout }: Task, { head }: CheckpointRecord): Promise<string[]> {
  if (head === null || head === checkout.baseCommit) return [];
  if (!(await isAncestor(store.git, checkout.baseCommit, head))) return [];
  const options = ['--no-merges', '--reverse', `--max-count=${MAX_SUMMARISED_COMMITS}`, '-z', '--format=%B'];
  const messages = await store.git.text(['log', ...options, head, `^${checkout.baseCommit}`, '--']);
  return messages
    .split('\0')
    .slice(0, -1)
    .map((message) => message.trim());
}

export async function suggestMessage(task: Task, checkpoint: CheckpointRecord): Promise<string> {
  const messages = (await ownCommitsOf(task, checkpoint)).filter(Boolean);
  const title = task.session.record.title ?? `Work of session ${task.session.id}`;
  const [only] = messages;
  if (only === undefined) return title;
  if (messages.length === 1) return only;
  return [title, '', ...messages.map((message) => `- ${message.split('\n')[0]}`)].join('\n');
}

export async function propose(task: Task, checkpoint: CheckpointRecord, commits: boolean): Promise<Proposal | Refused> {
  const { store, checkout } = task;
  const tip = await tipOf(task.repository.git, checkout.base);
  if (tip === null) return blocked(missingBase(task));
  if (checkpoint.leftOut.length > 0) {
    const advice = 'have them ignored, removed or put back, or raise checkpoints.maxFileBytes if they are too large';
    return blocked(`these files are in no checkpoint, so they would not land; ${advice}`, checkpoint.leftOut);
  }
  const { tree, conflicts } = await mergeInStore(store, {
    ancestor: checkout.baseCommit,
    task: checkpoint.tree,
    base: tip,
  });
  if (conflicts.length > 0) return { status: 'conflict', files: namedFiles(conflicts) };
  const changes = await compareTrees(store.git, tip, tree);
  if (changes.length === 0) return blocked(`there is nothing to land: the task changes nothing on ${checkout.base}`);
  const unresolved = await unresolvedIn(store.git, tip, tree, changes);
  if (unresolved.length > 0) return { status: 'conflict', files: namedFiles(unresolved) };
  const paths = changes.map(({ path }) => path);
  const inGit = paths.filter((path) => GIT_FOLDER.test(shownPath(path).replace(/\p{Cf}/gu, '')));
  if (inGit.length > 0) return blocked('nothing in a .git folder can land; have these removed', namedFiles(inGit));
  if (commits) {
    const builds = (newer: string): Promise<boolean> => isAncestor(store.git, checkout.baseCommit, newer);
    if (!(await builds(tip)) || !(await builds(checkpoint.commit))) {
      return blocked(
        "the history of the base or the task was rewritten, so the agent's commits cannot land; land as one commit",
      );
    }
  }
  return { status: 'proposed', tip, tree, changes };
}

/** The commit that the base moves to. It has the proposal's tree, and its tip among its ancestors. */
export async function commitProposal(
  task: Task,
  checkpoint: CheckpointRecord,
  { tip, tree }: Proposal,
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
  const whole = checkpoint.commit === head ? head : await commit(checkpoint.tree, [head], message);
  if (tree === checkpoint.tree && (await isAncestor(store.git, tip, whole))) return whole;
  return commit(tree, [tip, whole], checkpoint.commit === head ? message : `Merge branch '${checkout.branch}'`);
}
