/** Conversations for the transcript's tests, played by a scripted worker through the real hub. */
import { expect } from 'vitest';
import { formatToolText } from '../../protocol/tool-text.ts';
import { commandCall, textContent } from '../support/scripted-worker.ts';

export const conversation = (page) => page.getByRole('log', { name: 'Conversation' });
export const expectText = (locator, text) => expect.poll(() => locator.textContent()).toContain(text);

/** Sends a message through the hub, and has the worker admit it. */
export async function begin(hub, worker, text) {
  await hub.api.session.send.mutate({ id: worker.sessionId, text });
  worker.admit(await worker.next('message'));
}

export function propose(worker, text, calls, fields = {}) {
  worker.respond(text, { invokes: calls, ...fields });
  worker.emit('tool_calls', calls);
}

export function result(query, text, extras = undefined) {
  const content = textContent(text);
  return { type: 'invoke_return', role: 'tool', content, invoke_return: { query, output: content[0], extras } };
}

export function exited(code, stdout, stderr = '') {
  return formatToolText({
    fields: { session_id: 'proc_1', state: 'exited', exit_code: code, pid: 5120, running_milliseconds: 1840 },
    blocks: [
      { name: 'stdout', body: stdout },
      { name: 'stderr', body: stderr },
    ],
  });
}

/** Asks about a call, and decides as the operator. */
export async function decide(hub, worker, call, decision, reason = undefined) {
  const confirmation = await worker.confirm(call);
  const { id } = await hub.approval(worker.sessionId);
  await hub.api.approval.decide.mutate({ id, decision, reason });
  await confirmation.answer();
}

const ANSWER = `## Why the test failed

\`backoff()\` doubled the delay **before** the first wait, so every retry came one step late.

\`\`\`ts
export function backoff(attempt: number): number {
  // The first retry waits the base delay.
  return Math.min(BASE_MS * 2 ** attempt, MAX_MS) + jitter('a line long enough to need scrolling on a phone');
}
\`\`\`

| Attempt | Before | After |
| --- | ---: | ---: |
| 1 | 500 ms | 250 ms |
| 2 | 1,000 ms | 500 ms |

- [x] Fix the exponent
- [ ] Update [the docs](https://example.com/docs/retries)

1. Run it again:
   \`\`\`sh
   npm test -- retry
   \`\`\`
2. Compare ![the timing chart](https://example.com/chart.png)

> 重试 and إعادة المحاولة work too: ${'averyveryverylongword'.repeat(6)}`;

/** Three runs with one of nearly everything. The last fails in a way that can be continued. */
export async function playMessyConversation(hub, worker) {
  const test = commandCall(
    'npm test -- --reporter=dot retry && echo "all good" | tee /tmp/a/rather/long/path.log',
    'c1',
  );
  const read = { id: 'c2', name: 'read_text', arguments: { path: 'src/net/retry.ts' } };
  const search = { id: 'c3', name: 'search_text', arguments: { pattern: 'backoff\\(', glob: '*.ts' } };
  const edit = {
    id: 'c1',
    name: 'str_replace_edit',
    arguments: {
      path: 'src/net/retry.ts',
      old_text: 'function backoff(attempt) {\n  return BASE_MS * 2 ** (attempt + 1);\n}',
      new_text:
        'function backoff(attempt) {\n  // The first retry waits the base delay.\n  return BASE_MS * 2 ** attempt;\n}',
    },
  };
  const remove = commandCall('rm -rf build\u202e/tmp', 'c1');
  const foreign = { id: 'c2', name: 'apply_patch', arguments: {}, extras: { title: 'Patch the changelog' } };
  const lines = (count, tag) => Array.from({ length: count }, (_, index) => `${tag} ${index + 1}\n`).join('');

  await begin(hub, worker, 'The retry test fails on CI but not here.\nFind out why, and fix it.');
  const reasoning = textContent('The failure may be timing. I should run the test first, then read <retry.ts>.')[0];
  propose(worker, 'I will run the test and look at the code.', [test, read, search], { reasoning });
  await decide(hub, worker, test, 'approved');
  worker.emit('tool_results', [
    result(search, 'src/net/retry.ts:4: function backoff(attempt) {'),
    result(read, formatToolText({ fields: { total_lines: 40 }, blocks: [{ name: 'text', body: lines(40, 'line') }] })),
    result(test, exited(1, '\x1b[31mFAIL\x1b[0m retry.test.ts\n  expected 250, got 500\n', 'npm error Test failed.\n')),
  ]);
  propose(worker, '', [edit]);
  await decide(hub, worker, edit, 'approved');
  worker.emit('tool_results', [result(edit, formatToolText({ fields: { status: 'edited', match_line: 4 } }))]);
  worker.respond(ANSWER, { cost: { prompt: 22_100, generated: 380, cache_hit: 19_200 } });
  worker.finish();

  await hub.api.session.compact.mutate({ id: worker.sessionId });
  worker.admit(await worker.next('compact'));
  worker.emit('compact_finished', {
    summary: 'Fixed **backoff**.',
    removed_turns: 1,
    memory_file: 'memory/1/state.md',
  });
  worker.finish();

  await begin(hub, worker, 'Now clean up and note it in the changelog.');
  propose(worker, '', [remove, foreign, commandCall('sleep 100', 'c3')]);
  await decide(hub, worker, remove, 'denied', 'Not that folder');
  const diffs = [
    { path: 'CHANGELOG.md', oldText: lines(20, 'entry'), newText: `Retries start sooner\n${lines(20, 'entry')}` },
  ];
  worker.emit('tool_results', [
    result(remove, 'Failed while checking security: denied', { error: { stage: 'security_check', message: 'denied' } }),
    result(foreign, 'Patched.', { diffs }),
  ]);
  worker.sequence += 2;
  worker.emit('weather_report', { sky: 'grey' });
  worker.emit('model_retry', { attempt: 1, max_attempts: 3, delay_ms: 500, message: 'HTTP 503' });
  const failure = { stage: 'model_request', operation: 'task', can_continue: true };
  worker.finish({ status: 'failed', error: 'HTTP 503 from the provider: overloaded', failure });
  await hub.outcome(worker.sessionId, worker.requestId);
}
