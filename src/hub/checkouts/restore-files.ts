/** Takes a workspace's files to a checkpoint. Whatever is overwritten is in a checkpoint first. */
import { foldersAbove, namePaths, type RawPath, rawPath, shownPath } from './git/raw-paths.ts';
import { compareTrees, GITLINK_MODE, listTree, type TreeChange, type TreeEntry } from './git/trees.ts';
import type { CheckpointRecord } from './history.ts';
import type { Task } from './task.ts';
import { isCutShort } from './workspace/cut-short.ts';

export type RestorePlan = {
  /** The files now, and as a tree that also has the large and ignored ones in the way. */
  now: CheckpointRecord;
  whole: string;
  changes: TreeChange[];
  /** In place: those of `changes` that would take back someone else's edit. */
  foreign: RawPath[];
};

const sideOf = (changes: TreeChange[], side: 'before' | 'after'): TreeEntry[] =>
  changes.flatMap((change) => change[side] ?? []);

/** The files that may have to change. One that the target left out stays as it is, as nobody knows what it held. */
async function affectedPaths(task: Task, now: CheckpointRecord, target: CheckpointRecord): Promise<RawPath[]> {
  const { git } = task.store;
  const goal = target.rescued ?? target.commit;
  const rescued = new Set((await compareTrees(git, target.commit, goal)).map(({ path }) => path));
  const unknown = new Set(target.leftOut.map(rawPath)).difference(rescued);
  const differing = (await compareTrees(git, now.commit, goal)).filter(
    ({ before, after }) => before?.mode !== GITLINK_MODE && after?.mode !== GITLINK_MODE,
  );
  const unseen = new Set(now.leftOut.map(rawPath));
  const held = unseen.size > 0 ? (await listTree(git, goal)).filter(({ path }) => unseen.has(path)) : [];
  return [...differing, ...held].map(({ path }) => path).filter((path) => !unknown.has(path));
}

async function foreignAmong(
  task: Task,
  target: CheckpointRecord,
  plan: Omit<RestorePlan, 'foreign'>,
): Promise<RawPath[]> {
  if (task.session.record.checkout) return [];
  const paths = plan.changes.map(({ path }) => path);
  const since = task.history.all().filter(({ id }) => Number(id) > Number(target.id));
  const lists = since.map(({ foreign }) => foreign);
  if (lists.includes('any')) return paths;
  // No checkpoint has seen who wrote these.
  const unseen = await compareTrees(task.store.git, plan.now.commit, plan.whole);
  const foreign = new Set([...lists.flat(), ...unseen.map(({ path }) => path)]);
  return paths.filter((path) => foreign.has(path));
}

/** Changes no file. */
export async function planRestore(task: Task, target: CheckpointRecord): Promise<RestorePlan> {
  const { files, store } = task;
  const now = await task.checkpoint('review');
  const goal = target.rescued ?? target.commit;
  const affected = new Set(await affectedPaths(task, now, target));
  const written = (await listTree(store.git, goal)).map(({ path }) => path).filter((path) => affected.has(path));
  const paths = affected.union(new Set(files.obstaclesTo(written)));
  const whole = await files.rehash([...paths]);
  const changes = (await compareTrees(store.git, whole, goal)).filter(({ path }) => paths.has(path));
  return { now, whole, changes, foreign: await foreignAmong(task, target, { now, whole, changes }) };
}

/** Also without the changes that need the place of a kept file, for a folder or instead of its folder. */
export function withoutKept(changes: TreeChange[], kept: RawPath[]): TreeChange[] {
  const [files, folders] = [new Set(kept), new Set(kept.flatMap(foldersAbove))];
  const isInTheWay = (path: RawPath): boolean =>
    folders.has(path) || foldersAbove(path).some((each) => files.has(each));
  return changes.filter(({ path, after }) => !files.has(path) && !(after && isInTheWay(path)));
}

/** The changes as two trees that hold nothing else. */
export async function treesOf(
  { store }: Pick<Task, 'store'>,
  changes: TreeChange[],
): Promise<{ from: string; to: string }> {
  const [from, to] = await Promise.all([
    store.treeFrom(sideOf(changes, 'before')),
    store.treeFrom(sideOf(changes, 'after')),
  ]);
  return { from, to };
}

/** Makes those of `changes` that a kill or a failure has left unmade, but over no file that was edited meanwhile. Gives those that hold. */
export async function finishChanges(task: Task, changes: TreeChange[]): Promise<TreeChange[]> {
  const { files, store } = task;
  const paths = new Set(changes.map(({ path }) => path));
  const found = await listTree(store.git, await files.rehash([...paths]));
  const current = new Map(found.map((entry) => [entry.path, entry]));
  const open = changes.filter(({ path, after }) => !Bun.deepEquals(current.get(path) ?? null, after));
  const edited: RawPath[] = [];
  for (const { path, before, after } of open) {
    const object = current.get(path)?.object;
    if (object === undefined || object === before?.object || object === after?.object) continue;
    const isOurs =
      (await isCutShort(store.git, files.root, after)) || (await isCutShort(store.git, files.root, before));
    if (!isOurs) edited.push(path);
  }
  const obstacles = files.obstaclesTo(sideOf(open, 'after').map(({ path }) => path)).filter((path) => !paths.has(path));
  const kept = [...edited, ...obstacles];
  const due = withoutKept(open, kept).map((change) => ({ ...change, before: current.get(change.path) ?? null }));
  const { from, to } = await treesOf(task, due);
  await files.replace(from, to);
  if (kept.length > 0) task.say('restore', `Edited meanwhile, and so not restored: ${namePaths(kept.map(shownPath))}`);
  return withoutKept(changes, kept);
}
