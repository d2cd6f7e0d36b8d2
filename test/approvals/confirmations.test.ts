import { afterAll, beforeAll, expect, test } from 'vitest';
import { startHub, until } from '../support/hub.ts';
import { commandCall, dial, ScriptedWorker } from '../support/scripted-worker.ts';

let hub;
beforeAll(async () => {
  hub = await startHub();
});
afterAll(() => hub[Symbol.asyncDispose]());

const openIn = async (id) => (await hub.api.approval.list.query()).filter((each) => each.sessionId === id);
const decided = (id, on = hub) => on.entry(id, (entry) => entry.state === 'decided');

test('an approval echoes the four ids, is stored first, and is delivered by a clean close', async () => {
  const worker = await ScriptedWorker.create(hub, 'yes');
  const confirmation = await worker.confirm(commandCall('make'));
  const approval = await hub.approval('yes');
  expect(approval.call).toEqual(commandCall('make'));
  await hub.api.approval.decide.mutate({ id: approval.id, decision: 'approved' });
  expect((await hub.entries('yes')).at(-1)).toMatchObject({ decision: 'approved', decidedBy: { by: 'operator' } });
  const { call: _, ...ids } = confirmation.request;
  expect(await confirmation.answer()).toEqual({ ...ids, decision: 'approved', reason: 'operator decision' });
  expect(await hub.entry('yes', (entry) => entry.kind === 'delivery')).toMatchObject({ delivery: 'delivered' });
});

test('a person sees every digit of a 64-bit argument', async () => {
  const worker = await ScriptedWorker.create(hub, 'digits');
  await worker.confirm({ id: 'c', name: 'drop_row', arguments: { row: JSON.rawJSON('9007199254740993') } });
  expect((await hub.approval('digits')).call.arguments).toEqual({ row: '9007199254740993' });
});

test('a worker that does not close after the answer is cut off, and delivery is unknown', async () => {
  const worker = await ScriptedWorker.create(hub, 'lingers');
  const confirmation = await worker.confirm();
  await hub.api.approval.decide.mutate({ id: (await hub.approval('lingers')).id, decision: 'denied', reason: 'no' });
  expect(await confirmation.closed).toBe(1006);
  expect(await hub.entry('lingers', (entry) => entry.kind === 'delivery')).toMatchObject({ delivery: 'unknown' });
});

test('several prompts are open at once while events keep flowing', async () => {
  const worker = await ScriptedWorker.create(hub, 'many');
  const confirmations = [await worker.confirm(commandCall('a')), await worker.confirm(commandCall('b'))];
  await hub.session('many', (session) => session.pendingApprovals === 2);
  worker.emit('meanwhile');
  await hub.entry('many', (entry) => entry.event === 'meanwhile');
  for (const { id, call } of (await openIn('many')).reverse()) {
    await hub.api.approval.decide.mutate({ id, decision: call.arguments.command === 'a' ? 'denied' : 'approved' });
  }
  const answers = await Promise.all(confirmations.map((each) => each.answer()));
  expect(answers.map(({ decision }) => decision)).toEqual(['denied', 'approved']);
});

test('of two people deciding one prompt, one wins and the other is told', async () => {
  const worker = await ScriptedWorker.create(hub, 'race');
  const confirmation = await worker.confirm();
  const { id } = await hub.approval('race');
  const results = await Promise.allSettled(
    ['approved', 'denied'].map((decision) => hub.api.approval.decide.mutate({ id, decision })),
  );
  const { value } = results.find(({ status }) => status === 'fulfilled');
  const { reason } = results.find(({ status }) => status === 'rejected');
  expect(reason.data.code).toBe('CONFLICT');
  expect(reason.message).toContain(`already ${value.decision}`);
  expect((await confirmation.answer()).decision).toBe(value.decision);
  expect(confirmation.received).toHaveLength(1);
});

test('another worker is denied at once, even in Approve mode', async () => {
  const worker = await ScriptedWorker.create(hub, 'impostor');
  await hub.api.session.setConfirmMode.mutate({ id: 'impostor', mode: 'approve' });
  const foreign = await worker.confirm(commandCall('ls'), { worker_id: 'someone-else' });
  expect(await foreign.answer()).toMatchObject({ decision: 'denied', reason: 'identity mismatch' });
  expect((await (await worker.confirm()).answer()).decision).toBe('approved');
  await hub.api.session.setConfirmMode.mutate({ id: 'impostor', mode: 'deny' });
  expect((await (await worker.confirm()).answer()).decision).toBe('denied');
});

