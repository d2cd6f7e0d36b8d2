/** A hidden path that git tracks, or once tracked, can be read from the repository. So that is hidden too. */

import { readdirSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { errorMessage } from '../../../../protocol/text.ts';
import { systemCode } from '../../../system/errors.ts';
import { liesWithin } from '../../../system/lies-within.ts';
import { readSmallLinkedFile } from './git-config.ts';
import { type GitLayout, gitLayoutAt, resolveGitPath } from './git-layout.ts';
import { changeStamp, isRepository, openGitReader } from './git-reader.ts';
import { existingPaths, lineageOf } from './paths.ts';

const MAX_OBJECT_FOLDERS = 32;
const MAX_REMEMBERED = 256;
/** What holds the text of tracked files in a git folder, besides `objects`. */
const CONTENT_NAMES = ['modules', 'lfs', 'rr-cache', 'rebase-apply', 'rebase-merge'];

/** `why` is a clause that names the path. */
type Secret = { path: string; why: string };

export type SealedRepository = {
  tree: string;
  why: string;
  /** To hide. */
  contents: string[];
  /** To keep read-only, since git would take what is hidden for deleted. */
  gitFolders: string[];
};

type Finding =
  { kind: 'absent'; tips: string[] } | { kind: 'held'; path: string } | { kind: 'unknown'; error: unknown };

const remembered = new Map<string, { stamp: string; finding: Finding }>();

function foldersIn(folder: string): string[] {
  try {
    const entries = readdirSync(folder, { withFileTypes: true });
    return entries.filter((entry) => entry.isDirectory()).map(({ name }) => join(folder, name));
  } catch {
    return [];
  }
}

/** The main one first, and those of its linked worktrees. Each has an index. */
function gitFoldersOf(common: string): string[] {
  return [common, ...foldersIn(join(common, 'worktrees'))];
}

function historyStamp(common: string): string {
  const refs = [join(common, 'refs'), join(common, 'reftable')];
  for (const folder of refs) refs.push(...foldersIn(folder));
  const own = gitFoldersOf(common).flatMap((folder) =>
    ['index', 'HEAD', 'logs/HEAD'].map((name) => join(folder, name)),
  );
  return [...refs, ...own, join(common, 'packed-refs'), join(common, 'shallow')].map(changeStamp).join();
}

/** Passes over the commits that lead to `cleared`. */
function search(layout: GitLayout, paths: string[], cleared: string[]): Finding {
  for (const own of gitFoldersOf(layout.common)) {
    if (!isRepository({ ...layout, own })) continue;
    using git = openGitReader({ ...layout, own });
    const [first = ''] = git.ask(['ls-files', '-z', '--', ...paths]).split('\0', 1);
    if (first) return { kind: 'held', path: paths.find((path) => liesWithin(path, first)) ?? first };
  }
  using git = openGitReader({ ...layout, own: layout.common });
  git.addReflogs();
  const tips = git.ask(['rev-list', '--no-walk=unsorted', '--all', '--reflog']).split('\n').filter(Boolean);
  const range = [...tips, ...cleared.map((tip) => `^${tip}`)].map((line) => `${line}\n`).join('');
  const walk = ['rev-list', '-1', '--full-history', '--ignore-missing', '--stdin', '--'];
  const isCommitted = (some: string[]): boolean => git.ask([...walk, ...some], range) !== '';
  if (tips.length === 0 || !isCommitted(paths)) return { kind: 'absent', tips };
  return { kind: 'held', path: paths.find((path) => isCommitted([path])) ?? '' };
}

function findingFor(layout: GitLayout, paths: string[]): Finding {
  // A clone that is deepened gains commits behind those that were cleared.
  const key = JSON.stringify([layout.common, paths, changeStamp(join(layout.common, 'shallow'))]);
  const stamp = historyStamp(layout.common);
  const known = remembered.get(key);
  const wasTooSlow = known?.finding.kind === 'unknown' && systemCode(known.finding.error) === 'ETIMEDOUT';
  if (known && (known.stamp === stamp || wasTooSlow)) return known.finding;
  let finding: Finding;
  try {
    finding = search(layout, paths, known?.finding.kind === 'absent' ? known.finding.tips : []);
  } catch (error) {
    finding = { kind: 'unknown', error };
  }
  if (remembered.size >= MAX_REMEMBERED) remembered.clear();
  remembered.set(key, { stamp, finding });
  return finding;
}

/** Its own, and those that it borrows. */
function objectFolders(common: string, lent: string[]): string[] {
  const folders = new Set(existingPaths([join(common, 'objects'), ...lent]));
  for (const folder of folders) {
    const lines = readSmallLinkedFile(join(folder, 'info/alternates'))?.split('\n') ?? [];
    const named = lines.filter((line) => /^[^#]/.test(line)).map((line) => resolveGitPath(folder, line));
    for (const path of existingPaths(named)) {
      if (basename(path) === 'objects' && folders.size < MAX_OBJECT_FOLDERS) folders.add(path);
    }
  }
  return [...folders];
}

function whySealed({ tree, common }: GitLayout, objects: string[], secrets: Secret[]): string | undefined {
  const inside = secrets.filter(({ path }) => path !== tree && liesWithin(tree, path));
  const reasons = new Map(inside.map(({ path, why }) => [relative(tree, path), why]));
  if (reasons.size === 0) return undefined;
  // A lender has branches and stashes that the borrower lacks.
  for (const folder of new Set([common, ...objects.map((each) => dirname(each))])) {
    const layout = { tree, own: folder, common: folder };
    if (!isRepository(layout)) continue;
    const finding = findingFor(layout, [...reasons.keys()]);
    if (finding.kind === 'held') return `${reasons.get(finding.path)}, and git's index or history holds it`;
    if (finding.kind === 'unknown') {
      return `${inside[0]?.why}, and git could not tell whether its history holds it (${errorMessage(finding.error)})`;
    }
  }
  return undefined;
}

/** `checkout` is the clone that holds the workspace, if it is one. */
export function sealedRepositories(
  secrets: Secret[],
  checkout: { path: string; objects: string[] } | undefined,
): SealedRepository[] {
  const above = secrets.flatMap(({ path }) => lineageOf(dirname(path)));
  const layouts = [...new Set([...above, ...(checkout ? [checkout.path] : [])])].flatMap(
    (tree) => gitLayoutAt(tree) ?? [],
  );
  const sealed: SealedRepository[] = [];
  for (const layout of layouts) {
    const { tree, own, common } = layout;
    const objects = objectFolders(common, tree === checkout?.path ? checkout.objects : []);
    const lender = sealed.find(({ contents }) => objects.some((folder) => contents.includes(folder)));
    const why = whySealed(layout, objects, secrets) ?? lender?.why;
    if (!why) continue;
    const stores = [own, common, ...objects.map((folder) => dirname(folder))];
    const others = existingPaths(stores.flatMap((folder) => CONTENT_NAMES.map((name) => join(folder, name))));
    sealed.push({ tree, why, contents: [...new Set([...objects, ...others])], gitFolders: [own, common] });
  }
  return sealed;
}
