import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { launchConfigSchema } from '../../protocol/launch-config.ts';
import { generateWorkerFile } from '../../src/hub/config/generate.ts';
import { checkJsonc } from '../../src/hub/config/jsonc.ts';
import { checkConfig, reviewConfig } from '../../src/hub/config/review.ts';
import { loadSettings } from '../../src/hub/config/settings.ts';
import { templateText } from '../../src/hub/config/templates.ts';
import { inSession, printed, writeEcho, writeFile } from '../launch/support.ts';
import { ROOT, run } from '../support/binary.ts';
import { startHub } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { originalSettings } from './original-files.ts';
import { JSONC_STYLES } from './styles.ts';

function load(text, flags = {}) {
  const directory = tempDir('réglages ');
  const config = writeFile(join(directory, 'hub.config.jsonc'), text);
  return { directory, settings: loadSettings({ config, ...flags }, '/cwd') };
}

test('the file that the original hub saves, with every key resolved, runs a hub as it ran that one', async () => {
  const dataDir = tempDir();
  const bin = writeEcho(join(dataDir, 'build/bin/simplex_worker'));
  const text = JSON.stringify(originalSettings({ dataDir, bin }), null, 2);
  const path = writeFile(join(dataDir, 'hub.config.jsonc'), text);
  await using hub = await startHub({ dataDir });
  expect(hub.token).toBe('');
  await hub.api.session.create.mutate({ id: 's' });
  await hub.api.session.start.mutate({ id: 's' });
  expect((await printed(hub, 's')).slice(1, 3)).toEqual(['--config', inSession(hub, 's', 'config/config.yaml')]);
  expect(readFileSync(inSession(hub, 's', 'config/config.yaml'), 'utf8')).toContain('timeout_ms: 120000');
  expect(readFileSync(path, 'utf8')).toBe(text);
});

test.each(Object.entries(JSONC_STYLES))('settings saved with %s mean the same', (_, restyle) => {
  const given = {
    dataDir: '/srv/dätä',
    publicUrl: 'https://a.test//x',
    launcher: { args: ['/* not */ a // comment'] },
  };
  expect(load(restyle(JSON.stringify(given, null, 2))).settings).toMatchObject(given);
});

test("a file's paths start at its folder, and a flag's at the working directory", () => {
  const text = '{"dataDir": "data", "worker": {"bin": "bin/w"}, "launcher": {"pidFile": "w.pid"}}';
  const { directory, settings } = load(text);
  expect(settings).toMatchObject({
    dataDir: join(directory, 'data'),
    worker: { bin: join(directory, 'bin/w') },
    launcher: { kind: 'simplex-worker', pidFile: join(directory, 'w.pid') },
  });
  const wrapped = load('{"launcher": {"kind": "command", "command": ["w"], "cwd": "."}}');
  expect(wrapped.settings.launcher.cwd).toBe(wrapped.directory);
  expect(load('{"launcher": {"kind": "builtin"}}', { dataDir: 'd', workerBin: 'w' }).settings).toMatchObject({
    dataDir: '/cwd/d',
    worker: { bin: '/cwd/w' },
    launcher: { kind: 'simplex-worker' },
  });
});

test('objects merge over the defaults, and arrays replace them', () => {
  const { settings } = load('{"providerProfiles": {"deepseek": {"model": "x"}}, "worker": {"args": ["a"]}}');
  expect(settings.providerProfiles.deepseek).toMatchObject({ model: 'x', endpoint: { base_url: expect.any(String) } });
  expect(settings.worker).toMatchObject({ args: ['a'], threads: 1 });
});

test.each([
  ['{\n  "listen": {"prot": 1}\n}', ':2:14: unknown key "listen.prot"; did you mean "listen.port"?'],
  ['{\n  "listen": {"port": "80"}\n}', ':2:14: listen.port must be a number, not "80"; leave the quotes out'],
  ['{\n  "dataDir": "a"\n  "mock": {}\n}', ':3:3: comma expected'],
  ['{"mock": {},\n "mock": {}}', ':2:2: key "mock" is given twice'],
  ['{"worker": {"confirmationTimeoutMs": 15000}}', 'must be above limits.confirmIdentityHoldMs'],
  ['{"launcher": {"kind": "command"}}', 'launcher.command: must name a program'],
  ['{"launcher": {"pidFile": "{session_dir}/w.pid"}}', 'launcher.pidFile: must start with a folder written out'],
  ['{"worker": {"promptsDir": "p"}}', /worker.promptsDir is not supported, since .*; remove it$/],
  ['{"launcher": {"config": "hub"}}', /launcher.config is not supported, since .*; remove it$/],
  ['{"mock": {"enabled": true, "profile": "mokc"}}', /mock.profile "mokc" is not one of: .*did you mean "mock"/],
  ['{"worker": {"persistence": {"backend": "sqlite"}}}', 'backend "sqlite" needs the C++ worker'],
  ['{"mcpServers": {"a": {"comand": "x"}}}', 'did you mean "mcpServers.a.command"?'],
  [
    '{"providerProfiles": {"ollama": {\n"endpoint": {"baseUrl": "http://127.0.0.1:1"}}}}',
    /:2:\d+: providerProfiles.ollama.endpoint.baseUrl: the built-in worker ignores the key; did you mean "base_url"/,
  ],
  ['{"providerProfiles": {"deepseek": {"base_url": "http://127.0.0.1:1"}}}', 'did you mean "endpoint.base_url"?'],
  ['{"providerProfiles": {"deepseek": {"endpoint": "http://127.0.0.1:1"}}}', 'endpoint: must be an object'],
  ['['.repeat(100_000), 'nested too deeply'],
])('a mistake is named with its place (%#)', (text, message) => {
  expect(() => load(text)).toThrow(message);
});

