const TAGS = ['think', 'thinking', 'thought'];
/** Beyond this much white space, no tag is waited for. */
const MAX_HELD = 256;

export type Split = { text: string; reasoning: string };

/** How much of the end of `text` could be the start of `tag`. */
function overlap(text: string, tag: string): number {
  let length = Math.min(text.length, tag.length - 1);
  while (length > 0 && !text.endsWith(tag.slice(0, length))) length -= 1;
  return length;
}

/**
 * Takes out the reasoning that a server leaves in the text, between tags, however the stream divides them. Only a tag
 * that opens the reply counts: an answer may well speak of such tags.
 */
export class ThinkTags {
  #state: 'start' | 'inside' | 'after' | 'answer' = 'start';
  #closing = '';
  #held = '';

  add(piece: string): Split {
    if (this.#state === 'answer') return { text: piece, reasoning: '' };
    this.#held += piece;
    if (this.#state === 'start') this.#open();
    const reasoning = this.#state === 'inside' ? this.#takeReasoning() : '';
    if (this.#state === 'after') {
      this.#held = this.#held.trimStart();
      if (this.#held !== '') this.#state = 'answer';
    }
    return { reasoning, text: this.#state === 'answer' ? this.#take(this.#held.length) : '' };
  }

  /** What was held back. */
  end(): Split {
    const rest = this.#take(this.#held.length);
    return this.#state === 'inside' ? { text: '', reasoning: rest } : { text: rest, reasoning: '' };
  }

  #take(length: number): string {
    const taken = this.#held.slice(0, length);
    this.#held = this.#held.slice(length);
    return taken;
  }

  #open(): void {
    const start = this.#held.trimStart();
    const candidates = this.#held.length - start.length > MAX_HELD ? [] : TAGS;
    const tag = candidates.find((name) => start.startsWith(`<${name}>`));
    if (tag) {
      this.#held = start.slice(tag.length + 2);
      this.#closing = `</${tag}>`;
      this.#state = 'inside';
    } else if (!candidates.some((name) => `<${name}>`.startsWith(start))) {
      this.#state = 'answer';
    }
  }

  #takeReasoning(): string {
    const end = this.#held.indexOf(this.#closing);
    if (end < 0) return this.#take(this.#held.length - overlap(this.#held, this.#closing));
    const reasoning = this.#take(end);
    this.#take(this.#closing.length);
    this.#state = 'after';
    return reasoning;
  }
}

/** Some templates write the opening tag themselves, so the reply has only the closing one, on a line of its own. */
export function splitAtClosingTag(whole: Split): Split {
  const mark = '\n</think>\n';
  const end = whole.reasoning === '' ? whole.text.indexOf(mark) : -1;
  const before = whole.text.slice(0, end);
  if (end < 0 || before.includes('<think>') || before.includes('```')) return whole;
  return { reasoning: before, text: whole.text.slice(end + mark.length).trimStart() };
}
