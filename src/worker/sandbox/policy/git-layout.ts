/** Where git keeps a workspace's repository, and which other files its configuration makes it run. */
import { readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { realPath } from '../../../system/real-path.ts';
import { type GitSetting, readGitConfig, readSmallLinkedFile } from './git-config.ts';
import { entryAt, lineageOf } from './paths.ts';

const MAX_INCLUDE_DEPTH = 10;

/** `common` differs from `own` in a linked worktree. */
export type GitLayout = { tree: string; own: string; common: string };

/** As git takes a path in one of its files. */
export function resolveGitPath(base: string, path: string): string {
  if (path.startsWith('~/')) return realPath(join(homedir(), path.slice(2)));
  return realPath(isAbsolute(path) ? path : `${base}/${path}`);
}

/** Where a file of one line, such as `.git` or `commondir`, points. */
export function gitPointerTarget(file: string): string | null {
  const line = readSmallLinkedFile(file)?.replace(/(?<![\r\n])[\r\n]+$/, '');
  const path = basename(file) === '.git' ? line?.replace(/^gitdir: /, '') : line;
  return path ? realPath(isAbsolute(path) ? path : `${dirname(file)}/${path}`) : null;
}

export function gitLayoutAt(tree: string): GitLayout | null {
  const dotGit = join(tree, '.git');
  const entry = entryAt(dotGit);
  if (!entry) return null;
  const own = (entry.isFile() && gitPointerTarget(dotGit)) || realPath(dotGit);
  return { tree, own, common: gitPointerTarget(join(own, 'commondir')) ?? own };
}

/** A `.git` file or link may have come with a download. It counts only if the repository points back at it. */
function ownsTree({ tree, own, common }: GitLayout): boolean {
  if (own !== common) {
    return dirname(own) === join(common, 'worktrees') && gitPointerTarget(join(own, 'gitdir')) === join(tree, '.git');
  }
  if (own === join(tree, '.git')) return true;
  const named = readGitConfig(join(own, 'config'))?.findLast(({ key }) => key === 'core.worktree');
  return named !== undefined && resolveGitPath(own, named.value) === tree;
}

export function nearestGitTree(workspace: string): string | undefined {
  return lineageOf(workspace).find((folder) => entryAt(join(folder, '.git')));
}

/** The repository that `git commit` in the workspace would write to. */
export function repositoryAround(workspace: string): GitLayout | null {
  const tree = nearestGitTree(workspace);
  const layout = tree ? gitLayoutAt(tree) : null;
  return layout && ownsTree(layout) ? layout : null;
}

/** Every include counts, whatever its condition. */
function withIncludes(file: string, seen: Map<string, GitSetting[]>, depth = 0): void {
  if (seen.has(file) || depth > MAX_INCLUDE_DEPTH) return;
  const settings = readGitConfig(file) ?? [];
  seen.set(file, settings);
  for (const { key, value } of settings) {
    if (/^include(if\..*)?\.path$/s.test(key)) withIncludes(resolveGitPath(dirname(file), value), seen, depth + 1);
  }
}

function userConfigFiles(): string[] {
  const { GIT_CONFIG_GLOBAL, XDG_CONFIG_HOME } = process.env;
  const usual = [join(homedir(), '.gitconfig'), join(XDG_CONFIG_HOME || join(homedir(), '.config'), 'git/config')];
  return ['/etc/gitconfig', ...usual, ...(GIT_CONFIG_GLOBAL ? [GIT_CONFIG_GLOBAL] : [])];
}

function linkedHooks(folder: string): string[] {
  try {
    const links = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isSymbolicLink());
    return links.map(({ name }) => realPath(join(folder, name)));
  } catch {
    return [];
  }
}

/** Each file that may configure the repository, whether or not it exists. */
export function gitConfigFiles({ own, common }: GitLayout): Map<string, GitSetting[]> {
  const files = new Map<string, GitSetting[]>();
  for (const file of [...userConfigFiles(), join(common, 'config'), join(own, 'config.worktree')]) {
    withIncludes(file, files);
  }
  return files;
}

/** Configuration files, folders of hooks and the targets of linked hooks, whether or not they exist. */
export function pathsThatGitRuns(layout: GitLayout): string[] {
  const { tree, common } = layout;
  const files = gitConfigFiles(layout);
  const named = [...files.values()].flat().filter(({ key, value }) => key === 'core.hookspath' && value);
  const folders = named.map(({ value }) => resolveGitPath(tree, value));
  // As written too, since a link on the way there could be replaced.
  const written = named.filter(({ value }) => !/^[~/]/.test(value)).map(({ value }) => join(tree, value));
  const hooks = [...folders, join(common, 'hooks')].flatMap(linkedHooks);
  return [...files.keys(), ...folders, ...written, ...hooks];
}
