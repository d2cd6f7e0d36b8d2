import { spawn } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { parseToolText } from '../../protocol/tool-text.ts';
import { isRunning, until } from '../support/hub.ts';
import { fieldsOf, prepareBench, startBench, writeFiles } from './support/bench.ts';
import { call, command } from './support/provider.ts';

test('a command gets its folder and environment, and its exit code is no error', async () => {
  const bench = await startBench({ files: { 'sub/x': '' }, env: { INHERITED: 'yes' } });
  const script = 'echo "${PWD##*/} $A $INHERITED"; echo oh >&2; exit 3';
  const [given, bare, lost, missing] = await bench.use(
    command(script, { working_directory: 'sub', environment: ['A=b=c'] }),
    command(script, { inherit_environment: false }),
    command('true', { working_directory: 'absent' }),
    call('spawn_process', { executable: 'no-such-program' }),
  );
  expect(fieldsOf(given)).toMatchObject({ state: 'exited', exit_code: '3', stdout: 'sub b=c yes\n', stderr: 'oh\n' });
  expect(given.extras).toEqual({ access: 'full' });
  expect(fieldsOf(bare).stdout).toBe('work  \n');
  expect(lost.extras.error.message).toMatch(/absent is not a directory/);
  expect(missing.extras.error.message).toMatch(/no-such-program/);
});

test('a command can open /dev/stderr, reads no .bashrc, and neither inherits nor leaks a descriptor', async () => {
  const bench = await prepareBench();
  writeFiles(bench.root, { '.bashrc': 'echo sourced' });
  await bench.start({ HOME: bench.root, SHLVL: '0' });
  const probe = 'echo a > /dev/stderr; ls /proc/$$/fd > /dev/stdout; true';
  const results = await bench.use(
    command(probe),
    call('spawn_process', { executable: 'bash', arguments: ['-c', probe] }),
  );
  expect(results.map(fieldsOf)).toMatchObject(Array(2).fill({ stderr: 'a\n', stdout: '0\n1\n2\n' }));

  const open = () => readdirSync(`/proc/${bench.worker.child.pid}/fd`).length;
  const before = open();
  await bench.use(
    ...Array(30).fill(command('true')),
    ...Array(10).fill(call('spawn_process', { executable: 'absent' })),
  );
  await expect.poll(open).toBeLessThan(before + 5);
});

test('many silent processes do not hold up the other tools', async () => {
  const bench = await startBench({ files: { a: 'kale' } });
  const sleeper = call('spawn_process', { executable: 'sleep', arguments: ['600'], expected_runtime_milliseconds: 0 });
  const results = await bench.use(...Array(65).fill(sleeper), call('read_text', { path: 'a' }));
  expect(results[64].extras.error.message).toMatch(/^64 processes are running/);
  expect(fieldsOf(results[65]).text).toBe('kale');
});

test('of a flood of output, the start and the end are kept', async () => {
  const bench = await startBench();
  const { stdout } = await bench.useOne(command('echo start; yes é | head -n 3000000; echo end'));
  expect(stdout).toMatch(/^start\n(é\n)+é?\n\[\.\.\. \d+ bytes omitted \.\.\.\]\n\n?(é\n)+end\n$/);
  expect(Buffer.byteLength(stdout)).toBeLessThan(33_000);
});

test('a process outlasts its call, takes input, and is polled, read, signalled and released', async () => {
  const bench = await startBench();
  const start = (executable, args) =>
    bench.useOne(call('spawn_process', { executable, arguments: args, expected_runtime_milliseconds: 0 }));
  const cat = await start('cat', []);
  const sleeper = await start('sleep', ['600']);
  expect(cat.state).toBe('running');
  expect(cat).not.toHaveProperty('exit_code');

  const { session_id } = cat;
  const [sent, polled, unread, full, gone] = await bench.use(
    call('send_process', { session_id, input: 'kale\n', close_input: true }),
    call('poll_process'),
    call('send_process', { session_id, input: 'late' }),
    call('read_process', { session_id, full: true, stream: 'stdout', release: true }),
    call('send_process', { session_id, signal: 'term' }),
  );
  expect(fieldsOf(sent)).toMatchObject({ bytes_queued: '5', input_closed: 'true' });
  expect(parseToolText(polled.output.raw)).toMatchObject([
    { fields: { timed_out: 'false', finished_count: '1', session_count: '2' } },
    { fields: { exit_code: '0' }, blocks: [{ name: 'new_stdout', body: 'kale\n' }, { name: 'new_stderr' }] },
    { fields: { state: 'running' } },
  ]);
  expect(unread.extras.error.message).toMatch(/is closed/);
  expect(fieldsOf(full)).toMatchObject({ stdout: 'kale\n', stdout_bytes_read: '5', released: 'true' });
  expect(gone.extras.error.message).toMatch(/no process/);

  expect((await bench.useOne(call('poll_process', { wait_timeout_milliseconds: 1 }))).timed_out).toBe('true');
  const [, ended] = await bench.use(
    call('send_process', { session_id: sleeper.session_id, signal: 'kill' }),
    call('poll_process', { release_exited: true }),
  );
  expect(ended.output.raw).toContain('[[exit_code]]: 137');
  expect(fieldsOf(ended).retained_session_count).toBe('0');
});

