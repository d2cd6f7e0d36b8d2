import { expect, test } from 'vitest';
import { sessionState } from '../../panel/hub/session-status.ts';
import { freeName } from '../../panel/ui/names.ts';
import { isId } from '../../protocol/ids.ts';

const idle = { status: 'idle', pendingApprovals: 0, worker: null, parent: null, lastRunFailed: false, requests: [] };
const ran = (status, at, detail = '') => ({ runId: `run-${at}`, settledAt: at, endedAt: at + 1, status, detail });

test.each([
  ['idle', {}],
  ['asleep', { status: 'asleep' }],
  ['run-failed', { lastRunFailed: true }],
  ['run-failed', { status: 'asleep', lastRunFailed: true }],
  ['working', { status: 'working', lastRunFailed: true }],
  ['needs-you', { status: 'working', pendingApprovals: 1 }],
  ['unfinished', { requests: [ran('completed', 1), ran('unknown', 3)] }],
  ['unfinished', { requests: [ran('cancelled', 1, 'the hub was stopped')] }],
  ['idle', { requests: [ran('cancelled', 1)] }],
  ['idle', { requests: [ran('completed', 3), ran('unknown', 1)] }],
  ['failed', { worker: { storageFailed: true } }],
  ['stopped', { status: 'asleep', parent: { lifecycle: 'stopped' } }],
])('a session is %s with %j', (state, fields) => {
  expect(sessionState({ ...idle, ...fields })).toBe(state);
});

test('a suggested name is valid and free, whatever the folder is called', () => {
  const taken = (name) => ['app', 'app-2'].includes(name);
  const names = ['app', 'Mon Café (v2)', '项目', '', 'x'.repeat(300)].map((wish) => freeName(wish, taken));
  expect(names.slice(0, 4)).toEqual(['app-3', 'Mon-Cafe-v2', 'session', 'session']);
  expect(names.every(isId)).toBe(true);
});
