import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { launch, ROOT, run } from '../support/binary.ts';
import { useBrowser } from '../support/browser.ts';
import { startHub, until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { button, send } from '../support/panel.ts';
import { startWith, writeFile } from './support.ts';

needs('nginx', 'openssl');

const openPage = useBrowser();
const directory = mkdtempSync(join(tmpdir(), 'simplex-proxy-'));
const at = (name) => join(directory, name);
let hub;
let nginx;
let publicUrl;
let ca;

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Runs nginx on the example that we ship, with only its addresses and paths changed. */
function startNginx(ports) {
  const site = readFileSync(join(ROOT, 'release/nginx.conf'), 'utf8')
    .replace('listen 443', `listen 127.0.0.1:${ports.tls}`)
    .replace(':8800', `:${ports.main}`)
    .replace(':8801', `:${ports.tools}`)
    .replace(/\/etc\/ssl\/simplex-hub|\/var\/log\/nginx/g, directory);
  const scratch = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path ${at(name)};`);
  const main = `daemon off; master_process off; pid ${at('pid')}; events {} http { access_log off; ${scratch.join(' ')}\n${site}}`;
  const binary = Bun.which('nginx', { PATH: `${process.env.PATH}:/usr/sbin` });
  return launch(['-e', 'stderr', '-c', writeFile(at('nginx.conf'), main)], { binary });
}

const get = (path, options = {}) => fetch(new URL(path, publicUrl), { tls: { ca }, redirect: 'manual', ...options });

beforeAll(async () => {
  const request = 'req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost -addext subjectAltName=DNS:localhost';
  execFileSync('openssl', [...request.split(' '), '-keyout', at('key.pem'), '-out', at('certificate.pem')], {
    stdio: 'ignore',
  });
  ca = readFileSync(at('certificate.pem'), 'utf8');
  const tls = await freePort();
  publicUrl = `https://localhost:${tls}/hub/`;
  hub = await startHub({ settings: { publicUrl }, env: { NODE_EXTRA_CA_CERTS: at('certificate.pem') } });
  const { endpoints } = await hub.api.config.preview.query({ launch: '{"launcher": {"kind": "builtin"}}' });
  nginx = startNginx({ tls, main: new URL(hub.url).port, tools: new URL(endpoints.tools).port });
  await until(() => nginx.child.exitCode !== null || get('healthz').catch(() => false), 'nginx to listen');
  expect(nginx.stderr).toBe('');
});
afterAll(async () => {
  await hub?.[Symbol.asyncDispose]();
  await nginx?.[Symbol.asyncDispose]();
  rmSync(directory, { recursive: true, force: true });
});

test('the hub names its public address, and answers HTTP there behind the same checks', async () => {
  expect(hub.process.stdout).toContain(`panel: ${publicUrl}\n`);
  expect((await run(['url', '--data-dir', hub.dataDir])).stdout).toBe(`${publicUrl}?token=${hub.token}\n`);
  const statusOf = async (path, headers = {}) => (await get(path, { headers })).status;
  for (const path of ['api/sessions', 'trpc/session.list']) {
    expect(await statusOf(path)).toBe(401);
    expect(await statusOf(`${path}?token=${hub.token}`, { origin: new URL(publicUrl).origin })).toBe(200);
    expect(await statusOf(`${path}?token=${hub.token}`, { origin: 'https://elsewhere.test' })).toBe(403);
  }
  expect((await get('/hub?a=b')).headers.get('location')).toBe(`${publicUrl}?a=b`);
});

test('a proxy that does not strip the sub-path works too', async () => {
  expect((await fetch(`${hub.url}hub/api/sessions?token=${hub.token}`)).status).toBe(200);
  expect((await fetch(`${hub.url}hub`, { redirect: 'manual' })).headers.get('location')).toBe('/hub/');
});

test('the panel loads under the sub-path, and a person approves a call over its socket', async () => {
  await hub.startSession('panel');
  const page = await openPage(`${publicUrl}?token=${hub.token}`, { ignoreHTTPSErrors: true });
  await page.getByRole('link', { name: /^panel\b/ }).click();
  await send(page, 'Go.');
  await button(page, 'Approve').click();
  await page.getByText('The command exited with code 0').waitFor();
  expect(page.url()).toMatch(publicUrl);
  expect(page.url()).not.toContain(hub.token);
});

test('a worker reaches all three of its routes through the proxy, whose log holds no token', async () => {
  const base = publicUrl.replace('https', 'wss');
  const endpoints = { events: base, confirm: base, tools: base };
  await startWith(hub, 'far', { launcher: { kind: 'builtin' }, endpoints });
  await hub.session('far', (session) => session.worker);
  const ask = async (model) =>
    (await hub.api.session.send.mutate({ id: 'far', text: 'Go.', options: { model: { model } } })).requestId;
  const confirmed = await ask('mock-tool');
  await hub.api.approval.decide.mutate({ id: (await hub.approval('far')).id, decision: 'approved' });
  await hub.outcome('far', confirmed);
  await hub.outcome('far', await ask('mock-plan'));
  await hub.api.session.stop.mutate({ id: 'far' });

  const log = () => readFileSync(at('simplex-hub.log'), 'utf8');
  for (const route of ['events', 'confirm', 'tools/plan/replace'])
    await expect.poll(log).toContain(`/agent/far/${route}" 101`);
  expect(log()).not.toContain('token');
});

test('a terminal works through the proxy', async () => {
  needs('tmux');
  await hub.startSession('shell');
  const { id } = await hub.api.terminal.create.mutate({
    sessionId: 'shell',
    command: 'echo "through $((6 * 7))"; sleep 600',
  });
  const socket = new WebSocket(
    `${publicUrl.replace('https', 'wss')}terminal/${id}?cols=80&rows=24&token=${hub.token}`,
    { tls: { ca } },
  );
  let screen = '';
  socket.addEventListener('message', ({ data }) => {
    screen += data;
  });
  await expect.poll(() => screen).toContain('through 42');
  socket.close();
  await hub.api.terminal.close.mutate({ id });
});
