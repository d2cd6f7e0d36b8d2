import type { ConfirmMode } from '../../../protocol/content.ts';
import { isOpen } from '../../../protocol/requests.ts';
import type { Log } from '../sessions/log.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import type { AuditRows } from '../store/audit-rows.ts';
import type { Write, Writer } from '../store/writer.ts';

const STRICTNESS: Record<ConfirmMode, number> = { approve: 0, ask: 1, deny: 2 };

export function isStricter(mode: ConfirmMode, than: ConfirmMode): boolean {
  return STRICTNESS[mode] > STRICTNESS[than];
}

/** A confirmation can overtake its run's admission, so a run not yet seen gets the strictest mode it may have. */
export function modeOfRun({ record, live, requests }: SessionState, runId: string): ConfirmMode {
  if (runId === live.activeRunId) return record.confirmMode;
  return requests
    .flatMap((request) => (isOpen(request) && request.confirmMode) || [])
    .reduce((strictest, mode) => (isStricter(mode, strictest) ? mode : strictest), record.confirmMode);
}

/** Puts changes of a session's confirmation mode on the record. Prompts that are already open stay with the person. */
export class Modes {
  constructor(private readonly options: { sessions: Sessions; log: Log; writer: Writer; audit: AuditRows }) {}

  /** The log entry and the audit record of a change, to be committed in the same step as the session's new mode. */
  writesFor(session: SessionState, mode: ConfirmMode): Write[] {
    const { log, audit } = this.options;
    const previous = session.record.confirmMode;
    if (mode === previous) return [];
    const at = Date.now();
    const record: Write = { apply: () => audit.add({ type: 'mode', sessionId: session.id, mode, previous }, at) };
    return [log.prepare(session.key, { kind: 'mode', mode }, at), { ...record, synced: true }];
  }

  /** Stored with the next group commit, which holds the event that caused it. */
  set(session: SessionState, mode: ConfirmMode): void {
    const { sessions, writer } = this.options;
    for (const write of this.writesFor(session, mode)) writer.queue(write);
    sessions.update(session, { confirmMode: mode });
  }
}
