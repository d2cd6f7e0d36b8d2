/** The real opencode as a hub session, with a model on loopback. */
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { toolStatus } from '../../protocol/transcript/describe.ts';
import { foldEntries } from '../../protocol/transcript/fold.ts';
import { isRunning, startHub, until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { tempDir } from '../support/temp.ts';
import { DONE, delta, writeEvents } from './support/provider.ts';

/** Makes the call that the last message spells out as JSON, and answers anything else in words. */
async function startModel() {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    const { role, content } = body.messages.at(-1);
    if (body.tools) requests.push(body);
    const [name, input] = body.tools && role === 'user' && content[0] === '[' ? JSON.parse(content) : [];
    const call = { index: 0, id: `call_${requests.length}`, function: { name, arguments: JSON.stringify(input) } };
    writeEvents(response, [
      delta(name ? { role: 'assistant', tool_calls: [call] } : { role: 'assistant', content: 'All done.' }),
      { ...delta({}, name ? 'tool_calls' : 'stop'), usage: { prompt_tokens: 100, completion_tokens: 7 } },
      DONE,
    ]).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { requests, baseURL: `http://127.0.0.1:${server.address().port}/v1` };
}

function offlineEnvironment(baseURL) {
  const home = tempDir();
  const provider = { npm: '@ai-sdk/openai-compatible', options: { baseURL, apiKey: 'x' }, models: { a: {}, b: {} } };
  const off = ['AUTOUPDATE', 'MODELS_FETCH', 'DEFAULT_PLUGINS', 'LSP_DOWNLOAD'];
  return {
    HOME: home,
    ...Object.fromEntries(['CONFIG', 'DATA', 'CACHE', 'STATE'].map((name) => [`XDG_${name}_HOME`, join(home, name)])),
    ...Object.fromEntries(off.map((name) => [`OPENCODE_DISABLE_${name}`, '1'])),
    // Even with --pure it would fetch its plugin package.
    npm_config_offline: 'true',
    OPENCODE_CONFIG_CONTENT: JSON.stringify({
      provider: { m: provider },
      model: 'm/a',
      small_model: 'm/a',
      enabled_providers: ['m'],
      permission: { bash: 'ask', edit: 'ask' },
      share: 'disabled',
      autoupdate: false,
    }),
  };
}

test('opencode obeys approvals, is cancelled, and outlives both the hub and its worker', {
  timeout: 300_000,
}, async () => {
  needs('opencode');
  const id = 's';
  const workspace = tempDir();
  const path = (name) => join(workspace, name);
  const model = await startModel();
  await using hub = await startHub({ mock: false, env: offlineEnvironment(model.baseURL) });
  expect(await hub.api.agent.list.query()).toContainEqual({ name: 'opencode', command: ['opencode', 'acp'] });
  await hub.startSession(id, { workspace, acp: { command: ['opencode', 'acp', '--pure'] }, model: 'm/b' });

  const send = async (text) => (await hub.api.session.send.mutate({ id, text })).requestId;
  const use = (name, input) => send(JSON.stringify([name, input]));
  const bash = (command) => use('bash', { command, description: 'A step' });
  const ending = async (requestId) => (await hub.outcome(id, requestId)).status;
  const lastCall = async () => foldEntries(await hub.entries(id)).findLast(({ kind }) => kind === 'tool');
  async function decide(decision) {
    const approval = await hub.approval(id);
    await hub.api.approval.decide.mutate({ id: approval.id, decision });
    return approval.call;
  }

  let request = await bash('echo yes | tee approved');
  const { name, arguments: shown } = await decide('approved');
  expect([name, shown]).toEqual(['bash', { command: 'echo yes | tee approved', description: 'A step' }]);
  expect(await ending(request)).toBe('completed');
  expect(readFileSync(path('approved'), 'utf8')).toBe('yes\n');
  expect((await lastCall()).result.text).toBe('yes\n');
  expect((await hub.entry(id, ({ data }) => data?.cost)).data).toMatchObject({
    content: [{ raw: 'All done.' }],
    cost: { prompt: 100, generated: 7 },
  });
  expect(model.requests[0].model).toBe('b');

  request = await bash('touch denied');
  await decide('denied');
  await ending(request);
  expect([existsSync(path('denied')), toolStatus(await lastCall())]).toEqual([false, 'denied']);

  request = await use('edit', { filePath: path('approved'), oldString: 'yes', newString: 'edited' });
  expect((await decide('approved')).name).toBe('edit');
  await ending(request);
  expect((await lastCall()).result.extras.diffs).toEqual([
    { path: path('approved'), oldText: 'yes', newText: 'edited' },
  ]);

  await ending(await use('todowrite', { todos: [{ content: 'Ship it', status: 'pending', priority: 'high' }] }));
  expect(JSON.stringify(await hub.api.plan.get.query({ id }))).toContain('- [ ] Ship it');

  request = await bash('echo $$ > pid; sleep 300');
  await decide('approved');
  const pid = await until(() => existsSync(path('pid')) && Number(readFileSync(path('pid'), 'utf8')));
  await hub.api.session.cancel.mutate({ id });
  expect(await ending(request)).toBe('cancelled');
  await until(() => !isRunning(pid));

  // The hub dies once with the question open, and once with the command running.
  request = await bash('echo ran >> log; until [ -e go ]; do sleep 0.1; done; touch ended');
  await hub.approval(id);
  await hub.kill();
  await hub.start();
  await decide('approved');
  await until(() => existsSync(path('log')));
  await hub.kill();
  writeFileSync(path('go'), '');
  await until(() => existsSync(path('ended')));
  await hub.start();
  expect(await ending(request)).toBe('completed');
  expect([readFileSync(path('log'), 'utf8'), toolStatus(await lastCall())]).toEqual(['ran\n', 'done']);

  const { workerId } = (await hub.session(id)).identity;
  await hub.api.session.restart.mutate({ id });
  await hub.session(id, ({ identity }) => identity.state === 'live' && identity.workerId !== workerId);
  expect(await ending(await send('What did you do?'))).toBe('completed');
  expect(JSON.stringify(model.requests.at(-1).messages)).toContain('touch denied');
  const entries = await hub.entries(id);
  expect(foldEntries(entries).filter(({ kind }) => kind === 'tool')).toHaveLength(6);
  expect(entries.filter(({ kind, event }) => kind === 'gap' || event === 'error')).toEqual([]);
});
