import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { until } from '../support/hub.ts';
import { fieldsOf, prepareBench, startBench } from './support/bench.ts';
import { call, command, hang } from './support/provider.ts';

test('a run with a confirmed command reports its events in the order of the protocol', async () => {
  const { hub } = await startBench({ script: [command('echo kale'), 'One bed.'] });
  const run = await hub.run('List the beds.');

  expect(run.order).toEqual(
    `input_admitted run_started input_committed model_response tool_calls BEFORE_TOOLS RESULTS_READY tool_results
     STEP_FINISHED model_response RUN_FINISHED run_finished`.split(/\s+/),
  );
  expect(run).toMatchObject({ status: 'completed', error: '', exchanges: 2, durable: true, answer: 'One bed.' });
  expect(hub.confirmations[0].call).toMatchObject({
    type: 'serial_write',
    security: 'require_confirm',
    arguments: { command: 'echo kale', environment: [], inherit_environment: true, auto_release: true },
  });
  expect(fieldsOf(run.results[0])).toMatchObject({ exit_code: '0', stdout: 'kale\n', released: 'true' });
  expect(hub.events.map((event) => event.sequence)).toEqual(hub.events.map((_, index) => index + 1));
  expect(Object.keys(hub.events[0]).sort().join()).toBe(
    'data,event,request_id,run_id,sequence,session_id,type,worker_id',
  );
});

test('malformed, repeated and impossible payloads are rejected without using up their ID', async () => {
  const { hub } = await startBench({ script: ['fine'] });
  const part = { type: 'text', modality: 'text', raw: 'x' };
  for (const [operation, data] of [
    ['message', { content: [] }],
    ['message', { content: [{ type: 'text', raw: 'x' }] }],
    ['message', { content: [part], role: null }],
    ['continue', {}],
    ['compact', {}],
    ['dance', {}],
  ]) {
    const rejection = await hub.reply('input_rejected', () => hub.payload(operation, { ...data, request_id: 'same' }));
    expect([rejection.request_id, rejection.operation]).toEqual([
      'same',
      operation === 'dance' ? undefined : operation,
    ]);
    expect(hub.events.at(-1)).toMatchObject({ request_id: 'same', run_id: '' });
  }
  expect((await hub.reply('input_rejected', () => hub.send('x', { request_id: 7 }))).request_id).toBe(7);
  expect((await hub.reply('run_finished', () => hub.send('x', { request_id: 'same' }))).status).toBe('completed');
  expect((await hub.reply('input_rejected', () => hub.send('x', { request_id: 'same' }))).message).toMatch(/already/);
});

test('payloads wait their turn, a full queue refuses, and a cancel leaves the queue alone', async () => {
  const { hub, provider } = await startBench({ script: [hang, 'two'], config: { client: { payload_capacity: 1 } } });
  const first = hub.send('one');
  await until(() => provider.requests[0]);
  const second = hub.send('two');
  expect(await hub.run('three')).toMatchObject({ code: 'payload_queue_full' });
  expect(await hub.reply('status', () => hub.signal('cancel', { run_id: 'other' }))).toMatchObject({
    active: true,
    rejected_payloads: 1,
  });
  hub.cancel();
  expect((await hub.settled(first)).status).toBe('cancelled');
  await provider.requests[0].closed;
  expect((await hub.settled(second)).answer).toBe('two');
});

test('options apply all or nothing, and stay until changed', async () => {
  const { hub, provider } = await startBench({ script: ['a', 'b'], model: { models: ['m2'] } });
  for (const options of [
    { model: { model: 'm2', colour: 'red' } },
    { model: { model: 'm9' } },
    { tools: null },
    null,
  ]) {
    expect((await hub.run('x', { options })).code).toBe('invalid_options');
  }
  expect((await hub.reply('options', () => hub.signal('options'))).model.current).toEqual({ model: 'm1' });
  await hub.run('x', { options: { model: { model: 'm2', reasoning_effort: 'low' }, confirmation: { mode: 'deny' } } });
  await hub.run('y');
  expect(provider.requests[1].body).toMatchObject({ model: 'm2', reasoning_effort: 'low' });
  expect((await hub.reply('options', () => hub.signal('options'))).confirmation.current).toEqual({ mode: 'deny' });
});

