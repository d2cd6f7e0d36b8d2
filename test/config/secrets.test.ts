import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { rest } from '../delegation/support.ts';
import { createWith, ended, inSession, printed, writeEcho, writeFile } from '../launch/support.ts';
import { run } from '../support/binary.ts';
import { startHub, until } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';

const SECRET = 'made-up-secret-0123';
const asked = [];
/** Refuses every request, and quotes it as many servers do. */
const server = createServer((request, response) => {
  asked.push({ url: request.url, key: request.headers.authorization });
  response.writeHead(404).end(`Cannot POST ${request.url}`);
});
let hub;
let origin;
beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  origin = `http://127.0.0.1:${server.address().port}`;
  const endpoint = { base_url: `${origin}/own?key=${SECRET}`, auth: { scheme: 'bearer', api_key: `${SECRET}-b` } };
  const providerProfiles = {
    deepseek: { endpoint },
    guarded: { plugin: 'chat-completions', model: 'm', endpoint: { base_url: `http://me:${SECRET}@127.0.0.1:1` } },
  };
  hub = await startHub({ mock: false, args: ['--verbose'], settings: { providerProfiles } });
});
afterAll(async () => {
  await hub[Symbol.asyncDispose]();
  server.close();
});

async function ask(id) {
  const { requestId } = await hub.api.session.send.mutate({ id, text: 'Hello.' });
  await hub.outcome(id, requestId);
  return asked.at(-1);
}

async function everythingShown(on, id) {
  const { session, config } = on.api;
  const answers = await Promise.all([
    ...[session.list.query(), on.entries(id), session.logs.query({ id }), session.snapshot.query({ id })],
    ...[session.export.query({ id }), rest(on, `sessions/${id}`), config.providers.query()],
    config.template.query({ kind: 'worker', source: 'deployment' }),
    config.get.query({ kind: 'worker', id: 'default' }),
  ]);
  return JSON.stringify([answers, on.process.stdout, on.process.stderr]);
}

test('a key in the query of a baseUrl reaches its server alone, also after the spec was read back', async () => {
  const baseUrl = `${origin}/v1?api-version=1&key=${SECRET}`;
  const created = await hub.api.session.create.mutate({ id: 'query', spec: { baseUrl, model: 'm' } });
  expect(created.spec.baseUrl).toBe(`${origin}/v1?api-version=1&key=***`);
  await hub.api.session.start.mutate({ id: 'query', spec: created.spec });
  const url = `/v1/chat/completions?api-version=1&key=${SECRET}`;
  expect(await ask('query')).toEqual({ url });
  const { spec } = await hub.session('query');
  await hub.api.session.restart.mutate({ id: 'query', spec: { ...spec, model: 'other' } });
  expect(await ask('query')).toEqual({ url });
  const shown = await everythingShown(hub, 'query');
  expect(shown).toContain('Cannot POST');
  expect(shown).not.toContain(SECRET);

  const moved = { baseUrl: 'http://127.0.0.1:1/v1?key=***' };
  await expect(hub.api.session.update.mutate({ id: 'query', spec: moved })).rejects.toThrow('write the secret out');
  await expect(hub.api.session.create.mutate({ id: 'copy', spec })).rejects.toThrow('write the secret out');
  const mixed = hub.api.session.update.mutate({ id: 'query', spec: { provider: 'openai', baseUrl: spec.baseUrl } });
  await expect(mixed).rejects.toThrow('key=***');
});

test('send applies a new key to an address that looks the same, and repeats with --create', async () => {
  const send = (key, ...flags) =>
    run([
      'send',
      '--data-dir',
      hub.dataDir,
      '--base-url',
      `${origin}?key=${key}`,
      '--model',
      'm',
      ...flags,
      'cli',
      'Hi',
    ]);
  const results = [await send(SECRET, '--create'), await send(SECRET, '--create'), await send(`${SECRET}-new`)];
  await until(() => asked.at(-1).url.endsWith(`${SECRET}-new`));
  expect(JSON.stringify(results)).not.toMatch(/made-up|did not apply|already exists with/);
});

