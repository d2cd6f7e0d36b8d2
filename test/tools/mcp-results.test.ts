import { expect, test } from 'vitest';
import { outputOf } from '../../src/worker/mcp/results.ts';

test('a structured result does not pass off a rounded number as exact', async () => {
  const structuredContent = JSON.parse('{"id": 9007199254740993, "count": 9007199254740991}');
  const { text } = await outputOf({ content: [], structuredContent }, (same) => same);
  expect(text).toContain('{"id":"about 9.007199254740992e+15 (too long to be read exactly)","count":9007199254740991}');
});
