import { MIMEType } from 'node:util';
import { convert, type FormatCallback } from 'html-to-text';
import type { WebPage } from './web-page.ts';

/** The parser's time grows faster than its input when tags are never closed. */
const MAX_TAGS = 60_000;
const SKIPPED = ['script', 'style', 'noscript', 'template', 'svg', 'img', 'nav', 'head', '[hidden]'];

const heading: FormatCallback = (element, walk, builder) => {
  builder.openBlock({ leadingLineBreaks: 2 });
  builder.addInline(`${'#'.repeat(Number(element.name?.slice(1)))} `);
  walk(element.children, builder);
  builder.closeBlock({ trailingLineBreaks: 2 });
};

const cell: FormatCallback = (element, walk, builder) => {
  walk(element.children, builder);
  builder.addInline(' | ');
};

function textOfHtml(html: string, url: URL): { text: string; isCut: boolean } {
  let end = 0;
  for (let tags = 0; tags <= MAX_TAGS && end >= 0; tags += 1) end = html.indexOf('<', end + 1);
  const pathRewrite = (href: string): string => URL.parse(href, url.href)?.href ?? href;
  const text = convert(end < 0 ? html : html.slice(0, end), {
    wordwrap: false,
    limits: { maxDepth: 200 },
    formatters: { heading, cell },
    selectors: [
      ...SKIPPED.map((selector) => ({ selector, format: 'skip' })),
      ...[1, 2, 3, 4, 5, 6].map((level) => ({ selector: `h${level}`, format: 'heading' })),
      ...['td', 'th'].map((selector) => ({ selector, format: 'cell' })),
      ...['tr', 'dt', 'dd'].map((selector) => ({
        selector,
        format: 'block',
        options: { leadingLineBreaks: 1, trailingLineBreaks: 1 },
      })),
      { selector: 'a', options: { pathRewrite, hideLinkHrefIfSameAsText: true } },
    ],
  });
  return { text, isCut: end >= 0 };
}

function decode({ type, body }: WebPage): string {
  const declared = /<meta[^>]{1,100}charset=["']?([\w-]+)/i.exec(body.toString('latin1', 0, 2048))?.[1];
  try {
    const label = new MIMEType(type || 'text/plain').params.get('charset') ?? declared;
    return new TextDecoder(label as Bun.Encoding | undefined).decode(body);
  } catch {
    return body.toString();
  }
}

/** Throws for what is not text. */
export function textOfPage(page: WebPage): { text: string; isCut: boolean } {
  const text = decode(page);
  if (text.includes('\0') || /^(audio|video|font)\/|pdf|zip/i.test(page.type)) {
    throw new Error(`it is ${page.type || 'binary'}, not text; download it with a command`);
  }
  const read = /html/i.test(page.type) ? textOfHtml(text, page.url) : { text, isCut: false };
  return { text: read.text, isCut: read.isCut || page.isCut };
}
