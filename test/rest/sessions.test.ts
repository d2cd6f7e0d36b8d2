import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { statusOf } from '../support/http.ts';
import { isRunning, startHub, until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { ScriptedWorker } from '../support/scripted-worker.ts';
import { refusal, rest } from './support.ts';

const ISO = expect.stringMatching(/^\d{4}-\d\d-\d\dT[\d:.]+Z$/);
let hub;
const api = (method, path, body = undefined, headers = undefined) => rest(hub, method, path, body, headers);

beforeAll(async () => {
  hub = await startHub({ args: ['--panel-token', 'dev'] });
});
afterAll(() => hub[Symbol.asyncDispose]());

test("the original hub's curl example creates a session without starting it", async () => {
  needs('curl');
  const command = `curl -s -X POST ${hub.url}api/sessions \
    -H 'Authorization: Bearer dev' -H 'content-type: application/json' \
    -d '{"session":"real","spec":{"provider":"deepseek","model":"deepseek-flash"}}'`;
  const { stdout } = await promisify(execFile)('sh', ['-c', command], { env: { PATH: process.env.PATH } });
  expect(JSON.parse(stdout).session).toEqual({
    session_id: 'real',
    kind: 'ordinary',
    created_at: ISO,
    spec: { provider: 'deepseek', model: 'deepseek-flash' },
    connected: false,
    worker_capabilities: null,
    identity: { state: 'unknown', worker_id: null, since: null },
    stats: { events: 0, gaps: 0, duplicates: 0, protocolErrors: 0, incarnations: 0 },
    last_run_id: null,
    last_event_at: null,
    last_event: null,
    process: null,
    requests: [],
    confirmations: [],
  });
  expect((await api('GET', 'sessions')).body.sessions.map((each) => each.session_id)).toContain('real');
});

test('the token may come as a header, a query parameter or a cookie, and only meta needs none', async () => {
  expect(await api('GET', 'sessions', undefined, {})).toEqual(refusal(401, 'unauthorized'));
  expect(await api('GET', 'sessions', undefined, { cookie: 'simplex_hub_token=no' })).toEqual(
    refusal(401, 'unauthorized'),
  );
  expect((await api('GET', 'sessions?token=dev', undefined, {})).status).toBe(200);
  expect((await api('GET', 'sessions', undefined, { cookie: 'a=b; simplex_hub_token=dev' })).status).toBe(200);
  expect((await api('GET', 'meta', undefined, {})).body).toMatchObject({
    name: 'simplex-hub',
    protocol: { name: 'simplex-hub-trpc', version: 1 },
    listen: { host: '127.0.0.1', port: Number(new URL(hub.url).port) },
    launcher: { kind: 'builtin', owns_config: false },
    provider_profiles: expect.arrayContaining(['deepseek', 'mock']),
    mock: { enabled: true },
  });
});

test("another site's page cannot use the cookie, and the cookie opens nothing but /api", async () => {
  const Cookie = 'simplex_hub_token=dev';
  expect(await statusOf(`${hub.url}api/sessions`, { Cookie, Origin: 'http://127.0.0.1:1' })).toBe(403);
  expect(await statusOf(`${hub.url}api/meta`, { Host: 'elsewhere.test' })).toBe(403);
  expect(await statusOf(`${hub.url}trpc/session.list`, { Cookie })).toBe(401);
});

test('no reply may be cached, a refusal included', async () => {
  for (const path of ['meta', 'sessions', 'nothing?token=dev']) {
    expect((await fetch(`${hub.url}api/${path}`)).headers.get('cache-control')).toBe('no-store');
  }
});

test.each([
  ['GET', 'nothing', undefined, 404, 'not_found'],
  ['PATCH', 'sessions', undefined, 404, 'not_found'],
  ['POST', 'sessions', '{"session":', 400, 'bad_request'],
  ['POST', 'sessions', '[]', 400, 'bad_request'],
  ['POST', 'sessions', '', 400, 'invalid_session'],
  ['POST', 'sessions', { session: 'a b' }, 400, 'invalid_session'],
  ['POST', 'sessions', { session: 'x', spec: { threads: 0 } }, 400, 'invalid_session'],
  ['POST', 'sessions', { session: 'x', spec: { provider: 'nobody' } }, 400, 'invalid_session'],
  ['POST', 'sessions', { session: 'x', spec: { launchConfig: 'local' } }, 400, 'invalid_session'],
  ['POST', 'sessions', { session: 'x', spec: { launchConfig: 'no', workerConfig: 'no' } }, 400, 'invalid_session'],
  ['GET', 'sessions/a.b', undefined, 400, 'invalid_session'],
  ['GET', 'sessions/x', undefined, 404, 'unknown_session'],
  ['POST', 'sessions/x/start', undefined, 404, 'unknown_session'],
  ['POST', 'sessions/x/stop', ' '.repeat(5000), 413, 'bad_request'],
])('%s /api/%s with a bad request is refused by code (%#)', async (method, path, body, status, code) => {
  expect(await api(method, path, body)).toEqual(refusal(status, code));
});

test('a script can start, restart, stop, kill and delete a session', async () => {
  const path = 'sessions/cycle';
  expect((await api('POST', 'sessions', '\uFEFF{"session": "cycle"}\r\n')).status).toBe(201);
  expect(await api('POST', 'sessions', { session: 'cycle' })).toEqual(refusal(409, 'session_exists'));
  expect((await api('POST', `${path}/stop`)).body).toEqual({ ok: true, how: 'not-started', forced: false });
  expect(await api('POST', `${path}/force-kill`)).toEqual({
    status: 200,
    body: { ok: false, error: expect.any(String) },
  });

  const { body: started } = await api('POST', `${path}/start`, { spec: { model: 'mock-text' } });
  expect(started).toMatchObject({ ok: true, config: { provider: 'mock', model: 'mock-text' } });
  expect(isRunning(started.pid)).toBe(true);
  expect(await api('POST', `${path}/start`)).toMatchObject({ status: 409, body: { ok: false } });
  expect(await api('DELETE', path)).toEqual(refusal(409, 'session_busy'));

  await hub.session('cycle', (session) => session.worker);
  const { body: restarted } = await api('POST', `${path}/restart`);
  expect(restarted).toMatchObject({ ok: true, stop: 'shutdown-signal' });
  expect(isRunning(started.pid)).toBe(false);

  expect((await api('POST', `${path}/force-kill`)).body).toEqual({
    ok: true,
    how: 'sigkill-process-group',
    forced: true,
  });
  expect((await api('GET', path)).body.session.process).toMatchObject({
    state: 'exited',
    pid: restarted.pid,
    exited_at: ISO,
    signal: 'SIGKILL',
    stop_requested: true,
    process_group_killed: true,
  });
  expect((await api('DELETE', path)).body).toEqual({ removed: 'cycle' });
  expect(existsSync(join(hub.dataDir, 'sessions/cycle'))).toBe(false);
});

test('a session shows its requests and open confirmations', async () => {
  const worker = await ScriptedWorker.create(hub, 'busy');
  const { requestId } = await hub.api.session.send.mutate({ id: 'busy', text: 'go' });
  worker.admit(await worker.next('message'));
  const { request } = await worker.confirm();
  await hub.approval('busy');
  expect((await api('GET', 'sessions/busy')).body.session).toMatchObject({
    connected: true,
    worker_capabilities: worker.capabilities,
    stats: { incarnations: 0 },
    identity: { state: 'live', worker_id: worker.workerId, since: ISO },
    last_run_id: worker.runId,
    requests: [{ request_id: requestId, operation: 'message', state: 'admitted', sent_at: ISO }],
    confirmations: [{ confirmation_id: request.confirmation_id, verified: true, call: request.call, deadline_at: ISO }],
  });
});

test('events come as envelopes: those after since, and of them the newest that limit allows', async () => {
  const worker = await ScriptedWorker.create(hub, 'talk');
  for (let n = 1; n <= 450; n++) worker.emit('counted', { n });
  await hub.entry('talk', (entry) => entry.data?.n === 450);
  const { body: all } = await api('GET', 'sessions/talk/events?since=&limit=0');
  expect(all.events.map((event) => event.sequence)).toEqual(Array.from({ length: 451 }, (_, at) => at + 1));
  expect(all.events[0]).toMatchObject({ type: 'event', event: 'ready', known: true, session_id: 'talk' });
  expect(all.events.at(-1)).toMatchObject({ known: false, hub_sequence: all.latest, received_at: ISO });

  const numbers = async (query) =>
    (await api('GET', `sessions/talk/events?${query}`)).body.events.map((event) => event.data.n);
  expect(await numbers('limit=2')).toEqual([449, 450]);
  expect(await numbers(`since=${all.events[447].hub_sequence}&limit=5`)).toEqual([448, 449, 450]);
  expect((await api('GET', `sessions/talk/events?since=${all.latest}`)).body).toMatchObject({
    latest: all.latest,
    events: [],
  });
  expect(await api('GET', 'sessions/talk/events?since=soon')).toEqual(refusal(400, 'bad_request'));
});

test('logs give the newest lines of output, and a snapshot gives the saved state or why it cannot', async () => {
  await api('POST', 'sessions', { session: 'files' });
  const directory = join(hub.dataDir, 'sessions/files');
  expect((await api('GET', 'sessions/files/snapshot')).body).toEqual({
    session_id: 'files',
    state: null,
    readable: null,
    files: {},
  });
  for (const name of ['logs', 'state']) mkdirSync(join(directory, name), { recursive: true });
  writeFileSync(join(directory, 'logs/worker.log'), 'one\ntwo\nthree\n');
  writeFileSync(join(directory, 'state/state.json'), '{"turns": []}');
  expect((await api('GET', 'sessions/files/logs?limit=2')).body).toMatchObject({ lines: ['two', 'three'], dropped: 1 });
  expect((await api('GET', 'sessions/files/snapshot')).body.state).toEqual({ turns: [] });
  writeFileSync(join(directory, 'state/state.json'), '{"turns"');
  expect((await api('GET', 'sessions/files/snapshot')).body).toMatchObject({
    state: null,
    state_error: expect.any(String),
  });
});

test('an answer page is relayed from the worker, and is unavailable without one', async () => {
  const worker = await ScriptedWorker.create(hub, 'pages');
  const source = { worker_id: worker.workerId, turn: 0, step: 0, commit_sequence: '1', fingerprint: 'f'.repeat(64) };
  const asked = api('POST', 'sessions/pages/answer', { source, part: 0, offset: 0 });
  const { request_id } = await worker.next('answer');
  worker.emit('answer', { request_id, source, part: 0, offset: 0, raw: 'whole', done: true });
  expect((await asked).body).toMatchObject({ raw: 'whole', done: true });

  expect(await api('POST', 'sessions/pages/answer', { source: {} })).toEqual(refusal(400, 'invalid_arguments'));
  await worker.disconnect();
  await until(async () => !(await hub.session('pages')).connected);
  expect(await api('POST', 'sessions/pages/answer', { source })).toEqual(refusal(409, 'answer_unavailable'));
});

test('a pair from the library can be applied to an idle session', async () => {
  const pair = { launchConfig: 'local', workerConfig: 'default' };
  const apply = (id, body) => api('POST', `sessions/${id}/configurations`, body);
  await api('POST', 'sessions', { session: 'pair' });
  expect(await apply('pair', {})).toEqual(refusal(400, 'invalid_configuration'));
  expect(await apply('pair', { launchConfig: 'local' })).toEqual(refusal(400, 'bad_request'));
  expect(await apply('pair', { ...pair, workerConfig: 'none' })).toEqual(refusal(404, 'bad_request'));
  expect((await apply('pair', pair)).body.session.spec).toMatchObject({
    ...pair,
    provider: 'deepseek',
    model: 'deepseek-flash',
  });
  await ScriptedWorker.create(hub, 'connected');
  expect(await apply('connected', pair)).toEqual(refusal(409, 'session_busy'));
});

test('a spec that is read and sent back keeps the values that were hidden in it', async () => {
  await api('POST', 'sessions', { session: 'echoed', spec: { env: { KEPT: 'one', CHANGED: 'two' } } });
  const { spec } = (await api('GET', 'sessions/echoed')).body.session;
  const { pid } = (await api('POST', 'sessions/echoed/start', { spec: { env: { ...spec.env, CHANGED: 'three' } } }))
    .body;
  await hub.session('echoed', (session) => session.worker);
  expect(readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0')).toEqual(
    expect.arrayContaining(['KEPT=one', 'CHANGED=three']),
  );
});
