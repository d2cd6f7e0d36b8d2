import { expect, test } from 'vitest';
import { formatToolText } from '../../protocol/tool-text.ts';
import { entryText } from '../../src/cli/common/entry-text.ts';

function shown(...texts) {
  const data = texts.map((raw) => ({ query: { name: 'tool' }, output: { type: 'text', modality: 'text', raw } }));
  return entryText({ kind: 'event', event: 'tool_results', data }).split('\n');
}

test('a command is told by its exit code and output, even output that looks like a field', () => {
  const blocks = [
    { name: 'stdout', body: 'one\n[[state]]: two\n', truncated: true },
    { name: 'stderr', body: '' },
  ];
  expect(shown(formatToolText({ fields: { state: 'exited', exit_code: 3 }, blocks }))).toEqual([
    '  exit code 3',
    '  stdout (truncated):',
    '    one',
    '    [[state]]: two',
  ]);
});

test('a result without output is told by its fields, and an empty one takes no line', () => {
  expect(shown('', formatToolText({ fields: { subagent_id: 'a1', state: 'starting' } }))).toEqual([
    '  subagent_id: a1',
    '  state: starting',
  ]);
});

test('long results and long lines are cut, and say so', () => {
  const lines = shown(`${'語'.repeat(500)}\n${'line\n'.repeat(29)}`);
  expect(lines[0]).toBe(`  ${'語'.repeat(133)}…`);
  expect(lines.slice(19)).toEqual(['  line', '  (10 more lines)']);
});

test('what a cancel ended, kept from starting or cut short says so, and so does a steering message', () => {
  const result = (command, raw, extras) => ({
    query: { name: 'run_command', arguments: { command } },
    output: { type: 'text', raw },
    extras,
  });
  const data = [result('make', 'half', { status: 'cancelled' }), result('deploy', '', { loop_skipped: true })];
  const content = [{ type: 'text', raw: 'so far' }];
  expect(
    [
      { kind: 'event', event: 'tool_results', data },
      { kind: 'event', event: 'model_response', data: { content, interrupted: true } },
      { kind: 'approval', call: data[0].query, state: 'decided', decision: 'denied', decidedBy: { by: 'cancel' } },
      { kind: 'input', operation: 'message', content, steered: { workerId: 'w', runId: 'r' } },
    ].map(entryText),
  ).toEqual([
    '  cancelled: run_command make\n  half\n  not run: run_command deploy',
    'so far\n(the response was cut short)',
    '  cancelled before it was decided',
    'you, steering: so far',
  ]);
});
