import { homedir } from 'node:os';
import { asObject } from '../../../protocol/json.ts';
import { parseScript } from '../../system/parse-script.ts';

/** The parser's time grows with the square of the nesting. */
const MAX_BRACKETS = 400;
const LITERAL_PARTS = ['Literal', 'SingleQuoted', 'DoubleQuoted', 'AnsiCQuoted'];

/** `folder` follows `cd`, so later words may be relative to it. */
export type CommandWord = { text: string; use: 'word' | 'written' | 'folder' };
export type CommandWords = { words: CommandWord[]; incomplete: boolean };

function isLiteral(node: unknown): boolean {
  const { parts } = asObject(node);
  if (!Array.isArray(parts)) return true;
  return parts.every((part) => LITERAL_PARTS.includes(String(asObject(part).type)) && isLiteral(part));
}

/** The words of shell text whose value is plain to see. */
export function wordsOfScript(source: string): CommandWords {
  const found: CommandWords = { words: [], incomplete: false };
  const add = (node: unknown, use: CommandWord['use']): void => {
    const { text, value } = asObject(node);
    if (typeof text !== 'string' || typeof value !== 'string') return;
    if (!isLiteral(node) || /(^~[^/])|[=:]~/.test(text)) found.incomplete = true;
    else found.words.push({ text: text.startsWith('~') ? homedir() + value.slice(1) : value, use });
  };
  const visit = (node: unknown): void => {
    if (typeof node !== 'object' || node === null) return;
    if (Array.isArray(node)) {
      for (const each of node) visit(each);
      return;
    }
    // The parser computes some fields on demand, and lists them all here.
    const fields = asObject('toJSON' in node && typeof node.toJSON === 'function' ? node.toJSON() : node);
    const { type, operator, target, name, suffix } = fields;
    if (type === 'Redirect') {
      const isDescriptor = String(operator).endsWith('&') && /^(\d+|-)$/.test(String(asObject(target).value));
      if (!isDescriptor) add(target, String(operator).includes('>') ? 'written' : 'word');
      return;
    }
    if (type === 'Word') add(fields, 'word');
    if (type === 'HereDocBody' && !isLiteral(fields)) found.incomplete = true;
    if (type === 'Command' && /^(cd|pushd)$/.test(String(asObject(name).value)) && Array.isArray(suffix)) {
      const operands = suffix.filter((word) => /^[^-]/.test(String(asObject(word).value ?? '')));
      if (operands.length === 0) found.incomplete = true;
      for (const word of operands) add(word, 'folder');
    }
    visit(Object.values(fields));
  };
  if ((source.match(/[({]/g)?.length ?? 0) > MAX_BRACKETS) return { words: [], incomplete: true };
  try {
    const script = parseScript(source);
    visit(script);
    return { ...found, incomplete: found.incomplete || Boolean(script.errors?.length) };
  } catch {
    return { ...found, incomplete: true };
  }
}
