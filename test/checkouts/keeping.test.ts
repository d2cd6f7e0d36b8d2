import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { run } from '../support/binary.ts';
import { startHub, until } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { call, command } from '../worker/support/provider.ts';
import { repository, task } from './support.ts';

const cli = (hub, ...args) => run([...args, '--data-dir', hub.dataDir]);
const create = async (hub, id, repo, checkout = true) =>
  (await hub.api.session.create.mutate({ id, spec: { workspace: repo.path, checkout } })).checkout;
const shown = (repo, name) => {
  try {
    return repo.git('show', name);
  } catch {
    return null;
  }
};

test.for([
  ['adds to', 'echo agent >> a.txt'],
  ['overwrites', call('write_file', { path: 'a.txt', content: 'agent\n' })],
])('in place, an edit that an approved call %s is in a checkpoint, and an undo asks about it', async ([how, step]) => {
  await using hub = await startHub();
  const repo = repository();
  const one = await task(hub, 'one', repo, {}, 'ask');
  const requestId = await one.begin(step);
  const approval = await hub.approval('one');
  await until(() => Date.now() > approval.receivedAt + 50);
  repo.write({ 'a.txt': 'one\nmine\n' });
  const savedAt = Date.now();
  await until(() => Date.now() > savedAt + 50);
  await hub.api.approval.decide.mutate({ id: approval.id, decision: 'approved' });
  // What it would replace is no longer what was shown, so the person is asked again.
  if (how === 'overwrites') {
    await hub.api.approval.decide.mutate({ id: (await hub.approval('one')).id, decision: 'approved' });
  }
  const { from } = await one.finish(requestId);
  expect(await one.restore(from)).toEqual({ status: 'needs-consent', paths: ['a.txt'] });
  const [, saved] = /^Checkpoint (\d+) has .*: a\.txt$/.exec((await one.notices()).at(-1).message);
  expect((await one.restore(saved)).status).toBe('restored');
  expect(repo.read('a.txt')).toBe('one\nmine\n');
});

test('in place, an edit saved while the model thinks is asked about, also where nobody approves', async () => {
  await using hub = await startHub();
  const repo = repository();
  const one = await task(hub, 'one', repo, {});
  const { from } = await one.run(() => {
    repo.write({ 'a.txt': 'mine\n' });
    // The model takes longer than a call can precede its announcement.
    Bun.sleepSync(400);
    return command('echo agent | tee -a a.txt b.txt');
  });
  expect(await one.restore(from)).toEqual({ status: 'needs-consent', paths: ['a.txt'] });
});

test('an approved call goes ahead although git hangs, and an undo then asks about every file', async () => {
  const [repo, bin] = [repository(), tempDir()];
  const script = `#!/bin/sh
while [ -e ${bin}/hang ]; do sleep 0.1; done
exec ${Bun.which('git')} "$@"
`;
  writeFileSync(join(bin, 'git'), script, { mode: 0o755 });
  await using hub = await startHub({ env: { PATH: `${bin}:${process.env.PATH}` } });
  const one = await task(hub, 'one', repo, {}, 'ask');
  const requestId = await one.begin(`echo b > b.txt; rm ${bin}/hang`);
  const { id } = await hub.approval('one');
  writeFileSync(join(bin, 'hang'), '');
  await hub.api.approval.decide.mutate({ id, decision: 'approved' });
  const { from } = await one.finish(requestId);
  expect(await one.restore(from)).toEqual({ status: 'needs-consent', paths: ['b.txt'] });
});

