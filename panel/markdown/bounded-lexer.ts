import { Lexer, type Token, type TokensList } from 'marked';

/** Quotes, lists, links and emphasis inside one another. Each level reads all of its text again. */
const MAX_DEPTH = 32;
/** Summed over all levels and attempts: a quote is read again when an unmarked line continues it. */
const MAX_BLOCK_CHARS = 1_000_000;
/** Each emphasis mark may be tried against every other in its paragraph. */
const MAX_MARK_PAIRS = 1_000_000;
/** Paragraphs and table cells. A short row is padded to the header's width, so a small text can make millions. */
const MAX_SPANS = 20_000;

const EMPHASIS_MARKS = /[*~]+|\b_|_\b/g;

function check(amount: number, limit: number): void {
  if (amount > limit) throw new RangeError('This Markdown would take too long to read');
}

/** Reads one text, and throws early on the shapes that would freeze the page for seconds. */
export class BoundedLexer extends Lexer {
  #depth = 0;
  #blockChars = 0;
  #markPairs = 0;

  override blockTokens(text: string, tokens?: Token[], clipped?: boolean): TokensList {
    this.#blockChars += text.length;
    check(this.#blockChars, MAX_BLOCK_CHARS);
    return this.#descend(() => super.blockTokens(text, tokens, clipped) as TokensList);
  }

  override inline(text: string, tokens?: Token[]): Token[] {
    check(this.inlineQueue.length, MAX_SPANS);
    return super.inline(text, tokens);
  }

  override inlineTokens(text: string, tokens?: Token[]): Token[] {
    this.#markPairs += (text.match(EMPHASIS_MARKS)?.length ?? 0) ** 2;
    check(this.#markPairs, MAX_MARK_PAIRS);
    return this.#descend(() => super.inlineTokens(text, tokens));
  }

  #descend<Result>(read: () => Result): Result {
    check(this.#depth++, MAX_DEPTH);
    const result = read();
    this.#depth--;
    return result;
  }
}
