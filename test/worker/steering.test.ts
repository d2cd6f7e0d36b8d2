import { expect, test } from 'vitest';
import { until } from '../support/hub.ts';
import { startAgentBench } from './support/acp.ts';
import { startBench } from './support/bench.ts';
import { command, DONE, delta, hang, writeEvents } from './support/provider.ts';

const said = ({ body }) => body.messages.slice(1).map(({ role, content }) => (role === 'user' ? content : role));

/** Starts a run, and steers it while its first call waits for approval. */
async function steered(bench, ...steers) {
  const { hub } = bench;
  hub.decide = () => null;
  const request = hub.send('go');
  const { answer } = await hub.confirmation();
  for (const [id, text] of steers) hub.steer(id, text);
  await hub.status();
  answer('approved');
  return request;
}

test('steers reach the next request after the results, once each, and show in the history', async () => {
  const bench = await startBench({ script: [command('true'), 'ok'] });
  const { hub, provider } = bench;
  const request = await steered(bench, ['s1', 'left'], ['s1', 'left'], ['s2', 'right']);
  const run = await hub.settled(request);
  expect(said(provider.requests[1])).toEqual(['go', 'assistant', 'tool', 'assistant', 'left\n\nright']);
  expect(run.data('input_steered')).toEqual([{ request_id: 's1' }, { request_id: 's2' }]);
  expect((await hub.status()).capabilities).toContain('steering');

  const { turns } = await hub.reply('history', () => hub.payload('history'));
  expect(turns.map(({ user, source, steps }) => [user[0].raw, source.request_id, steps.length])).toEqual([
    ['go', request, 1],
    ['left', 's1', 0],
    ['right', 's2', 1],
  ]);
  expect(turns[2].steps[0].execution.request_id).toBe(request);
});

test('a steer that arrives during the final answer makes the run go on', async () => {
  const reply = Promise.withResolvers();
  const { hub, provider } = await startBench({ script: [{ raw: reply.resolve }, 'second'] });
  const request = hub.send('go');
  const response = await reply.promise;
  hub.steer('s', 'also this');
  await hub.status();
  writeEvents(response, [delta({ content: 'first' }, 'stop'), DONE]).end();
  expect(await hub.settled(request)).toMatchObject({ status: 'completed', answer: 'second', exchanges: 2 });
  expect(said(provider.requests[1])).toEqual(['go', 'assistant', 'also this']);
});

test('a steer whose run ends first is dropped, and may come again as a message', async () => {
  const { hub, provider } = await startBench({ script: [hang, 'ok'] });
  const request = hub.send('go');
  await until(() => provider.requests[0]);
  hub.steer('s', 'late');
  hub.cancel();
  expect((await hub.settled(request)).data('input_steered')).toEqual([]);
  hub.steer('t', 'later');
  await hub.run('late', { request_id: 's' });
  expect(said(provider.requests[1])).toEqual(['go\n\nlate']);
});

test('a steer survives a kill, and its id stays used', async () => {
  const bench = await startBench({ script: [command('true'), hang, 'ok'] });
  await steered(bench, ['s', 'left']);
  await until(() => bench.provider.requests[1]);
  await bench.restart();
  expect((await bench.hub.run('left', { request_id: 's' })).message).toMatch(/already/);
  await bench.hub.perform('continue');
  expect(said(bench.provider.requests[2])).toEqual(['go', 'assistant', 'tool', 'assistant', 'left']);
});

test('a steer that waits through a compaction reaches the model word for word', async () => {
  const script = [{ ...command('seq 3000'), tokens: 9000 }, 'A summary.', 'ok'];
  const bench = await startBench({ script, config: { worker: { auto_compact_threshold: 5000 } } });
  const run = await bench.hub.settled(await steered(bench, ['s', 'left']));
  expect(run).toMatchObject({ status: 'completed', compact_exchanges: 1 });
  expect(said(bench.provider.requests[2])).toEqual([expect.stringMatching(/\n\nleft$/)]);
});

test('a worker that runs another agent offers steering too', async () => {
  expect((await startAgentBench()).ready.capabilities).toContain('steering');
});
