/** The commands in the shells, environments and file systems that people really have. */
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { connect } from '../../router/client/index.ts';
import { BINARY, launch, run } from '../support/binary.ts';
import { startHub, until } from '../support/hub.ts';
import { ScriptedWorker } from '../support/scripted-worker.ts';
import { tempDir } from '../support/temp.ts';

const shell = (script, options = {}) => run(['-c', script], { binary: '/bin/sh', ...options });
const serving = (dataDir, host = '127.0.0.1') => ['--data-dir', dataDir, '--listen', `${host}:0`];
const announced = (hub) => until(() => /run: (simplex-hub url.*)/.exec(hub.stdout)?.[1]);

test('a hangup stops a hub, unless it runs under nohup', async () => {
  const dataDir = tempDir();
  await using plain = launch(serving(dataDir));
  await announced(plain);
  plain.child.kill('SIGHUP');
  expect(await plain.exited).toMatchObject({ code: 0 });

  await using kept = launch([BINARY, ...serving(dataDir)], { binary: 'nohup' });
  await announced(kept);
  kept.child.kill('SIGHUP');
  expect(await run(['sessions', '--json', '--data-dir', dataDir])).toMatchObject({ code: 0, stdout: '[]\n' });
  expect(kept.stdout).not.toContain('stopping');
});

test('the command that the log suggests works in a shell, for an odd path and on IPv6', async () => {
  await using hub = launch(serving(join(tempDir(), "é $x 'd"), '[::1]'));
  const { stdout } = await shell((await announced(hub)).replace('simplex-hub', BINARY));
  const [, address] = /^http:\/\/(\[::1\]:\d+)\/\?token=/.exec(stdout);
  const { stderr } = await run(['--data-dir', tempDir(), '--listen', address]);
  expect(stderr).toContain(`cannot listen on ${address}: the port is in use`);
});

test('an unset shell variable does not select the default data directory, or open the hub unannounced', async () => {
  const HOME = tempDir();
  const result = await run(['run', '--mock', '--data-dir', '', 'hello'], { env: { HOME } });
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('--data-dir is empty') });
  expect(existsSync(join(HOME, '.simplex'))).toBe(false);

  await using hub = await startHub({ args: ['--panel-token', ''] });
  await expect.poll(() => hub.process.stdout).toContain('the token is empty');
});

test('the token is not sent to a proxy named in the environment', async () => {
  await using hub = await startHub();
  const seen = [];
  using proxy = Bun.serve({
    hostname: '127.0.0.1',
    port: 0,
    fetch: (request) => new Response(`${seen.push(request.url)}`, { status: 502 }),
  });
  const env = { http_proxy: proxy.url.href, HTTP_PROXY: proxy.url.href, no_proxy: '', NO_PROXY: '' };
  expect(await run(['sessions', '--data-dir', hub.dataDir], { env })).toMatchObject({ code: 0 });
  expect(seen).toEqual([]);
});

test("an agent's commands get no hub's token, in any form that the client takes", async () => {
  const token = 'a+token/with=signs';
  const env = {
    SIMPLEX_HUB_TOKEN: 'of-another-hub',
    SIMPLEX_HUB_URL: 'http://127.0.0.1:1/?token=of-a-third',
    PANEL: `http://127.0.0.1:1/?token=${encodeURIComponent(token)}`,
    KEPT: 'yes',
  };
  const toolCommand = `echo "<${Object.keys(env).map((name) => `$${name}`)}>"`;
  await using hub = await startHub({ args: ['--panel-token', token], env, settings: { mock: { toolCommand } } });
  const { stdout } = await run(['send', '--data-dir', hub.dataDir, '--create', 's', 'go', '--confirm', 'approve']);
  expect(stdout).toContain('<,,,yes>');
});

test.each(['', '--json'])('run %s fails when its output cannot be written', async (flag) => {
  const result = await shell(`${BINARY} run --mock ${flag} hello > /dev/full`);
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('cannot write the output') });
});

test('run ends when its worker is killed through its hub', async () => {
  const dataDir = tempDir();
  await Bun.write(join(dataDir, 'hub.config.jsonc'), JSON.stringify({ mock: { scenario: 'slow', slowMs: 600_000 } }));
  await using running = launch(['run', '--mock', '--json', '--data-dir', dataDir, 'hello']);
  await until(() => running.stdout.includes('run_started'));
  const { client, close } = await connect({ dataDir });
  const [{ id }] = await client.session.list.query();
  void client.session.kill.mutate({ id }).catch(() => {});
  expect(await running.exited).toMatchObject({ code: 1, stderr: expect.stringContaining('the worker stopped') });
  await close();
});

test('a hub whose data directory was deleted says so, approves nothing, and leaves its successor alone', async () => {
  await using hub = await startHub();
  const worker = await ScriptedWorker.create(hub, 's');
  await hub.api.session.setConfirmMode.mutate({ id: 's', mode: 'approve' });
  rmSync(hub.dataDir, { recursive: true });
  expect(await (await worker.confirm()).answer()).toMatchObject({ decision: 'denied' });
  expect((await hub.api.hub.info.query()).storageError).toContain('hub.db was deleted');

  await using successor = launch(serving(hub.dataDir));
  await announced(successor);
  expect(await hub.stop()).toMatchObject({ code: 0 });
  expect(await run(['url', '--data-dir', hub.dataDir])).toMatchObject({ code: 0 });
});
