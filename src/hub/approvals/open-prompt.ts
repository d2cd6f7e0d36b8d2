/** A question while it waits for its answer. */
import type { Approval, AskedCall, Decider, Verdict } from '../../../protocol/approvals.ts';
import type { CallAccess } from '../../../protocol/confinement.ts';
import { HubError } from '../../system/errors.ts';
import type { Confirmation } from '../link/confirmation-socket.ts';
import type { SessionState } from '../sessions/session.ts';
import { grantedAccess, type Referral } from './policy.ts';

export type OpenPrompt = {
  session: SessionState;
  request: Confirmation;
  asked: AskedCall;
  state: Approval['state'];
  deadlineAt: number;
  workspace: string | null;
  referral: Referral;
  /** Why its worker is about to drop it. */
  ending?: Verdict;
  /** Ends the identity hold, then the wait for a person. */
  timer: Timer;
  unlisten: () => void;
  /** For a question of the hub's own. */
  onVerdict?: (verdict: Verdict) => void;
  /** How the hub will run a command of its own, where that is settled. */
  access?: CallAccess;
};

export function denial(by: Exclude<Decider['by'], 'rule'>, reason: string): Verdict {
  return { decision: 'denied', reason, decidedBy: { by } };
}

export const HUB_STOPPED = denial('shutdown', 'the hub stopped');
export const EXPIRED = denial('deadline', 'nobody decided in time');
export const RUN_OVER = denial('identity', "the subagent's run is no longer known to be active");
export const UNRECORDED = denial('storage', 'the hub cannot write to its database, and approves nothing unrecorded');

/** A routine call that waits for its worker to be known is no question to anyone. */
export function isShown({ state, request }: OpenPrompt): boolean {
  return state === 'pending' || !request.facts?.routine;
}

/** Stays the same when a worker asks again, which its confirmation's id does not. */
export function callKey({ runId, call }: Confirmation): string {
  return JSON.stringify([runId, call.id]);
}

export function chosenAccess({ asked, request, access }: OpenPrompt, chosen: CallAccess | undefined): CallAccess {
  const granted = access ?? grantedAccess(asked.call, request.facts);
  if (chosen !== 'confined' || granted === 'confined') return granted;
  if (request.facts?.confinable) return 'confined';
  throw new HubError('invalid_arguments', 'this call cannot run confined; approve it with full access, or deny it');
}

export function approvalOf(prompt: OpenPrompt, family: string[]): Approval {
  const { request, asked, workspace, state, deadlineAt, referral } = prompt;
  const { facts, questions } = request;
  const access = prompt.access ?? grantedAccess(asked.call, facts);
  return { ...asked, family, facts, questions, workspace, access, state, deadlineAt, ...referral };
}

/** Stands in for a worker's socket when the hub itself asks. */
export function hubRequest(
  ids: Pick<Confirmation, 'workerId' | 'runId' | 'confirmationId'>,
  call: Confirmation['call'],
  remainingMs: number,
): Confirmation {
  return {
    ...ids,
    call,
    facts: null,
    remainingMs,
    answer: (_, settled) => settled('delivered'),
    abandon() {},
    onLost() {},
  };
}