test('keeping the branch keeps all of the work, under new names where it must, and says them', async () => {
  await using hub = await startHub();
  const repo = repository();
  const one = await task(hub, 'one', repo);
  repo.git('checkout', '-q', 'simplex/one');
  const mine = repo.commit({ 'mine.txt': 'mine' });
  await one.run(`git checkout -qb idea/x; echo i > i.txt; git add .; git commit -qm Idea; git checkout -q simplex/one
    echo older > a.txt; git stash -q; echo newer > a.txt; git stash -q`);
  one.files.write({ 'late.txt': 'late' });
  const { stdout } = await cli(hub, 'rm', 'one', '--keep-branch', '--discard');
  const kept = { '2:late.txt': 'late', 'idea-x:i.txt': 'i', 'stash:a.txt': 'newer', 'stash-2:a.txt': 'older' };
  for (const [name, content] of Object.entries(kept)) {
    expect(repo.git('show', `simplex/one-${name}`)).toBe(content);
    expect(stdout).toContain(`simplex/one-${name.split(':')[0]}`);
  }
  expect([repo.git('rev-parse', 'simplex/one'), repo.git('for-each-ref', 'refs/simplex')]).toEqual([mine, '']);
  repo.git('fsck', '--strict');
});

test('keeping the branch passes on no file that .worktreeinclude copied', async () => {
  await using hub = await startHub();
  const repo = repository({ '.gitignore': '.env\n', '.worktreeinclude': '.env\n' });
  repo.write({ '.env': 'KEY=made-up' });
  const { files } = await task(hub, 'one', repo);
  files.git('stash', '--all');
  expect((await cli(hub, 'rm', 'one', '--keep-branch')).stderr).toMatch(/a stash in .* holds \.env/);
  expect(repo.git('log', '--all', '--', '.env')).toBe('');
});

test("the agent's ignored files outlast a landing, and a deletion asks about them and names them", async () => {
  await using hub = await startHub();
  const repo = repository({
    '.gitignore': 'build\ndeps\nlocal\nnode_modules\n',
    '.worktreeinclude': 'local\n',
    '.simplex/project.jsonc': JSON.stringify({ setup: 'mkdir -p deps; touch deps/plain deps/patched' }),
  });
  repo.write({ 'local/same': 'same', 'local/edited': 'before' });
  const one = await task(hub, 'one', repo);
  const requestId = await one.begin(`mkdir build node_modules; echo b > b.txt
    echo mine | tee build/répört.md build/main.o node_modules/x deps/patched local/edited`);
  await hub.api.approval.decide.mutate({ id: (await hub.approval('one')).id, decision: 'approved' });
  await one.finish(requestId);
  expect((await cli(hub, 'land', 'one', '--no-check')).code).toBe(0);
  const kept = ['build/main.o', 'build/répört.md', 'deps/patched', 'local/edited'];
  expect([...kept, 'b.txt', 'node_modules', 'deps/plain', 'local/same'].filter(one.files.has)).toEqual(kept);
  expect((await one.notices()).at(-1).message).toContain(kept.join(', '));
  const refusal = 'such as build/répört.md, deps/patched, local/edited,';
  expect((await cli(hub, 'rm', 'one')).stderr).toContain(refusal);

  await one.run();
  expect([...kept, 'local/same'].map(one.files.read)).toEqual([...kept.map(() => 'mine\n'), 'same']);
  expect(await one.changed()).toEqual([]);
  expect((await cli(hub, 'rm', 'one', '--keep-branch')).stderr).toContain(refusal);
  expect((await cli(hub, 'rm', 'one', '--discard')).stdout).toContain('deps/patched, local/edited, build/main.o\n');
});

test('build products alone do not hold up a deletion', async () => {
  await using hub = await startHub();
  const { files } = await task(hub, 'one', repository({ '.gitignore': 'dist\ntarget\n' }));
  files.write({ 'dist/app.js': '', 'target/CACHEDIR.TAG': '', 'target/debug/app': '' });
  expect((await hub.api.session.delete.mutate({ id: 'one' })).deletedFiles).toEqual(['dist/app.js']);
});

