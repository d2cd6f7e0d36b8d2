import { asString } from '../../protocol/json.ts';
import type { RequestView } from '../../protocol/requests.ts';
import type { Session, SessionStatus } from '../../protocol/session.ts';
import { sessionName } from '../../protocol/session-name.ts';

/** The hub's status, or something that matters more to a person. */
export type ShownState = SessionStatus | 'needs-you' | 'run-failed' | 'unfinished';

export const STATE_LABELS: Record<ShownState, string> = {
  'needs-you': 'Needs you',
  working: 'Working',
  idle: 'Ready',
  asleep: 'Asleep',
  starting: 'Starting',
  stopping: 'Stopping',
  disconnected: 'Disconnected',
  'run-failed': 'Run failed',
  unfinished: 'Unfinished',
  failed: 'Failed',
  stopped: 'Stopped',
};

/** Its worker ended by itself, with no error, before it had said anything. */
export function hasQuitAtStart({ status, process, lastEvent }: Session): boolean {
  return status === 'asleep' && process?.state === 'exited' && (lastEvent?.at ?? 0) < process.startedAt;
}

/** The request that a run took up last, compactions aside. A steering message overtakes those queued before it. */
export function lastRunOf({ requests }: Session): RequestView | undefined {
  return requests
    .filter(({ runId, operation }) => runId !== null && operation !== 'compact')
    .sort((a, b) => (a.settledAt ?? 0) - (b.settledAt ?? 0))
    .at(-1);
}

/** Its last run ended early, and not because a person cancelled it or stopped the session. */
function isUnfinished(session: Session): boolean {
  const run = lastRunOf(session);
  if (!run?.endedAt || run.status === 'completed' || session.parent || session.archived) return false;
  const isLandedSince = (session.checkout?.landed?.at ?? 0) > run.endedAt;
  return !isLandedSince && (run.status !== 'cancelled' || run.detail !== '');
}

/** The one word that a session's row and header show. */
export function sessionState(session: Session): ShownState {
  const { status } = session;
  const lifecycle = session.parent?.lifecycle;
  if (session.pendingApprovals > 0 || session.worker?.waitingForSpace) return 'needs-you';
  if (lifecycle === 'cleanup-pending' || session.worker?.storageFailed) return 'failed';
  if (hasQuitAtStart(session)) return 'failed';
  if (lifecycle === 'preparing') return 'starting';
  if (lifecycle === 'stopping' || lifecycle === 'stopped') return lifecycle;
  if (status !== 'idle' && status !== 'asleep') return status;
  if (session.lastRunFailed) return 'run-failed';
  return isUnfinished(session) ? 'unfinished' : status;
}

/** Nothing keeps its messages from running. Only for any other is `obstacleOf` loaded, and asked. */
export function isUnhindered(session: Session): boolean {
  const { status, hold, archived, worker, process, waitingForWorker } = session;
  const troubles = [hold, archived, waitingForWorker, worker?.storageFailed, worker?.waitingForSpace, process?.error];
  return (isAwake(session) || status === 'asleep') && !troubles.some(Boolean) && !hasQuitAtStart(session);
}

/** Only then can a question be put to its worker without waking one. */
export function isAwake({ status }: Session): boolean {
  return status === 'idle' || status === 'working';
}

/** A subagent keeps the name that its parent's calls use. */
export function sessionTitle({ id, title, parent }: Session): string {
  return (!parent && title) || sessionName(id);
}

/** The model that the next run asks for. */
export function modelInUse({ modelOptions, spec }: Session): string | undefined {
  return asString(modelOptions.model) || spec.model;
}

/** Who does the work, in a word or two: the model, or another agent's program. */
export function agentName(session: Session): string {
  const { acp, provider } = session.spec;
  const program = acp?.command[0]
    ?.split('/')
    .at(-1)
    ?.replace(/(-agent)?-acp$/, '');
  return [program, modelInUse(session)].filter(Boolean).join(' ') || (provider ?? '');
}

export function hasProcess(session: Session): boolean {
  const state = session.process?.state;
  return state === 'starting' || state === 'running' || state === 'stopping';
}

/** A worker that was started elsewhere has a socket and no process. */
export function isLive(session: Session): boolean {
  return session.connected || hasProcess(session);
}

/** Tells a session from an earlier one of the same name, whose draft and read mark must not carry over. */
export function sessionKey(session: Session): string {
  return `${session.id}@${session.createdAt}`;
}
