import { expect, test } from 'vitest';
import { hideInAddress, hideInWords } from '../../protocol/secret-text.ts';
import { escapeHiddenInJson } from '../../protocol/text.ts';

test.each([
  ['https://me:p@ss word@host.test:8/v1', 'https://me:***@host.test:8/v1'],
  ['https://token@host.test', 'https://***@host.test'],
  ['https://host.test/v1?api-version=2024&code=a=b&bare', 'https://host.test/v1?api-version=2024&code=***&***'],
  ['http://[::1]:8000/@me/v1/', 'http://[::1]:8000/@me/v1/'],
])('the address %s is shown as %s', (address, shown) => {
  expect([hideInAddress(address), hideInAddress(shown)]).toEqual([shown, shown]);
});

test.each([
  ['--api-key|a b|--token=c|-password|-d', '--api-key|***|--token=***|-password|***'],
  ['env|MY_API_KEY=a b|DB_PASS=c|agent', 'env|MY_API_KEY=***|DB_PASS=***|agent'],
  ['sh|-c|cd x; A_TOKEN="a b" agent --secret c --go', 'sh|-c|cd x; A_TOKEN=*** agent --secret *** --go'],
  ['--env=A_KEY=b|--url=https://me:pw@host.test/?k=v', '--env=A_KEY=***|--url=https://me:***@host.test/?k=***'],
  ['-H|Authorization: Bearer a|{"apiKey": "b"}', '-H|Authorization: Bearer ***|{"apiKey": "***"}'],
])('the words %s are shown as %s', (words, shown) => {
  expect(hideInWords(words.split('|')).join('|')).toBe(shown);
});

test('words that only resemble secrets are shown as they are', () => {
  const words = '--max-tokens 5 --key-file k.pem --no-auth x -e BOX_KEY image ssh://git@host.test/x --auth --fast';
  expect(hideInWords(words.split(' ')).join(' ')).toBe(words);
});

test('JSON with every code point in it keeps its value, and holds no control or direction character', () => {
  const all = Array.from({ length: 0x110000 }, (_, point) => String.fromCodePoint(point)).join('');
  const json = escapeHiddenInJson(JSON.stringify({ 'é\u009b': [all, '\\\u009b'] }, null, 2));
  expect(JSON.parse(json)['é\u009b'].join() === [all, '\\\u009b'].join()).toBe(true);
  expect(/[^\P{C}\n]|[\u2028\u2029]/u.test(json)).toBe(false);
  expect(json.startsWith('{\n  "é\\u009b": [')).toBe(true);
});
