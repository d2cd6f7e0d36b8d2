import { programName, type Words } from './shell/programs.ts';
import type { Survey } from './shell/survey.ts';

/** Options may come in any order and short ones in any grouping, so `-rf` is also `-f -r`. */
function hasOption(args: Words, option: string): boolean {
  if (args.some((word) => word === null || word === option || word.startsWith(`${option}=`))) return true;
  const letters = args.filter((word) => /^-\w+$/.test(word ?? '')).join('');
  return /^-\w+$/.test(option) && [...option].every((letter) => letters.includes(letter));
}

/** Whether a command of the prefix's program may mean what the prefix says in other words, as `git -C repo push` and `git $verb` may. */
function resembles(words: Words, prefix: string[]): boolean {
  const args = words.slice(1);
  const options = prefix.slice(1).filter((word) => word.startsWith('-'));
  const operands = prefix.slice(1).filter((word) => !word.startsWith('-'));
  if (!options.every((option) => hasOption(args, option))) return false;
  for (const [at, word] of args.entries()) {
    if (word === null || operands.length === 0) return true;
    if (word === operands[0]) operands.shift();
    else if (!/^[-+]/.test(word) && !args[at - 1]?.startsWith('-')) return false;
  }
  return operands.length === 0;
}

const tokensOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [];

/** Tells, for each deny rule's prefix, whether a call certainly runs it, may run it, or shows no sign of it. */
export function denyMatcher(survey: Survey): (prefix: string[]) => 'runs' | 'may-run' | 'no' {
  const commands = [...survey.commands, ...survey.possible];
  const byProgram = Map.groupBy(commands, (words) => programName(words[0] ?? ''));
  const certain = new Set(survey.commands);
  const mentioned = new Set(survey.texts.flatMap(tokensOf));
  return (prefix) => {
    const [program = '', ...rest] = prefix;
    const candidates = byProgram.get(programName(program)) ?? [];
    if (candidates.some((words) => certain.has(words) && rest.every((word, at) => words[at + 1] === word)))
      return 'runs';
    const tokens = [programName(program), ...rest].flatMap(tokensOf);
    const isMentioned = tokens.length > 0 && tokens.every((token) => mentioned.has(token));
    return isMentioned || candidates.some((words) => resembles(words, prefix)) ? 'may-run' : 'no';
  };
}
