import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { inSession, printed, writeEcho, writeFile } from '../launch/support.ts';
import { startHub } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { ORIGINAL_DOCKER, ORIGINAL_LOCAL, ORIGINAL_WORKER } from './original-files.ts';
import { JSONC_STYLES } from './styles.ts';

let hub;
let config;
beforeAll(async () => {
  const settings = { worker: { maxExchanges: 7, threads: 3 }, launcher: { kind: 'command', command: ['mine'] } };
  hub = await startHub({ settings });
  config = hub.api.config;
});
afterAll(() => hub[Symbol.asyncDispose]());

const launchText = (rest) => JSON.stringify({ launcher: { kind: 'builtin' }, ...rest }, null, 2);
const withLauncher = (fields) => launchText({ launcher: { kind: 'builtin', ...fields } });

test('a missing seed comes back at the next start, and an edited one stays', async () => {
  const local = await config.get.query({ kind: 'launch', id: 'local' });
  expect(local.text).toContain('"kind": "builtin"');
  await config.save.mutate({ ...local, text: launchText({}) });
  rmSync(join(hub.dataDir, 'configs/worker'), { recursive: true });
  expect((await config.list.query()).worker).toEqual([]);
  await hub.stop();
  await hub.start();
  expect(await config.list.query()).toEqual({ launch: ['docker', 'local'], worker: ['default'] });
  expect((await config.get.query(local)).text).toBe(launchText({}));
});

test("the deployment templates carry this hub's settings, and the default ones do not", async () => {
  const template = async (kind, source) => parse((await config.template.query({ kind, source })).text);
  expect(await template('launch', 'deployment')).toMatchObject({
    launcher: { command: ['mine'] },
    worker: { threads: 3 },
  });
  expect(await template('worker', 'deployment')).toMatchObject({
    driver_model: 'mock',
    worker: { max_exchanges: 7 },
    client: { endpoint: '{{hub.events_endpoint}}' },
    persistence: { directory: '{{session.directory}}' },
  });
  expect(await template('worker', 'default')).toMatchObject({
    driver_model: 'deepseek',
    worker: { max_exchanges: 512 },
    hub_remote_call: { endpoint: '{{hub.tools_endpoint}}' },
  });
});

test('of two editors who start from one revision, the second is refused and the first loses nothing', async () => {
  const file = await config.save.mutate({ kind: 'launch', id: 'shared', text: launchText({}), revision: null });
  const first = await config.save.mutate({ ...file, text: `// first\n${file.text}` });
  const changes = [
    config.save.mutate({ ...file, text: `// second\n${file.text}` }),
    config.rename.mutate({ ...file, newId: 'other' }),
    config.delete.mutate(file),
    config.save.mutate({ ...first, text: '{' }),
  ];
  const codes = (await Promise.allSettled(changes)).map(({ reason }) => reason.data.code);
  expect(codes).toEqual(['CONFLICT', 'CONFLICT', 'CONFLICT', 'BAD_REQUEST']);
  expect(await config.get.query(file)).toEqual(first);
  expect(statSync(join(hub.dataDir, 'configs/launch/shared.jsonc')).mode & 0o777).toBe(0o600);
});

test.each(Object.entries(JSONC_STYLES))(
  'a launch file with %s is kept verbatim and means the same',
  async (name, restyle) => {
    const text = restyle(launchText({ endpoints: { events: 'wss://edge.test/a' } }));
    const file = await config.save.mutate({ kind: 'launch', id: name.replace(/\W/g, '-'), text, revision: null });
    expect(file.text).toBe(text);
    expect((await config.preview.query({ launch: text })).endpoints.events).toBe(
      'wss://edge.test/a/agent/SESSION_ID/events?token=SESSION_TOKEN',
    );
  },
);

