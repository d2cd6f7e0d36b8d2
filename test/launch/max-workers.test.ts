import { expect, test } from 'vitest';
import { createAgent, gate } from '../runs/support.ts';
import { launch } from '../support/binary.ts';
import { startHub, until } from '../support/hub.ts';
import { call } from '../worker/support/provider.ts';

const positions = async (hub) =>
  Object.fromEntries(
    (await hub.api.session.list.query()).map(({ id, waitingForWorker }) => [id, waitingForWorker?.position]),
  );

/** The most workers that the logs show to have run at once. */
async function mostAtOnce(hub, ids) {
  const entries = (await Promise.all(ids.map((id) => hub.entries(id)))).flat().sort((a, b) => a.cursor - b.cursor);
  const steps = entries
    .filter(({ kind }) => kind === 'process')
    .map(({ state }) => ({ running: 1, stopped: -1 })[state] ?? 0);
  return Math.max(...steps.map((_, at) => steps.slice(0, at + 1).reduce((sum, step) => sum + step)));
}

test('sessions wait in the order of their messages, also after a crash, and an idle worker gives way', async () => {
  await using hub = await startHub({ settings: { limits: { maxWorkers: 1 } } });
  const busy = await createAgent(hub, 'busy', [gate(), 'done']);
  const order = [];
  const agents = {};
  for (const id of ['a', 'b', 'c', 'd']) agents[id] = await createAgent(hub, id, [() => order.push(id) && 'done']);
  await busy.send('work');
  await busy.atGate();
  const sent = {};
  for (const id of ['d', 'c', 'b', 'a']) sent[id] = await agents[id].send('later');
  await expect.poll(() => positions(hub)).toEqual({ d: 1, c: 2, b: 3, a: 4 });
  expect(await hub.session('a')).toMatchObject({ status: 'starting', process: null, waitingForWorker: { limit: 1 } });
  await hub.entry('a', ({ message }) => message?.includes('limits.maxWorkers'));

  await hub.api.session.stop.mutate({ id: 'c' });
  await hub.api.session.withdraw.mutate({ id: 'b', requestId: sent.b });
  await expect.poll(() => positions(hub)).toEqual({ d: 1, a: 2 });
  await hub.kill();
  await hub.start();
  await expect.poll(() => positions(hub)).toEqual({ d: 1, a: 2 });
  await hub.api.session.start.mutate({ id: 'c' });
  await expect.poll(() => positions(hub)).toEqual({ d: 1, c: 2, a: 3 });

  busy.openGate();
  await agents.a.inState(sent.a, 'finished');
  expect(order).toEqual(['d', 'c', 'a']);
  expect(await mostAtOnce(hub, ['busy', 'a', 'b', 'c', 'd'])).toBe(1);
  expect((await hub.session('busy')).status).toBe('asleep');
});

test('a restart keeps its place, a waiting session can be deleted, and a subagent is refused a place', async () => {
  await using hub = await startHub({ settings: { limits: { maxWorkers: 1 }, worker: { sleepAfterMs: 0 } } });
  const first = await createAgent(hub, 'first', [call('subagent_fork'), 'done']);
  await first.inState(await first.send('delegate'), 'finished');
  expect(first.provider.requests.at(-1).body.messages.at(-1).content).toContain('the hub allows 1 workers');
  for (const id of ['gone', 'next']) {
    await hub.api.session.create.mutate({ id });
    await hub.api.session.start.mutate({ id });
  }
  await hub.api.session.restart.mutate({ id: 'first' });
  await hub.api.session.delete.mutate({ id: 'gone' });
  await expect.poll(() => positions(hub)).toEqual({ next: 1 });
  await hub.api.session.stop.mutate({ id: 'first' });
  await hub.session('next', ({ worker }) => worker);
});

test('send, wait and sessions say that a session waits in line', async () => {
  await using hub = await startHub({ settings: { limits: { maxWorkers: 1 } } });
  const busy = await createAgent(hub, 'busy', [gate(), 'done']);
  await createAgent(hub, 'next', ['done']);
  await busy.send('work');
  await busy.atGate();
  const start = (...args) => launch([...args, '--data-dir', hub.dataDir]);
  const line = 'waiting for a free agent, as number 1 in line: the hub runs 1 at a time';
  await using send = start('send', 'next', 'later');
  await hub.session('next', ({ waitingForWorker }) => waitingForWorker);
  await using wait = start('wait', 'next');
  expect((await start('sessions', 'next').exited).stdout).toContain(line);
  await until(() => [send, wait].every(({ stderr }) => stderr.includes(line)));
  busy.openGate();
  for (const { exited } of [send, wait]) expect(await exited).toMatchObject({ code: 0, stdout: 'done\n' });
});
