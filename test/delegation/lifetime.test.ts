import { Database } from 'bun:sqlite';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { isRunning } from '../support/hub.ts';
import { childrenIn, expectNoSubagents, IDLE, Member, startFamilyHub } from './support.ts';

let hub;
beforeAll(async () => {
  const program = `[ -e "$(dirname "$0")/broken" ] && { echo "no such model"; exit 3; }\n${IDLE}`;
  hub = await startFamilyHub({ program, subagents: { maxLive: 3 } });
});
afterAll(() => hub[Symbol.asyncDispose]());

/** Uses up the hub's whole quota, so each family also shows that the last one gave it back. */
async function family(id) {
  const parent = await Member.start(hub, id);
  const child = await (await parent.beget()).work();
  const sibling = await parent.beget();
  return { parent, child, sibling, grandchild: await (await child.beget()).work() };
}

async function end(id) {
  await hub.api.session.kill.mutate({ id });
  await expectNoSubagents(hub);
}

/** Puts the stored record in the state that a hub killed at some moment would have left. */
function rewriteRecord(id, edit) {
  using db = new Database(join(hub.dataDir, 'hub.db'));
  const record = JSON.parse(db.query('SELECT record FROM sessions WHERE id = ?').get(id).record);
  edit(record);
  db.query('UPDATE sessions SET record = ? WHERE id = ?').run(JSON.stringify(record), id);
}

describe('a family ends with its parent', () => {
  const endings = {
    stopped: ({ id }) => hub.api.session.stop.mutate({ id }),
    restarted: ({ id }) => hub.api.session.restart.mutate({ id }),
    'force-killed': ({ id }) => hub.api.session.kill.mutate({ id }),
    crashed: (parent) => parent.die(),
    replaced(parent) {
      Object.assign(parent, { workerId: 'successor', sequence: 0 });
      parent.status('ready');
    },
  };
  test.each(Object.keys(endings))('when that is %s', async (how) => {
    const { parent } = await family(how);
    await endings[how](parent);
    await expectNoSubagents(hub);
  });

  test('all are frozen at once, then stopped from the leaves up', async () => {
    const { parent, child, sibling, grandchild } = await family('ordered');
    const prompt = await child.confirm();
    await hub.approval(child.id);
    grandchild.obeys = false;
    const stopping = hub.api.session.stop.mutate({ id: 'ordered' });
    await grandchild.next('shutdown');
    expect(await prompt.closed).toBe(1001);
    expect([await parent.fork(), await child.fork()]).toEqual(['unauthorized', 'unauthorized']);
    await expect.poll(() => isRunning(sibling.pid)).toBe(false);
    expect([isRunning(parent.pid), isRunning(child.pid), existsSync(grandchild.directory)]).toEqual([true, true, true]);
    grandchild.die();
    expect(await stopping).toEqual({ ok: true, how: 'shutdown-signal', forced: false });
    expect(await childrenIn(hub)).toEqual([]);
  });

  test('but not with its run or its socket', async () => {
    const { parent, child } = await family('patient');
    parent.finish({ status: 'cancelled' });
    await parent.disconnect();
    await hub.session('patient', (session) => !session.connected);
    await (await parent.connect()).work();
    expect(await parent.tell(child, 'still there?')).toMatchObject({ state: 'sent' });
    expect(await childrenIn(hub)).toHaveLength(3);
    await end('patient');
  });
});

describe('a child', () => {
  test.each(['crashes', 'is stopped by the operator', 'is killed by the operator'])(
    'that %s takes its descendants along, and spares its sibling',
    async (how) => {
      const { parent, child, sibling } = await family(how.replaceAll(' ', '-'));
      if (how === 'crashes') child.die();
      else
        expect(await hub.api.session[how.includes('killed') ? 'kill' : 'stop'].mutate({ id: child.id })).toMatchObject({
          ok: true,
        });
      const { error } = await parent.sees(child, ({ lifecycle }) => lifecycle === 'stopped');
      expect(error).toEqual(how === 'crashes' ? expect.stringContaining('SIGKILL') : null);
      expect((await childrenIn(hub)).map(({ id }) => id)).toEqual([sibling.id]);
      await end(parent.id);
    },
  );

  test('that fails to start tells its parent why', async () => {
    const parent = await Member.start(hub, 'broken');
    writeFileSync(join(hub.dataDir, 'broken'), '');
    const child = { id: (await parent.fork()).subagent_id };
    const { error } = await parent.sees(child, ({ lifecycle }) => lifecycle === 'stopped');
    rmSync(join(hub.dataDir, 'broken'));
    expect(error).toMatch(/code 3.*no such model/);
    await expectNoSubagents(hub);
  });

  test('that never reports is stopped at its deadline, and is forgotten after receiptTtlMs', async () => {
    await using strict = await startFamilyHub({ subagents: { startupTimeoutMs: 200, receiptTtlMs: 4000 } });
    const parent = await Member.start(strict, 'waiting');
    const child = { id: (await parent.fork({ request_id: 'r' })).subagent_id };
    expect((await parent.sees(child, ({ error }) => error)).error).toMatch(/within 200 ms/);
    await expectNoSubagents(strict);
    await expect.poll(() => parent.receive(child), { interval: 200 }).toBe('unauthorized');
    expect((await parent.fork({ request_id: 'r' })).subagent_id).not.toBe(child.id);
  });
});

