import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { EVENT_NAMES } from '../../protocol/events.ts';
import { canContinue, describeCall, describeOutcome, toolStatus } from '../../protocol/transcript/describe.ts';
import { foldEntries, Transcript } from '../../protocol/transcript/fold.ts';
import { joinHistory } from '../../protocol/transcript/history.ts';
import { findRow } from '../../protocol/transcript/rows.ts';
import { call, Log, outline, result, text } from './transcript-log.ts';

const SEED = { seed: 20_260_308 };

describe('inputs', () => {
  test('one sent during a run comes after that run, even in a window that starts with it', () => {
    const log = new Log().start('a').input('b').respond('A').finish().admit('b').respond('B').finish();
    expect(outline(log.rows())).toEqual(['> a', 'A', '[completed]', '> b', 'B', '[completed]']);
    expect(outline(foldEntries(log.entries.slice(3)))).toEqual(['A', '[completed]', '> b', 'B', '[completed]']);
  });

  test('a refused one keeps its words and gains the reason', () => {
    const log = new Log().input('a').event('input_rejected', { request_id: 'req-a', message: 'queue full' });
    expect(log.rows()).toMatchObject([{ state: 'rejected', reason: 'queue full', content: [{ raw: 'a' }] }]);
  });

  test('one whose fate is unknown is settled by a later event', () => {
    const log = new Log().input('a').add({ kind: 'input-unknown', requestId: 'req-a' });
    expect(log.rows()[0].state).toBe('unknown');
    expect(log.admit('a').rows()).toMatchObject([{ state: 'admitted' }]);
  });

  test('a run without a logged input says which kind it was', () => {
    const log = new Log().admit('a').finish().admit('b', 'continue');
    expect(outline(log.rows())).toEqual(['> (message)', '[completed]', '> (continue)']);
  });
});

describe('responses', () => {
  test('an answer entry completes a shortened one', () => {
    const log = new Log().start('a').respond('', { content: [text('Beg', { truncated: true })] });
    expect(log.rows('response')[0].shortened).toBe(true);
    log.finish().add({ kind: 'answer', ...log.ids, commitSequence: '1', content: [text('Beginning and end')] });
    expect(log.rows('response')).toMatchObject([{ shortened: false, content: [{ raw: 'Beginning and end' }] }]);
    expect(findRow(log.rows(), log.entries.at(-1).cursor)).toBe(1);
  });

  test('automatic compaction shows its summary and ends nothing', () => {
    const compact = call('host', 'auto_compact', {});
    const log = new Log().start('a').event('tool_calls', [compact]);
    log.event('compact_finished', { origin: 'automatic', summary: 'So far', removed_turns: 4 });
    log.results(result(compact, 'ok')).respond('On we go.');
    expect(outline(log.rows())).toEqual(['> a', 'host=ok', '[compaction]', 'On we go.']);
    expect(log.rows('compaction')).toMatchObject([{ automatic: true, summary: 'So far', removedTurns: 4 }]);
  });
});

