import { describe, expect, test } from 'vitest';
import { describeCall, describeConfirmation, toolStatus } from '../../protocol/transcript/describe.ts';
import { foldEntries } from '../../protocol/transcript/fold.ts';
import { call, Log, outline, result, text } from './transcript-log.ts';

const started = () => new Log().start('a');
const tools = (log) => outline(log.rows('tool'));
const statuses = (log) => log.rows('tool').map(toolStatus);

describe('calls with ids', () => {
  test('a proposal and its dispatch are one batch, and results find their calls in any order', () => {
    const [a, b] = [call('a'), call('b')];
    const log = started().propose(a, b);
    expect(statuses(log)).toEqual(['running', 'running']);
    expect(tools(log.results(result(b, 'B'), result(a, 'A')))).toEqual(['a=A', 'b=B']);
  });

  test('an id used again in a later batch is another call', () => {
    const [first, second] = [call('c', 'read_text', { path: '1' }), call('c', 'read_text', { path: '2' })];
    const log = started().propose(first).propose(second).results(result(second, 'two'));
    expect(tools(log)).toEqual(['c=?', 'c=two']);
    expect(statuses(log)).toEqual(['unknown', 'done']);
  });

  test('a result whose batch was shed is not given to an earlier call with its id', () => {
    const log = started()
      .propose(call('c', 'read_text', { path: '1' }))
      .respond('Next.');
    expect(tools(log.results(result(call('c', 'read_text', { path: '2' }), 'two')))).toEqual(['c=?', 'c=two']);
  });

  test('the bare form of a result is read like a tool message', () => {
    expect(
      tools(
        started()
          .propose(call('a'))
          .results({ query: call('a'), output: text('A') }),
      ),
    ).toEqual(['a=A']);
  });

  test('failed, denied and skipped calls are told apart, and an exit code is no failure', () => {
    const calls = ['a', 'b', 'c', 'd'].map((id) => call(id));
    const log = started()
      .propose(...calls)
      .results(
        result(calls[0], '', { error: { stage: 'invoke', message: 'x' } }),
        result(calls[1], '', { error: { stage: 'security_check', message: 'x' } }),
        result(calls[2], '', { loop_skipped: true }),
        result(calls[3], '[[exit_code]]: 1\n'),
      );
    expect(statuses(log)).toEqual(['failed', 'denied', 'skipped', 'done']);
  });

  test('an omission marker is no call, and is told once for a proposal and its dispatch', () => {
    const marker = { display_omitted: true, omitted_items: 3 };
    const log = started()
      .propose(call('a'), marker)
      .results(result(call('a'), 'A'), marker);
    expect(tools(log)).toEqual(['a=A']);
    expect(log.rows('notice').map((row) => row.title)).toEqual([
      'The worker left 3 more calls out of its report',
      'The worker left 3 more results out of its report',
    ]);
  });

  test('shortened arguments never replace complete ones', () => {
    const log = started()
      .propose(call('a'))
      .results(result(call('a', 'run_command', { display_omitted: true }), 'A'));
    expect(log.rows('tool')[0].call.arguments).toEqual({ command: 'echo a' });
  });

  test('only a call that ran alone is given a duration, counted from its approval', () => {
    const [a, b, c] = [call('a'), call('b'), call('c')];
    const log = started().propose(a, b).results(result(a, ''), result(b, ''));
    log.propose(c).ask('1', c).decide('1', c, 'approved').results(result(c, ''));
    expect(log.rows('tool').map((row) => row.result.durationMs)).toEqual([null, null, 2000]);
  });
});

describe('calls without ids', () => {
  const read = (path) => call('', 'read_text', { path });

  test('a dispatch merges with its proposal only when the whole ordered batch agrees', () => {
    expect(started().propose(read('1'), read('2')).rows('tool')).toHaveLength(2);
    const log = started().respond('', { invokes: [read('1'), read('2')] });
    expect(log.event('tool_calls', [read('2'), read('1')]).rows('tool')).toHaveLength(4);
  });

  test('a result needs one call with its name and arguments, whatever the order of keys or results', () => {
    const log = started().propose(call('', 'f', { x: 1, y: 2 }), call('', 'f', { x: 2 }));
    log.results(result(call('', 'f', { x: 2 }), 'second'), result(call('', 'f', { y: 2, x: 1 }), 'first'));
    expect(tools(log)).toEqual(['f=first', 'f=second']);
  });

  test('a result without arguments needs its name to be unique', () => {
    const bare = result({ name: 'read_text' }, 'R');
    expect(tools(started().propose(read('1')).results(bare))).toEqual(['read_text=R']);
    expect(started().propose(read('1'), read('2')).results(bare).rows('tool').at(-1).unmatched).toBe(true);
  });

  test('a result that fits two calls stays apart', () => {
    const log = started()
      .propose(read('1'), read('1'))
      .results(result(read('1'), 'R'));
    expect(log.rows('tool').map((row) => [row.result?.text, row.unmatched])).toEqual([
      [undefined, false],
      [undefined, false],
      ['R', true],
    ]);
  });

  test('the same call in a later exchange is another call', () => {
    const log = started()
      .propose(read('1'))
      .results(result(read('1'), 'old'));
    expect(tools(log.propose(read('1')).results(result(read('1'), 'new')))).toEqual(['read_text=old', 'read_text=new']);
  });

  test('a result is never given to a call that has an id', () => {
    const log = started().propose(call('a', 'read_text', { path: '1' }));
    expect(tools(log.results(result(read('1'), 'R')))).toEqual(['a=?', 'read_text=R']);
  });

  test('arguments too large to compare match nothing', () => {
    const huge = read('x'.repeat(100_000));
    const log = started().event('tool_calls', [huge]).results(result(huge, 'R'));
    expect(tools(log)).toEqual(['read_text=?', 'read_text=R']);
  });
});

