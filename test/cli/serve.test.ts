import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { version } from '../../package.json';
import { loadSettings } from '../../src/hub/config/settings.ts';
import { run } from '../support/binary.ts';
import { startHub } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';

function settingsFrom(text, flags = {}) {
  const directory = tempDir();
  writeFileSync(join(directory, 'hub.config.jsonc'), text);
  return loadSettings({ dataDir: directory, ...flags }, '/somewhere');
}

test('a settings file means the same with a BOM, CRLF, comments and trailing commas', () => {
  const saved = settingsFrom('\uFEFF// ours\r\n{\r\n\t"listen" : { "port": 9000, }, /* é */\r\n}\r\n');
  const clean = settingsFrom('{"listen":{"port":9000}}');
  expect({ ...saved, dataDir: '', file: '' }).toEqual({ ...clean, dataDir: '', file: '' });
  expect(clean.listen).toEqual({ host: '127.0.0.1', port: 9000 });
});

test.each([
  ['{\n  "lisen": {}\n}', ':2:3: unknown key "lisen"; did you mean "listen"?'],
  ['{"worker": {\n"maxExchange": 3}}', ':2:1: unknown key "worker.maxExchange"; did you mean "worker.maxExchanges"?'],
  [
    '{"launcher": {"kind": "comand"}}',
    'launcher.kind "comand" is not one of: builtin, simplex-worker, command, kubernetes; did you mean "command"?',
  ],
  ['{"mock": {"scenario": "slwo"}}', 'did you mean "slow"?'],
  ['{"listen": {"port": "80"}}', ':1:13: listen.port must be a number, not "80"; leave the quotes out'],
  ['{"listen": {"port": 1,\n"port": 2}}', ':2:1: key "port" is given twice'],
  ['{"listen": {}\n"mock": {}}', ':2:1: comma expected'],
  ['{"worker": {"confirmationTimeoutMs": 15000}}', 'must be above limits.confirmIdentityHoldMs'],
  ['{"toolRequests": {"port": 8800}}', 'must differ from the main port'],
])('the settings %j are refused with file, place and cause', (text, message) => {
  expect(() => settingsFrom(text)).toThrow(message);
  expect(() => settingsFrom(text)).toThrow('hub.config.jsonc');
});

test('paths in the file start at the file, paths in flags at the working directory, and a binary selects its launcher', () => {
  expect(settingsFrom('{}').launcher.kind).toBe('builtin');
  const fromFile = settingsFrom('{"worker": {"bin": "bin/w"}}');
  expect(fromFile).toMatchObject({
    worker: { bin: join(fromFile.dataDir, 'bin/w') },
    launcher: { kind: 'simplex-worker' },
  });
  const fromFlags = settingsFrom('{"mock": {"enabled": true}}', { workerBin: 'w', mock: false });
  expect(fromFlags).toMatchObject({ worker: { bin: '/somewhere/w' }, mock: { enabled: false } });
});

test('a provider profile merges over the default of its name', () => {
  const { deepseek } = settingsFrom(
    '{"providerProfiles": {"deepseek": {"model": "other", "extra": [1]}}, "launcher": {"kind": "simplex-worker"}}',
  ).providerProfiles;
  expect(deepseek).toMatchObject({
    model: 'other',
    extra: [1],
    endpoint: { auth: { api_key: '${DEEPSEEK_API_KEY}' } },
  });
});

test('a busy port or a locked data directory is one line', async () => {
  await using hub = await startHub();
  const busy = await run(['--data-dir', tempDir(), `--listen=${new URL(hub.url).host}`]);
  expect(busy).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^simplex-hub: cannot listen on .*in use; change --listen\n$/),
  });
  const locked = await run(['serve', '--data-dir', hub.dataDir, '-l', '127.0.0.1:0']);
  expect(locked).toMatchObject({ code: 1, stderr: expect.stringMatching(/^simplex-hub: another hub \(pid \d+.*\n$/) });
  expect((await run(['url', '--data-dir', hub.dataDir])).stdout).toContain(hub.url);
});

test('a data directory that is a file is named as such', async () => {
  const file = join(tempDir(), 'notes');
  writeFileSync(file, 'kept');
  const stderr = `simplex-hub: ${file} is not a directory; give another with --data-dir\n`;
  expect(await run(['--data-dir', file])).toMatchObject({ code: 1, stderr });
});

test('flags are never saved, and a restart takes the same ports', async () => {
  await using hub = await startHub({ args: ['--panel-token', 'a-token-from-a-flag'] });
  await hub.api.session.create.mutate({ id: 's' });
  const before = await hub.api.session.endpoints.query({ id: 's' });
  expect((await hub.stop()).code).toBe(0);
  const files = readdirSync(hub.dataDir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  for (const file of files)
    expect(readFileSync(join(file.parentPath, file.name), 'latin1')).not.toContain('a-token-from-a-flag');
  await hub.start();
  expect(await hub.api.session.endpoints.query({ id: 's' })).toEqual(before);
});

test('help and version succeed, and a wrong flag or command fails with a hint', async () => {
  expect(await run(['-V'])).toMatchObject({ code: 0, stdout: `${version}\n` });
  expect((await run(['--help'])).stdout).toMatch(/--keep-workers[\s\S]*\n {2}run /);
  expect(await run(['--mokc'])).toMatchObject({ code: 1, stderr: expect.stringContaining('--mock') });
  expect(await run(['-l', '8800'])).toMatchObject({ code: 1, stderr: expect.stringContaining('HOST:PORT') });
  expect(await run(['--data-dir', tempDir(), 'sessions'])).toMatchObject({
    code: 1,
    stderr: 'simplex-hub: the command comes first, as in: simplex-hub sessions [options]\n',
  });
  expect(await run(['strat'])).toMatchObject({ code: 1, stderr: expect.stringContaining('unknown command') });
});
