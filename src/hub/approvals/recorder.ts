import type { AskedCall, Delivery, Verdict } from '../../../protocol/approvals.ts';
import { attribution } from '../access/actor.ts';
import { familyOf } from '../sessions/family.ts';
import type { Log } from '../sessions/log.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import type { AuditRows, DecisionRecord } from '../store/audit-rows.ts';
import type { Write, Writer } from '../store/writer.ts';

export type RecorderOptions = { sessions: Sessions; log: Log; writer: Writer; audit: AuditRows };

/** Writes each step of an approval to the session's log and the audit trail, in one transaction. */
export class ApprovalRecorder {
  constructor(private readonly options: RecorderOptions) {}

  /** After a crash, unconfirmed decisions may not have arrived. */
  recover(): void {
    const { sessions, audit } = this.options;
    for (const { id, sessionId } of audit.undelivered()) this.delivery(sessions.find(sessionId), id, 'unknown');
  }

  /** Throws if the prompt could not be stored. */
  commitAsked(session: SessionState, asked: AskedCall): void {
    const { sessions, log, writer, audit } = this.options;
    const entry = log.prepare(session.key, { ...entryFields(asked), state: 'asked' });
    const { cursor } = log;
    writer.commit({ apply: () => audit.addOpenPrompt(asked) }, entry);
    sessions.callAttention(session, cursor);
  }

  /** Throws if the decision could not be stored. */
  commitDecision(session: SessionState, asked: AskedCall, verdict: Verdict): void {
    this.options.writer.commit(...this.#decisionWrites(session, asked, verdict, 'pending'));
  }

  /** For denials that need not wait for the disk. */
  queueDecision(session: SessionState | undefined, asked: AskedCall, verdict: Verdict, delivery: Delivery): void {
    for (const write of this.#decisionWrites(session, asked, verdict, delivery)) this.options.writer.queue(write);
  }

  delivery(
    session: SessionState | undefined,
    approvalId: string,
    delivery: 'delivered' | 'unknown' | 'not-sent',
  ): void {
    const { sessions, writer, audit } = this.options;
    writer.queue({ apply: () => audit.setDelivery(approvalId, delivery) });
    if (session) sessions.append(session, { kind: 'delivery', approvalId, delivery });
  }

  /** A remote tool's denial is its result, which the worker puts in the log. */
  queueRemoteDenial(session: SessionState, asked: AskedCall, verdict: Verdict): void {
    this.options.writer.queue(this.#auditWrite(session, { ...asked, ...verdict, delivery: 'delivered' }, Date.now()));
  }

  #auditWrite(session: SessionState | undefined, record: Omit<DecisionRecord, 'type'>, at: number): Write {
    const { sessions, audit } = this.options;
    const family = session ? familyOf(sessions, session) : [];
    return { apply: () => audit.add({ type: 'decision', ...record, family }, at) };
  }

  #decisionWrites(session: SessionState | undefined, asked: AskedCall, given: Verdict, delivery: Delivery): Write[] {
    const { by } = given.decidedBy;
    const verdict = by === 'operator' ? { ...given, decidedBy: { by, ...attribution() } } : given;
    const { log } = this.options;
    const at = Date.now();
    const writes = [this.#auditWrite(session, { ...asked, ...verdict, delivery }, at)];
    if (session && !session.deleted) {
      writes.push(log.prepare(session.key, { ...entryFields(asked), state: 'decided', ...verdict }, at));
    }
    return writes;
  }
}

function entryFields({ id, workerId, runId, call }: AskedCall) {
  return { kind: 'approval', approvalId: id, workerId, runId, call } as const;
}
