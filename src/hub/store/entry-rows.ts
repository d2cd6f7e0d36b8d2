import type { Database, Statement } from 'bun:sqlite';
import type { Entry } from '../../../protocol/entries.ts';
import { DamageError } from './faults.ts';

/** `body` is the JSON of an `EntryBody`. */
export type StoredEntry = { cursor: number; at: number; body: string };
export type ReadLimit = { entries: number; bytes: number };
/** Both ends are excluded. */
export type CursorRange = { after: number; before: number };

const SELECT = 'SELECT cursor, at, body FROM entries WHERE session = ? AND cursor > ? AND cursor < ? ORDER BY cursor';

export function parseEntry({ cursor, at, body }: StoredEntry): Entry {
  return { cursor, at, ...JSON.parse(body) };
}

export class EntryRows {
  readonly #insert: Statement;

  constructor(private readonly db: Database) {
    this.#insert = db.query('INSERT INTO entries VALUES (?, ?, ?, ?)');
  }

  insert(cursor: number, session: number, at: number, body: string): void {
    this.#insert.run(cursor, session, at, body);
  }

  /** Reads from one end of the range until a limit is met, but always at least one entry. Oldest first. */
  read(session: number, range: CursorRange, from: 'oldest' | 'newest', limit: ReadLimit): Entry[] {
    return this.readStored(session, range, from, limit).map(parseEntry);
  }

  readStored(session: number, range: CursorRange, from: 'oldest' | 'newest', limit: ReadLimit): StoredEntry[] {
    // A statement of its own, since leaving the loop early would leave a shared one in mid-read.
    using rows = this.db.prepare<StoredEntry, number[]>(`${SELECT} ${from === 'oldest' ? 'ASC' : 'DESC'} LIMIT ?`);
    const entries: StoredEntry[] = [];
    let bytes = 0;
    for (const row of rows.iterate(session, range.after, range.before, limit.entries)) {
      // SQLite itself does not notice that the last page of a long entry was zeroed.
      if (row.body.endsWith('\0')) throw new DamageError(`entry ${row.cursor} is partly zeroed`);
      bytes += Buffer.byteLength(row.body);
      if (bytes > limit.bytes && entries.length > 0) break;
      entries.push(row);
    }
    return from === 'oldest' ? entries : entries.reverse();
  }

  /** The session's first and last cursors, or zeros. */
  bounds(session: number): { first: number; last: number } {
    const query = this.db.query<{ first: number | null; last: number | null }, [number]>(
      `SELECT (SELECT min(cursor) FROM entries WHERE session = ?1) AS first,
              (SELECT max(cursor) FROM entries WHERE session = ?1) AS last`,
    );
    const row = query.get(session);
    return { first: row?.first ?? 0, last: row?.last ?? 0 };
  }
}
