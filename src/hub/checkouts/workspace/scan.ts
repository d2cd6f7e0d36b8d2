/** Brings a store's lasting index up to date with the workspace. */
import { lstatSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import type { CheckpointStore } from '../git/checkpoint-store.ts';
import { copiedFilesOf } from '../git/copied-files.ts';
import { repositoryAt } from '../git/locate.ts';
import { foldersAbove, nulSeparated, type RawPath } from '../git/raw-paths.ts';
import { WorkspaceEntries } from './entries.ts';

const MAX_FILES = 200_000;
/** So many new files go into one pack, since a file for each takes a block of the disk and its own sync. */
const PACKED_FROM = 500;
const BLOCK_BYTES = 4096;
/** Ends the name of a file that stands for a conflict. No ignore rule takes it out of checkpoints. */
export const CONFLICT_NOTE_SUFFIX = '~simplex-conflict';

export type ScanOptions = {
  maxFileBytes: number;
  /** For all new content together. The largest files are left out first. */
  maxBytes: number;
  /** Leaves out files that git would pass through a filter such as LFS, which the hub never runs. */
  filtered: 'leave-out' | 'take';
  /** Folders that are never looked into. */
  hidden: string[];
  /** The `indexStamp` of the scan before. */
  indexStamp: string;
};

export type Scan = {
  /** `null` if the files are as the store's latest commit, `comparedWith`, has them. */
  tree: string | null;
  comparedWith: string;
  /** The index was ahead of that commit. */
  wasInterrupted: boolean;
  leftOut: RawPath[];
  /** When each file that differs from the index was last changed; for one that is gone, its folder. */
  changedAt: Map<RawPath, number>;
  /** Changes when the workspace's own index does. */
  indexStamp: string;
};

type Status = { head: string; isIndexAhead: boolean; paths: RawPath[] };

async function readStatus(store: CheckpointStore, workTree: string, hidden: string[]): Promise<Status> {
  const { git } = store;
  const copied = copiedFilesOf(store);
  const options = ['--porcelain=v2', '-z', '--branch', '--untracked-files=all', '--ignore-submodules=all'];
  const pathspecs = hidden.map((path) => `:(exclude,literal)${path}`);
  const status: Status = { head: '', isIndexAhead: false, paths: [] };
  for (const field of await git.fields(['status', ...options, '--no-renames', '--', ...pathspecs], { workTree })) {
    const words = field.split(' ');
    if (words[1] === 'branch.oid' && words[0] === '#') status.head = words[2] ?? '';
    if (words[0] === '?' && !copied.has(field.slice(2))) status.paths.push(field.slice(2));
    if (words[0] !== '1') continue;
    status.isIndexAhead ||= field[2] !== '.';
    if (field[3] !== '.') status.paths.push(words.slice(8).join(' '));
  }
  return status;
}

function ownIndexOf(root: string): { path: string; stamp: string } | null {
  const place = repositoryAt(root);
  const path = place && join(place.own, 'index');
  const stats = path ? lstatSync(path, { throwIfNoEntry: false }) : undefined;
  return path && stats?.isFile() ? { path, stamp: `${stats.ino} ${stats.ctimeMs}` } : null;
}

/** An ignored file belongs in a checkpoint exactly if the workspace's own index has it, as after `git add -f`, and it is no copied one. */
async function ignoredFiles(
  store: CheckpointStore,
  workTree: string,
  index: string,
): Promise<{ add: RawPath[]; drop: RawPath[] }> {
  const { git } = store;
  const args = ['ls-files', '-z', '--cached', '--ignored', '--exclude-standard'];
  // A split or sparse index cannot be read apart from its repository.
  const tracked = git.fields(args, { workTree, index }).catch(() => null);
  const [ours, theirs] = await Promise.all([git.fields(args, { workTree }), tracked]);
  if (theirs === null) return { add: [], drop: [] };
  const [held, wanted] = [new Set(ours), new Set(theirs)];
  const isPlain = (path: RawPath): boolean => path.split('/').every((part) => !['', '.', '..'].includes(part));
  const add = [...wanted.difference(held).difference(copiedFilesOf(store))].filter(isPlain);
  return { add, drop: [...held.difference(wanted)].filter((path) => !path.endsWith(CONFLICT_NOTE_SUFFIX)) };
}

async function filteredAmong({ git }: CheckpointStore, workTree: string, paths: RawPath[]): Promise<Set<RawPath>> {
  const fields = await git.fields(['check-attr', '-z', '--stdin', 'filter'], { workTree, input: nulSeparated(paths) });
  return new Set(fields.filter((_, at) => at % 3 === 0 && !['unspecified', 'unset'].includes(fields[at + 2] ?? '')));
}

function timeOfChange(entries: WorkspaceEntries, path: RawPath, stats: Stats | null): number {
  const nearest = stats ?? ['.', ...foldersAbove(path)].map((folder) => entries.at(folder)).findLast(Boolean);
  return nearest?.ctimeMs ?? 0;
}

/** When each file that differs from the index was last changed. It stores nothing. */
export async function timesOfChanges(store: CheckpointStore, workTree: string, hidden: string[]): Promise<number[]> {
  const { paths } = await readStatus(store, workTree, hidden);
  const entries = new WorkspaceEntries(workTree);
  return paths.filter((path) => !path.endsWith('/')).map((path) => timeOfChange(entries, path, entries.at(path)));
}

export async function scanWorkspace(store: CheckpointStore, workTree: string, options: ScanOptions): Promise<Scan> {
  const status = await readStatus(store, workTree, options.hidden);
  const own = ownIndexOf(workTree);
  const mayIgnoreOthers = own?.stamp !== options.indexStamp || status.paths.some((path) => path.endsWith('.gitignore'));
  const ignored = own && mayIgnoreOthers ? await ignoredFiles(store, workTree, own.path) : { add: [], drop: [] };
  const dropped = new Set(ignored.drop);
  const paths = [...status.paths, ...ignored.add].filter((path) => !dropped.has(path));
  if (paths.length > MAX_FILES) throw new Error(`over ${MAX_FILES} files are new; add their folder to .gitignore`);
  const checksFilters = options.filtered === 'leave-out' && paths.length > 0;
  const filtered = checksFilters ? await filteredAmong(store, workTree, paths) : new Set();

  const entries = new WorkspaceEntries(workTree);
  const changedAt = new Map<RawPath, number>();
  const gone = [...dropped];
  const leftOut: RawPath[] = [];
  const present: { path: RawPath; size: number }[] = [];
  for (const path of paths) {
    // Git names a repository inside this one with a final slash.
    if (path.endsWith('/')) {
      leftOut.push(path);
      continue;
    }
    const stats = entries.at(path);
    changedAt.set(path, timeOfChange(entries, path, stats));
    if (!stats || stats.isDirectory()) gone.push(path);
    else if (stats.size > options.maxFileBytes || filtered.has(path) || !entries.isStorable(path, stats)) {
      leftOut.push(path);
    } else present.push({ path, size: stats.size });
  }

  let bytes = 0;
  const taken: RawPath[] = [];
  for (const { path, size } of present.sort((a, b) => a.size - b.size)) {
    const fits = bytes + size <= options.maxBytes;
    (fits ? taken : leftOut).push(path);
    if (fits) bytes += size;
  }
  if (taken.length > 0) store.requireRoom(bytes + BLOCK_BYTES * Math.min(taken.length, PACKED_FROM));
  await updateIndex(store, { workTree }, { gone, taken });
  const isSame = gone.length + taken.length === 0 && !status.isIndexAhead && status.head !== '(initial)';
  const tree = isSame ? null : await store.git.text(['write-tree']);
  const { head: comparedWith, isIndexAhead: wasInterrupted } = status;
  return { tree, comparedWith, wasInterrupted, leftOut: leftOut.sort(), changedAt, indexStamp: own?.stamp ?? '' };
}

export async function updateIndex(
  { git }: CheckpointStore,
  where: { workTree: string; index?: string },
  { gone, taken }: { gone: RawPath[]; taken: RawPath[] },
): Promise<void> {
  if (gone.length > 0) {
    await git.run(['update-index', '-z', '--force-remove', '--stdin'], { ...where, input: nulSeparated(gone) });
  }
  if (taken.length === 0) return;
  const settings = taken.length >= PACKED_FROM ? ['core.bigFileThreshold=1'] : [];
  const input = nulSeparated(taken.toSorted());
  await git.run(['update-index', '-z', '--add', '--remove', '--replace', '--stdin'], { ...where, input, settings });
}
