import type { Database } from 'bun:sqlite';

type Stored = { requestId: string; endedAt: number | null };

/** Requests, in the order in which they came. Records and inputs are JSON. */
export class RequestRows {
  constructor(private readonly db: Database) {}

  /** The open ones and the newest `ended` others, oldest first. */
  recent(session: number, ended: number): string[] {
    const query = this.db.query<{ record: string }, [number, number]>(
      `SELECT position, record FROM requests WHERE session = ?1 AND open = 1
       UNION ALL
       SELECT * FROM (SELECT position, record FROM requests WHERE session = ?1 AND open = 0
                      ORDER BY position DESC LIMIT ?2)
       ORDER BY position`,
    );
    return query.all(session, ended).map((row) => row.record);
  }

  firstId(session: number): string | undefined {
    // With the plus, the index of ids answers alone, and no record is read.
    const sql = 'SELECT id FROM requests WHERE session = ? ORDER BY +position LIMIT 1';
    return this.db.query<{ id: string }, [number]>(sql).get(session)?.id;
  }

  find(session: number, id: string): string | undefined {
    const sql = 'SELECT record FROM requests WHERE session = ? AND id = ?';
    return this.db.query<{ record: string }, [number, string]>(sql).get(session, id)?.record;
  }

  insert(session: number, record: Stored): void {
    this.db
      .query('INSERT INTO requests (session, id, open, record) VALUES (?, ?, 1, ?)')
      .run(session, record.requestId, JSON.stringify(record));
  }

  update(session: number, record: Stored): void {
    this.db
      .query('UPDATE requests SET open = ?, record = ? WHERE session = ? AND id = ?')
      .run(Number(record.endedAt === null), JSON.stringify(record), session, record.requestId);
  }

  input(session: number, id: string): string | undefined {
    const sql = 'SELECT input FROM request_inputs WHERE session = ? AND id = ?';
    return this.db.query<{ input: string }, [number, string]>(sql).get(session, id)?.input;
  }

  inputBytes(session: number): number {
    const sql = 'SELECT total(octet_length(input)) AS bytes FROM request_inputs WHERE session = ?';
    return this.db.query<{ bytes: number }, [number]>(sql).get(session)?.bytes ?? 0;
  }

  saveInput(session: number, id: string, input: string): void {
    this.db.query('INSERT OR REPLACE INTO request_inputs VALUES (?, ?, ?)').run(session, id, input);
  }

  deleteInput(session: number, id: string): void {
    this.db.query('DELETE FROM request_inputs WHERE session = ? AND id = ?').run(session, id);
  }
}
