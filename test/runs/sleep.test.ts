import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { foldEntries } from '../../protocol/transcript/fold.ts';
import { isRunning, startHub, until } from '../support/hub.ts';
import { ScriptedWorker } from '../support/scripted-worker.ts';
import { tempDir } from '../support/temp.ts';
import { call, command, hang } from '../worker/support/provider.ts';
import { createAgent } from './support.ts';

const settings = { worker: { sleepAfterMs: 150 } };
let hub;
beforeAll(async () => {
  hub = await startHub({ settings });
});
afterAll(() => hub[Symbol.asyncDispose]());

const asleep = (id) => hub.session(id, ({ status, process }) => status === 'asleep' && process.exitedAt);

/** Another session has had time to fall asleep twice over, and this one has not. */
async function expectAwake(id) {
  const { pid } = (await hub.session(id)).process;
  for (let count = 0; count < 2; count++) {
    const witness = crypto.randomUUID();
    await hub.startSession(witness);
    await asleep(witness);
  }
  expect((await hub.session(id)).process).toMatchObject({ pid, state: 'running' });
}

test('an idle worker sleeps, and a message wakes it with its conversation and no remark', async () => {
  const agent = await createAgent(hub, 'idle', ['One.', 'Two.']);
  await agent.inState(await agent.send('one'), 'finished');
  const { process: worker, hold } = await asleep('idle');
  expect([isRunning(worker.pid), hold]).toEqual([false, null]);
  await agent.inState(await agent.send('two'), 'finished');
  expect(agent.heard()).toEqual(['one', 'two']);
  await asleep('idle');
  expect(foldEntries(await hub.entries('idle')).filter(({ kind }) => kind === 'notice')).toMatchObject([
    { code: 'mode' },
  ]);
  expect((await hub.api.session.history.query({ id: 'idle' })).total).toBe(2);
});

test('a message that meets a worker as it falls asleep is not lost', async () => {
  const rounds = 8;
  const agent = await createAgent(hub, 'drowsy', Array(rounds).fill('Yes.'));
  const texts = Array.from({ length: rounds }, (_, index) => `message ${index}`);
  for (const text of texts) {
    expect((await agent.inState(await agent.send(text), 'finished')).status).toBe('completed');
    await hub.session('drowsy', ({ status }) => status === 'asleep');
  }
  expect(agent.heard()).toEqual(texts);
});

test('a worker that is asked about its history or options stays awake until it has answered', async () => {
  await using drowsy = await startHub({ settings: { worker: { sleepAfterMs: 1 } } });
  const agent = await createAgent(drowsy, 's', ['One.']);
  await agent.inState(await agent.send('one'), 'finished');
  for (let round = 0; round < 100; round++) {
    const asked = [
      drowsy.api.session.history.query({ id: 's' }),
      drowsy.api.session.options.query({ id: 's', refresh: true }),
    ];
    expect(await Promise.all(asked)).toMatchObject([{ total: 1 }, { model: {} }]);
  }
  await drowsy.session('s', ({ status }) => status === 'asleep');
});

test('a background process keeps its worker awake until it ends', async () => {
  const waiter = { executable: 'sh', arguments: ['-c', 'until [ -e open ]; do sleep 0.02; done'] };
  const agent = await createAgent(hub, 'server', [call('spawn_process', waiter), 'Started.']);
  await agent.inState(await agent.send('serve'), 'finished');
  await expectAwake('server');
  agent.openGate();
  await asleep('server');
});

test('an open approval keeps its worker awake', async () => {
  const agent = await createAgent(hub, 'asking', [command('true'), 'Done.']);
  await hub.api.session.setConfirmMode.mutate({ id: 'asking', mode: 'ask' });
  await agent.send('go');
  const { id } = await hub.approval('asking');
  await expectAwake('asking');
  await hub.api.approval.decide.mutate({ id, decision: 'approved' });
  await asleep('asking');
});

test('a working subagent keeps its parent awake', async () => {
  const childOf = async () => (await hub.api.session.list.query()).find(({ parent }) => parent?.sessionId === 'parent');
  const agent = await createAgent(hub, 'parent', [
    call('subagent_fork'),
    command('until [ -e open ]; do sleep 0.02; done'),
  ]);
  const request = await agent.send('delegate');
  const { id } = await until(async () => (await childOf())?.worker && childOf());
  const task = { subagent_id: id, operation: 'message', content: [{ type: 'text', modality: 'text', raw: 'toil' }] };
  const reply = ({ messages }) => (messages[1].content === 'toil' ? hang : 'Delegated.');
  agent.provider.script.push(call('subagent_send', task), reply, reply);
  agent.openGate();
  await agent.inState(request, 'finished');
  await expectAwake('parent');
  await hub.api.session.stop.mutate({ id });
  await asleep('parent');
});

test('a worker whose conversation is not saved never sleeps, nor one started elsewhere', async () => {
  await hub.startSession('unsaved', { persistence: { enabled: false } });
  const stranger = await ScriptedWorker.create(hub, 'stranger');
  await expectAwake('unsaved');
  expect(stranger.received.map(({ data }) => data.operation)).toEqual(['status']);
});

test('a worker that says nothing of its processes sleeps only once the hub sees none', async () => {
  const gate = join(tempDir(), 'open');
  const launcher = {
    kind: 'command',
    command: ['sh', '-c', `(until [ -e ${gate} ]; do sleep 0.02; done); exec sleep 600`],
  };
  await using own = await startHub({ settings: { ...settings, launcher }, args: ['--verbose'] });
  await own.api.session.create.mutate({ id: 's' });
  const { pid } = (await own.api.session.start.mutate({ id: 's' })).process;
  const worker = new ScriptedWorker('s', await own.api.session.endpoints.query({ id: 's' }));
  worker.onMessage = ({ operation }) => (operation === 'shutdown' ? process.kill(pid) : worker.status());
  (await worker.connect()).status();
  await until(() => own.process.stdout.includes('s stays awake: it has processes running'));
  writeFileSync(gate, '');
  await own.session('s', ({ status, process }) => status === 'asleep' && process.exitedAt);
});

test('a question wakes a worker whose process has ended before its socket', async () => {
  const launcher = { kind: 'command', command: ['sleep', '600'] };
  await using own = await startHub({ settings: { ...settings, launcher } });
  await own.api.session.create.mutate({ id: 's' });
  const { pid } = (await own.api.session.start.mutate({ id: 's' })).process;
  const worker = new ScriptedWorker('s', await own.api.session.endpoints.query({ id: 's' }));
  worker.onMessage = ({ operation }) => {
    if (operation === 'shutdown') process.kill(pid);
    else if (operation === 'status') worker.status();
  };
  (await worker.connect()).status();
  await own.session('s', ({ process }) => process.exitedAt);
  const asked = own.api.session.history.query({ id: 's' }).catch(() => {});
  await expect.poll(async () => (await own.session('s')).process).toMatchObject({ exitedAt: null });
  await own.api.session.kill.mutate({ id: 's' });
  await asked;
});

test('after a reboot an idle session is asleep, and wakes on a message', async () => {
  await using own = await startHub();
  const agent = await createAgent(own, 's', ['One.', 'Two.']);
  await agent.inState(await agent.send('one'), 'finished');
  const { pid } = (await own.session('s')).process;
  await own.kill();
  await agent.killWorker('SIGKILL', pid);
  await own.start();
  expect(await own.session('s')).toMatchObject({ status: 'asleep', process: { state: 'exited', error: null } });
  await agent.inState(await agent.send('two'), 'finished');
  expect(agent.heard()).toEqual(['one', 'two']);
});
