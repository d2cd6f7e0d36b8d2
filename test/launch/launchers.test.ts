import { readFileSync, readlinkSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { BINARY, launch } from '../support/binary.ts';
import { isRunning, startHub } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { createWith, ended, inSession, pidIn, printed, shell, startWith, writeEcho, writeFile } from './support.ts';

let hub;
beforeAll(async () => {
  hub = await startHub({ env: { FROM_HUB: 'inherited', REPLACED: 'hub' } });
});
afterAll(() => hub[Symbol.asyncDispose]());

const flagsOf = (on, id) => ['--config', inSession(on, id, 'config/config.yaml'), '--session', id, '--threads'];

test('the built-in worker starts in its workspace, and a missing workspace fails the start', async () => {
  const workspace = tempDir('wörk space-');
  const { process: worker } = await hub.startSession('builtin', { workspace });
  expect(readlinkSync(`/proc/${worker.pid}/cwd`)).toBe(workspace);
  await expect(hub.startSession('nowhere', { workspace: join(workspace, 'gone') })).rejects.toThrow(
    `the folder ${workspace}/gone does not exist`,
  );

  const mended = tempDir();
  expect((await hub.api.session.start.mutate({ id: 'nowhere', spec: { workspace: mended } })).process.cwd).toBe(mended);
  await hub.api.session.stop.mutate({ id: 'nowhere' });
  rmSync(mended, { recursive: true });
  await expect(hub.api.session.start.mutate({ id: 'nowhere' })).rejects.toThrow("change the session's workspace");
});

test('--worker-bin selects simplex-worker, which gets its flags and then every list of arguments', async () => {
  const bin = writeEcho(join(tempDir(), 'simplex_worker'));
  const settings = { launcher: { args: ['--a'] }, worker: { args: ['--b', '{session}'] } };
  await using own = await startHub({ settings, args: ['--worker-bin', bin] });
  await own.api.session.create.mutate({ id: 's', spec: { threads: 3, extraArgs: ['--c'] } });
  await own.api.session.start.mutate({ id: 's' });
  expect(await printed(own, 's')).toEqual([
    ...[inSession(own, 's'), ...flagsOf(own, 's'), '3'],
    ...['--a', '--b', '{session}', '--c'],
  ]);
});

test("a launch file's relative paths start at the session's config folder", async () => {
  writeEcho(inSession(hub, 'bin', 'config/tools/worker'));
  await startWith(hub, 'bin', { launcher: { kind: 'simplex-worker' }, worker: { bin: 'tools/worker' } });
  expect(await printed(hub, 'bin')).toEqual([inSession(hub, 'bin'), ...flagsOf(hub, 'bin'), '1']);

  writeEcho(inSession(hub, 'cwd', 'scripts/run'));
  await startWith(hub, 'cwd', { launcher: { kind: 'command', command: ['./run'], cwd: '../scripts' } });
  expect(await printed(hub, 'cwd')).toEqual([inSession(hub, 'cwd', 'scripts')]);
});

test('every placeholder is expanded, and the token is hidden where the command line is shown', async () => {
  const names = `session config data_dir session_dir endpoint confirm_endpoint tools_endpoint token threads worker_bin
    uid gid workspace`.split(/\s+/);
  const args = [...names.map((name) => `${name}={${name}}`), '${HOME} {{.Id}} {}'];
  const file = shell('printf "%s\\n" "$@"', {
    launcher: { args },
    worker: { bin: '/opt/{uid}', threads: 2, args: ['-x'] },
  });
  await startWith(hub, 'all', file);
  const { events, confirm, tools } = await hub.api.session.endpoints.query({ id: 'all' });
  const token = new URL(events).searchParams.get('token');
  const values = [
    ...['all', inSession(hub, 'all', 'config/config.yaml'), hub.dataDir, inSession(hub, 'all'), events, confirm, tools],
    ...[token, 2, '/opt/{uid}', process.getuid(), process.getgid(), inSession(hub, 'all', 'workspace')],
  ];
  expect(await printed(hub, 'all')).toEqual([...names.map((name, at) => `${name}=${values[at]}`), args.at(-1)]);
  expect((await ended(hub, 'all')).args).toContain('token=***');
  expect(JSON.stringify((await ended(hub, 'all')).args)).not.toContain(token);
});

test.each([
  ['typo', shell('true', { launcher: { args: ['{sesion}'] } }), /placeholder "sesion".*did you mean "session"/],
  ['dash', shell('true', { launcher: { args: ['{data-dir}'] } }), /placeholder "data-dir"/],
  ['list', shell('true', { launcher: { args: ['-{env_flags}'] } }), /\{env_flags\} must be an argument of its own/],
  [
    'absent',
    { launcher: { kind: 'command', command: ['/no/such/program'] } },
    /cannot spawn \/no\/such\/program.*ENOENT/,
  ],
  ['plain', { launcher: { kind: 'command', command: ['config/launch.jsonc'] } }, /not executable \(EACCES\)/],
])('a start that cannot work (%s) fails by name and spawns nothing', async (id, file, message) => {
  await createWith(hub, id, shell('true'));
  writeFile(inSession(hub, id, 'config/launch.jsonc'), JSON.stringify(file));
  await expect(hub.api.session.start.mutate({ id })).rejects.toThrow(message);
  expect((await hub.session(id)).process).toBeNull();
});

test("a launch file's variables go over the hub's", async () => {
  const file = shell('echo "$FROM_HUB $REPLACED $#"', { env: { REPLACED: '$file' } });
  const started = await startWith(hub, 'env', file);
  expect(await printed(hub, 'env')).toEqual(['inherited $file 0']);
  expect(started.spec.env).toEqual({});
});

test('connectHost and endpoint overrides decide what the worker dials', async () => {
  const file = shell('true', { worker: { connectHost: 'hub.test' }, endpoints: { confirm: 'wss://edge.test/a/' } });
  await startWith(hub, 'dial', file);
  const saved = parse(readFileSync(inSession(hub, 'dial', 'config/config.yaml'), 'utf8'));
  expect(saved.client.endpoint).toMatch(`ws://hub.test:${new URL(hub.url).port}/agent/dial/events?token=`);
  expect(saved.security.confirmation.endpoint).toMatch('wss://edge.test/a/agent/dial/confirm?token=');
  expect(saved.hub_remote_call.endpoint).toMatch(/^ws:\/\/hub\.test:\d+\/agent\/dial\/tools\?token=/);
  expect(saved.providers.mock.endpoint.base_url).toMatch(/^http:\/\/hub\.test:\d+$/);
});

test('a launcher that daemonizes is followed through its pidFile, and a stale pid in it is never used', async () => {
  await using bystander = launch(['600'], { binary: 'sleep' });
  const pidFile = writeFile(inSession(hub, 'daemon', 'worker.pid'), `${bystander.child.pid}\n`);
  const script = `setsid '${BINARY}' worker --config "$1" --session daemon & echo $! > worker.pid`;
  const file = shell(script, {
    launcher: { args: ['{config}'], pidFile: `${hub.dataDir}/sessions/{session}/worker.pid` },
  });
  const { process: worker } = await startWith(hub, 'daemon', file);
  expect(worker).toMatchObject({ state: 'running', pid: await pidIn(pidFile) });
  await hub.session('daemon', (session) => session.worker);
  expect((await hub.api.session.stop.mutate({ id: 'daemon' })).how).toBe('shutdown-signal');
  expect([worker.pid, bystander.child.pid].map(isRunning)).toEqual([false, true]);
});

test("a daemon's death is a failure, although its wrapper ended well", async () => {
  const pidFile = inSession(hub, 'dies', 'worker.pid');
  const started = await startWith(hub, 'dies', shell('sleep 600 & echo $! > worker.pid', { launcher: { pidFile } }));
  process.kill(started.process.pid, 'SIGKILL');
  expect(await ended(hub, 'dies')).toMatchObject({ state: 'failed', exitCode: null });
});

test('a wrapper that fails before it writes its pidFile shows its exit code and output', async () => {
  const file = shell('echo no licence; exit 4', { launcher: { pidFile: inSession(hub, 'wrapper', 'worker.pid') } });
  await expect(startWith(hub, 'wrapper', file)).rejects.toThrow(/no running process's pid in .*worker\.pid/);
  expect(await ended(hub, 'wrapper')).toMatchObject({ state: 'failed', exitCode: 4, output: 'no licence' });
});

test('a kill during the wait for a pidFile leaves the session stopped', async () => {
  const pidFile = inSession(hub, 'slow', 'worker.pid');
  await createWith(hub, 'slow', shell('echo $$ > wrapper.pid; sleep 600', { launcher: { pidFile } }));
  const starting = hub.api.session.start.mutate({ id: 'slow' }).catch((error) => error);
  const wrapper = await pidIn(inSession(hub, 'slow', 'wrapper.pid'));
  expect((await hub.api.session.kill.mutate({ id: 'slow' })).ok).toBe(true);
  expect(await starting).toBeInstanceOf(Error);
  expect([(await ended(hub, 'slow')).state, isRunning(wrapper)]).toEqual(['stopped', false]);
});

test('a worker started elsewhere connects through session.endpoints, and stop asks it to shut down', async () => {
  await hub.api.session.create.mutate({ id: 'remote' });
  const { events } = await hub.api.session.endpoints.query({ id: 'remote' });
  const directory = tempDir();
  const provider = { plugin: 'deepseek', model: 'm', endpoint: { base_url: hub.url, auth: { scheme: 'none' } } };
  const config = {
    providers: { p: provider },
    driver_model: 'p',
    client: { endpoint: events },
    persistence: { directory },
  };
  const path = writeFile(join(directory, 'worker.yaml'), JSON.stringify(config));
  await using worker = launch(['worker', '--config', path, '--session', 'remote']);
  expect((await hub.session('remote', (session) => session.worker)).process).toBeNull();
  await expect(hub.api.session.start.mutate({ id: 'remote' })).rejects.toThrow('has a running worker');
  expect(await hub.api.session.stop.mutate({ id: 'remote' })).toEqual({
    ok: true,
    how: 'shutdown-signal',
    forced: false,
  });
  expect((await worker.exited).code).toBe(0);
});
