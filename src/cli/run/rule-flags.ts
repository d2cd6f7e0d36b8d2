import { InvalidArgumentError } from 'commander';
import { type NewRule, newRuleSchema } from '../../../protocol/approvals.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { FILE_TOOLS, PROCESS_TOOLS } from '../../hub/approvals/call-command.ts';
import { parseRule } from '../../hub/approvals/parse-rule.ts';

function readScope(text: string): Pick<NewRule, 'tool' | 'commandPrefix'> {
  const [, tool, prefix = ''] = /^([\w.-]+):(.*)$/s.exec(text) ?? [];
  if (tool) return prefix.trim() === '*' ? { tool } : { tool, commandPrefix: prefix };
  if ([...PROCESS_TOOLS, ...FILE_TOOLS].includes(text)) return { tool: text };
  // Guessing wrong would leave a deny rule that denies nothing.
  if (/^[\w.-]+$/.test(text)) throw new Error(`Write "run_command:${text}" for the command, or "${text}:*" for a tool`);
  return { tool: 'run_command', commandPrefix: text };
}

/** Reads one more `--allow` or `--deny`. */
export function ruleFlag(effect: NewRule['effect']): (text: string, earlier?: NewRule[]) => NewRule[] {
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
