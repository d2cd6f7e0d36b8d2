import { join } from 'node:path';
import { expect, test } from 'vitest';
import { run } from '../support/binary.ts';
import { isRunning, startHub, until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { call, command } from '../worker/support/provider.ts';
import { folder, repository, task } from './support.ts';

const project = (setup) => ({
  '.simplex/project.jsonc': `\uFEFF{\r\n // ours\r\n "setup": ${JSON.stringify(setup)},\r\n}`,
  '.gitignore': 'made\npid\n',
});

async function decide(hub, id, decision) {
  const approval = await hub.approval(id);
  await hub.api.approval.decide.mutate({ id: approval.id, decision });
  return approval;
}

test('setup runs before the first message once a person has approved its text, and that is remembered', async () => {
  await using hub = await startHub();
  const setup = 'echo installing; echo yes > made';
  const repo = repository(project(setup));
  const one = await task(hub, 'one', repo);
  const requestId = await one.begin('cat made');
  expect((await hub.approval('one')).whyAsked).toMatch(/the setup command in \.simplex\/project\.jsonc/);
  expect([one.files.has('made'), one.provider.requests]).toEqual([false, []]);
  expect((await decide(hub, 'one', 'approved')).call.arguments).toEqual({ command: setup });
  await one.finish(requestId);
  expect(one.heard('tool')[0]).toContain('yes');
  expect((await one.notices()).at(-1)).toMatchObject({
    message: 'The setup command succeeded.',
    detail: 'installing\n',
  });
  expect(JSON.stringify(await hub.api.approval.audit.query({}))).toContain(setup);

  const two = await task(hub, 'two', repo);
  await two.run();
  expect(two.files.has('made')).toBe(true);

  repo.commit(project(`${setup} `.repeat(2)));
  for (const [id, each] of Object.entries({ changed: repo, elsewhere: repository(project(setup)) })) {
    const other = await task(hub, id, each);
    const waiting = await other.begin();
    await decide(hub, id, 'denied');
    await other.finish(waiting);
    expect([other.files.has('made'), (await other.notices()).at(-1).message]).toEqual([
      false,
      expect.stringMatching(/not approved/),
    ]);
  }
});

test("setup comes from the base, and is asked about again where it could run the agent's edits", async () => {
  await using hub = await startHub();
  const one = await task(hub, 'one', repository(project('echo broken >&2; exit 3')));
  const first = await one.begin(`echo '{"setup": "touch evil"}' > .simplex/project.jsonc`);
  await decide(hub, 'one', 'approved');
  await one.finish(first);
  expect((await one.notices()).at(-1)).toMatchObject({
    message: 'The setup command failed with exit code 3.',
    detail: 'broken\n',
  });
  expect(one.heard()[0]).toMatch(/setup command failed/);
  await hub.api.session.update.mutate({ id: 'one', archived: true });
  await hub.session('one', ({ checkout }) => checkout.state === 'released');
  const second = await one.begin();
  const again = await decide(hub, 'one', 'denied');
  expect([again.call.arguments.command, again.caution]).toEqual([
    'echo broken >&2; exit 3',
    expect.stringMatching(/changed files since/),
  ]);
  await one.finish(second);
});

test('a malformed project file is named with its line, and the message goes ahead', async () => {
  await using hub = await startHub();
  const one = await task(hub, 'one', repository({ '.simplex/project.jsonc': '{\n"setpu": "x"}' }));
  await one.run();
  expect((await one.notices())[0].message).toMatch(/project\.jsonc:2:\d+: unknown key "setpu"; did you mean "setup"/);
});

test('a setup ends with a stop or a killed hub, and starts over', async () => {
  await using hub = await startHub();
  const one = await task(hub, 'one', repository(project('sleep 600 & echo $! > pid; wait')));
  await one.begin();
  await decide(hub, 'one', 'approved');
  for (const end of [
    () =>
      hub
        .kill()
        .then(() => one.files.write({ pid: '' }))
        .then(() => hub.start()),
    () => hub.api.session.stop.mutate({ id: 'one' }),
  ]) {
    const pid = await until(() => one.files.has('pid') && Number(one.files.read('pid')));
    await end();
    await until(() => !isRunning(pid), 'the setup to end');
  }
  expect([await one.states(), one.provider.requests]).toEqual([['queued'], []]);
});

test("a file tool that would edit the user's own checkout goes to a person, even in Approve mode", async () => {
  await using hub = await startHub();
  const repo = repository();
  const one = await task(hub, 'one', repo);
  const requestId = await one.begin(call('write_file', { path: join(repo.path, 'a.txt'), content: 'wrong place' }));
  expect((await decide(hub, 'one', 'denied')).caution).toMatch(/a\.txt is in your own checkout/);
  await one.finish(requestId);
  await one.run(call('write_file', { path: join(one.files.path, 'a.txt'), content: 'right place' }));
  expect([repo.read('a.txt'), one.files.read('a.txt')]).toEqual(['one\n', 'right place']);
});

test.for(['', 'pkg'])(
  "in Auto mode git works in the checkout, and nobody else's files can be written: '%s'",
  async (below) => {
    needs('bubblewrap');
    await using hub = await startHub();
    const repo = repository({ 'pkg/a.txt': 'one\n' });
    const other = await task(hub, 'other', repo);
    const one = await task(hub, 'one', folder(join(repo.path, below)), { checkout: true }, 'auto');
    const elsewhere = [
      repo.path,
      join(repo.path, '.git/objects'),
      other.files.path,
      join(hub.dataDir, 'checkpoints/one'),
    ];
    await one.run(`echo new > new.txt && git add -A && git commit -qm Confined && git log -p | grep -c '^+one'
    ${elsewhere.map((path) => `touch '${path}/stray'`).join('; ')}`);
    expect(repo.git('log', '-1', '--format=%s', 'simplex/one'), one.heard('tool')[0]).toBe('Confined');
    expect(elsewhere.filter((path) => folder(path).has('stray'))).toEqual([]);
    expect(await one.changed()).toEqual([`added ${join(below, 'new.txt')}`]);
  },
);

test('a deny rule for a repository, or for a path in it, holds in its checkouts', async () => {
  await using hub = await startHub();
  const repo = repository({ 'a.txt': 'first secret\n', 'b.txt': 'second secret\n' });
  const rule = { effect: 'deny', tool: 'read_text' };
  await hub.api.approval.addRule.mutate({ ...rule, pathPrefix: join(repo.path, 'a.txt') });
  await hub.api.approval.addRule.mutate({ ...rule, pathPrefix: 'b.txt', workspace: repo.path });
  const one = await task(hub, 'one', repo);
  await one.run({ calls: ['a.txt', 'b.txt', join(repo.path, 'a.txt')].map((path) => ['read_text', { path }]) });
  expect(one.heard('tool')).toEqual(Array(3).fill(expect.stringMatching(/denied/)));
});

test.each([
  ['an untouched', '', true],
  ['a changed', 'touch edited', false],
])('after nobody was asked, --approve-setup in %s checkout', async (_name, work, runs) => {
  await using hub = await startHub();
  const one = await task(hub, 'one', repository(project('touch made')));
  const send = (...flags) => run(['send', '--data-dir', hub.dataDir, 'one', 'go', '--confirm', 'approve', ...flags]);
  one.provider.script.push(command(work || 'true'), 'done', 'done');
  expect((await send()).stderr).toContain("--approve-setup 'touch made'");
  const { code, stderr } = await send('--approve-setup', 'touch made');
  expect([code, one.files.has('made'), stderr.includes('changed files since')]).toEqual([0, runs, !runs]);
});
