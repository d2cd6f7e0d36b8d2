import type { NewRule } from '../../../protocol/approvals.ts';
import { quoteWord } from '../../../protocol/transcript/describe.ts';
import { HubError } from '../../system/errors.ts';
import { FILE_TOOLS } from './call-command.ts';
import { plainCommands, prefixWords } from './shell/plain-commands.ts';

function refuse(message: string): never {
  throw new HubError('invalid_arguments', message);
}

/** A rule with its prefix in one spelling. Refuses one that could never apply, or that is wider than it looks. */
export function parseRule(given: NewRule): { rule: NewRule; words: string[] | null } {
  const { effect, tool, commandPrefix } = given;
  if (/[\s*]/.test(tool)) refuse(`"${tool}" is not a tool's name; name one tool exactly, such as run_command`);
  if (commandPrefix === undefined) return { rule: given, words: null };
  if (commandPrefix.trim() === '') refuse(`the command prefix is empty; leave it out to cover every ${tool} call`);
  if (FILE_TOOLS.includes(tool)) refuse(`${tool} runs no command, so its rules take no command prefix`);
  const words =
    prefixWords(commandPrefix.trim()) ??
    refuse(
      'a command prefix is the first words of one command, such as "git status": no wildcard, variable or operator',
    );
  // Quotes keep a first word from reading as an assignment or a keyword.
  const bare = words.map(quoteWord).join(' ');
  const spelled = prefixWords(bare) ? bare : commandPrefix.trim();
  if (effect === 'allow' && tool === 'send_process') {
    refuse('what a process does with its input is unknown, so a prefix cannot allow send_process');
  }
  if (effect === 'allow' && !plainCommands(spelled)) {
    refuse(`"${spelled}" can change what later commands run, so it always goes to a person`);
  }
  return { rule: { ...given, commandPrefix: spelled }, words };
}
