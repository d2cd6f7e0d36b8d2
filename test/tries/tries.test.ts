import { afterAll, beforeAll, expect, test } from 'vitest';
import { connect } from '../../router/client/index.ts';
import { repository } from '../checkouts/support.ts';
import { decide, project } from '../landing/support.ts';
import { run } from '../support/binary.ts';
import { startHub } from '../support/hub.ts';
import { startProvider, status } from '../worker/support/provider.ts';
import { branchesOf, settled, triesRunning } from './support.ts';

let hub;
beforeAll(async () => {
  hub = await startHub();
});
afterAll(() => hub[Symbol.asyncDispose]());

const CHECKED = { 'a.txt': 'one\n', ...project({ check: 'cat a.txt; grep -q good a.txt' }) };
const start = (text, repo, tries, more = {}) =>
  hub.api.tries.start.mutate({ text, spec: { workspace: repo.path }, tries, confirmMode: 'approve', ...more });
const sessionIds = async () => (await hub.api.session.list.query()).map(({ id }) => id);

test('tries work apart, are checked with one approval, and the rest go only once one has landed', async () => {
  const repo = repository(CHECKED);
  const tries = await triesRunning('echo bad > a.txt', 'echo good > a.txt; echo b > b.txt', 'true');
  const started = await start('Mend the file', repo, tries, { requestId: 'once' });
  const {
    id,
    sessionIds: [bad, good, idle],
  } = started;
  expect(started.sessionIds).toEqual([1, 2, 3].map((number) => `mend-file-try-${number}`));
  expect(await start('Mend the file', repo, tries, { requestId: 'once' })).toEqual(started);
  await settled(hub, id);
  await expect
    .poll(() => hub.api.tries.get.query({ id }))
    .toMatchObject({
      title: 'Mend the file',
      base: 'main',
      tries: [
        { label: 'model-1', state: 'completed', answer: 'Answer **1**', changes: { files: 1 }, check: null },
        { label: 'model-2', state: 'completed', answer: 'Answer **2**', changes: { files: 2, added: 2, removed: 1 } },
        { label: 'model-3', changes: { files: 0 }, runningSince: null },
      ],
    });
  expect((await hub.session(good)).tries).toEqual({ id, number: 2, count: 3 });

  expect(await hub.api.changes.overlaps.query({ id: good })).toEqual([]);

  const denied = hub.api.tries.check.mutate({ id });
  await decide(hub, await hub.approval(bad), 'denied');
  expect((await denied).tries.map(({ check }) => check)).toEqual([null, null, null]);
  const checking = hub.api.tries.check.mutate({ id });
  await decide(hub, await hub.approval(bad));
  const verdicts = [{ status: 'check-failed', check: { output: 'bad\n' } }, { status: 'passed' }, null];
  expect((await checking).tries.map(({ check }) => check)).toMatchObject(verdicts);
  expect([repo.read('a.txt'), repo.git('rev-list', '--count', 'main')]).toEqual(['one\n', '1']);

  await hub.kill();
  await hub.start();
  const kept = (await hub.api.tries.get.query({ id })).tries;
  expect(kept.map(({ check }) => check)).toMatchObject(verdicts);
  expect(kept[0].durationMs).toBeGreaterThan(0);

  expect(await hub.api.tries.land.mutate({ id, sessionId: bad })).toMatchObject({
    status: 'check-failed',
    discarded: [],
  });
  repo.write({ 'b.txt': 'in the way\n' });
  expect(await hub.api.tries.land.mutate({ id, sessionId: good })).toMatchObject({ status: 'blocked' });
  expect((await hub.api.tries.get.query({ id })).tries[1].check).toMatchObject({ status: 'passed' });
  repo.git('clean', '-qf');
  const landed = await hub.api.tries.land.mutate({ id, sessionId: good });
  expect(landed).toMatchObject({ status: 'landed', discarded: [bad, idle], kept: [] });
  expect([repo.read('a.txt'), repo.git('log', '-1', '--format=%s')]).toEqual(['good\n', 'Mend the file']);
  expect(branchesOf(repo)).toEqual(['main', `simplex/${good}`]);
  expect(await hub.api.tries.list.query()).toMatchObject([{ id, sessionIds: [good] }]);
});