describe('the end of a run', () => {
  const running = () => new Log().start('a').propose(call('c'));

  test.each([
    ['an idle status', (log) => log.event('status', { active: false })],
    ['another worker', (log) => log.event('ready', {}, { workerId: 'w2', runId: '' })],
    ['a failed save', (log) => log.event('error', { message: 'disk full', durable: false })],
    ['the end of the process', (log) => log.add({ kind: 'process', state: 'failed', pid: 1, signal: 'SIGKILL' })],
    ['the next run', (log) => log.admit('b')],
  ])('is unknown after %s, and so is its open call', (_, interrupt) => {
    const log = interrupt(running());
    expect(log.rows('outcome').map((row) => row.status)).toEqual(['unknown']);
    expect(log.rows('tool').map(toolStatus)).toEqual(['unknown']);
  });

  test('is not inferred from a lost connection', () => {
    const log = running().add({ kind: 'link', state: 'disconnected' });
    expect(outline(log.rows())).toEqual(['> a', 'c=?', '[link-lost]']);
    log.add({ kind: 'link', state: 'connected' }).results(result(call('c'), 'C'));
    expect(outline(log.rows())).toEqual(['> a', 'c=C', '[link-restored]']);
  });

  test('once reported replaces the one inferred', () => {
    const log = running()
      .event('status', { active: false })
      .results(result(call('c'), 'C'))
      .finish();
    expect(outline(log.rows())).toEqual(['> a', 'c=C', '[completed]']);
  });

  const failure = { stage: 'model_request', operation: 'task', can_continue: true };
  const session = {
    status: 'idle',
    connected: true,
    identity: { workerId: 'w1' },
    lastRunId: 'run-a',
    requests: [],
    spec: {},
  };
  const failed = (more) =>
    running()
      .finish('failed', { error: 'HTTP 500', ...more })
      .rows('outcome')[0];

  test('advises Continue after a failed model request that the worker can resume', () => {
    expect(describeOutcome(failed({ failure }))).toBe('The model request failed');
    expect(canContinue(failed({ failure }), session)).toBe(true);
  });

  test('advises Continue after a kill, also once the session is asleep', () => {
    const [outcome] = running().add({ kind: 'process', state: 'exited', automatic: true }).rows('outcome');
    expect(describeOutcome(outcome)).toBe('The run was cut off');
    expect(canContinue(outcome, { ...session, status: 'asleep', connected: false })).toBe(true);
  });

  test.each([
    ['the worker is out of reach', { failure }, { status: 'disconnected', connected: false }],
    ['the conversation went with its worker', { failure }, { connected: false, spec: { restore: 'never' } }],
    ['a message waits', { failure }, { requests: [{ endedAt: null }] }],
    ['a later run exists', { failure }, { lastRunId: 'run-b' }],
    ['a run is active', { failure }, { status: 'working' }],
    ['the worker cannot resume', { failure: { ...failure, can_continue: false } }, {}],
    ['it was a compaction that failed', { failure: { ...failure, operation: 'compact' } }, {}],
    ['the failure is not classified', {}, {}],
  ])('gives no such advice when %s', (_, outcome, change) => {
    expect(canContinue(failed(outcome), { ...session, ...change })).toBe(false);
  });
});

describe('notices', () => {
  test('gaps, storage failure, a blocked worker, retries and unknown events are each their own kind', () => {
    const status = { active: false, storage_failed: true, loop: { phase: 'blocked' } };
    const log = new Log()
      .start('a')
      .event('model_retry', { attempt: 1, max_attempts: 3, delay_ms: 500, message: '429' });
    log.finish().add({ kind: 'gap', workerId: 'w1', missing: 2 }).event('status', status).event('status', status);
    const notices = log.event('persisted').event('weather', { sky: 'grey' }).rows('notice');
    expect(notices.map((row) => row.code)).toEqual(['retry', 'gap', 'storage', 'blocked', 'unknown-event']);
    expect(notices.at(-1).detail).toContain('"sky": "grey"');
  });

  test('a socket that closes with its process is not a lost connection', () => {
    const log = new Log()
      .start('a')
      .add({ kind: 'link', state: 'disconnected' })
      .add({ kind: 'process', state: 'stopped', pid: 1 });
    expect(outline(log.rows())).toEqual(['> a', '[unknown]']);
  });
});

describe('worker history', () => {
  const run = (name) => ({ worker_id: 'w1', request_id: `req-${name}`, run_id: `run-${name}` });
  const step = (name, commit, words) => ({
    content: [text(words)],
    commit_sequence: `${commit}`,
    execution: run(name),
  });
  const turn = (name, ...steps) => ({ user: [text(`said ${name}`)], source: run(name), steps });
  const joined = (entries, turns, edges = {}) =>
    outline(
      joinHistory(new Transcript().append(entries).rounds, { turns }, { hasOlder: false, hasNewer: false, ...edges }),
    );

  test('supplies the words of an imported log by identity, not by position', () => {
    const log = new Log().admit('a').respond('A').finish().admit('b').respond('B').finish();
    expect(joined(log.entries, [turn('b', step('b', 2, 'B'))])).toEqual([
      ...['> (message)', 'A', '[completed]'],
      ...['> said b', 'B', '[completed]'],
    ]);
  });

  test('restores lost responses in order, and a continued run’s under that run', () => {
    const log = new Log().start('a');
    log.commits = 9;
    log.respond('ten').finish('failed').admit('b', 'continue').finish();
    const steps = [step('a', 9, 'nine'), step('a', 10, 'ten'), step('a', 11, 'eleven'), step('b', 12, 'twelve')];
    expect(joined(log.entries, [turn('a', ...steps)])).toEqual([
      ...['> a', 'nine', 'ten', 'eleven', '[failed]'],
      ...['> (continue)', 'twelve', '[completed]'],
    ]);
  });

  test('that matches no run is shown apart, without the worker’s own resume prompt', () => {
    const log = new Log().start('a').respond('A').finish();
    const old = { user: [text('old')], steps: [{ content: [text('Old')] }] };
    const resumed = { user: [], internal_input: 'auto_compact_continue', steps: [step('z', 7, 'Z')] };
    expect(joined(log.entries, [old, turn('a', step('a', 1, 'A')), resumed])).toEqual([
      ...['[history]', '> old', 'Old', '[history]'],
      ...['> a', 'A', '[completed]'],
      ...['[history]', 'Z', '[history]'],
    ]);
  });

  test('adds nothing to any window of a complete log', () => {
    const log = new Log()
      .start('a')
      .respond('A1')
      .respond('A2')
      .finish()
      .start('b')
      .respond('B1')
      .respond('B2')
      .finish();
    const turns = [
      turn('a', step('a', 1, 'A1'), step('a', 2, 'A2')),
      turn('b', step('b', 3, 'B1'), step('b', 4, 'B2')),
    ];
    const { length } = log.entries;
    for (let from = 0; from < length; from++) {
      for (let to = from + 1; to <= length; to++) {
        const part = log.entries.slice(from, to);
        const rows = joined(part, turns, { hasOlder: from > 0, hasNewer: to < length });
        const plain = outline(foldEntries(part));
        expect(rows.filter((row) => !row.startsWith('>'))).toEqual(plain.filter((row) => !row.startsWith('>')));
        expect(rows).toHaveLength(plain.length);
      }
    }
  });
});

