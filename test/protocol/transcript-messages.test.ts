import { expect, test } from 'vitest';
import { formatToolText } from '../../protocol/tool-text.ts';
import { toolStatus } from '../../protocol/transcript/describe.ts';
import { rowsMarkdown } from '../../src/hub/export/markdown.ts';
import { call, Log, outline, result, text } from './transcript-log.ts';

const KILLED = { kind: 'process', state: 'failed', pid: 1, signal: 'SIGKILL' };

function wake(log, workerId) {
  log.add({ kind: 'process', state: 'running', pid: 2, automatic: true }).add({ kind: 'link', state: 'connected' });
  log.ids = { workerId, requestId: '', runId: '' };
  return log.event('ready', { active: false });
}

test('a steering message sits inside its run, and the export marks it and a response that was cut short', () => {
  const log = new Log().start('a').respond('One').event('input_steered', { request_id: 'req-s' });
  log.add({ kind: 'input', requestId: 'req-s', operation: 'message', content: [text('Left')], steered: log.ids });
  log.respond('Tw', { interrupted: true }).finish('cancelled');
  expect(outline(log.rows())).toEqual(['> a', 'One', '> Left', 'Tw', '[cancelled]']);
  expect(rowsMarkdown(log.rows())).toMatch(/## User, steering .*\n\n> Left\n.*> Tw\n\n\*Cut short by a cancel/s);
});

test('sleeping, waking and a hub restart over an idle session add no rows', () => {
  const log = new Log().start('a').respond('A').finish();
  log.add({ kind: 'link', state: 'disconnected' }).add({ kind: 'link', state: 'connected' });
  log.add({ kind: 'process', state: 'stopping', automatic: true }).add({ kind: 'link', state: 'disconnected' });
  wake(log.add({ kind: 'process', state: 'stopped', automatic: true }), 'w2');
  expect(outline(log.rows())).toEqual(['> a', 'A', '[completed]']);
});

test('a run whose end comes from a dead worker’s journal is complete, and ends before the news of the death', () => {
  const log = new Log().start('a').propose(call('c')).add({ kind: 'link', state: 'disconnected' }).add(KILLED);
  log
    .add({ kind: 'link', state: 'connected' })
    .results(result(call('c'), 'C'))
    .respond('A')
    .finish();
  wake(log, 'w2').start('b').respond('B').finish();
  expect(outline(log.rows())).toEqual(['> a', 'c=C', 'A', '[completed]', '[process]', '> b', 'B', '[completed]']);
});

test('a message that goes on to the next worker is never in doubt, and shows once', () => {
  const log = new Log().input('a').add(KILLED);
  expect(log.rows('input')).toMatchObject([{ state: 'sent' }]);
  wake(log, 'w2').admit('a').respond('A').finish();
  expect(outline(log.rows())).toEqual(['[process]', '> a', 'A', '[completed]']);
});

test('a call whose question ended with its worker was not run, and nobody denied it', () => {
  const log = new Log().start('a').propose(call('c')).ask('q', call('c'));
  log.decide('q', call('c'), 'denied', 'disconnect', 'not-sent').add(KILLED);
  expect(log.rows('tool').map(toolStatus)).toEqual(['skipped']);
  expect(rowsMarkdown(log.rows())).toContain('(not run)');
  expect(rowsMarkdown(log.rows())).not.toMatch(/denied/i);
});

test('a background command is running until a later call or its worker’s end says otherwise', () => {
  const report = (session_id, state, exit_code) => ({ fields: { session_id, state, exit_code } });
  const [first, second, poll] = [call('1'), call('2'), call('3', 'poll_process', {})];
  const log = new Log().start('a').propose(first, second);
  log.results(
    result(first, formatToolText(report('p1', 'running'))),
    result(second, formatToolText(report('p2', 'running'))),
  );
  const states = () => log.rows('tool').map((row) => row.background);
  expect(states()).toEqual([{ state: 'running' }, { state: 'running' }]);

  const polled = formatToolText({ fields: { timed_out: false } }, report('p1', 'exited', 3), report('p2', 'running'));
  log.propose(poll).results(result(poll, polled)).finish();
  expect(states()).toEqual([{ state: 'ended', exitCode: '3' }, { state: 'running' }, undefined]);
  log.add({ kind: 'process', state: 'stopped' });
  expect(states()).toEqual([{ state: 'ended', exitCode: '3' }, { state: 'worker-ended' }, undefined]);
});

test('a background command ends with its worker’s word of that, before or after its call’s result', () => {
  const running = (session_id) => formatToolText({ fields: { session_id, state: 'running' } });
  const [first, second] = [call('1'), call('2')];
  const log = new Log().start('a').propose(first, second);
  log.event('process_ended', { session_id: 'p1', exit_code: 0 });
  log.results(result(first, running('p1')), result(second, running('p2'))).finish();
  log.event('process_ended', { session_id: 'p2', exit_code: 143 });
  expect(log.rows('tool').map(({ background }) => background)).toEqual([
    { state: 'ended', exitCode: '0' },
    { state: 'ended', exitCode: '143' },
  ]);
});

test('what the sandbox did between runs is in the transcript and the export', () => {
  const log = new Log().start('a').respond('A').finish();
  log.event('sandbox_notice', { kind: 'set_aside', message: 'mv -T /kept /work/.envrc' });
  expect(outline(log.rows())).toEqual(['> a', 'A', '[completed]', '[sandbox]']);
  expect(rowsMarkdown(log.rows())).toMatch(/moved a guarded file.*mv -T \/kept \/work\/\.envrc/s);
});
