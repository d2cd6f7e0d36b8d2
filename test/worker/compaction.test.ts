import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { until } from '../support/hub.ts';
import { startBench } from './support/bench.ts';
import { call, hang, status } from './support/provider.ts';

const LONG = 'A long story about kale. '.repeat(400);
const cheap = { text: LONG, ...call('list_files') };
const costly = { ...cheap, tokens: 5000 };
const automatic = (worker = {}) => ({ worker: { auto_compact_threshold: 1000, ...worker } });

test('a manual compaction archives the turns and replaces them with a summary that survives kill -9', async () => {
  const bench = await startBench({ script: [LONG, 'Kale was discussed.', 'resumed'] });
  const { hub, provider } = bench;
  await hub.run('Tell me.');
  const run = await hub.perform('compact');
  expect(run.order).toEqual([
    'input_admitted',
    'run_started',
    'model_cost',
    'COMPACT',
    'compact_finished',
    'run_finished',
  ]);
  expect(run).toMatchObject({ status: 'completed', exchanges: 1, compact_exchanges: 1, durable: true });
  const [finished] = run.data('compact_finished');
  expect(finished).toMatchObject({ summary: 'Kale was discussed.', removed_turns: 1, durable: true });
  expect(readFileSync(finished.memory_file, 'utf8')).toContain(LONG);
  const [task, summing] = provider.requests.map(({ body }) => body);
  expect([summing.tools, summing.messages.slice(0, 2)]).toEqual([task.tools, task.messages]);

  await bench.restart();
  expect((await hub.reply('history', () => hub.payload('history'))).total).toBe(0);
  expect((await hub.perform('continue')).answer).toBe('resumed');
  const sent = JSON.stringify(provider.requests[2].body.messages);
  expect([sent.includes('Kale was discussed.'), sent.includes(LONG)]).toEqual([true, false]);
});

test('a bad summary changes nothing, and old archives are pruned around the one still referred to', async () => {
  const config = { persistence: { memory_retention: { max_archives: 2 } } };
  const bench = await startBench({ script: [LONG, 'Short.', LONG], config });
  const { hub, provider } = bench;
  await hub.run();
  await hub.perform('compact');
  await hub.run();
  const before = bench.state();
  for (const [replies, error] of [
    [[' '], /blank/],
    [[call('list_files'), call('list_files')], /called a tool/],
    [['x'.repeat(33_000)], /32 KiB/],
    [[LONG], /10% smaller/],
  ]) {
    provider.script.push(...replies);
    const run = await hub.perform('compact');
    expect(run).toMatchObject({ error: expect.stringMatching(error), failure: { operation: 'compact' } });
  }
  expect(bench.state()).toEqual({ ...before, meta: expect.anything(), earlier_requests: expect.anything() });
  expect((await hub.reply('status', () => hub.signal('status'))).loop.status).toBe('completed');
  const kept = readdirSync(join(bench.root, 'session/memory')).sort();
  expect(kept.map((name) => Number(name.slice(0, 20)))).toEqual([1, 5]);
});

test('a conversation that is too long for the model can still be compacted', async () => {
  const fussy = (body) =>
    JSON.stringify(body.messages).length > 8000 ? status(400, 'context length exceeded') : 'Kale.';
  const { hub } = await startBench({ script: [LONG + LONG, fussy, fussy, fussy, fussy, fussy] });
  await hub.run();
  expect((await hub.perform('compact')).data('compact_finished')[0].summary).toBe('Kale.');
});

test('passing the threshold compacts inside the run, which then resumes', async () => {
  const script = [cheap, costly, 'Halfway.', { text: 'All done.', tokens: 9000 }];
  const { hub } = await startBench({ script, config: automatic() });
  const run = await hub.run();
  expect(run.order.slice(-9).join(' ')).toBe(
    'STEP_FINISHED tool_calls model_cost COMPACT compact_finished tool_results model_response RUN_FINISHED run_finished',
  );
  expect(run).toMatchObject({ answer: 'All done.', exchanges: 4, auto_compact: { attempts: 1, succeeded: 1 } });
  const { query, extras } = run.results.at(-1);
  expect(query.arguments).toMatchObject({
    reason: 'token_threshold',
    segment_exchanges: 2,
    last_exchange_tokens: 5010,
  });
  expect(extras).toEqual({ status: 'completed' });
  expect(run.data('compact_finished')[0]).toMatchObject({ origin: 'automatic', cycle: 1, call_id: query.id });
  expect((await hub.reply('history', () => hub.payload('history'))).turns).toMatchObject([
    { user: [], internal_input: 'auto_compact_continue' },
  ]);
});

test.each([
  ['is due again at once', {}, [costly, 'S.', costly], /^auto_compact_too_frequent/],
  [
    'has used its attempts',
    { max_auto_compactions: 1, max_exchanges: 2 },
    [cheap, cheap, 'S.', cheap, cheap],
    /^auto_compact_limit/,
  ],
  ['fails', {}, [costly, status(402, 'no credit')], /no credit/],
])('a run fails when automatic compaction %s', async (_, worker, script, error) => {
  const { hub } = await startBench({ script: [...script], config: automatic(worker) });
  expect(await hub.run()).toMatchObject({
    error: expect.stringMatching(error),
    failure: { operation: 'auto_compact', can_continue: true },
  });
});

test('an automatic compaction can be cancelled, and a kill just after one resumes from the summary', async () => {
  const bench = await startBench({ script: [costly, hang, costly, 'Halfway.', hang, 'ok'], config: automatic() });
  const { hub, provider } = bench;
  const request = hub.send('go');
  await until(() => provider.requests[1]);
  hub.cancel();
  expect((await hub.settled(request)).results.at(-1).extras).toEqual({ status: 'cancelled' });
  hub.payload('continue');
  await until(() => provider.requests[4]);
  await bench.restart();
  expect((await hub.perform('continue')).answer).toBe('ok');
  expect(provider.requests[5].body.messages).toEqual(provider.requests[4].body.messages);
});
