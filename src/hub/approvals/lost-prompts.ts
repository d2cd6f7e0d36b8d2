import type { Verdict } from '../../../protocol/approvals.ts';
import type { Confirmation } from '../link/confirmation-socket.ts';
import type { SessionState } from '../sessions/session.ts';
import { callKey, denial, EXPIRED, type OpenPrompt } from './open-prompt.ts';

/** The worker's clock starts first, so a socket lost this close to our deadline ran out of time. */
export const DEADLINE_SLACK_MS = 1000;

/** What goes on record for a prompt that ends without an answer. */
export class LostPrompts {
  readonly #cancelledRuns = new WeakMap<SessionState, string>();
  readonly #retired = new WeakMap<SessionState, Map<string, Verdict>>();

  expectCancel(session: SessionState, runId: string): void {
    this.#cancelledRuns.set(session, runId);
  }

  /** Why its worker has dropped it. */
  verdictOn({ session, asked, deadlineAt, ending }: OpenPrompt): Verdict {
    if (ending) return ending;
    if (session.record.process?.state === 'stopping') return denial('stop', 'the session was stopped');
    if (this.#cancelledRuns.get(session) === asked.runId) return denial('cancel', 'the run was cancelled');
    const hasExpired = Date.now() >= deadlineAt - DEADLINE_SLACK_MS;
    return hasExpired ? EXPIRED : denial('disconnect', 'the worker withdrew the request');
  }

  noteRetired({ session, request }: OpenPrompt, verdict: Verdict): void {
    const retired = this.#retired.get(session) ?? new Map<string, Verdict>();
    this.#retired.set(session, retired.set(callKey(request), verdict));
  }

  /** A worker asks again when its socket closes. What was retired gets the same denial, and no second record. */
  retiredAs(session: SessionState, request: Confirmation): Verdict | undefined {
    return this.#retired.get(session)?.get(callKey(request));
  }
}
