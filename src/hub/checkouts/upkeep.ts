/** What follows a checkpoint: the branch in the user's repository moves, and the store is kept within its limits. */
import { copiedInCommits } from './git/copied-files.ts';
import type { BranchStanding } from './git/user-repository.ts';
import { type CheckpointRecord, MAX_RECORDED_PATHS, type RecordedPaths } from './history.ts';
import type { Task } from './task.ts';

const MAX_PACKS = 50;
/** A store that cannot shrink is not packed again after every edit. */
const OVERFULL_GROWTH = 1.1;

/** Commits that hold a copied file stay out of the user's repository, which gets their work as one. */
export async function publishable(
  { store, checkout }: Task,
  { commit, tree, head }: CheckpointRecord,
): Promise<string> {
  const { baseCommit, identity } = checkout;
  if ((await copiedInCommits(store, commit, baseCommit)).length === 0) return commit;
  const fork = await store.git.text(['merge-base', baseCommit, head ?? commit], { accept: [0, 1] });
  return store.commit(tree, [fork || baseCommit], 'Work in progress\n', identity ?? undefined);
}

/** Brings the branch in the user's repository to the latest checkpoint, or notes why it stays behind. */
export async function publishBranch(task: Task): Promise<BranchStanding> {
  const { branch, baseCommit } = task.checkout;
  const latest = task.history.latest();
  const commit = latest ? await publishable(task, latest) : baseCommit;
  const standing = await task.repository.publish(task.store, commit, baseCommit);
  const reasons = {
    'in-use': `The branch ${branch} is checked out, so it does not follow this task until you leave it.`,
    taken: `You have changed the branch ${branch}, so it no longer follows this task.`,
  };
  const note = standing === 'following' ? null : reasons[standing];
  const { notes } = task.checkout;
  if (note && notes.includes(note)) return standing;
  const others = notes.filter((each) => each !== reasons['in-use']);
  if (note || others.length < notes.length) task.updateCheckout({ notes: note ? [...others, note] : others });
  if (note) task.say('checkout', note);
  return standing;
}

/** In the order in which they go. The first, the last, and the ways back from the last run and restore never do. */
function expendable(all: CheckpointRecord[]): CheckpointRecord[] {
  const undos = ['before-run', 'before-restore'].map((kept) => all.findLast(({ reason }) => reason === kept));
  const middle = all.slice(1, -1).filter((each) => !undos.includes(each));
  const isReview = ({ reason }: CheckpointRecord): boolean => reason === 'review';
  return [...middle.filter(isReview), ...middle.filter((each) => !isReview(each))];
}

function joinPaths(one: RecordedPaths, other: RecordedPaths): RecordedPaths {
  if (one === 'any' || other === 'any') return 'any';
  const both = [...new Set([...one, ...other])];
  return both.length > MAX_RECORDED_PATHS ? 'any' : both;
}

/** The next checkpoint takes over what a dropped one knew of who changed what. */
function drop(task: Task, count: number): void {
  const { history } = task;
  const all = history.all();
  const dropped = new Set(expendable(all).slice(0, count));
  const nothing: Pick<CheckpointRecord, 'foreign' | 'touched'> = { foreign: [], touched: [] };
  let carried = nothing;
  const writes = all.flatMap((each) => {
    const foreign = joinPaths(carried.foreign, each.foreign);
    const touched = joinPaths(carried.touched, each.touched);
    const hasInherited = carried !== nothing;
    carried = dropped.has(each) ? { foreign, touched } : nothing;
    if (dropped.has(each)) return [history.deleting(each)];
    return hasInherited ? [history.saving({ ...each, foreign, touched })] : [];
  });
  task.updateTracking({}, ...writes);
}

function compact({ store, history, session }: Task): Promise<void> {
  const commits = history.all().flatMap(({ commit, rescued }) => (rescued ? [commit, rescued] : [commit]));
  const { checkout } = session.record;
  return store.compact(commits, checkout ? [checkout.baseCommit] : []);
}

export async function enforceLimits(task: Task): Promise<void> {
  const { maxCount, maxBytes } = task.context.limits;
  const count = task.history.all().length;
  if (task.tracking.restoring) return;
  if (count > maxCount) drop(task, count - maxCount);
  const usage = await task.store.usage();
  const allowed = Math.max(maxBytes, task.overfullBytes * OVERFULL_GROWTH);
  if (usage.bytes <= allowed && usage.packs <= MAX_PACKS) return;
  await compact(task);
  task.overfullBytes = 0;
  for (let { bytes } = await task.store.usage(); bytes > maxBytes; { bytes } = await task.store.usage()) {
    const left = expendable(task.history.all()).length;
    if (left === 0) {
      task.overfullBytes = bytes;
      return;
    }
    const going = Math.ceil(left / 2);
    drop(task, going);
    await compact(task);
    task.say('checkpoint', `The oldest checkpoints were dropped (${going}), to keep them all under ${maxBytes} bytes.`);
  }
}
