import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { isRunning, until } from '../support/hub.ts';
import { startAgentBench } from './support/acp.ts';
import { fieldsOf, startBench } from './support/bench.ts';
import { call, command, delta, hang, writeEvents } from './support/provider.ts';

/** Each child writes its pid once it is as hard to end as it will get. */
const STUBBORN_TREE = `
  echo so far
  child='echo $$ >> pids; exec sleep 600'
  sh -c "trap '' TERM; $child" &
  (setsid sh -c "trap '' TERM; $child" &)
  env -i PATH="$PATH" setsid sh -c "trap '' TERM; $child" &
  sh -c "$child"
  touch built`;

describe.each([
  ['a cancel', (hub) => hub.cancel()],
  ['a shutdown', (hub) => hub.signal('shutdown')],
])('%s', (_, stop) => {
  test('ends the whole tree of the running command, and starts no later call', async () => {
    const calls = [command(STUBBORN_TREE), command('touch deployed'), call('list_files')].flatMap((each) => each.calls);
    const bench = await startBench({ script: [{ calls }], files: { pids: '' } });
    const request = bench.hub.send('go', { options: { confirmation: { mode: 'approve' } } });
    const pids = () => bench.read('pids').split('\n').filter(Boolean);
    await until(() => pids().length === 4);
    stop(bench.hub);
    const run = await bench.hub.settled(request);

    expect(pids().filter(isRunning)).toEqual([]);
    expect(run.status).toBe('cancelled');
    expect(run.results.map(({ extras }) => extras)).toEqual([
      { status: 'cancelled', access: 'full' },
      { loop_skipped: true },
      { loop_skipped: true },
    ]);
    expect(fieldsOf(run.results[0])).toMatchObject({ state: 'exited', exit_code: '143', stdout: 'so far\n' });
    expect(['built', 'deployed'].filter((name) => existsSync(`${bench.workspace}/${name}`))).toEqual([]);
  });

  test('keeps the text that was streaming, for the hub and for the model', async () => {
    const streaming = { raw: (response) => writeEvents(response, [delta({ content: 'Kale needs' })]) };
    const bench = await startBench({ script: [streaming, 'ok'] });
    const { hub, provider } = bench;
    const request = hub.send('go');
    await until(() => hub.deltas[0]);
    stop(hub);
    const run = await hub.settled(request);
    expect(run.data('model_response')).toMatchObject([{ content: [{ raw: 'Kale needs' }], interrupted: true }]);
    await bench.restart();
    await hub.run();
    expect(provider.requests[1].body.messages[2]).toEqual({ role: 'assistant', content: 'Kale needs' });
  });

  test("marks another agent's running call as cancelled and its text as cut short", async () => {
    const { hub } = await startAgentBench();
    const request = hub.send(
      `begin('c', {status: 'in_progress', content: text('so far')}); say('Kale'); await cancel()`,
    );
    await until(() => hub.deltas.some(({ data }) => data.text === 'Kale'));
    stop(hub);
    const run = await hub.settled(request);
    expect(run.results).toMatchObject([{ output: { raw: 'so far' }, extras: { status: 'cancelled' } }]);
    expect(run.data('model_response').at(-1)).toMatchObject({ content: [{ raw: 'Kale' }], interrupted: true });
  });
});

test('a cancel leaves what earlier calls put in the background', async () => {
  const bench = await startBench();
  const { hub } = bench;
  const left = await bench.useOne(command('sleep 600 & echo $!; setsid sleep 600 & echo $!'));
  const server = await bench.useOne(
    call('spawn_process', { executable: 'sleep', arguments: ['600'], expected_runtime_milliseconds: 0 }),
  );
  bench.provider.script.push(command('touch started; sleep 600'));
  const request = hub.send('go');
  await until(() => existsSync(`${bench.workspace}/started`));
  hub.cancel();
  await hub.settled(request);
  expect([...left.stdout.trim().split('\n'), server.pid].map(isRunning)).toEqual([true, true, true]);
});

test.each([
  ['polls it', call('poll_process'), 'tool_calls'],
  ['thinks', hang, 'tool_results'],
])('a cancel ends a command of its run that outlived its wait, while the model %s', async (_, next, event) => {
  const slow = call('run_command', { command: 'sleep 600; touch built', expected_runtime_milliseconds: 0 });
  const bench = await startBench({ script: [slow, next] });
  const { hub, provider } = bench;
  const request = hub.send('go', { options: { confirmation: { mode: 'approve' } } });
  await until(() => provider.requests.length === 2);
  await hub.event(event, ({ data }) => event === 'tool_results' || data[0].name === 'poll_process');
  hub.cancel();
  const run = await hub.settled(request);
  const { pid, session_id } = fieldsOf(run.results[0]);
  expect([isRunning(pid), existsSync(`${bench.workspace}/built`)]).toEqual([false, false]);
  expect(run.data('process_ended')).toEqual([{ session_id, exit_code: 143 }]);
});
