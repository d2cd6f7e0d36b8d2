import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { launch } from '../support/binary.ts';
import { startHub, until } from '../support/hub.ts';
import { ScriptedWorker } from '../support/scripted-worker.ts';
import { tempDir } from '../support/temp.ts';

let hub;
beforeAll(async () => {
  const toolCommand = 'touch started; while [ ! -e go ]; do sleep 0.05; done';
  hub = await startHub({ settings: { mock: { toolCommand } } });
});
afterAll(() => hub[Symbol.asyncDispose]());

const start = (...args) => launch([...args, '--data-dir', hub.dataDir]);
const cli = (...args) => start(...args).exited;
const saying = (text) => expect.stringContaining(text);
const enqueue = async (id, text) => (await cli('send', id, text, '--no-wait')).stdout.trim();
const stateOf = async (id, requestId) => (await hub.api.session.request.query({ id, requestId })).state;

/** A session whose run is inside a command until `release`. */
async function busy(id) {
  const workspace = tempDir();
  await hub.api.session.create.mutate({ id, spec: { workspace } });
  await hub.api.session.setConfirmMode.mutate({ id, mode: 'approve' });
  const { requestId } = await hub.api.session.send.mutate({ id, text: 'first task' });
  await until(() => existsSync(join(workspace, 'started')));
  return { requestId, release: () => writeFileSync(join(workspace, 'go'), '') };
}

test('wait prints the last answer once the queue is empty, and its timeout touches nothing', async () => {
  const { requestId, release } = await busy('awaited');
  const second = await enqueue('awaited', 'second');
  const timedOut = await cli('wait', 'awaited', '--timeout', '0.2', '--json');
  expect([timedOut.code, JSON.parse(timedOut.stdout).status]).toEqual([124, 'unknown']);
  await using waiting = start('wait', 'awaited', '--json');
  release();
  expect(JSON.parse((await waiting.exited).stdout)).toMatchObject({ status: 'completed', requestId: second });
  expect(await cli('wait', 'awaited', requestId.slice(0, 8))).toMatchObject({ code: 0, stdout: saying('code 0') });
  expect(await cli('wait', 'awaited', 'none-such')).toMatchObject({ code: 1, stderr: saying('none-such') });
});

test('cancel withdraws one message or all, and ends the run', async () => {
  const { requestId } = await busy('cancelled');
  const [second, third] = [await enqueue('cancelled', 'second'), await enqueue('cancelled', 'third')];
  expect((await cli('sessions', 'cancelled')).stdout).toMatch(
    /working.* 2 +\$0\.00 +first task\nwaiting \w{8} {2}second\n/,
  );
  expect(await cli('cancel', 'cancelled', second.slice(0, 8))).toMatchObject({ code: 0, stdout: saying('second') });
  expect(await stateOf('cancelled', third)).toBe('queued');
  expect(await cli('cancel', 'cancelled', '--waiting')).toMatchObject({ code: 0, stdout: saying('third') });
  expect(await stateOf('cancelled', requestId)).toBe('admitted');
  await enqueue('cancelled', 'fourth');
  await cli('send', 'cancelled', '--steer', '--no-wait', 'never taken up');
  expect(await cli('cancel', 'cancelled', '--all')).toMatchObject({ code: 0, stdout: saying('cancelled the run') });
  expect(await hub.session('cancelled')).toMatchObject({ status: 'idle' });
  expect(await cli('wait', 'cancelled')).toMatchObject({ code: 1, stderr: saying('run cancelled') });
  expect(await cli('cancel', 'cancelled')).toMatchObject({ code: 0, stderr: saying('nothing to cancel') });
});

test('stop holds the queue: send says so, wait does not hang, and Ctrl-C withdraws', async () => {
  await busy('held');
  await using sending = start('send', 'held', 'second', '--json');
  await until(() => sending.stderr.includes('queued behind the run under way'));
  expect(await cli('stop', 'held')).toMatchObject({ code: 0, stdout: 'stopped held\n', stderr: saying('1 message') });
  await until(() => sending.stderr.includes('queue is held'));
  expect(await cli('wait', 'held')).toMatchObject({ code: 1, stdout: '', stderr: saying('queue is held') });
  expect(await cli('rm', 'held')).toMatchObject({ code: 1, stderr: saying('1 waiting message') });
  sending.child.kill('SIGINT');
  const { requestId, ...result } = JSON.parse((await sending.exited).stdout);
  expect([result.exitCode, await stateOf('held', requestId)]).toEqual([130, 'withdrawn']);
});

