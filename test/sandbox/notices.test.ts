import { execSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { launch } from '../support/binary.ts';
import { needs } from '../support/needs.ts';
import { tempDir } from '../support/temp.ts';
import { writeFiles } from '../worker/support/bench.ts';
import { command, startProvider } from '../worker/support/provider.ts';
import { commitAll, git, NO_PROXIES, startConfined } from './support/confined.ts';

const BUSY = '(while :; do echo > beat; sleep 0.01; done) >&- 2>&- &';

test('run says what was set aside, and its advice puts that back after it has ended', async () => {
  needs('bubblewrap');
  const workspace = tempDir();
  const provider = await startProvider([command('echo mine > .envrc'), 'done']);
  const args = ['run', '--confirm', 'auto', '--base-url', provider.url, '--model', 'm', 'go'];
  await using run = launch(args, { cwd: workspace, env: NO_PROXIES });
  expect((await run.exited).code).toBe(0);
  const [putBack, kept] = /mv -T (\S+).*/.exec(run.stderr);
  expect(existsSync(join(workspace, '.envrc'))).toBe(false);
  execSync(putBack);
  rmSync(dirname(kept), { recursive: true });
  expect(readFileSync(join(workspace, '.envrc'), 'utf8')).toBe('mine\n');
});

test('what is set aside between runs is announced, and hidden from commands', async () => {
  const bench = await startConfined();
  await bench.sh('(until [ -e go ]; do sleep 0.01; done; echo mine > .envrc; sleep 600) >&- 2>&- &');
  writeFiles(bench.workspace, { go: '' });
  const { data } = await bench.hub.event('sandbox_notice');
  const [, kept] = /mv -T (\S+)/.exec(data.message);
  const next = await bench.sh(`cat ${kept}`);
  expect(next).toMatchObject({ exit_code: '1', meanwhile: expect.stringContaining(kept) });
  rmSync(dirname(kept), { recursive: true });
});

test("a file that appears while the confined processes sleep is the user's, and stays", async () => {
  const bench = await startConfined();
  await bench.sh('sleep 600 >&- 2>&- &');
  // Until a sweep has seen them at rest, the file is still set aside.
  await expect
    .poll(async () => {
      const from = bench.hub.events.length;
      writeFiles(bench.workspace, { '.envrc': 'mine' });
      return (await bench.hub.event('sandbox_notice', undefined, from)).data.kind;
    })
    .toBe('ended');
  expect((await bench.sh('cat .envrc')).stdout).toBe('mine');
});

test('the person and the next result say why a server was ended', async () => {
  const bench = await startConfined({ prepare: (b) => commitAll(b.workspace) });
  await bench.sh('sleep 600 >&- 2>&- &');
  git(bench.workspace, 'config', 'alias.mine', 'status');
  const cause = /ended `sleep 600.*because .*\.git\/config was made or replaced/;
  expect((await bench.hub.event('sandbox_notice')).data.message).toMatch(cause);
  const { hint, meanwhile } = await bench.sh('curl -sS localhost:8123');
  expect(meanwhile).toMatch(cause);
  expect(hint).toMatch(/If that was the server, start it again/);
});

test('a run elsewhere, with a settings file of its own, ends nothing', async () => {
  const bench = await startConfined({ prepare: ({ home }) => writeFiles(home, { 'hub.jsonc': '{}' }) });
  await bench.sh(BUSY);
  const args = ['run', '--mock', '-c', join(bench.home, 'hub.jsonc'), 'go'];
  await using run = launch(args, { cwd: tempDir(), env: { HOME: bench.home, TMPDIR: '/tmp' } });
  expect((await run.exited).code).toBe(0);
  expect((await bench.sh('rm -f beat')).meanwhile).toBeUndefined();
  await expect.poll(() => existsSync(join(bench.workspace, 'beat'))).toBe(true);
});

test('a command with full access keeps the guarded files that it makes, and otherwise ends nothing', async () => {
  const bench = await startConfined();
  await bench.sh(BUSY);
  bench.hub.decide = () => 'approved';
  expect((await bench.sh('rm -f beat')).meanwhile).toBeUndefined();
  await expect.poll(() => existsSync(join(bench.workspace, 'beat'))).toBe(true);
  expect((await bench.sh('mkdir .husky; echo x > .husky/pre-commit')).meanwhile).toMatch(/ended.*\.husky/);
  bench.hub.decide = () => 'confined';
  expect((await bench.sh('cat .husky/pre-commit')).stdout).toBe('x\n');
});

test("a write to the command's own /tmp is not called refused", async () => {
  const result = await (await startConfined()).sh('echo y >/tmp/b.txt');
  expect([result.exit_code, result.hint]).toEqual(['0', undefined]);
});
