import { Database } from 'bun:sqlite';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { isRunning, startHub, until } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { scriptedAgent } from '../worker/support/acp.ts';
import { call, command, DONE, delta, startProvider, writeEvents } from '../worker/support/provider.ts';
import { inSession, writeFile } from './support.ts';

let hub;
beforeAll(async () => {
  const keyed = {
    plugin: 'chat-completions',
    model: 'k',
    endpoint: { auth: { scheme: 'bearer', api_key: 'made-up' } },
  };
  hub = await startHub({ settings: { providerProfiles: { keyed } } });
});
afterAll(() => hub[Symbol.asyncDispose]());

const update = (id, spec) => hub.api.session.update.mutate({ id, spec });
const send = async (id, text, more = {}) => (await hub.api.session.send.mutate({ id, text, ...more })).requestId;
const say = async (id, text) => (await hub.outcome(id, await send(id, text))).status;
const heard = (provider) => JSON.stringify(provider.requests.at(-1).body.messages.slice(1));

/** A reply that waits to be released. */
function heldReply() {
  const { promise, resolve } = Promise.withResolvers();
  const raw = (response) => promise.then(() => writeEvents(response, [delta({ content: 'late' }, 'stop'), DONE]).end());
  return { raw, release: resolve };
}

test('an idle session moves to another server and folder unnoticed, with its conversation and without its key', async () => {
  const [first, second] = [await startProvider(['one']), await startProvider([command('pwd'), 'two'])];
  const { process: worker } = await hub.startSession('idle', { provider: 'keyed', baseUrl: first.url });
  await hub.api.session.setConfirmMode.mutate({ id: 'idle', mode: 'approve' });
  await say('idle', 'remember quinces');
  await expect(update('idle', { workspace: '/no/such' })).rejects.toThrow('the folder /no/such does not exist');
  const workspace = tempDir('wörk space-');
  const changed = await update('idle', { baseUrl: second.url, model: 'next', workspace });
  expect([changed.status, changed.hold, isRunning(worker.pid)]).toEqual(['asleep', null, false]);

  expect(await say('idle', 'again')).toBe('completed');
  expect(second.requests[0].body.model).toBe('next');
  expect([first, second].map(({ requests }) => requests[0].headers.authorization)).toEqual([
    'Bearer made-up',
    undefined,
  ]);
  expect(heard(second)).toMatch(/remember quinces.*one.*again.*wörk space-/);
  const stops = (await hub.entries('idle')).filter(({ kind, state }) => kind === 'process' && state === 'stopped');
  expect(stops.map(({ automatic }) => automatic)).toEqual([true]);
});

test.each([false, true])(
  'a run goes on, and the waiting message gets the change (hub killed: %s)',
  async (isKilled) => {
    const id = `busy-${isKilled}`;
    const reply = heldReply();
    const [first, second] = [await startProvider([reply]), await startProvider(['two'])];
    await hub.startSession(id, { baseUrl: first.url, model: 'old' });
    const running = await send(id, 'first');
    const waiting = await send(id, 'second', { options: { model: { model: 'old' } } });
    await until(() => first.requests.length === 1);
    expect((await update(id, { baseUrl: second.url, model: 'new' })).status).toBe('working');
    if (isKilled) await hub.kill().then(() => hub.start());
    reply.release();

    expect((await hub.outcome(id, running)).status).toBe('completed');
    expect((await hub.outcome(id, waiting)).status).toBe('completed');
    expect([first, second].map(({ requests }) => requests.map(({ body }) => body.model))).toEqual([['old'], ['new']]);
    expect(heard(second)).toMatch(/first.*late.*second/);
  },
);

test('a change that was stored just before a kill reaches the file under the next hub', async () => {
  await hub.startSession('cut', { model: 'mock-flash' });
  await hub.api.session.stop.mutate({ id: 'cut' });
  const path = inSession(hub, 'cut', 'config/config.yaml');
  await hub.kill();
  const db = new Database(join(hub.dataDir, 'hub.db'));
  const edits = JSON.stringify([[['worker', 'max_exchanges'], 7]]);
  db.run(`UPDATE sessions SET record = json_set(record, '$.pendingEdits', json(?)) WHERE id = 'cut'`, [edits]);
  db.close();
  await hub.start();
  expect(readFileSync(path, 'utf8')).toContain('max_exchanges: 7\n');

  writeFile(path, readFileSync(path, 'utf8').replace('max_exchanges: 7', 'max_exchanges: 8'));
  expect((await hub.api.session.start.mutate({ id: 'cut' })).spec.maxExchanges).toBe(8);
});

test('mending the spec lets a message run that waited for a worker which could not start', async () => {
  const provider = await startProvider(['done']);
  await hub.api.session.create.mutate({
    id: 'held',
    spec: { baseUrl: provider.url, model: 'm', workspace: '/no/such' },
  });
  const requestId = await send('held', 'go');
  expect((await hub.session('held', ({ hold }) => hold)).hold.message).toContain("change the session's workspace");
  await update('held', { workspace: tempDir() });
  expect((await hub.outcome('held', requestId)).status).toBe('completed');
});

