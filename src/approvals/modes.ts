import type { ConfirmMode } from '../../protocol/content.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import type { AuditRows } from '../store/audit-rows.ts';
import type { Writer } from '../store/writer.ts';

/** Changes a session's confirmation mode, on the record. Prompts that are already open stay with the person. */
export class Modes {
  constructor(
    private readonly sessions: Sessions,
    private readonly writer: Writer,
    private readonly audit: AuditRows,
  ) {}

  set(session: SessionState, mode: ConfirmMode): void {
    const previous = session.record.confirmMode;
    if (mode === previous) return;
    const at = Date.now();
    this.sessions.update(session, { confirmMode: mode });
    this.sessions.append(session, { kind: 'mode', mode });
    this.writer.queue({ apply: () => this.audit.add({ type: 'mode', sessionId: session.id, mode, previous }, at) });
    this.writer.flush();
  }
}
