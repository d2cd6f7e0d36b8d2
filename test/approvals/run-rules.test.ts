import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BINARY, run } from '../support/binary.ts';
import { startHub, until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { tempDir } from '../support/temp.ts';

/** Has the mock propose a command that makes a file, and reports the decisions and whether the file was made. */
async function runWith(toolCommand, ...flags) {
  const workspace = tempDir();
  const config = join(workspace, 'hub.config.jsonc');
  writeFileSync(config, JSON.stringify({ mock: { toolCommand } }));
  const { stdout, code } = await run([
    'run',
    '--mock',
    '--json',
    '-c',
    config,
    '--workspace',
    workspace,
    ...flags,
    'go',
  ]);
  expect(code).toBe(0);
  const entries = stdout
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  const decided = entries.filter(({ state }) => state === 'decided');
  return {
    made: existsSync(join(workspace, 'made')),
    by: decided.map(({ decidedBy }) => decidedBy.by),
    reason: decided[0]?.reason,
  };
}

test('without a terminal, --allow lets through what it covers and the rest is denied', async () => {
  const allow = ['--allow', 'run_command:touch', '--allow', 'echo a'];
  expect(await runWith('echo a && touch made', ...allow)).toMatchObject({ made: true, by: ['rule'] });
  expect(await runWith('echo b && touch made', ...allow)).toMatchObject({ made: false, reason: '--confirm deny' });
});

test('--deny wins over --confirm approve, and what it cannot check is denied too', async () => {
  const flags = ['--confirm', 'approve', '--deny', 'run_command:touch'];
  expect(await runWith('env touch made', ...flags)).toMatchObject({ made: false, by: ['rule'] });
  const hidden = await runWith('$(echo tou)ch made', ...flags);
  expect(hidden).toMatchObject({ made: false, reason: expect.stringContaining('cannot be checked') });
  expect(await runWith('echo > made', ...flags)).toMatchObject({ made: true, by: ['mode'] });
});

test('the rules of a run are audited in its data directory, and do not stay there', async () => {
  const dataDir = tempDir();
  expect(await runWith('touch made', '--data-dir', dataDir, '--allow', 'run_command')).toMatchObject({ made: true });
  await using hub = await startHub({ dataDir });
  expect(await hub.api.approval.rules.query()).toEqual([]);
  expect((await hub.api.approval.audit.query({ type: 'rule' })).records).toMatchObject([{ change: 'added-for-run' }]);
});

test.each([
  ['rm', 'run_command:rm'],
  ['git *', 'no wildcard'],
  ['run_command:', 'empty'],
  ['run_comand', 'the nearest is run_command'],
  ['run_comand:*', 'the nearest is run_command'],
  ['read_file:.env', 'the nearest is read_text'],
  ['read_file:*', '"plugin:read_file"'],
  ['example.test:443', '"network:example.test:443"'],
  ['.env', '"read_text:.env"'],
  ['secrets/prod.txt', '"read_text:secrets/prod.txt"'],
  ['read_text:*.pem', 'no wildcard'],
  ['network:http://example.com', 'not a host'],
])('--deny %j is a usage error', async (rule, advice) => {
  expect(await run(['run', '--mock', '--deny', rule, 'go'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(advice),
  });
});

test('--allow-full runs what it covers with full access, where --allow does not reach', async () => {
  const outside = join(tempDir(), 'made');
  await runWith(`touch ${outside}`, '--allow', 'run_command:touch');
  expect(existsSync(outside)).toBe(false);
  expect(await runWith(`touch ${outside}`, '--allow-full', 'run_command:touch')).toMatchObject({ by: ['rule'] });
  expect(existsSync(outside)).toBe(true);
});

test('--allow-full for a command is refused under --confirm auto, with flags that do work', async () => {
  const outside = join(tempDir(), 'made');
  const full = ['--allow-full', 'run_command:touch'];
  const { code, stderr } = await run(['run', '--mock', '--confirm', 'auto', ...full, 'go']);
  expect(code).toBe(2);
  await runWith(`touch ${outside}`, ...full, .../use it with (.*)/.exec(stderr)[1].split(' '));
  expect(existsSync(outside)).toBe(true);
});

test('--confirm auto fails before the model is asked where there is no sandbox', async () => {
  const { code, stderr } = await run(['run', '--mock', '--confirm', 'auto', 'go'], { env: { PATH: tempDir() } });
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining('--confirm auto needs a sandbox') });
});

test('--confirm auto runs a command confined, and a path denied for reading is hidden from it', async () => {
  needs('bubblewrap');
  const workspace = tempDir();
  writeFileSync(join(workspace, '.env'), 'made-up secret');
  const config = join(tempDir(), 'hub.config.jsonc');
  writeFileSync(config, JSON.stringify({ mock: { toolCommand: 'cat .e* > made; echo ran >> made' } }));
  const flags = ['--confirm', 'auto', '--deny', 'read_text:.env'];
  const { code, stdout } = await run([
    'run',
    '--mock',
    '--json',
    '-c',
    config,
    '--workspace',
    workspace,
    ...flags,
    'go',
  ]);
  expect([code, readFileSync(join(workspace, 'made'), 'utf8')]).toEqual([0, 'ran\n']);
  expect(stdout).toContain('"decidedBy":{"by":"mode"},"access":"confined"');
});

test('the answer "a" at a terminal runs the call confined, and puts the session in Auto mode', async () => {
  needs('bubblewrap');
  let screen = '';
  const data = (_terminal, bytes) => {
    screen += Buffer.from(bytes).toString();
  };
  const child = Bun.spawn([BINARY, 'run', '--mock', '--json', 'go'], {
    cwd: tempDir(),
    env: process.env,
    terminal: { data },
  });
  await until(() => screen.includes('Allow? [y/N]'));
  child.terminal.write('a\n');
  expect(await child.exited).toBe(0);
  await until(() => screen.includes('"kind":"result"'));
  child.terminal.close();
  expect(screen).toContain('"mode":"auto"');
  expect(screen).toContain('"access":"confined"');
});
