import { expect, test } from 'vitest';
import { fieldsOf, startBench } from './support/bench.ts';
import { DONE, delta, events } from './support/provider.ts';

const piece = (fields, name, text) => delta({ tool_calls: [{ ...fields, function: { name, arguments: text } }] });
const A = '{"path":"a"}';
const B = '{"path":"b"}';

test('tool calls are put together from every way that providers split them', async () => {
  const { hub, provider } = await startBench({ files: { a: 'first', b: 'second' } });
  const shapes = {
    'no index': [
      piece({ id: 'x' }, 'read_text', '{"path"'),
      piece({}, undefined, ':"a"}'),
      piece({ id: 'y' }, 'read_text', B),
    ],
    interleaved: [
      piece({ index: 1, id: 'y' }, 'read_text', '{"path"'),
      piece({ index: 0, id: 'x' }, 'read_text', '{"path"'),
      piece({ index: 1 }, undefined, ':"b"}'),
      piece({ index: 0 }, undefined, ':"a"}'),
    ],
    'interleaved by ID alone': [
      piece({ id: 'x' }, 'read_text', '{"path"'),
      piece({ id: 'y' }, 'read_text', '{"path"'),
      piece({ id: 'x' }, undefined, ':"a"}'),
      piece({ id: 'y' }, undefined, ':"b"}'),
    ],
    'ID and name repeated': [
      piece({ index: 0, id: 'x' }, 'read_text', ''),
      piece({ index: 0, id: 'x' }, 'read_text', A),
      piece({ index: 0, id: 'x' }, 'read_text', ''),
      piece({ index: 1, id: 'y' }, 'read_text', B),
      piece({ index: 1, id: 'y' }, 'read_text', B),
    ],
    'ID and name in pieces': [
      piece({ index: 0, id: 'call' }, 'read_', ''),
      piece({ index: 0, id: '_x' }, 'text', A),
      piece({ index: 1, id: 'y' }, 'read_text', B),
    ],
    'one index for all': [piece({ index: 0, id: 'x' }, 'read_text', A), piece({ index: 0, id: 'y' }, 'read_text', B)],
    'one ID for all': [piece({ index: 0, id: 'x' }, 'read_text', A), piece({ index: 1, id: 'x' }, 'read_text', B)],
    'neither index nor ID': [piece({}, 'read_text', A), piece({}, 'read_text', { path: 'b' })],
  };
  for (const [shape, chunks] of Object.entries(shapes)) {
    provider.script.push(events(...chunks, delta({}, 'tool_calls'), DONE), 'ok');
    const run = await hub.run();
    expect([shape, run.error, ...run.results.map((result) => fieldsOf(result).text)]).toEqual([
      shape,
      '',
      'first',
      'second',
    ]);
  }
});

test('empty arguments mean none, and broken ones or an unknown tool go back to the model as failures', async () => {
  const chunks = [
    piece({ index: 0, id: 'a' }, 'list_files', ''),
    piece({ index: 1, id: 'b' }, 'read_text', '{"path": oops'),
    piece({ index: 2, id: 'c' }, 'read_text', '{"path":3}'),
    piece({ index: 3, id: 'd' }, 'fly', '{}'),
  ];
  const { hub } = await startBench({ script: [events(...chunks, delta({}, 'stop'), DONE), 'ok'] });
  const run = await hub.run();
  expect(run.status).toBe('completed');
  expect(run.results.map((result) => result.extras?.error.stage)).toEqual([
    undefined,
    'argument_parse',
    'argument_parse',
    'dispatch',
  ]);
  expect(run.data('tool_calls')[1].arguments).toBe('{"path": oops');
});

test('a call with empty or broken arguments does not swallow the next one', async () => {
  const { hub, provider } = await startBench({ files: { a: 'first' } });
  for (const [first, second, text] of [
    [{ index: 0, id: 'x' }, { index: 0, id: 'y' }, ''],
    [{}, {}, ''],
    [{ index: 0, id: 'x' }, { index: 0, id: 'y' }, '{"path": oops'],
  ]) {
    const chunks = [piece(first, 'list_files', text), piece(second, 'read_text', A)];
    provider.script.push(events(...chunks, delta({}, 'tool_calls'), DONE), 'ok');
    const { results } = await hub.run();
    expect(results.map(({ query }) => query.name)).toEqual(['list_files', 'read_text']);
    expect(fieldsOf(results[1]).text).toBe('first');
  }
});

test('calls without arguments stay apart under one index, and a placeholder for arguments gives way', async () => {
  const chunks = [
    piece({ index: 0, id: 'x' }, 'list_files', ''),
    piece({ index: 0, id: 'y' }, 'list_files', 'null'),
    piece({ index: 1, id: 'z' }, 'read_text', '{}'),
    piece({ index: 1 }, undefined, A),
  ];
  const script = [events(...chunks, delta({}, 'tool_calls'), DONE), 'done'];
  const { results } = await (await startBench({ script, files: { a: 'first' } })).hub.run();
  expect(results.map((result) => [result.query.id, fieldsOf(result).path])).toEqual([
    ['x', '.'],
    ['y', '.'],
    ['z', 'a'],
  ]);
});
