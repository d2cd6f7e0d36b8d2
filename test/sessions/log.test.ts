import { afterAll, beforeAll, expect, test } from 'vitest';
import { startHub, until } from '../support/hub.ts';
import { residentMb } from '../support/resources.ts';
import { dial, ScriptedWorker } from '../support/scripted-worker.ts';

let hub;
beforeAll(async () => {
  hub = await startHub({ settings: { limits: { transcriptEvents: 300, transcriptBytes: 1_000_000 } } });
});
afterAll(() => hub[Symbol.asyncDispose]());

async function emitTicks(on, worker, count, padding = '') {
  for (let n = 0; n < count; n++) worker.emit('tick', { padding });
  await until(async () => {
    const { entries } = await on.api.session.events.query({ id: worker.sessionId, limit: 1 });
    return entries[0].sequence === worker.sequence;
  });
}

function follow(on, id, lastEventId) {
  const seen = [];
  on.connect().session.onEvents.subscribe({ id, lastEventId }, { onData: ({ data }) => seen.push(...data.entries) });
  return seen;
}

test('pages are oldest first, default to the newest, and say what lies beyond them', async () => {
  const worker = await ScriptedWorker.create(hub, 'paged');
  await emitTicks(hub, worker, 700);
  const all = await hub.entries('paged');
  const page = (input) => hub.api.session.events.query({ id: 'paged', ...input });
  expect(all).toHaveLength(702);
  expect(await page({ limit: 5 })).toEqual({
    entries: all.slice(-5),
    hasOlder: true,
    hasNewer: false,
    latest: all.at(-1).cursor,
  });
  expect(await page({ before: all[3].cursor })).toMatchObject({
    entries: all.slice(0, 3),
    hasOlder: false,
    hasNewer: true,
  });
  expect((await page({ after: all[3].cursor, before: all[6].cursor })).entries).toEqual(all.slice(4, 6));
  expect(await page({ after: all.at(-1).cursor })).toMatchObject({ entries: [], hasOlder: true, hasNewer: false });
  expect((await page({ limit: 10_000 })).entries).toHaveLength(300);
});

test('a page is bounded in bytes, but always holds one entry', async () => {
  const worker = await ScriptedWorker.create(hub, 'heavy');
  await emitTicks(hub, worker, 5, 'x'.repeat(400_000));
  expect((await hub.api.session.events.query({ id: 'heavy' })).entries).toHaveLength(2);
  await emitTicks(hub, worker, 1, 'x'.repeat(1_500_000));
  expect((await hub.api.session.events.query({ id: 'heavy' })).entries).toHaveLength(1);
});

test('a subscription reads from its cursor, then follows, with nothing missed or repeated', async () => {
  const worker = await ScriptedWorker.create(hub, 'followed');
  await emitTicks(hub, worker, 1000);
  const from = (await hub.entries('followed'))[100].cursor;
  const seen = follow(hub, 'followed', String(from));
  await emitTicks(hub, worker, 3000);
  await until(() => seen.at(-1)?.sequence === worker.sequence);
  expect(seen).toEqual((await hub.entries('followed')).slice(101));
});

test('over HTTP, a subscription gives the same entries as an event stream', async () => {
  const worker = await ScriptedWorker.create(hub, 'sse');
  await emitTicks(hub, worker, 3);
  const stream = await fetch(`${hub.url}trpc/session.onEvents?token=${hub.token}&input={"id":"sse"}`);
  let text = '';
  for await (const chunk of stream.body.pipeThrough(new TextDecoderStream())) {
    text += chunk;
    if (/^id: \d+$/m.test(text)) break;
  }
  expect(JSON.parse(/^data: (\{"entries".*)$/m.exec(text)[1])).toEqual({ entries: await hub.entries('sse') });
});

test('a subscriber that stops reading is served from the database, not from a growing queue', async () => {
  await using own = await startHub();
  const worker = await ScriptedWorker.create(own, 'slow');
  const readers = await Promise.all(
    Array.from({ length: 6 }, () => dial(`${own.url.replace('http', 'ws')}trpc?token=${own.token}`)),
  );
  for (const reader of readers) {
    reader.socket.send(
      JSON.stringify({ id: 1, method: 'subscription', params: { path: 'session.onEvents', input: { id: 'slow' } } }),
    );
    await until(() => reader.received.length >= 2);
    reader.socket.pause();
  }
  // Queued for six readers, these 100 MB would be 600.
  for (let round = 0; round < 20; round++) await emitTicks(own, worker, 100, 'x'.repeat(50_000));
  expect(residentMb(own.process.child.pid)).toBeLessThan(400);

  const [reader, ...others] = readers;
  for (const other of others) other.socket.terminate();
  reader.socket.resume();
  const sequences = () =>
    reader.received.flatMap(({ result }) => result.data?.data.entries ?? []).flatMap((entry) => entry.sequence ?? []);
  await until(() => sequences().at(-1) === worker.sequence);
  expect(sequences()).toEqual(Array.from({ length: worker.sequence }, (_, index) => index + 1));
  reader.socket.terminate();
});

test('what a subscriber saw survives kill -9, and its subscription resumes by itself', async () => {
  await using own = await startHub();
  const worker = await ScriptedWorker.create(own, 'crash');
  const seen = follow(own, 'crash');
  for (let n = 0; n < 5000; n++) worker.emit('tick');
  await until(() => seen.length > 50);
  await own.kill();
  await own.start();
  await worker.connect();
  worker.sequence = (await worker.next('status')).sequence;
  worker.emit('after');
  await until(() => seen.at(-1).event === 'after');
  expect(seen).toEqual(await own.entries('crash'));
  expect((await own.session('crash')).stats).toMatchObject({ gaps: 0, duplicates: 0, events: worker.sequence });
});

test('a recreated session starts empty and reuses no cursor, even after a restart', async () => {
  await using own = await startHub();
  const worker = await ScriptedWorker.create(own, 'again');
  await worker.disconnect();
  const last = await own.entry('again', (entry) => entry.state === 'disconnected');
  await own.api.session.delete.mutate({ id: 'again' });
  await own.kill();
  await own.start();
  const next = await ScriptedWorker.create(own, 'again');
  const entries = await own.entries('again');
  expect(entries).toHaveLength(2);
  expect(entries[0].cursor).toBeGreaterThan(last.cursor);
  expect(next.endpoints.events).not.toBe(worker.endpoints.events);
});

test('the session list is followed as a whole, then as changes', async () => {
  await using own = await startHub();
  await own.api.session.create.mutate({ id: 'first', spec: { env: { SECRET: 'hunter2' } } });
  const changes = [];
  own.connect().session.onChange.subscribe(undefined, { onData: (change) => changes.push(change) });
  await until(() => changes.length === 1);
  expect(changes[0]).toMatchObject({ type: 'all', sessions: [{ id: 'first' }] });
  await own.api.session.create.mutate({ id: 'second' });
  await own.api.session.delete.mutate({ id: 'first' });
  await until(() => changes.some(({ removed }) => removed?.includes('first')));
  expect(changes.slice(1).flatMap(({ sessions }) => sessions.map(({ id }) => id))).toEqual(['second']);
  expect(JSON.stringify(changes)).not.toContain('hunter2');
});
