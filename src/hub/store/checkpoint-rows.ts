import type { Database } from 'bun:sqlite';

/** The checkpoints of sessions' files, and the commands of projects that a person has approved. Records are JSON. */
export class CheckpointRows {
  constructor(private readonly db: Database) {}

  /** Oldest first. */
  all(session: number): string[] {
    const sql = 'SELECT record FROM checkpoints WHERE session = ? ORDER BY id';
    return this.db
      .query<{ record: string }, [number]>(sql)
      .all(session)
      .map((row) => row.record);
  }

  latest(session: number): string | undefined {
    const sql = 'SELECT record FROM checkpoints WHERE session = ? ORDER BY id DESC LIMIT 1';
    return this.db.query<{ record: string }, [number]>(sql).get(session)?.record;
  }

  save(session: number, record: { id: string }): void {
    const insert = this.db.query('INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?)');
    insert.run(session, Number(record.id), JSON.stringify(record));
  }

  delete(session: number, id: string): void {
    this.db.query('DELETE FROM checkpoints WHERE session = ? AND id = ?').run(session, Number(id));
  }

  isApproved(repository: string, purpose: string, command: string): boolean {
    const sql = 'SELECT 1 FROM approved_commands WHERE repository = ? AND purpose = ? AND command = ?';
    return this.db.query(sql).get(repository, purpose, command) !== null;
  }

  approved(repository: string, purpose: string): string[] {
    const sql = 'SELECT command FROM approved_commands WHERE repository = ? AND purpose = ?';
    return this.db
      .query<{ command: string }, [string, string]>(sql)
      .all(repository, purpose)
      .map((row) => row.command);
  }

  approve(repository: string, purpose: string, command: string): void {
    this.db.query('INSERT OR IGNORE INTO approved_commands VALUES (?, ?, ?)').run(repository, purpose, command);
  }
}
