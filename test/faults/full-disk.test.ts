import { rmSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { until } from '../support/hub.ts';
import { commandCall, ScriptedWorker } from '../support/scripted-worker.ts';
import { startHubOnSmallDisk } from '../support/small-disk.ts';

test('a full disk is reported, approves nothing, loses nothing, and is over when space returns', async () => {
  await using hub = await startHubOnSmallDisk();
  const ballast = `/proc/${hub.process.child.pid}/root${hub.dataDir}/ballast`;
  const health = async () => (await fetch(`${hub.url}healthz`)).status;
  const metrics = async () => (await fetch(`${hub.url}metrics?token=${hub.token}`)).text();

  const worker = await ScriptedWorker.create(hub, 's');
  const early = await worker.confirm(commandCall('asked before'));
  const approval = await hub.approval('s');
  const seen = [];
  hub.connect().session.onEvents.subscribe({ id: 's' }, { onData: ({ data }) => seen.push(...data.entries) });
  await until(() => seen.length === 3);
  expect(() => writeFileSync(ballast, Buffer.alloc(9_000_000))).toThrow('ENOSPC');

  for (let count = 0; count < 50; count++) worker.emit('tick', { padding: 'x'.repeat(10_000) });
  await until(async () => (await health()) === 503);
  expect((await hub.api.hub.info.query()).storageError).toContain('full');
  expect(await metrics()).toContain('\nsimplex_storage_failing 1\n');
  await expect(hub.api.approval.decide.mutate({ id: approval.id, decision: 'approved' })).rejects.toThrow('was denied');
  expect((await early.answer()).decision).toBe('denied');
  expect((await (await worker.confirm(commandCall('asked during'))).answer()).decision).toBe('denied');
  await expect(hub.api.session.send.mutate({ id: 's', text: 'unrecorded' })).rejects.toThrow('cannot write');
  await expect(hub.api.session.setConfirmMode.mutate({ id: 's', mode: 'deny' })).rejects.toThrow('cannot write');
  expect((await hub.session('s')).confirmMode).toBe('ask');
  expect(seen).toHaveLength(3);

  rmSync(ballast);
  await until(async () => (await health()) === 200);
  const later = await worker.confirm(commandCall('asked after'));
  await hub.api.approval.decide.mutate({ id: (await hub.approval('s')).id, decision: 'approved' });
  expect((await later.answer()).decision).toBe('approved');
  await until(() => seen.filter(({ kind }) => kind === 'delivery').length === 3);
  expect(seen).toEqual(await hub.entries('s'));
  expect(seen.filter(({ event }) => event === 'tick')).toHaveLength(50);
  expect(seen.flatMap(({ decidedBy }) => decidedBy?.by ?? [])).toEqual(['storage', 'storage', 'operator']);
  expect(worker.received.filter(({ type }) => type === 'payload')).toEqual([]);
});
