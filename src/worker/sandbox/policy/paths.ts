import { lstatSync, type Stats } from 'node:fs';
import { dirname } from 'node:path';

/** Both must be absolute and normal. A folder is within itself. */
export function liesWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder === '/' ? folder : `${folder}/`);
}

/** `path` and each folder above it, nearest first. */
export function lineageOf(path: string): string[] {
  return path === '/' ? [path] : [path, ...lineageOf(dirname(path))];
}

/** Follows no final link. What cannot be reached counts as absent. */
export function entryAt(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Tells a file from one that later takes its name, and perhaps its number. */
export function fileIdentity({ ino, birthtimeMs }: Stats): string {
  return `${ino}@${birthtimeMs}`;
}
