import { existsSync, lstatSync, type Stats } from 'node:fs';
import { dirname } from 'node:path';
import { realPath } from '../../../system/real-path.ts';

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

/** Those that exist, as real paths. Resolving one that does not is slow. */
export function existingPaths(paths: string[]): string[] {
  return paths.filter((path) => existsSync(path)).map((path) => realPath(path));
}

/** Tells a file from one that later takes its name, and perhaps its number. */
export function fileIdentity({ ino, birthtimeMs }: Stats): string {
  return `${ino}@${birthtimeMs}`;
}