test('rm stops an idle worker itself, and needs --force for a working one', async () => {
  await busy('working');
  await hub.startSession('resting');
  expect(await cli('rm', 'working', 'resting')).toMatchObject({
    code: 1,
    stdout: 'deleted resting\n',
    stderr: saying('is working'),
  });
  expect(await hub.session('working')).toMatchObject({ status: 'working' });
  expect(await cli('rm', '--force', 'working')).toMatchObject({ code: 0 });
  expect((await cli('sessions', '--all')).stdout).not.toMatch(/^(working|resting) /m);
});

test('--steer joins the run under way', async () => {
  const { requestId, release } = await busy('steered');
  await using sending = start('send', 'steered', '--steer', 'and this', '--json');
  await hub.session('steered', ({ requests }) => requests.length === 2);
  release();
  const { stdout, stderr } = await sending.exited;
  expect(stderr).toContain('steered the run');
  expect(JSON.parse(stdout).runId).toBe((await hub.api.session.request.query({ id: 'steered', requestId })).runId);
});

test('--steer says when the agent cannot be steered, and --no-wait gives a cursor', async () => {
  const worker = await ScriptedWorker.create(hub, 'rigid');
  await enqueue('rigid', 'first');
  worker.admit(await worker.next('message'));
  await hub.session('rigid', (session) => session.activeRunId);
  const { stdout, stderr } = await cli('send', 'rigid', '--steer', 'next', '--no-wait', '--json');
  expect(stderr).toContain('cannot be steered');
  expect(JSON.parse(stdout)).toEqual({ requestId: expect.any(String), cursor: expect.any(Number) });
});

test('the rules of send are its session’s, and decide its first call', async () => {
  const workspace = tempDir();
  const flags = ['--workspace', workspace, '--confirm', 'approve', '--deny', 'touch started', '--allow', 'git status'];
  expect(await cli('send', '--create', 'ruled', 'go', ...flags)).toMatchObject({ code: 0 });
  expect(existsSync(join(workspace, 'started'))).toBe(false);
  expect(await hub.api.approval.rules.query()).toMatchObject([
    { effect: 'deny', sessionId: 'ruled', uses: 1 },
    { effect: 'allow', sessionId: 'ruled' },
  ]);
});

test('compact wakes a stopped session, and sessions hides an archived one', async () => {
  await cli('send', '--create', '--model', 'mock-text', 'old', 'go');
  expect(await cli('compact', 'old')).toMatchObject({ code: 1, stderr: saying('too short') });
  await cli('send', 'old', 'many words '.repeat(2000));
  await cli('stop', 'old');
  expect(await cli('compact', 'old')).toMatchObject({ code: 0, stderr: saying('context compacted') });
  await hub.api.session.update.mutate({ id: 'old', archived: true });
  expect(await cli('sessions')).toMatchObject({ stdout: expect.not.stringMatching(/^old /m), stderr: saying('--all') });
  expect((await cli('sessions', '--all')).stdout).toMatch(/^old .*\(archived\) go$/m);
});

test('send changes the model and workspace of a session, and sends nothing if that is refused', async () => {
  await cli('send', '--create', '--model', 'mock-text', 'changed', 'go');
  const workspace = tempDir();
  const flags = ['--model', 'mock-echo', '--workspace', workspace];
  expect(await cli('send', 'changed', 'marco', ...flags)).toMatchObject({ code: 0, stdout: saying('marco') });
  await hub.api.session.update.mutate({ id: 'changed', modelOptions: { model: 'mock-error' } });
  expect(await cli('send', 'changed', 'polo', ...flags)).toMatchObject({ code: 0, stdout: saying('polo') });
  expect(await cli('send', 'changed', 'go', '--acp', 'other')).toMatchObject({ code: 2, stderr: saying('--acp') });
  const { spec, requests } = await hub.session('changed');
  expect([spec.workspace, requests.length]).toEqual([workspace, 3]);
});

test('--confirm deny takes a session out of Auto mode, and says that Approve mode overrules it', async () => {
  const workspace = tempDir();
  writeFileSync(join(workspace, 'go'), '');
  await hub.startSession('loose', { workspace });
  const denyUnder = async (mode) => {
    await hub.api.session.setConfirmMode.mutate({ id: 'loose', mode });
    const { stderr } = await cli('send', 'loose', 'work', '--confirm', 'deny');
    const { confirmMode } = await hub.api.session.get.query({ id: 'loose' });
    return [confirmMode, existsSync(join(workspace, 'started')), stderr.includes('is in Approve mode')];
  };
  expect(await denyUnder('auto')).toEqual(['ask', false, false]);
  expect(await denyUnder('approve')).toEqual(['approve', true, true]);
});
