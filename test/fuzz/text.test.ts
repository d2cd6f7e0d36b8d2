import * as fc from 'fast-check';
import { marked } from 'marked';
import { expect } from 'vitest';
import { withEndingsOf } from '../../protocol/line-endings.ts';
import { hideInAddress, hideInWords, secretsInWords } from '../../protocol/secret-text.ts';
import { titleFrom } from '../../protocol/session-name.ts';
import { lastFrame, plainText } from '../../protocol/terminal-text.ts';
import { byteLength, clipBytes, escapeHiddenInJson, revealHidden } from '../../protocol/text.ts';
import { applyStyle, PLAIN, styleCode } from '../../protocol/text-style.ts';
import { formatToolText, parseToolText } from '../../protocol/tool-text.ts';
import { plain } from '../../src/hub/export/markdown.ts';
import { startOfLastLine } from '../../src/hub/launch/process/output.ts';
import { TypedInput } from '../../src/hub/terminal/view-keys.ts';
import { decodeFile, encodeFile } from '../../src/system/encoding.ts';
import { CappedOutput } from '../../src/worker/processes/capped-output.ts';
import { TerminalOutput } from '../../src/worker/processes/terminal-output.ts';
import { describeNearMiss } from '../../src/worker/tools/near-miss.ts';
import { textOfPage } from '../../src/worker/tools/page-text.ts';
import { cuts, divide, divideText, fuzz, listOf, mutated, noise, pick, textOf, unlessRefused } from './support.ts';

const ESCAPES = [
  ...['[31m', '[1;4m', '[m', '[38;5;200m', '[48:2::1:2:3m', '[K', '[1K', '[2K', '[J', '[A', '[2B', '[9C', '[3D'],
  ...['[F', '[E', '[7G', '[?25l', ']0;title\x07', ']8;;x\x1b\\', '(B', '[', ']', '[99999999999999999999C'],
].map((code) => `\x1b${code}`);
const screen = textOf([...ESCAPES, '\b', '\r', '\n', 'word'], 30);

fuzz('terminal text leaves no escape but colour, and a frame is its own last frame', [mutated(screen)], (raw) => {
  const frame = lastFrame(raw.toWellFormed());
  expect(lastFrame(frame)).toBe(frame);
  expect(plainText(frame)).toBe(plainText(raw.toWellFormed()));
  expect(plainText(raw)).not.toMatch(/[^\P{Cc}\n\t\x80-\x9f]/u);
});

fuzz(
  'a style is written as codes that give the same style',
  [textOf([...'0123458;;;:', '38;5;', '48;2;'], 14, ['9'])],
  (codes) => {
    const written = styleCode(applyStyle(PLAIN, codes.replace(/[aB]/g, '')));
    expect(written).toMatch(/^(\d{1,3}(;\d{1,3})*)?$/);
    expect(styleCode(applyStyle(PLAIN, written))).toBe(written);
  },
);

function read(output, pieces) {
  for (const piece of pieces) output.append(piece);
  return output.read();
}

/** Long enough to be settled in parts. */
const longOutput = textOf(['\x1b[31m', '\x1b[m', '\x1b]0;title\x07', '\n', '😀', 'word'], 8, ['é', ' ']).map((unit) =>
  `${unit}.`.repeat(Math.ceil(70_000 / (unit.length + 1))),
);

fuzz(
  "a command's output reads the same however it arrives",
  [longOutput, cuts],
  (raw, places) => {
    const whole = read(new CappedOutput(), [plainText(raw)]);
    expect(read(new CappedOutput(), divideText(plainText(raw), places))).toEqual(whole);
    expect(whole.body).not.toContain('\ufffd');
    const { body, truncated } = read(new TerminalOutput(), divideText(raw, places));
    expect({ body, truncated }).toEqual(whole);
  },
  {
    runs: 10,
    examples: [
      ['\x1b[31mab'.repeat(11_000), [66_001]],
      ['😀'.repeat(35_000), []],
    ],
  },
);

const KEYS = ['a', 'é', '😀', '\r', '\x1b[A', '\x1bOP', '\x1b[15;2~', '\x1b[200~pasted\rtext\x1b[201~'];
fuzz(
  "the hub's own key never lands inside a viewer's key or paste",
  [listOf(pick(...KEYS), 8), cuts],
  (keys, places) => {
    const input = new TypedInput();
    const written = Buffer.concat(divide(Buffer.from(keys.join('')), places).map((frame) => input.next(frame)));
    const parts = written.toString().split('\x1b[9901~');
    expect(parts.join('')).toBe(keys.join(''));
    const starts = keys.map((_, at) => keys.slice(0, at).join(''));
    for (let at = 1; at < parts.length; at++) expect(starts).toContain(parts.slice(0, at).join(''));
  },
);

fuzz(
  'clipping gives the longest start that fits, and hidden characters are spelled out',
  [noise, fc.nat(40)],
  (text, most) => {
    const clipped = clipBytes(text, most);
    const next = [...text.slice(clipped.length)][0];
    expect([text.startsWith(clipped), byteLength(clipped) <= most]).toEqual([true, true]);
    if (next) expect(byteLength(clipped + next)).toBeGreaterThan(most);
    expect(revealHidden(text)).not.toMatch(/[^\P{C}\n\t]/u);
    expect(JSON.parse(escapeHiddenInJson(JSON.stringify(text)))).toBe(text);
    expect(titleFrom(text) ?? 'none').toMatch(/^[^\p{Cc}\u2028\u2029]{1,80}$/u);
  },
);

