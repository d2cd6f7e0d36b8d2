import { Database } from 'bun:sqlite';
import { chmodSync, existsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { errorMessage } from '../../../protocol/text.ts';
import type { ProcessRecord } from '../sessions/process-record.ts';
import { newSessionRecord, type SessionRecord } from '../sessions/session.ts';
import { examineDatabase, explainingFaults, openDatabase } from '../store/database.ts';
import { isOutOfSpace } from '../store/faults.ts';
import { checkWholeDatabase } from '../store/integrity.ts';
import { borrowReserveIfTight } from '../store/reserve.ts';
import { SessionRows } from '../store/session-rows.ts';
import { salvageDatabase } from './salvage.ts';

function disowned(process: ProcessRecord): ProcessRecord {
  const host = { pid: process.ref.host.pid, pidStartTime: null, bootId: 'backup', pidFile: null };
  return { ...process, ref: { kind: 'process', host } };
}

/**
 * A hub that starts on the copy finds what it would after a reboot: no worker on record is alive, and there are no
 * terminals. New tokens keep the original's workers from connecting to it. Returns the number of sessions.
 */
function disown(db: Database): number {
  const rows = new SessionRows(db);
  const sessions = rows.all();
  for (const row of sessions) {
    const record: SessionRecord = JSON.parse(row.record);
    const process = record.process && disowned(record.process);
    rows.update(row.key, { ...record, token: newSessionRecord({}).token, process, claim: null });
  }
  db.run("DELETE FROM tmux_servers; DELETE FROM meta WHERE name LIKE 'port.%'");
  return sessions.length;
}

function requireDatabase(path: string): void {
  // A stopped hub has left no index of the write-ahead log, and the first read makes one.
  const lacksIndex = existsSync(path) && !existsSync(`${path}-shm`);
  using _reserve = lacksIndex ? borrowReserveIfTight(dirname(path)) : null;
  if (explainingFaults(path, () => examineDatabase(path)) === 'existing') return;
  throw new Error(`there is no hub.db in ${dirname(path)}; name a hub's directory with --data-dir`);
}

function copyWhole(from: string, to: string): void {
  requireDatabase(from);
  using source = new Database(from, { readonly: true });
  source.run('PRAGMA busy_timeout = 5000');
  // A damaged database must not take the place of a good backup.
  explainingFaults(from, () => checkWholeDatabase(source));
  source.query('VACUUM INTO ?').run(to);
}

function copyReadable(from: string, to: string): string[] {
  if (!statSync(from, { throwIfNoEntry: false })?.size) requireDatabase(from);
  try {
    return salvageDatabase(from, to);
  } catch (cause) {
    if (isOutOfSpace(cause)) throw cause;
    throw new Error(`nothing can be salvaged from ${from}: ${errorMessage(cause)}`, { cause });
  }
}

export type DatabaseCopy = { sessions: number; damagedTables: string[] };

/** Copies the database as of one commit, without holding a running hub up. */
export function copyDatabase(from: string, to: string, { salvage }: { salvage: boolean }): DatabaseCopy {
  let damagedTables: string[] = [];
  if (salvage) damagedTables = copyReadable(from, to);
  else copyWhole(from, to);
  chmodSync(to, 0o600);
  using db = openDatabase(to);
  const sessions = db.transaction(() => disown(db))();
  db.run('PRAGMA wal_checkpoint(TRUNCATE)');
  return { sessions, damagedTables };
}
