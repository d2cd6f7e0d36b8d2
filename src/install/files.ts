import { lstatSync, renameSync, type Stats } from 'node:fs';
import { dirname } from 'node:path';
import { systemCode } from '../system/errors.ts';
import { flushToDisk } from '../system/replace-file.ts';

/** What is at `path` itself, without following a final symlink. */
export function installedEntryAt(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (systemCode(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** A rename that survives a power cut once it has returned. */
export function move(from: string, to: string): void {
  renameSync(from, to);
  for (const directory of new Set([dirname(from), dirname(to)])) flushToDisk(directory);
}