const body = textOf(['\n', '\n---\n\n', '[[a]]: 1\n', 'out (3 bytes):\n', 'out: (empty)\n']);
const record = fc.record({
  fields: fc.dictionary(pick('a', 'exit_code', 'constructor'), pick('1', 'a b', ']]: '), { minKeys: 1 }),
  blocks: listOf(fc.record({ name: pick('out', 'err'), body, truncated: fc.boolean() }), 3),
});
fuzz("a tool's result reads back, whatever its output imitates", [listOf(record, 3, 1)], (records) => {
  expect(parseToolText(formatToolText(...records))).toEqual(records);
});

const toolText = listOf(record, 3, 1).map((records) => formatToolText(...records));
fuzz("a damaged tool's result gives only text that it holds", [mutated(toolText, ['99999999999999999999'])], (text) => {
  for (const block of parseToolText(text)?.flatMap(({ blocks }) => blocks) ?? []) expect(text).toContain(block.body);
});

const bytes = fc.oneof(
  fc.uint8Array().map((each) => Buffer.from(each)),
  noise.map((text) => Buffer.from(`\ufeff${text}`, 'utf16le')),
  noise.map((text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()),
  noise.map((text) => Buffer.from(text)),
);
fuzz('a file that is decoded and encoded keeps every byte', [bytes], (file) => {
  expect(encodeFile(decodeFile(Buffer.from(file)))).toEqual(file);
});

const lines = textOf(['\n', '\r\n', 'same'], 12, ['é', ' ']);
fuzz("an edit changes only the endings of its lines, to the file's own", [lines, lines], (file, text) => {
  const fitted = withEndingsOf(file, 0, file.length, text);
  expect(fitted.replaceAll('\r\n', '\n')).toBe(text.replaceAll('\r\n', '\n'));
  if (file.includes('\n') && !file.includes('\r')) expect(fitted).not.toContain('\r');
  if (file.includes('\n') && !/(?<!\r)\n/.test(file)) expect(fitted).not.toMatch(/(?<!\r)\n/);
});

const SOURCE = 'const café = “one”;\n\tif (a – b) {\n    return 😀;\n  }\n';
fuzz('a near miss names a place in the file', [mutated([SOURCE]), mutated([SOURCE.slice(6, 40)])], (file, wanted) => {
  const [, line, column] = /line (\d+), column (\d+)/.exec(describeNearMiss(file, wanted) ?? '') ?? [];
  if (line) expect([...file.split('\n')[line - 1]].length + 1).toBeGreaterThanOrEqual(Number(column));
});

fuzz(
  'a long log line keeps its beginning',
  [textOf([], 60, ['é', '😀']), fc.integer({ min: 64, max: 99 })],
  (line, most) => {
    const shown = startOfLastLine(Buffer.from(`before\n${line}.\n`), most);
    expect(byteLength(shown)).toBeLessThanOrEqual(most);
    expect(`${line}.`.startsWith(shown.replace(/ \[line of \d+ bytes cut here\]$/, ''))).toBe(true);
  },
);

const PAGE =
  '<meta charset="utf-8"><h1>T</h1><a href="/x">l</a><table><tr><td>c</td></tr></table><ol start="3" type="i"><li>x</ol>';
fuzz(
  'any page gives text, or is refused as no text',
  [mutated([PAGE], ['<', '999999']), mutated(['text/html; charset=utf-8'])],
  (html, type) => {
    const page = { url: new URL('http://a.test/'), type, body: Buffer.from(html), isCut: false };
    expect(unlessRefused(() => textOfPage(page).text, /, not text; download it/s) ?? '').toBeTypeOf('string');
  },
  { runs: 60 },
);

fuzz(
  'exported text stays text in Markdown',
  [textOf([...'*_`[]()<>&~|\\!', '&amp;', '__'])],
  (text) => {
    const tokens = marked.Lexer.lexInline(plain(text));
    expect(tokens.filter(({ type }) => type !== 'text' && type !== 'escape')).toEqual([]);
    expect(tokens.map((token) => token.text).join('')).toBe(text.replace(/\s+/g, ' '));
  },
  { examples: [['__init__']] },
);

const SECRET = 'Zq7madeUp';
const secret = textOf([...'!$&()*+,;=:@~._-', '%2F'], 4, ['é']).map((around) => SECRET + around + SECRET);
fuzz('a password in an address or a command line is hidden, and nothing else', [secret], (password) => {
  expect(hideInAddress(`https://me:${password}@a.test/v1`)).toBe('https://me:***@a.test/v1');
  const words = ['tool', '--api-key', password, `TOKEN=${password}`, `Authorization: Bearer ${password}`, 'last'];
  expect(hideInWords(words)).toEqual(['tool', '--api-key', '***', 'TOKEN=***', 'Authorization: Bearer ***', 'last']);
});

const commandLine = listOf(
  mutated(['--token', 'KEY=a b', 'http://u:p@h/?k=v', 'sh -c "x --key \'y\'"', '{"key": "v"}']),
  4,
);
fuzz('any command line keeps its words unless it holds a secret', [commandLine], (words) => {
  expect(hideInWords(words)).toHaveLength(words.length);
  if (secretsInWords(words).length === 0) expect(hideInWords(words)).toEqual(words);
});
