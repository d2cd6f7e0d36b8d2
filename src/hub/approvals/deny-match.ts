import { posix } from 'node:path';
import { withoutEndSlashes } from '../../../protocol/text.ts';
import { mayExpandTo } from './paths.ts';
import {
  aliasesOf,
  NEEDS_SUBCOMMAND,
  programFamily,
  programName,
  runsItsWords,
  SIMPLE_PROGRAMS,
  type Words,
} from './shell/programs.ts';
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

/** In a push, `+main` forces and `:main` deletes. */
function optionsInRefspecs(args: Words): string[] {
  const has = (start: RegExp): boolean => args.includes('push') && args.some((word) => start.test(word ?? ''));
  return [...(has(/^\+./) ? ['--force'] : []), ...(has(/^\+?:./) ? ['--delete'] : [])];
}

const asPath = (word: string): string => posix.normalize(`/${word}/`).toLowerCase();

/** The same word, another name for the subcommand, or a longer or shorter way to write the path. */
function mayMean(word: string, operand: string, program: string): boolean {
  if (aliasesOf(program, operand).includes(word)) return true;
  const [given, denied] = [asPath(word), asPath(operand)];
  if (given === '/' || denied === '/') return withoutEndSlashes(word) === withoutEndSlashes(operand);
  return given.endsWith(denied) || denied.endsWith(given) || mayExpandTo(posix.basename(given), posix.basename(denied));
}

/**
 * Tells whether a program's arguments hold the rest of a prefix in order, as in `git -C repo push` and `make a deploy`.
 * The files that redirections name count as the last arguments of every command.
 */
function resemblance([program = '', ...rest]: string[], redirected: string[]): (args: Words) => boolean {
  const options = rest.filter((word) => word.startsWith('-'));
  const operands = rest.filter((word) => !word.startsWith('-'));
  const family = programFamily(program);
  const hasSubcommand = NEEDS_SUBCOMMAND.has(family) && !/^(make|just|mvn|gradle)$/.test(family);
  // Going through them for each command would cost the square of a script's length.
  const leftToArguments = redirected.reduceRight(
    (count, word) => (count > 0 && mayMean(word, operands[count - 1] ?? '', family) ? count - 1 : count),
    operands.length,
  );
  return (args) => {
    const meant = family === 'git' ? [...args, ...optionsInRefspecs(args)] : args;
    if (!options.every((option) => hasOption(meant, option))) return false;
    // `yarn deploy` is `yarn run deploy`.
    const isRunImplied = rest[0] === 'run' && rest.length > 1 && runsItsWords(family, args);
    let matched = isRunImplied ? 1 : 0;
    let isInPlace = true;
    for (const [at, word] of args.entries()) {
      const operand = operands[matched];
      if (operand === undefined || (word === null && isInPlace)) return true;
      if (word === null) continue;
      if (mayMean(word, operand, family)) matched++;
      // After another subcommand, a word that the shell works out is one of that subcommand's arguments.
      else if (hasSubcommand && !/^[-+]/.test(word) && !args[at - 1]?.startsWith('-')) isInPlace = false;
    }
    return matched >= leftToArguments;
  };
}

/** A project's own launcher, such as `./gradlew`, stands for the program. */
const familyOfProgram = (word: string | null): string => programFamily(word ?? '').replace(/^(gradle|mvn)w$/, '$1');

/**
 * The arguments after the prefix's program, wherever in a command that stands. A lone program is not looked for among
 * the words of one that has subcommands of its own: `git rm` is no `rm`.
 */
function argumentsAfter(words: Words, prefix: string[]): Words | null {
  const [first = null, second] = words;
  const front = familyOfProgram(first);
  const program = familyOfProgram(prefix[0] ?? '');
  if (front === program) return words.slice(1);
  const hasSubcommand = NEEDS_SUBCOMMAND.has(front) && second !== 'pip' && !runsItsWords(front, words.slice(1));
  const ownsWords = hasSubcommand || front === 'find' || front === 'command';
  if (SIMPLE_PROGRAMS.has(front) || (prefix.length === 1 && ownsWords)) return null;
  const at = words.findIndex((word) => word !== null && !/\s/.test(word) && familyOfProgram(word) === program);
  return at < 0 ? null : words.slice(at + 1);
}

const tokensOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [];

/** Tells, for each deny rule's prefix, whether a call certainly runs it, may run it, or shows no sign of it. */
export function denyMatcher(survey: Survey): (prefix: string[]) => 'runs' | 'may-run' | 'no' {
  const commands = [...survey.commands, ...survey.possible];
  const byProgram = new Map<string, Words[]>();
  for (const words of commands) {
    for (const family of new Set(words.map(familyOfProgram))) {
      const holders = byProgram.get(family) ?? [];
      holders.push(words);
      byProgram.set(family, holders);
    }
  }
  const certain = new Set(survey.commands);
  const mentioned = new Set(survey.texts.flatMap(tokensOf).flatMap((token) => [token, programFamily(token)]));
  return (prefix) => {
    const [program = '', ...rest] = prefix;
    const candidates = byProgram.get(familyOfProgram(program)) ?? [];
    const startsSo = (words: Words): boolean =>
      programName(words[0] ?? '') === programName(program) && rest.every((word, at) => words[at + 1] === word);
    if (candidates.some((words) => certain.has(words) && startsSo(words))) return 'runs';
    const tokens = [programName(program), ...rest].flatMap(tokensOf);
    const isMentioned = tokens.length > 0 && tokens.every((token) => mentioned.has(token));
    const resembles = resemblance(prefix, candidates.length > 0 ? survey.redirected : []);
    const holdsPrefix = (words: Words): boolean => {
      const args = argumentsAfter(words, prefix);
      return args !== null && resembles(args);
    };
    return isMentioned || candidates.some(holdsPrefix) ? 'may-run' : 'no';
  };
}
