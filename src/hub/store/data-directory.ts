/** Whether a data directory can be used, and whether it is new. Nothing here opens the database. */
import { accessSync, constants, existsSync, mkdirSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { errorMessage } from '../../../protocol/text.ts';
import { HubError, systemCode } from '../../system/errors.ts';
import { isDirectory } from '../../system/files.ts';

const WRITTEN_FILES = ['hub.db', 'hub.db-wal', 'hub.db-shm', 'hub.lock', 'hub.reserve'];
/** Made only by a hub that had its database. */
const LATE_TRACES = ['hub.reserve', 'hub.address.json'];
/** Made by every such hub, but also by a person who prepares a directory, or by the original hub. */
const SHARED_TRACES = ['configs', 'sessions', 'panel.token'];

const CAUSES: Record<string, string> = {
  EACCES: 'permission denied',
  EPERM: 'permission denied',
  EROFS: 'the file system is read-only',
  ENOSPC: 'the disk is full',
  EDQUOT: 'the disk quota is used up',
  ENOTDIR: 'a part of its path is a file',
};

/** A first start builds the database under this name, from before it takes the lock until it is whole. */
export function unfinishedDatabasePath(path: string): string {
  return `${path}.new`;
}

/** Throws unless this user can write to the folder, and to the hub's files in it. */
export function requireWritable(folder: string): void {
  accessSync(folder, constants.R_OK | constants.W_OK | constants.X_OK);
  for (const path of WRITTEN_FILES.map((name) => join(folder, name))) {
    if (existsSync(path)) accessSync(path, constants.R_OK | constants.W_OK);
  }
}

/** The path that a file operation failed on, with the cause in plain words. */
export function describeRefusal(error: unknown): string {
  const cause = CAUSES[systemCode(error) ?? ''];
  return cause && error instanceof Error && 'path' in error ? `${error.path}: ${cause}` : errorMessage(error);
}

/** Creates the directory if need be, and returns its real path. */
export function prepareDataDirectory(dataDir: string): string {
  try {
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
    requireWritable(dataDir);
    return realpathSync(dataDir);
  } catch (cause) {
    const message = `cannot write to ${describeRefusal(cause)}. Make it writable, or give another --data-dir`;
    throw new HubError('storage_error', message, { cause });
  }
}

/** The name of something that shows that a hub has had a database here, if anything does. */
export function traceOfUse(dataDir: string): string | undefined {
  const has = (name: string): boolean => existsSync(join(dataDir, name));
  const sessions = join(dataDir, 'sessions');
  if (!has('hub.json') && isDirectory(sessions) && readdirSync(sessions).length > 0) return 'sessions/';
  const late = LATE_TRACES.find(has);
  if (late) return late;
  // SQLite would delete a write-ahead log whose database is gone.
  if (has('hub.db-wal') && !statSync(join(dataDir, 'hub.db'), { throwIfNoEntry: false })?.size) return 'hub.db-wal';
  const isFirstStart = has(unfinishedDatabasePath('hub.db'));
  return has('hub.lock') && !isFirstStart ? SHARED_TRACES.find(has) : undefined;
}
