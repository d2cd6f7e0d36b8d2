import { Database } from 'bun:sqlite';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { run } from '../support/binary.ts';
import { isRunning, startHub, until } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { createWith, ended, inSession, pidIn, shell, startWith, writeFile } from './support.ts';

const EXITS = [
  ['kill -9', [], 'SIGKILL'],
  ['a clean exit with --keep-workers', ['--keep-workers'], 'SIGTERM'],
];

async function expectWholeLog(hub, id) {
  const entries = await hub.entries(id);
  const sequences = entries.filter(({ kind }) => kind === 'event').map(({ sequence }) => sequence);
  expect(sequences).toEqual(sequences.map((_, at) => at + 1));
  expect(entries.filter(({ kind }) => kind === 'gap')).toEqual([]);
}

test.each(EXITS)('after %s, an open approval comes back and its call runs once', async (_, args, signal) => {
  const workspace = tempDir();
  await using hub = await startHub({ args, settings: { mock: { toolCommand: 'echo ran >> proof' } } });
  const { process: worker } = await hub.startSession('s', { workspace });
  const { requestId } = await hub.api.session.send.mutate({ id: 's', text: 'Go.' });
  const before = await hub.approval('s');
  await hub.stop(signal);
  await hub.start();

  expect(existsSync(join(workspace, 'proof'))).toBe(false);
  // It keeps its id, and an answer that comes before the worker is back waits for that.
  await hub.api.approval.decide.mutate({ id: before.id, decision: 'approved' });
  const { records } = await hub.api.approval.audit.query({ type: 'decision' });
  expect(records).toMatchObject([{ id: before.id, call: before.call, decision: 'approved' }]);
  expect((await hub.outcome('s', requestId)).status).toBe('completed');
  expect(readFileSync(join(workspace, 'proof'), 'utf8')).toBe('ran\n');
  expect((await hub.session('s')).process).toMatchObject({ state: 'running', pid: worker.pid });
  await expectWholeLog(hub, 's');
  expect((await hub.api.session.stop.mutate({ id: 's' })).how).toBe('shutdown-signal');
  expect(isRunning(worker.pid)).toBe(false);
});

test('just after a restart, the start of an approval’s id still decides it', async () => {
  await using hub = await startHub();
  await hub.startSession('s', { workspace: tempDir() });
  const { requestId } = await hub.api.session.send.mutate({ id: 's', text: 'Go.' });
  const { id } = await hub.approval('s');
  const { pid } = (await hub.session('s')).process;
  process.kill(pid, 'SIGSTOP');
  await hub.kill();
  await hub.start();
  const settled = hub.api.approval.list.query({ settled: true });
  const approving = run(['approve', '--data-dir', hub.dataDir, id.slice(0, 8)]);
  expect(await hub.api.approval.list.query().finally(() => process.kill(pid, 'SIGCONT'))).toEqual([]);
  expect([await settled, await approving]).toMatchObject([[{ id }], { code: 0 }]);
  expect((await hub.outcome('s', requestId)).status).toBe('completed');
});

test('a session of the mock says what it needs under a hub that has none', async () => {
  const dataDir = tempDir();
  {
    await using first = await startHub({ dataDir });
    await first.startSession('s', { workspace: tempDir() });
  }
  await using hub = await startHub({ dataDir, mock: false });
  await expect(hub.api.session.start.mutate({ id: 's' })).rejects.toThrow('needs the hub to be started with --mock');
});

test.each(EXITS)('after %s, a command that ended while no hub ran is in the log', async (_, args, signal) => {
  const workspace = tempDir();
  const toolCommand = 'echo $$ > pid; until [ -e go ]; do sleep 0.05; done; echo "in between"';
  await using hub = await startHub({ args, settings: { mock: { toolCommand } } });
  await hub.startSession('s', { workspace });
  const { requestId } = await hub.api.session.send.mutate({ id: 's', text: 'Go.' });
  await hub.api.approval.decide.mutate({ id: (await hub.approval('s')).id, decision: 'approved' });
  const command = await pidIn(join(workspace, 'pid'));
  await hub.stop(signal);
  writeFile(join(workspace, 'go'), '');
  await until(() => !isRunning(command));
  await hub.start();

  expect((await hub.outcome('s', requestId)).status).toBe('completed');
  const answer = (await hub.entries('s')).findLast(({ event }) => event === 'model_response');
  expect(answer.data.content[0].raw).toContain('in between');
  await expectWholeLog(hub, 's');
});

