/** Characters that an editor hides or draws like others, so that a parser's own message would name the wrong cause. */

const NO_BREAK_SPACE = 'a no-break space stands where a space is needed; type it again';

/** A no-break space between two words is text. Anywhere else it was meant as indentation or a separator. */
const MEANT_AS_SPACE = /(?<=^|^-|[:\s])\u00A0|\u00A0(?=$|#)/;

/** The likely cause of a syntax error in this piece of text, if it is such a character. */
export function hiddenCause(piece: string): string | undefined {
  if (piece.includes('\u00A0')) return NO_BREAK_SPACE;
  return /^[“”‘’]/.test(piece) ? 'curly quotes stand where straight ones (") are needed' : undefined;
}

/** A YAML key or value as parsed: where it stands, and how it is quoted. */
export type ParsedScalar = { range?: number[] | null; type?: string };

/** YAML takes these characters for part of a key or value, often without an error. Comments may hold anything. */
export function misreadScalar(text: string, scalars: ParsedScalar[]): { offset: number; cause: string } | undefined {
  for (const { range, type } of scalars) {
    const [start = 0, end = 0] = range ?? [];
    const source = text.slice(start, end);
    const spaceAt = type === 'PLAIN' ? source.search(MEANT_AS_SPACE) : -1;
    if (spaceAt >= 0) return { offset: start + spaceAt, cause: NO_BREAK_SPACE };
  }
  return undefined;
}
