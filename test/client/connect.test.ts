import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { connect, findHub } from '../../router/client/index.ts';
import { run } from '../support/binary.ts';
import { startHub } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';

let hub;
beforeAll(async () => {
  hub = await startHub();
});
afterAll(() => hub[Symbol.asyncDispose]());
afterEach(() => vi.unstubAllEnvs());

async function dataDirSeenBy(location) {
  const { client, close } = await connect(location);
  return client.hub.info
    .query()
    .then(({ dataDir }) => dataDir)
    .finally(close);
}

test('a data directory is enough to find a hub and its token', async () => {
  expect(await dataDirSeenBy({ dataDir: hub.dataDir })).toBe(hub.dataDir);
});

test('a hub elsewhere is named by a URL, with the token in it, beside it or in the environment', async () => {
  expect(await dataDirSeenBy({ url: `${hub.url}?token=${hub.token}` })).toBe(hub.dataDir);
  expect(await dataDirSeenBy({ url: hub.url.slice(0, -1), token: hub.token })).toBe(hub.dataDir);
  vi.stubEnv('SIMPLEX_HUB_URL', hub.url);
  vi.stubEnv('SIMPLEX_HUB_TOKEN', hub.token);
  expect(await dataDirSeenBy({})).toBe(hub.dataDir);
  for (const name of ['url', 'dataDir']) await expect(findHub({ [name]: '' })).rejects.toThrow(`${name} is empty`);
  await expect(findHub({ dataDir: tempDir() })).rejects.toThrow('no hub is running');
});

test('the default data directory is followed to where its settings move it, however they were saved', async () => {
  const home = tempDir();
  mkdirSync(join(home, '.simplex/hub'), { recursive: true });
  const settings = `\uFEFF{\r\n  // moved\r\n  "dataDir": ${JSON.stringify(hub.dataDir)},\r\n}\r\n`;
  writeFileSync(join(home, '.simplex/hub/hub.config.jsonc'), settings);
  expect(await run(['sessions', '--json'], { env: { HOME: home } })).toMatchObject({ code: 0, stdout: '[]\n' });

  const byUrl = await run(['sessions', '--url', hub.url], { env: { HOME: home } });
  expect(byUrl).toMatchObject({ code: 1, stderr: expect.stringContaining('needs a token') });
});

test('the address file of a hub that was killed is not trusted', async () => {
  const dataDir = tempDir();
  const gone = Bun.spawn(['true']);
  await gone.exited;
  const address = JSON.parse(readFileSync(join(hub.dataDir, 'hub.address.json'), 'utf8'));
  writeFileSync(join(dataDir, 'hub.address.json'), JSON.stringify({ ...address, pid: gone.pid }));
  await expect(connect({ dataDir })).rejects.toThrow(`no hub is running in ${dataDir}`);
});

test('a failure to connect says why at once, and never repeats the token', async () => {
  const other = createServer((_request, response) => response.end('hello')).listen(0, '127.0.0.1');
  await once(other, 'listening');
  const url = `http://127.0.0.1:${other.address().port}/`;
  await expect(connect({ url })).rejects.toThrow('did not answer as a hub does');
  other.closeAllConnections();
  await once(other.close(), 'close');
  await expect(connect({ url: `${url}?token=secret` })).rejects.toThrow(`cannot reach a hub at ${url}: `);

  await expect(connect({ url: hub.url, token: 'wrong' })).rejects.toThrow('refused the token');
  await expect(connect({ url: hub.url, token: 'a\nb' })).rejects.toThrow('printable ASCII');
  await expect(connect({ url: new URL(hub.url).host })).rejects.toThrow('must start with http');
});
