import { afterAll, beforeAll, expect, test } from 'vitest';
import { upgradeStatus } from '../support/http.ts';
import { startHub, until } from '../support/hub.ts';
import { dial, ScriptedWorker } from '../support/scripted-worker.ts';

let hub;
beforeAll(async () => {
  hub = await startHub({ settings: { limits: { maxMessageBytes: 2_000_000 } } });
});
afterAll(() => hub[Symbol.asyncDispose]());

const eventsOf = async (id) => (await hub.entries(id)).filter((entry) => entry.kind === 'event');

test('an upgrade needs a known session and its token', async () => {
  const { endpoints } = await ScriptedWorker.create(hub, 'gate', { connect: false });
  for (const url of [endpoints.events, endpoints.confirm]) {
    expect(await upgradeStatus(url)).toBe(101);
    expect(await upgradeStatus(`${url}x`)).toBe(401);
    expect(await upgradeStatus(url.split('?')[0])).toBe(401);
    expect(await upgradeStatus(url.replace('/gate/', '/other/'))).toBe(404);
    expect(await upgradeStatus(url.replace('/gate/', '/%2e%2e%2f/'))).toBe(404);
    expect(await upgradeStatus(url.replace(/events|confirm/, 'tools/plan/read'))).toBe(404);
  }
});

test('the hub asks for status at once, naming the last event it stored', async () => {
  const worker = await ScriptedWorker.create(hub, 'greet', { connect: false });
  await worker.connect();
  expect(await worker.next('status')).toMatchObject({ worker_id: '', sequence: 0 });
  worker.status();
  worker.emit('anything');
  await hub.session('greet', (session) => session.stats.events === 2);
  await worker.disconnect();
  await worker.connect();
  expect(await worker.next('status')).toMatchObject({ worker_id: worker.workerId, sequence: 2 });
  expect(worker.received.map((frame) => frame.type)).toEqual(['signal']);
});

test('identity is unknown, then live, then stale, and capabilities go with the socket', async () => {
  const worker = await ScriptedWorker.create(hub, 'identity', { connect: false });
  await worker.connect();
  expect((await hub.session('identity', (session) => session.connected)).identity.state).toBe('unknown');
  worker.status();
  const live = await hub.session('identity', (session) => session.worker);
  expect(live.identity).toMatchObject({ state: 'live', workerId: worker.workerId });
  expect(live.worker.capabilities).toEqual(worker.capabilities);
  await worker.disconnect();
  const stale = await hub.session('identity', (session) => !session.connected);
  expect(stale).toMatchObject({ identity: { state: 'stale', workerId: worker.workerId }, worker: null });
});

test('a second socket supersedes the first, whose late events are ignored', async () => {
  const worker = await ScriptedWorker.create(hub, 'twice');
  const old = { socket: worker.socket, closed: worker.closed };
  old.socket.pause();
  await worker.connect();
  await worker.next('status');
  old.socket.send(JSON.stringify(worker.envelope('late', {}, { sequence: 99 })));
  old.socket.resume();
  expect(await old.closed).toBe(4001);
  worker.emit('fresh');
  await hub.entry('twice', (entry) => entry.event === 'fresh');
  expect((await eventsOf('twice')).map((entry) => entry.event)).toEqual(['ready', 'fresh']);
  expect((await hub.session('twice')).connected).toBe(true);
});

test('gaps are counted and logged, duplicates are counted and dropped', async () => {
  const worker = await ScriptedWorker.create(hub, 'order');
  for (const sequence of [2, 2, 1, 6, 7]) worker.emit('tick', { sequence }, { sequence });
  await hub.entry('order', (entry) => entry.sequence === 7);
  expect((await hub.session('order')).stats).toMatchObject({ events: 4, gaps: 1, duplicates: 2 });
  const logged = (await hub.entries('order')).slice(2).map((entry) => entry.sequence ?? `missing ${entry.missing}`);
  expect(logged).toEqual([2, 'missing 3', 6, 7]);
});

