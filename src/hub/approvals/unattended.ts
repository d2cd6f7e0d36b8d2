import type { Approval, Decision } from '../../../protocol/approvals.ts';
import type { ConfirmMode } from '../../../protocol/content.ts';

function howToAllow({ call, suggestedRules: [suggested] }: Approval): string {
  if (call.name !== 'network')
    return 'Do without it, or have the operator allow it with --allow-full under --confirm deny.';
  return `The operator can allow it with --allow network:${suggested?.host ?? 'HOST'}.`;
}

/** What `--confirm` answers when nobody is there to ask. A call that a deny rule may cover is never waved through. */
export function unattendedAnswer(approval: Approval, mode: ConfirmMode): { decision: Decision; reason: string } {
  const { caution, whyAsked = 'The call cannot run confined' } = approval;
  if (caution) return { decision: 'denied', reason: `${caution}. Nobody is here to check it.` };
  if (mode !== 'auto') return { decision: mode === 'approve' ? 'approved' : 'denied', reason: `--confirm ${mode}` };
  return { decision: 'denied', reason: `--confirm auto: ${whyAsked}, and nobody is here. ${howToAllow(approval)}` };
}
