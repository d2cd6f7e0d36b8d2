import { expect, onTestFinished, test, vi } from 'vitest';
import { handleFor } from '../../src/hub/launch/handle.ts';
import { processStartTime } from '../../src/system/process-identity.ts';

test('a worker that the hub may not signal stays alive for the ladder to report, and is no error', async () => {
  const kill = vi.spyOn(process, 'kill').mockImplementation(() => {
    throw Object.assign(new Error('Operation not permitted'), { code: 'EPERM' });
  });
  onTestFinished(() => kill.mockRestore());
  const handle = handleFor({ pid: process.pid, pidStartTime: processStartTime(process.pid) });
  await handle.signal('SIGTERM', false);
  expect(kill.mock.calls).toEqual([[process.pid, 'SIGTERM']]);
  expect(await handle.probe()).toBe('alive');
});
