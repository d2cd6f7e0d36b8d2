import { posix } from 'node:path';
import { NEEDS_SUBCOMMAND, programFamily, programName, type Words } from './shell/programs.ts';
import type { Survey } from './shell/survey.ts';

/** An option's long name, or each of its letters. */
function namesIn(word: string): string[] {
  const [, long, letters = ''] = /^--([^=]+)|^-(\w+)/.exec(word.toLowerCase()) ?? [];
  return long ? [long] : [...letters];
}

/**
 * Options come in any order and grouping, and a short one is mostly its long one's initial, so `-rf` may be `-f -R` or
 * `--recursive --force`, and `--force` may be `-f` or `--force-with-lease`.
 */
function hasOption(args: Words, option: string): boolean {
  if (args.includes(null)) return true;
  const given = args.flatMap((word) => namesIn(word ?? ''));
  return namesIn(option).every((name) => given.some((each) => each.startsWith(name) || name.startsWith(each)));
}

const asPath = (word: string): string => posix.normalize(`${word}/`);

/** Whether a command of the prefix's program may mean what the prefix says in other words, as `git -C repo push` and `git $verb` may. */
function resembles(words: Words, prefix: string[]): boolean {
  const args = words.slice(1);
  const options = prefix.slice(1).filter((word) => word.startsWith('-'));
  const operands = prefix.slice(1).filter((word) => !word.startsWith('-'));
  if (!options.every((option) => hasOption(args, option))) return false;
  const hasSubcommand = NEEDS_SUBCOMMAND.has(programFamily(prefix[0] ?? ''));
  let matched = 0;
  let isInPlace = true;
  for (const [at, word] of args.entries()) {
    const operand = operands[matched];
    if (operand === undefined || (word === null && isInPlace)) return true;
    if (word === null) continue;
    if (asPath(word) === asPath(operand)) matched++;
    else if (!/^[-+]/.test(word) && !args[at - 1]?.startsWith('-')) {
      // `git stash push` is no `git push`, but `cat a .env` does what `cat .env` does.
      if (hasSubcommand && matched === 0) return false;
      isInPlace = false;
    }
  }
  return matched === operands.length;
}

const tokensOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [];

/** Tells, for each deny rule's prefix, whether a call certainly runs it, may run it, or shows no sign of it. */
export function denyMatcher(survey: Survey): (prefix: string[]) => 'runs' | 'may-run' | 'no' {
  const commands = [...survey.commands, ...survey.possible];
  const byProgram = Map.groupBy(commands, (words) => programFamily(words[0] ?? ''));
  const certain = new Set(survey.commands);
  const mentioned = new Set(survey.texts.flatMap(tokensOf).flatMap((token) => [token, programFamily(token)]));
  return (prefix) => {
    const [program = '', ...rest] = prefix;
    const candidates = byProgram.get(programFamily(program)) ?? [];
    const startsSo = (words: Words): boolean =>
      programName(words[0] ?? '') === programName(program) && rest.every((word, at) => words[at + 1] === word);
    if (candidates.some((words) => certain.has(words) && startsSo(words))) return 'runs';
    const tokens = [programName(program), ...rest].flatMap(tokensOf);
    const isMentioned = tokens.length > 0 && tokens.every((token) => mentioned.has(token));
    return isMentioned || candidates.some((words) => resembles(words, prefix)) ? 'may-run' : 'no';
  };
}
