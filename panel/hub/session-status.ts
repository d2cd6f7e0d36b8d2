import type { Session } from '../../protocol/session.ts';

export type SessionStatus =
  | 'needs-you'
  | 'working'
  | 'ready'
  | 'starting'
  | 'stopping'
  | 'disconnected'
  | 'run-failed'
  | 'failed'
  | 'stopped'
  | 'new';

export const STATE_LABELS: Record<SessionStatus, string> = {
  'needs-you': 'Needs you',
  working: 'Working',
  ready: 'Ready',
  starting: 'Starting',
  stopping: 'Stopping',
  disconnected: 'Disconnected',
  'run-failed': 'Run failed',
  failed: 'Failed',
  stopped: 'Stopped',
  new: 'Not started',
};

/** The one word that a session's row and header show. */
export function sessionState(session: Session): SessionStatus {
  if (session.pendingApprovals > 0) return 'needs-you';
  const lifecycle = session.parent?.lifecycle;
  if (lifecycle === 'cleanup-pending') return 'failed';
  if (lifecycle === 'preparing') return 'starting';
  if (lifecycle === 'stopping' || session.process?.state === 'stopping') return 'stopping';
  if (session.connected) {
    if (session.worker?.storageFailed) return 'failed';
    if (session.activeRunId) return 'working';
    return session.lastRunFailed ? 'run-failed' : 'ready';
  }
  switch (session.process?.state) {
    case undefined:
      return session.identity.state === 'unknown' && !session.lastEvent ? 'new' : 'disconnected';
    case 'starting':
      return 'starting';
    case 'running':
      return (session.lastEvent?.at ?? 0) > session.process.startedAt ? 'disconnected' : 'starting';
    case 'failed':
      return 'failed';
    case 'stopped':
    case 'exited':
      return 'stopped';
  }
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
