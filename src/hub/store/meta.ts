import type { Database } from 'bun:sqlite';

/** Single values that belong to the hub as a whole. */
export class Meta {
  constructor(private readonly db: Database) {}

  getNumber(name: string): number | undefined {
    const row = this.db.query<{ value: string }, [string]>('SELECT value FROM meta WHERE name = ?').get(name);
    return row ? Number(row.value) : undefined;
  }

  setNumber(name: string, value: number): void {
    this.db.query('INSERT OR REPLACE INTO meta VALUES (?, ?)').run(name, String(value));
  }
}