test('the branch has the work when send returns, and follows again once the user has left it', async () => {
  await using hub = await startHub();
  const repo = repository();
  const one = await task(hub, 'one', repo);
  one.provider.script.push(call('write_file', { path: 'b.txt', content: 'b' }), 'done');
  await cli(hub, 'send', 'one', 'go');
  repo.git('checkout', '-q', 'simplex/one');
  expect(repo.read('b.txt')).toBe('b');
  await one.run('echo c > c.txt');
  expect([repo.git('status', '-s'), shown(repo, 'simplex/one:c.txt')]).toEqual(['', null]);
  expect((await hub.session('one')).checkout.notes.join()).toContain('until you leave it');
  repo.git('checkout', '-q', 'main');
  await until(() => shown(repo, 'simplex/one:c.txt') === 'c');
  await hub.session('one', ({ checkout }) => checkout.notes.length === 0);
});

test('a base that is no local branch lands on the one that it belongs to, or says that it cannot', async () => {
  await using hub = await startHub();
  const repo = repository();
  repo.git('remote', 'add', 'origin', tempDir());
  repo.git('update-ref', 'refs/remotes/origin/trunk', 'main');
  repo.git('branch', '-qu', 'origin/trunk');
  repo.git('tag', '-am', 'One', 'v1');
  repo.git('checkout', '-q', '--detach');
  for (const [id, base] of Object.entries({ remote: 'origin/trunk', tag: 'v1', detached: undefined })) {
    const { files, session } = await task(hub, id, repo, { checkout: { base } });
    expect(session.checkout.notes.join()).toContain('lands on main');
    files.write({ [id]: id });
    await cli(hub, 'land', id, '--no-check');
    expect(shown(repo, `main:${id}`)).toBe(id);
  }
  repo.git('branch', 'release', 'v1');
  expect((await create(hub, 'either', repo, { base: 'v1' })).notes.join()).toContain('but not landed');
  expect((await cli(hub, 'land', 'either', '--no-check')).stderr).toContain('not on a local branch');
});

test('.worktreeinclude takes ./ for the root, and names the line that copies nothing', async () => {
  await using hub = await startHub();
  const repo = repository({ '.gitignore': '.env\n', '.worktreeinclude': './.env\r/.env\r\n.evn\r\n.gitignore\r\n' });
  repo.write({ '.env': 'A=1', 'deep/.env': 'B=2' });
  const { files, session } = await task(hub, 'one', repo);
  expect(['.env', 'deep/.env'].map(files.has)).toEqual([true, false]);
  expect(session.checkout.notes).toEqual([
    expect.stringContaining('.worktreeinclude:3: ".evn" matches no file'),
    expect.stringContaining('.worktreeinclude:4: ".gitignore" matches only files that git does not ignore'),
  ]);
  repo.commit({ '.worktreeinclude': Buffer.from('\uFEFF.env\r\n', 'utf16le') });
  expect((await create(hub, 'wide', repo)).notes.join()).toContain('.worktreeinclude:1: this is not UTF-8');
});

test("a git that is killed while it moves the branch leaves no lock in the user's repository", async () => {
  const [repo, bin] = [repository(), tempDir()];
  const script = `#!/bin/sh
case "$*" in *--no-deref*) rm ${bin}/fuse 2>/dev/null && : > "$GIT_DIR/refs/heads/simplex/one.lock" && kill -9 $$ ;; esac
exec ${Bun.which('git')} "$@"
`;
  writeFileSync(join(bin, 'git'), script, { mode: 0o755 });
  await using hub = await startHub({ env: { PATH: `${bin}:${process.env.PATH}` } });
  const one = await task(hub, 'one', repo);
  writeFileSync(join(bin, 'fuse'), '');
  await one.run('echo b > b.txt');
  expect((await one.notices()).at(-1).message).toContain('SIGKILL');
  expect(repo.has('.git/refs/heads/simplex/one.lock')).toBe(false);
  await one.run();
  expect(shown(repo, 'simplex/one:b.txt')).toBe('b');
});
