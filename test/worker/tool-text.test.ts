import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatToolText, parseToolText } from '../../protocol/tool-text.ts';

test('a result has the layout of the C++ worker', async () => {
  const blocks = [
    { name: 'stdout', body: 'béds' },
    { name: 'stderr', body: '' },
  ];
  expect(formatToolText({ fields: { code: 1, hint: '', note: 'a\nb' }, blocks }, { fields: { done: true } })).toBe(
    '[[code]]: 1\n[[note]]: "a\\nb"\n\nstdout (5 bytes):\nbéds\n\nstderr: (empty)\n\n---\n\n[[done]]: true\n',
  );
});

test('any output comes back from the layout unchanged, also when it imitates the markers', async () => {
  const piece = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.constantFrom('\n', '\n---\n\n', '[[a]]: b\n', 'x (3 bytes):\n'),
  );
  const body = fc.array(piece).map((pieces) => pieces.join(''));
  const block = fc.record({ name: fc.constant('out'), body, truncated: fc.boolean() });
  const record = fc.record({ fields: fc.constant({ id: '1' }), blocks: fc.array(block, { maxLength: 3 }) });
  await fc.assert(
    fc.property(fc.array(record, { minLength: 1, maxLength: 3 }), (records) => {
      expect(parseToolText(formatToolText(...records))).toEqual(records);
    }),
    { seed: 1 },
  );
});

test('text cut inside a block reads as truncated, and other text as no layout', () => {
  expect(parseToolText('[[a]]: 1\n\nout (99999999999 bytes):\nka')).toEqual([
    { fields: { a: '1' }, blocks: [{ name: 'out', body: 'ka', truncated: true }] },
  ]);
  expect(parseToolText('Failed while running the tool: no (tool x; call y)')).toBeNull();
  expect(parseToolText('[[a]]: 1\n\nfree\ntext')).toBeNull();
});
