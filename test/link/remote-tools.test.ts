import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { statusOf, upgradeStatus } from '../support/http.ts';
import { startHub, until } from '../support/hub.ts';
import { callTool, openTool, toolRequest, toolUrl } from '../support/remote-tools.ts';
import { dial, ScriptedWorker } from '../support/scripted-worker.ts';

const MAX_MESSAGE_BYTES = 2 * 1024 * 1024;
const READ = { operation: 'read' };
const replace = (markdown) => ({ operation: 'replace', markdown });

/** `hub` waits a minute for a caller's events to catch up; `hasty` hardly waits, and takes two sockets. */
let hub;
let hasty;
beforeAll(async () => {
  [hub, hasty] = await Promise.all([
    startHub({ settings: { limits: { confirmIdentityHoldMs: 60_000, maxMessageBytes: MAX_MESSAGE_BYTES } } }),
    startHub({
      settings: { limits: { confirmIdentityHoldMs: 100 }, toolRequests: { maxConnections: 2, timeoutMs: 4000 } },
    }),
  ]);
});
afterAll(() => Promise.all([hub, hasty].map((each) => each[Symbol.asyncDispose]())));

async function inRun(id, on = hub) {
  const worker = await ScriptedWorker.create(on, id);
  worker.admit();
  await on.session(id, (session) => session.activeRunId);
  return worker;
}

function planFile(id) {
  mkdirSync(join(hub.dataDir, 'sessions', id), { recursive: true });
  return join(hub.dataDir, 'sessions', id, 'plan.json');
}

describe('the tool listener', () => {
  test('serves tool sockets and nothing else, and the main listener does not serve them', async () => {
    const worker = await inRun('paths');
    const url = toolUrl(worker, 'plan/read');
    const { origin, pathname, search } = new URL(url);
    expect(await upgradeStatus(url)).toBe(101);
    expect(await upgradeStatus(`${origin}${pathname}?token=wrong`)).toBe(401);
    expect(await upgradeStatus(`${origin}${pathname}`)).toBe(401);
    expect(await upgradeStatus(new URL(pathname + search, hub.url))).toBe(404);
    for (const path of ['/', '/healthz', '/api/meta', '/trpc/session.list', pathname]) {
      expect([path, await statusOf(origin + path + search)]).toEqual([path, 404]);
    }
    const routes = ['events', 'confirm', 'tools', 'tools/', 'tools/Plan', 'tools/plan//read', 'tools/plan/%72ead'];
    for (const path of ['/trpc', '/agent/nobody/tools/plan/read', ...routes.map((each) => `/agent/paths/${each}`)]) {
      expect([path, await upgradeStatus(origin + path + search)]).toEqual([path, 404]);
    }
  });

  test('echoes the four IDs, adds the route and closes with 1000, whatever the status', async () => {
    const worker = await inRun('echo');
    for (const [route, outcome] of [
      ['plan/read', { status: 'succeeded', result: { markdown: '', revision: 0, updated_at: null } }],
      ['files/read', { status: 'rejected', error: { code: 'not_implemented', message: expect.any(String) } }],
      ['constructor', { status: 'rejected', error: { code: 'not_implemented', message: expect.any(String) } }],
    ]) {
      const call = await openTool(worker, route, READ);
      const { arguments: _, ...ids } = call.request.data;
      expect(await call.closed).toBe(1000);
      expect(call.received).toEqual([{ type: 'tool_response', data: { ...ids, route, ...outcome } }]);
    }
  });

  test('closes without a response on a frame that is not a request', async () => {
    const worker = await inRun('frames');
    const request = (fields) => JSON.stringify(toolRequest(worker, READ, fields));
    for (const [code, frame, options] of [
      [1003, Buffer.from(request()), { binary: true }],
      [1007, Buffer.from([0xff, 0xfe]), { binary: false }],
      [1009, request({ padding: 'x'.repeat(MAX_MESSAGE_BYTES) })],
      [1008, '{"type":'],
      [1008, request().replace('tool_request', 'event')],
      [1008, request({ session_id: 'echo' })],
      [1008, request({ run_id: '  ' })],
      [1008, request({ request_id: 7 })],
      [1008, request({ arguments: [] })],
      [1008, request({ arguments: null })],
    ]) {
      const link = await dial(toolUrl(worker, 'plan/read'));
      link.socket.send(frame, options);
      expect([await link.closed, link.received]).toEqual([code, []]);
    }
  });

  test('a second message closes the socket, and neither request is carried out', async () => {
    const worker = await ScriptedWorker.create(hub, 'twice');
    const call = await openTool(worker, 'plan/replace', replace('first'), { run_id: 'run-1' });
    call.socket.send(JSON.stringify(toolRequest(worker, replace('second'), { run_id: 'run-1' })));
    expect(await call.closed).toBe(1008);
    worker.runId = 'run-1';
    worker.emit('run_started');
    expect(await callTool(worker, 'plan/read', READ)).toMatchObject({ revision: 0 });
  });

  test('refuses sockets beyond the limit with 503, and cuts off silent ones at the deadline', async () => {
    const worker = await inRun('full', hasty);
    const url = toolUrl(worker, 'plan/read');
    const silent = await Promise.all([dial(url), dial(url)]);
    expect(await upgradeStatus(url)).toBe(503);
    expect(await Promise.all(silent.map((link) => link.closed))).toEqual([1006, 1006]);
    expect(await callTool(worker, 'plan/read', READ)).toMatchObject({ revision: 0 });
  });
});

