import { once } from 'node:events';
import { chmodSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { run } from '../support/binary.ts';
import { startHub } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { tempDir } from '../support/temp.ts';

/** A machine whose PATH holds only `programs`, and whose Docker socket is a scratch path where nothing listens. */
function machine({ programs = [], settings = undefined, dataDir = tempDir() } = {}) {
  needs(...programs);
  const bin = tempDir();
  for (const name of programs) symlinkSync(Bun.which(name), join(bin, name));
  if (settings) writeFileSync(join(dataDir, 'hub.config.jsonc'), JSON.stringify(settings));
  const base = { PATH: bin, HOME: bin, DOCKER_HOST: `unix://${bin}/docker.sock`, DEEPSEEK_API_KEY: '' };
  const doctor = (args = [], env = {}) =>
    run(['doctor', '--data-dir', dataDir, '--listen', '127.0.0.1:0', ...args], { env: { ...base, ...env } });
  const findings = async (args = [], env = {}) => {
    const { code, stdout } = await doctor(['--json', ...args], env);
    return { code, ...Object.fromEntries(JSON.parse(stdout).map((finding) => [finding.check, finding])) };
  };
  return { bin, dataDir, doctor, findings };
}

const finding = (status, detail, fix = undefined) => ({
  status,
  detail: expect.stringContaining(detail),
  ...(fix && { fix: expect.stringContaining(fix) }),
});

test('a ready machine passes every check, without a key being shown or a file being made', async () => {
  const parent = tempDir();
  const { bin, doctor } = machine({ programs: ['tmux'], dataDir: join(parent, 'new/hub') });
  needs('bubblewrap');
  for (const name of ['bwrap', 'nsenter', 'bash']) symlinkSync(Bun.which(name), join(bin, name));
  writeFileSync(join(bin, 'podman'), '#!/bin/sh\necho 5.0.0\n', { mode: 0o755 });
  const { code, stdout } = await doctor([], { DEEPSEEK_API_KEY: 'sk-secret' });
  expect(code).toBe(0);
  expect(
    stdout
      .trimEnd()
      .split('\n')
      .map((line) => line.split(/ {2,}/).slice(0, 2).join(' ')),
  ).toEqual(
    [
      'settings',
      'hub',
      'data directory',
      'configurations',
      'ports',
      'worker',
      'keys',
      ...Array(4).fill('agents'),
      'sandbox',
      'tmux',
      'containers',
    ].map((name) => `ok ${name}`),
  );
  expect(stdout).toContain('DEEPSEEK_API_KEY');
  expect(stdout).not.toContain('sk-secret');
  expect(readdirSync(parent)).toEqual([]);
});

test('what is optional is a warning with its remedy', async () => {
  const { dataDir, doctor, findings } = machine({ programs: ['docker'] });
  chmodSync(dataDir, 0o755);
  mkdirSync(join(dataDir, 'configs/launch'), { recursive: true });
  writeFileSync(join(dataDir, 'configs/launch/mine.jsonc'), '{\n"launcher": {"kind": "bultin"}}');
  expect(await findings()).toMatchObject({
    code: 0,
    'data directory': finding('warn', 'other users', 'chmod 700'),
    configurations: finding('warn', 'mine.jsonc:2:'),
    keys: finding('warn', 'needs DEEPSEEK_API_KEY', 'export DEEPSEEK_API_KEY'),
    tmux: finding('warn', 'not on PATH', 'install'),
    containers: finding('warn', 'docker does not answer', 'start Docker'),
  });
  expect((await doctor()).stdout).toMatch(/^warn +tmux +not on PATH.*\n +fix: install/m);
  expect(await findings(['--mock'])).toMatchObject({ keys: finding('ok', 'mock') });
});

test('what would stop the hub or its worker fails, each on its own line', async () => {
  const taken = createServer().listen(0, '127.0.0.1');
  await once(taken, 'listening');
  onTestFinished(() => taken.close());
  const { port } = taken.address();
  const { dataDir, findings } = machine({ settings: { worker: { bin: 'absent/simplex_worker' } } });
  writeFileSync(join(dataDir, 'hub.db'), 'not a database, though long enough to look like one'.repeat(10));
  writeFileSync(join(dataDir, 'keys.json'), '{');
  expect(await findings(['--listen', `127.0.0.1:${port}`])).toMatchObject({
    code: 1,
    ports: finding('fail', `${port} is in use`, '--listen'),
    worker: finding('fail', join(dataDir, 'absent/simplex_worker'), 'install-worker'),
    'data directory': finding('fail', 'hub.db', 'backup'),
    keys: finding('fail', 'keys.json:1:'),
  });
  const tools = await machine({ settings: { toolRequests: { port } } }).findings();
  expect(tools).toMatchObject({ code: 1, ports: finding('fail', 'in use', 'toolRequests.port') });
});

test('a prompt file or an MCP server that the settings name is looked for, and the advice works', async () => {
  const settings = { worker: { systemPromptFile: 'own.yaml' }, mcpServers: { notes: { command: 'notes-server' } } };
  const { dataDir, findings } = machine({ settings });
  expect(await findings()).toMatchObject({
    code: 1,
    prompt: finding('fail', 'worker.systemPromptFile', join(dataDir, 'own.yaml')),
    MCP: finding('warn', 'notes-server', 'mcpServers.notes.command'),
  });
  writeFileSync(join(dataDir, 'own.yaml'), 'sections: [{name: own, text: Be brief.}]');
  expect((await findings()).code).toBe(0);
});

test('an engine that the launcher needs must answer', async () => {
  const settings = { launcher: { kind: 'command', command: ['docker', 'run', 'image'] } };
  const findings = await machine({ programs: ['docker'], settings }).findings();
  expect(findings).toMatchObject({ code: 1, worker: { status: 'ok' }, containers: finding('fail', 'does not answer') });
});

test('a mistake in the settings is named by file, line and nearest key', async () => {
  const findings = await machine({ settings: { lisen: {} } }).findings();
  expect(findings).toMatchObject({ code: 1, settings: finding('fail', 'did you mean "listen"') });
  expect(findings.settings.detail).toContain('hub.config.jsonc:1:');
});

test("a running hub's ports are not faults, and its keys are the ones that count", async () => {
  await using hub = await startHub({ mock: false, env: { DEEPSEEK_API_KEY: 'sk-only-the-hub-has-it' } });
  const findings = await machine({ dataDir: hub.dataDir }).findings(['--listen', new URL(hub.url).host]);
  expect(findings).toMatchObject({
    code: 0,
    hub: finding('ok', hub.url),
    ports: { status: 'ok' },
    'data directory': { status: 'ok' },
    configurations: finding('ok', 'all valid'),
    keys: finding('ok', 'DEEPSEEK_API_KEY'),
  });
});

test.each([
  ['3.1c', 'warn'],
  ['3.2', 'ok'],
  ['3.10', 'ok'],
  ['next-3.6', 'ok'],
])('tmux %s is %s', async (version, status) => {
  const { bin, findings } = machine();
  writeFileSync(join(bin, 'tmux'), `#!/bin/sh\necho tmux ${version}\n`, { mode: 0o755 });
  expect((await findings()).tmux).toMatchObject(finding(status, version));
});

test('every flag of the hub can be given, and counts', async () => {
  const { findings } = machine({ settings: { mock: { enabled: true } } });
  const flags = ['--no-mock', '--panel-token', 't', '--keep-workers', '--open', '-v', '--force-kill-process-group'];
  expect(await findings(flags)).toMatchObject({ code: 0, keys: finding('warn', 'DEEPSEEK_API_KEY') });
});

test('a killed hub whose pid has passed to another process is not running', async () => {
  await using hub = await startHub();
  await hub.kill();
  const path = join(hub.dataDir, 'hub.address.json');
  writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, 'utf8')), pid: process.pid }));
  expect(await machine({ dataDir: hub.dataDir }).findings()).toMatchObject({
    code: 0,
    hub: finding('ok', 'not running'),
    ports: finding('ok', 'free'),
  });
  for (const command of ['url', 'sessions']) {
    const result = await run([command, '--data-dir', hub.dataDir]);
    expect(result).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('no hub is running') });
  }
});
