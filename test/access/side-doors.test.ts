import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { sessionSpecSchema } from '../../protocol/session.ts';
import { PROCEDURE_SCOPES } from '../../router/access/procedure-scopes.ts';
import { appRouter } from '../../router/app.ts';
import { repository } from '../checkouts/support.ts';
import { writeFile } from '../launch/support.ts';
import { startHub, until } from '../support/hub.ts';
import { ScriptedWorker } from '../support/scripted-worker.ts';
import { tempDir } from '../support/temp.ts';
import { codeOf, follow, newHolder } from './support.ts';

let hub;
let ci;
let folders;
beforeEach(async () => {
  const root = tempDir();
  folders = Object.fromEntries(['own', 'shared', 'other', 'bin'].map((name) => [name, join(root, name)]));
  for (const folder of Object.values(folders)) mkdirSync(folder);
  writeFile(join(folders.bin, 'opencode'), '#!/bin/sh\nexit 1\n', 0o755);
  const env = { PATH: `${folders.bin}:${process.env.PATH}` };
  hub = await startHub({ settings: { budgetUsd: 5, panel: { repositories: [folders.shared] } }, env });
  onTestFinished(() => hub[Symbol.asyncDispose]());
  ci = await newHolder(hub, 'send', { repositories: [folders.own] });
});

let count = 0;
const create = (spec) => codeOf(ci.api.session.create.mutate({ id: `s${++count}`, spec }));

test('send creates sessions from profiles and known agents, in the listed folders and no others', async () => {
  const [{ command }] = (await ci.api.agent.list.query()).filter((agent) => agent.name === 'opencode');
  for (const spec of [
    {},
    { workspace: `${folders.own}/`, provider: 'mock', model: 'mock-flash', budgetUsd: 1 },
    { workspace: folders.shared, acp: { command } },
  ]) {
    expect(await create(spec), JSON.stringify(spec)).toBe('OK');
  }
  symlinkSync(folders.other, join(folders.own, 'out'));
  symlinkSync(folders.own, join(folders.other, 'in'));
  const places = [folders.other, `${folders.own}/../other`, `${folders.own}/out`, `${folders.other}/in`, '.', '~', '/'];
  for (const spec of [
    ...places.map((workspace) => ({ workspace })),
    { acp: { command: ['sh', '-c', 'true'] } },
    { acp: { command: [...command, '--port', '1'] } },
    { acp: { command, env: {} } },
    { model: '--config=x' },
    { budgetUsd: 0 },
    { budgetUsd: 6 },
    { fieldOfTomorrow: 1 },
  ]) {
    expect(await create(spec), JSON.stringify(spec)).toBe('FORBIDDEN');
  }
  expect(await create({ provider: 'nobody-has-this' })).toBe('BAD_REQUEST');
  expect(await hub.api.session.list.query()).toHaveLength(3);
});

test('every other field of a spec is refused, by the REST route too', async () => {
  const allowed = ['provider', 'model', 'acp', 'workspace', 'checkout', 'budgetUsd'];
  for (const field of Object.keys(sessionSpecSchema.shape).filter((name) => !allowed.includes(name))) {
    const body = JSON.stringify({ session: 'rest', spec: { [field]: 'x' } });
    const response = await fetch(`${hub.url}api/sessions`, { method: 'POST', headers: ci.headers, body });
    expect([response.status, await response.json()]).toEqual([
      403,
      { error: 'forbidden', message: `a token without the scope "admin" cannot set spec.${field}` },
    ]);
  }
});

test('a task and each of its tries are held to the same lists, and a refusal leaves nothing behind', async () => {
  const spec = { workspace: repository(undefined, folders.own).path, model: 'mock-text' };
  const task = (fields) => codeOf(ci.api.task.start.mutate({ text: 'Go', spec, ...fields }));
  const tries = (fields) => codeOf(ci.api.tries.start.mutate({ text: 'Go', spec, tries: [{}, {}], ...fields }));
  const beyond = [
    { confirmMode: 'auto' },
    { spec: { ...spec, env: { A: 'b' } } },
    { spec: { ...spec, mcpOff: [] } },
    { spec: { ...spec, workspace: folders.other } },
    { keys: { DEEPSEEK_API_KEY: 'made-up' } },
    { check: 'true' },
  ];
  for (const fields of beyond) {
    const codes = [await task(fields), await tries(fields), await tries({ tries: [{}, fields] })];
    expect(codes, JSON.stringify(fields)).toEqual(['FORBIDDEN', 'FORBIDDEN', 'FORBIDDEN']);
  }
  expect(await tries({ tries: [{}, { modelOptions: { agent_mode: 'yolo' } }] })).toBe('FORBIDDEN');
  expect(await tries({ text: '/init', tries: [{}, { spec: { acp: { command: ['opencode', 'acp'] } } }] })).toBe(
    'FORBIDDEN',
  );
  expect([await hub.api.session.list.query(), existsSync(join(hub.dataDir, 'keys.json'))]).toEqual([[], false]);

  expect([await task({ confirmMode: 'deny', keys: {} }), await tries({})]).toEqual(['OK', 'OK']);
  const { id } = (await hub.api.session.list.query()).find((session) => session.tries);
  expect(await hub.entry(id, ({ kind }) => kind === 'input')).toMatchObject({ actor: { id: ci.id } });
});