test('the exchange limit ends a run, and continue gets a fresh budget, also after an answer', async () => {
  const script = [call('list_files'), call('list_files'), call('list_files'), 'finished', 'more', 'again'];
  const { hub } = await startBench({ script, config: { worker: { max_exchanges: 2 } } });
  expect(await hub.run()).toMatchObject({ status: 'exchange_limit', exchanges: 2 });
  const resumed = await hub.perform('continue');
  expect(resumed).toMatchObject({ status: 'completed', answer: 'finished' });
  expect(resumed.order).not.toContain('input_committed');
  expect((await hub.perform('continue')).answer).toBe('more');
  expect((await hub.run()).answer).toBe('again');
});

test('a denied call does not run, and the modes approve and deny ask nobody', async () => {
  const script = ['a', 'b', 'c'].flatMap((name) => [command(`touch ${name}`), 'ok']);
  const { hub, workspace } = await startBench({ script });
  hub.decide = () => 'denied';
  const [denied] = (await hub.run()).results;
  expect(denied.extras.error.stage).toBe('security_check');
  expect(denied.output.raw).toBe(
    'Failed while checking permission: the call was denied: operator decision (tool run_command; call call_1)',
  );
  await hub.run('x', { options: { confirmation: { mode: 'deny' } } });
  await hub.run('x', { options: { confirmation: { mode: 'approve' } } });
  expect(['a', 'b', 'c'].filter((name) => existsSync(`${workspace}/${name}`))).toEqual(['c']);
  expect(hub.confirmations).toHaveLength(1);
});

test('a cancel drops the open confirmations, runs none of them, and leaves a valid history', async () => {
  const calls = Array.from({ length: 10 }, (_, index) => command(`touch f${index}`).calls[0]);
  const { hub, workspace } = await startBench({ script: [{ calls }, 'fine'] });
  hub.decide = () => null;
  const request = hub.send('go');
  await hub.confirmation(7);
  hub.cancel();
  const run = await hub.settled(request);
  await Promise.all(hub.confirmations.map((each) => each.closed));

  expect(run.status).toBe('cancelled');
  expect(run.results.map(({ extras }) => extras)).toEqual([
    ...Array(8).fill({ status: 'cancelled' }),
    ...Array(2).fill({ loop_skipped: true }),
  ]);
  expect(calls.some((_, index) => existsSync(`${workspace}/f${index}`))).toBe(false);
  expect((await hub.run()).answer).toBe('fine');
});

test('a confirmation whose socket dies is asked again under a new ID, and an old ID decides nothing', async () => {
  const { hub, workspace } = await startBench({ script: [command('touch a'), command('touch b'), 'ok'] });
  hub.decide = () => null;
  const request = hub.send('go');
  (await hub.confirmation(0)).socket.terminate();
  (await hub.confirmation(1)).answer('approved');
  const [first, second] = hub.confirmations;
  expect(second.ids.confirmation_id).not.toBe(first.ids.confirmation_id);
  (await hub.confirmation(2)).answer('approved', { confirmation_id: second.ids.confirmation_id });
  await hub.settled(request);
  expect([existsSync(`${workspace}/a`), existsSync(`${workspace}/b`)]).toEqual([true, false]);
});

test('a confirmation that is asked again says how much of its time is left', async () => {
  const config = { security: { confirmation: { timeout_ms: 100_000 } } };
  const { hub } = await startBench({ script: [command('true')], config });
  hub.decide = () => null;
  const sentAt = performance.now();
  hub.send('go');
  const first = await hub.confirmation(0);
  first.socket.terminate();
  const second = await hub.confirmation(1);
  expect(first.remaining_ms).toBeLessThanOrEqual(100_000);
  // The worker waits 100 ms before it asks again.
  expect(second.remaining_ms).toBeLessThanOrEqual(first.remaining_ms - 99);
  expect(second.remaining_ms).toBeGreaterThanOrEqual(100_000 - (performance.now() - sentAt) - 1);
});

