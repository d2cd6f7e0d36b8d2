import { describe, expect, test } from 'vitest';
import { portableTool } from '../../src/worker/model/tool-schemas.ts';
import { toolFault } from './support/apis/common.ts';
import { prepareBench, startBench } from './support/bench.ts';
import { API_NAMES, call, DONE, delta, events, status, tokensIn } from './support/provider.ts';

const WINDOW = 30_000;
const page = (number) => `${`Page ${number} is about kale. `.repeat(15)}\n`.repeat(80);
const files = Object.fromEntries([1, 2, 3, 4, 5, 6, 7, 8].map((number) => [`p${number}`, page(number)]));
const isForSummary = (body) => JSON.stringify(body).includes('Write the summary from which');
const models = (known) => ({ SIMPLEX_HUB_MODELS: JSON.stringify({ m1: known }) });
const reasonsOf = (run) =>
  run.results.filter(({ query }) => query.name === 'auto_compact').map(({ query }) => query.arguments.reason);

/** Reads every page and then answers, giving a summary whenever one is asked for. */
function reader() {
  const paths = Object.keys(files);
  const next = (body) =>
    isForSummary(body)
      ? 'Some pages are read.'
      : paths.length > 0
        ? call('read_text', { path: paths.shift() })
        : 'All read.';
  return Array(40).fill(next);
}

describe.each(API_NAMES)('over %s', (api) => {
  test('a conversation that the provider refuses as too long is compacted, and the run goes on', async () => {
    const { hub, provider } = await startBench({ model: { api }, script: reader(), files, server: { window: WINDOW } });
    const run = await hub.run();
    expect([run.answer, reasonsOf(run)[0], provider.faults]).toEqual(['All read.', 'context_overflow', []]);
  });
});

test.each([
  ['the settings', { env: models({ contextWindow: WINDOW }), server: { window: WINDOW } }],
  ["the server's list", { server: { window: WINDOW, models: [{ id: 'm0' }, { id: 'm1', max_model_len: WINDOW }] } }],
])('with a window from %s, it is compacted before it fills', async (_, options) => {
  const { hub, provider } = await startBench({ script: reader(), files, ...options });
  const run = await hub.run();
  expect([run.answer, ...new Set(reasonsOf(run))]).toEqual(['All read.', 'context_window']);
  expect(run.data('model_response').at(-1).context_window).toBe(WINDOW);
  expect(Math.max(...provider.requests.map(({ body }) => tokensIn(body)))).toBeLessThan(WINDOW);
});

test('the table gives a hosted model its window and its price, cached tokens at their own', async () => {
  const script = [{ text: 'ok', tokens: 100_000, cached: 50_000, stored: 10_000 }];
  const { hub } = await startBench({ script, model: { plugin: 'anthropic', model: 'claude-haiku-4-5' } });
  const [{ cost, context_window }] = (await hub.run()).data('model_response');
  expect(context_window).toBe(200_000);
  expect(cost.usd).toBeCloseTo((40_000 * 1 + 50_000 * 0.1 + 10_000 * 1.25 + 10 * 5) / 1e6, 9);
});

test("a known model's name under an unknown address has no price", async () => {
  const { hub } = await startBench({ script: ['ok'], model: { model: 'claude-haiku-4-5' } });
  expect((await hub.run()).data('model_response')[0].cost).not.toHaveProperty('usd');
});

test('a message that sets off a compaction reaches the model word for word, also without persistence', async () => {
  for (const enabled of [true, false]) {
    const script = [{ text: page(1), tokens: 25_000 }, 'A page was written.', 'Answered.'];
    const { hub, provider } = await startBench({
      script,
      env: models({ contextWindow: WINDOW }),
      config: { persistence: { enabled } },
    });
    await hub.run();
    expect((await hub.run('My exact words.')).answer).toBe('Answered.');
    const [system, ...rest] = provider.requests[2].body.messages;
    expect([system.content.includes('A page was written.'), rest]).toEqual([
      true,
      [{ role: 'user', content: 'My exact words.' }],
    ]);
  }
});

