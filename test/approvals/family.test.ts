import { afterAll, beforeAll, expect, test } from 'vitest';
import { Member, startFamilyHub } from '../delegation/support.ts';
import { startHub } from '../support/hub.ts';
import { commandCall, textContent } from '../support/scripted-worker.ts';
import { call, factsOf } from './policy-support.ts';

let hub;
beforeAll(async () => {
  hub = await startFamilyHub();
});
afterAll(() => hub[Symbol.asyncDispose]());

const setMode = ({ id }, mode) => hub.api.session.setConfirmMode.mutate({ id, mode });
const modeOf = async ({ id }) => (await hub.api.session.get.query({ id })).confirmMode;
const decisions = async ({ id }) => (await hub.api.approval.audit.query({ sessionId: id, type: 'decision' })).records;

async function confine(member) {
  member.capabilities = ['call-policy'];
  member.status('status', { sandbox: { available: true } });
  await hub.session(member.id, (session) => session.sandbox.available);
  return member;
}

async function workingChildOf(parent) {
  const child = await confine(await parent.beget());
  await parent.sees(child, ({ lifecycle }) => lifecycle === 'ready');
  await parent.tell(child, 'go');
  return child.work(await child.next('message'));
}

test.each([
  ['auto', 'auto', ['approve']],
  ['deny', 'deny', ['ask', 'auto', 'approve']],
  ['ask', 'ask', ['auto']],
  ['approve', 'ask', []],
])('under a parent in %s a child starts in %s, and is refused %j', async (mode, start, refused) => {
  const parent = await confine(await Member.start(hub, `under-${mode}`));
  await setMode(parent, mode);
  const child = await confine(await parent.beget());
  expect(await modeOf(child)).toBe(start);
  for (const each of ['ask', 'auto', 'approve', 'deny']) {
    if (refused.includes(each)) await expect(setMode(child, each)).rejects.toThrow('never looser');
    else expect((await setMode(child, each)).confirmMode).toBe(each);
  }
  await hub.api.session.stop.mutate({ id: parent.id });
});

test('descendants follow a stricter ancestor at once, and are told of its denied paths', async () => {
  const parent = await confine(await Member.start(hub, 'tightened'));
  await setMode(parent, 'auto');
  const child = await workingChildOf(parent);
  const grandchild = await workingChildOf(child);
  await grandchild.next('policy');
  await hub.api.approval.addRule.mutate({ effect: 'deny', tool: 'write_file', pathPrefix: 'db', sessionId: parent.id });
  expect((await grandchild.next('policy')).unwritable).toEqual(['db']);
  await setMode(parent, 'ask');
  expect([await modeOf(child), await modeOf(grandchild)]).toEqual(['ask', 'ask']);
  await setMode(child, 'approve');
  await setMode(parent, 'auto');
  expect([await modeOf(child), await modeOf(grandchild)]).toEqual(['auto', 'ask']);
  await hub.api.session.stop.mutate({ id: parent.id });
});

test('a subagent’s command may ask for a connection after its run', async () => {
  const parent = await Member.start(hub, 'lingering');
  const child = await workingChildOf(parent);
  child.finish();
  await hub.session(child.id, (session) => session.activeRunId === null);
  const connect = call('network', { host: 'example.com', port: 443, private_address: null, command: 'serve' });
  const open = await child.confirm(connect, { facts: factsOf() });
  await hub.api.approval.decide.mutate({ id: (await hub.approval(child.id)).id, decision: 'approved' });
  expect((await open.answer()).decision).toBe('approved');
  await hub.api.session.stop.mutate({ id: parent.id });
});

test('a stopped subagent’s prompt has one record, even if it asks again, and its parent’s filter finds it', async () => {
  const parent = await Member.start(hub, 'stopper');
  const child = await workingChildOf(parent);
  child.obeys = false;
  const open = await child.confirm(commandCall('make'));
  await hub.approval(child.id);
  const stopping = hub.api.session.stop.mutate({ id: child.id });
  await open.closed;
  const again = await child.confirm(commandCall('make'));
  expect((await again.answer()).decision).toBe('denied');
  child.die();
  await stopping;
  const record = { sessionId: child.id, family: [parent.id], reason: 'the subagent was stopped' };
  expect(await decisions(parent)).toMatchObject([{ ...record, decidedBy: { by: 'stop' } }]);
});

test.each([
  ['stop', 'the session was stopped'],
  ['kill', 'the worker was force-killed'],
])('a real worker’s prompt that a %s ends has one record, with the true cause', async (how, reason) => {
  await using own = await startHub({ settings: { mock: { enabled: true } } });
  await own.api.session.create.mutate({ id: how, spec: { provider: 'mock', model: 'mock-tool' } });
  await own.api.session.send.mutate({ id: how, content: textContent('go') });
  await own.approval(how);
  await own.api.session[how].mutate({ id: how });
  await own.session(how, (session) => session.pendingApprovals === 0);
  await own.api.session.start.mutate({ id: how });
  await own.session(how, (session) => session.worker);
  const { records } = await own.api.approval.audit.query({ type: 'decision' });
  expect(records).toMatchObject([{ decidedBy: { by: 'stop' }, reason }]);
});

test.each([
  ['stop', 'the subagent was stopped'],
  ['kill', 'the worker was force-killed'],
])('real subagents’ prompts that their parent’s %s ends have one record each', async (how, reason) => {
  await using own = await startHub({ settings: { mock: { enabled: true } } });
  await own.api.session.create.mutate({ id: how, spec: { provider: 'mock', model: 'mock-delegate' } });
  await own.api.session.send.mutate({ id: how, content: textContent('Have each subagent run a command') });
  await expect.poll(() => own.api.approval.list.query()).toHaveLength(2);
  await own.api.session[how].mutate({ id: how });
  const { records } = await own.api.approval.audit.query({ sessionId: how, type: 'decision' });
  const record = { decidedBy: { by: 'stop' }, reason, family: [how] };
  expect(records).toMatchObject([record, record]);
});
