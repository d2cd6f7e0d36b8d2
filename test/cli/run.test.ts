import { once } from 'node:events';
import { copyFileSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BINARY, launch, run } from '../support/binary.ts';
import { isRunning, startHub, until } from '../support/hub.ts';
import { processesMarked } from '../support/resources.ts';
import { tempDir } from '../support/temp.ts';

/** A workspace, a private temporary folder, and flags that make the mock propose `command`. */
function scene(command, settings = {}) {
  const [workspace, temp, config] = [tempDir(), tempDir(), join(tempDir(), 'hub.jsonc')];
  writeFileSync(config, JSON.stringify({ mock: { toolCommand: command, slowMs: 600_000 }, ...settings }));
  const processes = () => processesMarked(`TMPDIR=${temp}`);
  const has = (name) => existsSync(join(workspace, name));
  return {
    args: ['run', '-c', config, '--mock'],
    options: { cwd: workspace, env: { TMPDIR: temp } },
    temp,
    processes,
    has,
  };
}

test('the binary alone, with nothing on PATH but the system tools, runs a prompt to its answer', async () => {
  const [folder, temp] = [tempDir('alone é '), tempDir()];
  const binary = join(folder, 'simplex-hub');
  copyFileSync(BINARY, binary);
  writeFileSync(join(folder, 'bunfig.toml'), 'preload = ["./missing.js"]');
  const env = { PATH: folder, HOME: temp, TMPDIR: temp };
  const { code, stdout, stderr } = await run(['run', '--mock', '--confirm', 'approve', 'hello'], {
    binary,
    cwd: folder,
    env,
  });
  expect(code).toBe(0);
  expect(stderr).toContain('> run_command');
  expect(stdout).not.toContain('> run_command');
  expect(stdout.trim()).not.toBe('');
  expect(readdirSync(temp)).toEqual([]);
});

test('an approved command really runs in the workspace, and its output reaches the answer', async () => {
  const { args, options, has, processes, temp } = scene('touch ran; echo $((6 * 7))');
  const { code, stdout } = await run([...args, '--confirm=approve', '-'], { ...options, input: 'from stdin' });
  expect([code, has('ran')]).toEqual([0, true]);
  expect(stdout).toContain('42');
  expect([processes(), readdirSync(temp)]).toEqual([[], []]);
});

test('without a terminal a command is denied, and --json prints the log', async () => {
  const { args, options, has } = scene('touch ran');
  const { code, stdout } = await run([...args, '--json', 'hello'], options);
  const entries = stdout.trimEnd().split('\n').map(JSON.parse);
  expect([code, has('ran')]).toEqual([0, false]);
  expect(entries.find(({ kind }) => kind === 'approval')).toMatchObject({ decision: 'denied' });
  expect(entries.some(({ event }) => event === 'run_finished')).toBe(true);
});

test.each([
  ['y', true],
  ['', false],
])('on a terminal it shows the command and asks; the reply %j decides', async (reply, runs) => {
  const { args, options, has } = scene('touch ran # \u202e');
  let screen = '';
  const child = Bun.spawn([BINARY, ...args, 'hello'], {
    cwd: options.cwd,
    env: { ...process.env, ...options.env },
    terminal: {
      data(_terminal, bytes) {
        screen += Buffer.from(bytes).toString();
      },
    },
  });
  await until(() => screen.includes('Allow? [y/N]'));
  expect(screen).toContain('command: touch ran # ⟨U+202E⟩');
  child.terminal.write(`${reply}\n`);
  expect([await child.exited, has('ran')]).toEqual([0, runs]);
  child.terminal.close();
});

test('a timeout exits with 124 and leaves nothing behind', async () => {
  const { args, options, processes, temp } = scene('');
  const { code, stderr } = await run([...args, '--model', 'mock-slow', '--timeout', '1.5', 'hello'], options);
  expect([code, processes(), readdirSync(temp)]).toEqual([124, [], []]);
  expect(stderr).toContain('timed out');
});

test.each(['SIGINT', 'SIGKILL'])('%s during a command leaves no process', async (signal) => {
  const { args, options, processes, temp, has } = scene('sleep 600 & touch started; sleep 600');
  await using running = launch([...args, '--confirm', 'approve', 'hello'], options);
  await until(() => has('started'));
  expect(processes().length).toBeGreaterThanOrEqual(4);
  running.child.kill(signal);
  const { code } = await running.exited;
  if (signal === 'SIGINT') expect([code, readdirSync(temp)]).toEqual([130, []]);
  await expect.poll(processes).toEqual([]);
});

