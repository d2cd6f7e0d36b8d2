import { expect, onTestFinished, test } from 'vitest';
import { POD_ENDED } from '../../protocol/kubernetes.ts';
import { codeOf, follow, newHolder } from '../access/support.ts';
import { startHub, until } from '../support/hub.ts';
import { commandCall, ScriptedWorker } from '../support/scripted-worker.ts';
import { startAgent } from '../tools/support/agent.ts';
import { call } from '../worker/support/provider.ts';
import { beginRun, startReceiver, subscriptionAt } from './support.ts';

async function setUp() {
  const service = startReceiver();
  const hub = await startHub({ settings: { panel: { pushOrigins: [service.origin] } } });
  onTestFinished(() => hub[Symbol.asyncDispose]());
  async function device(scope = 'approve', choices = {}) {
    const [holder, subscription] = [await newHolder(hub, scope), subscriptionAt(service)];
    const { id } = await holder.api.push.subscribe.mutate({ ...subscription.json, ...choices });
    return { id, holder, subscription, next: () => subscription.next(hub) };
  }
  return { hub, service, device, worker: await ScriptedWorker.create(hub, 'task') };
}

async function deny(hub, prompt) {
  await hub.api.approval.decide.mutate({ id: (await hub.approval('task')).id, decision: 'denied' });
  await prompt.answer();
}

test('a device hears that a task needs it, that this is answered, and how the task ends', async () => {
  const { hub, device, worker } = await setUp();
  const [plain, detailed] = [await device(), await device('approve', { details: true })];
  const [reader, failures] = [await device('read', { details: true }), await device('read', { events: ['failed'] })];
  await beginRun(hub, worker);
  const prompt = await worker.confirm(commandCall('npm test'));
  const { id } = await hub.approval('task');
  const first = await plain.next();
  expect(first).toEqual({
    ...{ version: 1, event: 'needs-you', tag: `approval-${id}`, at: expect.any(Number), approvalId: id },
    ...{ title: 'Needs you: Fix the build', body: 'The agent wants to run a command.' },
    ...{ href: `#/inbox?approval=${id}`, buttons: ['denied'] },
  });
  expect(await detailed.next()).toMatchObject({
    body: 'Run with full access: npm test',
    buttons: ['denied', 'approved'],
  });
  expect(await reader.next()).toMatchObject({ buttons: [] });

  await deny(hub, prompt);
  for (const each of [plain, detailed])
    expect(await each.next()).toEqual({ version: 1, event: 'answered', tag: first.tag });
  const [asked, answered] = plain.subscription.received().map(({ headers }) => headers);
  expect([asked.urgency, asked.topic]).toEqual(['high', answered.topic]);

  // Neither a run with another behind it nor a cancelled one is news.
  await hub.api.session.send.mutate({ id: 'task', text: 'And then this' });
  worker.finish();
  worker.admit(await worker.next('message'));
  worker.finish({ status: 'cancelled' });
  await beginRun(hub, worker);
  worker.finish({ status: 'failed', error: 'the model is away' });
  expect(await plain.next()).toMatchObject({ event: 'failed', body: 'The run failed.', href: '#/s/task' });
  expect(await detailed.next()).toMatchObject({ body: 'The run failed.\nthe model is away' });
  expect(await failures.next()).toMatchObject({ event: 'failed' });
  await beginRun(hub, worker);
  worker.finish({ status: 'cancelled', error: POD_ENDED });
  expect(await plain.next()).toMatchObject({ event: 'failed', body: 'The run was cut off.' });
  await beginRun(hub, worker);
  worker.finish();
  expect(await plain.next()).toMatchObject({ event: 'finished', title: 'Finished: Fix the build' });
});

test('there is no Approve button unless the notification shows the whole call', async () => {
  const { hub, device, worker } = await setUp();
  const phone = await device('approve', { details: true });
  await beginRun(hub, worker, '😀'.repeat(200));
  const withArguments = (more) => ({ ...commandCall('ls'), arguments: { command: 'ls', ...more } });
  const calls = [
    commandCall('ls\nrm -r build'),
    commandCall(`ls${' '.repeat(40)}; rm -r build`),
    commandCall(`echo ${'"'.repeat(50_000)}`),
    commandCall('echo \u202egnp.sh'),
    commandCall(`curl -H ${hub.token} x`),
    withArguments({ environment: ['LD_PRELOAD=x.so'] }),
    withArguments({ working_directory: '/etc' }),
    withArguments({ stdin: 'x' }),
    { ...commandCall(''), name: 'write_file', arguments: { path: 'a', content: 'b' } },
  ];
  for (const each of calls) await worker.confirm(each);
  for (const _ of calls) {
    const { buttons, body } = await phone.next();
    expect(buttons, body).toEqual(['denied']);
    expect(body).not.toMatch(new RegExp(`\u202e|${hub.token}`));
  }
});

test('a question is announced without buttons and answered with approve, and what a script answers is not', async () => {
  const service = startReceiver();
  const { hub, send, heard } = await startAgent({
    script: [call('ask_questions', { questions: [{ text: 'Which store?' }] }), 'done'],
  });
  const subscription = subscriptionAt(service);
  await hub.api.push.subscribe.mutate({ ...subscription.json, details: true });
  const scripted = await ScriptedWorker.create(hub, 'scripted');
  const script = hub.connect();
  script.approval.onChange.subscribe(undefined, {
    onData: (open) =>
      open[0]?.sessionId === 'scripted' &&
      codeOf(script.approval.decide.mutate({ id: open[0].id, decision: 'denied' })),
  });
  await script.hub.info.query();
  await (await scripted.confirm()).answer();
  const request = await send();
  const { approvalId: id, ...shown } = await subscription.next(hub);
  expect(shown).toMatchObject({ body: 'The agent has a question.\nWhich store?', buttons: [] });
  const { api } = await newHolder(hub, 'approve');
  await api.approval.decide.mutate({ id, decision: 'approved', answers: [{ text: 'SQLite' }] });
  expect(await heard(request)).toContain('SQLite');
});

