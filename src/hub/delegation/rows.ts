import type { Database } from 'bun:sqlite';
import type { Entry } from '../../../protocol/entries.ts';
import type { JsonObject } from '../../../protocol/json.ts';
import { parseEntry, type StoredEntry } from '../store/entry-rows.ts';

export type Receipt = { key: string; digest: string; at: number; result: JsonObject };

export class DelegationRows {
  constructor(private readonly db: Database) {}

  receipt(caller: number, key: string): Receipt | undefined {
    const row = this.db
      .query<{ digest: string; at: number; result: string }, [number, string]>(
        'SELECT digest, at, result FROM receipts WHERE caller = ? AND key = ?',
      )
      .get(caller, key);
    return row ? { ...row, key, result: JSON.parse(row.result) } : undefined;
  }

  /** Also drops every lapsed receipt, and the caller's oldest beyond `keep`. */
  addReceipt(caller: number, { key, digest, at, result }: Receipt, limit: { keep: number; lapsedAt: number }): void {
    this.db.query('DELETE FROM receipts WHERE at <= ?').run(limit.lapsedAt);
    this.db.query('INSERT INTO receipts VALUES (?, ?, ?, ?, ?)').run(caller, key, digest, at, JSON.stringify(result));
    this.db
      .query(
        `DELETE FROM receipts WHERE rowid IN
           (SELECT rowid FROM receipts WHERE caller = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)`,
      )
      .run(caller, limit.keep);
  }

  addPrimary(session: number, { cursor, at, body }: StoredEntry): void {
    this.db.query('INSERT INTO primary_entries VALUES (?, ?, ?, ?)').run(cursor, session, at, body);
  }

  primary(session: number): Entry[] {
    return this.db
      .query<StoredEntry, [number]>('SELECT cursor, at, body FROM primary_entries WHERE session = ? ORDER BY cursor')
      .all(session)
      .map(parseEntry);
  }

  /** The newest cursor that must go for the primary conversation to fit in `maxBytes`, or `null` if it fits. */
  overflow(session: number, maxBytes: number): number | null {
    const query = this.db.query<{ cursor: number | null }, [number, number]>(
      `SELECT max(cursor) AS cursor FROM
         (SELECT cursor, sum(octet_length(body)) OVER (ORDER BY cursor DESC) AS held
          FROM primary_entries WHERE session = ?)
       WHERE held > ?`,
    );
    return query.get(session, maxBytes)?.cursor ?? null;
  }

  trim(session: number, through: number): void {
    this.db.query('DELETE FROM primary_entries WHERE session = ? AND cursor <= ?').run(session, through);
  }
}