test('a request to the mock, which ends with the hub, is sent again to the next one', async () => {
  await using hub = await startHub({ settings: { mock: { slowMs: 600_000 } } });
  await hub.startSession('s', { model: 'mock-slow' });
  const { requestId } = await hub.api.session.send.mutate({ id: 's', text: 'Go.' });
  await hub.entry('s', ({ event }) => event === 'input_committed');
  await hub.kill();
  writeFile(join(hub.dataDir, 'hub.config.jsonc'), '{"mock": {"slowMs": 0}}');
  await hub.start();
  expect((await hub.outcome('s', requestId)).status).toBe('completed');
  await expectWholeLog(hub, 's');
});

test('without --keep-workers, a clean exit stops the workers', async () => {
  await using hub = await startHub();
  const { process: worker } = await hub.startSession('s');
  expect((await hub.stop()).code).toBe(0);
  expect(isRunning(worker.pid)).toBe(false);
});

test.each(['pidStartTime', 'bootId'])('a process with the recorded pid but another %s is left alone', async (field) => {
  await using hub = await startHub();
  const { pid } = (await startWith(hub, 's', shell('exec sleep 600'))).process;
  onTestFinished(() => process.kill(pid, 'SIGKILL'));
  await hub.kill();
  {
    using db = new Database(join(hub.dataDir, 'hub.db'));
    db.run(`UPDATE sessions SET record = json_set(record, '$.process.ref.host.${field}', '1')`);
  }
  await hub.start();
  expect(await hub.session('s')).toMatchObject({ status: 'asleep', process: { state: 'exited' } });
  expect((await hub.api.session.stop.mutate({ id: 's' })).how).toBe('already-exited');
  expect((await hub.api.session.kill.mutate({ id: 's' })).how).toBe('already-exited');
  expect(isRunning(pid)).toBe(true);
});

test('the next hub resumes a stop that was under way, and notices when an adopted worker dies', async () => {
  await using hub = await startHub();
  const secondTerm = 'trap "trap - TERM; echo $$ > asked" TERM; echo $$ > ready; while :; do sleep 0.05; done';
  await startWith(hub, 'stopping', shell(secondTerm, { worker: { sigtermGraceMs: 600_000 } }));
  const { process: other } = await startWith(hub, 'other', shell('echo last words; exec sleep 600'));
  await pidIn(inSession(hub, 'stopping', 'ready'));
  hub.api.session.stop.mutate({ id: 'stopping' }).catch(() => {});
  await pidIn(inSession(hub, 'stopping', 'asked'));
  await hub.kill();
  await hub.start();
  expect((await ended(hub, 'stopping')).state).toBe('stopped');

  expect((await hub.session('other')).process.state).toBe('running');
  process.kill(other.pid, 'SIGKILL');
  expect(await ended(hub, 'other')).toMatchObject({ state: 'failed', exitCode: null, output: 'last words' });
});

test('a clean exit also stops a worker whose start was waiting for its container engine', async () => {
  const folder = tempDir();
  const docker = writeFile(
    join(folder, 'docker'),
    `#!/bin/sh
[ "$1" = run ] && exec sleep 600
touch ${folder}/asked; until [ -e ${folder}/answer ]; do sleep 0.05; done
echo "No such container" >&2; exit 1`,
    0o755,
  );
  await using hub = await startHub();
  const command = [docker, 'run', '--network=host', '--name', 'late'];
  await createWith(hub, 'late', { launcher: { kind: 'command', command } });
  const starting = hub.api.session.start.mutate({ id: 'late' });
  await until(() => existsSync(join(folder, 'asked')));
  const exited = hub.stop();
  await until(() => hub.process.stdout.includes('stopping workers'));
  writeFile(join(folder, 'answer'), '');
  const { pid } = (await starting).process;
  await exited;
  expect(isRunning(pid)).toBe(false);
});