test.each([
  ['its deadline passes', { confirmation: { timeout_ms: 100 } }, /deadline/],
  ['no endpoint is configured', undefined, /no confirmation endpoint/],
  ['its endpoint refuses every dial', {}, /cannot be reached/],
])('a confirmation is denied when %s', async (_, security, reason) => {
  const bench = await startBench({ config: { security } });
  bench.hub.accepting = false;
  const [result] = await bench.use(command('touch a'));
  expect(result.extras.error.message).toMatch(reason);
  expect(existsSync(`${bench.workspace}/a`)).toBe(false);
});

test.each([['{'], ['{"type":"hello","data":{}}'], ['{"type":"signal"}'], [Buffer.from('{}')]])(
  'the frame %s stops the worker for good',
  async (frame) => {
    const { hub, worker } = await startBench();
    hub.socket.send(frame);
    expect(await worker.exited).toMatchObject({ code: 1, stderr: expect.stringMatching(/^Worker: the hub sent/) });
  },
);

test('a bad signal gives an error event, and shutdown cancels the run, saves and exits cleanly', async () => {
  const bench = await prepareBench({ script: [hang] });
  const { hub, provider } = bench;
  expect((await bench.start()).loop).toBeUndefined();
  expect((await hub.reply('error', () => hub.signal('cancel'))).message).toMatch(/run_id/);
  const request = hub.send('go');
  await until(() => provider.requests[0]);
  hub.signal('shutdown');
  expect((await bench.worker.exited).code).toBe(0);
  const saved = await hub.event('persisted', ({ data }) => data.boundary === 'shutdown');
  expect(saved.data).toMatchObject({ format: 'json', backend: 'json', revision: null, operation_id: '' });
  expect((await hub.settled(request)).status).toBe('cancelled');
});

test('history pages cover a long turn, and answer pages give back the whole text', async () => {
  const long = 'é🌱"\n'.repeat(40_000);
  const step = { text: long, ...call('list_files') };
  const { hub } = await startBench({ script: ['short', step, step, step, long] });
  await hub.run('first');
  await hub.run('u'.repeat(5000));

  const pages = [];
  for (let at = { start: 0, step: 0 }; at.start < 2; at = { start: pages.at(-1).next, step: pages.at(-1).next_step }) {
    pages.push(await hub.reply('history', () => hub.payload('history', at)));
    expect(Buffer.byteLength(JSON.stringify(pages.at(-1)))).toBeLessThanOrEqual(258_048);
  }
  const turns = pages.flatMap((page) => page.turns);
  expect(turns.flatMap((turn) => turn.steps.map((each) => `${turn.index}.${each.index}`)).join()).toBe(
    '0.0,1.0,1.1,1.2,1.3',
  );
  expect(turns[1]).toMatchObject({ omitted_steps: 2, user: [{ truncated: true, bytes: 5000 }] });

  const source = turns.at(-1).steps.at(-1).answer_source;
  let text = '';
  for (let page = { next_offset: 0 }; !page.done; text += page.raw) {
    page = await hub.reply('answer', () => hub.payload('answer', { source, offset: page.next_offset }));
  }
  expect(text === long).toBe(true);

  for (const bad of [
    { source, offset: 1 },
    { source, part: 1 },
    { source, x: 1 },
    { source: { ...source, step: 0 } },
  ]) {
    expect((await hub.reply('answer_error', () => hub.payload('answer', bad))).request_id).toMatch(/^r-/);
  }
  for (const bad of [{ step: 1 }, { limit: 11 }, { options: {} }]) {
    expect((await hub.reply('history_error', () => hub.payload('history', bad))).code).toBeUndefined();
  }
  const large = await hub.reply('history_error', () => hub.payload('history', { pad: 'x'.repeat(17_000) }));
  expect(large.code).toBe('query_too_large');
  expect(await hub.reply('history', () => hub.payload('history', { start: 9 }))).toMatchObject({ next: 2, turns: [] });
});

test('with an idle timeout, the worker pings a quiet hub and keeps the socket that answers', async () => {
  const { hub } = await startBench({ config: { client: { transport: { idle_timeout_seconds: 1 } } } });
  const { socket } = hub;
  let pings = 0;
  socket.on('ping', () => (pings += 1));
  await until(() => pings >= 4);
  expect(hub.socket).toBe(socket);
});
