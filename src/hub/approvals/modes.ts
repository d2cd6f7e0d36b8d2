import type { ConfirmMode } from '../../../protocol/content.ts';
import { isStricter, mayHaveUnder } from '../../../protocol/modes.ts';
import { isOpen } from '../../../protocol/requests.ts';
import { HubError } from '../../system/errors.ts';
import { attribution } from '../access/actor.ts';
import { ancestorsOf, familyOf } from '../sessions/family.ts';
import type { Log } from '../sessions/log.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import type { AuditRows } from '../store/audit-rows.ts';
import type { Write, Writer } from '../store/writer.ts';

/** Approve mode is never inherited: a person chose it for one agent. */
export function modeOfNewChild(parent: ConfirmMode): ConfirmMode {
  return parent === 'approve' ? 'ask' : parent;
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
  constructor(private readonly options: { sessions: Sessions; log: Log; writer: Writer; audit: AuditRows }) {
    for (const session of options.sessions.subagents()) {
      const parent = this.#parentMode(session);
      if (parent && !mayHaveUnder(parent, session.record.confirmMode)) this.set(session, parent);
    }
  }

  /** Why the session's family rules a mode out; `null` if it does not. */
  whyTooLoose(session: SessionState, mode: ConfirmMode): string | null {
    const parent = this.#parentMode(session);
    if (!parent || mayHaveUnder(parent, mode)) return null;
    return `a subagent is never looser than its parent, whose mode is ${parent}; change the parent's mode first`;
  }

  /** Refuses a mode that the session cannot have. */
  check(session: SessionState, mode: ConfirmMode): void {
    const tooLoose = this.whyTooLoose(session, mode);
    if (tooLoose !== null) throw new HubError('invalid_arguments', tooLoose);
    const { abilities } = session.record;
    if (mode !== 'auto' || abilities?.sandbox.available !== false) return;
    const why = `${abilities.sandbox.reason} (a worker checks this when it starts)`;
    throw new HubError('unsupported_operation', `there is no Auto mode in session "${session.id}": ${why}`);
  }

  /** Call it before the session's own change is committed, which then takes these along. */
  bindDescendants(session: SessionState, mode: ConfirmMode): void {
    const { sessions } = this.options;
    if (mode === session.record.confirmMode) return;
    for (const each of sessions.subagents()) {
      const isLooser = isStricter(mode, each.record.confirmMode);
      if (isLooser && ancestorsOf(sessions, each).includes(session)) this.#store(each, mode);
    }
  }

  /** The log entry and the audit record of a change, to be committed in the same step as the session's new mode. */
  writesFor(session: SessionState, mode: ConfirmMode): Write[] {
    const { sessions, log, audit } = this.options;
    const previous = session.record.confirmMode;
    if (mode === previous) return [];
    const at = Date.now();
    const family = familyOf(sessions, session);
    const who = attribution();
    const record: Write = {
      apply: () => audit.add({ type: 'mode', sessionId: session.id, family, mode, previous, ...who }, at),
    };
    return [log.prepare(session.key, { kind: 'mode', mode, ...who }, at), { ...record, synced: true }];
  }

  /** Stored with the next group commit, which holds the event that caused it. */
  set(session: SessionState, mode: ConfirmMode): void {
    this.bindDescendants(session, mode);
    this.#store(session, mode);
  }

  #parentMode(session: SessionState): ConfirmMode | undefined {
    return ancestorsOf(this.options.sessions, session).at(-1)?.record.confirmMode;
  }

  #store(session: SessionState, mode: ConfirmMode): void {
    const { sessions, writer } = this.options;
    for (const write of this.writesFor(session, mode)) writer.queue(write);
    sessions.update(session, { confirmMode: mode });
  }
}
