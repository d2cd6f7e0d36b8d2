import { existsSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { VERSION } from '../../protocol/version.ts';
import { ROOT } from '../support/binary.ts';
import { startEngine } from '../support/containers.ts';
import { isRunning, startHub, until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { tempDir } from '../support/temp.ts';
import { approveOneCall, createWith, ended, inSession, startWith, writeFile } from './support.ts';

needs('containers');

const toolCommand = 'echo "host=$(hostname) $(readlink /proc/self/ns/pid) in=$PWD"; echo made > made.txt';
let engine;
let hub;
/** The seeded template, changed as its comment says for the host's network, which would also lend its name. */
let template;

/** Builds a target of the release's Dockerfile on the test image, since no other base can be assumed. */
function build(target, tag) {
  const args = [`BASE=${engine.image}`, 'BINARY=out/simplex-hub'].flatMap((each) => ['--build-arg', each]);
  const flags = ['--pull-never', '--layers=false', '--network', 'host', '--target', target, '--tag', tag];
  return engine.podman('build', ...flags, ...args, join(ROOT, 'release'));
}

beforeAll(async () => {
  engine = await startEngine();
  await build('worker', `docker.io/library/simplex-hub-worker:${VERSION}`);

  hub = await startHub({ env: engine.env, settings: { mock: { toolCommand } } });
  template = (await hub.api.config.get.query({ kind: 'launch', id: 'docker' })).text
    .replace(/^ *"--add-host".*$/m, '"--network", "host", "--hostname", "box",')
    .replace(/^.*"connectHost".*$/m, '');
});
afterAll(async () => {
  await hub?.[Symbol.asyncDispose]();
  await engine?.[Symbol.asyncDispose]();
});

/** A launch file that runs a script, and no worker, in a container. */
const script = (text, rest = {}) => ({
  launcher: {
    kind: 'command',
    command: [
      'docker',
      'run',
      '--rm',
      '--name=w-{session}',
      '--network=host',
      '--entrypoint=sh',
      engine.image,
      '-c',
      text,
    ],
  },
  ...rest,
});
const connected = (id) => hub.session(id, (session) => session.worker || session.process.exitedAt);
const isUp = async (name) => (await engine.docker('ps', '--format', '{{.Names}}')).split('\n').includes(name);

test('the template runs tools in a container that stop removes, with its settings and log read-only', async () => {
  await startWith(hub, 'boxed', template);
  expect((await connected('boxed')).process).toMatchObject({ state: 'running', container: 'simplex-worker-boxed' });
  const result = await approveOneCall(hub, 'boxed');
  const inside = (command) => engine.docker('exec', 'simplex-worker-boxed', 'sh', '-c', command);
  const namespace = await inside('readlink /proc/self/ns/pid');
  expect(result).toContain(`host=box ${namespace} in=/workspace`);
  expect(namespace).not.toBe(readlinkSync('/proc/self/ns/pid'));
  for (const path of ['config/launch.jsonc', 'logs/worker.log']) {
    await expect(inside(`echo >> ${inSession(hub, 'boxed', path)}`)).rejects.toThrow('Read-only file system');
  }
  await expect(inside(`ls ${hub.dataDir}/hub.db`)).rejects.toThrow('No such file');

  expect((await hub.api.session.stop.mutate({ id: 'boxed' })).how).toBe('shutdown-signal');
  expect(await engine.containers()).toEqual([]);
  expect((await hub.api.session.snapshot.query({ id: 'boxed' })).state.turns).toHaveLength(1);
  await hub.api.session.delete.mutate({ id: 'boxed' });
  expect(existsSync(inSession(hub, 'boxed'))).toBe(false);
});

test('with Podman too, the template mounts a named workspace and passes a stored key by name', async () => {
  const workspace = tempDir('wörk space-');
  await hub.api.config.setKey.mutate({ name: 'BOX_KEY', value: 'a-stored-key-value' });
  const edit = (text) => text.replace('scheme: none', 'scheme: bearer\n        api_key: ${BOX_KEY}');
  await startWith(hub, 'mounted', template.replace('"docker", "run"', '"podman", "run"'), {
    edit,
    spec: { workspace },
  });
  const { process: worker } = await connected('mounted');
  expect(worker).toMatchObject({ state: 'running', args: expect.arrayContaining(['BOX_KEY', 'SIMPLEX_HUB_DATA_DIR']) });
  expect(JSON.stringify(worker)).not.toContain('a-stored-key-value');
  expect(await approveOneCall(hub, 'mounted')).toContain(`in=${workspace}`);
  expect(readFileSync(join(workspace, 'made.txt'), 'utf8')).toBe('made\n');
  expect((await hub.api.session.kill.mutate({ id: 'mounted' })).ok).toBe(true);
  await expect.poll(engine.containers).toEqual([]);
});

test('a restarted hub adopts a container whose client is gone, using only the environment saved at launch', async () => {
  const launch = JSON.parse(engine.launchFile());
  launch.launcher.dockerManagementEnv = ['HELPER'];
  const first = await startHub({
    env: { ...engine.env, HUB_ONLY: 'kept-from-records', HELPER: 'named-for-the-engine' },
  });
  onTestFinished(() => first[Symbol.asyncDispose]());
  const { process: client } = await startWith(first, 'kept', launch);
  await first.session('kept', (session) => session.worker);
  await first.kill();
  process.kill(client.pid, 'SIGKILL');
  const stored = ['hub.db', 'hub.db-wal'].map((name) => readFileSync(join(first.dataDir, name), 'latin1')).join('');
  expect([stored.includes('named-for-the-engine'), stored.includes('kept-from-records')]).toEqual([true, false]);

  await using next = await startHub({ dataDir: first.dataDir, env: { DOCKER_HOST: `unix://${tempDir()}/none.sock` } });
  await next.session('kept', (session) => session.worker);
  expect(await approveOneCall(next, 'kept')).toContain('Hello from simplex-hub');
  expect((await next.session('kept')).process).toMatchObject({ state: 'running', error: null });
  expect((await next.api.session.stop.mutate({ id: 'kept' })).how).toBe('shutdown-signal');
  await expect.poll(engine.containers).toEqual([]);
});

test('the stop ladder signals the container through the engine', async () => {
  const worker = { sigtermGraceMs: 1000, sigkillGraceMs: 30_000 };
  await startWith(hub, 'deaf', script('trap "echo got TERM" TERM; echo up; while :; do sleep 0.1; done', { worker }));
  const lines = async () => (await hub.api.session.logs.query({ id: 'deaf' })).lines;
  await until(async () => (await lines()).includes('up'));
  expect(await hub.api.session.stop.mutate({ id: 'deaf' })).toEqual({ ok: true, how: 'sigkill', forced: true });
  expect(await lines()).toContain('got TERM');
  expect(await engine.containers()).toEqual([]);
});

test.each(['docker', 'podman'])('a force kill just after a start through %s leaves no container', async (program) => {
  const id = `early-${program}`;
  await startWith(hub, id, engine.launchFile({ program, worker: { sigkillGraceMs: 30_000 } }));
  expect(await hub.api.session.kill.mutate({ id })).toEqual({ ok: true, how: 'sigkill-process-group', forced: true });
  await expect.poll(engine.containers).toEqual([]);
});

test('while the engine does not answer, nothing starts and a running session cannot be deleted', async () => {
  const { process: client } = await startWith(hub, 'dark', script('sleep 600', { worker: { sigkillGraceMs: 30_000 } }));
  await until(() => isUp('w-dark'));
  await engine.stopService();
  try {
    await until(() => !isRunning(client.pid));
    const { process: worker } = await hub.session('dark', (session) => session.process.error);
    expect(worker).toMatchObject({ state: 'running', error: expect.stringContaining('engine does not answer') });
    await expect(hub.api.session.delete.mutate({ id: 'dark' })).rejects.toThrow('has a running worker');
    await expect(startWith(hub, 'later', script('true'))).rejects.toThrow('cannot reach the container engine');
  } finally {
    await engine.startService();
  }
  await hub.session('dark', (session) => session.process.error === null);
  expect((await hub.api.session.kill.mutate({ id: 'dark' })).ok).toBe(true);
  await expect.poll(engine.containers).toEqual([]);
});

test("a container that is not the hub's own is never taken for the session's worker", async () => {
  await engine.docker(
    'run',
    '-d',
    '--rm',
    '--name=w-taken',
    '--network=host',
    '--entrypoint=sleep',
    engine.image,
    '600',
  );
  await expect(startWith(hub, 'taken', script('true'))).rejects.toThrow('a container named w-taken is running');
  await hub.api.session.kill.mutate({ id: 'taken' });
  expect(await isUp('w-taken')).toBe(true);
  await engine.docker('rm', '--force', 'w-taken');
});

test("a missing image fails the session with the engine's words", async () => {
  await startWith(hub, 'imageless', template.replace('{version}', 'absent'));
  expect(await ended(hub, 'imageless')).toMatchObject({
    state: 'failed',
    exitCode: 125,
    output: expect.stringMatching(/no such image|image not known/i),
  });
});

test('a bridged container is refused a loopback listener, with the settings to change', async () => {
  await createWith(hub, 'bridged', (await hub.api.config.get.query({ kind: 'launch', id: 'docker' })).text);
  await expect(hub.api.session.start.mutate({ id: 'bridged' })).rejects.toThrow(
    `start the hub with --listen 0.0.0.0:${new URL(hub.url).port}, and set mock.listen to "0.0.0.0:0". Or run`,
  );
  writeFile(
    inSession(hub, 'bridged', 'config/launch.jsonc'),
    template.replace('"--network", "host", "--hostname"', '"--hostname"'),
  );
  await expect(hub.api.session.start.mutate({ id: 'bridged' })).rejects.toThrow('set worker.connectHost');
  expect((await hub.session('bridged')).process).toBeNull();
});

test('the hub image serves from /data as an ordinary user, and its commands find it', async () => {
  await build('hub', 'localhost/simplex-hub');
  const serve = ['serve', '--mock', '--listen', '127.0.0.1:0'];
  await engine.docker('run', '-d', '--rm', '--name=hub', '--network=host', 'localhost/simplex-hub', ...serve);
  onTestFinished(() => engine.docker('rm', '--force', 'hub'));
  const url = new URL(await until(() => engine.docker('exec', 'hub', 'simplex-hub', 'url').catch(() => '')));
  expect(await (await fetch(new URL(`api/sessions${url.search}`, url))).json()).toEqual({ sessions: [] });
  expect(await engine.docker('exec', 'hub', 'stat', '-c', '%u', '/data/hub.db')).toBe('1000');
});
