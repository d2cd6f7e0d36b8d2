import { expect, onTestFinished, test, vi } from 'vitest';
import { RunReport } from '../../src/cli/run/follow.ts';
import { textContent } from '../support/scripted-worker.ts';

const response = (commit, raw, truncated = undefined) => ({
  kind: 'event',
  event: 'model_response',
  data: { commit_sequence: commit, content: [{ ...textContent(raw)[0], truncated }] },
});
const whole = (commitSequence, raw) => ({ kind: 'answer', commitSequence, content: textContent(raw) });

function written(stream) {
  const write = vi.spyOn(stream, 'write').mockImplementation((_text, done) => done?.());
  onTestFinished(() => write.mockRestore());
  return () => write.mock.calls.map(([text]) => text).join('');
}

test.each([
  ['its own whole text replaces a shortened answer', [response('2', 'fi', true), whole('2', 'final')], ''],
  ['the late whole text of an earlier response does not', [response('2', 'final'), whole('1', 'earlier')], ''],
  [
    'an answer that cannot be had whole is said to be shortened',
    [response('2', 'final', true), whole('1', 'earlier')],
    'simplex-hub: the worker shortened this answer\n',
  ],
])('%s', async (_name, entries, note) => {
  const [stdout, stderr] = [written(process.stdout), written(process.stderr)];
  const report = new RunReport(false);
  for (const entry of [response('1', 'ear', true), ...entries]) report.add(entry);
  await report.finish();
  expect([stdout(), stderr()]).toEqual(['final\n', note]);
});
