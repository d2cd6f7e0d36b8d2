import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { until } from '../support/hub.ts';
import { smallDisk } from '../support/small-disk.ts';
import { fieldsOf, prepareBench } from './support/bench.ts';
import { command } from './support/provider.ts';

async function startOnSmallDisk(script) {
  const { dataDir, binary, seen, fill } = await smallDisk(1);
  const bench = await prepareBench({ script, config: { persistence: { directory: dataDir } } });
  bench.binary = binary;
  await bench.start();
  return Object.assign(bench, {
    fill,
    free: () => rmSync(join(seen, 'ballast')),
    waiting: () => bench.hub.event('status', ({ data }) => data.waiting_for_space),
  });
}

/** The disk fills while a command runs, and its long result finds no room. */
async function stuckOnResult() {
  const bench = await startOnSmallDisk([]);
  const text = 'touch started; until [ -e go ]; do sleep 0.02; done; seq 3000';
  bench.provider.script.push(command(text, { working_directory: bench.workspace }), 'done');
  const request = bench.hub.send('go');
  await until(() => existsSync(join(bench.workspace, 'started')));
  bench.fill();
  writeFileSync(join(bench.workspace, 'go'), '');
  const status = (await bench.waiting()).data;
  return { bench, hub: bench.hub, request, status };
}

const expectOutput = (run) => expect(fieldsOf(run.results[0]).stdout).toMatch(/\n3000\n$/);

test('on a full disk the worker says why it waits, and stores the result once there is space', async () => {
  const { bench, hub, request, status } = await stuckOnResult();
  expect(status).toMatchObject({
    active: true,
    storage_failed: false,
    waiting_for_space: expect.stringMatching(/is full/),
  });
  await until(() => /is full; waiting for space/.test(bench.worker.stderr));
  expect((await hub.reply('history', () => hub.payload('history'))).total).toBe(1);
  await hub.reply('status', () => hub.socket.terminate());
  expect(hub.events.map(({ event }) => event)).not.toContain('tool_results');
  expect(bench.provider.requests).toHaveLength(1);

  bench.free();
  const run = await hub.settled(request);
  expect(run).toMatchObject({ status: 'completed', answer: 'done', durable: true });
  expectOutput(run);
  expect(await hub.status()).not.toHaveProperty('waiting_for_space');

  const live = hub.events.splice(0).map(({ sequence }) => sequence);
  expect(live).toEqual(live.map((_, index) => index + 1));
  hub.socket.terminate();
  await until(() => hub.events.length > live.length);
  expect(hub.events.slice(0, -1).map(({ sequence }) => sequence)).toEqual(live);
  expectOutput(await hub.settled(request));
});

test('a cancel ends a run that waits for space, and the next run has its result', async () => {
  const { bench, hub, request } = await stuckOnResult();
  hub.cancel();
  const run = await hub.settled(request);
  expect(run).toMatchObject({ status: 'cancelled', durable: false });
  expectOutput(run);
  const next = hub.send('And?');
  expect(await hub.status()).toMatchObject({ active: false, keep_awake: expect.stringMatching(/is full/) });
  bench.free();
  expect((await hub.settled(next)).answer).toBe('done');
  expect(bench.provider.requests[1].body.messages[3].content).toContain('3000');
});

test('a shutdown ends a worker that waits for space, which hands the hub what it could not save', async () => {
  const { bench, hub, request } = await stuckOnResult();
  hub.signal('shutdown');
  expect(await bench.worker.exited).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/cannot save: .* is full/),
  });
  expectOutput(await hub.settled(request));
});

test('a message that finds no room is not reported as admitted, and runs once when it is sent again', async () => {
  const bench = await startOnSmallDisk(['first', 'second']);
  const { hub } = bench;
  await hub.run();
  bench.fill();
  hub.send('x'.repeat(9000), { request_id: 'big' });
  await bench.waiting();
  hub.send('x'.repeat(9000), { request_id: 'big' });
  await hub.status();
  expect(hub.events.filter(({ request_id }) => request_id === 'big')).toEqual([]);
  bench.free();
  expect((await hub.settled('big')).answer).toBe('second');
  await hub.status();
  expect(hub.events.map(({ event }) => event)).not.toContain('input_rejected');
});
