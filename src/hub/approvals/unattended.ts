import type { Approval, Decision } from '../../../protocol/approvals.ts';
import type { ConfirmMode } from '../../../protocol/content.ts';
import { AGENT_SETTINGS_TOOL, MCP_SERVER_TOOL } from '../../../protocol/tool-names.ts';
import { toolNamed } from '../../../protocol/tools.ts';

/** The flags that allow what Auto mode does, and under which a rule can give a command full access. */
export const AUTO_BY_RULES = '--confirm deny --allow run_command --allow write_file --allow str_replace_edit';
/** The reason of a yes that no person gave, and that is therefore not remembered. */
export const UNATTENDED_YES = '--confirm approve';
/** How the reason of a no begins that only says that there was no person to ask. */
export const NOBODY_ASKED = 'it needs a person, and nobody was asked';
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
  const entry = toolNamed(call.name);
  if (call.name === 'network') return `The operator can allow it with --allow network:${suggested?.host ?? 'HOST'}.`;
  const lead = 'Do without it, or have the operator';
  if (!entry)
    return `${lead} add --allow '${call.name.startsWith('mcp__') ? `${call.name}:*` : `plugin:${call.name}`}'.`;
  if (entry.kind !== 'command') return `${lead} add --allow-full ${entry.paths ? `${call.name}:PATH` : call.name}.`;
  return `${lead} allow it with --allow-full, under ${AUTO_BY_RULES}.`;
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
