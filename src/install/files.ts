import {
  closeSync,
  fchmodSync,
  fsyncSync,
  lstatSync,
  openSync,
  renameSync,
  rmSync,
  type Stats,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { systemCode } from '../system/errors.ts';

/** What is at `path` itself, without following a final symlink. */
export function entryAt(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (systemCode(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** Flushes a file, or a directory's list of names, to the disk. */
export function flush(path: string): void {
  const fd = openSync(path, 'r');
  try {
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}

/** A rename that survives a power cut once it has returned. */
export function move(from: string, to: string): void {
  renameSync(from, to);
  for (const directory of new Set([dirname(from), dirname(to)])) flush(directory);
}

/** A reader sees the old file or the whole new one. */
export function replaceFile(path: string, text: string, mode: number): void {
  const staged = `${path}.${crypto.randomUUID()}.tmp`;
  const fd = openSync(staged, 'wx', 0o600);
  try {
    writeFileSync(fd, text);
    fchmodSync(fd, mode);
    fsyncSync(fd);
    move(staged, path);
  } catch (error) {
    rmSync(staged, { force: true });
    throw error;
  } finally {
    closeSync(fd);
  }
}
