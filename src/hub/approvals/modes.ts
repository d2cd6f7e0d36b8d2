import type { ConfirmMode } from '../../../protocol/content.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import type { AuditRows } from '../store/audit-rows.ts';
import type { Writer } from '../store/writer.ts';

const STRICTNESS: Record<ConfirmMode, number> = { approve: 0, ask: 1, deny: 2 };

export function isStricter(mode: ConfirmMode, than: ConfirmMode): boolean {
  return STRICTNESS[mode] > STRICTNESS[than];
}

/** A confirmation can overtake its run's admission, so a run not yet seen gets the strictest mode it may have. */
export function modeOfRun({ record, live }: SessionState, runId: string): ConfirmMode {
  if (runId === live.activeRunId) return record.confirmMode;
  return record.requests
    .flatMap(({ state, confirmMode }) => (confirmMode && (state === 'sent' || state === 'unknown') ? confirmMode : []))
    .reduce((strictest, mode) => (isStricter(mode, strictest) ? mode : strictest), record.confirmMode);
}

/** Changes a session's confirmation mode, on the record. Prompts that are already open stay with the person. */
export class Modes {
  constructor(
    private readonly sessions: Sessions,
    private readonly writer: Writer,
    private readonly audit: AuditRows,
  ) {}

  /** An operator's choice, which also overrules any looser mode that waits with an earlier message. */
  choose(session: SessionState, mode: ConfirmMode): void {
    for (const request of session.record.requests) {
      if (request.confirmMode && isStricter(mode, request.confirmMode)) request.confirmMode = undefined;
    }
    this.sessions.update(session, {});
    this.set(session, mode);
    this.writer.flush();
  }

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
