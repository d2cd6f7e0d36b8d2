import { type Command, InvalidArgumentError, Option } from 'commander';
import type { NewRule } from '../../../protocol/approvals.ts';
import type { ConfirmMode } from '../../../protocol/content.ts';
import { defineCommand } from '../common/arguments.ts';
import { ruleFlag } from './rule-flags.ts';

export const EXIT = { completed: 0, failed: 1, usage: 2, timedOut: 124, interrupted: 130 } as const;
const MAX_TIMEOUT_SECONDS = 2_000_000;

export type RunFlags = {
  config?: string;
  dataDir?: string;
  mock?: boolean;
  baseUrl?: string;
  acp?: string;
  model?: string;
  workspace?: string;
  confirm?: ConfirmMode;
  allow?: NewRule[];
  deny?: NewRule[];
  timeout?: number;
  json?: boolean;
};

export function seconds(text: string): number {
  const value = Number(text);
  if (!(value > 0 && value <= MAX_TIMEOUT_SECONDS))
    throw new InvalidArgumentError(`Give a number of seconds above 0, at most ${MAX_TIMEOUT_SECONDS}.`);
  return value;
}

function httpUrl(text: string): string {
  if (!/^https?:$/.test(URL.parse(text)?.protocol ?? '')) throw new InvalidArgumentError('Give an http(s):// URL.');
  return text;
}

export function runCommand(): Command {
  const confirm = new Option('--confirm <mode>', 'what to do with risky calls (default: ask on a terminal, else deny)');
  return defineCommand('run')
    .description('Runs one prompt in a private hub. The answer goes to stdout and progress to stderr.')
    .argument('<prompt>', 'what to do, or - to read it from stdin')
    .option('-c, --config <file>', 'settings file')
    .option('--data-dir <dir>', 'keep the session here (default: a temporary directory)')
    .option('--mock', 'use the scripted model')
    .option('--base-url <url>', 'an OpenAI-style API; its key, if any, is in MODEL_API_KEY', httpUrl)
    .option('--acp <command>', 'run another agent, over the Agent Client Protocol')
    .option('--model <name>', "the model's name")
    .option('--workspace <dir>', 'where the agent works (default: the current directory)')
    .addOption(confirm.choices(['ask', 'approve', 'deny']))
    .option(
      '--allow <rule>',
      'approve these calls: "git status", TOOL:PREFIX or TOOL:* (repeatable)',
      ruleFlag('allow'),
    )
    .option('--deny <rule>', 'deny these calls, even with --confirm approve (repeatable)', ruleFlag('deny'))
    .option('--timeout <seconds>', 'give up after this long', seconds)
    .option('--json', 'print log entries as JSON Lines instead')
    .addHelpText(
      'after',
      `
Exit codes: 0 completed, 1 failed, 2 bad usage, 124 timed out, 130 interrupted.

Examples:
  simplex-hub run --mock --confirm approve "hello"
  simplex-hub run --acp "opencode acp" "explain this repository"
  simplex-hub run --allow "npm test" --allow write_file --deny "git push" "make the tests pass"
  MODEL_API_KEY=... simplex-hub run --base-url https://api.example.com/v1 --model NAME "fix the failing test"`,
    );
}
