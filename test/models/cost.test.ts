import { afterAll, beforeAll, expect, test } from 'vitest';
import { run } from '../support/binary.ts';
import { startHub, until } from '../support/hub.ts';
import { ScriptedWorker } from '../support/scripted-worker.ts';
import { call, startProvider, writeEvents } from '../worker/support/provider.ts';

/** The stand-in counts 100 tokens in, so each response of this model costs one dollar. */
const settings = { models: { dollar: { price: { input: 10_000, output: 0 }, contextWindow: 50_000 } } };
const steps = (count) => Array.from({ length: count }, (_, index) => call('read_text', { path: `${index}` }));
let hub;
beforeAll(async () => {
  hub = await startHub({ settings });
});
afterAll(() => hub[Symbol.asyncDispose]());

async function create(id, script, spec = {}, on = hub) {
  const provider = await startProvider(script);
  await on.api.session.create.mutate({ id, spec: { baseUrl: provider.url, model: 'dollar', ...spec } });
  return provider;
}

async function ask(id, on = hub) {
  const { requestId } = await on.api.session.send.mutate({ id, text: 'Go.' });
  return on.outcome(id, requestId);
}

test('runs, sessions and the hub add up, summaries included, and the total outlasts a deletion and a kill', async () => {
  await using own = await startHub({ settings });
  await create('a', [...steps(1), 'Kale. '.repeat(500), 'Kale.', 'Two.'], {}, own);
  await create('b', ['One.'], {}, own);
  await Promise.all([ask('a', own), ask('b', own)]);
  const compacted = await run(['compact', 'a', '--data-dir', own.dataDir]);
  expect(compacted.stderr).toContain('the run cost $1.00');
  const sent = await run(['send', 'a', 'Go.', '--json', '--data-dir', own.dataDir]);
  expect(JSON.parse(sent.stdout).cost).toEqual({ usd: 1, partial: false });
  expect(await own.session('a')).toMatchObject({
    cost: { usd: 4, partial: false },
    runCost: { usd: 1 },
    context: { used: 110, size: 50_000 },
  });

  await own.api.session.stop.mutate({ id: 'b' });
  await own.api.session.delete.mutate({ id: 'b' });
  await own.kill();
  await own.start();
  const listed = await run(['sessions', '--data-dir', own.dataDir]);
  expect([listed.stdout, listed.stderr]).toEqual([
    expect.stringContaining(' $4.00 '),
    expect.stringContaining('have cost $5.00'),
  ]);
});

test('a budget stops each run, and changing it needs no new worker', async () => {
  const provider = await create('budgeted', [...steps(6), 'Done.'], { budgetUsd: 2 });
  for (const requests of [2, 4]) {
    expect(await ask('budgeted')).toMatchObject({
      status: 'failed',
      failure: { cause: 'budget' },
      error: expect.stringContaining('$2.00'),
    });
    expect(provider.requests).toHaveLength(requests);
  }
  const stopped = await hub.session('budgeted');
  expect(stopped.lastFailure).toMatchObject({ cause: 'budget', keyName: null });
  await hub.api.session.update.mutate({ id: 'budgeted', spec: { budgetUsd: 0 } });
  expect((await ask('budgeted')).status).toBe('completed');
  expect(await hub.session('budgeted')).toMatchObject({ lastFailure: null, process: { pid: stopped.process.pid } });
});

test("the hub's budget holds while the hub is dead", async () => {
  await using own = await startHub({ settings: { ...settings, budgetUsd: 3 } });
  const held = Promise.withResolvers();
  const provider = await create('s', [{ raw: held.resolve }, ...steps(9)], {}, own);
  const { requestId } = await own.api.session.send.mutate({ id: 's', text: 'Go.' });
  const response = await held.promise;
  await own.kill();
  response.destroy();
  await until(() => provider.requests.length >= 4);
  await own.start();
  expect((await own.outcome('s', requestId)).failure.cause).toBe('budget');
  expect([provider.requests.length, (await own.session('s')).cost.usd]).toEqual([4, 3]);
});

