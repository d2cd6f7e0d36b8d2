import { mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { tryFlock } from '../../system/libc.ts';

/**
 * Holds `session.lock` until this process ends. It uses flock, because a record lock (SQLite's kind) would be lost
 * as soon as a reading tool opened and closed the same file.
 */
export function lockSession(directory: string): void {
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  const path = join(directory, 'session.lock');
  if (!tryFlock(openSync(path, 'a', 0o600))) {
    throw new Error(`${path} is locked: another worker is running this session. Stop that one first`);
  }
}
