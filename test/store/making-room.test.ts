import { Database } from 'bun:sqlite';
import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MIGRATIONS } from '../../src/hub/store/migrations.ts';
import { run } from '../support/binary.ts';
import { startHub, until } from '../support/hub.ts';
import { ScriptedWorker } from '../support/scripted-worker.ts';
import { smallDisk } from '../support/small-disk.ts';
import { tempDir } from '../support/temp.ts';
import { doctorFault, seedSession, serve } from './support.ts';

const MB = 1024 * 1024;
const REMEDIES = {
  pruning: (hub, id) => hub.api.session.prune.mutate({ id, olderThan: Date.now() }),
  deleting: (hub, id) => hub.api.session.delete.mutate({ id }),
};

async function expectRecovered(hub, disk) {
  await until(() => disk.free() > 6 * MB, 'the space to come back');
  await until(async () => (await fetch(`${hub.url}healthz`)).ok);
  await seedSession(hub, 'after', 10, 10_000);
  expect(await doctorFault(disk.dataDir, { binary: disk.binary })).toBeUndefined();
}

test.each([
  ['stop', 'pruning', 4000, 3000],
  ['kill', 'deleting', 4000, 3000],
  ['stop', 'deleting', 12, MB],
])(
  'after a %s the hub starts on a full disk, is found and read, and %s makes room',
  async (end, remedy, count, bytes) => {
    const disk = await smallDisk(48);
    const { dataDir, binary } = disk;
    await using hub = await startHub({ dataDir, binary });
    await seedSession(hub, 'big', count, bytes);
    await seedSession(hub, 'kept', 3, 100);
    const kept = await hub.entries('kept');
    await hub[end]();
    disk.fill();
    expect(disk.free()).toBe(0);
    expect(await doctorFault(dataDir, { binary })).toBeUndefined();

    await hub.start();
    expect(hub.process.stdout).toContain('is full or nearly so');
    disk.fill();
    expect((await run(['sessions', '--data-dir', dataDir], { binary })).stdout).toContain('big');
    expect(await hub.entries('kept')).toEqual(kept);
    await hub.api.session.search.query({ query: 'anything' });
    await REMEDIES[remedy](hub, 'big');
    await expectRecovered(hub, disk);
    expect(await hub.entries('kept')).toEqual(kept);
    expect(fs.statSync(join(disk.seen, 'hub.reserve')).size).toBeGreaterThan(7 * MB);
  },
);

test.each(Object.keys(REMEDIES))(
  'when its own log has filled the disk and more is waiting than the reserve holds, %s makes room and no event is lost',
  async (remedy) => {
    const disk = await smallDisk(48);
    await using hub = await startHub({ dataDir: disk.dataDir, binary: disk.binary });
    await seedSession(hub, 'big', 28, MB);
    const worker = await ScriptedWorker.create(hub, 'busy');
    for (let count = 0; count < 200; count++) worker.emit('tick', { padding: randomBytes(50_000).toString('hex') });
    await until(async () => (await hub.api.hub.info.query()).storageError);
    await REMEDIES[remedy](hub, 'big');
    await expect.poll(async () => (await hub.entries('busy')).filter(({ event }) => event === 'tick').length).toBe(200);
    await expectRecovered(hub, disk);
  },
);

/** A directory as version 0.1.0 leaves it: the first format, and no reserve. */
async function firstFormatOn(disk) {
  const path = join(tempDir(), 'hub.db');
  const db = new Database(path);
  db.run(`PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; ${MIGRATIONS[0]} PRAGMA user_version = 1`);
  db.close();
  fs.writeFileSync(join(disk.seen, 'hub.db'), fs.readFileSync(path));
  fs.writeFileSync(join(disk.seen, 'hub.lock'), '');
}

test('with a reserve, an older format is migrated on a full disk', async () => {
  const disk = await smallDisk();
  await firstFormatOn(disk);
  fs.writeFileSync(join(disk.seen, 'hub.reserve'), Buffer.alloc(MB));
  disk.fill();
  await using hub = await startHub({ dataDir: disk.dataDir, binary: disk.binary });
  expect(await hub.api.session.list.query()).toEqual([]);
});

test.each([
  ['a new directory', async () => {}],
  ['a directory of version 0.1.0', firstFormatOn],
])('%s has no reserve, so the hub says what to free, and doing that works', async (_name, prepare) => {
  const disk = await smallDisk();
  const { dataDir, binary } = disk;
  await prepare(disk);
  disk.fill();
  const message = `the disk that holds ${dataDir} is full. Free a few MiB`;
  expect(await serve(dataDir, { binary })).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  fs.truncateSync(join(disk.seen, 'ballast'), 6 * MB);
  await using hub = await startHub({ dataDir, binary });
  await hub.api.session.create.mutate({ id: 's' });
});

test('a full disk can be backed up to another, and a backup that does not fit leaves nothing', async () => {
  const disk = await smallDisk();
  const { dataDir, binary } = disk;
  await using hub = await startHub({ dataDir, binary });
  await seedSession(hub, 's', 20, 10_000);
  await hub.stop();
  disk.fill();
  const backUp = (file) => run(['backup', file, '--data-dir', dataDir], { binary });
  expect(await backUp(join(tempDir(), 'b.tar.gz'))).toMatchObject({ code: 0 });
  expect(await backUp(join(dataDir, 'b.tar.gz'))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('too full'),
  });
  expect(fs.readdirSync(disk.seen).filter((name) => /backup|tar/.test(name))).toEqual([]);
});
