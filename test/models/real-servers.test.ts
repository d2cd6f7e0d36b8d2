import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { launch, run } from '../support/binary.ts';
import { startHub, until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { tempDir } from '../support/temp.ts';
import { API_NAMES } from '../worker/support/provider.ts';
import { ANSWER, GO_TEMPLATE, writeTinyModel } from './tiny-model.ts';

const KEY = 'made-up-key-0123456789';

function freePort() {
  using listener = Bun.listen({ hostname: '127.0.0.1', port: 0, socket: { data() {} } });
  return listener.port;
}

const untilServing = (url) =>
  until(
    () =>
      fetch(url).then(
        ({ ok }) => ok,
        () => false,
      ),
    url,
  );

async function ask(hub, text = 'Hello.') {
  const { requestId } = await hub.api.session.send.mutate({ id: 's', text });
  const outcome = await hub.outcome('s', requestId);
  const own = (await hub.entries('s')).filter(
    (entry) => entry.requestId === requestId && entry.event === 'model_response',
  );
  return {
    ...outcome,
    said: own.map(({ data }) => data.invokes?.[0].name ?? data.content[0].raw),
    cost: own.at(-1)?.data.cost,
  };
}

test('one conversation with llama.cpp goes over all three APIs, hits its cache, and outlasts an overflow', async () => {
  needs('llamaCpp');
  const [model, port] = [join(tempDir(), 'tiny.gguf'), freePort()];
  writeTinyModel(model);
  const flags = ['-m', model, '--port', `${port}`, '--api-key', KEY, '--jinja', ...'-c 16384 -np 1 -t 1'.split(' ')];
  await using _server = launch(flags, { binary: 'llama-server' });
  await using hub = await startHub({ env: { MODEL_API_KEY: KEY } });
  await untilServing(`http://127.0.0.1:${port}/health`);
  const spec = { baseUrl: `http://127.0.0.1:${port}/v1`, model: 'tiny' };
  await hub.api.session.create.mutate({ id: 's', spec });

  for (const api of API_NAMES) {
    const tried = (key) => hub.api.config.tryModel.mutate({ ...spec, api, key });
    expect([(await tried(KEY)).problem, (await tried('wrong-key')).problem.cause]).toEqual([null, 'key']);
    await hub.api.session.update.mutate({ id: 's', spec: { api } });
    const { said, cost } = await ask(hub);
    expect(said).toEqual(['list_files', ANSWER]);
    expect(cost.cache_hit / cost.prompt).toBeGreaterThan(0.9);
  }
  expect((await hub.session('s')).context.size).toBe(16_384);
  expect((await ask(hub, '1234567890 '.repeat(2000))).error).toContain('send a shorter message');
  expect(await ask(hub)).toMatchObject({ said: ['list_files', ANSWER], auto_compact: { succeeded: 1 } });
});

test('with Ollama, no answer to a prompt that it has cut is taken, and a larger window mends that', async () => {
  needs('ollama');
  const [home, host] = [tempDir(), `127.0.0.1:${freePort()}`];
  // The proxy, which is nowhere, keeps it from calling its makers.
  const env = { HOME: home, OLLAMA_HOST: host, OLLAMA_CONTEXT_LENGTH: '4096', HTTPS_PROXY: 'http://127.0.0.1:1' };
  writeTinyModel(join(home, 'tiny.gguf'));
  const server = launch(['serve'], { binary: 'ollama', env });
  await using _ending = {
    // A kill would leave the model's runner behind.
    async [Symbol.asyncDispose]() {
      server.child.kill('SIGTERM');
      await server.exited;
    },
  };
  await using hub = await startHub();
  await untilServing(`http://${host}`);
  for (const [name, more] of [
    ['cramped', ''],
    ['roomy', 'PARAMETER num_ctx 32768'],
  ]) {
    writeFileSync(
      join(home, 'Modelfile'),
      `FROM ./tiny.gguf\nTEMPLATE """${GO_TEMPLATE}"""\nPARAMETER num_thread 1\n${more}`,
    );
    expect((await run(['create', name], { binary: 'ollama', env, cwd: home })).code).toBe(0);
  }
  const baseUrl = `http://${host}/v1`;
  expect((await hub.api.config.listModels.mutate({ baseUrl })).models.sort()).toEqual([
    'cramped:latest',
    'roomy:latest',
  ]);

  await hub.api.session.create.mutate({ id: 's', spec: { baseUrl, model: 'cramped' } });
  expect(await ask(hub)).toMatchObject({
    said: [],
    error: expect.stringMatching(/holds 4096 tokens.*OLLAMA_CONTEXT_LENGTH/),
  });
  await hub.api.session.update.mutate({ id: 's', spec: { model: 'roomy' } });
  expect((await ask(hub)).said).toEqual(['list_files', ANSWER]);
  expect(await hub.session('s')).toMatchObject({ context: { size: 32_768 }, cost: { usd: 0, partial: false } });
});
