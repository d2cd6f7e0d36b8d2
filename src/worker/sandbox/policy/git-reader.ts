/**
 * Asks git about a repository through a stand-in for its git folder. That has the repository's data and none of its
 * configuration, so nothing that an agent wrote can make git run a program.
 */
import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { formatGitConfig, readGitConfig, readSmallFile } from './git-config.ts';
import type { GitLayout } from './git-layout.ts';
import { entryAt } from './paths.ts';
import { stateFolder } from './state-folder.ts';

const TIMEOUT_MS = 30_000;
const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;
const SHARED_DATA = ['objects', 'refs', 'packed-refs', 'reftable', 'shallow', 'worktrees', 'info'];
const FORMAT_KEY = /^(extensions\.(objectformat|refstorage)|core\.(autocrlf|eol|filemode|symlinks))$/;

/** `ask` throws if git fails. */
export type GitReader = Disposable & {
  ask(words: string[], input?: string): string;
  /** Git follows no link to reflogs, so they are copied, and only when needed. */
  addReflogs(): void;
};

export function openGitReader({ tree, own, common }: GitLayout): GitReader {
  using cleanup = new DisposableStack();
  mkdirSync(stateFolder('git'), { recursive: true, mode: 0o700 });
  const standIn = mkdtempSync(join(stateFolder('git'), 'reader-'));
  cleanup.defer(() => rmSync(standIn, { recursive: true, force: true }));
  const indexes = readdirSync(own).filter((name) => name === 'index' || name.startsWith('sharedindex.'));
  for (const name of indexes) symlinkSync(join(own, name), join(standIn, name));
  for (const name of SHARED_DATA) symlinkSync(join(common, name), join(standIn, name));
  writeFileSync(join(standIn, 'HEAD'), readSmallFile(join(own, 'HEAD')) ?? '');
  const format = readGitConfig(join(common, 'config'))?.filter(({ key }) => FORMAT_KEY.test(key)) ?? [];
  const version = { key: 'core.repositoryformatversion', value: '1' };
  writeFileSync(join(standIn, 'config'), formatGitConfig([version, ...format]));

  const env = {
    PATH: process.env.PATH,
    GIT_DIR: standIn,
    GIT_WORK_TREE: tree,
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_LITERAL_PATHSPECS: '1',
    GIT_NO_REPLACE_OBJECTS: '1',
    GIT_OPTIONAL_LOCKS: '0',
  };
  const limits = { timeout: TIMEOUT_MS, maxBuffer: MAX_OUTPUT_BYTES };
  const ask = (words: string[], input = ''): string => {
    const result = spawnSync('git', words, { cwd: '/', env, input, encoding: 'utf8', ...limits });
    if (result.error) throw result.error;
    if (result.status !== 0) throw new Error(result.stderr.trim().split('\n', 1)[0]);
    return result.stdout;
  };
  const addReflogs = (): void => {
    const logs = join(common, 'logs');
    if (entryAt(logs)?.isDirectory()) cpSync(logs, join(standIn, 'logs'), { recursive: true });
  };
  const kept = cleanup.move();
  return { ask, addReflogs, [Symbol.dispose]: () => kept.dispose() };
}

/** Whether git would take it for a repository. */
export function isRepository({ own, common }: GitLayout): boolean {
  return [join(own, 'HEAD'), join(common, 'objects')].every((path) => entryAt(path));
}

/** Changes when the file does, or the list of a folder's names. Empty if there is none. */
export function changeStamp(path: string): string {
  const stats = entryAt(path);
  return stats ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : '';
}
