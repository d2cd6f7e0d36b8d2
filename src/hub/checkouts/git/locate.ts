/** Finds a repository and reads its small files without running git, whose configuration there may be an agent's. */
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { GuardedFolder } from '../../../system/guarded-folder.ts';

const MAX_FILE_BYTES = 16 * 1024 * 1024;
const MAX_OBJECT_FOLDERS = 8;

/** `common` differs from `own` in a linked worktree. All are real paths. */
export type RepositoryPlace = { root: string; own: string; common: string };

/** Empty if it is missing or a link. Git takes any bytes, so one that is not UTF-8 costs only its own name or line. */
export function readGitFile(folder: string, name: string): string {
  try {
    return new TextDecoder().decode(new GuardedFolder(folder).readBytes(name, MAX_FILE_BYTES) ?? undefined);
  } catch {
    return '';
  }
}

/** A file of one line. Only its line break goes, since a name may end in what `trim` takes for a space. */
function readGitLine(folder: string, name: string): string {
  return readGitFile(folder, name).replace(/(?<![\r\n])[\r\n]+$/, '');
}

/** The branch that a git directory's HEAD names, as `refs/heads/…`; `null` if it is detached. */
export function headRefOf(folder: string, name = 'HEAD'): string | null {
  return /^ref: (refs\/heads\/(?!.*\.\.)[^ \t\r\n]+)/s.exec(readGitFile(folder, name))?.[1] ?? null;
}

function followPointer(folder: string, name: string): string {
  return resolve(folder, readGitLine(folder, name).replace(/^gitdir: /, ''));
}

export function repositoryAt(root: string): RepositoryPlace | null {
  const entry = statSync(join(root, '.git'), { throwIfNoEntry: false });
  if (!entry) return null;
  const own = entry.isFile() ? followPointer(root, '.git') : join(root, '.git');
  const common = followPointer(own, 'commondir');
  if (!existsSync(join(own, 'HEAD')) || !existsSync(join(common, 'objects'))) return null;
  return { root, own: realpathSync(own), common: realpathSync(common) };
}

/** The repository that holds a folder. The search ends below any of `ceilings`. */
export function locateRepository(folder: string, ceilings: string[] = []): RepositoryPlace | null {
  for (let root = realpathSync(folder); root !== '/' && !ceilings.includes(root); root = dirname(root)) {
    const place = repositoryAt(root);
    if (place) return place;
  }
  return null;
}

/** A repository's folder of objects, and those that it borrows from in turn. */
export function objectFoldersOf(common: string): string[] {
  const folders = [realpathSync(join(common, 'objects'))];
  for (const folder of folders) {
    const lines = readGitFile(folder, 'info/alternates').split('\n');
    const named = lines.filter((line) => line && !line.startsWith('#')).map((line) => resolve(folder, line));
    const fresh = named.filter((path) => existsSync(join(path, 'pack')) && !folders.includes(path));
    folders.push(...fresh.slice(0, MAX_OBJECT_FOLDERS - folders.length));
  }
  return folders;
}

/** The commit that a clone has checked out; `null` if its files do not say. */
export function headOfClone(root: string): string | null {
  let value = readGitLine(root, '.git/HEAD');
  if (value.startsWith('ref: refs/')) {
    const name = value.slice('ref: '.length);
    const packed = (): string[] => readGitFile(root, '.git/packed-refs').split('\n');
    value = readGitFile(root, `.git/${name}`) || (packed().find((line) => line.endsWith(` ${name}`)) ?? '');
  }
  return /^([0-9a-f]{64}|[0-9a-f]{40})\b/.exec(value)?.[0] ?? null;
}

export function tipsOfClone(root: string): Map<string, string> {
  const packed = readGitFile(root, '.git/packed-refs').matchAll(/(?<![^\n])(\w+) (refs\/(?:heads\/[^\n]+|stash))\n/g);
  const tips = new Map([...packed].map(([, commit = '', name = '']) => [name, commit]));
  const branches = new GuardedFolder(root).within('.git/refs/heads', 'existing', (cwd) => [
    ...new Bun.Glob('**').scanSync({ cwd, followSymlinks: false }),
  ]);
  for (const name of ['refs/stash', ...(branches ?? []).map((branch) => `refs/heads/${branch}`)]) {
    const commit = readGitFile(root, `.git/${name}`).trim();
    if (commit) tips.set(name, commit);
  }
  return new Map([...tips].filter(([, commit]) => /^[0-9a-f]{40,64}$/.test(commit)));
}

/** During a rebase or a bisection git does not list a branch as checked out, and yet counts on finding it unmoved. */
export function isLeftForAWhile(common: string, branch: string): boolean {
  const linked = join(common, 'worktrees');
  const folders = [common, ...(existsSync(linked) ? readdirSync(linked) : []).map((name) => join(linked, name))];
  const files = ['rebase-merge/head-name', 'rebase-apply/head-name', 'rebase-merge/update-refs', 'BISECT_START'];
  const named = folders.flatMap((folder) => files.flatMap((name) => readGitFile(folder, name).split('\n')));
  return named.includes(`refs/heads/${branch}`) || named.includes(branch);
}