test('a real worker’s call and its end reach the device', async () => {
  const { hub, device } = await setUp();
  const phone = await device('approve', { details: true });
  await hub.api.session.create.mutate({ id: 'real', spec: { model: 'mock-tool' } });
  await hub.api.session.send.mutate({ id: 'real', text: 'Go' });
  const { approvalId, buttons } = await phone.next();
  expect(buttons).toEqual(['denied', 'approved']);
  await phone.holder.api.approval.decide.mutate({ id: approvalId, decision: 'approved' });
  expect([(await phone.next()).event, (await phone.next()).event]).toEqual(['answered', 'finished']);
});

test('nothing is sent while someone who can answer is looking, and what they leave open is sent then', async () => {
  const { hub, device, worker } = await setUp();
  const phone = await device();
  const [desk, colleague] = [hub.connect(), (await newHolder(hub, 'read')).connect()];
  await follow(colleague.presence.look, { id: 'task' });
  let look = await follow(desk.presence.look, { id: 'task' });
  await beginRun(hub, worker);
  await deny(hub, await worker.confirm(commandCall('seen')));
  worker.finish();
  await beginRun(hub, worker);
  const left = await worker.confirm(commandCall('left'));
  const { id } = await hub.approval('task');
  // Deliveries keep their order, so nothing was sent before that of another task.
  await (await ScriptedWorker.create(hub, 'other')).confirm();
  expect(await phone.next()).toMatchObject({ title: 'Needs you: other' });
  look.end();
  expect(await phone.next()).toMatchObject({ event: 'needs-you', approvalId: id });
  await deny(hub, left);
  expect(await phone.next()).toMatchObject({ event: 'answered' });

  look = await follow(desk.presence.look, { id: 'task' });
  worker.finish({ status: 'failed' });
  await hub.session('task', ({ lastRunFailed }) => lastRunFailed);
  await desk.presence.unattended.mutate({ id: 'task', idleMs: 120_000 });
  look.end();
  expect(await phone.next()).toMatchObject({ event: 'failed' });
});

test('after a kill the notification of a lost approval is taken back, under the same key', async () => {
  const { hub, device, worker } = await setUp();
  const phone = await device();
  const key = await hub.api.push.key.query();
  await worker.confirm();
  const { tag } = await phone.next();
  await until(async () => (await hub.api.push.list.query())[0].lastDelivery);
  await hub.api.session.create.mutate({ id: 'commits-what-waits' });
  await hub.kill();
  await hub.start();
  expect([await phone.next(), await hub.api.push.key.query()]).toEqual([{ version: 1, event: 'answered', tag }, key]);
});

test('a device belongs to its token, and goes with that, or when the push service says so', async () => {
  const { hub, service, device } = await setUp();
  const [revoked, lapsed, kept] = [await device(), await device(), await device('read')];
  expect(await kept.holder.api.push.list.query()).toMatchObject([{ id: kept.id, origin: service.origin }]);
  expect(JSON.stringify(await hub.api.push.list.query())).not.toContain('/push/');
  for (const action of ['unsubscribe', 'test']) {
    expect(await codeOf(kept.holder.api.push[action].mutate({ id: revoked.id }))).toBe('NOT_FOUND');
  }
  const badKeys = { ...kept.subscription.json, keys: { p256dh: 'BAAA', auth: 'AAAA' } };
  expect(await codeOf(kept.holder.api.push.subscribe.mutate(badKeys))).toBe('BAD_REQUEST');

  await hub.api.token.revoke.mutate({ id: revoked.holder.id });
  service.respond = () => new Response('', { status: 410 });
  expect(await hub.api.push.test.mutate({ id: lapsed.id })).toMatchObject({
    ok: false,
    detail: 'HTTP 410: that address is gone',
  });
  await hub.api.push.subscribe.mutate(subscriptionAt(service).json);
  await hub.stop();
  await hub.start(['--panel-token', 'made-up-new-panel-token']);
  expect(await hub.api.push.list.query()).toMatchObject([{ id: kept.id }]);
});

test('a lesser token cannot point the hub at a private listener, nor can a redirect', async () => {
  const { hub, service, device } = await setUp();
  const inner = startReceiver();
  const { holder, id } = await device();
  const { keys } = subscriptionAt(inner).json;
  for (const origin of ['http://127.0.0.1', 'https://127.0.0.1', 'https://localhost', 'https://0x7f.1']) {
    const endpoint = `${origin}:${inner.port}/push`;
    expect(await codeOf(holder.api.push.subscribe.mutate({ endpoint, keys })), origin).toBe('FORBIDDEN');
  }
  service.respond = () => Response.redirect(`${inner.origin}/push`, 307);
  expect(await holder.api.push.test.mutate({ id })).toMatchObject({
    ok: false,
    detail: expect.stringMatching(/redirect/),
  });
  expect(inner.requests).toEqual([]);

  // What was allowed when it was registered is judged again when it is dialled.
  await hub.stop();
  await Bun.write(`${hub.dataDir}/hub.config.jsonc`, '{}');
  await hub.start();
  expect(await holder.api.push.test.mutate({ id })).toMatchObject({ detail: expect.stringMatching(/private host/) });
  expect(service.requests).toHaveLength(1);
});
