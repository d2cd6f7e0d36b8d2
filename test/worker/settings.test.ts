import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { run } from '../support/binary.ts';
import { prepareBench, startBench, writeFiles } from './support/bench.ts';

const main = (changes) => ({ providers: { main: changes } });

test('a setting that cannot be honoured stops start-up with its file, line and name', async () => {
  const bench = await prepareBench();
  for (const [changes, message] of [
    [{ driver_model: 'mian' }, ':1: driver_model "mian" is not one of: main'],
    [main({ plugin: 'responses' }), ':4: providers.main.plugin "responses" is not built in'],
    [{ plugins: { extensions: { tools: { enable: [{ name: 'laser' }] } } } }, 'names "laser"'],
    [{ persistence: { backend: 'sqlite' } }, 'persistence.backend must be "json"'],
    [{ persistence: { state: '../x' } }, 'persistence.state must be a relative path'],
    [{ worker: { max_exchanges: null } }, 'worker.max_exchanges must be a number, not empty'],
    [{ worker: { system_prompt: 'Hi' } }, 'worker.system_prompt is not supported'],
    [{ worker: { system_prompt_file: 'prompts/absent.yaml' } }, '"prompts/absent.yaml" is neither built in'],
    [{ worker: { auto_compact_threshold: 9 }, persistence: { enabled: false } }, 'needs persistence.enabled'],
    [{ client: { endpoint: 'ws://me:pw@127.0.0.1/x' } }, 'client.endpoint must be a complete ws://'],
    [main({ retry: { initial_backoff_ms: 9, max_backoff_ms: 8 } }), 'max_backoff_ms must not be less'],
    [main({ config: { model: 'x' } }), 'providers.main.config must not hold'],
    [
      main({ endpoint: { auth: { scheme: 'none', api_key: '${ABSENT}' } } }),
      'ABSENT: required credential variable is unset or empty',
    ],
    [main({ endpoint: { auth: { api_key: 'sk-one\nsk-two' } } }), 'an HTTP header cannot carry'],
  ]) {
    bench.configure(changes);
    const { code, stderr } = await bench.launch().exited;
    expect([code, stderr]).toEqual([1, expect.stringContaining(message)]);
    expect(stderr).toMatch(/^Worker: \S+config\.yaml:\d+: [^\n]+\n$/);
    expect(stderr).not.toMatch(/sk-|pw@/);
  }
  writeFileSync(bench.configPath, 'a: 1\napi_key: "sk-unclosed\n');
  expect((await bench.launch().exited).stderr).toMatch(/^Worker: \S+:\d: not valid YAML \([a-z ]+\)\n$/);
  writeFileSync(bench.configPath, 'a:\u00A01\nb: 2\n');
  expect((await bench.launch().exited).stderr).toMatch(/:1: .*no-break space/);
  // Valid YAML, in which the key has left its section.
  writeFileSync(bench.configPath, 'security:\n\u00A0\u00A0confirmation: {}\n');
  expect((await bench.launch().exited).stderr).toMatch(/:2: .*no-break space/);
});

test('the command line is that of the C++ worker', async () => {
  expect((await run(['worker', '--version'])).stdout).toMatch(/^\d+\.\d+\.\d+\n$/);
  for (const args of [
    [],
    ['-s', 'a/b'],
    ['-s', 'a', '-t', '0'],
    ['-s', 'a', '--token', 'x'],
    ['-s', 'a', '-c', 'absent'],
  ]) {
    expect(await run(['worker', ...args])).toMatchObject({ code: 1, stderr: expect.stringMatching(/^Worker: /) });
  }
});

test.each(['\r\n', '\r'])("the C++ worker's keys, unknown keys, a BOM and %j are all taken", async (ending) => {
  const bench = await prepareBench({ script: ['ok'] });
  bench.configure({
    colour: 'green',
    plugins: { providers: { directories: ['llm'] }, extensions: { tools: { directories: [], enable: [] } } },
    client: { signal_capacity: 256, transport: { write_capacity: 256, idle_timeout_seconds: 60 } },
    worker: { system_prompt_file: 'prompts/general_agent.yaml', environment: { workspace: '', software: [] } },
    persistence: { format: 'json', backend: 'json' },
  });
  writeFileSync(bench.configPath, `\uFEFF# Één\n${readFileSync(bench.configPath, 'utf8')}`.replaceAll('\n', ending));
  await bench.start();
  expect((await bench.hub.run()).answer).toBe('ok');
});

test('the system prompt has the hints and the current AGENTS.md, and a replaced one serves new sessions', async () => {
  const environment = { platform: 'Plan 9', software: ['acme', 'rc'] };
  const files = { 'AGENTS.md': '\uFEFFUse tabs.\r\nBe brief.\r\n' };
  const bench = await startBench({ script: ['a', 'b', 'c'], files, config: { worker: { environment } } });
  const system = async () => {
    await bench.hub.run();
    return bench.provider.requests.at(-1).body.messages[0].content;
  };
  const first = await system();
  for (const text of ['coding agent', bench.workspace, 'Plan 9', 'acme, rc', '\n\nUse tabs.\nBe brief.']) {
    expect(first).toContain(text);
  }

  writeFiles(bench.root, {
    'work/AGENTS.md': 'Use spaces.',
    'data/prompts/coding_agent.yaml': 'sections:\n  - text: You are a gardener.\n',
  });
  const restart = async () => {
    await bench.worker[Symbol.asyncDispose]();
    await bench.start({ SIMPLEX_HUB_DATA_DIR: join(bench.root, 'data') });
  };
  await restart();
  expect(await system()).toMatch(/^You are a coding agent[\s\S]+Use spaces\.$/);
  bench.configure({ persistence: { directory: 'fresh' } });
  await restart();
  expect(await system()).toMatch(/^You are a gardener\./);
});
