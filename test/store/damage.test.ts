import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { BINARY, launch, run } from '../support/binary.ts';
import { startHub, until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { ScriptedWorker } from '../support/scripted-worker.ts';
import { tempDir } from '../support/temp.ts';
import { contentsOf, doctorFault, followDocs, seedSession, serve, usedDirectory, zeroPage } from './support.ts';

const databaseIn = (dataDir) => join(dataDir, 'hub.db');
const cutBy = (bytes) => (dataDir) =>
  fs.truncateSync(databaseIn(dataDir), fs.statSync(databaseIn(dataDir)).size - bytes);
function cutAt(dataDir, text) {
  const offset = fs.readFileSync(databaseIn(dataDir)).indexOf(text);
  fs.truncateSync(databaseIn(dataDir), offset - (offset % 4096));
}
const empty = (dataDir) => fs.truncateSync(databaseIn(dataDir));
const remove = (dataDir) => fs.rmSync(databaseIn(dataDir));

async function expectRefused(dataDir, problem) {
  const before = contentsOf(dataDir);
  const message = new RegExp(`${databaseIn(dataDir)}: it is ${problem}.*unpack a backup`);
  expect(await serve(dataDir)).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  expect(await doctorFault(dataDir)).toMatch(message);
  const backup = await run(['backup', join(tempDir(), 'b.tar.gz'), '--data-dir', dataDir]);
  expect(backup).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  expect(contentsOf(dataDir)).toEqual(before);
}

test.each([
  ['cut to nothing', empty, 'empty'],
  ['deleted', remove, 'missing'],
  ['cut by some pages', cutBy(3 * 4096), 'damaged'],
  ['cut inside its last page', cutBy(100), 'damaged'],
  ['zeroed where its sessions are', (dataDir) => zeroPage(dataDir, { table: 'sessions' }), 'damaged'],
  ['zeroed where its rules are', (dataDir) => zeroPage(dataDir, { table: 'rules' }), 'damaged'],
])('a database that was %s is refused untouched, with the way back', async (_how, harm, problem) => {
  const dataDir = await usedDirectory();
  harm(dataDir);
  await expectRefused(dataDir, problem);
});

test('the write-ahead log of a killed hub is kept when its database is emptied', async () => {
  const dataDir = tempDir();
  await using hub = await startHub({ dataDir });
  await seedSession(hub, 's', 5, 100);
  await hub.kill();
  empty(dataDir);
  expect(contentsOf(dataDir)).toHaveProperty(['hub.db-wal']);
  await expectRefused(dataDir, 'empty');
});

test.each([
  ['empty', empty],
  ['missing', remove],
])(
  'version 0.1.0 left no reserve, and with no session or token file its %s database is still missed',
  async (problem, harm) => {
    const dataDir = tempDir();
    await (await startHub({ dataDir, args: ['--panel-token', 'made-up'] }))[Symbol.asyncDispose]();
    fs.rmSync(join(dataDir, 'hub.reserve'));
    harm(dataDir);
    await expectRefused(dataDir, problem);
  },
);

test('a first start that is killed at any change to the disk can start again', { timeout: 600_000 }, async () => {
  needs('strace');
  let kills = 0;
  for (const calls of ['/^rename', '/^unlink', '/^f(data)?sync', 'ftruncate', 'pwrite64', '/^mkdir']) {
    for (let when = 1, isUp = false; !isUp; when += calls === 'pwrite64' ? 6 : 1) {
      const dataDir = tempDir();
      // A person may have prepared these, and they must not make the directory look used.
      fs.mkdirSync(join(dataDir, 'configs'));
      fs.writeFileSync(join(dataDir, 'panel.token'), 'made-up');
      const tamper = [
        '-D',
        '-o',
        '/dev/null',
        '-e',
        `trace=${calls}`,
        '-e',
        `inject=${calls}:signal=KILL:when=${when}`,
      ];
      {
        const args = [...tamper, BINARY, '--data-dir', dataDir, '--listen', '127.0.0.1:0'];
        await using first = launch(args, { binary: 'strace' });
        await until(() => first.stdout.includes('panel: ') || first.child.signalCode);
        isUp = first.child.signalCode === null;
      }
      await using second = await startHub({ dataDir, mock: false });
      expect(await second.api.session.list.query()).toEqual([]);
      kills++;
    }
  }
  expect(kills).toBeGreaterThan(20);
});

describe('a zeroed page of the log', () => {
  const named = (dataDir) => new RegExp(`${databaseIn(dataDir)}:? (it )?is damaged.*unpack a backup`);

  test.each([
    ['small', 100],
    ['large', 4000],
  ])('of a %s database is found by doctor, and by the hub without being asked', async (_size, count) => {
    const dataDir = await usedDirectory(count);
    expect(await doctorFault(dataDir)).toBeUndefined();
    zeroPage(dataDir, { text: '"sequence":50,' });
    expect(await doctorFault(dataDir)).toMatch(named(dataDir));

    await using hub = await startHub({ dataDir });
    await expect.poll(() => hub.process.stdout).toMatch(named(dataDir));
    expect((await hub.api.hub.info.query()).storageError).toMatch(named(dataDir));
    expect((await fetch(`${hub.url}healthz`)).status).toBe(503);
    await expect(hub.entries('long')).rejects.toThrow(named(dataDir));
    await expect(hub.api.session.create.mutate({ id: 'new' })).rejects.toThrow(named(dataDir));
    expect((await hub.entries('short')).map(({ event }) => event)).toContain('last');
  });

  test('that ends a long entry, which SQLite cannot tell, is found too, and named by the read that meets it', async () => {
    const dataDir = tempDir();
    await using hub = await startHub({ dataDir });
    const worker = await ScriptedWorker.create(hub, 's');
    worker.emit('tick', { padding: `${'x'.repeat(20_000)}the very end` });
    await hub.entry('s', ({ event }) => event === 'tick');
    await hub.stop();
    zeroPage(dataDir, { text: 'the very end' });
    expect(await doctorFault(dataDir)).toMatch(named(dataDir));
    await hub.start();
    await expect(hub.entries('s')).rejects.toThrow(named(dataDir));
  });
});

describe('the salvage that the manual describes', () => {
  async function salvaged(DATA, table) {
    const where = { cwd: tempDir(), DATA };
    const salvage = await followDocs('A damaged database', where);
    expect(salvage).toMatchObject({ code: 0, stderr: expect.stringContaining(`rows of ${table}`) });
    expect(await followDocs('Restoring', where)).toMatchObject({ code: 0 });
    expect(await doctorFault(DATA)).toBeUndefined();
    return startHub({ dataDir: DATA });
  }

  test.each([
    ['a zeroed page', (DATA) => zeroPage(DATA, { text: '"sequence":50,' })],
    ['a file cut short', (DATA) => cutAt(DATA, '"sequence":97,')],
  ])('after %s loses only what was there, and the hub works again', async (_harm, harm) => {
    const DATA = join(tempDir(), 'hub');
    fs.renameSync(await usedDirectory(), DATA);
    harm(DATA);
    await using hub = await salvaged(DATA, 'entries');
    expect((await hub.entries('long')).length).toBeGreaterThan(92);
    await hub.startSession('new');
    const { requestId } = await hub.api.session.send.mutate({ id: 'new', text: 'a needle' });
    await hub.entry('new', (entry) => entry.event === 'input_admitted' && entry.requestId === requestId);
    expect((await hub.api.session.search.query({ query: 'needle' })).hits).not.toEqual([]);
    await hub.api.session.delete.mutate({ id: 'long' });
    expect(await doctorFault(DATA)).toBeUndefined();
  });

  test("keeps the folders of lost sessions, and gives no new session a lost one's log", async () => {
    const DATA = join(tempDir(), 'hub');
    fs.renameSync(await usedDirectory(), DATA);
    fs.mkdirSync(join(DATA, 'sessions/long'), { recursive: true });
    fs.writeFileSync(join(DATA, 'sessions/long/plan.json'), '{}');
    zeroPage(DATA, { table: 'sessions' });
    await using hub = await salvaged(DATA, 'sessions');
    await hub.api.session.create.mutate({ id: 'new' });
    expect(await hub.entries('new')).toEqual([]);
    expect(contentsOf(DATA)).toHaveProperty(['sessions/long/plan.json']);
  });
});

describe('for a user who is not root', () => {
  /** Root may write anywhere, so it hands the run to `nobody`, with a copy of the binary that `nobody` can reach. */
  function asOrdinaryUser() {
    const folder = tempDir();
    fs.chmodSync(folder, 0o755);
    if (process.getuid() !== 0) return { folder, options: {} };
    fs.copyFileSync(BINARY, join(folder, 'simplex-hub'));
    const script = `#!/bin/sh\nexec setpriv --reuid=65534 --regid=65534 --clear-groups ${folder}/simplex-hub "$@"\n`;
    fs.writeFileSync(join(folder, 'as-nobody'), script, { mode: 0o755 });
    return { folder, options: { binary: join(folder, 'as-nobody'), cwd: folder } };
  }

  test('a folder or file that cannot be written is named, with the cause', async () => {
    const { folder, options } = asOrdinaryUser();
    const [locked, open] = [join(folder, 'locked'), join(folder, 'open')];
    fs.mkdirSync(locked, { mode: 0o555 });
    fs.mkdirSync(open);
    fs.chmodSync(open, 0o777);
    fs.writeFileSync(join(open, 'hub.lock'), '', { mode: 0o444 });
    for (const [dataDir, named] of [
      [locked, locked],
      [join(locked, 'below'), locked],
      [open, join(open, 'hub.lock')],
    ]) {
      const message = new RegExp(`cannot write to ${named}\\S*: permission denied.*--data-dir`);
      expect(await serve(dataDir, options)).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
      expect(await doctorFault(dataDir, options)).toMatch(message);
    }
  });
});
