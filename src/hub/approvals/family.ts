import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';

/** Outermost first. A parent is always older than its child, so no record can make a cycle. */
export function ancestorsOf(sessions: Sessions, session: SessionState): SessionState[] {
  const link = session.record.parent;
  const parent = link && sessions.find(link.sessionId);
  return parent && parent.key < session.key ? [...ancestorsOf(sessions, parent), parent] : [];
}

export function rootOf(sessions: Sessions, session: SessionState): SessionState {
  return ancestorsOf(sessions, session)[0] ?? session;
}

export function familyOf(sessions: Sessions, session: SessionState): string[] {
  return ancestorsOf(sessions, session).map(({ id }) => id);
}
