import * as fs from 'node:fs';
import { join } from 'node:path';
import { writeAtomically } from '../../system/files.ts';

/** Finishes a replacement that a crash cut off between its two renames. */
export function recoverDirectory(path: string): void {
  if (!fs.existsSync(path) && fs.existsSync(`${path}.previous`)) fs.renameSync(`${path}.previous`, path);
}

/** Replaces some files of a directory, all or none. Its other files stay. */
export function replaceTogether(path: string, files: Record<string, string>): void {
  const [next, previous] = [`${path}.next`, `${path}.previous`];
  const remove = (leftover: string): void => fs.rmSync(leftover, { recursive: true, force: true });
  recoverDirectory(path);
  remove(next);
  remove(previous);
  try {
    if (fs.existsSync(path)) fs.cpSync(path, next, { recursive: true, verbatimSymlinks: true });
    for (const [name, text] of Object.entries(files)) {
      // Writing through a link would change a file outside the copy.
      remove(join(next, name));
      writeAtomically(join(next, name), text);
    }
    if (fs.existsSync(path)) fs.renameSync(path, previous);
    fs.renameSync(next, path);
  } finally {
    recoverDirectory(path);
    remove(next);
  }
  remove(previous);
}
