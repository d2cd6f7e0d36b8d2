import DOMPurify from 'dompurify';
import { Marked, type Tokens } from 'marked';
import { BoundedLexer } from './bounded-lexer.ts';

export type Block =
  | { type: 'code'; text: string; language: string }
  /** Not yet safe: pass it through `sanitize`. */
  | { type: 'html'; text: string }
  | { type: 'plain'; text: string };

const marked = new Marked({
  breaks: true,
  tokenizer: {
    // With no tokenizer for raw HTML, a tag is ordinary text and is escaped like any other.
    html: () => undefined,
    tag: () => undefined,
    // A lone tilde means "about" or a home folder far more often than it strikes.
    del: (text) => (text.startsWith('~~') ? false : undefined),
    // In a list item, the search for a heading's underline would start over at every line. `false` means as usual.
    lheading() {
      return this.lexer.state.top ? false : undefined;
    },
  },
  renderer: {
    // A message's headings stay out of the page's own outline.
    heading({ tokens, depth }) {
      return `<p data-heading="${depth}">${this.parser.parseInline(tokens)}</p>`;
    },
    // No <img> is ever parsed, so nothing is fetched until the reader asks.
    image: ({ href, text }) =>
      `<span data-image="${encodeURIComponent(href)}" data-alt="${encodeURIComponent(text)}"></span>`,
    checkbox: ({ checked }) =>
      `<span data-task="${checked}" role="img" aria-label="${checked ? 'Done' : 'To do'}"></span>`,
  },
});

/** Top-level blocks, so that a growing text redraws only its last. */
export function parseBlocks(markdown: string): Block[] {
  try {
    return new BoundedLexer(marked.defaults)
      .lex(markdown.toWellFormed())
      .filter((token) => token.type !== 'space' && token.type !== 'def')
      .map((token) => {
        if (token.type !== 'code') return { type: 'html', text: marked.parser([token]) };
        const { text, lang } = token as Tokens.Code;
        return { type: 'code', text, language: lang?.split(/\s/, 1)[0] ?? '' };
      });
  } catch {
    // Past the lexer's limits.
    return [{ type: 'plain', text: markdown }];
  }
}

const MARKS = [
  'class',
  'align',
  'start',
  'title',
  'role',
  'aria-label',
  'data-heading',
  'data-image',
  'data-alt',
  'data-task',
];

/** The only way in which a string becomes elements. Links keep their target only if it is the web or mail. */
export function sanitize(html: string): DocumentFragment {
  const clean = DOMPurify.sanitize(html, {
    ALLOWED_TAGS: 'p br hr a em strong del code pre span blockquote ul ol li table thead tbody tr th td'.split(' '),
    ALLOWED_ATTR: ['href', ...MARKS],
    ADD_URI_SAFE_ATTR: MARKS,
    ALLOWED_URI_REGEXP: /^(?:https?:\/\/|mailto:)/i,
    ALLOW_DATA_ATTR: false,
    RETURN_DOM_FRAGMENT: true,
  });
  return clean ?? new DocumentFragment();
}