test("a subagent spends from its parent's budget, and its cost is its parent's too", async () => {
  const [forked, spent] = [Promise.withResolvers(), Promise.withResolvers()];
  /** Answers with one call and no cost, once `ready` gives it. */
  const later = (ready) => ({
    async raw(response) {
      const [name, input] = await ready;
      const tool_calls = [{ index: 0, id: name, function: { name, arguments: JSON.stringify(input) } }];
      const usage = { prompt_tokens: 100, completion_tokens: 0 };
      writeEvents(response, [{ choices: [{ delta: { tool_calls }, finish_reason: 'tool_calls' }], usage }]).end();
    },
  });
  const [ofParent, ofChild] = [
    [call('subagent_fork'), later(forked.promise), later(spent.promise), ...steps(9)],
    steps(9),
  ];
  const next = (body) => (body.messages[1].content === 'Go.' ? ofParent : ofChild).shift();
  await create('parent', Array(30).fill(next), { budgetUsd: 5 });
  await hub.api.session.setConfirmMode.mutate({ id: 'parent', mode: 'approve' });
  const outcome = ask('parent');
  const child = await until(async () =>
    (await hub.api.session.list.query()).find(({ parent }) => parent?.lifecycle === 'ready'),
  );
  forked.resolve([
    'subagent_send',
    { subagent_id: child.id, operation: 'message', content: [{ type: 'text', modality: 'text', raw: 'Work.' }] },
  ]);

  expect(await hub.session(child.id, ({ lastFailure }) => lastFailure)).toMatchObject({
    lastFailure: { cause: 'budget' },
    cost: { usd: 3 },
  });
  spent.resolve(['list_files', {}]);
  expect((await outcome).failure.cause).toBe('budget');
  expect(await hub.session('parent')).toMatchObject({ cost: { usd: 6 }, runCost: { usd: 6 } });
});

test('a model without a price has an unknown cost, and cannot run on under a budget', async () => {
  await create('unpriced', ['One.', ...steps(3)], { model: 'mystery' });
  await ask('unpriced');
  expect(await hub.session('unpriced')).toMatchObject({
    cost: { usd: null, partial: true },
    context: { used: 110, size: null },
  });
  await hub.api.session.update.mutate({ id: 'unpriced', spec: { budgetUsd: 1 } });
  expect(await ask('unpriced')).toMatchObject({
    exchanges: 1,
    error: expect.stringContaining('no price is known for "mystery"'),
  });
});

test("another agent's cost and context are as it gives them, and unknown when it gives none", async () => {
  const worker = await ScriptedWorker.create(hub, 'agent', { spec: { acp: { command: ['agent'] } } });
  const finish = async (outcome) => {
    worker.admit();
    worker.respond('Done.', { cost: { prompt: 900_000, generated: 10, cache_hit: 0 } });
    worker.finish(outcome);
    await hub.outcome('agent', worker.requestId);
    return hub.session('agent');
  };
  expect(await finish({ usd: 0.5, context: { used: 10, size: 100 } })).toMatchObject({
    cost: { usd: 0.5, partial: false },
    context: { used: 10, size: 100 },
  });
  expect(await finish({})).toMatchObject({
    cost: { usd: 0.5, partial: true },
    runCost: { usd: null, partial: true },
    context: null,
  });

  const budgeted = hub.api.session.update.mutate({ id: 'agent', spec: { budgetUsd: 1 } });
  await expect(budgeted).rejects.toThrow('cannot be held to a budget');
});

test('a worker that cannot keep a budget is sent nothing while there is one', async () => {
  await ScriptedWorker.create(hub, 'unbound', { spec: { budgetUsd: 1 } });
  await hub.api.session.send.mutate({ id: 'unbound', text: 'Go.' });
  const { requests } = await hub.session('unbound', (session) => session.requests.at(-1).endedAt);
  expect(requests.at(-1)).toMatchObject({ state: 'rejected', detail: expect.stringContaining('cannot be held') });
});
