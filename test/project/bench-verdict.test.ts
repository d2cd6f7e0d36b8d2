import { expect, test } from 'vitest';
import { judge } from '../../scripts/benchmarks/verdict.ts';

test.each([
  [20, { atMost: 0.25, floor: 0.3 }, true, 'ratio 0.2; target at most 0.25: met; floor 0.3: held'],
  [28, { atMost: 0.25, floor: 0.3 }, true, 'target at most 0.25: missed; floor 0.3: held'],
  [20, { atMost: 0.25, floor: 0.1 }, false, 'target at most 0.25: met; floor 0.1: BROKEN'],
  [70, { atLeast: 0.8, floor: 0.6 }, true, 'target at least 0.8: missed; floor 0.6: held'],
  [50, { atLeast: 0.8, floor: 0.6 }, false, 'floor 0.6: BROKEN'],
  [Number.NaN, { atMost: 1, floor: 2 }, false, 'floor 2: BROKEN'],
])('a benchmark fails only past its floor: %d against 100 with %o', (ours, bounds, passes, text) => {
  const verdict = judge({ name: 'Work', unit: 'ms', ours, theirs: 100, against: 'a peer', ...bounds });
  expect(verdict).toEqual({ passes, text: expect.stringContaining(text) });
});
