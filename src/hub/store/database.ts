import { Database } from 'bun:sqlite';
import { closeSync, existsSync, openSync } from 'node:fs';
import { errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import { MIGRATIONS } from './migrations.ts';

function versionOf(db: Database): number {
  return db.query<{ user_version: number }, []>('PRAGMA user_version').get()?.user_version ?? 0;
}

/** Looks before anything is written, so a file that is refused stays as it was. */
export function checkExisting(path: string, known: number): void {
  using db = new Database(path, { readonly: true });
  const version = versionOf(db);
  if (version > known) {
    throw new Error(`it has format ${version} and this version reads up to ${known}; upgrade simplex-hub`);
  }
  if (version === 0 && db.query('SELECT 1 FROM sqlite_schema').get()) throw new Error('it is not a hub database');
}

/** Opens `hub.db`, creating or migrating it. A corrupt or newer file is an error and is left unchanged. */
export function openDatabase(path: string, migrations: readonly string[] = MIGRATIONS): Database {
  try {
    if (existsSync(path)) checkExisting(path, migrations.length);
    // It holds session tokens. SQLite gives its side files the mode of the main one.
    else closeSync(openSync(path, 'wx', 0o600));
    const db = new Database(path, { strict: true });
    // Takes effect only on a new file; it lets a prune give space back without rewriting everything.
    if (versionOf(db) === 0) db.run('PRAGMA auto_vacuum = INCREMENTAL');
    db.run('PRAGMA journal_mode = WAL');
    // A commit survives the death of the process at once, and a power cut from the next checkpoint on.
    db.run('PRAGMA synchronous = NORMAL');
    // Deleted text is overwritten, not only unlinked.
    db.run('PRAGMA secure_delete = ON');
    // `Checkpoints` does the regular work; this only bounds the log, at 64 MiB, when writes never pause.
    db.run('PRAGMA wal_autocheckpoint = 16384');
    db.run('PRAGMA journal_size_limit = 75497472');
    for (let version = versionOf(db); version < migrations.length; version++) {
      db.transaction(() => db.run(`${migrations[version]} PRAGMA user_version = ${version + 1};`))();
    }
    return db;
  } catch (cause) {
    throw new HubError('storage_error', `cannot open ${path}: ${errorMessage(cause)}`, { cause });
  }
}
