import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { setYamlValues } from '../../src/hub/config/yaml-edit.ts';

const FILE = `# A comment
a: &shared
  x: 1 # one
  y: two
b: *shared
c: { x: old, y: [1, 2] }
d:
  x: 'quoted'
  y: plain
e: last
`;

test('several changes at once give the same text as one after another', async () => {
  const path = fc.oneof(
    fc.tuple(fc.constantFrom('a', 'b', 'c', 'd', 'f'), fc.constantFrom('x', 'y', 'z')),
    fc.constant(['e']),
  );
  const change = fc.tuple(path, fc.constantFrom(1, 'old', 'plain', 'a: longer # text', true, null, ['list']));
  const property = fc.property(fc.array(change, { maxLength: 6 }), (changes) => {
    expect(setYamlValues(FILE, changes)).toBe(changes.reduce((text, each) => setYamlValues(text, [each]), FILE));
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});
