import { asString } from '../../protocol/json.ts';
import type { Session, SessionStatus } from '../../protocol/session.ts';
import { sessionName } from '../../protocol/session-name.ts';

/** The hub's status, or something that matters more to a person. */
export type ShownState = SessionStatus | 'needs-you' | 'run-failed';

export const STATE_LABELS: Record<ShownState, string> = {
  'needs-you': 'Needs you',
  working: 'Working',
  idle: 'Ready',
  asleep: 'Asleep',
  starting: 'Starting',
  stopping: 'Stopping',
  disconnected: 'Disconnected',
  'run-failed': 'Run failed',
  failed: 'Failed',
  stopped: 'Stopped',
};

/** The one word that a session's row and header show. */
export function sessionState(session: Session): ShownState {
  const { status } = session;
  const lifecycle = session.parent?.lifecycle;
  if (session.pendingApprovals > 0 || session.worker?.waitingForSpace) return 'needs-you';
  if (lifecycle === 'cleanup-pending' || session.worker?.storageFailed) return 'failed';
  if (lifecycle === 'preparing') return 'starting';
  if (lifecycle === 'stopping' || lifecycle === 'stopped') return lifecycle;
  return session.lastRunFailed && (status === 'idle' || status === 'asleep') ? 'run-failed' : status;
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
