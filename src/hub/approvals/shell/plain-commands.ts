/** The side of shell analysis that allow rules rest on: whatever is not known to be plain is refused. */

import { type AndOr, type CommandArgument, type PipelineNode, parse, type Redirection } from 'unbash';
import { parseScript } from '../../../system/parse-script.ts';
import { SHELL_CHANGERS, type Words } from './programs.ts';

/** Longer commands are not analysed. */
export const MAX_COMMAND_LENGTH = 64 * 1024;

const CONTROL = /[^\P{Cc}\n\t]|\p{Cs}/u;
/** Escapes and quotes in which nothing expands, and which bash and a POSIX `sh` read alike. */
const INERT = /\\[^\n]|'[^']*'|"(?:[^"\\$`]|\\[^\n])*\$?"/g;
/** Checked on a word's own text, so that a construct which the parser overlooks is refused all the same. */
const ACTIVE = /[\s'"\\$`|&;<>()]/;
const PATTERN = /[*?[{]|^~|[=:]~/;

/** `undefined` for a word that can run or substitute something. */
function readWord(word: CommandArgument): string | null | undefined {
  if (word.type !== 'Word') return undefined;
  const unquoted = word.text.replace(INERT, '_');
  // A range such as {Z..a} yields a backquote, which bash then reads as syntax.
  if (ACTIVE.test(unquoted) || (unquoted.includes('{') && /,|\.\./.test(unquoted))) return undefined;
  return PATTERN.test(unquoted) ? null : word.value;
}

/** `2>&1`, `>&2` and `2>/dev/null`, which touch no file. */
function isHarmless(redirect: Redirection, source: string): boolean {
  return /^([12]?>&[12]|2> ?\/dev\/null)$/.test(source.slice(redirect.pos, redirect.end));
}

/** `printf -v`, `printf %n` and `test -v` assign to a name or evaluate its subscript. */
function changesShell([program, ...rest]: Words): boolean {
  if (program !== 'printf' && program !== 'test' && program !== '[') return SHELL_CHANGERS.has(program ?? '');
  return rest.some((word) => word === null || /^-[vR]|%[^a-zA-Z%]*[hjlLtz]*n/.test(word));
}

function collect(node: PipelineNode | AndOr, source: string, commands: Words[]): boolean {
  if (node.type === 'AndOr' || (node.type === 'Pipeline' && node.prefixes.length === 0)) {
    return node.commands.every((each) => collect(each, source, commands));
  }
  if (node.type !== 'Command' || !node.name || node.prefix.length > 0) return false;
  const words = [node.name, ...node.args].map(readWord);
  if (!words.every((word) => word !== undefined) || changesShell(words)) return false;
  commands.push(words);
  return node.redirects.every((redirect) => isHarmless(redirect, source));
}

/** Every command of a list or pipeline of simple commands; `null` if the text holds anything else, or nothing. */
export function plainCommands(source: string): Words[] | null {
  if (source.length > MAX_COMMAND_LENGTH || CONTROL.test(source)) return null;
  try {
    const script = parseScript(source);
    const commands: Words[] = [];
    const plain = script.commands.every(({ command }) => collect(command, source, commands));
    return plain && !script.errors?.length && commands.length > 0 ? commands : null;
  } catch {
    // A model wrote this text, and it must not be able to stop the hub by tripping the parser.
    return null;
  }
}

/** The words of a rule's prefix, with quotes removed; `null` unless it is the literal start of one command. */
export function prefixWords(prefix: string): string[] | null {
  if (CONTROL.test(prefix)) return null;
  const { commands, errors } = parse(prefix);
  const command = commands[0]?.command;
  if (errors?.length || command?.type !== 'Command' || !command.name) return null;
  const isWhole = prefix.slice(command.pos, command.end) === prefix.trim();
  if (!isWhole || command.prefix.length > 0 || command.redirects.length > 0) return null;
  const words = [command.name, ...command.args].map(readWord);
  return words.every((word) => typeof word === 'string') && words[0] ? words : null;
}
