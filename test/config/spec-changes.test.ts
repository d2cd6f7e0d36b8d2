import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { ended, inSession, shell, startWith, writeFile } from '../launch/support.ts';
import { startHub } from '../support/hub.ts';
import { YAML_STYLES } from './styles.ts';

const ONE = 'http://127.0.0.1:1/v1';
const TWO = 'http://127.0.0.1:2/v1';
const AGENT = { command: ['agent'] };
let hub;
let count = 0;
beforeAll(async () => {
  hub = await startHub({
    settings: { launcher: { kind: 'command', command: ['true'] }, providerProfiles: { openai: { model: 'usual' } } },
  });
});
afterAll(() => hub[Symbol.asyncDispose]());

/** A session that has been started once, by a launcher that runs no worker. */
async function started(spec) {
  const id = `s${++count}`;
  await hub.api.session.create.mutate({ id, spec });
  await hub.api.session.start.mutate({ id });
  await ended(hub, id);
  const path = inSession(hub, id, 'config/config.yaml');
  const read = () => readFileSync(path, 'utf8');
  const file = () => parse(read());
  return {
    ...{ id, path, read, file },
    driver: () => file().providers[file().driver_model],
    spec: async () => (await hub.session(id)).spec,
    update: async (change, others = {}) => hub.api.session.update.mutate({ id, spec: change, ...others }),
  };
}

const OPENAI = { base_url: 'https://api.openai.com/v1', auth: { scheme: 'bearer', api_key: '${OPENAI_API_KEY}' } };
const keyless = (base_url) => ({ base_url, request_path: '/chat/completions', auth: { scheme: 'none' } });

test.each([
  [{ provider: 'openai' }, { model: 'm' }, 'm', OPENAI],
  [{ provider: 'openai', model: 'm' }, { model: null }, 'usual', OPENAI],
  [{ provider: 'openai', model: 'm' }, { provider: 'openai' }, 'm', OPENAI],
  [{ provider: 'ollama', model: 'm' }, { provider: 'openai' }, 'usual', OPENAI],
  [{ provider: 'ollama', model: 'm' }, { provider: 'openai', model: 'm' }, 'm', OPENAI],
  [{ baseUrl: ONE, model: 'm' }, { provider: 'openai' }, 'usual', OPENAI],
  [{ provider: 'ollama', baseUrl: ONE }, { provider: 'openai' }, 'usual', OPENAI],
  [{ provider: 'openai', baseUrl: ONE, model: 'm' }, { baseUrl: null }, 'm', OPENAI],
  [{ provider: 'openai', model: 'm' }, { baseUrl: ONE }, 'm', keyless(ONE)],
  [{ provider: 'openai', baseUrl: ONE }, { baseUrl: TWO, model: 'n' }, 'n', keyless(TWO)],
  [{ provider: 'ollama' }, { provider: 'openai', baseUrl: ONE }, 'usual', { ...OPENAI, base_url: ONE }],
  [{ acp: AGENT, model: 'theirs' }, { provider: 'openai' }, 'usual', OPENAI],
])('%j changed by %j reaches the right model, address and key', async (first, change, model, endpoint) => {
  const session = await started(first);
  expect((await session.update(change)).spec.model).toBe(model);
  expect([session.driver().model, session.driver().endpoint, session.file().acp]).toEqual([model, endpoint, undefined]);

  const id = `${session.id}-unstarted`;
  await hub.api.session.create.mutate({ id, spec: first });
  await hub.api.session.start.mutate({ id, spec: change });
  const { providers, driver_model } = parse(readFileSync(inSession(hub, id, 'config/config.yaml'), 'utf8'));
  expect(providers[driver_model].endpoint).toEqual(endpoint);
});

test('a key typed into the file stays with its server', async () => {
  const session = await started({ baseUrl: ONE, model: 'm' });
  writeFile(session.path, session.read().replace('scheme: none', 'scheme: bearer\n        api_key: made-up'));
  await session.update({ baseUrl: 'http://127.0.0.1:1/v2' });
  expect(session.driver().endpoint.auth.api_key).toBe('made-up');
  await session.update({ ...(await session.spec()), baseUrl: TWO });
  expect(session.driver().endpoint).toEqual(keyless(TWO));
  await expect(session.update({ provider: 'openai', baseUrl: TWO })).rejects.toThrow('leave baseUrl out');
  await session.update({ ...(await session.spec()), provider: 'openai' });
  expect(session.driver()).toMatchObject({ model: 'usual', endpoint: OPENAI });
});

test('a profile that was left with another address has its own when the session comes back', async () => {
  const session = await started({ provider: 'openai', baseUrl: ONE, model: 'm' });
  await session.update({ provider: 'ollama' });
  expect((await session.update({ provider: 'openai' })).spec.baseUrl).toBeUndefined();
  expect(session.driver()).toMatchObject({ model: 'usual', endpoint: OPENAI });
});

