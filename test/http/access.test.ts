import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { connect, errorCode } from '../../router/client/core.ts';
import { run } from '../support/binary.ts';
import { exchange, statusOf, upgradeStatus } from '../support/http.ts';
import { startHub, until } from '../support/hub.ts';
import { dial, ScriptedWorker } from '../support/scripted-worker.ts';
import { tempDir } from '../support/temp.ts';

let hub;
beforeAll(async () => {
  hub = await startHub({ settings: { limits: { maxMessageBytes: 100_000 } } });
});
afterAll(() => hub[Symbol.asyncDispose]());

const bearer = () => ({ Authorization: `Bearer ${hub.token}` });

test.each([
  ['HTTP', 'trpc/session.list', statusOf, 200],
  ['an upgrade', 'trpc', upgradeStatus, 101],
])('%s needs the token, our own Origin and a known Host', async (_name, path, status, accepted) => {
  const url = hub.url + path;
  const { origin, port } = new URL(url);
  expect(await status(url, bearer())).toBe(accepted);
  expect(await status(`${url}?token=${hub.token}`, { Origin: origin })).toBe(accepted);
  expect(await status(url, { ...bearer(), Host: `localhost:${port}` })).toBe(accepted);
  expect(await status(url)).toBe(401);
  expect(await status(`${url}?token=`, { Authorization: 'Bearer wrong' })).toBe(401);
  expect(await status(url, { Cookie: `simplex_hub_token=${hub.token}` })).toBe(401);
  for (const Origin of ['http://evil.example', 'null', `http://127.0.0.1:${Number(port) + 1}`]) {
    expect(await status(url, { ...bearer(), Origin })).toBe(403);
  }
  expect(await status(url, { ...bearer(), Host: `evil.example:${port}`, Origin: `http://evil.example:${port}` })).toBe(
    403,
  );
});

test('a socket with a wrong token in its connection parameters gets nothing and is closed', async () => {
  const wrong = connect({ url: hub.url, token: 'wrong' });
  expect(errorCode(await wrong.client.session.list.query().catch((error) => error))).toBe('UNAUTHORIZED');
  await wrong.close();
  expect(await hub.connect().session.list.query()).toBeInstanceOf(Array);

  const silent = await dial(`${hub.url.replace('http', 'ws')}trpc?connectionParams=1`);
  expect([await silent.closed, silent.received]).toEqual([1008, []]);
});

test('the generated token is private, stays across restarts, and is printed only by the url command', async () => {
  await using own = await startHub();
  const path = join(own.dataDir, 'panel.token');
  expect(readFileSync(path, 'utf8').trim()).toBe(own.token);
  for (const name of ['panel.token', 'hub.address.json', 'hub.db'])
    expect(statSync(join(own.dataDir, name)).mode & 0o777).toBe(0o600);
  const { token, url } = own;
  expect((await run(['url', '--data-dir', own.dataDir])).stdout).toBe(`${url}?token=${token}\n`);
  const { stdout, stderr } = await own.kill();
  expect(stdout).toContain(`panel: ${url}\n`);
  expect(stdout).toContain('simplex-hub url');
  expect(stdout + stderr).not.toContain(token);
  expect(await run(['url', '--data-dir', own.dataDir])).toMatchObject({ code: 1, stdout: '' });
  await own.start();
  expect(own).toMatchObject({ token, url });
});

test('an empty token opens the hub on loopback, still not to other sites, and is refused elsewhere', async () => {
  await using open = await startHub({ args: ['--panel-token='] });
  expect(await statusOf(`${open.url}trpc/session.list`)).toBe(200);
  expect(await upgradeStatus(`${open.url}trpc`, { Origin: 'http://evil.example' })).toBe(403);
  const refused = await run(['--data-dir', tempDir(), '--listen', '0.0.0.0:0', '--panel-token', '']);
  expect(refused).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^simplex-hub: refusing to listen on 0\.0\.0\.0.*\n$/),
  });
});

test('the panel is served under a strict policy, and no path leads outside it', async () => {
  const page = await fetch(hub.url);
  expect(page.headers.get('content-security-policy')).toContain("script-src 'self';");
  expect(page.headers.get('x-frame-options')).toBe('DENY');
  expect(await page.text()).toContain('<html');
  const posted = await fetch(hub.url, { method: 'POST' });
  expect([posted.status, posted.headers.get('allow')]).toEqual([405, 'GET, HEAD']);
  for (const path of ['/../hub.db', '/%2e%2e/%2e%2e/etc/passwd', '//etc/passwd', '/assets', '/assets/%00.js']) {
    expect(await exchange(hub.url, `GET ${path} HTTP/1.1\r\nHost: localhost\r\n\r\n`)).toMatch(/^HTTP\/1.1 404/);
  }
  expect(await statusOf(hub.url, { Host: 'evil.example' })).toBe(403);
});

test('no malformed request or frame stops the hub or disturbs a session', async () => {
  const worker = await ScriptedWorker.create(hub, 'calm');
  const post = (path, body, type = 'application/json') =>
    fetch(`${hub.url}trpc/${path}`, { method: 'POST', headers: { ...bearer(), 'content-type': type }, body });
  const deep = `${'{"a":'.repeat(15_000)}1${'}'.repeat(15_000)}`;
  const replies = await Promise.all([
    post('session.create', '{'),
    post('session.create', '{"id":"../x"}'),
    post('session.create', `{"id":"deep","spec":${deep}}`),
    post('session.create', '{"id":"x"}', 'text/plain'),
    post('session.send', JSON.stringify({ id: 'calm', text: 'x'.repeat(200_000) })),
    post('__proto__.toString', '{}'),
    post('%E0%A4%A', '{}'),
  ]);
  expect(replies.map(({ status }) => status)).toEqual([400, 400, 400, 415, 413, 404, expect.any(Number)]);
  for (const bytes of [
    '\0\0\0\r\n\r\n',
    'GET * HTTP/1.1\r\nHost: [\r\n\r\n',
    'GET /trpc HTTP/1.1\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n',
  ]) {
    expect(await exchange(hub.url, bytes)).not.toMatch(/^HTTP\/1.1 [12]/);
  }

  const client = await dial(`${hub.url.replace('http', 'ws')}trpc?token=${hub.token}`);
  for (const frame of ['{', 'null', '[[]]', '{"id":1,"method":"query"}', deep, Buffer.from([0xff])])
    client.socket.send(frame);
  client.socket.send('{"id":7,"method":"query","params":{"path":"hub.info"}}');
  await until(() => client.received.find((reply) => reply.id === 7)?.result);
  client.socket.send('x'.repeat(100_001));
  expect(await client.closed).toBe(1009);

  worker.emit('still_here');
  await hub.entry('calm', (entry) => entry.event === 'still_here');
  expect((await hub.api.session.list.query()).map(({ id }) => id)).toEqual(['calm']);
  expect(hub.process.stdout).not.toContain('unexpected');
});
