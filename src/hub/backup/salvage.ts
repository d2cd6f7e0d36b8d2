/** Reads what it can of a damaged database into a new one. */
import { Database, type SQLQueryBindings } from 'bun:sqlite';
import * as fs from 'node:fs';
import { isDamage } from '../store/faults.ts';
import { MIGRATIONS } from '../store/migrations.ts';

/** Past damage, each try skips this share of the distance covered, so it overshoots the next good row by no more. */
const SKIP_SHARE = 0.01;

const HEADER = { bytes: 100, pageBytesAt: 16, pagesAt: 28 };

type Table = { name: string; withoutRowid: number };

const hasZeroedText = (row: unknown[]): boolean =>
  row.some((value) => typeof value === 'string' && value.includes('\0'));

/** SQLite reads nothing of a file that is shorter than its header says, so the missing pages are made zeroed ones. */
function openPaddedCopy(from: string, to: string): Database {
  fs.copyFileSync(from, to);
  if (fs.existsSync(`${from}-wal`)) fs.copyFileSync(`${from}-wal`, `${to}-wal`);
  const header = Buffer.alloc(HEADER.bytes);
  const file = fs.openSync(to, 'r');
  fs.readSync(file, header);
  fs.closeSync(file);
  const { size } = fs.statSync(to);
  const pageBytes = header.readUInt16BE(HEADER.pageBytesAt);
  const statedBytes = pageBytes * header.readUInt32BE(HEADER.pagesAt);
  if (header.toString().startsWith('SQLite format 3') && size < statedBytes) {
    fs.truncateSync(to, size - (size % pageBytes));
    fs.truncateSync(to, statedBytes);
  }
  return new Database(to, { readonly: true });
}

/** Returns whether every row could be read. */
function copyRows(source: Database, target: Database, { name, withoutRowid }: Table): boolean {
  const columns = target.query(`SELECT * FROM "${name}"`).columnNames;
  using insert = target.prepare(`INSERT OR IGNORE INTO "${name}" VALUES (${columns.map(() => '?').join()})`);
  const query = withoutRowid
    ? `SELECT 0 AS _row, * FROM "${name}" WHERE ? = 0`
    : `SELECT rowid AS _row, * FROM "${name}" WHERE rowid >= ? ORDER BY rowid`;
  let isWhole = true;
  let next = 0;
  for (let skipped = 0; next + skipped < Number.MAX_SAFE_INTEGER; skipped += 1 + Math.floor(skipped * SKIP_SHARE)) {
    try {
      using rows = source.prepare<Record<string, SQLQueryBindings>, [number]>(query);
      for (const row of rows.iterate(next + skipped)) {
        const values = columns.map((column) => row[column] ?? null);
        if (hasZeroedText(values)) isWhole = false;
        else insert.run(...values);
        next = Number(row._row) + 1;
        skipped = 0;
      }
      return isWhole;
    } catch (error) {
      if (!isDamage(error)) throw error;
      isWhole = false;
    }
  }
  return false;
}

/** Drops what belonged to lost sessions, whose keys will be used again, and has the search index built anew. */
function mend(target: Database, tables: Table[]): void {
  target.run("DELETE FROM meta WHERE name = 'search'");
  target.run(`INSERT OR REPLACE INTO meta SELECT 'cursor', CAST(max(
    coalesce((SELECT max(cursor) FROM entries), 0),
    coalesce((SELECT CAST(value AS INTEGER) FROM meta WHERE name = 'cursor'), 0)) AS TEXT)`);
  for (const { name } of tables) {
    if (!target.query(`SELECT * FROM "${name}"`).columnNames.includes('session')) continue;
    target.run(`DELETE FROM "${name}" WHERE session IS NOT NULL AND session NOT IN (SELECT key FROM sessions)`);
  }
}

/** Returns the names of the tables that lost rows. */
export function salvageDatabase(from: string, to: string): string[] {
  // Under the prefix of side files, which stay out of the archive.
  using source = openPaddedCopy(from, `${to}-damaged`);
  const version = Number(source.query('PRAGMA user_version').values()[0]?.[0]);
  if (version < 1 || version > MIGRATIONS.length) throw new Error(`it has format ${version}, which cannot be salvaged`);
  using target = new Database(to);
  target.run(`PRAGMA auto_vacuum = INCREMENTAL; ${MIGRATIONS.slice(0, version).join('')}`);
  target.run(`PRAGMA user_version = ${version}`);
  const tables = target
    .query<Table, []>(
      `SELECT name, wr AS withoutRowid FROM pragma_table_list
       WHERE schema = 'main' AND type = 'table' AND name NOT LIKE 'sqlite%'`,
    )
    .all();
  return target.transaction(() => {
    const damaged = tables.filter((table) => !copyRows(source, target, table));
    mend(target, tables);
    return damaged.map(({ name }) => name);
  })();
}
