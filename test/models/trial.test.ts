import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { run } from '../support/binary.ts';
import { startHub } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { API_NAMES, startProvider, status } from '../worker/support/provider.ts';

const KEY = 'made-up-key-0123456789';
const MODELS = [
  { id: 'old', created: 1 },
  { id: 'new', created_at: '2030-01-01T00:00:00Z' },
  { id: 'gone', shutdown_date: '2020-01-01' },
  { id: 'text-embedding-9' },
];
let hub;
beforeAll(async () => {
  hub = await startHub({ env: { MODEL_API_KEY: '', ANTHROPIC_API_KEY: '' } });
});
afterAll(() => hub[Symbol.asyncDispose]());

test.each(API_NAMES)(
  'over %s, a trial says whether the key, the address or the model is wrong, and stores nothing',
  async (api) => {
    const provider = await startProvider([], { key: KEY, models: MODELS });
    const right = { baseUrl: `${provider.url}/v1`, api, key: KEY };
    const tried = async (change) =>
      (await hub.api.config.tryModel.mutate({ ...right, model: 'new', ...change })).problem;
    expect(await hub.api.config.listModels.mutate(right)).toEqual({ models: ['new', 'old'], problem: null });
    expect(await tried({})).toBeNull();
    provider.toTrials = status(503, 'busy');
    expect(await tried({})).toMatchObject({ cause: null, message: expect.stringContaining('busy') });

    const wrongKey = await tried({ key: 'wrong-key' });
    expect(wrongKey).toMatchObject({ cause: 'key', keyName: expect.stringMatching(/^MODEL_127_0_0_1_\d+_KEY$/) });
    expect(wrongKey.message).not.toContain('wrong-key');
    expect(wrongKey.message).toContain('the API key that you entered');
    expect(await tried({ model: 'nwe' })).toMatchObject({
      cause: 'model',
      message: expect.stringContaining('offers new, old'),
    });
    expect((await tried({ baseUrl: `${provider.url}/v2` })).cause).toBe('address');
    expect((await tried({ baseUrl: 'http://127.0.0.1:1' })).cause).toBe('address');
    expect(existsSync(join(hub.dataDir, 'keys.json'))).toBe(false);
  },
);

test("a profile's key is its own: it is missed by name, and does not go to an address that is given alone", async () => {
  const provider = await startProvider([], { models: MODELS });
  const profile = { provider: 'anthropic', baseUrl: provider.url, model: 'new' };
  expect((await hub.api.config.tryModel.mutate(profile)).problem).toMatchObject({
    cause: 'key',
    keyName: 'ANTHROPIC_API_KEY',
  });
  await hub.api.config.setKey.mutate({ name: 'ANTHROPIC_API_KEY', value: KEY });
  await hub.api.config.tryModel.mutate(profile);
  await hub.api.config.tryModel.mutate({ baseUrl: provider.url, model: 'new', api: 'anthropic' });
  expect(provider.trials.map(({ headers }) => headers['x-api-key'])).toEqual([KEY, undefined]);
});

test('the command line lists and tries models without a hub, and runs one under --api and --budget', async () => {
  const provider = await startProvider(['Hello.'], { key: KEY, models: MODELS });
  const cwd = tempDir();
  const cli = (args, key = KEY) =>
    run([...args, '--base-url', provider.url, '--api', 'responses'], { cwd, env: { MODEL_API_KEY: key, HOME: cwd } });
  expect(await cli(['models'])).toMatchObject({ code: 0, stdout: 'new\nold\n' });
  expect(await cli(['models', '--model', 'new'], 'wrong-key')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('key in MODEL_API_KEY'),
  });
  expect(await cli(['run', 'Hi.', '--model', 'new', '--budget', '$2.50'])).toMatchObject({
    code: 0,
    stdout: 'Hello.\n',
  });
  expect(provider.requests.at(-1).url).toBe('/responses');
  expect((await cli(['run', 'Hi.', '--model', 'new', '--budget', '2,50'])).code).toBe(2);
});

test("for a session, a trial goes where that session's own file does", async () => {
  const provider = await startProvider([], { key: KEY, models: MODELS });
  const tried = async (choice) => (await hub.api.config.tryModel.mutate({ model: 'new', key: KEY, ...choice })).problem;
  const { spec } = await hub.startSession('hidden', { baseUrl: `${provider.url}?token=made-up-token`, model: 'old' });
  expect(await tried({ sessionId: 'hidden', baseUrl: spec.baseUrl })).toBeNull();
  expect([spec.baseUrl.includes('***'), provider.trials[0].url]).toEqual([
    true,
    '/chat/completions?token=made-up-token',
  ]);

  await hub.startSession('edited', { provider: 'ollama', model: 'old' });
  const path = join(hub.dataDir, 'sessions/edited/config/config.yaml');
  const edited = readFileSync(path, 'utf8').replace('http://127.0.0.1:11434', provider.url);
  writeFileSync(path, edited.replace('scheme: none', "{scheme: bearer, api_key: '${MINE}'}"));
  expect(await tried({ sessionId: 'edited', provider: 'ollama' })).toBeNull();
  expect(provider.trials).toHaveLength(2);
});
