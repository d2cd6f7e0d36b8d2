import type { Database } from 'bun:sqlite';
import type { TokenTotals } from '../../../protocol/search.ts';

/** `cost` is JSON for a model's response, and `null` for any other entry. */
export type EntrySize = { cursor: number; at: number; bytes: number; cost: string | null };

const BATCH_ENTRIES = 500;
const BATCH_BYTES = 2 * 1024 * 1024;

/** What entries weigh, and their removal. */
export class UsageRows {
  constructor(private readonly db: Database) {}

  /** The next few entries above `after`, oldest first. */
  sizes(session: number, after: number): EntrySize[] {
    using rows = this.db.prepare<EntrySize, number[]>(
      `SELECT cursor, at, octet_length(body) AS bytes,
              iif(body ->> '$.event' = 'model_response', coalesce(body -> '$.data.cost', 'null'), NULL) AS cost
       FROM entries WHERE session = ? AND cursor > ? ORDER BY cursor LIMIT ${BATCH_ENTRIES}`,
    );
    const sizes: EntrySize[] = [];
    let bytes = 0;
    for (const row of rows.iterate(session, after)) {
      sizes.push(row);
      bytes += row.bytes;
      if (bytes > BATCH_BYTES) break;
    }
    return sizes;
  }

  /** Where the run began: its input, or failing that its first event. */
  runStart(session: number, runId: string): number | undefined {
    const first = this.db
      .query<{ cursor: number; request: string }, [number, string]>(
        `SELECT cursor, body ->> '$.requestId' AS request FROM entries
         WHERE session = ? AND body ->> '$.runId' = ? AND body ->> '$.event' = 'input_admitted'
         ORDER BY cursor DESC LIMIT 1`,
      )
      .get(session, runId);
    if (!first) return undefined;
    const input = this.db
      .query<{ cursor: number }, [number, number, string]>(
        `SELECT cursor FROM (SELECT cursor, body FROM entries WHERE session = ? AND cursor < ?
                             ORDER BY cursor DESC LIMIT ${BATCH_ENTRIES})
         WHERE body ->> '$.kind' = 'input' AND body ->> '$.requestId' = ?`,
      )
      .get(session, first.cursor, first.request);
    return (input ?? first).cursor;
  }

  prunedTokens(session: number): TokenTotals | undefined {
    const row = this.db.query<{ tokens: string }, [number]>('SELECT tokens FROM pruned WHERE session = ?').get(session);
    return row ? JSON.parse(row.tokens) : undefined;
  }

  /** `tokens` are those of everything pruned so far. */
  prune(session: number, through: number, tokens: TokenTotals): void {
    this.db.query('DELETE FROM entries WHERE session = ? AND cursor <= ?').run(session, through);
    this.db.query('INSERT OR REPLACE INTO pruned VALUES (?, ?)').run(session, JSON.stringify(tokens));
  }
}
