import { mkdirSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { JSONC_STYLES } from '../config/styles.ts';
import { approveOneCall, inSession, printed, writeEcho, writeFile } from '../launch/support.ts';
import { launch, run } from '../support/binary.ts';
import { startEngine } from '../support/containers.ts';
import { isRunning, startHub, until } from '../support/hub.ts';
import { ScriptedWorker } from '../support/scripted-worker.ts';
import { tempDir } from '../support/temp.ts';

const CREATED = '2031-03-04T09:15:00.000Z';

const saved = (id, fields = {}) => ({
  id,
  token: `token-of-${id}`,
  spec: {},
  created_at: CREATED,
  process: null,
  ...fields,
});
const savedProcess = (fields) => ({
  ...{ pid: null, pid_start_time: null, started_at: CREATED, state: 'running' },
  ...{ command: 'simplex', args: [], cwd: '/', pid_file: null, log_path: null, ...fields },
});
const startTimeOf = (pid) => readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ')[19];
const hubJson = (sessions) => `${JSON.stringify({ version: 1, saved_at: CREATED, sessions }, null, 2)}\n`;

function eventLine(event, sequence, data = {}) {
  const raw = { type: 'event', event, session_id: 'old', worker_id: 'w1', request_id: 'q1', run_id: 'r1', sequence };
  const received_at = new Date(Date.parse(CREATED) + 1000).toISOString();
  return JSON.stringify({ ...raw, data, known: true, bytes: 1, raw, received_at, hub_sequence: 1, issues: [] });
}

/** A data directory as the original hub leaves it. */
function originalDirectory(sessions, files = {}) {
  const dataDir = tempDir('alte dätä ');
  const all = { 'hub.json': hubJson(sessions), ...files };
  for (const [name, text] of Object.entries(all)) writeFile(join(dataDir, name), text);
  const isUntouched = () =>
    Object.entries(all).every(([name, text]) => readFileSync(join(dataDir, name), 'utf8') === text);
  return { dataDir, isUntouched };
}

const serve = (dataDir) => run(['--data-dir', dataDir, '--listen', '127.0.0.1:0']);

test('sessions, events and plans are imported once, and the originals stay as they were', async () => {
  const log = [
    eventLine('run_started', 1),
    '{"type":"hub_log_omission","dropped_records":3,"dropped_bytes":90}',
    `${eventLine('torn', 5).slice(0, 150)}${eventLine('model_response', 6, { content: [{ type: 'text', raw: 'größe' }] })}`,
    eventLine('run_finished', '18446744073709551615', { status: 'completed' }),
    eventLine('status', 8).slice(0, 40),
  ];
  const plan = { markdown: '- [ ] audit', revision: 3, updated_at: CREATED };
  const { dataDir, isUntouched } = originalDirectory(
    [
      saved('old', { spec: { launchConfig: 'stale', workerConfig: 'stale', mine: 1, threads: 'many' } }),
      ...[saved('old', { token: 'repeated' }), saved('../up'), 7, saved(`subagent-${crypto.randomUUID()}`)],
      saved('tokenless', { token: undefined }),
    ],
    {
      'sessions/old/events.jsonl': `\uFEFF${log.join('\r\n')}`,
      'sessions/old/plan.json': `${JSON.stringify(plan)}\n`,
      'sessions/old/config/source.json': '{"launchConfig": "local", "workerConfig": "default"}',
      'sessions/unlisted/events.jsonl': eventLine('ready', 1),
    },
  );
  await using hub = await startHub({ dataDir });
  const sessions = await hub.api.session.list.query();
  expect(sessions.map(({ id }) => id)).toEqual(['old', 'tokenless']);
  expect(sessions[0]).toMatchObject({ createdAt: Date.parse(CREATED), lastRunId: 'r1', stats: { events: 3 } });
  expect(sessions[0].spec).toEqual({ launchConfig: 'local', workerConfig: 'default', mine: 1, env: {} });
  expect((await hub.api.session.endpoints.query({ id: 'old' })).events).toMatch(/token=token-of-old$/);
  expect((await hub.api.session.endpoints.query({ id: 'tokenless' })).events).toMatch(/token=.{32}$/);
  expect(await hub.api.plan.get.query({ id: 'old' })).toMatchObject({ markdown: plan.markdown, revision: 3 });
  const entries = await hub.entries('old');
  expect(entries).toMatchObject([
    { event: 'run_started', workerId: 'w1', requestId: 'q1', runId: 'r1', sequence: 1, at: Date.parse(CREATED) + 1000 },
    { kind: 'notice', message: expect.stringContaining('left 3 events out') },
    { kind: 'notice', message: expect.stringContaining('Line 3') },
    { event: 'model_response', data: { content: [{ raw: 'größe' }] } },
    { event: 'run_finished', sequence: '18446744073709551615' },
    { kind: 'notice', message: expect.stringContaining('Line 5') },
  ]);
  expect(isUntouched()).toBe(true);

  await hub.api.session.delete.mutate({ id: 'tokenless' });
  await hub.kill();
  await hub.start();
  expect((await hub.api.session.list.query()).map(({ id }) => id)).toEqual(['old']);
  expect(await hub.entries('old')).toEqual(entries);
  await hub.stop();
  writeFile(join(dataDir, 'hub.json'), 'no longer read');
  await hub.start();
  await ScriptedWorker.create(hub, 'new');
  expect((await hub.entries('new'))[0].cursor).toBeGreaterThan(entries.at(-1).cursor);
});

test.each(Object.entries(JSONC_STYLES))('a hub.json saved with %s is read the same', async (_, restyle) => {
  await using hub = await startHub(originalDirectory([], { 'hub.json': restyle(hubJson([saved('a')])) }));
  expect((await hub.api.session.endpoints.query({ id: 'a' })).events).toMatch(/token=token-of-a$/);
});

test.each([
  ['cut short', hubJson([saved('a')]).slice(0, 80)],
  ['empty', ''],
  ['of another shape', '{"sessions": {}}'],
  ['damaged in one process record', hubJson([saved('a', { process: savedProcess({ pid: '73' }) })])],
])('a hub.json that is %s stops the start by name, and nothing changes', async (_, text) => {
  const { dataDir, isUntouched } = originalDirectory([], { 'hub.json': text });
  const { code, stderr } = await serve(dataDir);
  expect(code).toBe(1);
  expect(stderr).toMatch(new RegExp(`^simplex-hub: ${dataDir}/hub.json:\\d+:\\d+: .*nothing was imported`));
  expect([readdirSync(dataDir), isUntouched()]).toEqual([['hub.json'], true]);
});

test('an import that fails half-way leaves nothing behind, and is whole at the next start', async () => {
  const { dataDir } = originalDirectory([saved('old'), saved('b')], {
    'sessions/old/events.jsonl': eventLine('ready', 1),
  });
  const unreadable = join(dataDir, 'sessions/b/events.jsonl');
  mkdirSync(unreadable, { recursive: true });
  expect(await serve(dataDir)).toMatchObject({ code: 1, stderr: expect.stringContaining(unreadable) });
  rmSync(unreadable, { recursive: true });
  await using hub = await startHub({ dataDir });
  expect(hub.process.stdout).toContain('imported 2 sessions with 1 log entries');
  expect(await hub.entries('old')).toHaveLength(1);
});

test('an imported session keeps the C++ worker, while a new one gets the built-in worker', async () => {
  const last = writeEcho(join(tempDir(), 'last_worker'));
  const onPath = writeEcho(join(tempDir(), 'simplex_worker'));
  const process_ = savedProcess({ state: 'stopped', command: last, args: ['--config', 'c', '--session', 'ran'] });
  const { dataDir } = originalDirectory([saved('ran', { process: process_, spec: { threads: 4 } }), saved('never')]);
  await using hub = await startHub({ dataDir, env: { PATH: `${join(onPath, '..')}:${process.env.PATH}` } });
  expect((await hub.api.session.start.mutate({ id: 'ran' })).process.command).toBe(last);
  expect((await printed(hub, 'ran')).slice(-2)).toEqual(['--threads', '4']);
  expect((await hub.api.session.start.mutate({ id: 'never' })).process.command).toBe(onPath);
  expect((await hub.startSession('new')).process.args[0]).toBe('worker');

  writeFile(inSession(hub, 'ran', 'config/launch.jsonc'), '{"launcher": {"kind": "builtin"}}');
  await hub.api.session.start.mutate({ id: 'ran' });
  await hub.session('ran', (session) => session.worker);
});

test('a running worker is adopted on the ports that it dials, and a reused pid is not', async () => {
  // Another hub starts the worker; then only what the original would have left remains of that hub.
  await using hub = await startHub();
  const { process: worker } = await hub.startSession('live');
  onTestFinished(() => isRunning(worker.pid) && process.kill(worker.pid, 'SIGKILL'));
  const token = new URL((await hub.api.session.endpoints.query({ id: 'live' })).events).searchParams.get('token');
  await hub.kill();
  for (const name of readdirSync(hub.dataDir))
    if (statSync(join(hub.dataDir, name)).isFile()) rmSync(join(hub.dataDir, name));
  await using bystander = launch(['600'], { binary: 'sleep' });
  const args = ['--token', token];
  const sessions = [
    saved('live', { token, process: savedProcess({ pid: worker.pid, pid_start_time: startTimeOf(worker.pid), args }) }),
    saved('reused', { process: savedProcess({ pid: bystander.child.pid, pid_start_time: '1', state: 'stopping' }) }),
    saved('timeless', { process: savedProcess({ pid: bystander.child.pid }) }),
  ];
  writeFile(join(hub.dataDir, 'hub.json'), hubJson(sessions));
  await hub.start();

  const adopted = await hub.session('live', (session) => session.worker);
  expect(adopted.process).toMatchObject({ state: 'running', pid: worker.pid, args: ['--token', '***'] });
  expect(await approveOneCall(hub, 'live')).toContain('Hello from simplex-hub');
  for (const id of ['live', 'reused', 'timeless']) await hub.api.session.kill.mutate({ id });
  expect([worker.pid, bystander.child.pid].map(isRunning)).toEqual([false, true]);
});

test("a container is adopted through its record, which loses the original hub's other variables", async () => {
  await using engine = await startEngine();
  await engine.docker('run', '-d', '--rm', '--name=w-old', '--network=host', '--entrypoint=sleep', engine.image, '600');
  const env = { ...engine.env, DEEPSEEK_API_KEY: 'left-in-an-old-record' };
  const docker_management = { executable: Bun.which('docker'), cwd: '/', name: 'w-old', env };
  const { dataDir } = originalDirectory([saved('old', { process: savedProcess({ docker_management }) })]);
  await using hub = await startHub({ dataDir });
  await expect(hub.api.session.delete.mutate({ id: 'old' })).rejects.toThrow('has a running worker');
  expect((await hub.session('old')).process).toMatchObject({ state: 'running', container: 'w-old', error: null });
  await hub.api.session.kill.mutate({ id: 'old' });
  await until(async () => (await engine.containers()).length === 0);
  await hub.stop();
  expect(readFileSync(join(dataDir, 'hub.db'), 'latin1')).not.toContain('left-in-an-old-record');
});
