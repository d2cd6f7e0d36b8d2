import type { Database } from 'bun:sqlite';

export type SessionRow = { key: number; id: string; record: string; progress: string | null };

export class SessionRows {
  constructor(private readonly db: Database) {}

  all(): SessionRow[] {
    return this.db
      .query<SessionRow, []>(
        'SELECT key, id, s.record, p.record AS progress FROM sessions s LEFT JOIN progress p ON p.session = key ORDER BY key',
      )
      .all();
  }

  /** Returns the new session's key. */
  insert(id: string, record: object): number {
    const insert = this.db.query('INSERT INTO sessions (id, record) VALUES (?, ?)');
    return Number(insert.run(id, JSON.stringify(record)).lastInsertRowid);
  }

  update(key: number, record: object): void {
    this.db.query('UPDATE sessions SET record = ? WHERE key = ?').run(JSON.stringify(record), key);
  }

  saveProgress(key: number, progress: object): void {
    this.db.query('INSERT OR REPLACE INTO progress VALUES (?, ?)').run(key, JSON.stringify(progress));
  }

  /** Returns whether there were any. */
  deleteOldestEntries(key: number, count: number): boolean {
    const oldest = 'SELECT cursor FROM entries WHERE session = ? ORDER BY cursor LIMIT ?';
    return this.db.query(`DELETE FROM entries WHERE cursor IN (${oldest})`).run(key, count).changes > 0;
  }

  delete(key: number): void {
    this.db.query('DELETE FROM entries WHERE session = ?').run(key);
    this.db.query('DELETE FROM progress WHERE session = ?').run(key);
    this.db.query('DELETE FROM sessions WHERE key = ?').run(key);
  }
}
