import { expect, test } from 'vitest';
import { HeldLog } from '../../panel/feed/held-log.ts';

const LIMITS = { entries: 1000, bytes: 10_500 };
/** Entries of about 1,000 bytes each. */
const entries = (from, to, size = 900) =>
  Array.from({ length: to - from + 1 }, (_, index) => ({
    kind: 'event',
    cursor: from + index,
    at: 0,
    event: 'tick',
    runId: '',
    requestId: '',
    data: 'x'.repeat(size),
  }));
const span = (log) => [log.first, log.last];

test('past the byte limit, a reader at the end loses the oldest entries, which can be loaded again', () => {
  const log = new HeldLog(LIMITS, entries(1, 10), false);
  expect([...span(log), log.hasOlder]).toEqual([1, 10, false]);
  log.append(entries(11, 11), 'oldest');
  expect([...span(log), log.hasOlder]).toEqual([5, 11, true]);
});

test('past the byte limit, a reader elsewhere keeps what they are reading', () => {
  const log = new HeldLog(LIMITS, entries(11, 18), true);
  log.append(entries(19, 30), 'newest');
  expect(span(log)).toEqual([11, 20]);
  log.prepend(entries(9, 10), true);
  log.trim('newest');
  expect(span(log)).toEqual([9, 15]);
});

test('an entry larger than the limit is held alone', () => {
  const log = new HeldLog(LIMITS, entries(1, 3), false);
  log.append(entries(4, 4, 50_000), 'oldest');
  expect(span(log)).toEqual([4, 4]);
});

test('a step of paging takes a quarter of the byte limit, and at least one entry', () => {
  const log = new HeldLog(LIMITS, [], false);
  expect(log.step(entries(1, 10))).toEqual(entries(1, 2));
  expect(log.step(entries(1, 3, 50_000))).toHaveLength(1);
});
