import type { Session } from '../../../protocol/session.ts';
import { sessionKey } from '../../hub/session-status.ts';
import { writeStored } from '../../hub/stored.ts';

const PARTS = ['seen', 'comments', 'landing-message'] as const;

/** Where this browser keeps a part of a session's review. */
export function reviewStoreName(session: Session, part: (typeof PARTS)[number]): string {
  return `review-${part}:${sessionKey(session)}`;
}

export function forgetReview(session: Session): void {
  for (const part of PARTS) writeStored(reviewStoreName(session, part), undefined);
}
