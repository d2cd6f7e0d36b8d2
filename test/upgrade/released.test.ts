/** What the first release stored, and the workers that it left running, under this hub. */
import { Database } from 'bun:sqlite';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createAgent, queueOf } from '../runs/support.ts';
import { BINARY } from '../support/binary.ts';
import { startHub, until } from '../support/hub.ts';
import { releasedBinary } from '../support/released.ts';
import { call, command, status } from '../worker/support/provider.ts';

async function startReleased(id, script) {
  const hub = await startHub({ binary: releasedBinary() });
  const agent = await createAgent(hub, id, script);
  await hub.api.session.setConfirmMode.mutate({ id, mode: 'ask' });
  await hub.api.session.start.mutate({ id });
  return { hub, agent };
}

async function everything(hub, id) {
  const { session, approval, plan } = hub.api;
  const search = await until(async () => {
    const found = await session.search.query({ query: 'marigold' });
    return !found.indexing && found;
  });
  const { createdAt, spec, confirmMode, stats } = await hub.session(id);
  return {
    session: { createdAt, spec, confirmMode, stats },
    entries: await hub.entries(id),
    plan: await plan.get.query({ id }),
    rules: await approval.rules.query(),
    audit: await approval.audit.query(),
    usage: await session.usage.query({ id }),
    conversation: (await session.snapshot.query({ id })).state,
    // The first release did not say which call a hit is in.
    search: { ...search, hits: search.hits.map(({ callId: _, ...hit }) => hit) },
  };
}

test('a data directory of the first release opens whole, and its conversations go on', async () => {
  const plan = call('plan', { operation: 'replace', markdown: '- [ ] water the marigold' });
  const script = [plan, command('echo marigold'), 'The marigold is fine.', status(400, 'no more'), 'Still here.'];
  const started = await startReleased('garden', script);
  await using hub = started.hub;
  const { agent } = started;
  await hub.api.session.create.mutate({ id: 'unstarted' });
  await hub.api.approval.addRule.mutate({ effect: 'deny', tool: 'run_command', commandPrefix: 'git push' });
  await hub.api.approval.addRule.mutate({
    effect: 'allow',
    tool: 'run_command',
    commandPrefix: 'ls',
    sessionId: 'garden',
  });
  const first = await agent.send('How is\nthe marigold?');
  await hub.api.approval.decide.mutate({ id: (await hub.approval('garden')).id, decision: 'approved' });
  await hub.outcome('garden', first);
  await hub.outcome('garden', await agent.send('And now?'));
  await hub.api.session.stop.mutate({ id: 'garden' });
  const before = await everything(hub, 'garden');
  expect([before.search.hits.length > 3, before.rules.length, before.plan.revision]).toEqual([true, 2, 1]);
  await hub.stop();
  {
    using db = new Database(join(hub.dataDir, 'hub.db'), { readonly: true });
    expect(db.query('PRAGMA user_version').get().user_version).toBe(1);
  }

  await hub.start([], { binary: BINARY });
  expect(await everything(hub, 'garden')).toEqual(before);
  expect(await hub.session('unstarted')).toMatchObject({ status: 'asleep', title: null, requests: [] });
  expect(await hub.session('garden')).toMatchObject({
    title: 'How is the marigold?',
    status: 'asleep',
    requests: [
      { requestId: first, state: 'finished', status: 'completed' },
      { state: 'finished', status: 'failed', detail: expect.stringContaining('no more') },
    ],
  });
  await agent.inState(await agent.send('Once more.'), 'finished');
  // The second message got no reply, so it goes to the model together with the third.
  expect(agent.heard()).toEqual(['How is\nthe marigold?', 'And now?\n\nOnce more.']);
});

test('a worker of the first release is taken over with its open approval and the message that waits in it', async () => {
  const started = await startReleased('s', [command('echo ran >> proof'), 'One.', 'Two.', 'Three.']);
  await using hub = started.hub;
  const { agent } = started;
  await agent.send('one');
  await agent.send('two');
  await hub.approval('s');
  const { pid } = (await hub.session('s')).process;
  await hub.kill();

  await hub.start([], { binary: BINARY });
  const { id } = await hub.approval('s');
  const queue = queueOf(hub, 's');
  const third = await queue.send('three', { delivery: 'steer' });
  await hub.api.approval.decide.mutate({ id, decision: 'approved' });
  await queue.inState(third, 'finished');
  const session = await hub.session('s');
  expect(session.process.pid).toBe(pid);
  expect(session.requests.map(({ status }) => status)).toEqual(['completed', 'completed', 'completed']);
  expect([agent.read('proof'), agent.heard()]).toEqual(['ran\n', ['one', 'two', 'three']]);
  expect((await hub.entries('s')).filter(({ kind, event }) => kind === 'gap' || event === 'error')).toEqual([]);
});