test('a message that is too long by itself fails alone, and the next one goes on', async () => {
  const { hub } = await startBench({ script: ['A long text was pasted.', 'Fine.'], server: { window: WINDOW } });
  expect((await hub.run(page(1).repeat(8))).error).toContain('send a shorter message');
  expect((await hub.run('Never mind.')).answer).toBe('Fine.');
});

test('a run in which each step fills the context again ends, instead of paying for summaries', async () => {
  let first = 0;
  const greedy = (body) =>
    isForSummary(body) ? 'Nothing yet.' : { calls: Array(4).fill(['read_text', { path: `p${(first++ % 8) + 1}` }]) };
  const { hub } = await startBench({ script: Array(99).fill(greedy), files, server: { window: WINDOW } });
  expect(await hub.run()).toMatchObject({
    error: expect.stringContaining('Each step fills the context'),
    auto_compact: { succeeded: 3 },
  });
});

test('a failed early compaction does not end a run whose request still fits', async () => {
  const script = [{ text: page(1), tokens: 25_000 }, ' ', 'Answered.'];
  const { hub } = await startBench({ script, env: models({ contextWindow: WINDOW }) });
  await hub.run();
  expect(await hub.run()).toMatchObject({ answer: 'Answered.', auto_compact: { attempts: 1, succeeded: 0 } });
});

test('with a threshold set, a refusal for length is still met with a compaction', async () => {
  const script = [call('read_text', { path: 'p1' }), status(400, 'context_length_exceeded'), 'Read.', 'Done.'];
  const { hub } = await startBench({ script, files, config: { worker: { auto_compact_threshold: 90_000 } } });
  expect((await hub.run()).answer).toBe('Done.');
});

test('what stays anyway, such as the tools and the system prompt, does not count against a compaction', async () => {
  const bench = await prepareBench({
    script: [page(1), 'Kale.'],
    config: { worker: { environment: { software: [page(1).repeat(4)] } } },
  });
  await bench.start();
  await bench.hub.run();
  expect((await bench.hub.perform('compact')).status).toBe('completed');
  expect(JSON.stringify(bench.provider.requests[1].body.messages[0]).length).toBeGreaterThan(64 * 1024);
});

test('an answer to a prompt that Ollama has silently cut is not taken, under any address', async () => {
  const ollama = (content) =>
    events(
      {
        ...delta({ content }, 'stop'),
        system_fingerprint: 'fp_ollama',
        usage: { prompt_tokens: 2048, completion_tokens: 2 },
      },
      DONE,
    );
  const loaded = (context_length) => ({ '/api/ps': { models: [{ name: 'm1:latest', context_length }] } });
  const { hub, provider } = await startBench({
    script: [ollama('Nonsense.'), ollama('Sense.')],
    server: { pages: loaded(2048) },
  });
  const run = await hub.run();
  expect([run.data('model_response'), run.error]).toEqual([
    [],
    expect.stringMatching(/holds 2048 tokens.*OLLAMA_CONTEXT_LENGTH/),
  ]);
  provider.pages = loaded(64_000);
  expect((await hub.perform('continue')).data('model_response')).toMatchObject([
    { content: [{ raw: 'Sense.' }], context_window: 64_000, cost: { usd: 0 } },
  ]);
});

test("another program's tool schema is brought into the form that providers take", () => {
  const list = { type: 'array' };
  const given = [{}, { type: 'object' }, { anyOf: [{ properties: { a: list } }, { properties: { b: {} } }] }];
  const schemas = given.map((parameters) => portableTool({ name: 't', description: '', parameters }).parameters);
  expect(schemas.map((schema) => toolFault('t', schema))).toEqual([undefined, undefined, undefined]);
  expect(Object.keys(schemas[2].properties)).toEqual(['a', 'b']);
});
