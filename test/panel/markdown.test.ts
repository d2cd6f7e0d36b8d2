import { expect, test } from 'vitest';
import { PAGE_CHARS } from '../../panel/markdown/pages.ts';
import { parseBlocks } from '../../panel/markdown/parse.ts';

const page = (piece) => piece.repeat(Math.floor(PAGE_CHARS / piece.length));
const kinds = (text) => [...new Set(parseBlocks(text).map(({ type }) => type))];

test.each([
  ['nested quotes', `${'> '.repeat(100)}a`],
  ['a page of nested quotes', page('> ')],
  ['nested lists', `${'1. '.repeat(100)}a`],
  ['nested emphasis', `${'*a '.repeat(100)}${' b*'.repeat(100)}`],
  ['emphasis that is never closed', `${page('*a ')}b*`],
  ['a wide table of short rows', `${'a|'.repeat(300)}\n${'-|'.repeat(300)}\n${'x\n'.repeat(300)}`],
])('Markdown too costly to read is shown whole, as plain text: %s', (_, text) => {
  expect(parseBlocks(text)).toEqual([{ type: 'plain', text }]);
});

test.each([
  ['an outline', page(Array.from({ length: 8 }, (_, depth) => `${'  '.repeat(depth)}- **a** b\n`).join(''))],
  ['a table', `a|b|c|d\n-|-|-|-\n${page('1|*2*|3|4\n')}`],
  ['paragraphs', page(`${'Some **bold** and _slanted_ words. '.repeat(20)}\n\n`)],
  ['identifiers', page('a_long_name ')],
])('a full page of ordinary Markdown is within the limits: %s', (_, text) => {
  expect(kinds(text)).toEqual(['html']);
});

test('an underline makes a heading, except in a list item, where looking for one takes quadratic time', () => {
  expect(parseBlocks('Title\n===')[0].text).toContain('data-heading="1"');
  expect(parseBlocks('- Title\n  ===')[0].text).not.toContain('data-heading');
});

test.each([
  ['Cold 3~5 s, warm 1~2 s', 'Cold 3~5 s, warm 1~2 s'],
  ['PATH=~/bin:~/opt', 'PATH=~/bin:~/opt'],
  ['~one~ and ~~two~~', '~one~ and <del>two</del>'],
  ['~~from 3~5 s~~', '<del>from 3~5 s</del>'],
])('only a double tilde strikes: %s', (text, html) => {
  expect(parseBlocks(text)).toEqual([{ type: 'html', text: `<p>${html}</p>\n` }]);
});
