import type { Session } from '../../protocol/session.ts';
import { modelInUse, STATE_LABELS, sessionState } from '../hub/session-status.ts';
import { hasWords } from '../ui/words.ts';

/** Every word of the filter must occur in the session's title, id, state, workspace, model or task. */
export function matchesFilter(session: Session, filter: string): boolean {
  const { id, title, spec, parent } = session;
  const state = STATE_LABELS[sessionState(session)];
  return hasWords(
    [title, id, state, spec.workspace, spec.provider, modelInUse(session), parent?.task].join(' '),
    filter,
  );
}
