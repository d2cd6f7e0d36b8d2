import type { Approval, Decision } from '../../../protocol/approvals.ts';
import type { ConfirmMode } from '../../../protocol/content.ts';

/** What `--confirm` answers when nobody is there to ask. A call that a deny rule may cover is never waved through. */
export function unattendedAnswer({ caution }: Approval, mode: ConfirmMode): { decision: Decision; reason: string } {
  if (caution) return { decision: 'denied', reason: `${caution}. Nobody is here to check it.` };
  return { decision: mode === 'approve' ? 'approved' : 'denied', reason: `--confirm ${mode}` };
}
