import type { Session } from '../../protocol/session.ts';
import { STATE_LABELS, sessionState } from '../hub/session-status.ts';
import { hasWords } from '../ui/words.ts';

/** Every word of the filter must occur in the session's name, state, workspace, model or task. */
export function matchesFilter(session: Session, filter: string): boolean {
  const { workspace, provider, model } = session.spec;
  return hasWords(
    [session.id, STATE_LABELS[sessionState(session)], workspace, provider, model, session.parent?.task].join(' '),
    filter,
  );
}
