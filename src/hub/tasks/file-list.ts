import type { Dirent } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { locateRepository, readGitFile } from '../checkouts/git/locate.ts';

const MAX_PATHS = 200_000;
const MAX_WALK_MS = 3000;
const FOLDERS_AT_ONCE = 32;

/** The rules of one ignore file, and the folder that they are about. */
type Scope = { folder: string; rules: Ignore };
type Folder = { path: string; scopes: Scope[] };

function scopeOf(folder: string, text: string): Scope {
  return { folder, rules: ignore({ ignorecase: false, allowRelativePaths: true }).add(text) };
}

/** The deepest file that speaks of a path decides, as in git. */
function isIgnored(path: string, scopes: Scope[]): boolean {
  for (const { folder, rules } of scopes.toReversed()) {
    const { ignored, unignored } = rules.test(path.slice(folder.length));
    if (ignored || unignored) return ignored;
  }
  return false;
}

/** What the repository around a folder says, outermost first. */
function scopesAbove(root: string): Scope[] {
  const repository = locateRepository(root);
  if (!repository) return [scopeOf(join(root, '/'), 'node_modules/')];
  const scopes: Scope[] = [];
  for (let folder = root; folder !== repository.root; folder = dirname(folder)) {
    scopes.unshift(scopeOf(join(dirname(folder), '/'), readGitFile(dirname(folder), '.gitignore')));
  }
  scopes.unshift(scopeOf(join(repository.root, '/'), readGitFile(repository.common, 'info/exclude')));
  // Someone who works in an ignored folder still wants its files.
  return root !== repository.root && isIgnored(join(root, '/'), scopes) ? [] : scopes;
}

function childrenOf({ path, scopes: above }: Folder, entries: Dirent[]): Folder[] {
  const hasRules = entries.some(({ name }) => name === '.gitignore');
  const scopes = hasRules ? [...above, scopeOf(path, readGitFile(path, '.gitignore'))] : above;
  return entries
    .filter(({ name }) => name !== '.git')
    .map((entry) => ({ path: path + entry.name + (entry.isDirectory() ? '/' : ''), scopes }))
    .filter((child) => !isIgnored(child.path, scopes))
    .sort((a, b) => (a.path < b.path ? -1 : 1));
}

/**
 * The files and folders under a real path that git would not ignore, shallowest first. A folder ends in `/`. It runs
 * no git, whose configuration there may be an agent's, and follows no link.
 */
export async function listFiles(root: string): Promise<string[]> {
  const top = join(root, '/');
  const deadline = Date.now() + MAX_WALK_MS;
  const folders: Folder[] = [{ path: top, scopes: scopesAbove(root) }];
  const paths: string[] = [];
  for (let next = 0; next < folders.length && paths.length < MAX_PATHS && Date.now() < deadline; ) {
    const batch = folders.slice(next, next + FOLDERS_AT_ONCE);
    next += batch.length;
    const listed = await Promise.all(batch.map(({ path }) => readdir(path, { withFileTypes: true }).catch(() => [])));
    for (const child of batch.flatMap((folder, index) => childrenOf(folder, listed[index] ?? []))) {
      paths.push(child.path.slice(top.length));
      if (child.path.endsWith('/')) folders.push(child);
    }
  }
  return paths.slice(0, MAX_PATHS);
}