test.each([
  ['launch', '', 1, 'launcher is missing'],
  ['launch', launchText({ workers: {} }), 5, 'unknown key "workers"; did you mean "worker"?'],
  ['launch', withLauncher({ kind: 'simplex-worker' }), 1, 'worker.bin: must name the worker executable'],
  ['launch', withLauncher({ command: ['/opt/simplex'] }), 4, 'no effect under the kind "builtin"'],
  ['launch', withLauncher({ cwd: '/opt' }), 4, 'launcher.cwd: has no effect'],
  ['launch', launchText({ worker: { bin: 'w' } }), 6, 'set launcher.kind to "simplex-worker"'],
  ['launch', '{\n"management": {"target": {"kind": "local"}}}', 2, '"simplex manage" are not supported'],
  ['launch', withLauncher({ pidFile: 'w.pid' }), 4, 'must be absolute'],
  ['launch', withLauncher({ dockerManagementEnv: ['A', 'A'] }), 4, 'must not repeat a name'],
  ['launch', launchText({ worker: { connectHost: 'a:1' } }), 6, 'must be a bare host name'],
  ['launch', launchText({ endpoints: { tools: 'ws://a.test/?b' } }), 6, 'without credentials, query or fragment'],
  ['launch', launchText({ workers: {} }).replaceAll('\n', '\r'), 5, 'unknown key "workers"'],
  ['launch', launchText({}).replace('"kind": ', '"kind":\u00A0'), 3, 'no-break space'],
  ['launch', launchText({}).replace('"kind"', '“kind”'), 3, 'curly quotes'],
  ['launch', launchText({}).replace('"kind"', 'kind'), 3, 'need double quotes'],
  ['launch', withLauncher({ kind: 'COMMAND' }), 3, 'did you mean "command"?'],
  ['worker', ORIGINAL_WORKER.replace('YOUR_MODEL', '""').replaceAll('\n', '\r'), 4, 'must name a model'],
  ['worker', ORIGINAL_WORKER.replace('model: YOUR_M', 'model:\u00A0YOUR_M'), 4, 'no-break space'],
  ['worker', ORIGINAL_WORKER.replace('YOUR_MODEL', 'm\u00A0'), 4, 'no-break space'],
  ['worker', ORIGINAL_WORKER.replace('YOUR_MODEL', '"m"\u00A0'), 4, 'no-break space'],
  ['worker', ORIGINAL_WORKER.replace('  state:', '\u00A0\u00A0state:'), 19, 'no-break space'],
  ['launch', withLauncher({ kind: 'command', command: ['run', '{confg}'] }), 6, 'did you mean "config"?'],
  ['launch', withLauncher({ kind: 'command', command: ['run', '-e{env_flags}'] }), 6, 'an argument of its own'],
  ['worker', `${ORIGINAL_WORKER}worker:\n  max_exchanges: 51o`, 21, 'max_exchanges must be a number, not "51o"'],
  ['worker', `${ORIGINAL_WORKER}  enabled: ture`, 20, 'not "ture"; did you mean "true"?'],
  ['worker', `${ORIGINAL_WORKER}  enabled: "true"`, 20, 'leave the quotes out'],
  ['worker', ORIGINAL_WORKER.replace('bearer', 'baerer'), 7, 'did you mean "bearer"?'],
  ['worker', '- a list', 1, 'expected object'],
  ['worker', ORIGINAL_WORKER.replace('driver_model: YOUR_P', 'driver_model: YOUR_'), 8, 'not one of: YOUR_PROVIDER'],
  ['worker', ORIGINAL_WORKER.replace('YOUR_MODEL', '""'), 4, 'must name a model'],
  ['worker', ORIGINAL_WORKER.replace('"{{hub.events_endpoint}}"', '{{hub.events_endpoint}}'), 10, 'with the quotes'],
  ['worker', ORIGINAL_WORKER.replace('hub.confirm_', 'hub.events_'), 13, 'must be "{{hub.confirm_endpoint}}"'],
  ['worker', ORIGINAL_WORKER.replace('state: state', 'state: ../state'), 19, 'relative path'],
  ['worker', ORIGINAL_WORKER.replace('  state:', '\tstate:'), 19, 'Tabs are not allowed'],
  ['worker', `${ORIGINAL_WORKER}client: {}`, 20, 'key "client" is given twice'],
  ['worker', `${ORIGINAL_WORKER}extra: *nowhere`, 20, 'no anchor &nowhere'],
  ['worker', `${ORIGINAL_WORKER}extra: &self [*self]`, 1, 'contains itself'],
  ['worker', `${ORIGINAL_WORKER}a: &a 1\nb: [${'*a, '.repeat(101)}]`, 21, 'more than 100 aliases'],
])('an invalid %s file is explained with its line (%#)', async (kind, text, line, message) => {
  const { valid, problems } = await config.validate.query({ kind, text });
  expect([valid, problems[0]]).toEqual([
    false,
    { line, column: expect.any(Number), message: expect.stringContaining(message) },
  ]);
});

const KNOWN_WORKER = ORIGINAL_WORKER.replace('YOUR_PLUGIN', 'deepseek');

