import { existsSync, lstatSync, readdirSync, rmdirSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { replacePrivateFile } from '../../system/replace-file.ts';
import { renderSnapshot } from './markdown.ts';
import type { SavedState } from './snapshot.ts';

const ARCHIVE_NAME = /^\d{20}-\d{8}T\d{6}Z-[\w-]+$/;

/** Oldest first. */
function archiveNames(directory: string): string[] {
  if (!existsSync(directory)) return [];
  return readdirSync(directory, { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && ARCHIVE_NAME.test(entry.name))
    .map((entry) => entry.name)
    .sort();
}

/** Returns the path of the new `state.md`. */
export function writeArchive(directory: string, snapshot: SavedState, runId: string): string {
  const ordinal = BigInt(archiveNames(directory).at(-1)?.slice(0, 20) ?? 0) + 1n;
  const time = new Date().toISOString().replace(/[-:]|\.\d+/g, '');
  const path = join(directory, `${String(ordinal).padStart(20, '0')}-${time}-${runId}`, 'state.md');
  replacePrivateFile(path, renderSnapshot(snapshot));
  return path;
}

/** Removes the oldest archives beyond `limit` (0 keeps all), except those in `keep`, and never a foreign file. */
export function pruneArchives(
  directory: string,
  limit: number,
  keep: (string | undefined)[],
): { removed_archives: number; removed_bytes: number } {
  const removed = { removed_archives: 0, removed_bytes: 0 };
  if (limit === 0) return removed;
  const folders = archiveNames(directory)
    .map((name) => join(directory, name))
    .filter((folder) => existsSync(join(folder, 'state.md')));
  for (const folder of folders) {
    if (folders.length - removed.removed_archives <= limit) break;
    const file = join(folder, 'state.md');
    if (keep.includes(file)) continue;
    removed.removed_bytes += lstatSync(file).size;
    unlinkSync(file);
    removed.removed_archives += 1;
    if (readdirSync(folder).length === 0) rmdirSync(folder);
  }
  return removed;
}
