import type { Database, SQLQueryBindings } from 'bun:sqlite';
import type { Entry } from '../../../protocol/entries.ts';
import { Meta } from './meta.ts';

type Row = { cursor: number; at: number; body: string; sessionId: string };
export type FoundEntry = { sessionId: string; entry: Entry };

const COLUMNS = 'cursor, at, body, sessions.id AS sessionId';
const SESSIONS = 'CROSS JOIN sessions ON key = session';
/** Pages written or moved by one step of tidying. */
const STEP_PAGES = 64;

/** The full-text index over entries, whose rowid is the cursor. A trigger removes an entry's row along with it. */
export class SearchRows {
  readonly #meta: Meta;

  constructor(private readonly db: Database) {
    this.#meta = new Meta(db);
  }

  /** The cursor up to which entries are indexed. */
  position(): number {
    return this.#meta.getNumber('search') ?? 0;
  }

  /** Whether a session was deleted and its traces are still to be cleared away. */
  isUntidy(): boolean {
    return this.#meta.getNumber('untidy') === 1;
  }

  setUntidy(untidy: boolean): void {
    this.#meta.setNumber('untidy', Number(untidy));
  }

  /** Indexes the entries that follow, in one transaction, until `isOver`. Returns the new position. */
  advance(textOf: (entry: Entry) => string, isOver: () => boolean): number {
    return this.db.transaction(() => {
      let position = this.position();
      const unindexed = `SELECT ${COLUMNS} FROM entries ${SESSIONS} WHERE cursor > ? ORDER BY cursor`;
      let isAtEnd = true;
      for (const { entry } of this.#read(unindexed, position)) {
        const text = textOf(entry);
        if (text) this.db.query('INSERT INTO search (rowid, text) VALUES (?, ?)').run(entry.cursor, text);
        position = entry.cursor;
        isAtEnd = !isOver();
        if (!isAtEnd) break;
      }
      // The newest entries may have been deleted.
      if (isAtEnd) position = Math.max(position, this.#meta.getNumber('cursor') ?? 0);
      this.#meta.setNumber('search', position);
      return position;
    })();
  }

  /** Indexed entries below `before` that may match, newest first. Without an expression, that is all of them. */
  candidates(expression: string | null, before: number, session: number | undefined): Generator<FoundEntry> {
    const where = ['search.rowid < ?', expression && 'search MATCH ?', session !== undefined && 'session = ?'];
    return this.#read(
      `SELECT ${COLUMNS} FROM search CROSS JOIN entries ON cursor = search.rowid ${SESSIONS}
       WHERE ${where.filter(Boolean).join(' AND ')} ORDER BY search.rowid DESC`,
      before,
      ...[expression ?? [], session ?? []].flat(),
    );
  }

  /** Deleting only marks an entry's row. This rewrites a part of the index without such rows; false when done. */
  compactStep(isFirst: boolean): boolean {
    const changes = (): number => this.db.query<{ n: number }, []>('SELECT total_changes() AS n').get()?.n ?? 0;
    const before = changes();
    // A negative count starts a merge of everything, and a positive one carries it on.
    this.db.run(`INSERT INTO search (search, rank) VALUES ('merge', ${isFirst ? -STEP_PAGES : STEP_PAGES})`);
    return changes() - before > 1;
  }

  /** Cuts some unused pages off the database; false when none are left. */
  vacuumStep(): boolean {
    const free = this.#pragma('freelist_count');
    this.db.query(`PRAGMA incremental_vacuum(${4 * STEP_PAGES})`).all();
    return this.#pragma('freelist_count') < free;
  }

  /** Empties the write-ahead log, which is when the files shrink. False while another connection is in the way. */
  truncateLog(): boolean {
    return this.#pragma('wal_checkpoint(TRUNCATE)') === 0;
  }

  databaseBytes(): number {
    return this.#pragma('page_count') * this.#pragma('page_size');
  }

  #pragma(name: string): number {
    return Number(this.db.query(`PRAGMA ${name}`).values()[0]?.[0]);
  }

  *#read(sql: string, ...values: SQLQueryBindings[]): Generator<FoundEntry> {
    using rows = this.db.prepare<Row, SQLQueryBindings[]>(sql);
    for (const { cursor, at, body, sessionId } of rows.iterate(...values)) {
      yield { sessionId, entry: { cursor, at, ...JSON.parse(body) } };
    }
  }
}