describe('when the hub goes', () => {
  test.each(['kill -9', '--keep-workers'])('by %s, families keep receipts, policy and replay position', async (how) => {
    if (how === '--keep-workers') await hub.stop().then(() => hub.start([how]));
    const { parent, child, sibling, grandchild } = await family(how.replace(/\W/g, ''));
    await hub.api.session.setConfirmMode.mutate({ id: sibling.id, mode: 'deny' });
    const sent = await parent.tell(sibling, 'Count.', { request_id: 'r' });
    sibling.admit(await sibling.next('message'));
    sibling.respond('One.');
    sibling.emit('tool_calls', []);
    await hub.session(sibling.id, (session) => session.lastEvent.name === 'tool_calls');
    await parent.receive(sibling);
    const { sequence } = sibling;

    await (how === 'kill -9' ? hub.kill() : hub.stop());
    await hub.start();
    await parent.connect();
    expect(await parent.receive(sibling)).toMatchObject({
      policy: 'deny',
      lifecycle: 'ready',
      requests: [{ state: 'unknown' }],
    });
    for (const member of [child, sibling, grandchild]) await member.connect();
    expect(sibling.received[0].data).toMatchObject({ worker_id: sibling.workerId, sequence });
    expect(await parent.tell(sibling, 'Count.', { request_id: 'r' })).toEqual({
      ...sent,
      state: 'unknown',
      replayed: true,
    });
    expect(await parent.fork()).toBe('limit_exceeded');
    sibling.respond('Two.', { index: 1 });
    sibling.finish();
    const { conversation } = await parent.sees(sibling, ({ requests }) => requests[0].state === 'finished');
    expect(conversation.turns[0].steps.map((step) => step.content[0].raw)).toEqual(['One.', 'Two.']);
    expect(await child.tell(grandchild, 'And you?')).toMatchObject({ state: 'sent' });
    await end(parent.id);
  });

  test('by a clean exit, it takes them along', async () => {
    const { parent, ...children } = await family('clean');
    await hub.stop();
    expect(Object.values(children).filter((each) => isRunning(each.pid) || existsSync(each.directory))).toEqual([]);
    await hub.start();
    await expectNoSubagents(hub);
  });

  test('the next one cleans up after a parent or child that died meanwhile', async () => {
    const { parent, child, sibling } = await family('orphans');
    await hub.kill();
    child.die();
    await hub.start();
    await expect.poll(async () => (await childrenIn(hub)).map(({ id }) => id)).toEqual([sibling.id]);
    await hub.kill();
    parent.die();
    await hub.start();
    await expectNoSubagents(hub);
  });

  test('in the middle of a stop, the next one finishes it', async () => {
    const { parent, grandchild } = await family('halfway');
    grandchild.obeys = false;
    hub.api.session.stop.mutate({ id: 'halfway' }).catch(() => {});
    await grandchild.next('shutdown');
    await hub.kill();
    await hub.start();
    await expectNoSubagents(hub);
    await expect.poll(() => isRunning(parent.pid)).toBe(false);
  });

  test('in the middle of a fork, the next one starts, finds or drops the child', async () => {
    const parent = await Member.start(hub, 'forking');
    const [unstarted, spawned, unspawned] = [await parent.beget(), await parent.beget(), await parent.beget()];
    await hub.kill();
    unstarted.die();
    unspawned.die();
    rewriteRecord(unstarted.id, (record) =>
      Object.assign(record, { process: null }, { parent: { ...record.parent, lifecycle: 'preparing' } }),
    );
    for (const { id } of [spawned, unspawned]) {
      rewriteRecord(id, (record) => {
        Object.assign(record.process.ref.host, { pid: null, pidStartTime: null });
        record.process.state = 'starting';
        record.parent.lifecycle = 'starting';
      });
    }
    await hub.start();
    await Member.attach(hub, unstarted.id);
    await spawned.connect();
    expect(await hub.session(spawned.id)).toMatchObject({
      parent: { lifecycle: 'ready' },
      process: { state: 'running', pid: spawned.pid },
    });
    await expect.poll(async () => (await childrenIn(hub)).map(({ id }) => id)).toEqual([unstarted.id, spawned.id]);
    await end('forking');
  });
});