test('a refused file stops the hub before it makes a data directory', async () => {
  const config = writeFile(join(tempDir(), 'hub.jsonc'), '{"dataDir": "data", "limts": {}}');
  const { code, stderr } = await run(['-c', config, '--listen', '127.0.0.1:0']);
  expect([code, stderr]).toEqual([1, `simplex-hub: ${config}:1:21: unknown key "limts"; did you mean "limits"?\n`]);
  expect(existsSync(join(config, '../data'))).toBe(false);
});

test('a file in another encoding is refused by name, and a replacement character that was typed is kept', () => {
  const text = '{ "dataDir": "/srv/café" }';
  expect(() => load(Buffer.from(text, 'latin1'))).toThrow(/\.jsonc? is not UTF-8 text; save the file as UTF-8/);
  expect(() => load(Buffer.from(`\uFEFF${text}`, 'utf16le'))).toThrow('is not UTF-8 text');
  expect(load(text.replace('é', '\uFFFD')).settings.dataDir).toBe('/srv/caf\uFFFD');
});

test("a storage backend reaches another worker's file only if it is named", () => {
  const fileFor = (persistence) =>
    generateWorkerFile(load(JSON.stringify({ worker: { bin: 'w', persistence } })).settings, {}, () => true);
  expect(fileFor({ backend: 'sqlite' })).toContain('backend: sqlite');
  expect(fileFor({})).not.toContain('backend');
});

test('the example file changes no default, and the Docker one launches as the template does', () => {
  const [plain, example, docker] = ['', 'example', 'docker-worker'].map((name) => ({
    ...load(name && readFileSync(`${ROOT}hub.config.${name}.jsonc`)).settings,
    file: '',
  }));
  expect(example).toEqual(plain);
  const { launcher, worker } = checkJsonc(templateText(plain, 'launch', 'docker'), launchConfigSchema).value;
  expect(docker).toMatchObject({ launcher, worker: { connectHost: worker.connectHost } });
});

const POD = { kind: 'kubernetes', image: 'i' };

test.each([
  ['launcher.command', 'builtin', { launcher: { command: ['w'] } }],
  ['launcher.command', 'simplex-worker', { launcher: { command: ['w'] }, worker: { bin: 'w' } }],
  ['launcher.command', 'kubernetes', { launcher: { ...POD, command: ['w'] } }],
  ['launcher.cwd', 'builtin', { launcher: { cwd: '.' } }],
  ['launcher.cwd', 'simplex-worker', { launcher: { cwd: '.' }, worker: { bin: 'w' } }],
  ['launcher.dockerManagementEnv', 'builtin', { launcher: { dockerManagementEnv: ['A'] } }],
  ['launcher.pidFile', 'kubernetes', { launcher: { ...POD, pidFile: '/w.pid' } }],
  ['worker.bin', 'builtin', { launcher: { kind: 'builtin' }, worker: { bin: 'w' } }],
  ['worker.bin', 'kubernetes', { launcher: POD, worker: { bin: 'w' } }],
])('%s is refused under the kind %s, in the settings and in a library file', (key, kind, given) => {
  const message = `${key}: has no effect under the kind "${kind}"; remove it`;
  expect(() => load(JSON.stringify(given))).toThrow(message);
  const file = JSON.stringify({ ...given, launcher: { ...given.launcher, kind } });
  expect(checkConfig('launch', file).problems).toMatchObject([{ message: expect.stringContaining(message) }]);
});

test('--worker-bin is refused where pods would ignore it', () => {
  expect(() => load(JSON.stringify({ launcher: POD }), { workerBin: 'w' })).toThrow('--worker-bin has no effect');
});

test("the original hub's saved file still loads once it is given a command, and makes a valid template", () => {
  const saved = originalSettings({ dataDir: '/d', bin: '/build/bin/simplex_worker' });
  const launcher = { ...saved.launcher, kind: 'command', command: ['simplex', 'run'] };
  for (const file of [saved, { ...saved, launcher }, {}, { launcher: POD }]) {
    const { settings } = load(JSON.stringify(file));
    expect(reviewConfig('launch', templateText(settings, 'launch', 'deployment')).problems).toEqual([]);
  }
});
