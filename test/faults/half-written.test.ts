/** The disk fills, or git dies, while files are being changed and the hub lives on. Nobody has to ask for the repair. */
import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { AFTER, BEFORE, filesOf, scene, startStruckHub } from '../landing/struck-hub.ts';
import { leftoversIn, lines } from '../landing/support.ts';
import { until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { DISK, freeDisk } from './run/disk.ts';

needs('offline');

const FILL = `cat /dev/zero >${DISK}/ballast 2>/dev/null`;
const FILL_FIRST = `${FILL}; exec $git "$@"`;
/** What git leaves when the space, or its life, ends in the middle of `z.txt`. */
const TEAR = `$git "$@"; truncate -s 2 z.txt`;
const WRITING = '*read-tree --reset -u*';
const TASK = { ...AFTER, 'a.txt': lines({ 1: 'task' }) };

async function start() {
  const root = mkdtempSync(join(DISK, 'half-'));
  const hub = await startStruckHub({ dataDir: mkdtempSync(join(root, 'hub-')) });
  onTestFinished(async () => {
    freeDisk();
    await hub[Symbol.asyncDispose]();
    rmSync(root, { recursive: true });
  });
  const made = await scene(hub, 'one', join(root, 'repo'));
  await made.one.list();
  await made.one.checkpoints();
  /** Gives the result of `act`, or its error's message. */
  async function strike(plan, act) {
    let outcome;
    const settle = async () => (outcome = await act().catch(({ message }) => message));
    expect(await hub.strike({ ...plan, isFatal: false }, settle)).toMatchObject({ wasStruck: true });
    return outcome;
  }
  async function makeRoom() {
    freeDisk();
    await until(async () => (await fetch(`${hub.url}healthz`)).ok);
  }
  return { ...made, hub, strike, makeRoom };
}

test.for(['goes on', 'is started again on the full disk'])(
  "the user's files, torn by a full disk, become whole when there is room, if the hub %s",
  async (what) => {
    const { hub, repo, one, strike, makeRoom, expectToLand } = await start();
    const said = await strike({ pattern: 'read-tree -m -u*', blow: FILL_FIRST }, one.land);
    expect(said).toContain('the hub goes on with it');
    expect(filesOf(repo)).not.toEqual(AFTER);
    if (what !== 'goes on') await hub.kill().then(() => hub.start());
    await makeRoom();
    await expect.poll(() => filesOf(repo)).toEqual(AFTER);
    await expectToLand();
  },
);

test('a landing that finds the disk full leaves no lock, and names that cause', async () => {
  const { repo, one, strike, makeRoom, expectToLand } = await start();
  const blow = `$git "$@"; code=$?; ${FILL}; exit $code`;
  expect(JSON.stringify(await strike({ pattern: 'symbolic-ref*', blow }, one.land))).toMatch(/disk is full|No space/);
  expect(leftoversIn(repo)).toEqual([]);
  await makeRoom();
  await expectToLand();
});

test('a checkout that could not follow its landing does so before it is next used', async () => {
  const { one, strike, makeRoom, expectToLand } = await start();
  expect(await strike({ pattern: WRITING, blow: `${FILL}; exit 128` }, one.land)).toMatchObject({ status: 'landed' });
  await makeRoom();
  expect(await one.changed()).toEqual([]);
  await expectToLand();
});

test('a restore that the disk cuts short is finished, and nothing lands meanwhile', async () => {
  const { one, strike, makeRoom, expectToLand } = await start();
  const { to: latest } = await one.list();
  const said = await strike({ pattern: WRITING, blow: `${TEAR}; ${FILL}; exit 128` }, () => one.restore('1'));
  expect(said).toContain('a restore was interrupted');
  await expect(one.land()).rejects.toThrow(/restore was interrupted|disk is full/);
  await makeRoom();
  await expect.poll(() => filesOf(one.files)).toEqual({ ...BEFORE, 'a.txt': lines() });
  await one.restore(latest);
  await expectToLand();
});

test('a file that git was killed in, as it made a checkout again, is not taken for the work of the agent', async () => {
  const { hub, one, strike, expectToLand } = await start();
  await hub.api.session.update.mutate({ id: 'one', archived: true });
  await until(() => !one.files.has('z.txt'));
  await one.checkpoints();
  await strike({ pattern: WRITING, blow: `${TEAR}; kill -9 $$` }, one.update);
  await one.run();
  expect(filesOf(one.files)).toEqual(TASK);
  await expectToLand();
});

test('the lock of a git that was killed stops no later checkpoint', async () => {
  const { one, strike } = await start();
  one.files.write({ 'more.txt': 'more\n' });
  const blow = ': >"$GIT_DIR/refs/heads/latest.lock"; kill -9 $$';
  expect(await strike({ pattern: '*update-ref --stdin', blow }, one.list)).toContain('SIGKILL');
  expect(await one.changed()).toContain('added more.txt');
});

test("the task's branch catches up when there is room", async () => {
  const { repo, one, strike, makeRoom } = await start();
  one.files.write({ 'more.txt': 'more\n' });
  await strike({ pattern: '*unpack-objects*', blow: FILL_FIRST }, () => one.list().then(one.checkpoints));
  const names = () => repo.git('ls-tree', '--name-only', 'simplex/one');
  expect(names()).not.toContain('more.txt');
  await makeRoom();
  await expect.poll(names).toContain('more.txt');
});

test('a message whose worker cannot start on a full disk runs when there is room', async () => {
  const { hub, one, strike, makeRoom } = await start();
  await hub.api.session.update.mutate({ id: 'one', archived: true });
  await until(() => !one.files.has('z.txt'));
  await one.checkpoints();
  let requestId;
  await strike({ pattern: WRITING, blow: `${FILL}; exit 128` }, async () => {
    requestId = await one.begin();
    await until(async () => (await hub.session('one')).hold ?? (await hub.api.hub.info.query()).storageError);
  });
  await makeRoom();
  expect((await hub.outcome('one', requestId)).status).toBe('completed');
  expect(filesOf(one.files)).toEqual(TASK);
});
