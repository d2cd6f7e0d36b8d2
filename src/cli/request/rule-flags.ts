import { type Command, InvalidArgumentError } from 'commander';
import { type NewRule, newRuleSchema } from '../../../protocol/approvals.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { toolNamed } from '../../../protocol/tools.ts';
import { isKnownTool, parseRule, unknownTool } from '../../hub/approvals/parse-rule.ts';
import { AUTO_BY_RULES } from '../../hub/approvals/unattended.ts';

export type RuleFlags = { allow?: NewRule[]; allowFull?: NewRule[]; deny?: NewRule[] };

type Scope = Pick<NewRule, 'tool' | 'commandPrefix' | 'pathPrefix' | 'host' | 'customTool'>;

/** What follows `TOOL:` is a path for a file tool, a host for `network`, and otherwise the start of a command. */
function narrowed(tool: string, value: string): Scope {
  const entry = toolNamed(tool);
  if (tool === 'plugin') return { tool: value.trim(), customTool: true };
  if (!isKnownTool(tool)) {
    const port = /^\d+$/.test(value) ? `"network:${tool}:${value}" for a host, or ` : '';
    throw new Error(`${unknownTool(tool)}. Write ${port}"plugin:${tool}" for a plugin's tool`);
  }
  if (value.trim() === '*') return { tool };
  if (entry?.paths) return { tool, pathPrefix: value };
  return entry?.kind === 'network' ? { tool, host: value } : { tool, commandPrefix: value };
}

function readScope(text: string, effect: NewRule['effect']): Scope {
  const [, tool, value = ''] = /^([\w.-]+):(.*)$/s.exec(text) ?? [];
  if (tool) return narrowed(tool, value);
  const isOneWord = (effect === 'deny' ? /^[\w./-]+$/ : /^[\w.-]+$/).test(text);
  if (!isOneWord) return { tool: 'run_command', commandPrefix: text };
  // This refuses a slip in a built-in tool's name, and says which was meant.
  parseRule({ effect: 'deny', tool: text, customTool: true });
  const entry = toolNamed(text);
  if (entry && !entry.isAgentKind) return { tool: text };
  // Guessing wrong would leave a deny rule that denies nothing.
  const other = isKnownTool(text)
    ? `"${text}:*" for the tool`
    : `"read_text:${text}" or "write_file:${text}" for a path`;
  throw new Error(`Write "run_command:${text}" for the command, or ${other}`);
}

/** Reads one more of a flag's rules. */
function ruleFlag(fields: Pick<NewRule, 'effect' | 'access'>): (text: string, earlier?: NewRule[]) => NewRule[] {
  return (text, earlier = []) => {
    try {
      const rule = newRuleSchema.safeParse({ ...fields, ...readScope(text.trim(), fields.effect) });
      if (!rule.success) throw new Error('It is too long');
      parseRule(rule.data);
      return [...earlier, rule.data];
    } catch (error) {
      throw new InvalidArgumentError(`${errorMessage(error)}.`);
    }
  };
}

export function withRuleFlags(command: Command): Command {
  return command
    .option(
      '--allow <rule>',
      'run these calls confined: "git status", TOOL:PREFIX, TOOL:PATH, network:HOST or TOOL:* (repeatable)',
      ruleFlag({ effect: 'allow' }),
    )
    .option(
      '--allow-full <rule>',
      'run these calls with all your rights, outside the sandbox (repeatable)',
      ruleFlag({ effect: 'allow', access: 'full' }),
    )
    .option(
      '--deny <rule>',
      'deny these calls, even with --confirm approve (repeatable)',
      ruleFlag({ effect: 'deny' }),
    );
}

/** In Auto mode a command runs confined or goes to a person, so no rule can give it full access. */
export function conflictWithAuto({ allowFull = [] }: RuleFlags): string | null {
  if (!allowFull.some(({ tool }) => toolNamed(tool)?.kind === 'command')) return null;
  return `--allow-full does nothing for a command under --confirm auto; use it with ${AUTO_BY_RULES}`;
}

export function allowsAny({ allow, allowFull }: RuleFlags): boolean {
  return allow !== undefined || allowFull !== undefined;
}

/** Denials come first, so that no allowance is ever in place alone. */
export function rulesFor({ allow = [], allowFull = [], deny = [] }: RuleFlags): NewRule[] {
  return [...deny, ...allow, ...allowFull];
}
