import { dlopen } from 'bun:ffi';
import { mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';

const LOCK_EX = 2;
const LOCK_NB = 4;

/**
 * Holds `session.lock` until this process ends. It uses flock, because a record lock (SQLite's kind) would be lost
 * as soon as a reading tool opened and closed the same file.
 */
export function lockSession(directory: string): void {
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  const path = join(directory, 'session.lock');
  const libc = dlopen(process.platform === 'darwin' ? 'libSystem.B.dylib' : 'libc.so.6', {
    flock: { args: ['i32', 'i32'], returns: 'i32' },
  });
  if (libc.symbols.flock(openSync(path, 'a', 0o600), LOCK_EX | LOCK_NB) !== 0) {
    throw new Error(`${path} is locked: another worker is running this session. Stop that one first`);
  }
}
