import type { Database } from 'bun:sqlite';
import type { AskedCall, AuditBody, Delivery } from '../../protocol/approvals.ts';

export type DecisionRecord = Extract<AuditBody, { type: 'decision' }>;
type Row = { record: string; delivery: Delivery };

function readDecision(row: Row): DecisionRecord {
  return { ...JSON.parse(row.record), delivery: row.delivery };
}

/** The audit trail, and the prompts that are not in it yet. */
export class AuditRows {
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
        JSON.stringify(body),
      );
    if (decision) this.db.query('DELETE FROM open_prompts WHERE id = ?').run(decision.id);
  }

  setDelivery(approvalId: string, delivery: Delivery): void {
    this.db.query('UPDATE audit SET delivery = ? WHERE approval_id = ?').run(delivery, approvalId);
  }

  decision(approvalId: string): DecisionRecord | undefined {
    const row = this.db
      .query<Row, [string]>('SELECT record, delivery FROM audit WHERE approval_id = ?')
      .get(approvalId);
    return row ? readDecision(row) : undefined;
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