test('a verdict lapses when the files change, and discarding ends a try that is at work', async () => {
  const repo = repository();
  const {
    id,
    sessionIds: [done, busy],
  } = await start('Go on', repo, await triesRunning('echo x > x', 'sleep 600'));
  const { checkout } = await hub.session(done, ({ changes }) => changes?.files === 1);
  await hub.session(done, ({ status }) => status === 'idle');
  await expect(hub.api.tries.check.mutate({ id })).rejects.toThrow('the project has no check');
  const { tries } = await hub.api.tries.check.mutate({ id, check: 'test -e x' });
  expect(tries).toMatchObject([{ check: { status: 'passed' } }, { state: 'working', check: null }]);
  await Bun.write(`${checkout.path}/x`, 'changed');
  await hub.api.changes.list.query({ id: done });
  expect((await hub.api.tries.get.query({ id })).tries[0].check).toBeNull();

  await expect(hub.api.tries.discard.mutate({ id, keep: 'other' })).rejects.toThrow('none of the tries');
  expect(await hub.api.tries.discard.mutate({ id })).toEqual({ discarded: [done, busy], kept: [] });
  expect(branchesOf(repo)).toEqual(['main']);
  await expect(hub.api.tries.get.query({ id })).rejects.toThrow('there are no tries');
});

test.each([
  [{ tries: [{}] }, 'give 2 to 5 tries'],
  [{ tries: Array(6).fill({}) }, 'give 2 to 5 tries'],
  [{ tries: [{}, { spec: { provider: 'nobody' } }] }, /^try 2: .*nobody/],
  [{ tries: [{}, { spec: { workspace: '/' } }] }, 'one repository and base'],
  [{ checkout: { branch: 'mine' } }, 'a branch of its own'],
  [{ checkout: { base: 'nowhere' } }, 'has no branch or commit "nowhere"'],
])('a start that cannot work leaves nothing behind (%#)', async ({ tries = [{}, {}], checkout }, message) => {
  const repo = repository();
  const before = await sessionIds();
  await expect(start('Never', repo, tries, { spec: { workspace: repo.path, checkout } })).rejects.toThrow(message);
  expect([await sessionIds(), branchesOf(repo)]).toEqual([before, ['main']]);
});

test('the client answers each try’s approvals, and a try that fails does not spoil the others', async () => {
  const repo = repository();
  const refusing = await startProvider([status(401, 'no such key')]);
  const failing = [{ spec: { baseUrl: refusing.url, model: 'm' } }, { spec: { acp: { command: ['/no/such/agent'] } } }];
  const asked = [];
  const client = await connect({ dataDir: hub.dataDir });
  const { tries } = await client.tryEach({
    text: 'Ask first',
    spec: { workspace: repo.path },
    tries: [...(await triesRunning('echo x > x')), ...failing],
    onApproval: ({ sessionId }) => asked.push(sessionId) && 'approved',
  });
  await client.close();
  expect(asked).toEqual(['ask-first-try-1']);
  expect(tries).toMatchObject([
    { state: 'completed', changes: { files: 1 } },
    { state: 'failed', error: expect.stringContaining('401') },
    { state: 'failed', label: 'agent', error: expect.stringContaining('/no/such/agent') },
  ]);
});

test('the command line starts, compares, shows and lands', async () => {
  const repo = repository();
  const cli = (...args) => run([...args, '--data-dir', hub.dataDir], { cwd: repo.path });
  const models = ['--model', 'mock-edit', '--provider', 'mock:mock-text'];
  expect(await cli('try', 'Sow peas', '--model', 'mock-edit')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('2 to 5'),
  });

  const tried = await cli('try', 'Sow peas', ...models, '--confirm', 'approve', '--check', 'test -d mock-demo');
  expect(tried.code, tried.stderr).toBe(0);
  expect(tried.stdout).toContain('--- 1: mock-edit (sow-peas-try-1)\nI edited');
  expect(tried.stdout).toMatch(
    /^1 +mock-edit +completed +2 files \+\d+ -0 +Passed .*\n2 +mock-text +completed +none +- /m,
  );
  expect((await cli('tries')).stdout).toMatch(/^sow-peas +2 .* Sow peas$/m);
  expect((await cli('tries', 'sow-peas', '--diff')).stdout).toMatch(
    /^=== 1: mock-edit.*\+# Sow peas.*=== 2: mock-text/s,
  );
  expect((await cli('tries', 'sow-peas', '--run-checks', '--check', 'echo no; exit 3')).stdout).toMatch(
    /\nno\n.*Failed with exit code 3/s,
  );
  expect((await cli('tries', 'sow-peas', '--land', '3')).code).toBe(2);
  expect((await cli('tries', 'sow-peas', '--land', '1', '--check', 'false')).code).toBe(4);

  const landed = await cli('tries', 'sow-peas', '--land', '1', '-m', 'Add peas', '--json');
  expect(JSON.parse(landed.stdout)).toMatchObject({ status: 'landed', discarded: ['sow-peas-try-2'], exitCode: 0 });
  expect(repo.git('log', '-1', '--format=%s')).toBe('Add peas');
  expect((await cli('tries', 'sow-peas', '--discard')).stderr).toContain('discarded sow-peas-try-1');
});
