/** What people do while the faults go on. */
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isForRoom } from '../../../src/hub/runs/room.ts';
import { textOf } from '../../landing/support.ts';
import { ScriptedWorker } from '../../support/scripted-worker.ts';
import { numberOf, taskOfCall } from './model.ts';

/** The files that commands have written under `root`, by name. */
export function workIn(root) {
  const names = existsSync(join(root, 'work')) ? readdirSync(join(root, 'work')) : [];
  return Object.fromEntries(names.map((name) => [name, textOf(join(root, 'work', name))]));
}

async function work(client, id, messages) {
  for (let count = 0; count < messages; count++) await client.send(id);
  await client.waitFor(() => client.openIn(id).length === 0);
}

/** Sends without waiting for the answers, so that some messages queue and others steer. */
async function chatter(client, id) {
  await client.waitFor(() => client.openIn(id).length < 2);
  await client.send(id);
  // A pause for thought leaves the processor to the others.
  if (client.sent[id].length % 3 === 0) await sleep(400);
}

async function workAndSleep(client, id) {
  await work(client, id, 2);
  await client.waitFor(() => ['asleep', 'failed'].includes(client.view[id].status));
}

/** Whatever becomes of the undo, the redo must bring every file back. */
async function undoAndRedo(client, id) {
  const { to: checkpoint } = await client.insist(`review ${id}`, (api) => api.changes.list.query({ id }));
  const { path, state } = (await client.insist(`get ${id}`, (api) => api.session.get.query({ id }))).checkout;
  if (state !== 'ready') return;
  const before = workIn(path);
  const all = await client.insist(`checkpoints ${id}`, (api) => api.changes.checkpoints.query({ id }));
  const earlier = all.filter(({ reason }) => reason === 'before-run').at(-3) ?? all[0];
  await client.attempt(`restore ${id}`, (api) => api.changes.restore.mutate({ id, checkpoint: earlier.id }));
  await client.insist(`restore ${id}`, (api) => api.changes.restore.mutate({ id, checkpoint }));
  const after = workIn(path);
  const differing = Object.keys({ ...before, ...after }).filter((name) => before[name] !== after[name]);
  if (differing.length > 0) client.violations.push(`restore: the redo of ${id} did not bring back ${differing}`);
}

/** Lands until nothing is left to land. */
async function land(client, id) {
  for (;;) {
    const result = await client.insist(`land ${id}`, (api) =>
      api.changes.land.mutate({ id, check: 'test -e own.txt' }),
    );
    if (result.status === 'landed') return client.landed.push(result.commit);
    const { files } = await client.insist(`review ${id}`, (api) => api.changes.list.query({ id }));
    if (files.length === 0) return;
    client.refuse(`land ${id}: ${JSON.stringify(result)}`);
  }
}

async function decide(client) {
  for (const { id, call, state } of await client.insist('approvals', (api) => api.approval.list.query())) {
    if (state !== 'pending') continue;
    const task = taskOfCall(call);
    const decision = task && numberOf(task) % 5 !== 2 ? 'approved' : 'denied';
    if (decision === 'approved') client.approved.add(task);
    await client.attempt('decide', (api) => api.approval.decide.mutate({ id, decision }));
  }
}

/** A queue is held, and says why, when its worker cannot start or is killed early three times in a row. */
async function liftHolds(client) {
  for (const { id, hold } of Object.values(client.view)) {
    if (hold?.reason !== 'failed') continue;
    client.refuse(`hold ${id}: ${hold.message}`);
    // That one ends by itself.
    if (isForRoom(hold)) continue;
    // Bubblewrap reports a killed agent by this code, and so does a sandbox that has ended it.
    const isOurKill = client.hasKilledAgent && hold.message.includes('code 137');
    if (!isOurKill && !/SIGKILL|exit code is unknown|exited before it took/i.test(hold.message)) {
      client.violations.push(`messages: the queue of ${id} was held for no fault of the run: ${hold.message}`);
    }
    await client.attempt(`start ${id}`, (api) => api.session.start.mutate({ id }));
  }
}

/** A worker with no journal, which sends events without a pause. */
export async function startNoise(client) {
  const noisy = await ScriptedWorker.create(client.hub, 'noisy');
  client.follow('noisy');
  const stop = client.keepDoing(async () => {
    if (noisy.socket.readyState !== noisy.socket.OPEN) return noisy.connect().catch(() => {});
    for (let count = 0; count < 2; count++) noisy.emit('tick', { padding: 'x'.repeat(100) });
  });
  return () => stop().then(() => noisy.socket.terminate());
}

/** The result has everyone finish, with one more message each, and land what they have. */
export function startUsers(client) {
  const develop = (id) => async (turn) => {
    await work(client, id, 1 + (turn % 2));
    if (turn % 2 === (id === 'left' ? 0 : 1)) await undoAndRedo(client, id);
    await land(client, id);
  };
  const habits = {
    asking: () => chatter(client, 'asking'),
    sleepy: () => workAndSleep(client, 'sleepy'),
    left: develop('left'),
    right: develop('right'),
    agent: () => chatter(client, 'agent'),
  };
  client.keepDoing(() => decide(client));
  client.keepDoing(() => liftHolds(client));
  const stops = Object.entries(habits).map(([id, habit]) => [id, client.keepDoing(habit)]);
  const finish = async ([id, stop]) => {
    await stop();
    await client.send(id);
    await work(client, id, 0);
    if (client.view[id].checkout) await land(client, id);
  };
  return () => Promise.all(stops.map(finish));
}
