import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { until } from '../support/hub.ts';
import { expectNoSubagents, Member, rest, startFamilyHub, startInShakyEngine } from './support.ts';

let hub;
beforeAll(async () => {
  hub = await startFamilyHub({ subagents: { maxLive: 2 } });
});
afterAll(() => hub[Symbol.asyncDispose]());

const recoveryOf = ({ id }) => rest(hub, `sessions/${id}/recovery`);
const pendingAfter = (child, attempts) =>
  until(async () => {
    const recovery = await recoveryOf(child);
    return recovery.cleanup_attempts === attempts && recovery;
  });

test('a child that is not proven dead keeps its folder and quota through three attempts, then waits for the operator', async () => {
  const { parent, answerFor } = await startInShakyEngine(hub, 'shaky');
  const child = await (await parent.beget()).work();
  const grandchild = await child.beget();
  answerFor(grandchild, 'unreachable');
  await parent.send(child, { operation: 'stop' });
  const first = await pendingAfter(grandchild, 1);
  expect(first).toEqual({
    ...{ status: 200, session_id: grandchild.id, lifecycle_id: expect.any(String), lifecycle: 'cleanup-pending' },
    ...{ uncertain_start: false, termination_confirmed: false, cleanup_attempts: 1, max_cleanup_attempts: 3 },
    ...{ automatic_retry: true, retry_at: expect.any(String), reason: 'its container is not proven dead' },
  });
  expect((await pendingAfter(child, 1)).reason).toMatch(/its own subagents/);
  expect(await parent.receive(child)).toMatchObject({ lifecycle: 'cleanup-pending', health: 'degraded' });
  expect(await parent.fork()).toBe('limit_exceeded');

  await hub.kill();
  await hub.start();
  expect(await pendingAfter(grandchild, 3)).toMatchObject({ automatic_retry: false, retry_at: null });
  expect(existsSync(grandchild.directory)).toBe(true);

  expect(await hub.api.session.stop.mutate({ id: 'shaky' })).toMatchObject({ ok: true });
  expect(await rest(hub, 'sessions/shaky/start', {})).toMatchObject({
    status: 500,
    message: expect.stringContaining(child.id),
  });
  await expect(hub.api.session.delete.mutate({ id: 'shaky' })).rejects.toThrow(/recover it first/);
  await Member.start(hub, 'unrelated');

  const recover = (action, lifecycle_id = first.lifecycle_id) =>
    rest(hub, `sessions/${grandchild.id}/recover`, { action, lifecycle_id });
  const conflict = { status: 409, error: 'recovery_conflict' };
  expect(await recover('forget')).toMatchObject(conflict);
  expect(await recover('retry', 'stale')).toMatchObject(conflict);
  expect(await recover('retry')).toMatchObject({ status: 409, ok: false, how: 'stop-failed' });
  expect(await recoveryOf(grandchild)).toMatchObject({ cleanup_attempts: 1, automatic_retry: true });
  answerFor(grandchild, 'running');
  expect(await recover('confirm-terminated')).toMatchObject(conflict);
  answerFor(grandchild, 'unreachable');
  expect(await recover('confirm-terminated')).toMatchObject({
    ...{ status: 200, ok: true, how: 'termination-confirmed', forced: false },
    session: { session_id: grandchild.id, subagent: { lifecycle: 'stopped' } },
  });
  await expectNoSubagents(hub);
  expect(await rest(hub, 'sessions/shaky/start', {})).toMatchObject({ status: 200 });
});

test('a pending child is removed as soon as its engine says that it has ended', async () => {
  const { parent, answerFor } = await startInShakyEngine(hub, 'returning');
  const child = await parent.beget();
  const { lifecycle_id } = await recoveryOf(child);
  const early = await rest(hub, `sessions/${child.id}/recover`, { action: 'retry', lifecycle_id });
  expect(early).toMatchObject({ status: 409, error: 'recovery_conflict' });
  expect(await rest(hub, 'sessions/returning/recovery')).toMatchObject({ status: 400, error: 'invalid_recovery' });
  answerFor(child, 'unreachable');
  expect(await hub.api.session.stop.mutate({ id: child.id })).toMatchObject({ ok: false });
  expect(await rest(hub, `sessions/${child.id}/subagent-policy`, { policy: 'approve' })).toMatchObject({ status: 400 });
  answerFor(child, 'truthful');
  await expectNoSubagents(hub);
});

test("the original hub's folders block nothing, and go only once their process is proven dead", async () => {
  const survivor = spawn('sleep', ['600']);
  onTestFinished(() => survivor.kill());
  const startTime = readFileSync(`/proc/${survivor.pid}/stat`, 'utf8').split(' ')[21];
  const leave = (files) => {
    const folder = join(hub.dataDir, 'subagents', `subagent-${crypto.randomUUID()}`);
    mkdirSync(join(folder, files ? 'logs' : 'config'), { recursive: true });
    if (files?.metadata) writeFileSync(join(folder, 'metadata.json'), files.metadata);
    return folder;
  };
  const withProcess = (fields) => leave({ metadata: JSON.stringify({ process: { pid: survivor.pid, ...fields } }) });
  const dead = [
    leave(),
    withProcess({ pid_start_time: '1' }),
    leave({ metadata: '{"process":null,"subagent":{"lifecycle":"preparing"}}' }),
  ];
  const alive = withProcess({ pid_start_time: startTime });
  const unproven = [
    leave({}),
    leave({ metadata: '{"process":' }),
    withProcess({ pid_start_time: null }),
    withProcess({ pid_start_time: '1', command: 'docker', docker_management: { name: 'w' } }),
  ];
  await hub.stop();
  await hub.start();
  await expect.poll(() => [alive, ...unproven].every((folder) => hub.process.stdout.includes(folder))).toBe(true);
  expect(dead.filter((folder) => existsSync(folder))).toEqual([]);
  expect(await rest(hub, 'subagents/recovery')).toMatchObject({
    blocked: false,
    reason: expect.stringContaining(`pid ${survivor.pid}`),
  });
  const parent = await Member.start(hub, 'unhindered');
  await parent.beget();
  await parent.beget();

  survivor.kill();
  await once(survivor, 'exit');
  const { leftovers } = await hub.api.subagent.inspect.mutate();
  expect(leftovers.map(({ path }) => path).sort()).toEqual(unproven.sort());
  expect([alive, ...unproven].filter((folder) => existsSync(folder))).toEqual(unproven);
  for (const folder of unproven) rmSync(folder, { recursive: true });
  await hub.api.session.kill.mutate({ id: 'unhindered' });
  await expectNoSubagents(hub);
});

test('a linked subagents folder stops forks, and nothing else', async () => {
  const root = join(hub.dataDir, 'subagents');
  mkdirSync(root, { recursive: true });
  renameSync(root, `${root}-elsewhere`);
  symlinkSync(`${root}-elsewhere`, root);
  const parent = await Member.start(hub, 'linked');
  expect(await parent.fork()).toBe('recovery_required');
  expect(await rest(hub, 'subagents/recovery')).toMatchObject({ blocked: true, reason: expect.stringContaining(root) });
  rmSync(root);
  expect(await parent.fork()).toMatchObject({ lifecycle: 'preparing' });
});
