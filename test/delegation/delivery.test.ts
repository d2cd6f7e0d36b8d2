import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { connect } from '../../router/client/core.ts';
import { mountRouter } from '../../router/serve/mount.ts';
import { loadSettings } from '../../src/hub/config/settings.ts';
import { startHub } from '../../src/hub/wiring/hub.ts';
import { createLogger } from '../../src/system/logger.ts';
import { writeFile } from '../launch/support.ts';
import { until } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { IDLE, Member } from './support.ts';

/** No peer can make a socket's write throw, so this hub runs in the test's own process. */
async function startHubHere() {
  const dataDir = tempDir();
  const workerBin = writeFile(join(dataDir, 'worker'), `#!/bin/bash\n${IDLE}\n`, 0o755);
  const settings = loadSettings({ dataDir, workerBin, mock: true, listen: { host: '127.0.0.1', port: 0 } }, dataDir);
  const { services, address, stop } = await startHub({
    settings,
    logger: createLogger('silent', () => {}),
    mount: mountRouter,
  });
  const { client: api, close } = connect(address);
  onTestFinished(async () => {
    await close();
    await stop({ keepWorkers: false });
  });
  const session = (id, condition) =>
    until(async () => {
      const found = await api.session.get.query({ id });
      return condition(found) && found;
    });
  return { dataDir, api, session, socketOf: (id) => services.links.get(services.sessions.get(id)).socket };
}

test('a write that throws gives delivery_unknown, is never repeated, and can still be settled', async () => {
  const hub = await startHubHere();
  const parent = await Member.start(hub, 'parent');
  const child = await parent.beget();
  const write = vi.spyOn(hub.socketOf(child.id), 'send').mockImplementationOnce(() => {
    throw new Error('the write failed');
  });

  const same = { request_id: 'once' };
  expect(await parent.tell(child, 'Count.', same)).toBe('delivery_unknown');
  const { requests } = await parent.receive(child);
  expect(requests).toMatchObject([{ operation: 'message', state: 'unknown' }]);
  const [{ request_id }] = requests;
  expect(await parent.tell(child, 'Count.', same)).toMatchObject({ request_id, state: 'unknown', replayed: true });
  expect(write).toHaveBeenCalledOnce();

  child.admit({ request_id });
  child.finish();
  await parent.sees(child, (shown) => shown.requests[0].state === 'finished');
});