test.each([
  ['shutdown', ({ hub }) => hub.signal('shutdown'), 0],
  ['SIGTERM', ({ worker }) => worker.child.kill('SIGTERM'), 0],
  ['kill -9', ({ worker }) => worker.child.kill('SIGKILL'), null],
  ['kill -9 of the parent that it is tied to', (_, parent) => parent.kill('SIGKILL'), 0],
])('background children do not hang a call, and end with the worker on %s', async (_, end, code) => {
  const parent = spawn('sleep', ['600']);
  onTestFinished(() => parent.kill());
  const bench = await prepareBench();
  await bench.start({ SIMPLEX_HUB_PARENT_PID: `${parent.pid}` });
  const result = await bench.useOne(
    command(`sleep 600 & echo $!; (trap '' TERM; exec sleep 600) & echo $!; setsid sleep 600 & echo $!`),
  );
  expect(result).toMatchObject({ state: 'exited', finished: 'true', output_complete: 'false' });
  const pids = result.stdout.trim().split('\n');
  expect(pids.map(isRunning)).toEqual([true, true, true]);

  end(bench, parent);
  expect((await bench.worker.exited).code).toBe(code);
  await until(() => !pids.some(isRunning), 'the children to end');
});

test('a key that is also in a variable of another name stays out of commands', async () => {
  const key = 'fw-0123456789abcdef';
  const env = { MODEL_API_KEY: key, MY_PROVIDER: key, MY_HEADER: `Bearer ${key}`, MY_OTHER: 'kept' };
  const bench = await startBench({ env });
  expect((await bench.useOne(command('env | grep ^MY_'))).stdout).toBe('MY_OTHER=kept\n');
});

test('a program is looked for on the PATH that its call sets', async () => {
  const bench = await startBench({ files: { 'venv/uname': '#!/bin/sh\necho own' } });
  await bench.use(command('chmod +x venv/uname'));
  const input = {
    executable: 'uname',
    environment: [`PATH=${bench.workspace}/venv`],
    expected_runtime_milliseconds: 60_000,
  };
  expect((await bench.useOne(call('spawn_process', input))).stdout).toBe('own\n');
});

test('a relative program starts from a relative folder, also after the workspace was made again', async () => {
  const bench = await startBench();
  await bench.use(command('cd .. && rm -r work && mkdir -p work/sub && cp /bin/ls work/sub/list'));
  const [plain, relative] = await bench.use(
    command('ls'),
    call('spawn_process', { executable: './list', working_directory: 'sub', expected_runtime_milliseconds: 60_000 }),
  );
  expect([plain, relative].map((result) => fieldsOf(result).stdout)).toEqual(['sub\n', 'list\n']);
});

test('a signal reaches a background child that writes elsewhere, after its shell has exited', async () => {
  const bench = await startBench();
  const { session_id, stdout } = await bench.useOne(
    command('sleep 300 >/dev/null 2>&1 & echo $!', { auto_release: false }),
  );
  expect((await bench.useOne(call('send_process', { session_id, signal: 'kill' }))).signalled).toBe('true');
  await until(() => !isRunning(Number(stdout)));
});

test.runIf(process.platform === 'linux')(
  'a daemon ends with the worker though it inherited no environment',
  async () => {
    const bench = await startBench();
    const daemon = "(setsid sh -c 'echo $$; exec sleep 300' 2>&- &) | head -1";
    const { stdout } = await bench.useOne(command(daemon, { inherit_environment: false }));
    expect(isRunning(Number(stdout))).toBe(true);
    bench.worker.child.kill();
    await until(() => !isRunning(Number(stdout)));
  },
);
