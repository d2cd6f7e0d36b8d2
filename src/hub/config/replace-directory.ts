import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { GuardedFolder } from '../../system/guarded-folder.ts';
import { replaceUserFile } from '../../system/replace-file.ts';

/** Finishes a replacement that a crash cut off between its two renames. */
export function recoverDirectory(path: string): void {
  if (!fs.existsSync(path) && fs.existsSync(`${path}.previous`)) fs.renameSync(`${path}.previous`, path);
}

/** Copying a pipe or a device would read from it. */
function isCopyable(path: string): boolean {
  const found = fs.lstatSync(path);
  return found.isFile() || found.isDirectory() || found.isSymbolicLink();
}

/** Replaces some files of a directory, all or none. Its other files stay. No worker may be running in it. */
export function replaceTogether(path: string, files: Record<string, string>): void {
  const [next, previous] = [`${path}.next`, `${path}.previous`];
  const remove = (leftover: string): void => fs.rmSync(leftover, { recursive: true, force: true });
  recoverDirectory(path);
  new GuardedFolder(dirname(path)).within(basename(path), 'existing', () => {});
  remove(next);
  remove(previous);
  try {
    if (fs.existsSync(path)) fs.cpSync(path, next, { recursive: true, verbatimSymlinks: true, filter: isCopyable });
    for (const [name, text] of Object.entries(files)) {
      // Writing through a link would change a file outside the copy.
      remove(join(next, name));
      replaceUserFile(join(next, name), text);
    }
    if (fs.existsSync(path)) fs.renameSync(path, previous);
    fs.renameSync(next, path);
  } finally {
    recoverDirectory(path);
    remove(next);
  }
  remove(previous);
}
