import type { Database, Statement } from 'bun:sqlite';

export type SessionRow = { key: number; id: string; record: string; progress: string | null };

export class SessionRows {
  readonly #saveProgress: Statement;

  constructor(private readonly db: Database) {
    // Unlike a replacement, an update overwrites the row where it lies.
    this.#saveProgress = db.query('INSERT INTO progress VALUES (?1, ?2) ON CONFLICT DO UPDATE SET record = ?2');
  }

  all(): SessionRow[] {
    return [...this.each()];
  }

  /** Oldest first. */
  *each(): Generator<SessionRow> {
    using rows = this.db.prepare<SessionRow, []>(
      'SELECT key, id, s.record, p.record AS progress FROM sessions s LEFT JOIN progress p ON p.session = key ORDER BY key',
    );
    yield* rows.iterate();
  }

  count(): number {
    return Number(this.db.query('SELECT count(*) FROM sessions').values()[0]?.[0]);
  }

  /** The keys of those with an open request, a landing under way, or a branch that is behind its checkpoints. */
  withUnfinishedRows(): Set<number> {
    using keys = this.db.prepare<{ session: number }, []>(`
      SELECT session FROM requests WHERE open = 1
      UNION SELECT session FROM landings WHERE NOT json_valid(record) OR record ->> '$.step' IS NOT NULL
      UNION SELECT key FROM sessions WHERE json_valid(record) AND record ->> '$.checkout.path' IS NOT NULL
        AND record ->> '$.tracking.keptUp' IS NOT (
          SELECT iif(json_valid(record), record ->> '$.commit', NULL) FROM checkpoints
          WHERE session = key ORDER BY id DESC LIMIT 1)`);
    return new Set(keys.all().map(({ session }) => session));
  }

  record(key: number): string | undefined {
    return this.db.query<{ record: string }, [number]>('SELECT record FROM sessions WHERE key = ?').get(key)?.record;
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
    this.#saveProgress.run(key, JSON.stringify(progress));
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
