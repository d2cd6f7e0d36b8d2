import type { Database } from 'bun:sqlite';

/** For each session, as JSON: its last landing, and the step that a kill must not cut in half. */
export class LandingRows {
  constructor(private readonly db: Database) {}

  get(session: number): string | undefined {
    return this.db.query<{ record: string }, [number]>('SELECT record FROM landings WHERE session = ?').get(session)
      ?.record;
  }

  save(session: number, record: object): void {
    this.db.query('INSERT OR REPLACE INTO landings VALUES (?, ?)').run(session, JSON.stringify(record));
  }
}
