/** The queue in front of a worker that has no extensions, as the C++ one has none. */
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startHub } from '../support/hub.ts';
import { ScriptedWorker, textContent } from '../support/scripted-worker.ts';
import { queueOf } from './support.ts';

let hub;
beforeAll(async () => {
  hub = await startHub({ settings: { limits: { maxMessageBytes: 100_000 } } });
});
afterAll(() => hub[Symbol.asyncDispose]());

const CONFLICT = { data: { code: 'CONFLICT' } };
const payloadsOf = (worker) => worker.received.filter(({ type }) => type === 'payload').map(({ data }) => data);

async function busy(id) {
  const worker = await ScriptedWorker.create(hub, id);
  const queue = queueOf(hub, id);
  const first = await queue.send('first');
  worker.admit(await worker.next('message'));
  await queue.inState(first, 'admitted');
  return { worker, queue, first };
}

/** Ends the run under way, then takes the next message, and returns its parts. */
async function takeNext(worker) {
  worker.finish();
  const payload = await worker.next('message');
  worker.admit(payload);
  return payload.content.map(({ raw }) => raw).join('+');
}

test('messages wait in the hub and go out one at a time, with steering ones first', async () => {
  const { worker, queue } = await busy('order');
  await queue.send('second');
  await queue.send('urgent', { delivery: 'steer' });
  await queue.send('third');
  await queue.send('also urgent', { delivery: 'steer' });
  expect(await queue.states()).toEqual(['admitted', 'queued', 'queued', 'queued', 'queued']);
  expect(payloadsOf(worker)).toHaveLength(1);

  const order = ['urgent', 'also urgent', 'second', 'third'];
  for (const text of order) expect(await takeNext(worker)).toBe(text);
  worker.finish({ status: 'exchange_limit' });
  const { requests } = await hub.session('order', ({ status }) => status === 'idle');
  expect(requests.map(({ status }) => status)).toEqual([
    'completed',
    'completed',
    'completed',
    'exchange_limit',
    'completed',
  ]);
  expect(await queue.inputs()).toEqual(['first', ...order]);
  expect(new Set(worker.received.map(({ data }) => data.operation))).toEqual(new Set(['status', 'message']));
});

test('a message can be edited or withdrawn until it is sent', async () => {
  const id = 'edits';
  const { worker, queue, first } = await busy(id);
  const { editQueued, withdraw } = hub.api.session;
  const edited = await queue.send('typo '.repeat(1000), { content: textContent('attached') });
  const dropped = await queue.send('never mind');
  expect(await queue.request(edited)).toMatchObject({
    preview: { isCut: true, attachments: 1 },
    content: [{ raw: 'typo '.repeat(1000) }, { raw: 'attached' }],
  });
  expect((await editQueued.mutate({ id, requestId: edited, text: 'right' })).preview.text).toBe('right');
  expect((await withdraw.mutate({ id, requestId: dropped })).state).toBe('withdrawn');
  expect((await queue.request(dropped)).content).toBeNull();

  expect(await takeNext(worker)).toBe('right+attached');
  for (const requestId of [first, edited, dropped]) {
    await expect(editQueued.mutate({ id, requestId, text: 'late' })).rejects.toMatchObject(CONFLICT);
    await expect(withdraw.mutate({ id, requestId })).rejects.toMatchObject(CONFLICT);
  }
  await expect(withdraw.mutate({ id, requestId: 'none' })).rejects.toMatchObject({ data: { code: 'NOT_FOUND' } });
  expect(await queue.inputs()).toEqual(['first', 'right']);
});

test('a message behind a run is still queued after the hub is killed, and then runs', async () => {
  const { worker, queue, first } = await busy('killed');
  const second = await queue.send('second');
  await hub.kill();
  await hub.start();
  expect(await queue.states()).toEqual(['admitted', 'queued']);
  (await worker.connect()).status();
  expect(await takeNext(worker)).toBe('second');
  worker.finish();
  await queue.inState(second, 'finished');
  expect((await queue.request(first)).status).toBe('completed');
  expect(payloadsOf(worker)).toHaveLength(1);
});

test('a message that may have been admitted is not sent again, and does not hold up the next', async () => {
  const worker = await ScriptedWorker.create(hub, 'doubt');
  const queue = queueOf(hub, 'doubt');
  const lost = await queue.send('lost');
  await queue.send('next');
  await worker.next('message');
  await worker.disconnect();
  expect((await queue.inState(lost, 'unknown')).endedAt).toBeNull();
  (await worker.connect()).status();
  expect((await worker.next('message')).content).toEqual(textContent('next'));
  expect(await queue.request(lost)).toMatchObject({ state: 'unknown', endedAt: expect.any(Number) });
  expect(payloadsOf(worker)).toHaveLength(1);
});