test('a message cannot loosen a mode, pick an agent’s mode, attach an address or use an agent’s commands', async () => {
  await ScriptedWorker.create(hub, 'own');
  await ScriptedWorker.create(hub, 'acp', { spec: { acp: { command: ['opencode', 'acp'] } } });
  const send = (fields) => codeOf(ci.api.session.send.mutate({ id: 'own', text: 'hello', ...fields }));
  const inMode = (mode) => ({ options: { confirmation: { mode } } });
  const image = (raw) => ({ content: [{ type: 'external_ref', modality: 'image', raw }] });
  for (const fields of [
    inMode('approve'),
    inMode('auto'),
    { options: { model: { agent_mode: 'bypassPermissions' } } },
    image('https://pictures.example/a.png'),
    image('file:///etc/hostname'),
    { id: 'acp', text: ' /extensions install x' },
    { id: 'acp', text: '$extensions install x' },
    { id: 'acp', text: '/', content: [{ type: 'text', modality: 'text', raw: 'extensions install x' }] },
  ]) {
    expect(await send(fields), JSON.stringify(fields)).toBe('FORBIDDEN');
  }
  for (const operation of ['continue', 'compact']) {
    expect(await codeOf(ci.api.session[operation].mutate({ id: 'own', ...inMode('approve') }))).toBe('FORBIDDEN');
  }
  for (const fields of [
    image('data:image/png;base64,AAAA'),
    { options: { model: { model: 'gpt-5', reasoning_effort: 'low' } }, delivery: 'steer' },
    { id: 'acp', text: '/src/a.ts is broken' },
    inMode('deny'),
  ]) {
    expect(await send(fields), JSON.stringify(fields)).toBe('OK');
  }
  expect(await send(inMode('ask'))).toBe('FORBIDDEN');
  expect((await hub.session('own')).confirmMode).toBe('deny');
});

test('no result holds a worker’s token, a key or the panel token, even where a worker has printed them', async () => {
  const key = 'sk-made-up-0123456789';
  await hub.api.config.setKey.mutate({ name: 'DEEPSEEK_API_KEY', value: key });
  const worker = await ScriptedWorker.create(hub, 'leaky', {
    spec: { budgetUsd: 0, env: { HIDDEN: 'made-up-variable' } },
  });
  const secrets = [new URL(worker.endpoints.events).searchParams.get('token'), key, hub.token, ci.token];
  const reader = await newHolder(hub, 'read');
  const { requestId } = await hub.api.session.send.mutate({ id: 'leaky', text: 'go' });
  worker.admit(await worker.next('message'));
  const live = await follow(reader.connect().session.onEvents, { id: 'leaky' });
  writeFile(join(hub.dataDir, 'sessions/leaky/logs/worker.log'), `dialling ${worker.endpoints.events}\n`);
  worker.respond(`marker\n${secrets.join('\n')}`);
  worker.finish();
  await hub.outcome('leaky', requestId);
  await until(() => JSON.stringify(live.values).includes('marker'));

  const input = JSON.stringify({ id: 'leaky', requestId, query: 'marker' });
  // Those left out ask the worker, which is a script that does not answer.
  const queries = Object.entries(appRouter._def.procedures)
    .filter(([path, { _def }]) => _def.type === 'query' && PROCEDURE_SCOPES[path] === 'read')
    .flatMap(([path]) => (/^session\.(options|history)$/.test(path) ? [] : `trpc/${path}?input=${input}`));
  const routes = ['api/sessions', 'api/sessions/leaky/events', 'api/sessions/leaky/logs'];
  const read = (path) => fetch(hub.url + path, { headers: reader.headers }).then((response) => response.text());
  const seen = [JSON.stringify(live.values), ...(await Promise.all([...queries, ...routes].map(read)))].join('\n');
  expect(seen).toContain('events?token=***');
  expect(seen).toContain('marker\\n***\\n***\\n***\\n***');
  for (const secret of [...secrets, 'made-up-variable']) expect(seen).not.toContain(secret);
});
