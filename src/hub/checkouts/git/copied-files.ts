/** The files that `.worktreeinclude` brought into a checkout. They are often secrets, so the hub passes none on. */
import { existsSync, readFileSync } from 'node:fs';
import { replaceFile } from '../../../system/replace-file.ts';
import type { CheckpointStore } from './checkpoint-store.ts';
import { nulSeparated, type RawPath } from './raw-paths.ts';

const LIST = 'copied-files';

export function copiedFilesOf(store: CheckpointStore): Set<RawPath> {
  const path = store.pathOf(LIST);
  return new Set(existsSync(path) ? readFileSync(path, 'latin1').split('\0').slice(0, -1) : []);
}

export function rememberCopied(store: CheckpointStore, paths: RawPath[]): void {
  if (paths.length === 0) return;
  const all = copiedFilesOf(store).union(new Set(paths));
  replaceFile(store.pathOf(LIST), nulSeparated(all), { like: { mode: 0o600 }, synced: true });
}

/** Those that any commit from `base` to `commit` adds, even if a later one removes them. */
export async function copiedInCommits(store: CheckpointStore, commit: string, base: string): Promise<RawPath[]> {
  const copied = copiedFilesOf(store);
  if (copied.size === 0) return [];
  const options = ['-c', '--root', '--format=', '--name-only', '-z', '--no-renames', '--diff-filter=A'];
  const added = await store.git.fields(['log', ...options, commit, `^${base}`, '--']);
  return [...copied.intersection(new Set(added))];
}
