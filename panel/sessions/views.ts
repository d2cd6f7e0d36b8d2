import type { Component } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import type { SessionFeed } from '../transcript/feed.ts';
import { Conversation } from './Conversation.tsx';

export type SessionViewProps = { session: Session; feed: SessionFeed };

export type SessionView = {
  /** The route is `#/s/<session>/<id>`. The first view is the default. */
  id: string;
  label: string;
  component: Component<SessionViewProps>;
  /** Absent for a view that every session has. */
  applies?: (session: Session) => boolean;
};

/** What a session's page can show. The header has links to them once more than one applies. */
const SESSION_VIEWS: SessionView[] = [{ id: 'conversation', label: 'Conversation', component: Conversation }];

export function viewsFor(session: Session): SessionView[] {
  return SESSION_VIEWS.filter((view) => view.applies?.(session) ?? true);
}
