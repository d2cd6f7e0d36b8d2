import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { run } from '../support/binary.ts';
import { startHub } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { writeFiles } from './support/bench.ts';
import { call, command, startProvider, status } from './support/provider.ts';

const KEY = 'sk-end-to-end-0123456789';
const lastResult = (body) => body.messages.at(-1).content;

function brokenRepository() {
  const workspace = tempDir();
  writeFiles(workspace, {
    'lib/sum.sh': 'sum() {\n  echo $(($1 - $2))\n}\n',
    'test.sh': '. lib/sum.sh\n[ "$(sum 2 3)" = 5 ] && echo PASS || { echo FAIL; exit 1; }\n',
  });
  return workspace;
}

/** Each step works from what the step before it really returned. */
const repair = () => [
  { reasoning: 'See it fail first.', ...command('sh test.sh') },
  (body) => (lastResult(body).includes('FAIL') ? call('search_text', { pattern: '^sum\\(' }) : 'It did not fail.'),
  (body) => call('read_text', { path: /^(\S+):1:sum/m.exec(lastResult(body))[1] }),
  (body) => {
    const [, path, old_text] = /path\]\]: (\S+)[\s\S]+(\$1 . \$2)/.exec(lastResult(body));
    return call('str_replace_edit', { path, old_text, new_text: '$1 + $2' });
  },
  command('sh test.sh'),
  (body) => `The test now says ${/PASS|FAIL/.exec(lastResult(body))}.`,
];

const runIn = (workspace, provider) =>
  run(['run', '--base-url', `${provider.url}/v1`, '--model', 'm1', '--confirm', 'approve', 'fix the failing test'], {
    cwd: workspace,
    env: { MODEL_API_KEY: KEY },
  });

test('run repairs a repository with nothing but a key, a URL and a model name', async () => {
  const workspace = brokenRepository();
  const provider = await startProvider([status(429, 'wait', { 'retry-after': '0' }), ...repair()]);
  expect(await runIn(workspace, provider)).toMatchObject({ code: 0, stdout: 'The test now says PASS.\n' });
  expect(readFileSync(join(workspace, 'lib/sum.sh'), 'utf8')).toContain('$1 + $2');
  expect(provider.requests[0]).toMatchObject({
    url: '/v1/chat/completions',
    headers: { authorization: `Bearer ${KEY}` },
  });
});

test('run says what to do about a refused key, without showing it', async () => {
  const { code, stderr } = await runIn(tempDir(), await startProvider([status(401, `Bad key ${KEY}`)]));
  expect([code, stderr]).toEqual([1, expect.stringContaining('MODEL_API_KEY')]);
  expect(stderr).not.toContain(KEY);
});

test('a session goes through a hub crash during an approval and an automatic compaction', async () => {
  const workspace = brokenRepository();
  const costly = { text: 'Thinking aloud. '.repeat(500), tokens: 5000, ...command('echo ran >> log') };
  const provider = await startProvider([costly, 'Fix the failing test.', ...repair()]);
  await using hub = await startHub({ mock: false, env: { MODEL_API_KEY: KEY } });
  await hub.startSession('s', { workspace, baseUrl: provider.url, model: 'm1', autoCompactThreshold: 1000 });
  const { requestId } = await hub.api.session.send.mutate({ id: 's', text: 'fix the failing test' });
  const before = await hub.approval('s');
  await hub.kill();
  await hub.start();

  expect((await hub.approval('s')).confirmationId).not.toBe(before.confirmationId);
  for (let asked = 0; asked < 4; asked += 1) {
    await hub.api.approval.decide.mutate({ id: (await hub.approval('s')).id, decision: 'approved' });
  }
  expect(await hub.outcome('s', requestId)).toMatchObject({ status: 'completed', auto_compact: { succeeded: 1 } });
  const entries = await hub.entries('s');
  expect(entries.filter((entry) => entry.kind === 'gap')).toEqual([]);
  expect(entries.findLast((entry) => entry.event === 'model_response').data.content[0].raw).toContain('PASS');
  expect(readFileSync(join(workspace, 'log'), 'utf8')).toBe('ran\n');
  expect(JSON.stringify(entries)).not.toContain(KEY);
});
