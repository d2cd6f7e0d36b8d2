import { spawn } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startHub, until } from '../support/hub.ts';
import { descriptorCount, residentMb } from '../support/resources.ts';
import { dial, ScriptedWorker } from '../support/scripted-worker.ts';

/** Sends events as fast as its socket takes them, for a bounded time. */
const FLOODER = `
  const socket = new WebSocket(process.argv[1]);
  socket.onopen = async () => {
    for (let sequence = 1, end = Date.now() + 60000; Date.now() < end; sequence++) {
      const ids = { session_id: 'flood', worker_id: 'w', request_id: '', run_id: '', sequence };
      socket.send(JSON.stringify({ type: 'event', event: 'tick', ...ids, data: { padding: 'x'.repeat(200) } }));
      while (socket.bufferedAmount > 4e6) await Bun.sleep(1);
    }
  };`;

test('beside a flood of events and a subscriber that never reads, another session is served from start to end', async () => {
  await using hub = await startHub();
  const { pid } = hub.process.child;
  const { endpoints } = await ScriptedWorker.create(hub, 'flood', { connect: false });
  const deaf = await dial(`${hub.url.replace('http', 'ws')}trpc?token=${hub.token}`);
  deaf.socket.send(
    JSON.stringify({ id: 1, method: 'subscription', params: { path: 'session.onEvents', input: { id: 'flood' } } }),
  );
  deaf.socket.pause();
  const flooder = spawn(process.execPath, ['-e', FLOODER, endpoints.events], { stdio: 'ignore' });
  onTestFinished(() => flooder.kill('SIGKILL'));
  await hub.session('flood', (session) => session.stats.events > 100_000);

  await hub.startSession('calm');
  const { requestId } = await hub.api.session.send.mutate({ id: 'calm', text: 'hello' });
  await hub.api.approval.decide.mutate({ id: (await hub.approval('calm')).id, decision: 'approved' });
  expect((await hub.outcome('calm', requestId)).status).toBe('completed');
  expect(await hub.session('flood')).toMatchObject({ connected: true, stats: { gaps: 0 } });
  expect(residentMb(pid)).toBeLessThan(250);
  flooder.kill('SIGKILL');
  deaf.socket.terminate();
});

test("a flood of output is cut down to the log's limit, and the hub holds none of it", async () => {
  const launcher = { kind: 'command', command: ['sh', '-c', 'yes | head -c 300000000; echo finished; sleep 600'] };
  await using hub = await startHub({ settings: { launcher, limits: { logBytes: 1_000_000 } } });
  await hub.api.session.create.mutate({ id: 'loud' });
  await hub.api.session.start.mutate({ id: 'loud' });
  await until(async () => (await hub.api.session.logs.query({ id: 'loud', limit: 1 })).lines[0] === 'finished');
  const logs = join(hub.dataDir, 'sessions/loud/logs');
  await expect
    .poll(() => readdirSync(logs).reduce((sum, name) => sum + statSync(join(logs, name)).size, 0))
    .toBeLessThanOrEqual(3_000_000);
  expect(residentMb(hub.process.child.pid)).toBeLessThan(150);
});

test('descriptors and memory return to their baseline after sockets of every kind are dropped', async () => {
  await using hub = await startHub();
  const { pid } = hub.process.child;
  const churn = async (name) => {
    const worker = await ScriptedWorker.create(hub, name);
    const client = await dial(`${hub.url.replace('http', 'ws')}trpc?token=${hub.token}`);
    for (const path of [
      'session.onEvents',
      'session.onStream',
      'session.onLogs',
      'session.onChange',
      'approval.onChange',
    ]) {
      client.socket.send(JSON.stringify({ id: path, method: 'subscription', params: { path, input: { id: name } } }));
    }
    worker.admit();
    worker.emit('model_delta', { text: 'x'.repeat(1_000_000) });
    const confirmation = await worker.confirm();
    await hub.approval(name);
    for (const { socket } of [client, confirmation, worker]) socket.terminate();
    await hub.session(name, (session) => !session.connected);
    await hub.api.session.delete.mutate({ id: name });
  };
  for (let count = 0; count < 50; count++) await churn(`warm-${count}`);
  const baseline = { descriptors: descriptorCount(pid), memory: residentMb(pid) };
  // Holding on to one of these sessions would cost over a megabyte.
  for (let count = 0; count < 200; count++) await churn(`s-${count}`);
  await expect.poll(() => descriptorCount(pid)).toBeLessThanOrEqual(baseline.descriptors);
  await expect.poll(() => residentMb(pid)).toBeLessThan(baseline.memory + 40);
  expect(hub.process.stdout).not.toContain('unexpected');
});
