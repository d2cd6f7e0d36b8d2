import { type Command, Option } from 'commander';
import { type ConfirmMode, confirmModeSchema } from '../../../protocol/content.ts';
import { defineCommand } from '../common/arguments.ts';
import { type CheckoutFlags, withCheckoutFlags } from '../request/checkout.ts';
import { EXIT_CODES_HELP, seconds } from '../request/ending.ts';
import { type InputFlags, withInputFlags } from '../request/input.ts';
import { type RuleFlags, withRuleFlags } from '../request/rule-flags.ts';
import { type SpecFlags, withSpecFlags } from '../request/spec-flags.ts';

type OwnFlags = {
  config?: string;
  dataDir?: string;
  continue?: boolean;
  mock?: boolean;
  confirm?: ConfirmMode;
  json?: boolean;
};
export type RunFlags = OwnFlags & InputFlags & RuleFlags & SpecFlags & CheckoutFlags;

export function runCommand(): Command {
  const confirm = new Option('--confirm <mode>', 'what to do with risky calls (default: ask on a terminal, else deny)');
  const command = defineCommand('run')
    .description('Runs one prompt in a private hub. The answer goes to stdout and progress to stderr.')
    .option('-c, --config <file>', 'settings file')
    .option('--data-dir <dir>', 'keep the session here (default: a temporary directory)')
    .option('--continue', 'go on with the conversation of the latest run in --data-dir')
    .option('--mock', 'use the scripted model');
  withCheckoutFlags(withSpecFlags(command)).addOption(confirm.choices(confirmModeSchema.options));
  withRuleFlags(command);
  return withInputFlags(command)
    .option('--timeout <seconds>', 'give up after this long', seconds)
    .option('--json', 'print log entries as JSON Lines instead, and then the result')
    .addHelpText(
      'after',
      `
${EXIT_CODES_HELP}

Examples:
  simplex-hub run --mock --confirm approve "hello"
  simplex-hub run --checkout --branch fix-typos --confirm auto "fix the typos in docs/"
  simplex-hub run --acp "opencode acp" "explain this repository"
  simplex-hub run --allow "npm test" --allow write_file:. --deny "git push" "make the tests pass"
  npm test 2>&1 | simplex-hub run --data-dir ~/triage "why does this fail?"
  simplex-hub run --data-dir ~/triage --continue "now fix it"
  ANTHROPIC_API_KEY=... simplex-hub run --provider anthropic --model NAME --budget 2 "fix the failing test"
  MODEL_API_KEY=... simplex-hub run --base-url https://api.example.com/v1 --model NAME "fix the failing test"`,
    );
}
