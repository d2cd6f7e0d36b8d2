import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { until } from '../support/hub.ts';
import { prepareBench, startBench } from './support/bench.ts';
import { call, hang, nthRead } from './support/provider.ts';
import { ALL_EXTENSIONS } from './support/scripted-hub.ts';

const READ = call('read_text', { path: 'notes' });
const named = (hub, name) => hub.events.filter(({ event }) => event === name);
const kill = (bench) => bench.worker[Symbol.asyncDispose]();
const journalBytes = (bench) => bench.journalFiles().reduce((sum, file) => sum + statSync(file).size, 0);

/** Each worker's events come in one stretch, numbered from 1 without a gap or a repeat. */
function expectUnbroken(events) {
  const stretches = [...Map.groupBy(events, ({ worker_id }) => worker_id).values()];
  const expected = stretches.flatMap((own) => own.map(({ worker_id }, index) => `${worker_id} ${index + 1}`));
  expect(events.map(({ worker_id, sequence }) => `${worker_id} ${sequence}`)).toEqual(expected);
}

/** A reply that first takes the hub away. */
const leaving = (hub, reply) => () => {
  hub.accepting = false;
  hub.socket.terminate();
  return reply;
};

test('400 calls made while the hub is away reach it, through a later worker and under the id of the first', async () => {
  const config = { worker: { event_capacity: 8 } };
  const bench = await startBench({ config, files: { notes: 'kale\n'.repeat(300) } });
  const { hub, provider } = bench;
  provider.script.push(
    leaving(hub, READ),
    ...Array.from({ length: 399 }, (_, index) => nthRead('notes', index)),
    'the answer',
  );
  const request = hub.send('go');
  await until(() => existsSync(bench.statePath) && bench.state().loop?.status === 'completed');
  await kill(bench);
  expect(bench.journalFiles().length).toBeGreaterThan(2);

  // One more comes and goes before the hub is back.
  const unheard = bench.launch();
  await until(() => unheard.stderr.includes('cannot reach'));
  await unheard[Symbol.asyncDispose]();
  hub.accepting = true;
  hub.greeting = () => ({ extensions: ALL_EXTENSIONS, ...hub.position(), greeting_id: 'back' });
  bench.launch();
  const status = await hub.event('status', ({ data }) => data.greeting_id === 'back');

  const run = await hub.settled(request);
  expect([run.answer, run.results.length]).toEqual(['the answer', 400]);
  expect(new Set(named(hub, 'tool_results').map(({ worker_id }) => worker_id))).toEqual(
    new Set([hub.events[0].worker_id]),
  );
  expect(named(hub, 'ready')).toHaveLength(3);
  expect(hub.events.at(-1)).toBe(status);
  expect(status.data.capabilities).toContain('event-journal');
  expectUnbroken(hub.events);
});

test('only the stored signal trims the journal, and a hub that knows none of its workers gets all that is left', async () => {
  const bench = await startBench({ script: ['one', 'two'] });
  const { hub } = bench;
  await hub.run();
  await bench.restart();
  const all = hub.events.splice(0);
  await hub.reply('ready', () => hub.socket.terminate());
  await until(() => hub.events.length > all.length);
  expect(hub.events.slice(0, -1)).toEqual(all);

  hub.signal('stored', hub.position());
  await until(() => bench.journalFiles().length === 0);
  expect((await hub.run()).answer).toBe('two');
  expectUnbroken(hub.events);
});

test('stored in the middle of a run gives up nothing that the conversation needs', async () => {
  const bench = await startBench({ script: [call('list_files'), hang, 'ok'] });
  const { hub, provider } = bench;
  hub.send('go');
  await until(() => provider.requests[1]);
  await hub.status();
  hub.signal('stored', hub.position());
  await hub.status();
  await bench.restart();
  expect(bench.state().turns[0].agent_loop_step).toHaveLength(1);
  await hub.perform('continue');
  expect(provider.requests[2].body.messages).toEqual(provider.requests[1].body.messages);
});

test('wherever a kill cuts the journal, the conversation holds exactly what the hub is told', async () => {
  const bench = await startBench();
  const { hub, provider } = bench;
  const gate = Promise.withResolvers();
  provider.script.push({ calls: [['run_command', { command: 'true' }]] }, call('list_files'), hang);
  hub.decide = () => gate.resolve();
  hub.send('first', { request_id: 'first' });
  await gate.promise;
  hub.steer('second', 'second');
  await hub.status();
  hub.confirmations[0].answer('approved');
  await until(() => provider.requests[2]);
  await kill(bench);

  const file = bench.journalFiles().at(-1);
  const [whole, snapshot] = [readFileSync(file), readFileSync(bench.statePath)];
  const ends = [...whole.entries()].flatMap(([index, byte]) => (byte === 10 ? [index + 1] : []));
  const seen = new Set();
  for (const cut of [ends[0] - 1, ends[2] + 9, ...ends]) {
    const copy = await prepareBench();
    await Bun.write(copy.statePath, snapshot);
    await Bun.write(file.replace(bench.root, copy.root), whole.subarray(0, cut));
    await copy.start();
    const { turns } = copy.state();
    const steps = turns.flatMap((turn) => turn.agent_loop_step);
    const told = (name) => named(copy.hub, name);
    const kept = [
      turns.map(({ source }) => source.request_id),
      steps.length,
      steps.flatMap((step) => step.invoke_returns ?? []),
    ];
    expect(kept).toEqual([
      [
        ...told('input_admitted').map((each) => each.request_id),
        ...told('input_steered').map(({ data }) => data.request_id),
      ],
      told('model_response').length,
      told('tool_results').map(({ data }) => data[0].invoke_return),
    ]);
    seen.add(`${turns.length} ${steps.length} ${kept[2].length}`);
    await kill(copy);
  }
  expect([...seen].sort()).toEqual(['0 0 0', '1 0 0', '1 1 0', '1 1 1', '2 1 1', '2 2 1', '2 2 2']);
});

