import { type Command, InvalidArgumentError } from 'commander';
import { type NewRule, newRuleSchema } from '../../../protocol/approvals.ts';
import type { SessionSpec } from '../../../protocol/session.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { toolNamed } from '../../../protocol/tools.ts';
import { parseRule } from '../../hub/approvals/parse-rule.ts';

export type RuleFlags = { allow?: NewRule[]; deny?: NewRule[] };

function readScope(text: string): Pick<NewRule, 'tool' | 'commandPrefix'> {
  const [, tool, prefix = ''] = /^([\w.-]+):(.*)$/s.exec(text) ?? [];
  if (tool) return prefix.trim() === '*' ? { tool } : { tool, commandPrefix: prefix };
  if (toolNamed(text) && !toolNamed(text)?.isAgentKind) return { tool: text };
  // Guessing wrong would leave a deny rule that denies nothing.
  if (/^[\w.-]+$/.test(text)) throw new Error(`Write "run_command:${text}" for the command, or "${text}:*" for a tool`);
  return { tool: 'run_command', commandPrefix: text };
}

/** Reads one more `--allow` or `--deny`. */
function ruleFlag(effect: NewRule['effect']): (text: string, earlier?: NewRule[]) => NewRule[] {
  return (text, earlier = []) => {
    try {
      const rule = newRuleSchema.safeParse({ effect, ...readScope(text.trim()) });
      if (!rule.success) throw new Error('It is too long');
      return [...earlier, parseRule(rule.data).rule];
    } catch (error) {
      throw new InvalidArgumentError(`${errorMessage(error)}.`);
    }
  };
}

export function withRuleFlags(command: Command): Command {
  return command
    .option(
      '--allow <rule>',
      'approve these calls: "git status", TOOL:PREFIX or TOOL:* (repeatable)',
      ruleFlag('allow'),
    )
    .option('--deny <rule>', 'deny these calls, even with --confirm approve (repeatable)', ruleFlag('deny'));
}

/** The rules that the flags mean for this agent. Denials come first, so that no allowance is ever in place alone. */
export function rulesFor({ allow = [], deny = [] }: RuleFlags, { acp }: SessionSpec): NewRule[] {
  // A bare prefix means the shell, which another agent knows under another name.
  return [...deny, ...allow].map((rule) => (acp && rule.tool === 'run_command' ? { ...rule, tool: 'bash' } : rule));
}
