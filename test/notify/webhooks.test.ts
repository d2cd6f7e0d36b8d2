import { Webhook } from 'standardwebhooks';
import { expect, onTestFinished, test } from 'vitest';
import { nextAttemptAt } from '../../src/hub/notify/outbox.ts';
import { follow } from '../access/support.ts';
import { startHub, until } from '../support/hub.ts';
import { commandCall, ScriptedWorker } from '../support/scripted-worker.ts';
import { beginRun, startReceiver } from './support.ts';

async function setUp() {
  const hub = await startHub({ settings: { publicUrl: 'https://hub.example' } });
  onTestFinished(() => hub[Symbol.asyncDispose]());
  /** `next()` verifies the next message with the specification's own library. */
  async function webhook({ address = (origin) => `${origin}/made-up-secret-path`, ...choices } = {}) {
    const receiver = startReceiver();
    const { id, secret } = await hub.api.webhook.create.mutate({ url: address(receiver.origin), ...choices });
    async function next() {
      const request = await receiver.next();
      return { ...request, json: new Webhook(secret).verify(request.body.toString(), request.headers) };
    }
    const view = async () => (await hub.api.webhook.list.query()).find((each) => each.id === id);
    return { id, secret, receiver, next, view };
  }
  return { hub, webhook, worker: await ScriptedWorker.create(hub, 'task') };
}

test('each format gets a signed message in which an agent’s text stays text, with arguments only if asked', async () => {
  const { hub, webhook, worker } = await setUp();
  const [plain, detailed] = [await webhook(), await webhook({ details: true })];
  const slack = await webhook({ format: 'slack', details: true });
  const ntfy = await webhook({
    format: 'ntfy',
    address: (origin) => `${origin.replace('//', '//:tk_made%40up@')}/base/agents`,
  });
  await beginRun(hub, worker, 'Tell <!channel> & <https://x.example|*all*>');
  await worker.confirm(commandCall('echo <@U1>\r\nX-Injected: 1'));
  const { id } = await hub.approval('task');
  const [title, summary] = [
    'Needs you: Tell <!channel> & <https://x.example|*all*>',
    'The agent wants to run a command.',
  ];
  const url = `https://hub.example/#/inbox?approval=${id}`;

  const { json, body, headers } = await plain.next();
  const session = { id: 'task', title: title.slice('Needs you: '.length) };
  const data = { session, approval: { id, kind: 'call' }, title, summary, detail: null, url };
  expect(json).toEqual({ version: 1, type: 'needs-you', timestamp: expect.any(String), data });
  expect(() => new Webhook(detailed.secret).verify(body.toString(), headers)).toThrow();
  expect((await detailed.next()).json.data.detail).toBe('Run echo <@U1> X-Injected: 1');

  const toSlack = (await slack.next()).json;
  expect(toSlack).toMatchObject({
    mrkdwn: false,
    unfurl_links: false,
    text: expect.stringContaining('&lt;!channel&gt; &amp;'),
  });
  expect(toSlack.blocks).toMatchObject([
    { text: { type: 'plain_text', text: `${title}\n${summary}\nRun echo <@U1> X-Injected: 1` } },
    { elements: [{ text: `<${url}|Open in simplex-hub>` }] },
  ]);

  const toNtfy = await ntfy.next();
  expect([toNtfy.url.pathname, toNtfy.headers.authorization]).toEqual(['/base/', `Basic ${btoa(':tk_made@up')}`]);
  expect(toNtfy.json).toEqual({
    topic: 'agents',
    title,
    message: summary,
    click: url,
    priority: 4,
    tags: ['raised_hand'],
  });
  expect(JSON.stringify(await hub.api.webhook.list.query())).not.toMatch(/whsec_|secret-path|tk_made|agents/);
});

test('an approval is announced once across restarts of the hub, and its link still leads to it', async () => {
  const { hub, webhook } = await setUp();
  const { next, view, receiver } = await webhook();
  await hub.startSession('s');
  await hub.api.session.send.mutate({ id: 's', text: 'Go.' });
  const { id } = (await next()).json.data.approval;
  await until(async () => (await view()).waiting === 0);
  await hub.api.session.create.mutate({ id: 'commits-what-waits' });
  for (const _ of ['once', 'again']) {
    await hub.kill();
    await hub.start();
    expect((await hub.approval('s')).id).toBe(id);
  }
  await hub.api.approval.decide.mutate({ id, decision: 'approved' });
  expect([(await next()).json.type, receiver.requests.length]).toEqual(['finished', 2]);
});

