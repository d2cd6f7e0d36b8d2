/** Which of the changes in a shared folder may be a session's. Where the record cannot tell, they are. */
import { rawPath } from './git/raw-paths.ts';
import type { GitDirectory } from './git/runner.ts';
import { compareTrees, type TreeChange } from './git/trees.ts';
import { type CheckpointRecord, MAX_RECORDED_PATHS, type RecordedPaths } from './history.ts';
import type { Scan } from './workspace/scan.ts';

/** The time that a file is stamped with lags by up to this. */
const CLOCK_TICK_MS = 10;

export function pathsChangedAfter({ changedAt }: Scan, time: number | null): RecordedPaths {
  if (time === null) return [];
  const paths = [...changedAt].filter(([, at]) => at >= time - CLOCK_TICK_MS).map(([path]) => path);
  return paths.length > MAX_RECORDED_PATHS ? 'any' : paths;
}

/** A file that is left out now may come into a later checkpoint, with nobody having touched it again. */
export async function pathsChangedSince(
  git: GitDirectory,
  before: CheckpointRecord,
  { tree, leftOut }: Pick<CheckpointRecord, 'tree' | 'leftOut'>,
): Promise<RecordedPaths> {
  const changes = tree === before.tree ? [] : await compareTrees(git, before.tree, tree);
  const paths = [...changes.map(({ path }) => path), ...leftOut.map(rawPath)];
  return paths.length > MAX_RECORDED_PATHS ? 'any' : paths;
}

/** `checkpoints` are those at both ends of the changes and all between, oldest first. */
export function ownAmong<Change extends TreeChange>(
  changes: Change[],
  checkpoints: Pick<CheckpointRecord, 'touched'>[],
): Change[] {
  const lists = checkpoints.slice(1).map(({ touched }) => touched);
  if (lists.includes('any')) return changes;
  const touched = new Set(lists.flat());
  return changes.filter(({ path, before }) => touched.has(path) || (before !== null && touched.has(before.path)));
}
