import type { Database } from 'bun:sqlite';

/** A table of JSON records by id, all of which their owner holds in memory. */
export class RecordRows {
  constructor(
    private readonly db: Database,
    private readonly table: 'tokens' | 'channels' | 'deliveries' | 'push_keys',
  ) {}

  /** Oldest first. */
  all(): string[] {
    const rows = this.db.query<{ record: string }, []>(`SELECT record FROM ${this.table} ORDER BY rowid`).all();
    return rows.map((row) => row.record);
  }

  save(record: { id: string }): void {
    this.db
      .query(`INSERT INTO ${this.table} VALUES (?, ?) ON CONFLICT DO UPDATE SET record = excluded.record`)
      .run(record.id, JSON.stringify(record));
  }

  /** Unlike `save`, it never brings back a record that was deleted meanwhile. */
  update(record: { id: string }): void {
    this.db.query(`UPDATE ${this.table} SET record = ? WHERE id = ?`).run(JSON.stringify(record), record.id);
  }

  delete(id: string): void {
    this.db.query(`DELETE FROM ${this.table} WHERE id = ?`).run(id);
  }
}
