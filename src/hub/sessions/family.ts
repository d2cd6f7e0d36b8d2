import type { Sessions } from './registry.ts';
import type { SessionState } from './session.ts';

/** A parent is always older than its child, so no record can make a cycle. */
export function parentOf(sessions: Sessions, session: SessionState): SessionState | undefined {
  const link = session.record.parent;
  const parent = link && sessions.find(link.sessionId);
  return parent && parent.key < session.key ? parent : undefined;
}

/** Outermost first. */
export function ancestorsOf(sessions: Sessions, session: SessionState): SessionState[] {
  const parent = parentOf(sessions, session);
  return parent ? [...ancestorsOf(sessions, parent), parent] : [];
}

export function rootOf(sessions: Sessions, session: SessionState): SessionState {
  return ancestorsOf(sessions, session)[0] ?? session;
}

export function familyOf(sessions: Sessions, session: SessionState): string[] {
  return ancestorsOf(sessions, session).map(({ id }) => id);
}