test('two workers that take turns on one session repeat no entry', async () => {
  const worker = await ScriptedWorker.create(hub, 'turns');
  for (const [worker_id, sequence] of [
    ['a', 1],
    ['b', 1],
    ['a', 1],
    ['a', 2],
    ['b', 1],
    ['b', 2],
  ]) {
    worker.emit('tick', {}, { worker_id, sequence });
  }
  await hub.session('turns', ({ stats }) => stats.events + stats.duplicates === 7);
  const ticks = async () => (await eventsOf('turns')).slice(1).map(({ workerId, sequence }) => workerId + sequence);
  await expect.poll(ticks).toEqual(['a1', 'b1', 'a2', 'b2']);
});

test('sequences above 2^53 are read exactly, wherever the key also appears', async () => {
  const worker = await ScriptedWorker.create(hub, 'huge');
  const send = (digits) =>
    worker.socket.send(
      `{"data":{"sequence":9007199254740999},"event":"tick","request_id":"","run_id":"","sequence":${digits},"session_id":"huge","type":"event","worker_id":"${worker.workerId}"}`,
    );
  for (const digits of ['9007199254740992', '9007199254740993', '9007199254740993', '18446744073709551615'])
    send(digits);
  await hub.entry('huge', (entry) => entry.sequence === '18446744073709551615');
  const sequences = (await eventsOf('huge')).map((entry) => entry.sequence);
  expect(sequences).toEqual([1, '9007199254740992', '9007199254740993', '18446744073709551615']);
  expect((await eventsOf('huge')).at(-1).data).toEqual({ sequence: '9007199254740999' });
  expect((await hub.session('huge')).stats).toMatchObject({ gaps: 2, duplicates: 1 });
});

test('unknown events are kept, and so are events with missing fields', async () => {
  const worker = await ScriptedWorker.create(hub, 'odd');
  worker.emit('from_the_future', { shape: [1, { a: null }] }, { extra: true });
  worker.socket.send(JSON.stringify({ type: 'event', event: 'bare', session_id: 'odd', worker_id: worker.workerId }));
  const bare = await hub.entry('odd', (entry) => entry.event === 'bare');
  expect(bare).toMatchObject({ sequence: null, requestId: '', runId: '' });
  expect(bare.issues).toHaveLength(4);
  expect((await eventsOf('odd'))[1]).toMatchObject({ event: 'from_the_future', data: { shape: [1, { a: null }] } });
  expect((await hub.session('odd')).stats.protocolErrors).toBe(4);
});

test('malformed messages are dropped, and the twentieth closes only that socket', async () => {
  const bystander = await ScriptedWorker.create(hub, 'bystander');
  const worker = await ScriptedWorker.create(hub, 'junk');
  const bad = (fields) => JSON.stringify(worker.envelope('x', {}, fields));
  const junk = [
    Buffer.from(bad({})),
    '{',
    '[]',
    'null',
    bad({ type: 'signal' }),
    bad({ event: '' }),
    bad({ worker_id: 7 }),
    bad({ session_id: 'bystander' }),
    bad({ run_id: 'é'.repeat(65) }),
    bad({ data: 0 }).replace('"data":0', `"data":${'['.repeat(200_000)}${']'.repeat(200_000)}`),
  ];
  for (const message of [...junk, ...junk.slice(1)]) worker.socket.send(message);
  await hub.session('junk', (session) => session.stats.protocolErrors === 19 && session.connected);
  worker.socket.send('?');
  expect(await worker.closed).toBe(1008);
  expect(await eventsOf('junk')).toHaveLength(1);
  bystander.emit('fine');
  await hub.entry('bystander', (entry) => entry.event === 'fine');
  expect(await eventsOf('bystander')).toHaveLength(2);
});

test('an oversized message or invalid UTF-8 closes the socket with its own code', async () => {
  const worker = await ScriptedWorker.create(hub, 'frames');
  worker.socket.send('x'.repeat(2_000_001));
  expect(await worker.closed).toBe(1009);
  await worker.connect();
  worker.socket.send(Buffer.from([0xff, 0xfe]), { binary: false });
  expect(await worker.closed).toBe(1007);
});

