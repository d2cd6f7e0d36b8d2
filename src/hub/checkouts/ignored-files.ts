/** A checkout's ignored files are in no checkpoint. Those that cannot be made again are someone's work. */
import { existsSync, lstatSync, readFileSync, writeFileSync } from 'node:fs';
import { readdir, rm, rmdir } from 'node:fs/promises';
import { z } from 'zod';
import { parseJson } from '../../../protocol/json.ts';
import { foldersAbove, pathBytes, type RawPath } from './git/raw-paths.ts';
import { listTree } from './git/trees.ts';
import type { Task } from './task.ts';

const MAX_WALKED = 200_000;
const CACHE_FOLDERS = new Set([
  ...['node_modules', 'bower_components', '.pnpm-store', '.next', '.nuxt', '.svelte-kit', '.turbo', '.parcel-cache'],
  ...['__pycache__', '.pytest_cache', '.mypy_cache', '.ruff_cache', '.tox', '.venv', '.gradle', '.dart_tool'],
  ...['.zig-cache', 'CMakeFiles'],
]);
/** A folder that has one of these says that a tool made it. */
const CACHE_MARKS = ['CACHEDIR.TAG', 'pyvenv.cfg'];
const BUILD_PRODUCTS = [
  /\.(o|obj|a|so|dylib|dll|exe|class|jar|pyc|wasm|tsbuildinfo|gcda|gcno|(js|css|ts)\.map)$/,
  /(^|\/)(\.DS_Store|\.eslintcache|\.coverage|CMakeCache\.txt)$|\.egg-info\//,
  /(^|\/)(dist|build|out)\/.*\.([cm]?js|css|d|d\.[cm]?ts|whl|woff2?)$/,
  /(^|\/)(dist\/index\.html|coverage\/.*\.(html|css|js|json|info|xml|png))$/,
];

/** In the store: how each file lay on the disk when setup or `.worktreeinclude` had made it. */
const MADE_FILE = 'made.json';
const madeSchema = z.object({ version: z.literal(1), files: z.array(z.tuple([z.string(), z.string()])) });

type Files = Pick<Task, 'store' | 'files'>;
type Surveyed = Files & { checkout: Pick<Task['checkout'], 'state'>; history: { latest(): { tree: string } | null } };
type Found = { caches: RawPath[]; files: RawPath[] };
export type IgnoredFiles = {
  /** Folders, and files that are still as they were made. */
  remakable: RawPath[];
  /** One that ends in a slash is a folder that was not looked into. */
  others: RawPath[];
};

export function isBuildProduct(path: RawPath): boolean {
  return BUILD_PRODUCTS.some((pattern) => pattern.test(path));
}

function stampOf(root: string, path: RawPath): string {
  const stats = lstatSync(pathBytes(root, path), { throwIfNoEntry: false });
  return stats ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : '';
}

/** Without a record that can be read, nothing counts as made, and so everything is kept. */
function readMade({ store }: Files): Map<RawPath, string> {
  const path = store.pathOf(MADE_FILE);
  return new Map(madeSchema.safeParse(existsSync(path) ? parseJson(readFileSync(path, 'utf8')) : null).data?.files);
}

export function recordMade(task: Files, paths: RawPath[]): void {
  if (paths.length === 0) return;
  const { root } = task.files;
  const standing = [...readMade(task)].filter(([path, stamp]) => stampOf(root, path) === stamp);
  const files = [...standing, ...paths.map((path) => [path, stampOf(root, path)])];
  writeFileSync(task.store.pathOf(MADE_FILE), JSON.stringify({ version: 1, files }));
}

/** A folder's path ends in a slash. No link is followed. */
async function walk(root: string, path: RawPath, found: Found): Promise<void> {
  const isCached = path
    .split('/')
    .slice(0, -1)
    .some((name) => CACHE_FOLDERS.has(name));
  if (isCached) return void found.caches.push(path);
  if (!path.endsWith('/') || found.files.length >= MAX_WALKED) return void found.files.push(path);
  const names = await readdir(pathBytes(root, path), { encoding: 'latin1' }).catch(() => null);
  if (names === null) return void found.files.push(path);
  if (CACHE_MARKS.some((mark) => names.includes(mark))) return void found.caches.push(path);
  for (const name of names.sort()) await walk(root, withSlash(root, path + name), found);
}

function withSlash(root: string, path: RawPath): RawPath {
  return lstatSync(pathBytes(root, path), { throwIfNoEntry: false })?.isDirectory() ? `${path}/` : path;
}

async function findIgnored(task: Surveyed): Promise<Found> {
  const { files, store, checkout, history } = task;
  const found: Found = { caches: [], files: [] };
  const latest = history.latest();
  if (!latest || !files.exists) return found;
  if (checkout.state === 'ready') {
    for (const path of await files.ignored()) await walk(files.root, path, found);
    return found;
  }
  // The ignore rules went with the tracked files, so it is all that is left.
  const names = (await readdir(files.root, { encoding: 'latin1' })).filter((name) => name !== '.git');
  for (const name of names.sort()) await walk(files.root, withSlash(files.root, name), found);
  const tracked = new Set((await listTree(store.git, latest.tree)).map(({ path }) => path));
  return { ...found, files: found.files.filter((path) => !tracked.has(path)) };
}

export async function surveyIgnored(task: Surveyed): Promise<IgnoredFiles> {
  const { caches, files } = await findIgnored(task);
  const made = readMade(task);
  const isAsMade = (path: RawPath): boolean => made.has(path) && made.get(path) === stampOf(task.files.root, path);
  const { same = [], others = [] } = Object.groupBy(files, (path) => (isAsMade(path) ? 'same' : 'others'));
  return { remakable: [...caches, ...same], others };
}

/** The files of one survey's `others` that an earlier one had neither by name nor in a folder. */
export function madeSince(earlier: RawPath[], others: RawPath[]): RawPath[] {
  const before = new Set(earlier);
  const isNew = (path: RawPath): boolean =>
    ![path, ...foldersAbove(path).map((each) => `${each}/`)].some((each) => before.has(each));
  return others.filter((path) => !path.endsWith('/') && isNew(path));
}

/** Runs a setup command, and records the ignored files that it added. */
export async function whileRecordingMade<Result>(task: Task, make: () => Promise<Result>): Promise<Result> {
  const before = await surveyIgnored(task);
  const result = await make();
  recordMade(task, madeSince(before.others, (await surveyIgnored(task)).others));
  return result;
}

/** Files at the root, such as `.env`, take little room, and stay. */
export async function removeRemakable({ files }: Task, { remakable }: IgnoredFiles): Promise<void> {
  const paths = remakable.filter((path) => path.includes('/'));
  for (const path of paths) await rm(pathBytes(files.root, path.replace(/\/$/, '')), { recursive: true, force: true });
  const innermostFirst = [...new Set(paths.flatMap(foldersAbove))].sort().reverse();
  // One that still holds something stays.
  for (const folder of innermostFirst) await rmdir(pathBytes(files.root, folder)).catch(() => {});
}
