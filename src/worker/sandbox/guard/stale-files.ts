/**
 * Confined git can move the index on, but cannot write a guarded file to match. The next commit would then undo the
 * change, so the repository stays read-only until someone with full access has brought the file up to date.
 */

import { createHash } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { parseJson } from '../../../../protocol/json.ts';
import { quoteWord } from '../../../../protocol/shell-quoting.ts';
import { errorMessage } from '../../../../protocol/text.ts';
import { liesWithin } from '../../../system/lies-within.ts';
import { replaceFile } from '../../../system/replace-file.ts';
import { readSmallLinkedFile } from '../policy/git-config.ts';
import type { GitLayout } from '../policy/git-layout.ts';
import { changeStamp, type GitReader, isRepository, openGitReader } from '../policy/git-reader.ts';
import { GUARDED_NAMES } from '../policy/places.ts';
import { stateFolder } from '../policy/state-folder.ts';

const MAX_FILES = 2000;
const MAX_REMEMBERED = 1000;

/** `stamp` is the file's own, so that a later change to it makes the difference the user's. */
const staleFileSchema = z.object({ path: z.string(), stamp: z.string(), isTracked: z.boolean() });
const recordSchema = z.object({ version: z.literal(1), files: z.array(staleFileSchema) });
type StaleFile = z.infer<typeof staleFileSchema>;

type TrackedFile = { entry: string; stamp: string; isClean: boolean };
/** The guarded files in an index at one moment. */
export type IndexSnapshot = { stamp: string; files: Map<string, TrackedFile> };

const snapshots = new Map<string, IndexSnapshot>();

/** For each of `paths` that is not clean, git's letter for how the file differs from the index; a space if it does not. */
function statusOf(git: GitReader, paths: string[]): Map<string, string> {
  if (paths.length === 0) return new Map();
  const words = ['status', '--porcelain', '-z', '--no-renames', '--untracked-files=all', '--ignore-submodules=all'];
  const lines = git.ask([...words, '--', ...paths]).split('\0');
  return new Map(lines.filter(Boolean).map((line) => [line.slice(3), line.charAt(1)]));
}

/** `path` is as git names it. */
export function isGuardedInTree({ tree }: GitLayout, path: string, pointedAt: string[]): boolean {
  const isNamed = path.split('/').some((name) => GUARDED_NAMES.has(name));
  return isNamed || pointedAt.some((place) => liesWithin(place, `${tree}/${path}`));
}

function readTracked(layout: GitLayout, pointedAt: string[]): Map<string, TrackedFile> {
  using git = openGitReader(layout);
  const entries = new Map<string, string>();
  for (const line of git.ask(['ls-files', '--stage', '-z']).split('\0')) {
    const [entry = '', path = ''] = line.split(/\t(.*)/s);
    if (path && isGuardedInTree(layout, path, pointedAt) && entries.size < MAX_FILES) entries.set(path, entry);
  }
  const status = statusOf(git, [...entries.keys()]);
  const describe = (path: string, entry: string): TrackedFile => ({
    entry,
    stamp: changeStamp(join(layout.tree, path)),
    isClean: !status.has(path),
  });
  return new Map([...entries].map(([path, entry]) => [path, describe(path, entry)]));
}

/** Runs git only if the index or one of the files has changed. */
export function snapshotIndex(layout: GitLayout, pointedAt: string[]): IndexSnapshot {
  const stamp = [changeStamp(join(layout.own, 'index')), ...pointedAt].join('\0');
  const known = snapshots.get(layout.own);
  const isSame = ([path, file]: [string, TrackedFile]): boolean => changeStamp(join(layout.tree, path)) === file.stamp;
  if (known?.stamp === stamp && [...known.files].every(isSame)) return known;
  const snapshot: IndexSnapshot = { stamp, files: new Map() };
  try {
    if (isRepository(layout)) snapshot.files = readTracked(layout, pointedAt);
  } catch (error) {
    // Git cannot commit from an index that it cannot read.
    console.error(`Worker: cannot read the index of ${JSON.stringify(layout.tree)}: ${errorMessage(error)}`);
  }
  if (snapshots.size >= MAX_REMEMBERED) snapshots.clear();
  snapshots.set(layout.own, snapshot);
  return snapshot;
}

/** On disk, since the next session in that folder must not commit the difference either. */
function recordPath({ own }: GitLayout): string {
  return join(stateFolder('git'), `stale-${createHash('sha256').update(own).digest('hex').slice(0, 32)}.json`);
}

function recorded(layout: GitLayout): StaleFile[] {
  const text = readSmallLinkedFile(recordPath(layout));
  return text === null ? [] : (recordSchema.safeParse(parseJson(text)).data?.files ?? []);
}

function stillStale(layout: GitLayout, files: StaleFile[]): StaleFile[] {
  const untouched = files.filter(({ path, stamp }) => changeStamp(join(layout.tree, path)) === stamp);
  if (untouched.length === 0 || !isRepository(layout)) return [];
  try {
    using git = openGitReader(layout);
    const paths = untouched.map(({ path }) => path);
    const status = statusOf(git, paths);
    const differing = untouched.filter(({ path }) => (status.get(path) ?? ' ') !== ' ');
    return differing.map((file) => ({ ...file, isTracked: status.get(file.path) !== '?' }));
  } catch {
    return untouched;
  }
}

function wayOn({ tree }: GitLayout, files: StaleFile[]): string {
  const words = (some: StaleFile[]): string => some.map(({ path }) => quoteWord(path)).join(' ');
  const { tracked, removed } = Object.groupBy(files, ({ isTracked }) => (isTracked ? 'tracked' : 'removed'));
  const steps = [
    `cd ${quoteWord(tree)}`,
    tracked && `git --literal-pathspecs checkout --merge -- ${words(tracked)}`,
    removed && `rm -- ${words(removed)}`,
  ];
  return (
    `Git's index has moved on, but a confined command may not write ${files.map(({ path }) => path).join(', ')} to ` +
    'match, and a commit would undo that change. Confined git cannot change this repository until this is run with ' +
    `full_access: \`${steps.filter(Boolean).join(' && ')}\``
  );
}

/** After a confined command. Returns what to tell, if it left a file behind. `before` is absent for a new repository. */
export function noteStaleFiles(layout: GitLayout, pointedAt: string[], before?: IndexSnapshot): string | undefined {
  const now = snapshotIndex(layout, pointedAt);
  if (now === before) return undefined;
  const paths = new Set([...now.files.keys(), ...(before?.files.keys() ?? [])]);
  const moved = [...paths].flatMap((path): StaleFile[] => {
    const [old, current] = [before?.files.get(path), now.files.get(path)];
    const isUsersOwn = old?.isClean === false;
    if (isUsersOwn || old?.entry === current?.entry) return [];
    return [{ path, stamp: old?.stamp ?? '', isTracked: current !== undefined }];
  });
  const fresh = stillStale(layout, moved);
  if (fresh.length === 0) return undefined;
  const all = [...stillStale(layout, recorded(layout)), ...fresh];
  const files = [...new Map(all.map((file) => [file.path, file])).values()];
  replaceFile(recordPath(layout), JSON.stringify({ version: 1, files }));
  return wayOn(layout, files);
}

/** Before a confined command. Returns the way on while a file is still behind. */
export function staleFilesAdvice(layout: GitLayout): string | undefined {
  const known = recorded(layout);
  if (known.length === 0) return undefined;
  const files = stillStale(layout, known);
  if (files.length > 0) return wayOn(layout, files);
  rmSync(recordPath(layout), { force: true });
  return undefined;
}