test.each([
  [`${KNOWN_WORKER}worker:\n  environment:\n    worksapce: /tmp`, 22, 'did you mean "workspace"?'],
  [KNOWN_WORKER.replace('security', 'securty'), 11, 'ignores the key "securty"; did you mean "security"?'],
  [KNOWN_WORKER.replace('base_url', 'baseurl'), 6, 'did you mean "base_url"?'],
  [KNOWN_WORKER.replace('    endpoint:', '    baseurl: x\n$&'), 5, 'did you mean "endpoint.base_url"?'],
  [KNOWN_WORKER.replace('deepseek', 'deepsek'), 3, 'no plugin "deepsek"; did you mean "deepseek"?'],
  [`${KNOWN_WORKER}telemetry: {a: 1}`, 20, /ignores the key "telemetry"$/],
  [`${KNOWN_WORKER}  format: cbor`, 20, 'is not one of: json'],
])('what only another worker may know is a warning on its line, and can be saved (%#)', async (text, line, message) => {
  const { valid, warnings } = await config.validate.query({ kind: 'worker', text });
  expect([valid, warnings.map((each) => each.line)]).toEqual([true, [line]]);
  expect(warnings[0].message).toMatch(message);
  await config.delete.mutate(await config.save.mutate({ kind: 'worker', id: 'warned', text, revision: null }));
});

test('no template has a problem or a warning', async () => {
  for (const [kind, source] of ['launch default', 'launch docker', 'worker default', 'worker deployment'].map((each) =>
    each.split(' '),
  )) {
    const { text } = await config.template.query({ kind, source });
    expect(await config.validate.query({ kind, text })).toEqual({ valid: true, problems: [], warnings: [] });
  }
});

test("the installer's next step starts the installed program, with a filled-in blank worker file", async () => {
  const program = writeEcho(join(tempDir(), 'bin/simplex'));
  const launch = (await config.template.query({ kind: 'launch', source: 'simplex' })).text;
  const blank = (await config.template.query({ kind: 'worker', source: 'blank' })).text;
  expect(parse(blank).providers.YOUR_PROVIDER.endpoint.auth.api_key).toBe('${MODEL_API_KEY}');
  const texts = {
    launch: launch.replace('["simplex"', `["${program}"`),
    worker: blank
      .replace('YOUR_PROVIDER_PLUGIN', 'chat-completions')
      .replace('YOUR_PROVIDER_BASE_URL', 'http://127.0.0.1:1/v1')
      .replace('YOUR_REQUEST_PATH', '/chat/completions')
      .replace('${MODEL_API_KEY}', 'made-up'),
  };
  const files = [];
  for (const [kind, text] of Object.entries(texts)) {
    expect(await config.validate.query({ kind, text })).toEqual({ valid: true, problems: [], warnings: [] });
    files.push(await config.save.mutate({ kind, id: 'cpp', text, revision: null }));
  }
  await hub.api.session.create.mutate({ id: 'cpp', spec: { launchConfig: 'cpp', workerConfig: 'cpp' } });
  await hub.api.session.start.mutate({ id: 'cpp' });
  expect((await printed(hub, 'cpp')).slice(1, 4)).toEqual([
    'run',
    '--config',
    inSession(hub, 'cpp', 'config/config.yaml'),
  ]);
  for (const file of files) await config.delete.mutate(file);
});

test('a wrong value is not saved, and a file full of them names its first hundred', async () => {
  const text = `${KNOWN_WORKER}  enabled: ture`;
  await expect(config.save.mutate({ kind: 'worker', id: 'w', text, revision: null })).rejects.toThrow('w.yaml:20:12:');
  const keys = Array.from({ length: 15_000 }, (_, at) => `key${at}`);
  const yaml = await config.validate.query({ kind: 'worker', text: `${KNOWN_WORKER}${keys.join(': 1\n')}: 1` });
  const json = await config.validate.query({
    kind: 'launch',
    text: launchText(Object.fromEntries(keys.map((key) => [key, 1]))),
  });
  expect([yaml.warnings.length, json.problems.length]).toEqual([100, 100]);
});

test('one file can be applied alone, and the spec follows the worker file at once', async () => {
  const { session } = hub.api;
  await config.save.mutate({ kind: 'worker', id: 'known', text: KNOWN_WORKER, revision: null });
  await session.create.mutate({ id: 'half', spec: { model: 'mock-echo' } });
  expect((await session.applyConfigs.mutate({ id: 'half', launchConfig: 'local' })).spec.model).toBe('mock-echo');
  await session.start.mutate({ id: 'half' });
  await session.stop.mutate({ id: 'half' });
  expect(readFileSync(inSession(hub, 'half', 'config/config.yaml'), 'utf8')).toContain('mock-echo');
  const { spec } = await session.applyConfigs.mutate({ id: 'half', workerConfig: 'known' });
  expect(spec).toMatchObject({
    provider: 'YOUR_PROVIDER',
    model: 'YOUR_MODEL',
    launchConfig: 'local',
    workerConfig: 'known',
  });
  await expect(session.applyConfigs.mutate({ id: 'half' })).rejects.toThrow('give launchConfig, workerConfig or both');
});