describe('confirmations', () => {
  const proposed = call('c');
  const settled = call('c', 'run_command', { command: 'echo c', environment: [] });

  test('a call shows its settled arguments, who decided, and whether the worker heard', () => {
    const log = started().propose(proposed).ask('1', settled);
    expect(statuses(log)).toEqual(['asking']);
    const [row] = log.decide('1', settled, 'approved', 'mode', 'unknown').rows('tool');
    expect(row.call.arguments).toEqual(settled.arguments);
    expect(describeConfirmation(row.confirmations[0])).toEqual({
      summary: 'Approved by the session’s confirmation mode',
      reason: '',
      doubt: 'The worker may not have received this.',
    });
  });

  test('one that overtakes its run’s admission and its proposal joins the call in its proper place', () => {
    const log = new Log().input('a').ask('1', settled, { runId: 'run-a' }).admit('a');
    log.respond('Let me look.', { invokes: [call('b'), proposed] }).event('tool_calls', [call('b'), proposed]);
    expect(outline(log.rows())).toEqual(['> a', 'Let me look.', 'b=?', 'c=?']);
    expect(statuses(log)).toEqual(['running', 'asking']);
  });

  test('a question repeated after a lost socket stays on the same call', () => {
    const log = started().propose(proposed).ask('1', settled).decide('1', settled, 'denied', 'disconnect', 'not-sent');
    expect(statuses(log.ask('2', settled))).toEqual(['asking']);
    log.decide('2', settled, 'approved').results(result(settled, 'C'));
    expect(log.rows('tool').map((row) => row.confirmations.length)).toEqual([2]);
    expect(statuses(log)).toEqual(['done']);
  });

  test('one for the next batch does not land on the current call with the same id', () => {
    const next = call('c', 'run_command', { command: 'make' });
    const log = started().propose(proposed).decide('1', settled, 'approved').ask('2', next);
    log.results(result(settled, 'first')).propose(next);
    expect(log.rows('tool').map((row) => [row.call.arguments.command, toolStatus(row)])).toEqual([
      ['echo c', 'done'],
      ['make', 'asking'],
    ]);
  });

  test('a subagent’s log, which has no calls or results, shows what was decided', () => {
    const other = call('c', 'run_command', { command: 'rm x' });
    const log = new Log().input('a');
    log.ids = { workerId: 'w1', requestId: 'req-a', runId: 'run-a' };
    log.ask('1', settled).respond('Looking.');
    expect(statuses(log)).toEqual(['asking']);
    log.decide('1', settled, 'approved', 'child-policy').decide('2', other, 'denied').respond('Done.').finish();
    expect(statuses(log)).toEqual(['allowed', 'denied']);
    expect(log.rows('input')[0].state).toBe('admitted');
  });

  test('a window that starts at a confirmation still joins it with its result', () => {
    const log = started().propose(proposed);
    const from = log.entries.length;
    log.ask('1', settled).decide('1', settled, 'approved').results(result(settled, 'C'));
    expect(foldEntries(log.entries.slice(from))).toMatchObject([
      { confirmations: [{ id: '1' }], result: { text: 'C' } },
    ]);
  });
});

test('a call is described by its action and target, and an unknown tool by what it has', () => {
  const spawn = call('a', 'spawn_process', { executable: 'git', arguments: ['commit', '-m', "it's done"] });
  expect(describeCall(spawn)).toEqual({ action: 'Start', target: "git commit -m 'it'\\''s done'" });
  expect(describeCall({ ...call('a', 'constructor', {}), extras: { title: 'Build it' } })).toEqual({
    action: 'constructor',
    target: 'Build it',
  });
});

test.each([
  ['with ids', (index) => `c${index}`],
  ['without ids', () => ''],
])('reads of each call do not grow with the batch or the run, %s', (_, idOf) => {
  function readsPerCall(size) {
    let reads = 0;
    const counted = (index) => ({
      get path() {
        reads += 1;
        return `${index}`;
      },
    });
    const log = started();
    for (let exchange = 0; exchange < size; exchange++) {
      const calls = Array.from({ length: size }, (_, index) => call(idOf(index), 'read_text', counted(index)));
      log.propose(...calls).results(...calls.map((each, index) => result(each, `${index}`)).reverse());
    }
    const rows = log.rows('tool');
    expect(rows.map((row) => row.result.text)).toEqual(rows.map((_, index) => `${index % size}`));
    return reads / size ** 2;
  }
  expect(readsPerCall(32)).toBe(readsPerCall(2));
});
