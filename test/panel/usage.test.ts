import { expect, test } from 'vitest';
import { cacheHitPercent, describeContext, formatTokens } from '../../panel/composer/usage.ts';
import { formatSpend } from '../../protocol/model-use.ts';

const cost = (prompt, generated = 0, cache_hit = 0) => ({ prompt, generated, cache_hit });

test('token counts use decimal units with one fractional digit, and never read 1000.0', () => {
  const counts = [0, 999, 1000, 12_345, 999_949, 999_950, 131_072_000, 999_950_000];
  expect(counts.map(formatTokens)).toEqual(['0', '999', '1.0K', '12.3K', '999.9K', '1.0M', '131.1M', '1.0B']);
});

test('the cache share is of the prompt, and zero for an empty one', () => {
  expect(cacheHitPercent(cost(200, 50, 150))).toBe(75);
  expect(cacheHitPercent(cost(0, 50))).toBe(0);
});

test("the context is told against the model's window, and no window is made up", () => {
  const given = [{ used: 50_000, size: 200_000 }, { used: 9000, size: 8000 }, { used: 500, size: null }, null];
  expect(given.map(describeContext)).toEqual([
    '50.0K of 200.0K tokens (25%)',
    '9.0K of 8.0K tokens (100%)',
    '500 tokens, of a window that is unknown',
    'Unknown',
  ]);
});

test('a small cost does not read as nothing, nor a part as the whole', () => {
  const given = [
    [0, false],
    [0.00042, false],
    [1234.5, false],
    [0.5, true],
    [null, true],
    [null, false],
  ];
  expect(given.map(([usd, partial]) => formatSpend({ usd, partial }))).toEqual([
    '$0.00',
    '$0.00042',
    '$1,234.50',
    'at least $0.50',
    'unknown',
    '',
  ]);
});