test.each(['if_present', 'never'])('a request is not admitted twice across restarts (restore: %s)', async (restore) => {
  const bench = await startBench({ script: ['a', 'b', hang], config: { persistence: { restore } } });
  const { hub, provider } = bench;
  await hub.run('x', { request_id: 'done' });
  await hub.perform('continue', { request_id: 'continued' });
  hub.send('x', { request_id: 'cut' });
  await until(() => provider.requests[2]);
  await bench.restart();
  for (const request_id of ['done', 'continued', 'cut']) {
    expect((await hub.reply('input_rejected', () => hub.send('x', { request_id }))).message).toMatch(/already/);
  }
});

test('a request that is sent again while it waits runs once and is not rejected', async () => {
  const { hub, provider } = await startBench({ script: [hang, 'once'] });
  hub.send('first');
  await until(() => provider.requests[0]);
  for (let copy = 0; copy < 2; copy += 1) hub.send('second', { request_id: 'twice' });
  hub.cancel();
  expect((await hub.settled('twice')).answer).toBe('once');
  await hub.status();
  expect(named(hub, 'input_rejected')).toEqual([]);
});

test('a query reply is kept out of the journal, and leaves no gap when the hub missed it', async () => {
  const bench = await startBench({ script: ['x'.repeat(50_000)] });
  const { hub } = bench;
  await hub.run();
  const before = journalBytes(bench);
  expect((await hub.reply('history', () => hub.payload('history'))).total).toBe(1);
  expect(journalBytes(bench) - before).toBeLessThan(1000);
  hub.events.pop();
  await hub.reply('status', () => hub.socket.terminate());
  expectUnbroken(hub.events);
});

test('a journal of a newer version, or with a damaged change, is refused and left untouched', async () => {
  const bench = await startBench({ script: [call('list_files'), hang] });
  bench.hub.send('go');
  await until(() => bench.provider.requests[1]);
  await kill(bench);
  const file = bench.journalFiles().at(-1);
  const damaged = readFileSync(file, 'utf8').replace('\n{', '\n?');
  writeFileSync(file, damaged);
  expect(await bench.launch().exited).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`${file}:2 is damaged`),
  });

  const newer = join(bench.journalPath, '00000009.w.1.v2.jsonl');
  writeFileSync(newer, 'new');
  expect(await bench.launch().exited).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`${newer} has version 2`),
  });
  expect([readFileSync(file, 'utf8'), readFileSync(newer, 'utf8')]).toEqual([damaged, 'new']);
});

test('a hub that asks for no replay gets no old events, and the journal keeps nothing that it was sent', async () => {
  const bench = await prepareBench({ script: ['a', 'b'] });
  const { hub } = bench;
  hub.greeting = () => ({});
  await bench.start();
  await hub.run();
  await bench.restart();
  await hub.reply('status', () => hub.socket.terminate());
  await hub.run();
  expectUnbroken(hub.events);
  await until(() => bench.journalFiles().length === 0);
});

test('the journal stays bounded under a hub that asks for replay and never says stored', async () => {
  const bench = await prepareBench({ script: Array(12).fill('x'.repeat(1024 * 1024)) });
  bench.hub.greeting = () => ({ extensions: ALL_EXTENSIONS, ...bench.hub.position() });
  await bench.start();
  for (let run = 0; run < 12; run += 1) await bench.hub.run();
  await bench.hub.status();
  expect(journalBytes(bench)).toBeLessThan(17 * 1024 * 1024);
});

/** Bytes given to `write`, which sockets do not use. */
const written = ({ worker }) => Number(/wchar: (\d+)/.exec(readFileSync(`/proc/${worker.child.pid}/io`, 'utf8'))[1]);

test.each([
  ['one run', 1, (index) => nthRead('notes', index)],
  ['a run for each', 405, () => 'An answer of a few words.'],
])('exchange 400 writes at most 1.5 times what exchange 40 does, in %s', async (_, runs, reply) => {
  const bench = await startBench({ files: { notes: 'A line of a small source file.\n'.repeat(10) } });
  const totals = [];
  const counted = () => reply(totals.push(written(bench)));
  bench.provider.script.push(...Array(405).fill(counted), 'done');
  for (let run = 0; run < runs; run += 1) await bench.hub.reply('run_finished', () => bench.hub.send('Go on.'));
  const around = (exchange) => totals[exchange + 4] - totals[exchange - 4];
  expect(around(40)).toBeGreaterThan(8 * 500);
  expect(around(400) / around(40)).toBeLessThanOrEqual(1.5);
  expect(bench.state().turns.map((turn) => turn.agent_loop_step.length)).toEqual(
    runs === 1 ? [406] : Array(405).fill(1),
  );
});
