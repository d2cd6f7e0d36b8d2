import type { Lifecycle } from '../lifecycle/lifecycle.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';

export function numberOf({ record }: SessionState): number {
  return record.tries?.number ?? 0;
}

/** The tries of a task that still exist, in order. They are known only by the links on their sessions. */
export function membersOf(sessions: Sessions, id: string): SessionState[] {
  const members = sessions.where(({ tries, deleting }) => tries?.id === id && !deleting);
  return members.sort((a, b) => numberOf(a) - numberOf(b));
}

/** Ends whatever the session is doing, and deletes it with its checkout and its branch. */
export async function discardSession(lifecycle: Lifecycle, session: SessionState): Promise<void> {
  await lifecycle.stop(session);
  await lifecycle.delete(session, { discard: true });
}
