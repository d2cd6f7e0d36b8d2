import { expect, onTestFinished, test, vi } from 'vitest';
import { launcherOf } from '../../src/hub/launch/launchers.ts';
import { processStartTime } from '../../src/system/process-identity.ts';

test('a worker that the hub may not signal stays alive for the ladder to report, and is no error', async () => {
  const kill = vi.spyOn(process, 'kill').mockImplementation(() => {
    throw Object.assign(new Error('Operation not permitted'), { code: 'EPERM' });
  });
  onTestFinished(() => kill.mockRestore());
  const host = { pid: process.pid, pidStartTime: processStartTime(process.pid), bootId: null, pidFile: null };
  const launcher = launcherOf({ record: { process: { ref: { kind: 'process', host } } } });
  await launcher.signal('SIGTERM', false);
  expect(kill.mock.calls).toEqual([[process.pid, 'SIGTERM']]);
  expect((await launcher.probe()).liveness).toBe('alive');
});
