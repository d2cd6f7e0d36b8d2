import { expect, test } from 'vitest';
import { until } from '../support/hub.ts';
import { prepareBench, startBench } from './support/bench.ts';
import { call, DONE, delta, events, writeEvents } from './support/provider.ts';
import { ALL_EXTENSIONS } from './support/scripted-hub.ts';

const shown = (hub) => hub.deltas.reduce((text, { data }) => (data.reset ? '' : text) + (data.text ?? ''), '');

/** A reply that the test writes piece by piece. */
function manualReply() {
  const { promise, resolve } = Promise.withResolvers();
  return { raw: resolve, response: promise };
}

test('text streams ahead of the response without a sequence, and starts over for a hub that reconnects', async () => {
  const reply = manualReply();
  const { hub } = await startBench({ script: [reply] });
  const request = hub.send('go');
  const response = writeEvents(await reply.response, [delta({ reasoning_content: 'Hm.' }), delta({ content: 'Ka' })]);
  await until(() => shown(hub) === 'Ka');
  expect(hub.deltas[0]).not.toHaveProperty('sequence');
  expect(hub.deltas[0].data.reasoning).toBe('Hm.');

  hub.deltas.length = 0;
  hub.socket.terminate();
  writeEvents(response, [delta({ content: 'le' })]);
  await until(() => shown(hub) === 'Kale');
  writeEvents(response, [delta({}, 'stop'), DONE]).end();
  expect((await hub.settled(request)).answer).toBe('Kale');
});

test('a retried request takes back the text that it had streamed', async () => {
  const { hub } = await startBench({ script: [events(delta({ content: 'lost' })), 'kept'] });
  await hub.run();
  expect(shown(hub)).toBe('kept');
});

test('a hub that names its last stored event gets all that followed, in order and once', async () => {
  const { hub } = await startBench({ script: [call('list_files'), 'done'] });
  await hub.run();
  const sent = hub.events.map((event) => JSON.stringify(event));
  hub.events.length = 5;
  hub.greeting = () => ({ extensions: ALL_EXTENSIONS, worker_id: hub.events[0].worker_id, sequence: 5 });
  await hub.reply('status', () => hub.socket.terminate());
  expect(hub.events.slice(0, -1).map((event) => JSON.stringify(event))).toEqual(sent);
});

test.each([
  ['shows as a gap to a hub that asks for replay', ALL_EXTENSIONS, true],
  ['leaves no gap for any other hub', undefined, false],
])('without persistence, an overflow while disconnected keeps the answer and %s', async (_, extensions, gap) => {
  const reply = manualReply();
  const script = [reply, ...Array(6).fill(call('list_files')), 'the answer'];
  const config = { worker: { event_capacity: 6 }, persistence: { enabled: false } };
  const bench = await prepareBench({ script, config });
  const { hub } = bench;
  hub.greeting = () => ({ extensions, worker_id: hub.events[0]?.worker_id, sequence: hub.events.at(-1)?.sequence });
  expect((await bench.start()).capabilities).not.toContain('event-journal');
  const request = hub.send('go');
  await hub.event('input_committed');
  hub.accepting = false;
  hub.socket.terminate();
  await until(() => bench.worker.stderr.includes('lost the hub'));
  (await reply.response).destroy();
  await until(() => script.length === 0);
  hub.accepting = true;

  const run = await hub.settled(request);
  expect(run.answer).toBe('the answer');
  expect(run.omitted_display_events).toBeGreaterThan(0);
  expect(hub.events.at(-1).sequence > hub.events.length).toBe(gap);
});

test('a hub that asks for nothing gets display copies and no deltas; one that asks gets everything', async () => {
  const content = 'x'.repeat(20_000);
  const calls = [
    ['write_file', { path: 'a', content }],
    ['read_text', { path: 'a' }],
  ];
  const answer = { text: 'y'.repeat(600_000), reasoning: 'z'.repeat(5000) };
  const many = { calls: Array(70).fill(['list_files', {}]) };
  const bench = await prepareBench({ script: [{ calls }, many, answer, { calls }, answer] });
  const { hub } = bench;
  hub.greeting = () => null;
  await bench.start();

  const short = await hub.run();
  expect(hub.deltas).toEqual([]);
  expect(hub.confirmations[0].call.arguments.content).toBe(content);
  expect(short.data('tool_calls')[0].arguments).toEqual({
    path: 'a',
    content: 'x'.repeat(1024),
    display_truncated: true,
  });
  expect(short.data('tool_calls').at(-1)).toEqual({ display_omitted: true, omitted_items: 6 });
  expect(short.results[1].output.truncated).toBe(true);
  expect(short.results[1].output.raw.length).toBeLessThan(8192);
  expect(short.data('model_response')[2]).toMatchObject({
    content: [{ truncated: true, bytes: 600_000 }],
    reasoning: { truncated: true, bytes: 5000 },
  });

  hub.greeting = () => ({ extensions: ['full-content'] });
  await hub.reply('status', () => hub.socket.terminate());
  const whole = await hub.run();
  expect(whole.data('tool_calls')[0].arguments.content).toBe(content);
  expect(whole.results[1].output.raw).toContain(content);
  expect(whole.answer).toHaveLength(600_000);
  expect(hub.deltas).toEqual([]);
});
