import { expect, test } from 'vitest';
import { cacheHitPercent, formatTokens, meterOf } from '../../panel/composer/usage.ts';

const cost = (prompt, generated = 0, cache_hit = 0) => ({ prompt, generated, cache_hit });

test('token counts use decimal units with one fractional digit, and never read 1000.0', () => {
  const counts = [0, 999, 1000, 12_345, 999_949, 999_950, 131_072_000, 999_950_000];
  expect(counts.map(formatTokens)).toEqual(['0', '999', '1.0K', '12.3K', '999.9K', '1.0M', '131.1M', '1.0B']);
});

test('the cache share is of the prompt, and zero for an empty one', () => {
  expect(cacheHitPercent(cost(200, 50, 150))).toBe(75);
  expect(cacheHitPercent(cost(0, 50))).toBe(0);
});

test('the meter fills whole bands of 128K and a share of the current one', () => {
  expect(meterOf(null)).toEqual({ tokens: 0, band: 1, fills: [0, 0, 0, 0, 0, 0, 0, 0] });
  expect(meterOf(cost(131_072))).toMatchObject({ band: 1, fills: [1, 0, 0, 0, 0, 0, 0, 0] });
  expect(meterOf(cost(262_144, 65_536, 200_000))).toMatchObject({ band: 3, fills: [1, 1, 0.5, 0, 0, 0, 0, 0] });
  expect(meterOf(cost(5_000_000))).toMatchObject({ band: 8, fills: [1, 1, 1, 1, 1, 1, 1, 1] });
});
