import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CALL_POLICY, callFactsSchema } from '../../protocol/confinement.ts';
import { TOOLS } from '../../protocol/tools.ts';
import { registeredHubPaths, registeredHubPorts } from '../../src/system/hub-registry.ts';
import { startHub } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { fieldsOf, startBench, writeFiles } from '../worker/support/bench.ts';
import { call, command } from '../worker/support/provider.ts';
import { startConfined } from './support/confined.ts';

const SECRET = 'made-up-secret-4f2a';

async function factsOf(bench, reply) {
  bench.hub.decide = () => 'denied';
  await bench.use(reply);
  return callFactsSchema.parse(bench.hub.confirmations.at(-1).facts);
}

test("the worker's tools are those of the catalogue, with the arguments that it names", async () => {
  const { hub, provider } = await startBench({ script: ['hi'], config: { modality_assist_model: 'main' } });
  await hub.run();
  const offered = provider.requests[0].body.tools.map((tool) => tool.function);
  const listed = Object.entries(TOOLS).filter(
    ([name, tool]) =>
      !('isAgentKind' in tool) && !['network', 'mcp_server', 'agent_settings', 'use_skill'].includes(name),
  );
  expect(offered.map(({ name }) => name).sort()).toEqual(listed.map(([name]) => name).sort());
  for (const { name, parameters } of offered) {
    const { kind, command = [], paths = [], target = [] } = TOOLS[name];
    const own = Object.keys(parameters.properties);
    expect(own, name).toEqual(expect.arrayContaining([...command, ...paths, ...target]));
    expect([own.includes('path'), own.includes('full_access')], name).toEqual([paths.length > 0, kind === 'command']);
  }
});

test("a command's facts name the paths in its words, and say when only the shell knows them", async () => {
  const bench = await startConfined({
    files: { 'a.txt': '', 'sub/b': '' },
    prepare({ home, workspace }) {
      writeFiles(home, { '.ssh/id': SECRET });
      symlinkSync(join(home, '.ssh/id'), join(workspace, 'sub/link'));
    },
  });
  expect(bench.status.capabilities).toContain(CALL_POLICY);
  const facts = await factsOf(bench, command('cat "a.txt" absent --output=../out 2>&1 >.envrc; cd sub && cat link'));
  expect(facts).toMatchObject({ workspace: bench.workspace, confinable: true, incomplete: false, routine: false });
  expect(facts.paths.map((path) => [path.given, path.in_workspace, path.refusal])).toEqual([
    ['.', true, null],
    ['a.txt', true, null],
    ['--output=../out', false, null],
    ['.envrc', true, expect.stringContaining('later run')],
    ['sub', true, null],
    ['link', false, expect.stringContaining('credentials')],
  ]);
  for (const text of ['cat $X', 'cat *.txt', 'cat "$(ls)"', 'cat ~other/x', 'cd; ls', 'cat {a,b}', 'cat "open']) {
    expect((await factsOf(bench, command(text))).incomplete, text).toBe(true);
  }
  expect((await factsOf(bench, command('ls', { full_access: 'to see' }))).confinable).toBe(false);
});

test("a write's facts hold the real path and the text that it replaces, unless that is hidden", async () => {
  const bench = await startConfined({ files: { 'a.txt': 'old' } });
  symlinkSync('a.txt', join(bench.workspace, 'link'));
  const write = (path) => factsOf(bench, call('write_file', { path, content: 'new' }));
  const real = join(bench.workspace, 'a.txt');
  expect(await write('link')).toMatchObject({ confinable: true, before: 'old', paths: [{ given: 'link', real }] });
  expect(await write('b.txt')).toMatchObject({ confinable: true, before: null });
  expect(await write('../b.txt')).toMatchObject({ confinable: false, paths: [{ in_workspace: false }] });
  expect(await write(bench.configPath)).not.toHaveProperty('before');
});

test('an answer without access means full, and input to such a process cannot be confined', async () => {
  const bench = await startConfined();
  bench.hub.decide = () => 'approved';
  const [started] = await bench.use(call('spawn_process', { executable: 'sh', expected_runtime_milliseconds: 0 }));
  expect(started.extras).toEqual({ access: 'full' });
  bench.hub.decide = () => 'confined';
  const [sent, asked] = await bench.use(
    call('send_process', { session_id: fieldsOf(started).session_id, input: 'touch made\n' }),
    command('touch made', { full_access: 'because' }),
  );
  expect([sent, asked].map(({ extras }) => extras.error.stage)).toEqual(['security_check', 'security_check']);
  expect(existsSync(join(bench.workspace, 'made'))).toBe(false);
});

test('a watched tool is asked about as routine, and an unreadable path is skipped unless it is named', async () => {
  const bench = await startConfined({ files: { 'a.txt': 'word', 'keys/k': 'word' } });
  bench.hub.signal('policy', { watched_tools: ['plan', 'read_text'], unreadable: ['keys'], unwritable: [] });
  expect(await factsOf(bench, call('plan', { operation: 'read' }))).toMatchObject({ routine: true });
  expect(bench.hub.toolRequests).toEqual([]);
  expect(await factsOf(bench, call('read_text', { path: 'a.txt' }))).toMatchObject({ routine: true });
  expect(await factsOf(bench, call('list_files', { path: 'keys' }))).toMatchObject({
    routine: false,
    confinable: false,
  });
  expect((await bench.useOne(call('search_text', { pattern: 'word' }))).matches).toBe('a.txt:1:word\n');
  expect(bench.hub.confirmations).toHaveLength(3);
  expect(new Set(bench.provider.requests.map(({ body }) => body.messages[0].content)).size).toBe(1);
});

