import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { run } from '../support/binary.ts';
import { startHub } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { inSession, printed, shell, startWith, writeFile } from './support.ts';

const PRINT = 'printf "%s\\n" "$SIMPLEX_HUB_SANDBOX" "$@"';

test("a worker is told the sandbox's settings, the hub's ports and its secrets outside the data directory", async () => {
  const [folder, home, dataDir] = [tempDir('réglages '), tempDir(), tempDir()];
  const sandbox = { read: ['~/.npmrc', 'shared'], write: ['../out', '/srv/cache'], env: ['NPM_TOKEN'] };
  const real = writeFile(join(folder, 'dotfiles/hub.jsonc'), JSON.stringify({ sandbox }));
  const keys = writeFile(join(folder, 'dotfiles/keys.json'), '{}');
  mkdirSync(join(folder, 'etc'));
  symlinkSync(real, join(folder, 'etc/hub.jsonc'));
  symlinkSync(keys, join(dataDir, 'keys.json'));
  await using hub = await startHub({ dataDir, args: ['-c', join(folder, 'etc/hub.jsonc')], env: { HOME: home } });
  const launch = shell(PRINT, { launcher: { args: ['{env_flags}'] }, env: { SIMPLEX_HUB_SANDBOX: '{"write":["/"]}' } });
  await startWith(hub, 's', launch);

  const [told, ...flags] = await printed(hub, 's');
  const file = parse(readFileSync(inSession(hub, 's', 'config/config.yaml'), 'utf8'));
  const urls = [hub.url, file.hub_remote_call.endpoint, file.providers.mock.endpoint.base_url];
  expect(JSON.parse(told)).toEqual({
    read: [join(home, '.npmrc'), join(folder, 'etc/shared')],
    write: [join(folder, 'out'), '/srv/cache'],
    env: ['NPM_TOKEN'],
    private: [real, keys],
    ports: urls.map((url) => Number(new URL(url).port)),
  });
  expect(flags).toContain('SIMPLEX_HUB_SANDBOX');
});

test("the worker of `run` is told of its settings file, and of the private hub's ports", async () => {
  const folder = tempDir();
  const launcher = { kind: 'command', command: ['sh', '-c', `${PRINT} > ${folder}/told; exit 1`] };
  const config = writeFile(join(folder, 'hub.jsonc'), JSON.stringify({ launcher }));
  await run(['run', '--mock', '-c', config, 'Hello.'], { cwd: folder });
  const told = JSON.parse(readFileSync(join(folder, 'told'), 'utf8'));
  expect(told).toMatchObject({ private: [config], read: [], write: [], env: [] });
  expect(told.ports.filter((port) => port > 0)).toHaveLength(3);
});

test.each([
  [{ env: ['NPM_TOKEN=x'] }, /sandbox\.env.*variable's name/],
  [{ write: [''] }, /sandbox\.write/],
  [{ read: ['~other/.npmrc'] }, /sandbox\.read.*write it out/],
  [{ write: ['$HOME/out'] }, /sandbox\.write.*write it out/],
])('the sandbox setting %j is refused by name', async (sandbox, message) => {
  const config = writeFile(join(tempDir(), 'hub.jsonc'), JSON.stringify({ sandbox }));
  expect((await run(['url', '-c', config])).stderr).toMatch(message);
});
