import { Database } from 'bun:sqlite';
import { systemCode } from './errors.ts';

/**
 * Takes an exclusive lock that dies with this process and is not inherited by its children. SQLite's file lock has
 * those properties on every platform that it runs on. Returns the release function, or `null` if the lock is held.
 */
export function tryLock(path: string): (() => void) | null {
  const file = new Database(path, { create: true });
  try {
    file.run('PRAGMA journal_mode = MEMORY');
    file.run('BEGIN EXCLUSIVE');
    return () => file.close();
  } catch (error) {
    file.close();
    if (systemCode(error) === 'SQLITE_BUSY') return null;
    throw error;
  }
}