test('an address with a password is refused at once, and the refusal does not repeat it', async () => {
  const baseUrl = `http://me:${SECRET}@127.0.0.1:1/v1`;
  const refusal = /the address http:\/\/me:\*\*\*@.*MODEL_API_KEY/;
  const { create, update } = hub.api.session;
  await expect(create.mutate({ id: 'login', spec: { baseUrl, model: 'm' } })).rejects.toThrow(refusal);
  await expect(create.mutate({ id: 'login', spec: { provider: 'guarded' } })).rejects.toThrow(refusal);
  await hub.startSession('login');
  await expect(update.mutate({ id: 'login', spec: { baseUrl } })).rejects.toThrow(refusal);
  const runWith = (address) => run(['run', '--base-url', address, '--model', 'm', 'Hi'], { cwd: tempDir() });
  expect((await runWith(baseUrl)).stderr).toMatch(refusal);
  expect(await runWith(baseUrl.replace('http', 'htp'))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('me:***@'),
  });
  expect(await everythingShown(hub, 'login')).not.toContain(SECRET);
});

test("a session made from the hub's template gets its profile's secrets, unless the server was changed", async () => {
  const launch = { launcher: { kind: 'builtin' } };
  await createWith(hub, 'templated', launch);
  expect(await ask('templated')).toEqual({ url: `/own/chat/completions?key=${SECRET}`, key: `Bearer ${SECRET}-b` });
  expect(await everythingShown(hub, 'templated')).not.toContain(SECRET);
  const edit = (text) => text.replaceAll('/own', '/other');
  await expect(createWith(hub, 'edited', launch, { edit })).rejects.toThrow('write the secret out');
});

test("another worker gets its address and arguments whole, and the API shows neither one's secret", async () => {
  await using own = await startHub({ args: ['--worker-bin', writeEcho(join(tempDir(), 'worker'))] });
  const baseUrl = `http://me:${SECRET}@127.0.0.1:1/v1`;
  const given = { baseUrl, model: 'm', extraArgs: ['--api-key', SECRET, `--token=${SECRET}-b`] };
  const { spec } = await own.api.session.create.mutate({ id: 's', spec: given });
  await own.api.session.start.mutate({ id: 's', spec: { ...spec, extraArgs: ['-v', ...spec.extraArgs] } });
  expect((await printed(own, 's')).slice(-4)).toEqual(['-v', ...given.extraArgs]);
  expect(readFileSync(inSession(own, 's', 'config/config.yaml'), 'utf8')).toContain(baseUrl);
  expect((await ended(own, 's')).args.slice(-3)).toEqual(['--api-key', '***', '--token=***']);
  expect(JSON.stringify((await rest(own, 'sessions/s')).session)).not.toContain(SECRET);
});

test("another agent gets its own secret, which no error repeats, and not an earlier model's stored key", async () => {
  const noted = join(tempDir(), 'noted');
  const agent = writeFile(join(tempDir(), 'agent'), `#!/bin/sh\n{ echo "$@"; env; } > ${noted}\nexit 3\n`, 0o755);
  await hub.api.config.setKey.mutate({ name: 'OPENAI_API_KEY', value: 'stored-key-0123456789' });
  await hub.startSession('agent', { provider: 'openai', model: 'm' });
  const acp = { command: [agent, '--password', 'hunter2'] };
  const { spec } = await hub.api.session.update.mutate({ id: 'agent', spec: { acp } });
  await hub.api.session.restart.mutate({ id: 'agent', spec });
  await hub.api.session.send.mutate({ id: 'agent', text: 'Hello.' });
  await until(async () => existsSync(noted) && JSON.stringify(await hub.entries('agent')).includes('--password'));
  expect(readFileSync(noted, 'utf8')).toMatch(/^--password hunter2\n/);
  expect(readFileSync(noted, 'utf8')).not.toContain('stored-key');
  expect(await everythingShown(hub, 'agent')).not.toContain('hunter2');
});
