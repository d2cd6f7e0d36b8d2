/** Messages to the built-in worker, through kills of it and of the hub. */

import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { toolStatus } from '../../protocol/transcript/describe.ts';
import { foldEntries } from '../../protocol/transcript/fold.ts';
import { BINARY } from '../support/binary.ts';
import { startHub, until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { tempDir } from '../support/temp.ts';
import { writeFiles } from '../worker/support/bench.ts';
import { call, command, hang, nthRead } from '../worker/support/provider.ts';
import { createAgent, gate, queueOf } from './support.ts';

const settings = { worker: { initialBackoffMs: 20, maxBackoffMs: 100 } };
const outcomesIn = (entries) => foldEntries(entries).flatMap((row) => (row.kind === 'outcome' ? row.status : []));
const gapsIn = (entries) => entries.filter(({ kind }) => kind === 'gap');

test('an agent mends a repository through a steer, two queued messages and a kill of hub and worker', async () => {
  needs('git');
  await using hub = await startHub({ settings });
  const workspace = tempDir();
  writeFiles(workspace, { 'sum.sh': 'echo $(($1 - $2))\n', 'test.sh': '[ "$(sh sum.sh 2 3)" = 5 ] && echo PASS\n' });
  const git = (...args) => execFileSync('git', args, { cwd: workspace, encoding: 'utf8' });
  git('init', '-q');
  git('add', '.');
  const edit = call('str_replace_edit', { path: 'sum.sh', old_text: '$1 - $2', new_text: '$1 + $2' });
  const script = [edit, gate(), command('sh test.sh >> results'), hang];
  script.push(command('echo second >> ledger'), 'Second done.', command('echo third >> ledger'), 'Third done.');
  const agent = await createAgent(hub, 's', script, { workspace });

  await agent.send('fix the sum');
  await agent.atGate();
  await agent.send('second');
  const steer = await agent.send('run the tests too', { delivery: 'steer' });
  const third = await agent.send('third');
  await agent.inState(steer, 'sent');
  agent.openGate();
  await until(() => agent.provider.requests.length === 4);
  expect(agent.heard()).toEqual(['fix the sum', 'run the tests too']);
  const { pid } = (await hub.session('s')).process;
  await hub.kill();
  await agent.killWorker('SIGKILL', pid);
  await hub.start();

  await agent.inState(third, 'finished');
  const order = ['fix the sum', 'run the tests too', 'second', 'third'];
  expect(agent.heard()).toEqual(order);
  expect(await agent.inputs()).toEqual(order);
  expect([agent.read('results'), agent.read('ledger')]).toEqual(['PASS\n', 'second\nthird\n']);
  expect(git('diff', '--name-only')).toBe('sum.sh\n');
  const { requests } = await hub.session('s');
  expect(requests.map(({ status }) => status)).toEqual(['failed', 'completed', 'failed', 'completed']);
  const entries = await hub.entries('s');
  expect(gapsIn(entries)).toEqual([]);
  expect(foldEntries(entries).filter((row) => row.kind === 'tool' && row.result)).toHaveLength(5);
});

test('a steering message that its run never took runs next, once', async () => {
  await using hub = await startHub({ settings });
  const agent = await createAgent(hub, 's', [gate(), 'After the kill.', 'Last.']);
  await agent.send('first');
  await agent.atGate();
  const last = await agent.send('last');
  await agent.inState(await agent.send('steer', { delivery: 'steer' }), 'sent');
  await agent.killWorker();
  await agent.inState(last, 'finished');
  expect(agent.heard()).toEqual(['first', 'steer', 'last']);
  expect(await agent.inputs()).toEqual(['first', 'steer', 'last']);
});

test('a steering message can be withdrawn until the model has it, and its run goes on', async () => {
  await using hub = await startHub({ settings });
  const agent = await createAgent(hub, 's', [gate(), hang]);
  const withdraw = (requestId) => hub.api.session.withdraw.mutate({ id: 's', requestId });
  await agent.send('first');
  await agent.atGate();
  const [dropped, kept] = [
    await agent.send('oops', { delivery: 'steer' }),
    await agent.send('kept', { delivery: 'steer' }),
  ];
  const { pid } = (await hub.session('s')).process;
  process.kill(pid, 'SIGSTOP');
  const withdrawing = withdraw(dropped);
  const marked = await hub.session('s', ({ requests }) => requests.some(({ isRecalled }) => isRecalled));
  process.kill(pid, 'SIGCONT');
  expect(marked.requests.filter(({ isRecalled }) => isRecalled)).toMatchObject([{ requestId: dropped, state: 'sent' }]);
  expect((await withdrawing).state).toBe('withdrawn');
  agent.openGate();
  await until(() => agent.provider.requests.length === 2);
  await expect(withdraw(kept)).rejects.toMatchObject({ data: { code: 'CONFLICT' } });
  expect([agent.heard(), await agent.inputs()]).toEqual(Array(2).fill(['first', 'kept']));
  expect(foldEntries(await hub.entries('s')).filter(({ code }) => code === 'error')).toEqual([]);

  const late = await agent.send('late', { delivery: 'steer' });
  await hub.api.session.kill.mutate({ id: 's' });
  await agent.inState(late, 'queued');
  expect((await withdraw(late)).state).toBe('withdrawn');
});

test('a steering message that comes while the worker starts joins the task that woke it', async () => {
  const opened = join(tempDir(), 'open');
  const slowly = `until [ -e ${opened} ]; do sleep 0.02; done; exec "$@"`;
  const worker = [BINARY, 'worker', '--config', '{config}', '--session', '{session}'];
  await using hub = await startHub({
    settings: { launcher: { kind: 'command', command: ['sh', '-c', slowly, 'sh', ...worker] } },
  });
  const agent = await createAgent(hub, 's', ['Yes.', 'Yes.', 'Yes.']);
  await agent.send('task');
  const next = await agent.send('next');
  await agent.send('note', { delivery: 'steer' });
  writeFileSync(opened, '');
  await agent.inState(next, 'finished');
  expect(agent.heard()).toEqual(['task', 'note', 'next']);
});

test('a call that a kill cut off is one row, whose outcome is unknown', async () => {
  await using hub = await startHub({ settings });
  const agent = await createAgent(hub, 's', [gate(), 'Next.']);
  await agent.send('first');
  await agent.atGate();
  const next = await agent.send('next');
  await agent.killWorker();
  await agent.inState(next, 'finished');
  const calls = foldEntries(await hub.entries('s')).filter(({ kind }) => kind === 'tool');
  expect(calls.map(toolStatus)).toEqual(['unknown']);
});

test('starts that someone cut short do not count against a session', async () => {
  await using hub = await startHub({ settings });
  const agent = await createAgent(hub, 's', Array(5).fill('Yes.'));
  for (let count = 0; count < 4; count++) {
    await agent.send('hello');
    await hub.api.session.kill.mutate({ id: 's' });
  }
  expect((await agent.inState(await agent.send('last'), 'finished')).status).toBe('completed');
});

test('a message that a dead worker never read goes to the next one', async () => {
  await using hub = await startHub({ settings });
  const agent = await createAgent(hub, 's', ['One.', 'Two.']);
  await agent.inState(await agent.send('one'), 'finished');
  process.kill((await hub.session('s')).process.pid, 'SIGSTOP');
  const second = await agent.send('two');
  await agent.inState(second, 'sent');
  await agent.killWorker();
  expect((await agent.inState(second, 'finished')).status).toBe('completed');
  expect(agent.heard()).toEqual(['one', 'two']);
  const inputs = foldEntries(await hub.entries('s')).filter(({ kind }) => kind === 'input');
  expect(inputs.map(({ state }) => state)).toEqual(['admitted', 'admitted']);
});

test.each(['SIGTERM', 'SIGKILL'])(
  'an answer given while the hub was away is in the log after a %s of the worker',
  async (signal) => {
    await using hub = await startHub({ settings });
    const reads = Array.from({ length: 400 }, (_, index) => nthRead('waiting', index));
    const agent = await createAgent(hub, 's', [gate(), ...reads, 'The answer.']);
    const request = await agent.send('go');
    await agent.atGate();
    const { pid } = (await hub.session('s')).process;
    await hub.kill();
    agent.openGate();
    const folder = join(hub.dataDir, 'sessions/s');
    await until(() => Bun.spawnSync(['grep', '-rq', '"run_finished"', folder]).success, 'the run to end');
    await agent.killWorker(signal, pid);
    await hub.start();

    expect((await agent.inState(request, 'finished')).status).toBe('completed');
    const entries = await hub.entries('s');
    expect(gapsIn(entries)).toEqual([]);
    expect(entries.filter(({ event }) => event === 'tool_results')).toHaveLength(401);
    expect(outcomesIn(entries)).toEqual(['completed']);
    expect((await hub.api.session.export.query({ id: 's' })).text).not.toContain('ended during');
  },
);

test('a run whose worker died unseen is known to have failed once another could start, however late', async () => {
  await using hub = await startHub({ settings });
  const agent = await createAgent(hub, 's', [gate(), 'Two.', 'Two.']);
  const request = await agent.send('go');
  await agent.atGate();
  await agent.inState(request, 'admitted');
  const { pid } = (await hub.session('s')).process;
  await hub.kill();
  await agent.killWorker('SIGKILL', pid);
  const file = join(hub.dataDir, 'sessions/s/config/config.yaml');
  const whole = readFileSync(file);
  writeFileSync(file, '[');
  await hub.start();
  await agent.inState(request, 'unknown');

  writeFileSync(file, whole);
  await agent.send('again');
  expect(await agent.inState(request, 'finished')).toMatchObject({ status: 'failed' });
});

test('a restart goes on with the queue, and a stop holds it until the next start or send', async () => {
  await using hub = await startHub({ settings });
  const agent = await createAgent(hub, 's', [hang, hang, hang, 'Four.', 'Five.']);
  const [first, second, third, fourth] = [
    await agent.send('1'),
    await agent.send('2'),
    await agent.send('3'),
    await agent.send('4'),
  ];
  const asked = (count) => until(() => agent.provider.requests.length === count);
  await asked(1);
  await hub.api.session.restart.mutate({ id: 's' });
  await asked(2);
  expect((await agent.request(first)).status).toBe('cancelled');

  await hub.api.session.stop.mutate({ id: 's' });
  await hub.kill();
  await hub.start();
  expect(await hub.session('s')).toMatchObject({ status: 'stopped', hold: { reason: 'stopped' } });
  expect((await agent.request(second)).state).toBe('finished');
  expect((await agent.request(third)).state).toBe('queued');
  await hub.api.session.start.mutate({ id: 's' });
  await asked(3);
  await hub.api.session.kill.mutate({ id: 's' });
  expect((await agent.inState(third, 'finished')).status).toBe('failed');
  expect((await agent.request(fourth)).state).toBe('queued');
  await agent.inState(await agent.send('5'), 'finished');
  // Messages that got no answer reach the model as one.
  expect(agent.heard()).toEqual(['1\n\n2\n\n3\n\n4', '5']);
});

test('a clean exit of the hub leaves the queue to the next one', async () => {
  await using hub = await startHub({ settings });
  const agent = await createAgent(hub, 's', [hang, 'Two.']);
  await agent.send('1');
  const second = await agent.send('2');
  await until(() => agent.provider.requests.length === 1);
  await hub.stop();
  expect(agent.provider.requests).toHaveLength(1);
  await hub.start();
  expect((await agent.inState(second, 'finished')).status).toBe('completed');
});

test('a worker that cannot start holds the queue with the reason, and nothing is lost', async () => {
  await using hub = await startHub({ settings });
  const agent = await createAgent(hub, 's', ['Done.']);
  rmSync(agent.workspace, { recursive: true });
  const request = await agent.send('go');
  const { hold } = await hub.session('s', ({ status }) => status === 'failed');
  expect(hold).toEqual({ reason: 'failed', message: expect.stringContaining(agent.workspace) });
  mkdirSync(agent.workspace);
  await hub.api.session.start.mutate({ id: 's' });
  await agent.inState(request, 'finished');
});

test.each([
  ['echo no licence; exit 3', 1, /code 3\nno licence/],
  ['kill -9 $$', 3, /SIGKILL/],
  ['exit 0', 3, /exited before/],
])('a worker that ends with "%s" is started %i times, not for ever', async (script, starts, why) => {
  await using hub = await startHub({ settings: { launcher: { kind: 'command', command: ['sh', '-c', script] } } });
  await hub.api.session.create.mutate({ id: 's' });
  const queue = queueOf(hub, 's');
  await queue.send('go');
  expect((await hub.session('s', ({ hold }) => hold)).hold.message).toMatch(why);
  expect((await hub.entries('s')).filter(({ state }) => state === 'running')).toHaveLength(starts);
  expect(await queue.states()).toEqual(['queued']);
});

test('an approval comes back from a restart of the hub with the time that is really left', async () => {
  await using hub = await startHub({ settings });
  const agent = await createAgent(hub, 's', [command('true')]);
  await hub.api.session.setConfirmMode.mutate({ id: 's', mode: 'ask' });
  await agent.send('go');
  const before = await hub.approval('s');
  await hub.kill();
  await until(() => Date.now() > before.receivedAt + 2000);
  await hub.start();
  const after = await hub.approval('s');
  expect(after.deadlineAt - after.receivedAt).toBeLessThan(before.deadlineAt - before.receivedAt - 1500);
});