test("the original hub's seeded files are valid, and its local launch runs simplex", async () => {
  const dataDir = tempDir();
  const simplex = writeEcho(join(tempDir(), 'simplex'));
  writeFile(join(dataDir, 'configs/launch/local.jsonc'), JSON.stringify(ORIGINAL_LOCAL));
  writeFile(join(dataDir, 'configs/worker/default.yaml'), ORIGINAL_WORKER);
  await using old = await startHub({ dataDir, env: { PATH: `${join(simplex, '..')}:${process.env.PATH}` } });
  expect((await config.validate.query({ kind: 'launch', text: JSON.stringify(ORIGINAL_DOCKER) })).problems).toEqual([]);
  await old.api.session.create.mutate({ id: 's', spec: { launchConfig: 'local', workerConfig: 'default' } });
  await old.api.session.start.mutate({ id: 's' });
  expect((await printed(old, 's')).slice(1).join(' ')).toBe(
    `run --config ${inSession(old, 's', 'config/config.yaml')} --session s --threads 1`,
  );
});

test('a session keeps its own copies, and another pair replaces those and nothing else', async () => {
  const save = (kind, id, text) => config.save.mutate({ kind, id, text, revision: null });
  const launch = await save('launch', 'one', launchText({}));
  const worker = await save('worker', 'one', ORIGINAL_WORKER);
  await hub.api.session.create.mutate({ id: 's', spec: { launchConfig: 'one', workerConfig: 'one' } });
  await config.delete.mutate(worker);
  const read = (name) => readFileSync(inSession(hub, 's', name), 'utf8');
  expect(read('config/config.yaml')).toBe(ORIGINAL_WORKER);
  expect(JSON.parse(read('config/source.json'))).toEqual({
    ...{ launchConfig: 'one', launchRevision: launch.revision },
    ...{ workerConfig: 'one', workerRevision: worker.revision },
  });

  const kept = ['state/state.json', 'memory/1/state.md', 'plan.json', 'config/notes.txt'];
  for (const name of kept) writeFile(inSession(hub, 's', name), name);
  writeFile(join(hub.dataDir, 'configs/worker/spoiled.yaml'), 'a: [');
  const apply = (workerConfig) =>
    hub.api.session.applyConfigs.mutate({ id: 's', launchConfig: 'docker', workerConfig });
  await expect(apply('spoiled')).rejects.toThrow('configs/worker/spoiled.yaml:1:');
  expect(read('config/launch.jsonc')).toBe(launch.text);

  await apply('default');
  expect(read('config/launch.jsonc')).toContain('"docker", "run"');
  expect(kept.map(read)).toEqual(kept);
  expect(readdirSync(inSession(hub, 's')).filter((name) => name.startsWith('config'))).toEqual(['config']);
});

test("another pair keeps the session's workspace, unless its worker file names one", async () => {
  const [workspace, other] = [tempDir(), tempDir()];
  const text = `${ORIGINAL_WORKER}worker: {environment: {workspace: ${other}}}\n`;
  await config.save.mutate({ kind: 'worker', id: 'elsewhere', text, revision: null });
  await config.save.mutate({ kind: 'launch', id: 'plain', text: launchText({}), revision: null });
  await hub.api.session.create.mutate({
    id: 'moved',
    spec: { workspace },
  });
  const startedIn = async (workerConfig) => {
    await hub.api.session.applyConfigs.mutate({ id: 'moved', launchConfig: 'plain', workerConfig });
    const { process: worker } = await hub.api.session.start.mutate({ id: 'moved' });
    await hub.api.session.stop.mutate({ id: 'moved' });
    return worker.cwd;
  };
  expect([await startedIn('default'), await startedIn('default'), await startedIn('elsewhere')]).toEqual([
    workspace,
    workspace,
    other,
  ]);
});

test('a selection that fails leaves no session and no folder', async () => {
  const spec = { launchConfig: 'local', workerConfig: 'absent' };
  await expect(hub.api.session.create.mutate({ id: 'none', spec })).rejects.toThrow('no worker configuration "absent"');
  expect(existsSync(inSession(hub, 'none'))).toBe(false);
  await expect(hub.api.session.get.query({ id: 'none' })).rejects.toThrow('no session');
});