test("a sender's own id makes a repeated send harmless, also long after", async () => {
  const { worker, queue } = await busy('repeat');
  for (let count = 0; count < 2; count++) expect(await queue.send('once', { requestId: 'mine' })).toBe('mine');
  for (let count = 0; count < 25; count++) await queue.send(`filler ${count}`);
  for (let count = 0; count < 26; count++) await takeNext(worker);
  worker.finish();
  expect((await hub.session('repeat', ({ status }) => status === 'idle')).requests).toHaveLength(20);
  await queue.send('once', { requestId: 'mine' });
  expect((await queue.request('mine')).state).toBe('finished');
  expect((await queue.inputs()).filter((text) => text === 'once')).toHaveLength(1);
});

test('a message never starts a session whose worker is started elsewhere', async () => {
  const worker = await ScriptedWorker.create(hub, 'elsewhere', { connect: false });
  const queue = queueOf(hub, 'elsewhere');
  await queue.send('for you');
  await hub.kill();
  await hub.start();
  expect(await hub.session('elsewhere')).toMatchObject({
    process: null,
    status: 'disconnected',
    startedElsewhere: true,
  });
  (await worker.connect()).status('ready');
  expect((await worker.next('message')).content).toEqual(textContent('for you'));
});

test('stopping a session whose distant worker has vanished settles its run as unknown', async () => {
  const { worker, queue, first } = await busy('vanished');
  await worker.disconnect();
  await hub.session('vanished', ({ connected }) => !connected);
  await hub.api.session.stop.mutate({ id: 'vanished' });
  expect((await queue.inState(first, 'unknown')).endedAt).not.toBeNull();
});

test('a full queue refuses the next message, by count and by size', async () => {
  const { queue } = await busy('many');
  for (let count = 1; count < 256; count++) await queue.send('x');
  await expect(queue.send('x')).rejects.toThrow('256 messages are already waiting');
  const { queue: heavy } = await busy('heavy');
  for (let count = 0; count < 8; count++) await heavy.send('x'.repeat(99_000));
  await expect(heavy.send('x'.repeat(99_000))).rejects.toThrow('would exceed 800000 bytes');
});

test('the title is the first message until it is renamed, and a message takes a session out of the archive', async () => {
  const id = 'titled';
  await ScriptedWorker.create(hub, id, { connect: false });
  const queue = queueOf(hub, id);
  await hub.api.session.withdraw.mutate({ id, requestId: await queue.send('a secret, by mistake') });
  expect((await hub.session(id)).title).toBeNull();
  await queue.send(`  Fix\r\nthe ${'é'.repeat(100)}`);
  await queue.send('and more');
  expect((await hub.session(id)).title).toBe(`Fix the ${'é'.repeat(71)}…`);
  await hub.api.session.update.mutate({ id, title: ' Mine ', archived: true });
  await expect(hub.api.session.update.mutate({ id, title: 'a\u001bb' })).rejects.toThrow('one line');
  expect(await hub.session(id)).toMatchObject({ title: 'Mine', archived: true });
  await queue.send('again');
  expect(await hub.session(id)).toMatchObject({ title: 'Mine', archived: false });
});

test("a model choice is the session's, and one that the worker no longer offers costs no message", async () => {
  const id = 'choice';
  const worker = await ScriptedWorker.create(hub, id);
  const queue = queueOf(hub, id);
  await hub.api.session.update.mutate({ id, modelOptions: { model: 'big' } });
  await queue.send('one', { options: { model: { reasoning_effort: 'low' } } });
  worker.admit(await worker.next('message'));
  worker.finish();
  const request_id = await queue.send('two');
  expect((await worker.next('message')).options.model).toEqual({ model: 'big', reasoning_effort: 'low' });

  worker.emit('input_rejected', { request_id, code: 'invalid_options', message: 'no big' }, { request_id, run_id: '' });
  const again = await worker.next('message');
  expect([again.request_id, again.options.model]).toEqual([request_id, undefined]);
  worker.admit(again);
  await queue.inState(request_id, 'admitted');
  expect((await hub.entry(id, ({ kind }) => kind === 'notice')).message).toContain('no big');
  expect(await queue.inputs()).toEqual(['one', 'two']);
});

test('an approval that a cancel takes back is on record as cancelled', async () => {
  const { worker } = await busy('cancelled');
  const question = await worker.confirm();
  await hub.approval('cancelled');
  await hub.api.session.cancel.mutate({ id: 'cancelled' });
  question.socket.terminate();
  const { decidedBy } = await hub.entry('cancelled', ({ state }) => state === 'decided');
  expect(decidedBy).toEqual({ by: 'cancel' });
});