describe('any log', () => {
  const id = fc.constantFrom('', 'a', 'b');
  const junk = fc.jsonValue({ maxDepth: 3 });
  const some = (members) => fc.oneof(junk, fc.record(members, { requiredKeys: [] }));
  const anyCall = some({ id, name: fc.constantFrom('run_command', 'toString'), arguments: junk, extras: junk });
  const anyResult = some({ query: anyCall, output: junk, extras: junk, invoke_return: junk });
  const fields = 'content reasoning status failure summary message loop answer_source omitted_parts attempt'.split(' ');
  const data = fc.oneof(
    fc.array(fc.oneof(anyCall, anyResult), { maxLength: 3 }),
    some({
      ...Object.fromEntries(fields.map((name) => [name, junk])),
      invokes: fc.array(anyCall, { maxLength: 3 }),
      active: fc.boolean(),
      durable: fc.boolean(),
      storage_failed: fc.boolean(),
      request_id: id,
    }),
  );
  const kind = (name, members) => fc.record({ kind: fc.constant(name), ...members });
  const event = fc.constantFrom(...EVENT_NAMES, 'other', '__proto__');
  const body = fc.oneof(
    { weight: 6, arbitrary: kind('event', { event, workerId: id, runId: id, requestId: id, data }) },
    kind('input', { requestId: id, operation: fc.constant('message') }),
    kind('approval', { approvalId: id, workerId: id, runId: id, call: anyCall, state: fc.constant('asked') }),
    kind('link', { state: fc.constantFrom('connected', 'disconnected') }),
    kind('process', { state: fc.constantFrom('running', 'stopping', 'failed') }),
  );
  const logs = fc
    .array(body, { maxLength: 40, size: 'max' })
    .map((bodies) => bodies.reduce((log, each) => log.add(each), new Log()).entries);

  test('folds without throwing to rows with distinct keys, whatever its events hold', async () => {
    const property = fc.property(logs, junk, (entries, turns) => {
      const transcript = new Transcript().append(entries);
      const rows = joinHistory(transcript.rounds, { turns }, { hasOlder: false, hasNewer: false });
      expect(new Set(rows.map((row) => row.key)).size).toBe(rows.length);
      for (const row of rows) if (row.kind === 'tool') expect(describeCall(row.call).action).not.toBe('');
    });
    await fc.assert(property, { ...SEED, numRuns: 300 });
  });

  test('folds to the same rows in two steps as in one, and leaves earlier rows untouched', async () => {
    const property = fc.property(logs, fc.nat(40), (entries, cut) => {
      const transcript = new Transcript().append(entries.slice(0, cut));
      const earlier = transcript.rows();
      expect(transcript.append(entries.slice(cut)).rows()).toEqual(foldEntries(entries));
      expect(earlier).toEqual(foldEntries(entries.slice(0, cut)));
    });
    await fc.assert(property, SEED);
  });
});
