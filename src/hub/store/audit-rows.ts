import type { Database } from 'bun:sqlite';
import type { AskedCall, AuditBody, AuditFilter, AuditRecord, Delivery } from '../../../protocol/approvals.ts';
import { Signal } from '../../system/signal.ts';

export type DecisionRecord = Extract<AuditBody, { type: 'decision' }>;
type Row = { record: string; delivery: Delivery };

/** Each filter's test, with its value as the one parameter. */
const CONDITIONS: Record<keyof AuditFilter, string> = {
  // Only a subagent's record has a family, and only those are parsed for one.
  sessionId: `? IN (SELECT session_id UNION ALL
                    SELECT value FROM json_each(iif(session_id GLOB 'subagent-*', record, '{}'), '$.family'))`,
  type: 'type = ?',
  decision: "record ->> '$.decision' = ?",
  access: "iif(record ->> '$.decision' = 'approved', coalesce(record ->> '$.access', 'full'), NULL) = ?",
  by: "record ->> '$.decidedBy.by' = ?",
  delivery: 'delivery = ?',
  ruleId: "? IN (SELECT value FROM json_each(record, '$.decidedBy.ruleIds') UNION SELECT record ->> '$.rule.id')",
  text: `EXISTS (SELECT 1 FROM json_tree(json_extract(record, '$.call.name', '$.call.arguments', '$.reason',
           '$.rule.tool', '$.rule.commandPrefix', '$.rule.pathPrefix', '$.rule.host', '$.rule.workspace',
           '$.mode', '$.action', '$.subject', '$.actor.name', '$.decidedBy.actor.name')) WHERE atom GLOB ?)`,
  since: 'at >= ?',
  until: 'at < ?',
};

/** A GLOB pattern for text that holds this in any case. SQLite's own `lower` and `LIKE` know only ASCII. */
function anyCasePattern(text: string): string {
  const choices = [...text].map((char) => {
    const forms = new Set([char, char.toLowerCase(), char.toUpperCase()].filter((form) => [...form].length === 1));
    return forms.size > 1 || '*?['.includes(char) ? `[${[...forms].join('')}]` : char;
  });
  return `*${choices.join('')}*`;
}

function readDecision(row: Row): DecisionRecord {
  return { ...JSON.parse(row.record), delivery: row.delivery };
}

/** The audit trail, and the prompts that are not in it yet. */
export class AuditRows {
  /** Notified inside the transaction that adds a record or settles a delivery. */
  readonly changed = new Signal();

  constructor(private readonly db: Database) {}

  add(body: AuditBody, at: number): void {
    const decision = body.type === 'decision' ? body : undefined;
    this.db
      .query('INSERT INTO audit (at, type, session_id, approval_id, delivery, record) VALUES (?, ?, ?, ?, ?, ?)')
      .run(
        at,
        body.type,
        body.sessionId ?? null,
        decision?.id ?? null,
        decision?.delivery ?? null,
        JSON.stringify({ ...body, family: body.family?.length ? body.family : undefined }),
      );
    if (decision) this.db.query('DELETE FROM open_prompts WHERE id = ?').run(decision.id);
    this.changed.notify();
  }

  setDelivery(approvalId: string, delivery: Delivery): void {
    this.db.query('UPDATE audit SET delivery = ? WHERE approval_id = ?').run(delivery, approvalId);
    this.changed.notify();
  }

  decision(approvalId: string): DecisionRecord | undefined {
    const row = this.db
      .query<Row, [string]>('SELECT record, delivery FROM audit WHERE approval_id = ?')
      .get(approvalId);
    return row ? readDecision(row) : undefined;
  }

  lastPosition(): number {
    return this.db.query<{ last: number | null }, []>('SELECT max(position) AS last FROM audit').get()?.last ?? 0;
  }

  /** The matching records from one position to another, both included, in that direction. */
  *between(from: number, to: number, filter: AuditFilter): Generator<{ record: AuditRecord; bytes: number }> {
    const given = Object.entries(CONDITIONS).flatMap(([name, sql]) => {
      const value = filter[name as keyof AuditFilter];
      if (value === undefined || value === '') return [];
      return { sql, value: name === 'text' ? anyCasePattern(String(value)) : value };
    });
    using rows = this.db.prepare<Row & { position: number; at: number }, (string | number)[]>(
      `SELECT position, at, record, delivery FROM audit
       WHERE ${['position BETWEEN ? AND ?', ...given.map(({ sql }) => sql)].join(' AND ')}
       ORDER BY position ${from < to ? 'ASC' : 'DESC'}`,
    );
    const values = [Math.min(from, to), Math.max(from, to), ...given.map(({ value }) => value)];
    for (const { position, at, record, delivery } of rows.iterate(...values)) {
      yield { record: { position, at, ...JSON.parse(record), ...(delivery && { delivery }) }, bytes: record.length };
    }
  }

  undeliveredPositions(): number[] {
    const rows = this.db.query<{ position: number }, []>("SELECT position FROM audit WHERE delivery = 'pending'").all();
    return rows.map(({ position }) => position);
  }

  undelivered(): DecisionRecord[] {
    return this.db
      .query<Row, []>("SELECT record, delivery FROM audit WHERE delivery = 'pending'")
      .all()
      .map(readDecision);
  }

  addOpenPrompt(asked: AskedCall): void {
    this.db.query('INSERT INTO open_prompts VALUES (?, ?)').run(asked.id, JSON.stringify(asked));
  }

  openPrompts(): AskedCall[] {
    const rows = this.db.query<{ record: string }, []>('SELECT record FROM open_prompts').all();
    return rows.map((row) => JSON.parse(row.record));
  }
}
