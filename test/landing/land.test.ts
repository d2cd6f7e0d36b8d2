import { chmodSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { folder, repository, task } from '../checkouts/support.ts';
import { startHub } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { landable, leftoversIn, lines, ownWork } from './support.ts';

let hub;
beforeAll(async () => {
  hub = await startHub({ settings: { checkpoints: { maxFileBytes: 50_000 } } });
});
afterAll(() => hub[Symbol.asyncDispose]());

test("a landing is one commit of the owner's on the base as it is now, and their uncommitted work stays as it was", async () => {
  const repo = repository({ 'a.txt': lines(), 'b.txt': 'b\n', 'c.txt': 'c\n', 'old/x': 'x\n', '.gitignore': '.env\n' });
  const one = await landable(hub, 'plain', repo);
  await one.run(
    `sed -i 1s/.*/first/ a.txt; git rm -qr old; git commit -qam Mine; echo new >'né w.sh'; chmod +x né*`,
    'Tidy up',
  );
  const tip = repo.commit({ 'a.txt': lines({ 20: 'last' }) });
  repo.write({ 'b.txt': 'stashed\n' });
  repo.git('stash', '-q');
  repo.write({ 'b.txt': 'staged\n' });
  repo.git('add', 'b.txt');
  repo.write({ 'b.txt': 'staged, then more\n', 'c.txt': 'unstaged\n', 'notes.txt': 'mine\n', '.env': 'A=1\n' });
  const before = ownWork(repo);
  expect(await one.landing()).toMatchObject({
    message: 'Mine',
    check: null,
    hasCommits: true,
    refusal: null,
    last: null,
  });

  const result = await one.land({ message: 'Tidy “up”\r\n\r\n# why' });
  const commit = repo.git('rev-parse', 'main');
  expect(result).toEqual({ status: 'landed', commit, branch: 'main', check: null });
  const owner = 'Owner "O" Ünal <owner@example.com>';
  expect(repo.git('log', '-1', '--format=%P|%an <%ae>|%cn <%ce>|%B')).toBe(
    `${tip}|${owner}|${owner}|Tidy “up”\n\n# why`,
  );
  expect(repo.read('a.txt')).toBe(lines({ 1: 'first', 20: 'last' }));
  expect([repo.has('old'), repo.read('né w.sh')]).toEqual([false, 'new\n']);
  expect(repo.git('ls-tree', 'main', 'né w.sh')).toMatch(/^100755/);
  expect(ownWork(repo)).toEqual(before);
  expect(leftoversIn(repo)).toEqual([]);
  expect(repo.git('reflog', '-1')).toContain('simplex-hub: land plain');

  expect((await hub.session('plain')).checkout).toMatchObject({
    state: 'released',
    baseCommit: commit,
    landed: { commit },
  });
  expect(one.files.has('a.txt')).toBe(false);
  expect(await one.changed()).toEqual([]);
  expect((await one.landing()).last.result).toEqual(result);
  expect((await one.notices()).at(-1).message).toBe(`Landed on main as ${commit.slice(0, 12)}, with no check.`);
  const { records } = await hub.api.approval.audit.query({ sessionId: 'plain', type: 'landing' });
  expect(records).toMatchObject([{ branch: 'main', previous: tip, commit, check: null, repository: repo.path }]);

  await one.run('git status --short > /dev/null; sed -i 2s/.*/second/ a.txt');
  expect(one.files.git('status', '--short')).toBe(' M a.txt');
  expect(await one.changed()).toEqual(['modified a.txt']);
  expect((await one.land()).status).toBe('landed');
  expect(repo.read('a.txt')).toBe(lines({ 1: 'first', 2: 'second', 20: 'last' }));
  await hub.api.session.delete.mutate({ id: 'plain' });
  repo.git('fsck', '--strict');
});

const IN_THE_WAY = {
  'an unstaged edit': ['a.txt', (repo) => repo.write({ 'a.txt': lines({ 20: 'mine' }) })],
  'a staged edit': ['a.txt', (repo) => [repo.write({ 'a.txt': 'mine\n' }), repo.git('add', 'a.txt')]],
  'a deletion': ['a.txt', (repo) => rmSync(join(repo.path, 'a.txt'))],
  'an edit that git was told to overlook': [
    'a.txt',
    (repo) => [repo.git('update-index', '--assume-unchanged', 'a.txt'), repo.write({ 'a.txt': 'mine\n' })],
  ],
  'an edit of a file that the task deletes': ['gone.txt', (repo) => repo.write({ 'gone.txt': 'mine\n' })],
  'an untracked file': ['nëw.txt', (repo) => repo.write({ 'nëw.txt': 'mine\n' })],
  'an ignored file': ['nëw.txt', (repo) => repo.write({ 'nëw.txt': 'mine\n', '.git/info/exclude': 'nëw.txt\n' })],
  'an ignored folder where a file goes': [
    'nëw.txt/x',
    (repo) => repo.write({ 'nëw.txt/x': 'mine\n', '.git/info/exclude': 'x\n' }),
  ],
  'a link where a folder goes': ['dir', (repo) => symlinkSync('gone.txt', join(repo.path, 'dir'))],
};

test.for(Object.keys(IN_THE_WAY))('%s blocks a landing, is named, and is left alone', async (name) => {
  const [path, arrange] = IN_THE_WAY[name];
  const repo = repository({ 'a.txt': lines(), 'gone.txt': 'g\n' });
  const files = { 'a.txt': lines({ 1: 'first' }), 'nëw.txt': 'new\n', 'dir/f': 'f\n' };
  const one = await landable(hub, name.replaceAll(' ', '-'), repo, files);
  rmSync(join(one.files.path, 'gone.txt'));
  arrange(repo);
  const state = () => [repo.git('rev-parse', 'main'), ownWork(repo), repo.has('a.txt') && repo.read('a.txt')];
  const before = state();
  expect(await one.land()).toMatchObject({
    status: 'blocked',
    files: [path],
    reason: expect.stringContaining('in the way'),
  });
  expect(state()).toEqual(before);
  expect(leftoversIn(repo)).toEqual([]);
});

test("a merge or rebase under way, or another git's lock, blocks a landing until it is over", async () => {
  const repo = repository();
  const one = await landable(hub, 'mid-merge', repo, { 'n.txt': 'n\n' });
  repo.git('checkout', '-qb', 'side');
  repo.commit({ 'a.txt': 'side\n' });
  repo.git('checkout', '-q', 'main');
  const tip = repo.commit({ 'a.txt': 'main\n' });
  expect(() => repo.git('merge', 'side')).toThrow();
  expect(await one.land()).toMatchObject({
    status: 'blocked',
    files: ['a.txt'],
    reason: expect.stringContaining('a merge is'),
  });
  repo.git('merge', '--abort');
  expect(() => repo.git('rebase', 'side')).toThrow();
  expect((await one.land()).reason).toContain('a rebase');
  repo.git('rebase', '--abort');
  repo.write({ '.git/index.lock': '' });
  expect((await one.land()).reason).toContain('index.lock exists');
  expect(repo.git('rev-parse', 'main')).toBe(tip);
  rmSync(join(repo.path, '.git/index.lock'));
  expect((await one.land()).status).toBe('landed');
});

test('files follow in the linked worktree that has the base, and nowhere if none has', async () => {
  const repo = repository();
  const one = await landable(hub, 'linked', repo, { 'a.txt': 'two\n' });
  const two = await landable(hub, 'nowhere', repo, { 'b.txt': 'b\n' });
  repo.git('checkout', '-qb', 'other');
  const linked = folder(join(tempDir(), 'linked'));
  repo.git('worktree', 'add', '-q', linked.path, 'main');
  expect((await one.land()).status).toBe('landed');
  expect([linked.read('a.txt'), linked.git('status', '--short'), repo.read('a.txt')]).toEqual(['two\n', '', 'one\n']);
  repo.git('worktree', 'remove', linked.path);
  expect((await two.land()).status).toBe('landed');
  expect([repo.git('show', 'main:b.txt'), repo.git('status', '--short'), repo.has('b.txt')]).toEqual(['b', '', false]);
});

test("the owner's line endings, sparse checkout and split index hold for the files that follow", async () => {
  const repo = repository({ 'in/a.txt': 'one\n', 'out/b.txt': 'one\n' });
  const one = await landable(hub, 'sparse', repo, { 'in/a.txt': 'two\n', 'out/b.txt': 'two\n' });
  repo.git('config', 'core.autocrlf', 'true');
  repo.git('sparse-checkout', 'set', 'in');
  repo.git('update-index', '--split-index');
  expect((await one.land()).status).toBe('landed');
  expect([repo.read('in/a.txt'), repo.has('out'), repo.git('status', '--short')]).toEqual(['two\r\n', false, '']);
});

test("the agent's own commits land on request, as they are or under a merge", async () => {
  const repo = repository();
  const one = await landable(hub, 'commits', repo);
  await one.run('for n in 1 2; do echo $n >f$n; git add .; git commit -qm "Step $n"; done', 'Two steps');
  const head = one.files.git('rev-parse', 'HEAD');
  expect((await one.landing()).message).toBe('Two steps\n\n- Step 1\n- Step 2');
  expect(await one.land({ commits: true })).toMatchObject({ status: 'landed', commit: head });

  await one.run('echo 3 >f3; git add .; git commit -qm "Step 3"; echo 4 >f4');
  repo.commit({ 'b.txt': 'b\n' }, 'Mine');
  expect((await one.land({ commits: true, message: 'The rest' })).status).toBe('landed');
  expect(repo.git('log', '--format=%s', `${head}..main^2`)).toBe('The rest\nStep 3');
  expect(repo.git('log', '-1', '--format=%s', 'main^')).toBe('Mine');
  expect(repo.git('ls-files').split('\n')).toEqual(['a.txt', 'b.txt', 'f1', 'f2', 'f3', 'f4']);
  repo.git('fsck', '--strict');
});

test('a commit that the owner took off the base does not come back with a landing', async () => {
  const repo = repository();
  repo.commit({ 'secret.txt': 's\n' });
  const one = await landable(hub, 'rewound', repo, { 'b.txt': 'b\n' });
  repo.git('reset', '-q', '--hard', 'HEAD^');
  expect((await one.land({ commits: true })).reason).toContain('rewritten');
  expect((await one.land()).status).toBe('landed');
  expect(repo.git('ls-files')).toBe('a.txt\nb.txt');
});

test('no hook, filter, monitor or merge driver runs, whether of the clone or of the repository', async () => {
  const repo = repository({ 'a.txt': lines() });
  const marks = folder(tempDir());
  const script = `#!/bin/sh\ntouch '${marks.path}/ran'\ncat\n`;
  const one = await landable(hub, 'hooks', repo, {
    'a.txt': lines({ 1: 'x' }),
    '.gitattributes': '* filter=a=b merge=m\n',
  });
  repo.commit({ 'a.txt': lines({ 20: 'y' }) });
  marks.write({ run: script });
  chmodSync(join(marks.path, 'run'), 0o755);
  for (const each of [repo, one.files]) {
    mkdirSync(join(each.path, '.git/hooks'), { recursive: true });
    for (const hook of ['reference-transaction', 'post-index-change', 'post-merge', 'post-checkout', 'pre-commit']) {
      symlinkSync(join(marks.path, 'run'), join(each.path, '.git/hooks', hook));
    }
    for (const name of ['filter.a=b.smudge', 'filter.a=b.clean', 'core.fsmonitor', 'merge.m.driver']) {
      each.git('config', name, join(marks.path, 'run'));
    }
    each.git('config', 'filter.a=b.required', 'true');
  }
  expect((await one.update()).status).toBe('updated');
  expect((await one.land()).status).toBe('landed');
  expect([repo.read('a.txt'), marks.has('ran')]).toEqual([lines({ 1: 'x', 20: 'y' }), false]);
});

test('a file that no checkpoint holds blocks the landing, and outlasts it once it is ignored', async () => {
  const repo = repository();
  const one = await landable(hub, 'large', repo, { 'b.txt': 'b\n', 'big.bin': 'x'.repeat(60_000) });
  expect(await one.land()).toMatchObject({ status: 'blocked', files: ['big.bin'] });
  one.files.write({ '.gitignore': 'big.bin\n' });
  repo.commit({ 'theirs.bin': 'y'.repeat(60_000) });
  expect((await one.update()).status).toBe('updated');
  expect(await one.list()).toMatchObject({ files: [{ path: '.gitignore' }, { path: 'b.txt' }], leftOut: [] });
  expect((await one.land()).status).toBe('landed');
  expect([one.files.read('big.bin').length, repo.read('theirs.bin').length]).toEqual([60_000, 60_000]);
});

test('a landing says why it cannot begin, or has nowhere to go', async () => {
  const repo = repository();
  await task(hub, 'in-place', repo, {});
  await expect(hub.api.changes.land.mutate({ id: 'in-place' })).rejects.toThrow('has no checkout of its own');
  const one = await landable(hub, 'busy', repo);
  expect((await one.land()).reason).toContain('nothing to land');
  const request = await one.begin('until [ -e go ]; do sleep 0.05; done');
  await expect(one.land()).rejects.toThrow('a run of session "busy" is under way');
  await expect(one.update()).rejects.toThrow('is under way');
  expect((await one.landing()).refusal).toContain('is under way');
  one.files.write({ go: '' });
  await one.finish(request);
  await expect(one.land({ message: ' ' })).rejects.toThrow('message');
  repo.git('branch', '-m', 'main', 'trunk');
  expect((await one.land()).reason).toContain('has no branch "main"');
});

test("nothing in a .git folder lands, from the files or from the agent's commits", async () => {
  const repo = repository();
  const one = await landable(hub, 'dot-git', repo, { 'b.txt': 'b\n', '.git/hooks/post-merge': 'x\n' });
  await one.run(`blob=$(git hash-object -w b.txt)
    inner=$(printf '100755 blob %s\\tplanted\\n' $blob | git mktree)
    tree=$(printf '040000 tree %s\\t.git\\n' $inner | git mktree)
    git update-ref HEAD $(git commit-tree -p HEAD -m Odd $tree)`);
  expect(one.files.git('ls-tree', '-r', '--name-only', 'HEAD')).toBe('.git/planted');
  one.files.write({ '.g\u200cit/config': 'x\n' });
  expect(await one.land({ commits: true })).toMatchObject({ status: 'blocked', files: ['.g\u200cit/config'] });
  rmSync(join(one.files.path, '.g\u200cit'), { recursive: true });
  expect((await one.land({ commits: true })).status).toBe('landed');
  expect(repo.git('log', '--all', '--format=', '--name-only')).not.toContain('.git');
  expect([repo.has('.git/planted'), repo.has('.git/hooks/post-merge'), repo.has('b.txt')]).toEqual([
    false,
    false,
    true,
  ]);
});

test('an archived task lands from its checkpoint, in SHA-256 and from a folder below the root', async () => {
  const repo = repository({ 'pkg/a.txt': 'one\n' }, undefined, '--object-format=sha256');
  const spec = { checkout: true, workspace: join(repo.path, 'pkg') };
  const one = await landable(hub, 'archived', repo, { 'pkg/a.txt': 'two\n' }, spec);
  await hub.api.session.update.mutate({ id: 'archived', archived: true });
  await hub.session('archived', ({ checkout }) => checkout.state === 'released');
  repo.commit({ 'b.txt': 'b\n' });
  expect((await one.land()).status).toBe('landed');
  expect([repo.read('pkg/a.txt'), repo.git('status', '--short'), await one.changed()]).toEqual(['two\n', '', []]);
  expect((await hub.session('archived')).checkout.state).toBe('released');
});

test('a file becomes a folder and a folder a link, and the landing outlasts a deletion and a git gc', async () => {
  const repo = repository({ one: 'a file\n', 'two/x': 'x\n' });
  const one = await landable(hub, 'shapes', repo);
  await one.run('rm -r one two; mkdir one; echo y >one/y; ln -s one two');
  expect((await one.land()).status).toBe('landed');
  await hub.api.session.delete.mutate({ id: 'shapes' });
  repo.git('gc', '-q', '--prune=now');
  repo.git('fsck', '--strict');
  expect([repo.read('two/y'), repo.git('status', '--short'), repo.git('branch')]).toEqual(['y\n', '', '* main']);
});