test('a confined process that keeps swapping a folder for a link gets no file tool to follow it', async () => {
  const bench = await startConfined({
    files: { 'box/id': 'plain' },
    prepare: ({ home }) => writeFiles(home, { '.ssh/id': SECRET }),
  });
  const swap = `import ctypes, os
os.symlink("${bench.home}/.ssh", "other")
exchange = ctypes.CDLL(None).renameat2
for _ in range(50_000_000): exchange(-100, b"box", -100, b"other", 2)`;
  await bench.use(
    call('spawn_process', { executable: 'python3', arguments: ['-c', swap], expected_runtime_milliseconds: 0 }),
  );
  await expect.poll(() => readdirSync(bench.workspace)).toContain('other');
  const round = [
    call('read_text', { path: 'box/id' }),
    call('search_text', { pattern: '.' }),
    call('write_file', { path: 'box/new/file', content: 'x' }),
  ];
  const outputs = (await bench.use(...Array(80).fill(round).flat())).map(({ output }) => output.raw).join('');
  expect(outputs).toMatch(/plain/);
  expect(outputs).toMatch(/refused|replaced by a link/);
  expect(outputs + JSON.stringify(bench.hub.confirmations.map(({ facts }) => facts))).not.toContain(SECRET);
  expect(readdirSync(join(bench.home, '.ssh'))).toEqual(['id']);
});

test("another hub's settings, data and port are private, whatever its HOME", async () => {
  const bench = await startConfined({ files: { 'other.jsonc': `{"panel": {"token": "${SECRET}"}}` } });
  const dataDir = join(bench.root, 'elsewhere');
  mkdirSync(dataDir);
  const args = ['-c', join(bench.workspace, 'other.jsonc')];
  await using other = await startHub({ dataDir, args, env: { HOME: tempDir() } });
  const { port } = new URL(other.url);
  const { stdout } = await bench.sh(`cat other.jsonc; ls ${dataDir}; curl -s host.simplex.internal:${port}`);
  expect(stdout).toMatch(/^The connection .* a hub's own port.*\n$/);
  expect((await bench.useOne(call('search_text', { pattern: 'token' }))).match_count).toBe('0');

  await other.stop();
  expect(registeredHubPorts()).not.toContain(Number(port));
  expect(registeredHubPaths()).toContain(dataDir);
  rmSync(dataDir, { recursive: true });
  await using _next = await startHub();
  expect(registeredHubPaths()).not.toContain(dataDir);
});

const LETS_ALL_THROUGH = `#!/bin/sh
while [ "$1" != -- ]; do shift; done; shift
exec "$@"`;

test.each([
  ['is missing', {}, /bwrap is not on PATH.*apt install bubblewrap/],
  ['fails', { bwrap: '#!/bin/sh\necho "bwrap: No permissions" >&2; exit 1' }, /No permissions.*namespaces/],
  [
    'confines nothing',
    { bwrap: LETS_ALL_THROUGH, nsenter: '#!/bin/sh\nshift 3; PATH=/usr/bin:/bin exec "$@"' },
    /forbidden read, write, guarded-write, connection/,
  ],
])('where bubblewrap %s, no command runs as confined, and the file tools keep to the policy', async (_, fakes, why) => {
  const bin = tempDir();
  writeFiles(bin, fakes);
  for (const name of Object.keys(fakes)) Bun.spawnSync(['chmod', '+x', join(bin, name)]);
  for (const name of ['bash', 'nsenter']) {
    if (!(name in fakes)) symlinkSync(Bun.which(name), join(bin, name));
  }
  const files = { 'data/hub.db': '', 'data/panel.token': SECRET, 'home/.simplex/hub/keys.json': SECRET };
  const bench = await startConfined({ files, prepare: ({ workspace }) => ({ PATH: bin, HOME: `${workspace}/home` }) });
  expect(bench.status.sandbox).toEqual({ available: false, reason: expect.stringMatching(why) });
  const results = await bench.use(
    command('echo x > made'),
    call('write_file', { path: 'data/hub.config.jsonc', content: '{}' }),
    call('read_text', { path: 'data/panel.token' }),
    call('search_text', { pattern: 'made-up' }),
    call('write_file', { path: 'fine', content: 'x' }),
  );
  expect(results.map(({ extras }) => extras?.error?.stage)).toEqual([
    ...Array(3).fill('security_check'),
    undefined,
    undefined,
  ]);
  expect(results[0].output.raw).toMatch(why);
  const { facts } = bench.hub.confirmations.find(({ call }) => call.name === 'run_command');
  expect(facts.paths[0].refusal).toBe('it holds private files');
  expect(JSON.stringify(results)).not.toContain(SECRET);
  expect(readdirSync(bench.workspace).sort()).toEqual(['data', 'fine', 'home']);
  expect(readFileSync(join(bench.workspace, 'fine'), 'utf8')).toBe('x');
});
