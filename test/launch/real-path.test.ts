import { expect, test } from 'vitest';
import { realPath } from '../../src/system/real-path.ts';

test('a link to something that has no path still gives an absolute one', () => {
  expect(realPath('/proc/self/ns/pid')).toBe(`/proc/${process.pid}/ns/pid`);
});
