import { expect, test } from 'vitest';
import { sessionState } from '../../panel/hub/session-status.ts';
import { freeName } from '../../panel/ui/names.ts';
import { isId } from '../../protocol/ids.ts';

const idle = {
  connected: false,
  pendingApprovals: 0,
  activeRunId: null,
  process: null,
  worker: null,
  lastEvent: null,
  identity: { state: 'unknown' },
};
const process = (state) => ({ state, startedAt: 100 });

test.each([
  ['new', {}],
  ['starting', { process: process('running'), lastEvent: { at: 50 } }],
  ['disconnected', { process: process('running'), lastEvent: { at: 150 } }],
  ['disconnected', { identity: { state: 'stale' } }],
  ['ready', { connected: true, process: process('stopped') }],
  ['working', { connected: true, activeRunId: 'r' }],
  ['run-failed', { connected: true, lastRunFailed: true }],
  ['working', { connected: true, lastRunFailed: true, activeRunId: 'r' }],
  ['needs-you', { connected: true, activeRunId: 'r', pendingApprovals: 1 }],
  ['stopping', { connected: true, process: process('stopping') }],
  ['stopped', { process: process('exited') }],
  ['failed', { process: process('failed') }],
  ['failed', { connected: true, worker: { storageFailed: true } }],
])('a session is %s with %j', (state, fields) => {
  expect(sessionState({ ...idle, ...fields })).toBe(state);
});

test('a suggested name is valid and free, whatever the folder is called', () => {
  const taken = (name) => ['app', 'app-2'].includes(name);
  const names = ['app', 'Mon Café (v2)', '项目', '', 'x'.repeat(300)].map((wish) => freeName(wish, taken));
  expect(names.slice(0, 4)).toEqual(['app-3', 'Mon-Cafe-v2', 'session', 'session']);
  expect(names.every(isId)).toBe(true);
});
