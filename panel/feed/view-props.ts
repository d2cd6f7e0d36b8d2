import type { PlanState, Session } from '../../protocol/session.ts';
import type { SessionFeed } from './feed.ts';

/** What a session's page hands to each of its views and to the inspector's tabs. */
export type SessionViewProps = { session: Session; feed: SessionFeed; plan?: PlanState };
