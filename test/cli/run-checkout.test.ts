import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { repository } from '../checkouts/support.ts';
import { BINARY, launch, run } from '../support/binary.ts';
import { until } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';

const WITH_SETUP = { '.simplex/project.jsonc': '{"setup": "echo all set; touch made"}' };

/** A repository, and `run --checkout` with a mock that proposes `command`. */
function scene(command, files = {}) {
  const [repo, temp, config] = [repository({ 'a.txt': 'one\n', ...files }), tempDir(), join(tempDir(), 'hub.jsonc')];
  writeFileSync(config, JSON.stringify({ mock: { toolCommand: command } }));
  const args = ['run', '-c', config, '--mock', '--checkout'];
  const options = { cwd: repo.path, env: { TMPDIR: temp } };
  const refs = () => repo.git('for-each-ref', '--format=%(refname)').split('\n');
  return { repo, temp, args, options, refs, go: (...more) => run([...args, ...more, 'hello'], options) };
}
const resultIn = (stdout) => JSON.parse(stdout.trimEnd().split('\n').at(-1));

test('the branch has commits, uncommitted edits and large files, is all that is left, and outlasts git gc', async () => {
  const work = 'echo two > a.txt; git commit -qam two; echo new > b.txt; head -c 11000000 /dev/zero > big';
  const { repo, temp, refs, go } = scene(work);
  repo.write({ 'mine.txt': 'unsaved\n' });
  const { code, stdout, stderr } = await go('--confirm', 'approve', '--json');
  const { branch } = resultIn(stdout);
  expect([code, readdirSync(temp), refs()]).toEqual([0, [], ['refs/heads/main', `refs/heads/${branch}`]]);
  expect(stderr).toContain(`the work is on the branch ${branch} (3 files changed`);
  expect(stderr.match(/Your uncommitted work is not in this checkout: mine.txt/g)).toHaveLength(1);
  repo.git('gc', '-q', '--prune=now');
  repo.git('fsck', '--full');
  expect(repo.git('diff', '--name-only', 'main', branch).split('\n')).toEqual(['a.txt', 'b.txt', 'big']);
  expect(repo.git('log', '--format=%s', `main..${branch}`)).toBe('hello\ntwo');
  expect([repo.git('status', '--porcelain'), repo.has('.git/objects/info/alternates')]).toEqual(['?? mine.txt', false]);
});

test('a run that changed nothing leaves no branch', async () => {
  const { temp, refs, go } = scene('true');
  const { code, stdout } = await go('--confirm', 'approve', '--json');
  expect([code, resultIn(stdout).branch, refs(), readdirSync(temp)]).toEqual([0, null, ['refs/heads/main'], []]);
});

test('Ctrl-C leaves the work so far on the named branch', async () => {
  const started = join(tempDir(), 'started');
  const { repo, temp, refs, args, options } = scene(`echo half > a.txt; touch '${started}'; sleep 600`);
  await using running = launch([...args, '--branch', 'half', '--confirm', 'approve', '--json', 'hello'], options);
  await until(() => existsSync(started));
  running.child.kill('SIGINT');
  const { code, stdout } = await running.exited;
  expect([code, resultIn(stdout).branch, repo.git('show', 'half:a.txt')]).toEqual([130, 'half', 'half']);
  expect([refs(), readdirSync(temp)]).toEqual([['refs/heads/half', 'refs/heads/main'], []]);
});

test('work that no branch can hold keeps its checkout, and fails the command', async () => {
  const { go } = scene('echo two > a.txt; git stash -q');
  const { code, stdout, stderr } = await go('--confirm', 'approve', '--json');
  expect([code, existsSync(join(resultIn(stdout).keptCheckout, 'a.txt'))]).toEqual([1, true]);
  expect(stderr).toContain('a stash');
});

test('no mode approves a setup command, and the flag that the refusal names does', async () => {
  const { repo, refs, go } = scene('true', WITH_SETUP);
  const refused = await go('--confirm', 'approve', '--approve-setup', 'echo all set');
  expect([refused.code, refs()]).toEqual([0, ['refs/heads/main']]);
  expect(refused.stderr).toContain("--approve-setup 'echo all set; touch made'");
  expect((await go()).stderr).toContain("--approve-setup 'echo all set; touch made'");
  const { stderr } = await go('--branch', 'b', '--approve-setup', 'echo all set; touch made');
  expect(stderr).toContain('The setup command succeeded.\n  all set\n');
  expect(repo.git('diff', '--name-only', 'main', 'b')).toBe('made');
});

test('a terminal is asked about the setup command', async () => {
  const { args, options } = scene('true', WITH_SETUP);
  let screen = '';
  const data = (_terminal, bytes) => {
    screen += Buffer.from(bytes).toString();
  };
  const env = { ...process.env, ...options.env };
  const child = Bun.spawn([BINARY, ...args, '--model', 'mock-text', 'hi'], { ...options, env, terminal: { data } });
  await until(() => screen.includes('Allow? [y/N]'));
  expect(screen).toContain('command: echo all set; touch made');
  child.terminal.write('y\n');
  expect(await child.exited).toBe(0);
  await until(() => screen.includes('The setup command succeeded.'));
  child.terminal.close();
});