test('a session leaves a provider whose key is missing', async () => {
  const provider = await startProvider(['done']);
  await hub.api.session.create.mutate({ id: 'keyless', spec: { provider: 'deepseek' } });
  await hub.api.session.start.mutate({ id: 'keyless' });
  await hub.session('keyless', ({ status }) => status === 'failed' || status === 'idle');
  await update('keyless', { baseUrl: provider.url });
  expect(await say('keyless', 'go')).toBe('completed');
});

test('a worker is not replaced at the cost of its conversation, until it has been stopped', async () => {
  const provider = await startProvider(['one']);
  const spec = { baseUrl: provider.url, model: 'm', persistence: { enabled: false } };
  const { process: worker } = await hub.startSession('unsaved', spec);
  await say('unsaved', 'hello');
  await expect(update('unsaved', { model: 'n' })).rejects.toThrow('its conversation is not saved');
  expect([(await update('unsaved', { mine: 1 })).spec.model, isRunning(worker.pid)]).toEqual(['m', true]);
  await hub.api.session.stop.mutate({ id: 'unsaved' });
  expect(await update('unsaved', { model: 'n' })).toMatchObject({ spec: { model: 'n' }, hold: { reason: 'stopped' } });
});

test('a worker that is started elsewhere cannot be changed from here', async () => {
  await hub.api.session.create.mutate({ id: 'away' });
  await hub.api.session.endpoints.query({ id: 'away' });
  await expect(update('away', { model: 'n' })).rejects.toThrow('started elsewhere');
});

test('a model takes over from another agent with the conversation, and no agent takes over from anyone', async () => {
  const provider = await startProvider(['two']);
  const { command: agent } = scriptedAgent();
  await hub.startSession('agent', { acp: { command: agent } });
  expect(await say('agent', 'say("ripe " + "quinces")')).toBe('completed');
  await expect(update('agent', { acp: { command: ['other'] } })).rejects.toThrow('create a new session');
  await expect(update('agent', { workspace: tempDir() })).rejects.toThrow('another folder');
  await expect(update('agent', { threads: 2 })).rejects.toThrow('cannot load its session again');
  await hub.api.session.stop.mutate({ id: 'agent' });
  await update('agent', { baseUrl: provider.url, model: 'm' });
  expect(await say('agent', 'again')).toBe('completed');
  expect(heard(provider)).toContain('ripe quinces');
  await expect(update('agent', { acp: { command: agent } })).rejects.toThrow('create a new session');
});

test('a restart applies its spec, and one that is refused leaves the worker running', async () => {
  const { process: worker } = await hub.startSession('again');
  await expect(hub.api.session.restart.mutate({ id: 'again', spec: { provider: 'none' } })).rejects.toThrow(
    'not one of',
  );
  expect(isRunning(worker.pid)).toBe(true);
  const workspace = tempDir();
  expect((await hub.api.session.restart.mutate({ id: 'again', spec: { workspace } })).process.cwd).toBe(workspace);
});

test('a background process is not ended by a change while idle, nor after a run until a message needs the new worker', async () => {
  const reply = heldReply();
  const provider = await startProvider([
    call('spawn_process', { executable: 'sleep', arguments: ['600'] }),
    reply,
    'two',
  ]);
  const { process: worker } = await hub.startSession('serving', { baseUrl: provider.url, model: 'old' });
  await hub.api.session.setConfirmMode.mutate({ id: 'serving', mode: 'approve' });
  const running = await send('serving', 'serve');
  await until(() => provider.requests.length === 2);
  await update('serving', { model: 'new' });
  reply.release();
  await hub.outcome('serving', running);
  await expect(update('serving', { model: 'newer' })).rejects.toThrow('a background process is still running');
  expect(isRunning(worker.pid)).toBe(true);

  expect(await say('serving', 'next')).toBe('completed');
  expect([provider.requests.at(-1).body.model, isRunning(worker.pid)]).toEqual(['new', false]);
});

test('a workspace written with ~ in the file is the same folder to the hub and to the worker', async () => {
  const home = tempDir();
  writeFile(join(home, 'project/note'), 'found at home');
  const provider = await startProvider([call('read_text', { path: 'note' }), 'done']);
  await using own = await startHub({ env: { HOME: home } });
  await own.startSession('s', { baseUrl: provider.url, model: 'm' });
  const path = inSession(own, 's', 'config/config.yaml');
  writeFile(path, readFileSync(path, 'utf8').replace('workspace: ""', 'workspace: ~/project'));
  expect((await own.api.session.restart.mutate({ id: 's' })).process.cwd).toBe(join(home, 'project'));
  await own.outcome('s', (await own.api.session.send.mutate({ id: 's', text: 'Read it.' })).requestId);
  expect(heard(provider)).toContain('found at home');
});
