/** Why text that a model copied is not found, where the difference is one that it cannot see. */
import { clipBytes } from '../../../protocol/text.ts';

const MAX_SEARCHED_LENGTH = 4 * 1024 * 1024;
const MIN_PREFIX_LENGTH = 12;
/** Cyrillic and Greek letters, and the Latin ones that they are drawn like. */
const FOREIGN = 'аеорсухіјѕοΑΒΕΗΙΚΜΝΟΡΤΧАВЕКМНОРСТХ';
const LATIN = 'aeopcyxijsoABEHIKMNOPTXABEKMHOPCTX';
const FOREIGN_LETTER = new RegExp(`[${FOREIGN}]`, 'g');

const NAMES: Record<string, string> = {
  ' ': 'a space',
  '\t': 'a tab',
  '\n': 'a line break',
  '\r': 'a carriage return',
  '\u00A0': 'a no-break space',
  '\u202F': 'a narrow no-break space',
  '\u200B': 'a zero-width space',
};

/** What is left of text without white space, accents, invisible characters and typographic forms. */
export function skeletonOf(text: string): string {
  return text
    .normalize('NFKD')
    .replace(/[\s\p{M}\p{Default_Ignorable_Code_Point}]/gu, '')
    .replace(/[‘’‚‛′ʼ]/g, "'")
    .replace(/[“”„‟]/g, '"')
    .replace(/[\p{Pd}−]/gu, '-')
    .replace(FOREIGN_LETTER, (letter) => LATIN[FOREIGN.indexOf(letter)] ?? letter);
}

function describeAt(text: string, at: number): string {
  const code = text.codePointAt(at);
  if (code === undefined) return 'nothing more';
  const character = String.fromCodePoint(code);
  const name = NAMES[character] ?? (/\p{M}/u.test(character) ? 'a combining accent' : `"${character}"`);
  return `${name} (U+${code.toString(16).toUpperCase().padStart(4, '0')})`;
}

/** The offset in `text` of the character that gives its skeleton's character number `index`. */
function offsetOfBone(text: string, index: number): number {
  let [offset, left] = [0, index];
  for (const piece of text.match(/[^\n]{1,200}|\n/gu) ?? []) {
    const whole = skeletonOf(piece).length;
    for (const part of whole <= left ? [piece] : piece) {
      left -= part === piece ? whole : skeletonOf(part).length;
      if (left < 0) return offset;
      offset += part.length;
    }
  }
  return offset;
}

function longestPrefixIn(file: string, wanted: string): number {
  let [low, high] = [0, wanted.length];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (file.includes(wanted.slice(0, middle))) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** Offsets in the file and in `wanted` that correspond. */
function alignment(file: string, wanted: string): [number, number] | null {
  const bones = skeletonOf(wanted);
  const at = bones ? skeletonOf(file).indexOf(bones) : -1;
  if (at >= 0) return [offsetOfBone(file, at), offsetOfBone(wanted, 0)];
  const length = longestPrefixIn(file, wanted);
  return wanted.slice(0, length).trim().length >= MIN_PREFIX_LENGTH ? [file.indexOf(wanted.slice(0, length)), 0] : null;
}

/** Names the nearest place and its first differing character, or gives `null`. Both texts have LF only. */
export function describeNearMiss(file: string, wanted: string): string | null {
  const [inFile, inWanted] = (file.length <= MAX_SEARCHED_LENGTH && alignment(file, wanted)) || [];
  if (inFile === undefined || inWanted === undefined) return null;
  const agrees = (step: number): boolean => file[inFile + step] === wanted[inWanted + step];
  let step = 0;
  while (inWanted + step < wanted.length && agrees(step)) step += 1;
  // The difference is then in the white space before its first word.
  if (inWanted + step === wanted.length) for (step = -1; inWanted + step > 0 && agrees(step); ) step -= 1;
  const at = Math.max(0, inFile + step);
  const lines = file.slice(0, at).split('\n');
  const before = lines.at(-1) ?? '';
  const line = clipBytes(before.slice(-100) + file.slice(at, at + 100).split('\n', 1)[0], 400).toWellFormed();
  const place = `line ${lines.length}, column ${[...before].length + 1}`;
  const difference = `the file has ${describeAt(file, at)} and old_text has ${describeAt(wanted, inWanted + step)}`;
  return `The nearest is at ${place}, where ${difference}: ${JSON.stringify(line)}`;
}
