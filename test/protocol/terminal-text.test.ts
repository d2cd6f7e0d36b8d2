import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { lastFrame, plainText, styledSpans } from '../../protocol/terminal-text.ts';

test.each([
  ['a progress bar', '10%\r55%\r100%\ndone\n', '100%\ndone\n'],
  ['a shorter frame over a longer one', 'loading\rok', 'okading'],
  ['an erased line', 'loading\r\x1b[Kok\nabc\x1b[2K\x1b[1Gx', 'ok\nx'],
  ['CRLF', 'one\r\ntwo\r\n', 'one\ntwo\n'],
  ['a frame of two lines', 'a 1\nb 1\n\x1b[2A\x1b[2Ka 2\n\x1b[2Kb 2\n', 'a 2\nb 2\n'],
  ['an erased frame', 'kept\nx\ny\n\x1b[2F\x1b[Jend', 'kept\nend'],
  ['backspaces', 'N\bNA\bA |\b/', 'NA /'],
  ['a title and a link', '\x1b]0;title\x07\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\', 'link'],
  ['a title that never ends', '\x1b]0;title\nnext', '\nnext'],
  ['modes and character sets', '\x1b[?25l\x1b(B\x1b=text\x1b[?25h\x07', 'text'],
  ['an escape that the end cuts', 'text\x1b[38;5', 'text'],
  ['a cleared screen', 'before\n\x1b[2J\x1b[Hafter', 'before\nafter'],
  ['emoji and tabs', '🎉🎉\tx\r✅', '✅🎉\tx'],
])('%s leaves its last frame', (_, raw, text) => {
  expect(plainText(raw)).toBe(text);
});

test('each run of text has the style that was on when it was printed', () => {
  expect(styledSpans('\x1b[1;31mred\x1b[22m thin\x1b[0m \x1b[38;5;208;48:2::1:2:3mx\x1b[39;49;94my')).toEqual([
    { text: 'red', style: { bold: true, colour: 1 } },
    { text: ' thin', style: { bold: false, dim: false, colour: 1 } },
    { text: ' ', style: {} },
    { text: 'x', style: { colour: 208, background: [1, 2, 3] } },
    { text: 'y', style: { colour: 12 } },
  ]);
  expect(lastFrame('\x1b[33m 10%\r\x1b[32m100%\nok\x1b[0m')).toBe('\x1b[32m100%\x1b[m\n\x1b[32mok\x1b[m');
});

test('a move to a far place makes no large text', () => {
  expect(plainText('\x1b[999999999C\x1b[999999999Bx').length).toBeLessThan(1000);
});

test('a last frame is its own last frame, and has the plain text', async () => {
  const escapes = ['[m', '[1;31m', '[7;104m', '[38;2;1;2;3m', '[K', '[1K', '[2K', '[A', '[3C', '[J', '[', ']0;', ''];
  const piece = fc.constantFrom('ab', '漢🎉', '\r', '\n', '\b', ...escapes.map((rest) => `\x1b${rest}`));
  await fc.assert(
    fc.property(fc.array(piece, { maxLength: 30 }), (pieces) => {
      const raw = pieces.join('');
      expect(lastFrame(lastFrame(raw))).toBe(lastFrame(raw));
      expect(plainText(lastFrame(raw))).toBe(plainText(raw));
      expect(plainText(raw)).not.toMatch(/[^\P{Cc}\n]/u);
    }),
    { seed: 19, numRuns: 500 },
  );
});
