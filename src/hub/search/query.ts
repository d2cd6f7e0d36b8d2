/**
 * The index holds each entry's set of three-character runs. It only narrows the search down: every candidate is then
 * checked against its text. A word of one or two characters has no such run, so each character outside ASCII is also
 * indexed three times in a row, which keeps short Chinese, Japanese and Korean words as fast as any.
 */
import type { SearchHit } from '../../../protocol/search.ts';
import { searchable } from './entry-texts.ts';

const NOT_ASCII = /\P{ASCII}/gu;
/** More would narrow the search no further. */
const MAX_TRIGRAMS = 32;
const SNIPPET = { before: 18, match: 120, after: 120 };

const CASED = /(?!\p{ASCII})[\p{Changes_When_Casefolded}\p{Changes_When_Lowercased}]/gu;

/** SQLite knows the cases only of letters that Unicode had in 2012, so it is given one case of each. */
function folded(text: string): string {
  return text.replace(CASED, (letter) => {
    const forms = [letter.toUpperCase().toLowerCase(), letter.toLowerCase()];
    return forms.find((form) => form.length === letter.length) ?? letter;
  });
}

function tripled(text: string): string[] {
  const characters = [...new Set(text.match(NOT_ASCII))];
  // A long s is an s, which is not indexed in this way.
  return characters.filter((character) => character !== 'ſ').map((character) => character.repeat(3));
}

export function indexedForm(text: string): string {
  return folded(`${text}\n${tripled(text).join('')}`);
}

/** Older entries were indexed as they were written. */
function termFor(trigram: string): string {
  const forms = [...new Set([trigram, folded(trigram)])];
  return `(${forms.map((form) => `"${form.replaceAll('"', '""')}"`).join(' OR ')})`;
}

function trigramsOf(word: string): string[] {
  const characters = [...word];
  if (characters.length < 3) return tripled(word);
  return characters.slice(2).map((_, at) => characters.slice(at, at + 3).join(''));
}

/** A direction override would turn the rest of a snippet around. */
const oneLine = (text: string): string =>
  text
    .toWellFormed()
    .replace(/\p{Bidi_Control}/gu, '')
    .replace(/[\s\p{Cc}]+/gu, ' ');

/** Words that must all occur in one text, in any case, anywhere in a word. No character has a special meaning. */
export class Query {
  /** For FTS5's MATCH; `null` if the words are too short for the index to help. */
  readonly expression: string | null;
  readonly #words: RegExp[];
  readonly #phrase: RegExp;

  constructor(text: string) {
    const words = searchable(text).split(/\s+/).filter(Boolean);
    const trigrams = [...new Set(words.flatMap(trigramsOf))];
    const stride = Math.ceil(trigrams.length / MAX_TRIGRAMS);
    const quoted = trigrams.filter((_, at) => at % stride === 0).map(termFor);
    this.expression = quoted.join(' AND ') || null;
    const patterns = words.map((word) => RegExp.escape(word));
    this.#phrase = new RegExp(patterns.join('\\s+'), 'iu');
    this.#words = patterns.toSorted((a, b) => b.length - a.length).map((pattern) => new RegExp(pattern, 'iu'));
  }

  get isEmpty(): boolean {
    return this.#words.length === 0;
  }

  /** Around the words side by side if they occur so, else around the longest. `null` if the text does not match. */
  find(text: string): SearchHit['snippet'] | null {
    if (!this.#words.every((word) => word.test(text))) return null;
    const found = this.#phrase.exec(text) ?? this.#words[0]?.exec(text);
    if (!found) return null;
    const start = Math.max(0, found.index - SNIPPET.before);
    const end = found.index + Math.min(found[0].length, SNIPPET.match);
    const before = text.slice(start, found.index).replace(start > 0 ? /^\S*\s|^\p{Cs}/u : /^/, '');
    const after = text.slice(end, end + SNIPPET.after).replace(/\p{Cs}$/u, '');
    return {
      before: (start > 0 ? '…' : '') + oneLine(before).trimStart(),
      match: oneLine(text.slice(found.index, end)),
      after: oneLine(after).trimEnd() + (end + SNIPPET.after < text.length ? '…' : ''),
    };
  }
}
