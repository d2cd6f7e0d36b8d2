import type { Session } from '../../protocol/session.ts';
import type { HubMirror } from '../hub/context.tsx';
import { sessionKey } from '../hub/session-status.ts';
import { createStored } from '../hub/stored.ts';

export type Unread = { has: (session: Session) => boolean; markRead: (session: Session) => void };

/** What this browser has seen of each session. A first visit starts with nothing unread. */
export function createUnread(hub: HubMirror): Unread {
  const marks = (cursorOf: (session: Session) => number): Record<string, number> =>
    Object.fromEntries(hub.sessions.map((session) => [sessionKey(session), cursorOf(session)]));
  const [seen, setSeen] = createStored<Record<string, number> | null>('seen', null);
  if (!seen()) setSeen(marks((session) => session.attentionCursor));

  const seenOf = (session: Session): number => seen()?.[sessionKey(session)] ?? 0;
  const has = (session: Session): boolean => session.attentionCursor > seenOf(session);
  return {
    has,
    markRead(read) {
      if (has(read)) setSeen(marks((session) => (session.id === read.id ? read.attentionCursor : seenOf(session))));
    },
  };
}
