import { isOpen } from '../../protocol/requests.ts';
import type { Session } from '../../protocol/session.ts';
import { sessionState } from '../hub/session-status.ts';

/** How a failed session's work goes on once the cause has been mended. */
export function stepAfterMending(session: Session): 'start' | 'continue' | undefined {
  if (session.hold?.reason === 'failed') return 'start';
  const last = session.requests.at(-1);
  if (sessionState(session) !== 'run-failed' || !last || isOpen(last)) return undefined;
  return last.operation === 'compact' ? undefined : 'continue';
}