describe('authorisation', () => {
  test('a request that overtakes the events of its run waits for them', async () => {
    const worker = await ScriptedWorker.create(hub, 'early', { connect: false });
    worker.runId = 'run-1';
    const call = await openTool(worker, 'plan/replace', replace('- [ ] early'));
    await worker.connect();
    worker.active = true;
    worker.status();
    expect(await call.reply).toMatchObject({ status: 'succeeded', result: { revision: 1 } });
  });

  test('another worker is refused without waiting', async () => {
    const worker = await inRun('other');
    expect(await callTool(worker, 'plan/replace', replace('x'), { worker_id: 'other' })).toBe('unauthorized');
    expect(await hub.api.plan.get.query({ id: 'other' })).toMatchObject({ revision: 0 });
  });

  test('the token alone is not enough: the run must be active on the current socket', async () => {
    const worker = await inRun('runs', hasty);
    const attempt = (fields) => callTool(worker, 'plan/replace', replace('x'), fields);
    expect(await attempt({ run_id: 'another' })).toBe('unauthorized');
    await worker.disconnect();
    await hasty.session('runs', (session) => !session.connected);
    expect(await attempt()).toBe('unauthorized');
    await worker.connect();
    worker.emit('persisted');
    await hasty.session('runs', (session) => session.identity.state === 'live');
    expect(await attempt()).toBe('unauthorized');
    worker.status();
    worker.finish();
    await hasty.session('runs', (session) => session.lastEvent.name === 'run_finished');
    expect(await attempt()).toBe('unauthorized');
    expect(await hasty.api.plan.get.query({ id: 'runs' })).toMatchObject({ revision: 0 });
  });
});

describe('plans', () => {
  test('only changed text raises the revision, blank text clears, and subscribers follow', async () => {
    const worker = await inRun('plan');
    const seen = [];
    hub.connect().plan.onChange.subscribe({ id: 'plan' }, { onData: ({ plan }) => seen.push(plan.markdown) });
    await until(() => seen.length === 1);
    const first = await callTool(worker, 'plan/replace', replace('- [ ] Größe 🌱'));
    expect(first).toEqual({ revision: 1, updated_at: expect.stringMatching(/^\d{4}-.*Z$/), changed: true });
    const file = { markdown: '- [ ] Größe 🌱', revision: 1, updated_at: first.updated_at };
    expect(readFileSync(planFile('plan'), 'utf8')).toBe(`${JSON.stringify(file)}\n`);
    expect(await callTool(worker, 'plan/read', READ)).toEqual(file);
    expect(await callTool(worker, 'plan/replace', replace(file.markdown))).toEqual({ ...first, changed: false });
    expect(await callTool(worker, 'plan/replace', replace(' \n\t'))).toMatchObject({ revision: 2, changed: true });
    await expect.poll(() => seen).toEqual(['', file.markdown, '']);
  });

  test('takes exactly its arguments, and Markdown up to 64 KiB', async () => {
    const worker = await inRun('arguments');
    const full = 'é'.repeat(32 * 1024);
    for (const [route, args] of [
      ['plan/read', {}],
      ['plan/read', { ...READ, markdown: '' }],
      ['plan/read', replace('x')],
      ['plan/replace', READ],
      ['plan/replace', replace(5)],
      ['plan/replace', { ...replace('x'), session: 'plan' }],
      ['plan/replace', replace(`${full}x`)],
      ['plan/replace', replace('\ud800')],
    ]) {
      expect(await callTool(worker, route, args)).toBe('invalid_arguments');
    }
    expect(await callTool(worker, 'plan/replace', replace(full))).toMatchObject({ revision: 1 });
    await callTool(worker, 'plan/replace', replace('\u0001'.repeat(60_000)));
    expect(await callTool(worker, 'plan/read', READ)).toBe('result_too_large');
  });

  test('a damaged or linked file is an error and stays as it is; an edited one is read', async () => {
    const worker = await inRun('damaged');
    const path = planFile('damaged');
    writeFileSync(path, '{\n"markdown": ');
    expect(await callTool(worker, 'plan/read', READ)).toBe('storage_error');
    expect(await callTool(worker, 'plan/replace', replace('x'))).toBe('storage_error');
    await expect(hub.api.plan.get.query({ id: 'damaged' })).rejects.toThrow(/plan\.json:2/);
    expect(readFileSync(path, 'utf8')).toBe('{\n"markdown": ');

    writeFileSync(path, '\uFEFF{\r\n  "markdown": "kept", // mine\r\n  "revision": 3, "updated_at": null,\r\n}\r\n');
    expect(await callTool(worker, 'plan/read', READ)).toEqual({ markdown: 'kept', revision: 3, updated_at: null });

    const linked = await inRun('linked');
    symlinkSync(path, planFile('linked'));
    expect(await callTool(linked, 'plan/replace', replace('x'))).toBe('storage_error');
  });

  test('the built-in worker keeps a plan, which outlives the worker and the hub', async () => {
    await hub.startSession('builtin', { model: 'mock-plan' });
    const { requestId } = await hub.api.session.send.mutate({ id: 'builtin', text: 'Make a plan.' });
    expect(await hub.outcome('builtin', requestId)).toMatchObject({ status: 'completed' });
    const plan = await hub.api.plan.get.query({ id: 'builtin' });
    expect(plan.markdown).toMatch(/- \[[ x]\] /);
    await hub.stop();
    await hub.start();
    expect(await hub.api.plan.get.query({ id: 'builtin' })).toEqual(plan);
  });
});
