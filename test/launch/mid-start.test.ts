import { Database } from 'bun:sqlite';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { BINARY } from '../support/binary.ts';
import { startEngine } from '../support/containers.ts';
import { isRunning, startHub, until } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { createWith, pidIn, shell, writeFile } from './support.ts';

const WORKER = `"${BINARY}" worker --config {config} --session {session}`;

function runSql(hub, sql) {
  using db = new Database(join(hub.dataDir, 'hub.db'));
  db.run('PRAGMA busy_timeout = 10000');
  db.run(sql);
}

function childrenOf(pid) {
  const lists = readdirSync(`/proc/${pid}/task`).map((task) =>
    readFileSync(`/proc/${pid}/task/${task}/children`, 'utf8'),
  );
  return lists.join(' ').split(' ').filter(Boolean).map(Number);
}

/** Holds the hub up in the write that would record the pid of what it has forked, and kills it there. */
async function killAfterFork(hub, id, hasForked = () => childrenOf(hub.process.child.pid)[0]) {
  const endless =
    'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2e9) SELECT count(*) FROM n';
  const when = "new.record ->> '$.process.ref.host.pid' IS NOT NULL";
  runSql(hub, `CREATE TRIGGER stall BEFORE UPDATE ON sessions WHEN ${when} BEGIN SELECT (${endless}); END`);
  hub.api.session.start.mutate({ id }).catch(() => {});
  const forked = await until(hasForked, 'the fork');
  await hub.kill();
  runSql(hub, 'DROP TRIGGER stall');
  using db = new Database(join(hub.dataDir, 'hub.db'));
  expect(JSON.parse(db.query('SELECT record FROM sessions').get().record).process.ref.host.pid).toBeNull();
  return forked;
}

async function expectKillable(hub, pid) {
  expect((await hub.session('s')).process).toMatchObject({ state: 'running', pid });
  expect(await hub.api.session.kill.mutate({ id: 's' })).toMatchObject({ ok: true, how: 'sigkill-process-group' });
  expect(isRunning(pid)).toBe(false);
}

test.each([
  ['the built-in launcher', { launcher: { kind: 'builtin' } }],
  ['a launcher that empties the environment', shell(`exec env -i ${WORKER}`)],
])('a worker that %s had just forked is adopted, works, and can be killed', async (_, launch) => {
  await using hub = await startHub();
  await createWith(hub, 's', launch);
  const pid = await killAfterFork(hub, 's');
  await hub.start();
  await hub.session('s', ({ status }) => status === 'idle');
  await hub.api.session.send.mutate({ id: 's', text: 'Go.' });
  await hub.approval('s');
  await expectKillable(hub, pid);
});

test('so is one whose command line says nothing of its session', async () => {
  await using hub = await startHub();
  await createWith(hub, 's', shell('exec sleep 600'));
  const pid = await killAfterFork(hub, 's');
  await hub.start();
  await expectKillable(hub, pid);
});

test('one that ended before the next hub started leaves its session asleep', async () => {
  await using hub = await startHub();
  await createWith(hub, 's', shell('exec sleep 600'));
  const pid = await killAfterFork(hub, 's');
  process.kill(pid, 'SIGKILL');
  await until(() => !isRunning(pid));
  await hub.start();
  expect((await hub.session('s')).status).toBe('asleep');
});

test('a daemon is found by its pid file, though it has no trace of its start', async () => {
  const pidFile = join(tempDir(), 'pid');
  await using hub = await startHub();
  await createWith(hub, 's', shell(`setsid env -i sleep 600 & echo $! > ${pidFile}`, { launcher: { pidFile } }));
  await killAfterFork(hub, 's', () => pidIn(pidFile));
  await hub.start();
  await expectKillable(hub, await pidIn(pidFile));
});

test('a hub that dies waiting for the pid file leaves the next to wait on', async () => {
  const folder = tempDir();
  const pidFile = join(folder, 'pid');
  const script = `until [ -e ${folder}/go ]; do sleep 0.05; done; setsid sleep 600 & echo $! > ${pidFile}`;
  await using hub = await startHub();
  await createWith(hub, 's', shell(script, { launcher: { pidFile } }));
  hub.api.session.start.mutate({ id: 's' }).catch(() => {});
  await hub.session('s', ({ process }) => process?.pid);
  await hub.kill();
  await hub.start();
  writeFile(join(folder, 'go'), '');
  const pid = await pidIn(pidFile);
  await hub.session('s', ({ process }) => process.pid === pid);
  await expectKillable(hub, pid);
});

test('a pid in an old file, which has passed to a stranger, is left alone', async () => {
  const pidFile = join(tempDir(), 'pid');
  await using hub = await startHub();
  await createWith(hub, 's', shell(`echo $$ > ${pidFile}`, { launcher: { pidFile } }));
  await killAfterFork(hub, 's', () => pidIn(pidFile));
  const stranger = Bun.spawn(['sleep', '600']);
  onTestFinished(() => stranger.kill());
  writeFile(pidFile, `${stranger.pid}\n`);
  Bun.spawnSync(['touch', '-d', '1 minute ago', pidFile]);
  runSql(
    hub,
    "UPDATE sessions SET record = json_set(record, '$.process.startedAt', record ->> '$.process.startedAt' - 60000)",
  );
  await hub.start();
  expect((await hub.api.session.kill.mutate({ id: 's' })).how).toBe('already-exited');
  expect(isRunning(stranger.pid)).toBe(true);
});

test('a container that its client has yet to create is waited for, and can be killed', async () => {
  await using engine = await startEngine();
  const folder = tempDir();
  const wait = `touch ${folder}/forked; until [ -e ${folder}/go ]; do sleep 0.05; done`;
  const program = writeFile(
    join(folder, 'podman'),
    `#!/bin/sh\n[ "$1" = run ] && { ${wait}; }\nexec podman "$@"\n`,
    0o755,
  );
  await using hub = await startHub({ env: engine.env });
  await createWith(hub, 's', engine.launchFile({ program }));
  await killAfterFork(hub, 's', () => readdirSync(folder).includes('forked'));
  await hub.start();
  await hub.session('s', ({ process }) => process.pid);
  writeFile(join(folder, 'go'), '');
  expect((await hub.session('s', ({ status }) => status === 'idle')).process.container).toBe('simplex-worker-s');
  expect((await hub.api.session.kill.mutate({ id: 's' })).ok).toBe(true);
  await expect.poll(() => engine.docker('ps', '-q')).toBe('');
});
