import { expect, test } from 'vitest';
import { formatToolText } from '../../protocol/tool-text.ts';
import { agentSecrets } from '../../src/worker/settings/secrets.ts';
import { textResult, toolMessage } from '../../src/worker/state/results.ts';
import { LiveOutput } from '../../src/worker/wire/live-output.ts';

const KEY = 'made-up-key-0123456789abcdef';

function watchOutput() {
  const sent = [];
  const { redactExcerpt } = agentSecrets({ MY_KEY: KEY });
  const output = new LiveOutput({ redact: redactExcerpt, send: (read) => sent.push(read()) > 0 });
  const screen = (callId) => expect.poll(() => sent.findLast(({ call_id }) => call_id === callId)?.text);
  const settle = (id, fields) =>
    output.observe('tool_results', [toolMessage(textResult({ id }, formatToolText({ fields })))]);
  return { output, sent, screen, settle };
}

test('a key is hidden when chunks or colours divide it', async () => {
  const { output, sent, screen } = watchOutput();
  output.show('a', `\x1b[32mkey\x1b[m ${KEY.slice(0, 20)}`);
  output.show('b', `${KEY.slice(0, 5)}\x1b[31m${KEY.slice(5, 10)}\x1b[m${KEY.slice(10)}\n`);
  await screen('a').toBe('\x1b[32mkey\x1b[m [redacted]');
  output.show('a', `${KEY.slice(20)}\n`);
  await screen('a').toBe('\x1b[32mkey\x1b[m [redacted]\n');
  await screen('b').toBe('[redacted]\n');
  expect(JSON.stringify(sent)).not.toContain('0123');
});

test('a flood makes one frame, of its last whole lines', async () => {
  const { output, sent, screen } = watchOutput();
  for (let line = 1; line <= 100_000; line++) output.show('a', `0%\rline ${line}\n`);
  await screen('a').toMatch(/^line \d+\n.*line 100000\n$/s);
  expect(sent).toHaveLength(1);
  expect(sent[0].text.length).toBeLessThanOrEqual(16_384);
  output.show('a', 'anew', 'replace');
  await screen('a').toBe('anew');
});

test('output goes with its result, or with the process that its call left running', async () => {
  const { output, screen, settle } = watchOutput();
  for (const callId of ['ended', 'left', 'cut']) output.show(callId, 'text');
  settle('ended', { state: 'exited' });
  settle('left', { session_id: 'proc_2', state: 'running' });
  await screen('ended').toBe('');
  await screen('cut').toBe('text');
  output.observe('run_finished', {});
  output.show('left', ' goes on');
  await screen('cut').toBe('');
  await screen('left').toBe('text goes on');
  output.observe('process_ended', { session_id: 'proc_2' });
  await screen('left').toBe('');
});
