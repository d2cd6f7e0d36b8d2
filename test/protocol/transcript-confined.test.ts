import { expect, test } from 'vitest';
import { accessOfRow, sandboxRefusals } from '../../protocol/transcript/confined.ts';
import { describeCall, toolStatus } from '../../protocol/transcript/describe.ts';
import { call, Log, outline, result } from './transcript-log.ts';

const connection = call('n', 'network', { host: '::1', port: 8080, private_address: '::1', command: 'npm start' });

test('a connection between runs waits for its answer after the run’s end, and needs no result', () => {
  const log = new Log().start('a').finish().ask('q', connection);
  expect(toolStatus(log.rows('tool')[0])).toBe('asking');
  log.decide('q', connection, 'approved').start('b').finish();
  expect(outline(log.rows())).toEqual(['> a', '[completed]', 'n=?', '> b', '[completed]']);
  const [row] = log.rows('tool');
  expect([toolStatus(row), accessOfRow(row)]).toEqual(['allowed', null]);
  expect(describeCall(row.call)).toEqual({ action: 'Connect to', target: '[::1]:8080 for npm start' });
});

test('a connection that was asked for in a run stays open when the run ends', () => {
  const log = new Log().start('a').ask('q', connection).respond('Started.').finish();
  expect(toolStatus(log.rows('tool')[0])).toBe('asking');
  expect(toolStatus(log.decide('q', connection, 'denied').rows('tool')[0])).toBe('denied');
});

test('access comes from the result, else from an approval, and a denied call has none', () => {
  const [a, b, c] = ['a', 'b', 'c'].map((id) => call(id));
  const log = new Log().start('a').propose(a, b, c).decide('qb', b, 'approved').decide('qc', c, 'denied');
  log.results(result(a, '', { access: 'confined' }), result(b, ''));
  expect(log.rows('tool').map(accessOfRow)).toEqual(['confined', 'full', null]);
});

test('only a confined command’s own fields count as the sandbox’s word', () => {
  const [a, b] = [call('a'), call('b', 'bash')];
  const text = '[[sandbox]]: It was undone.\n';
  const log = new Log()
    .start('a')
    .propose(a, b)
    .results(result(a, text, { access: 'confined' }), result(b, text));
  expect(log.rows('tool').map(sandboxRefusals)).toEqual([['It was undone.'], []]);
});
