import * as fc from 'fast-check';
import { marked } from 'marked';
import { expect } from 'vitest';
import { mention, triggerAt } from '../../panel/composer/trigger.ts';
import { toEditor, toFile } from '../../panel/configs/file-text.ts';
import { CONFLICT_START, mergeEdits } from '../../panel/configs/merge.ts';
import { parseRoute } from '../../panel/context/route.ts';
import { openFence, PAGE_CHARS, pageStarts } from '../../panel/markdown/pages.ts';
import { parseBlocks } from '../../panel/markdown/parse.ts';
import { fenced } from '../../protocol/markdown.ts';
import { planProgress } from '../../protocol/plan-progress.ts';
import { fuzz, listOf, mutated, noise, pick, textOf } from './support.ts';

const MARKDOWN = '# T\n\n> *a* [l](http://a.test "t") ![i](x)\n\n- [x] `c`\n\n| a |\n|---|\n| b |\n\n```js\nx\n```\n';
const HTML = ['<script>', '<img src=x onerror=a>', '<!--', '"><', '&lt;', '<a href=x>', '<pre>', '<code>', '<kbd>'];
const TAGS = 'p br hr a em strong del code pre span blockquote ul ol li table thead tbody tr th td'.split(' ');

fuzz(
  "Markdown gives only the panel's own elements, even before it is sanitised",
  [mutated([MARKDOWN], HTML)],
  (text) => {
    const html = parseBlocks(text)
      .flatMap((block) => (block.type === 'html' ? block.text : []))
      .join('');
    for (const [, tag] of html.matchAll(/<\/?([^\s>]*)/g)) expect(TAGS).toContain(tag);
  },
);

fuzz(
  'no text breaks out of its code block',
  [textOf(['```', '~~~', '\n', '````\n'], 12, ['é', ' ', '\u2028'])],
  (text) => {
    const blocks = marked.lexer(`${fenced(`.${text}`)}\n\nafter`).filter(({ type }) => type !== 'space');
    expect(blocks.map((block) => block.text.trimEnd())).toEqual([`.${text}`.trimEnd(), 'after']);
  },
);

const LINES = [
  '```',
  '````',
  '~~~',
  '```js',
  '~~~ a',
  '``` a`b',
  'text',
  '',
  '- [ ] step',
  '- [x] step',
  '* [X] step',
  'a\u2028```',
];
const document = fc
  .tuple(listOf(pick(...LINES), 8), pick('\n', '\r\n'))
  .map(([lines, end]) => lines.map((line) => line + end).join(''));

fuzz(
  'an open code block is known as the Markdown reader knows it',
  [document],
  (text) => {
    expect(openFence(text) !== '').toBe(marked.lexer(`${text}\nlast`).at(-1).type === 'code');
  },
  { examples: [['a\u2028```\n']] },
);

fuzz("a plan's steps are counted as they are drawn", [document], (text) => {
  const boxes = marked.parse(text).match(/<input [^>]*>/g) ?? [];
  expect(planProgress(text)).toEqual({
    done: boxes.filter((box) => box.includes('checked')).length,
    total: boxes.length,
  });
});

fuzz(
  'pages cover a text, each within the limit and whole',
  [textOf(['😀', '\n\n'], 4), fc.nat(3)],
  (unit, lead) => {
    const text = '.'.repeat(lead) + unit.repeat(80_000 / (unit.length || 1));
    const starts = pageStarts(text);
    const pages = starts.map((start, at) => text.slice(start, starts[at + 1]));
    expect(pages.join('') === text).toBe(true);
    expect(pages.filter((page) => page.length > PAGE_CHARS || !page.isWellFormed())).toHaveLength(0);
  },
  { runs: 30 },
);

const version = listOf(pick('a', 'b', 'c', ''), 7).map((lines) => lines.join('\n'));
fuzz('merging two edits keeps each, and loses no new line', [version, version, version], (base, mine, theirs) => {
  expect(mergeEdits({ base, mine, theirs: base })).toBe(mine);
  expect(mergeEdits({ base, mine: base, theirs })).toBe(theirs);
  expect(mergeEdits({ base, mine, theirs: mine })).toBe(mine);
  const merged = mergeEdits({ base, mine: `MINE\n${mine}`, theirs: `${theirs}\nTHEIRS` });
  expect(merged.split('\n')).toEqual(expect.arrayContaining(['MINE', 'THEIRS']));
  const swapped = mergeEdits({ base, mine: `${theirs}\nTHEIRS`, theirs: `MINE\n${mine}` });
  if (!merged.includes(CONFLICT_START)) expect(swapped).toBe(merged);
});

fuzz(
  'a file that is opened and saved keeps its bytes',
  [version, pick('', '\ufeff'), pick('\n', '\r\n')],
  (text, mark, ending) => {
    const file = mark + text.replaceAll('\n', ending);
    expect(toFile(toEditor(file), file)).toBe(file);
  },
);

fuzz(
  'what completes in the composer is the word at the caret',
  [textOf(['@', '/', ' ', '(']), fc.nat(14)],
  (text, caret) => {
    const found = triggerAt(text, caret);
    if (found) expect(text.slice(found.start, caret)).toBe((found.kind === 'file' ? '@' : '/') + found.query);
    if (found) expect(text.slice(found.start, found.end)).not.toMatch(/\s/);
    const named = mention(text).slice(1);
    expect(named.startsWith('"') ? JSON.parse(named) : named).toBe(text);
  },
);

fuzz("an address keeps a search's words", [noise], (text) => {
  const { page, query } = parseRoute(`#/search?${new URLSearchParams({ q: text })}`);
  expect([page, query.get('q')]).toEqual(['search', text.toWellFormed()]);
});
