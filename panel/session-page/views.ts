import { type Component, lazy } from 'solid-js';
import type { PlanState, Session } from '../../protocol/session.ts';
import type { SessionViewProps } from '../feed/view-props.ts';
import { ConversationView } from './ConversationView.tsx';

export type SessionView = {
  /** The route is `#/s/<session>/<id>`. The first view is the default. */
  id: string;
  label: string;
  component: Component<SessionViewProps>;
  /** Absent for a view that every session has. */
  applies?: (session: Session, plan: PlanState | undefined) => boolean;
};

/** What a session's page can show. The header has links to them once more than one applies. */
const SESSION_VIEWS: SessionView[] = [
  { id: 'conversation', label: 'Conversation', component: ConversationView },
  {
    id: 'plan',
    label: 'Plan',
    component: lazy(() => import('../plan/PlanView.tsx')),
    applies: (_session, plan) => plan !== undefined,
  },
];

export function viewsFor(session: Session, plan: PlanState | undefined): SessionView[] {
  return SESSION_VIEWS.filter((view) => view.applies?.(session, plan) ?? true);
}
