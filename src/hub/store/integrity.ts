/** Looking for damage: a little at start, and everything in the background or on request. */
import type { Database } from 'bun:sqlite';
import { statSync } from 'node:fs';
import { dirname } from 'node:path';
import { DamageError } from './faults.ts';
import { fillReserve, freeBytes, RESERVE_BYTES } from './reserve.ts';
import type { Writer } from './writer.ts';

/** What a start reads whole anyway. None of them grows with the log. */
const START_TABLES = ['meta', 'sessions', 'progress', 'rules'];
/** A file of this size is read in less time than a thread takes to start. */
const SMALL_BYTES = 2 * 1024 * 1024;
const LOOK_MS = 1000;

const quickCheck = (argument: string): string =>
  `SELECT quick_check AS problem FROM pragma_quick_check(${argument}) WHERE quick_check != 'ok'`;
/** SQLite cannot tell that the last page of a long value was zeroed, but JSON text never holds a zero byte. */
const zeroedRows = (table: string, column: string): string =>
  `SELECT 'a row of ${table} is partly zeroed' AS problem FROM ${table} WHERE instr(CAST(${column} AS BLOB), x'00')`;

const START_CHECKS = [...START_TABLES.map((table) => quickCheck(`'${table}'`)), zeroedRows('sessions', 'record')];
const ALL_CHECKS = [
  quickCheck(''),
  zeroedRows('sessions', 'record'),
  zeroedRows('entries', 'body'),
  zeroedRows('audit', 'record'),
];

const THREAD_SOURCE = `
  import { Database } from 'bun:sqlite';
  self.onmessage = ({ data: { path, checks } }) => {
    try {
      using db = new Database(path, { readonly: true });
      postMessage({ problem: checks.map((check) => db.query(check).get()?.problem).find(Boolean) });
    } catch (error) {
      postMessage({ error: { message: error.message, code: error.code } });
    }
    process.exit();
  };`;

type ThreadReply = { problem?: string; error?: { message: string; code?: string } };

/** SQLite's report starts with a heading and may go on for a hundred lines. */
function damageFrom(report: string): DamageError {
  return new DamageError(report.split('\n').find((line) => !line.startsWith('***')));
}

function runChecks(db: Database, checks: string[]): void {
  for (const check of checks) {
    using statement = db.prepare<{ problem: string }, []>(check);
    const found = statement.get();
    if (found) throw damageFrom(found.problem);
  }
}

/** Throws on damage to what a start needs. */
export function checkStartTables(db: Database): void {
  runChecks(db, START_CHECKS);
}

/** Reads every page, and throws on damage. */
export function checkWholeDatabase(db: Database): void {
  runChecks(db, ALL_CHECKS);
}

/** Checks the whole database once after a start, and tops the reserve up whenever there is room again. */
export class StorageWatch {
  readonly #timer: Timer;
  readonly #dataDir: string;
  #thread: Worker | undefined;
  #checked = false;

  constructor(
    private readonly db: Database,
    private readonly writer: Writer,
    private readonly warn: (error: unknown) => void,
  ) {
    this.#dataDir = dirname(db.filename);
    fillReserve(this.#dataDir);
    this.#timer = setInterval(() => this.#look(), LOOK_MS).unref();
  }

  close(): void {
    clearInterval(this.#timer);
    this.#thread?.terminate();
  }

  #look(): void {
    if (this.writer.failure !== null) return;
    try {
      if (!this.#checked) this.#check();
      fillReserve(this.#dataDir);
    } catch (error) {
      clearInterval(this.#timer);
      this.#report(error);
    }
  }

  #check(): void {
    const isSmall = statSync(this.db.filename).size <= SMALL_BYTES;
    // A long read keeps the write-ahead log from being emptied, which pruning on a full disk depends on.
    if (!isSmall && freeBytes(this.#dataDir) < RESERVE_BYTES) return;
    this.#checked = true;
    if (isSmall) checkWholeDatabase(this.db);
    else this.#thread = this.#startThread();
  }

  #startThread(): Worker {
    const thread = new Worker(`data:text/javascript,${encodeURIComponent(THREAD_SOURCE)}`, { smol: true, ref: false });
    thread.onmessage = ({ data: { problem, error } }: MessageEvent<ThreadReply>) => {
      if (problem) this.#report(damageFrom(problem));
      if (error) this.#report(Object.assign(new Error(error.message), error));
    };
    thread.postMessage({ path: this.db.filename, checks: ALL_CHECKS });
    return thread;
  }

  #report(error: unknown): void {
    if (!this.writer.noticeDamage(error)) this.warn(error);
  }
}
