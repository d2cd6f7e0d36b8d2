import { Database } from 'bun:sqlite';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BINARY, run } from '../support/binary.ts';
import { until } from '../support/hub.ts';
import { releasedBinary } from '../support/released.ts';
import { commandCall, textContent } from '../support/scripted-worker.ts';
import { expectNoSubagents, Member, rest, startFamilyHub } from './support.ts';

function rowsIn(hub, table) {
  using db = new Database(join(hub.dataDir, 'hub.db'), { readonly: true });
  return db.query(`SELECT count(*) AS held FROM ${table}`).get().held;
}

async function lookAround(parent, child, output = 'marigold in the result') {
  const { request_id } = await parent.tell(child, 'Look around.');
  child.admit(await child.next('message'));
  const call = commandCall('ls');
  child.respond('Looking.', { reasoning: textContent('a thought')[0], invokes: [call] });
  child.emit('tool_calls', [call]);
  child.emit('tool_results', [{ query: call, output: textContent(output)[0] }]);
  child.respond('A fern.', { index: 1 });
  child.finish();
  await child.hub.outcome(child.id, request_id);
}

const answersOf = ({ conversation }) =>
  conversation.turns.flatMap(({ steps }) => steps.map(({ content }) => content[0].raw));

test('a stopped child frees its quota and folder, and its whole transcript stays, also after a restart', async () => {
  await using hub = await startFamilyHub({ subagents: { maxChildren: 1, maxLive: 1 } });
  const parent = await Member.start(hub, 'lead');
  const child = await parent.beget();
  const { id } = child;
  await lookAround(parent, child);
  await parent.tell(child, 'Under way.');
  child.admit(await child.next('message'));
  await parent.tell(child, 'Never sent.');
  expect(await hub.api.session.stop.mutate({ id })).toMatchObject({ ok: true });
  await expectNoSubagents(hub);
  expect(await parent.receive(child)).toMatchObject({ lifecycle: 'stopped', conversation: null });
  expect(rowsIn(hub, 'primary_entries')).toBe(0);
  expect(await parent.fork()).toMatchObject({ lifecycle: 'preparing' });
  await hub.api.session.kill.mutate({ id: 'lead' });
  await hub.kill();
  await hub.start();

  const kept = await hub.session(id);
  expect(kept).toMatchObject({ status: 'stopped', parent: { sessionId: 'lead', lifecycle: 'stopped' } });
  expect(kept.requests.map(({ state }) => state)).toEqual(['finished', 'finished', 'rejected']);
  expect((await hub.api.session.export.query({ id })).text).toMatch(/Look around[\s\S]*marigold in the result/);
  expect(JSON.stringify(await hub.entries(id))).toContain('a thought');
  await until(async () => (await hub.api.session.search.query({ query: 'marigold', sessionId: id })).hits.length);

  const entries = await hub.entries(id);
  for (const end of ['stop', 'kill'])
    expect(await hub.api.session[end].mutate({ id })).toMatchObject({ ok: true, how: 'already-exited' });
  await expect(child.connect()).rejects.toThrow('404');
  await expect(hub.api.terminal.create.mutate({ sessionId: id })).rejects.toThrow('has stopped');
  await Promise.all(['logs', 'snapshot', 'usage'].map((name) => hub.api.session[name].query({ id })));
  expect([await hub.entries(id), existsSync(child.directory)]).toEqual([entries, false]);
  expect((await rest(hub, 'sessions')).sessions.map((each) => each.session_id)).toEqual(['lead']);
  expect(await rest(hub, `sessions/${id}`)).toMatchObject({ status: 404, error: 'unknown_session' });

  const sessions = async (...args) => (await run(['sessions', '--data-dir', hub.dataDir, ...args])).stdout;
  expect((await sessions()) + (await sessions('--json'))).not.toContain(id);
  expect(await sessions('--all')).toContain(id);
  expect(await sessions('lead')).toMatch(new RegExp(`subagent +${id} +stopped +Look around.`));
});

test("long tool results take none of the room of what the parent reads, before or after the hub's crash", async () => {
  await using hub = await startFamilyHub({ subagents: { conversationBytes: 8192 } });
  const parent = await Member.start(hub, 'lead');
  const child = await parent.beget();
  for (const _ of [1, 2]) await lookAround(parent, child, 'x'.repeat(100_000));
  const shown = await parent.receive(child);
  expect([answersOf(shown), shown.conversation.truncated]).toEqual([
    ['Looking.', 'A fern.', 'Looking.', 'A fern.'],
    false,
  ]);
  await hub.kill();
  await hub.start();
  await parent.connect();
  expect((await parent.receive(child)).conversation).toEqual(shown.conversation);
});

test("deleting a parent deletes its family's logs and no others, even if a kill cuts that short", async () => {
  await using hub = await startFamilyHub();
  const [parent, other] = [await Member.start(hub, 'lead'), await Member.start(hub, 'other')];
  const [child, spared] = [await (await parent.beget()).work(), await other.beget()];
  const grandchild = await (await child.beget()).work();
  for (let index = 0; index < 20_000; index++) grandchild.emit('persisted');
  grandchild.finish();
  await hub.session(grandchild.id, (session) => !session.activeRunId);
  await Promise.all(['lead', 'other'].map((id) => hub.api.session.stop.mutate({ id })));
  const remaining = (await hub.entries('other')).length + (await hub.entries(spared.id)).length;

  hub.api.session.delete.mutate({ id: 'lead' }).catch(() => {});
  await until(() => !existsSync(parent.directory));
  await hub.kill();
  expect(rowsIn(hub, 'entries')).toBeGreaterThan(remaining);
  await hub.start();
  expect((await hub.api.session.list.query()).map(({ id }) => id)).toEqual(['other', spared.id]);
  expect(rowsIn(hub, 'entries')).toBe(remaining);
});

test('a child of the first release keeps its conversation, for its parent and once it is stopped', async () => {
  await using hub = await startFamilyHub({}, { binary: releasedBinary() });
  const parent = await Member.start(hub, 'lead');
  const child = await parent.beget();
  await lookAround(parent, child);
  const { conversation } = await parent.receive(child);
  await hub.kill();
  await hub.start([], { binary: BINARY });
  await Promise.all([parent.connect(), child.connect()]);
  expect((await parent.receive(child)).conversation).toEqual(conversation);
  await lookAround(parent, child);
  expect(answersOf(await parent.receive(child))).toHaveLength(4);
  await hub.api.session.stop.mutate({ id: 'lead' });
  expect((await hub.api.session.export.query({ id: child.id })).text).toMatch(/A fern[\s\S]*marigold[\s\S]*A fern/);
});
