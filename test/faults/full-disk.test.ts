import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BINARY } from '../support/binary.ts';
import { startHub, until } from '../support/hub.ts';
import { commandCall, ScriptedWorker } from '../support/scripted-worker.ts';
import { tempDir } from '../support/temp.ts';

test('a full disk is reported, approves nothing, loses nothing, and is over when space returns', async () => {
  // The hub gets a small file system of its own, in a mount namespace that ends with it.
  const dataDir = tempDir();
  const binary = join(tempDir(), 'confined');
  const script = `#!/bin/sh\nexec unshare -rm sh -c 'mount -t tmpfs -o size=8m tmpfs "$0" && exec "$@"' ${dataDir} ${BINARY} "$@"\n`;
  writeFileSync(binary, script, { mode: 0o755 });
  await using hub = await startHub({ dataDir, binary });
  const ballast = `/proc/${hub.process.child.pid}/root${dataDir}/ballast`;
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