test('a run ends only on its outcome, a fatal error, an idle status or a new worker', async () => {
  const worker = await ScriptedWorker.create(hub, 'runs');
  const endings = [
    () => worker.finish(),
    () => worker.emit('error', { message: 'disk', durable: false }),
    () => worker.status('status', { active: false }),
    () => Object.assign(worker, { workerId: 'next', sequence: 0 }).emit('hello'),
  ];
  for (const end of endings) {
    worker.admit();
    worker.emit('error', { message: 'a bad signal' });
    await hub.entry('runs', (entry) => entry.sequence === worker.sequence);
    await worker.disconnect();
    expect((await hub.session('runs', (session) => !session.connected)).activeRunId).toBe(worker.runId);
    await worker.connect();
    end();
    await hub.session('runs', (session) => session.activeRunId === null);
  }
  expect((await hub.session('runs')).stats).toMatchObject({ incarnations: 2, gaps: 0, duplicates: 0 });
});

test('streamed text reaches subscribers, late ones too, and is never stored', async () => {
  const worker = await ScriptedWorker.create(hub, 'stream');
  const watch = () => {
    const view = { text: null };
    const onData = (update) => {
      view.text = update.type === 'clear' ? '' : update.type === 'replace' ? update.text : view.text + update.text;
    };
    hub.connect().session.onStream.subscribe({ id: 'stream' }, { onData });
    return view;
  };
  const delta = (data) => worker.emit('model_delta', data, { sequence: undefined }) ?? worker.sequence--;
  const early = watch();
  worker.admit();
  delta({ text: 'Hel' });
  await until(() => early.text === 'Hel');
  delta({ text: 'lo' });
  const late = watch();
  await until(() => early.text === 'Hello' && late.text === 'Hello');
  worker.respond('Hello');
  await until(() => early.text === '' && late.text === '');
  expect((await eventsOf('stream')).map((entry) => entry.event)).not.toContain('model_delta');
  expect((await hub.session('stream')).stats).toMatchObject({ gaps: 0, protocolErrors: 0 });
});

test('a running call’s output reaches subscribers, late ones too, within its limits, and is never stored', async () => {
  const worker = await ScriptedWorker.create(hub, 'output');
  const watch = () => {
    const view = { texts: {} };
    const onData = (update) => {
      view.texts = Object.fromEntries(update.map(({ callId, text }) => [callId, text ?? view.texts[callId]]));
    };
    hub.connect().session.onOutput.subscribe({ id: 'output' }, { onData });
    return view;
  };
  const print = (call_id, text) =>
    worker.emit('call_output', { call_id, text }, { sequence: undefined }) ?? worker.sequence--;
  const early = watch();
  worker.admit();
  print('a', 'one');
  await expect.poll(() => early.texts).toEqual({ a: 'one' });
  print('b', `${'x'.repeat(20_000)}end`);
  const late = watch();
  const both = { a: 'one', b: `${'x'.repeat(16_381)}end` };
  await expect.poll(() => [early.texts, late.texts]).toEqual([both, both]);
  for (let call = 0; call < 20; call++) print(`c${call}`, 'more');
  print('c19', '');
  await expect.poll(() => Object.keys(late.texts)).toEqual(Array.from({ length: 15 }, (_, at) => `c${at + 4}`));
  await worker.disconnect();
  await expect.poll(() => early.texts).toEqual({});
  expect((await eventsOf('output')).map((entry) => entry.event)).not.toContain('call_output');
  expect((await hub.session('output')).stats).toMatchObject({ gaps: 0, protocolErrors: 0 });
});

test('a worker that misses its pong is cut off, and one that answers is not', async () => {
  await using pinging = await startHub({ settings: { limits: { pingIntervalMs: 700 } } });
  const healthy = await ScriptedWorker.create(pinging, 'healthy');
  const { endpoints } = await ScriptedWorker.create(pinging, 'silent', { connect: false });
  const silent = await dial(endpoints.events);
  silent.socket.pause();
  await pinging.entry('silent', (entry) => entry.state === 'disconnected');
  expect(healthy.socket.readyState).toBe(healthy.socket.OPEN);
  expect((await pinging.session('healthy')).connected).toBe(true);
  silent.socket.terminate();
});
