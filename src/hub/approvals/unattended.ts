import type { Approval, Decision } from '../../../protocol/approvals.ts';
import type { ConfirmMode } from '../../../protocol/content.ts';
import { AGENT_SETTINGS_TOOL, MCP_SERVER_TOOL } from '../../../protocol/tool-names.ts';

/** The reason of a yes that no person gave, and that is therefore not remembered. */
export const UNATTENDED_YES = '--confirm approve';
const NEXT_STEPS = new Map([
  [
    MCP_SERVER_TOOL,
    "The repository's .mcp.json names it, and nobody is here to look. Approve it once at a terminal or in the panel, " +
      'with the same data directory, or name it under mcpServers in the settings file (--config).',
  ],
  [
    AGENT_SETTINGS_TOOL,
    'They start programs, and nobody is here to look at them. The agent obeys them under --confirm auto or approve, ' +
      'or once a person has approved them.',
  ],
]);

function howToAllow({ call, suggestedRules: [suggested] }: Approval): string {
  if (call.name !== 'network')
    return 'Do without it, or have the operator allow it with --allow-full under --confirm deny.';
  return `The operator can allow it with --allow network:${suggested?.host ?? 'HOST'}.`;
}

/** What `--confirm` answers when nobody is there to ask. A call that a deny rule may cover is never waved through. */
export function unattendedAnswer(approval: Approval, mode: ConfirmMode): { decision: Decision; reason: string } {
  const { caution, whyAsked = 'The call cannot run confined' } = approval;
  const { name } = approval.call;
  if (name === AGENT_SETTINGS_TOOL && mode === 'approve') return { decision: 'approved', reason: UNATTENDED_YES };
  const nextStep = NEXT_STEPS.get(name);
  if (nextStep) return { decision: 'denied', reason: nextStep };
  if (caution) return { decision: 'denied', reason: `${caution}. Nobody is here to check it.` };
  if (mode !== 'auto') return { decision: mode === 'approve' ? 'approved' : 'denied', reason: `--confirm ${mode}` };
  return { decision: 'denied', reason: `--confirm auto: ${whyAsked}, and nobody is here. ${howToAllow(approval)}` };
}
