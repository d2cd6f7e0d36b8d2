import { Database } from 'bun:sqlite';
import { closeSync, existsSync, fsyncSync, openSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import { traceOfUse, unfinishedDatabasePath } from './data-directory.ts';
import { DamageError, describeFullDisk, isDamage, isOutOfSpace, WAY_BACK } from './faults.ts';
import { checkStartTables } from './integrity.ts';
import { MIGRATIONS } from './migrations.ts';

// The default of 20 is fewer than one run uses, and each statement beyond it would be compiled again at every use.
Database.MAX_QUERY_CACHE_SIZE = 200;

/** 64 MiB. */
export const LOG_LIMIT_PAGES = 16_384;

/** `new`: no hub has had a database here. */
export type DatabaseState = 'new' | 'existing';
export type DatabaseFault = { problem: string; fix: string };

class Refusal extends Error {
  constructor(readonly fault: DatabaseFault) {
    super(fault.problem);
  }
}

function pragma(db: Database, name: string): number {
  return Number(db.query(`PRAGMA ${name}`).values()[0]?.[0]);
}

/** The search index deletes rows from a contentless table, which older versions cannot. */
const OLDEST_SQLITE = '3.43.0';

function sqliteVersion(): string {
  using db = new Database(':memory:');
  return String(db.query('SELECT sqlite_version()').values()[0]?.[0]);
}

/** On macOS, Bun uses the system's library. */
export function requireRecentSqlite(version: string = sqliteVersion()): void {
  if (version.localeCompare(OLDEST_SQLITE, 'en', { numeric: true }) >= 0) return;
  throw new Refusal({
    problem: `this system has SQLite ${version}, and the hub needs ${OLDEST_SQLITE} or newer`,
    fix: 'update macOS, or run the hub in a container',
  });
}

function requireUnused(path: string, state: 'missing' | 'empty'): 'new' {
  const trace = traceOfUse(dirname(path));
  if (trace === undefined) return 'new';
  throw new Refusal({
    problem: `it is ${state}, though ${trace} shows that the directory has been used`,
    fix: 'put the file back, or move the directory aside and then unpack a backup in its place or start empty',
  });
}

const sizeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

/** Looks before anything is written, so a file that is refused stays as it was. */
export function examineDatabase(path: string, check = checkStartTables, known = MIGRATIONS.length): DatabaseState {
  requireRecentSqlite();
  if (sizeOf(path) === 0) return requireUnused(path, existsSync(path) ? 'empty' : 'missing');
  using db = new Database(path, { readonly: true });
  // A running hub keeps others out for a moment when it starts its log over.
  db.run('PRAGMA busy_timeout = 5000');
  const version = pragma(db, 'user_version');
  if (version > known) {
    const problem = `it has format ${version} and this version reads up to ${known}`;
    throw new Refusal({ problem, fix: 'upgrade simplex-hub' });
  }
  if (version === 0 && db.query('SELECT 1 FROM sqlite_schema').get()) {
    throw new Refusal({ problem: 'it is not a hub database', fix: 'give another --data-dir' });
  }
  if (version === 0) return requireUnused(path, 'empty');
  // SQLite misses a cut inside the last page. With a write-ahead log, that may be a checkpoint that ran out of space.
  const endsInsidePage = sizeOf(path) % pragma(db, 'page_size') !== 0;
  if (endsInsidePage && sizeOf(`${path}-wal`) === 0) throw new DamageError('its end is cut off');
  check(db);
  return 'existing';
}

/** What an error from examining or opening the database means to its owner. */
export function databaseFault(path: string, error: unknown): DatabaseFault {
  if (error instanceof Refusal) return error.fault;
  if (isDamage(error)) return { problem: `it is damaged (${errorMessage(error)})`, fix: WAY_BACK };
  return { problem: errorMessage(error), fix: `check the disk and your rights to ${dirname(path)}` };
}

/** Runs a step that opens the database, and turns its failure into one line that says what to do. */
export function explainingFaults<Result>(path: string, step: () => Result): Result {
  try {
    return step();
  } catch (cause) {
    const { problem, fix } = databaseFault(path, cause);
    const why = isOutOfSpace(cause) ? describeFullDisk(path) : `${problem}; ${fix}`;
    throw new HubError('storage_error', `cannot open ${path}: ${why}`, { cause });
  }
}

/** Call it before taking the directory's lock. It refuses a used directory without a database, and marks a new one. */
export function announceDatabase(path: string): void {
  explainingFaults(path, () => {
    if (sizeOf(path) > 0 || examineDatabase(path) === 'existing') return;
    // It will hold session tokens. SQLite gives its side files the mode of the main one.
    closeSync(openSync(unfinishedDatabasePath(path), 'a', 0o600));
  });
}

function migrate(db: Database, migrations: readonly string[]): void {
  for (let version = pragma(db, 'user_version'); version < migrations.length; version++) {
    db.transaction(() => db.run(`${migrations[version]} PRAGMA user_version = ${version + 1};`))();
  }
}

/** The file appears whole or not at all, so an empty one always means a loss. */
function createDatabase(path: string, migrations: readonly string[]): void {
  const unfinished = unfinishedDatabasePath(path);
  writeFileSync(unfinished, '', { mode: 0o600 });
  {
    using db = new Database(unfinished, { strict: true });
    // This takes effect only on a new file; it lets a prune give space back without rewriting everything.
    db.run('PRAGMA auto_vacuum = INCREMENTAL');
    db.run('PRAGMA journal_mode = MEMORY');
    db.transaction(() => migrate(db, migrations))();
  }
  for (const side of ['-wal', '-shm', '-journal']) rmSync(path + side, { force: true });
  renameSync(unfinished, path);
  const folder = openSync(dirname(path), 'r');
  fsyncSync(folder);
  closeSync(folder);
}

/** Opens `hub.db`, creating or migrating it. A lost, damaged or newer file is an error and is left unchanged. */
export function openDatabase(path: string, migrations: readonly string[] = MIGRATIONS): Database {
  return explainingFaults(path, () => {
    if (examineDatabase(path, checkStartTables, migrations.length) === 'new') createDatabase(path, migrations);
    else rmSync(unfinishedDatabasePath(path), { force: true });
    using onFailure = new DisposableStack();
    const db = onFailure.use(new Database(path, { strict: true }));
    if (db.query('PRAGMA journal_mode').values()[0]?.[0] !== 'wal') {
      // The switch rewrites only the header. A journal left by a kill would lock the next, read-only, look out.
      db.run('PRAGMA journal_mode = MEMORY');
      db.run('PRAGMA journal_mode = WAL');
    }
    // A trigger writes to the search index, which the default of macOS's library forbids.
    db.run('PRAGMA trusted_schema = ON');
    // A commit survives the death of the process at once, and a power cut from the next checkpoint on.
    db.run('PRAGMA synchronous = NORMAL');
    // Deleted text is overwritten, not only unlinked.
    db.run('PRAGMA secure_delete = ON');
    // `Checkpoints` does the regular work; this only bounds the log when writes never pause.
    db.run(`PRAGMA wal_autocheckpoint = ${LOG_LIMIT_PAGES}`);
    db.run('PRAGMA journal_size_limit = 75497472');
    migrate(db, migrations);
    onFailure.move();
    return db;
  });
}