test("images stop going to DeepSeek with the session's provider, unless the assistant was chosen", async () => {
  const usual = await started({ provider: 'deepseek' });
  expect((await usual.update({ provider: 'ollama' })).spec.modalityAssistProvider).toBeNull();
  await usual.update({ modalityAssistProvider: 'openai' });
  await usual.update({ provider: 'openrouter' });
  expect(usual.file().providers[usual.file().modality_assist_model].endpoint).toEqual(OPENAI);
});

test.each(Object.entries(YAML_STYLES))(
  'in a file with %s, a change keeps comments and other edits',
  async (_, restyle) => {
    const session = await started({ provider: 'openai' });
    writeFile(
      session.path,
      restyle(`${session.read().replace('max_exchanges: 512', 'max_exchanges: 7 # few')}mine: 0644\n`),
    );
    const { spec } = await session.update({ provider: 'ollama', software: ['é'], persistence: { readable: true } });
    expect(spec).toMatchObject({ provider: 'ollama', maxExchanges: 7, software: ['é'] });
    expect(spec.persistence).toEqual({ enabled: true, readable: true });
    expect(session.read()).toMatch(/# few.*0644/s);
    expect((await session.update({ maxExchanges: null })).spec.maxExchanges).toBe(512);
  },
);

test('a spec that is read back and sent again changes nothing', async () => {
  const session = await started({ provider: 'openai', baseUrl: `${ONE}/`, env: { SECRET: 'made-up' }, mine: 1 });
  await hub.api.session.update.mutate({ id: session.id, modelOptions: { model: 'chosen' } });
  const before = [session.read(), await session.spec(), { model: 'chosen' }];
  const { spec, modelOptions } = await session.update(await session.spec());
  expect([session.read(), spec, modelOptions]).toEqual(before);
});

test('choices among options go with the model that offered them', async () => {
  const session = await started({ provider: 'openai' });
  const modelOptions = { model: 'chosen', reasoning_effort: 'low' };
  expect((await session.update({ maxExchanges: 3 }, { modelOptions })).modelOptions).toEqual(modelOptions);
  expect((await session.update({ platform: 'x' })).modelOptions).toEqual(modelOptions);
  expect((await session.update({ model: 'usual' })).modelOptions).toEqual({});
});

test.each([
  [{ provider: 'mock', baseUrl: ONE }, 'cannot go with baseUrl'],
  [{ acp: AGENT, provider: 'openai' }, 'cannot go with provider'],
  [{ acp: AGENT, baseUrl: ONE, model: 'm' }, 'cannot go with baseUrl'],
  [{ acp: AGENT, modalityAssistProvider: 'openai' }, 'cannot go with modalityAssistProvider'],
  [{ provider: 'opnai' }, 'did you mean "openai"'],
])('%j is refused at create, start, restart and update, and nothing changes', async (spec, message) => {
  const session = await started({ provider: 'ollama' });
  const { id } = session;
  const before = [session.read(), await hub.session(id)];
  await expect(hub.api.session.create.mutate({ id: 'refused', spec })).rejects.toThrow(message);
  await expect(hub.api.session.start.mutate({ id, spec })).rejects.toThrow(message);
  await expect(hub.api.session.restart.mutate({ id, spec })).rejects.toThrow(message);
  await expect(session.update(spec, { title: 'New' })).rejects.toThrow(message);
  expect([session.read(), await hub.session(id)]).toEqual(before);
});

test("what library files would overrule is refused, and the session's copy can be changed", async () => {
  const pair = { launchConfig: 'local', workerConfig: 'default' };
  const create = (spec) => hub.api.session.create.mutate({ id: 'paired', spec: { ...pair, ...spec } });
  await expect(create({ model: 'm' })).rejects.toThrow('model would be ignored');
  await expect(create({ threads: 2 })).rejects.toThrow('threads would be ignored');
  await create({ env: {}, provider: 'deepseek' });

  await startWith(hub, 'copied', shell('true'));
  await ended(hub, 'copied');
  const update = (spec) => hub.api.session.update.mutate({ id: 'copied', spec });
  await expect(update({ env: { A: 'b' } })).rejects.toThrow('launch.jsonc');
  expect((await update({ provider: 'openai' })).spec).toMatchObject({ model: 'usual', workerConfig: 'copied' });
});

test('a profile without a default model needs one named, and says how to find one', async () => {
  await expect(started({ provider: 'anthropic' })).rejects.toThrow('simplex-hub models --provider anthropic');
  const session = await started({ provider: 'anthropic', model: 'm' });
  await session.update({ provider: 'ollama' });
  expect((await session.update({ provider: 'anthropic' })).spec.model).toBe('m');
});

test('the API stays with its server, and can be changed and taken back', async () => {
  const session = await started({ baseUrl: ONE, model: 'm', api: 'responses' });
  const apis = [session.driver().api];
  for (const change of [
    { model: 'n' },
    { baseUrl: `${ONE}/beta` },
    { api: 'anthropic' },
    { api: null },
    { api: 'responses' },
    { baseUrl: TWO },
  ]) {
    expect((await session.update(change)).spec.api).toBe(session.driver().api);
    apis.push(session.driver().api);
  }
  expect(apis).toEqual(['responses', 'responses', 'responses', 'anthropic', undefined, 'responses', undefined]);
});
