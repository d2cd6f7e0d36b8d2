import type { Verdict } from '../../protocol/approvals.ts';
import type { SessionState } from '../sessions/session.ts';

/** What the hub decides by itself about a verified worker's call; `null` leaves it to a person. */
export function judge(session: SessionState): Verdict | null {
  const { confirmMode, parent } = session.record;
  const decidedBy = { by: parent ? 'child-policy' : 'mode' } as const;
  switch (confirmMode) {
    case 'approve':
      return { decision: 'approved', reason: 'the session approves every call', decidedBy };
    case 'deny':
      return { decision: 'denied', reason: 'the session denies every call', decidedBy };
    case 'ask':
      return null;
  }
}