test('a worker from another launcher also ends when the run is killed', async () => {
  const launcher = { kind: 'command', command: ['sh', '-c', 'touch "$TMPDIR/up"; sleep 600; true'] };
  const { args, options, processes, temp } = scene('', { launcher });
  await using running = launch([...args, 'hello'], options);
  await until(() => existsSync(join(temp, 'up')));
  running.child.kill('SIGKILL');
  await expect.poll(processes).toEqual([]);
});

test('a failed model request, or a worker that cannot start, exits with 1 and says why', async () => {
  const { args, options } = scene('');
  expect(await run([...args, '--model', 'mock-error', 'hello'], options)).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('run failed'),
  });
  const keyless = await run(['run', 'hello'], { ...options, env: { ...options.env, DEEPSEEK_API_KEY: '' } });
  expect(keyless).toMatchObject({ code: 1, stderr: expect.stringMatching(/export DEEPSEEK_API_KEY.*--provider/) });
  expect(keyless.stderr).not.toContain('config.yaml');
});

test.each([
  [[]],
  [['--mock', ' ']],
  [['--confirm', 'maybe', 'x']],
  [['--timeout', 'soon', 'x']],
  [['--base-url', 'http://127.0.0.1:1', 'x']],
  [['--mock', '--workspace', '/no/such/folder', 'x']],
  [['--mock', '--workspace', '', 'x']],
  [['--mock', '-c', '/no/such/file', 'x']],
])('the usage %j exits with 2', async (args) => {
  const temp = tempDir();
  const { code, stderr } = await run(['run', ...args], { env: { TMPDIR: temp } });
  expect([code, readdirSync(temp)]).toEqual([2, []]);
  expect(stderr).toMatch(/^simplex-hub: /);
});

test('a data directory with live workers is refused, and they are left alone', async () => {
  await using hub = await startHub();
  const { process: worker } = await hub.startSession('kept');
  await hub.kill();
  const { code, stderr } = await run(['run', '--mock', '--data-dir', hub.dataDir, 'hello']);
  expect([code, isRunning(worker.pid)]).toEqual([1, true]);
  expect(stderr).toContain('has running workers');
  await hub.start();
  await hub.session('kept', (session) => session.connected);
});

test("a run in a hub's data directory leaves that hub its ports", async () => {
  await using hub = await startHub();
  await hub.api.session.create.mutate({ id: 's' });
  const before = await hub.api.session.endpoints.query({ id: 's' });
  await hub.stop();
  const taken = createServer().listen(Number(new URL(before.tools).port), '127.0.0.1');
  await once(taken, 'listening');
  const { code } = await run(['run', '--mock', '--data-dir', hub.dataDir, 'hello']);
  await once(taken.close(), 'close');
  expect(code).toBe(0);
  await hub.start();
  expect(await hub.api.session.endpoints.query({ id: 's' })).toEqual(before);
});

test('a denial that no flag asked for says which would let the call run', async () => {
  const advice = 'let calls run with --confirm auto';
  expect((await run(['run', '--mock', 'hello'])).stderr).toContain(advice);
  expect((await run(['run', '--mock', '--confirm', 'deny', 'hello'])).stderr).not.toContain(advice);
});

test('"help run" is "run --help"', async () => {
  expect(await run(['help', 'run'])).toMatchObject({ code: 0, stdout: expect.stringContaining('simplex-hub run [') });
});

test('the worker that is started ahead is the one that works, unless it would differ, and none outlasts a refusal', async () => {
  const workerOf = async (settings) => {
    const { args, options, processes } = scene('tr "\\0" " " </proc/$PPID/cmdline', settings);
    const { stdout } = await run([...args, '--confirm', 'approve', 'hello'], options);
    return [stdout.includes('--standby'), processes()];
  };
  expect(await workerOf({})).toEqual([true, []]);
  expect(
    await workerOf({
      launcher: {
        kind: 'command',
        command: ['env', 'OTHER=1', BINARY, 'worker', '--config', '{config}', '--session', '{session}'],
      },
    }),
  ).toEqual([false, []]);
  const { args, options, processes } = scene('');
  expect([(await run([...args, '--nonsense'], options)).code, processes()]).toEqual([2, []]);
});
