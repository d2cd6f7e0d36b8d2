import { afterAll, beforeAll, expect, test } from 'vitest';
import { startHub } from '../support/hub.ts';
import { ScriptedWorker, textContent } from '../support/scripted-worker.ts';

let hub;
beforeAll(async () => {
  hub = await startHub();
});
afterAll(() => hub[Symbol.asyncDispose]());

const stateOf = async (id, requestId) =>
  (await hub.session(id)).requests.find((each) => each.requestId === requestId).state;

test('a message is stored, sent once in the wire shape, and tracked to its admission', async () => {
  const worker = await ScriptedWorker.create(hub, 'send');
  const { requestId } = await hub.api.session.send.mutate({
    id: 'send',
    text: 'héllo \ud800',
    options: { model: { model: 'm' } },
  });
  const payload = await worker.next('message');
  expect(payload).toEqual({
    operation: 'message',
    request_id: requestId,
    content: textContent('héllo \ufffd'),
    options: { model: { model: 'm' }, confirmation: { mode: 'ask' } },
  });
  expect(await stateOf('send', requestId)).toBe('sent');
  expect((await hub.entries('send')).at(-1)).toMatchObject({ kind: 'input', requestId, operation: 'message' });
  worker.admit(payload);
  await expect.poll(() => stateOf('send', requestId)).toBe('admitted');
});

test('a lone surrogate reaches the worker in no key or value, and text that only spells one is kept', async () => {
  const worker = await ScriptedWorker.create(hub, 'surrogates');
  const part = { ...textContent('\\ud800 \\\udc00 😀')[0], extras: { '\ud800': ['\udfff'] } };
  await hub.api.session.send.mutate({ id: 'surrogates', content: [part], options: { model: { '\ud83d': 'm' } } });
  expect(await worker.next('message')).toMatchObject({
    content: [{ raw: '\\ud800 \\\ufffd 😀', extras: { '\ufffd': ['\ufffd'] } }],
    options: { model: { '\ufffd': 'm' } },
  });
});

test('a worker that runs without connecting is not one to start', async () => {
  await using own = await startHub({ settings: { launcher: { kind: 'command', command: ['sleep', '600'] } } });
  await own.api.session.create.mutate({ id: 'mute' });
  await expect(own.api.session.options.query({ id: 'mute' })).rejects.toThrow('a message starts one');
  await own.api.session.start.mutate({ id: 'mute' });
  await expect(own.api.session.options.query({ id: 'mute' })).rejects.toThrow('running but has not reached the hub');
});

test('a rejection settles the request that it names', async () => {
  const worker = await ScriptedWorker.create(hub, 'reject');
  const { requestId } = await hub.api.session.continue.mutate({ id: 'reject' });
  expect(await worker.next('continue')).not.toHaveProperty('content');
  worker.emit('input_rejected', { request_id: requestId, message: 'no turn' }, { request_id: requestId });
  const { requests } = await hub.session('reject', (session) => session.requests[0].state === 'rejected');
  expect(requests[0].detail).toBe('no turn');
});

test('an input cut off by a disconnect is unknown, is never sent again, and can still be settled', async () => {
  const worker = await ScriptedWorker.create(hub, 'lost');
  const { requestId } = await hub.api.session.send.mutate({ id: 'lost', text: 'hi' });
  const payload = await worker.next('message');
  await worker.disconnect();
  await expect.poll(() => stateOf('lost', requestId)).toBe('unknown');
  await worker.connect();
  worker.admit(payload);
  await expect.poll(() => stateOf('lost', requestId)).toBe('admitted');
  expect(worker.received.filter((frame) => frame.type === 'payload')).toEqual([]);
});

test.each([
  [{}, 'give text or content'],
  [{ content: [] }, 'content'],
  [{ content: [{ type: 'text', raw: 'x' }] }, 'modality'],
  [{ text: 'x', options: { model: null } }, 'options.model'],
  [{ text: 'x', options: { colour: {} } }, 'colour'],
  [{ text: 'x', options: { tools: { a: 1 } } }, 'options.tools'],
])('the invalid message %j never reaches the worker', async (input, complaint) => {
  const id = crypto.randomUUID();
  const worker = await ScriptedWorker.create(hub, id);
  await expect(hub.api.session.send.mutate({ id, ...input })).rejects.toThrow(complaint);
  expect(worker.received.filter((frame) => frame.type === 'payload')).toEqual([]);
});

test('compacting needs a capability, and cancelling a run', async () => {
  const worker = await ScriptedWorker.create(hub, 'needs', { connect: false });
  await worker.connect();
  worker.status('status', { capabilities: undefined });
  await hub.session('needs', (session) => session.worker);
  await expect(hub.api.session.compact.mutate({ id: 'needs' })).rejects.toThrow('context-compact');
  await expect(hub.api.session.cancel.mutate({ id: 'needs' })).rejects.toThrow('no active run');
  worker.admit();
  await hub.session('needs', (session) => session.activeRunId);
  await hub.api.session.cancel.mutate({ id: 'needs' });
  expect(await worker.next('cancel')).toEqual({ operation: 'cancel', run_id: worker.runId });
});

test('a looser mode waits for its message to be admitted, and a stricter one does not', async () => {
  const worker = await ScriptedWorker.create(hub, 'modes');
  const send = (mode) => hub.api.session.send.mutate({ id: 'modes', text: 'x', options: { confirmation: { mode } } });
  await send('approve');
  const payload = await worker.next('message');
  expect(payload.options.confirmation).toEqual({ mode: 'ask' });
  expect((await hub.session('modes')).confirmMode).toBe('ask');
  worker.admit(payload);
  await hub.session('modes', (session) => session.confirmMode === 'approve');
  await send('deny');
  expect((await hub.session('modes')).confirmMode).toBe('deny');
});

test('stopping a worker that was started elsewhere sends it shutdown', async () => {
  const worker = await ScriptedWorker.create(hub, 'elsewhere');
  worker.onMessage = ({ operation }) => operation === 'shutdown' && worker.socket.close();
  expect(await hub.api.session.stop.mutate({ id: 'elsewhere' })).toEqual({
    ok: true,
    how: 'shutdown-signal',
    forced: false,
  });
});

const approving = { confirmation: { mode: 'approve' } };

test("a mode chosen later overrules a waiting message's looser one", async () => {
  const id = 'overruled';
  const worker = await ScriptedWorker.create(hub, id);
  await hub.api.session.send.mutate({ id, text: 'go', options: approving });
  await hub.api.session.setConfirmMode.mutate({ id, mode: 'deny' });
  worker.admit(await worker.next('message'));
  await hub.session(id, (session) => session.activeRunId);
  expect(await (await worker.confirm()).answer()).toMatchObject({ decision: 'denied' });
});

test('a call that overtakes its admission is not approved under the mode of the run before it', async () => {
  const id = 'overtaken';
  const worker = await ScriptedWorker.create(hub, id);
  await hub.api.session.send.mutate({ id, text: 'first', options: approving });
  await hub.api.session.send.mutate({ id, text: 'second', options: { confirmation: { mode: 'deny' } } });
  worker.admit(await worker.next('message'));
  await hub.session(id, (session) => session.confirmMode === 'approve');
  expect(await (await worker.confirm()).answer()).toMatchObject({ decision: 'approved' });
  const early = await worker.confirm(undefined, { run_id: 'the-second-run' });
  expect(await early.answer()).toMatchObject({ decision: 'denied' });
});