test('a prompt is held, undecidable, until the event socket names its worker, and a stale id is not compared', async () => {
  const worker = await ScriptedWorker.create(hub, 'held');
  await worker.disconnect();
  await hub.session('held', (session) => session.identity.state === 'stale');
  const old = await worker.confirm();
  Object.assign(worker, { workerId: 'restarted', sequence: 0 });
  const fresh = await worker.confirm();
  await hub.session('held', (session) => session.pendingApprovals === 2);
  for (const { id, state } of await openIn('held')) {
    expect(state).toBe('awaiting-identity');
    await expect(hub.api.approval.decide.mutate({ id, decision: 'approved' })).rejects.toThrow('not identified');
  }
  await worker.connect();
  worker.status();
  expect((await old.answer()).decision).toBe('denied');
  await hub.api.approval.decide.mutate({ id: (await hub.approval('held')).id, decision: 'approved' });
  expect((await fresh.answer()).decision).toBe('approved');
});

test('losing the event socket cancels nothing, and losing the confirmation socket retires the prompt', async () => {
  const worker = await ScriptedWorker.create(hub, 'drops');
  const confirmation = await worker.confirm();
  const { id } = await hub.approval('drops');
  await worker.disconnect();
  await hub.session('drops', (session) => !session.connected);
  expect(await openIn('drops')).toMatchObject([{ id, state: 'pending' }]);
  confirmation.socket.terminate();
  expect(await decided('drops')).toMatchObject({ decision: 'denied', decidedBy: { by: 'disconnect' } });
  await expect(hub.api.approval.decide.mutate({ id, decision: 'approved' })).rejects.toThrow('already denied');
});

test('a flawed request is closed with 1008 and no answer', async () => {
  const worker = await ScriptedWorker.create(hub, 'flaws');
  const first = await worker.confirm();
  await hub.approval('flaws');
  const flaws = [
    { run_id: '' },
    { call: [] },
    { session_id: 'yes' },
    { confirmation_id: first.request.confirmation_id },
  ];
  const links = await Promise.all(flaws.map((fields) => worker.confirm(commandCall('ls'), fields)));
  for (const message of ['{', Buffer.from('{}')]) {
    links.push(await dial(worker.endpoints.confirm));
    links.at(-1).socket.send(message);
  }
  for (const link of links) expect([await link.closed, link.received]).toEqual([1008, []]);
  expect(await openIn('flaws')).toHaveLength(1);

  first.socket.send('again');
  expect([await first.closed, first.received]).toEqual([1008, []]);
  expect(await openIn('flaws')).toEqual([]);
});

test('an unidentified worker is denied after the hold, and an undecided prompt closes at its deadline', async () => {
  await using brief = await startHub({
    settings: { worker: { confirmationTimeoutMs: 1500 }, limits: { confirmIdentityHoldMs: 100 } },
  });
  const unknown = await ScriptedWorker.create(brief, 'unknown', { connect: false });
  expect((await (await unknown.confirm()).answer()).decision).toBe('denied');
  expect((await decided('unknown', brief)).decidedBy).toEqual({ by: 'identity' });

  const ignored = await (await ScriptedWorker.create(brief, 'ignored')).confirm();
  expect([await ignored.closed, ignored.received]).toEqual([1001, []]);
  expect((await decided('ignored', brief)).decidedBy).toEqual({ by: 'deadline' });
});

test('a crash leaves open prompts denied and sent decisions marked as delivery unknown; a clean exit closes with 1001', async () => {
  await using crashing = await startHub();
  const worker = await ScriptedWorker.create(crashing, 'crash');
  await worker.confirm(commandCall('sent'));
  const sent = await crashing.approval('crash');
  await worker.confirm(commandCall('open'));
  await crashing.session('crash', (session) => session.pendingApprovals === 2);
  await crashing.api.approval.decide.mutate({ id: sent.id, decision: 'approved' });
  await crashing.kill();
  await crashing.start();
  await crashing.entry('crash', (entry) => entry.call?.arguments.command === 'open' && entry.decision === 'denied');
  expect(await crashing.entry('crash', (entry) => entry.kind === 'delivery')).toMatchObject({
    approvalId: sent.id,
    delivery: 'unknown',
  });

  await worker.connect();
  worker.status();
  const last = await worker.confirm();
  await until(() => crashing.approval('crash'));
  await crashing.stop();
  expect(await last.closed).toBe(1001);
});
