import type { Database } from 'bun:sqlite';

export class RuleRows {
  constructor(private readonly db: Database) {}

  /** Oldest first. */
  all(): string[] {
    const rows = this.db.query<{ record: string }, []>('SELECT record FROM rules ORDER BY rowid').all();
    return rows.map((row) => row.record);
  }

  /** `session` is the key of the session whose deletion takes the rule along. */
  insert(id: string, session: number | null, record: object): void {
    this.db.query('INSERT INTO rules VALUES (?, ?, ?)').run(id, session, JSON.stringify(record));
  }

  update(id: string, record: object): void {
    this.db.query('UPDATE rules SET record = ? WHERE id = ?').run(JSON.stringify(record), id);
  }

  delete(id: string): void {
    this.db.query('DELETE FROM rules WHERE id = ?').run(id);
  }
}