test('a delivery is retried under one id and outlasts a kill, and a dead receiver delays nothing', async () => {
  const { hub, webhook, worker } = await setUp();
  const [dead, failing, sound] = [await webhook(), await webhook({ events: ['finished'] }), await webhook()];
  dead.receiver.respond = () => new Promise(() => {});
  failing.receiver.respond = () => new Response('', { status: 503 });
  await beginRun(hub, worker);
  const prompt = await worker.confirm();
  const { approval } = (await sound.next()).json.data;
  await hub.api.approval.decide.mutate({ id: approval.id, decision: 'approved' });
  await prompt.answer();
  worker.finish();
  expect((await sound.next()).json.type).toBe('finished');
  expect(await dead.view()).toMatchObject({ waiting: 2, lastDelivery: null });

  const ids = [await failing.next(), await failing.next()].map(({ headers }) => headers['webhook-id']);
  expect(await failing.view()).toMatchObject({ waiting: 1, lastDelivery: { ok: false, detail: 'HTTP 503' } });
  await hub.kill();
  for (const { receiver } of [dead, failing]) receiver.respond = () => new Response();
  await hub.start();
  expect([ids[1], (await failing.next()).headers['webhook-id']]).toEqual([ids[0], ids[0]]);
  await until(async () => (await hub.api.webhook.list.query()).every(({ waiting }) => waiting === 0));
  expect(JSON.parse(dead.receiver.requests.at(-1).body).type).toBe('finished');
  expect(sound.receiver.requests).toHaveLength(2);
});

test('a mended address keeps the secret and gets what waits, but no person is called to a closed approval', async () => {
  const { hub, webhook, worker } = await setUp();
  const [program, slack] = [await webhook(), await webhook({ format: 'slack' })];
  for (const { receiver } of [program, slack]) receiver.respond = () => new Response('', { status: 503 });
  await beginRun(hub, worker);
  const prompt = await worker.confirm();
  await slack.next();
  await hub.api.approval.decide.mutate({ id: (await hub.approval('task')).id, decision: 'denied' });
  await prompt.answer();
  await until(async () => (await slack.view()).waiting === 0);

  const right = startReceiver();
  const mended = await hub.api.webhook.update.mutate({ id: program.id, url: `${right.origin}/right` });
  expect(mended).toMatchObject({ name: `127.0.0.1:${right.port}`, origin: right.origin, lastDelivery: null });
  const { body, headers } = await right.next();
  expect(new Webhook(program.secret).verify(body.toString(), headers).type).toBe('needs-you');
  const ntfy = await webhook({ format: 'ntfy' });
  await expect(hub.api.webhook.update.mutate({ id: ntfy.id, url: right.origin })).rejects.toThrow('topic');
});

test('retries end, and heed Retry-After up to an hour', () => {
  const retry = { outcome: 'retry' };
  const times = [0];
  for (let at = 0; at !== null; times.push(at))
    at = nextAttemptAt({ failures: times.length - 1, notice: { at: 0 } }, retry, at);
  expect(times.slice(-2).concat(times.length)).toEqual([4_883_000, null, 10]);
  const fresh = { failures: 0, notice: { at: 0 } };
  const after = (retryAfterMs) => nextAttemptAt(fresh, { ...retry, retryAfterMs }, 0);
  expect([after(30_000), after(1e12), nextAttemptAt(fresh, { outcome: 'refused' }, 0)]).toEqual([
    30_000,
    3_600_000,
    null,
  ]);
});

test('the test button says what the receiver said, and a wrong address is refused', async () => {
  const { hub, webhook } = await setUp();
  const hook = await webhook();
  expect(await hub.api.webhook.test.mutate({ id: hook.id })).toMatchObject({ ok: true });
  expect((await hook.next()).json.type).toBe('test');
  hook.receiver.respond = () => new Response('', { status: 404 });
  expect(await hub.api.webhook.test.mutate({ id: hook.id })).toMatchObject({
    ok: false,
    detail: 'HTTP 404: the receiver knows no such address',
  });
  expect(await hook.view()).toMatchObject({ waiting: 0 });
  await expect(hub.api.webhook.create.mutate({ url: 'file:///x' })).rejects.toThrow('http://');
  await expect(hub.api.webhook.create.mutate({ url: hook.receiver.origin, format: 'ntfy' })).rejects.toThrow('topic');
  await hub.api.webhook.delete.mutate({ id: hook.id });
  expect(await hub.api.webhook.list.query()).toEqual([]);
});

test('a start that fails is news, a stop is not, and a look silences only what is for people', async () => {
  const { hub, webhook, worker } = await setUp();
  const [program, slack] = [await webhook(), await webhook({ format: 'slack' })];
  await follow(hub.connect().presence.look, { id: 'task' });
  await beginRun(hub, worker);
  worker.finish();
  expect((await program.next()).json.type).toBe('finished');

  await hub.api.session.create.mutate({ id: 'stopped', spec: { model: 'mock-slow' } });
  await hub.api.session.send.mutate({ id: 'stopped', text: 'Go' });
  await hub.session('stopped', ({ activeRunId }) => activeRunId);
  await hub.api.session.kill.mutate({ id: 'stopped' });
  await hub.api.session.create.mutate({ id: 'broken', spec: { workspace: '/no/such/folder' } });
  await hub.api.session.send.mutate({ id: 'broken', text: 'Doomed' });
  expect((await program.next()).json).toMatchObject({ type: 'failed', data: { session: { id: 'broken' } } });
  expect((await slack.next()).json.text).toBe('Failed: Doomed\nThe agent could not be started.');
});
