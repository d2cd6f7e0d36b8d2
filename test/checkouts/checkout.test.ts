import {
  chmodSync,
  existsSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startHub, until } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { folder, repository, task } from './support.ts';

const create = (hub, workspace, checkout = true, id = 'one') =>
  hub.api.session.create.mutate({ id, spec: { workspace, checkout } });

test("a checkout is a clone on its own branch, and the user's files, index and stash are untouched", async () => {
  await using hub = await startHub();
  const repo = repository({ 'a.txt': 'one\n', 'b.txt': 'two\n' });
  repo.write({ 'a.txt': 'stashed\n' });
  repo.git('stash');
  repo.write({ 'a.txt': 'unsaved\n', 'new.txt': 'staged\n' });
  repo.git('add', 'new.txt');
  utimesSync(join(repo.path, 'b.txt'), 1, 1);
  const state = () => [
    readFileSync(join(repo.path, '.git/index')),
    repo.git('status', '-s'),
    repo.git('stash', 'list'),
  ];
  const [before, base] = [state(), repo.git('rev-parse', 'main')];

  const one = await task(hub, 'one', repo);
  expect(one.session.checkout).toMatchObject({ branch: 'simplex/one', base: 'main', baseCommit: base, state: 'ready' });
  expect(one.session.checkout.notes).toEqual(['Your uncommitted work is not in this checkout: a.txt, new.txt.']);
  expect((await one.notices())[0].message).toMatch(/uncommitted work/);
  expect(one.files.git('status', '-sb')).toBe('## simplex/one');

  await one.run('echo c > c.txt && git add . && git commit -qm Mine && git stash clear && echo more >> b.txt');
  expect(await one.changed()).toEqual(['modified b.txt', 'added c.txt']);
  expect(await hub.session('one')).toMatchObject({ spec: { workspace: repo.path }, changes: { files: 2, added: 2 } });
  expect(repo.git('log', '--format=%s by %an', 'main..simplex/one')).toBe(
    'go on by Owner "O" Ünal\nMine by Owner "O" Ünal',
  );
  expect([state(), repo.git('rev-parse', 'main')]).toEqual([before, base]);
  repo.git('fsck', '--strict');
});

test("a push from the checkout cannot reach the user's branch, and the task's branch has no upstream", async () => {
  await using hub = await startHub();
  const repo = repository();
  repo.git('config', 'branch.autoSetupMerge', 'always');
  const one = await task(hub, 'one', repo);
  await one.run('git commit -qm Mine --allow-empty; git push; git push origin HEAD:main');
  expect(one.files.git('remote')).toBe('');
  expect(repo.git('for-each-ref', '--format=%(subject)%(upstream)', 'refs/heads')).toBe('A commit\nMine');
});

test('git gc in the repository takes nothing that a checkout or a checkpoint needs', async () => {
  await using hub = await startHub();
  const repo = repository();
  repo.git('checkout', '-qb', 'side');
  repo.commit({ 'side.txt': 'only on the side\n' });
  repo.git('checkout', '-q', 'main');
  const one = await task(hub, 'one', repo, { checkout: { base: 'side', branch: 'work/ünï' } });
  repo.write({ 'twin.txt': 'the same content\n' });
  repo.git('hash-object', '-w', 'twin.txt');
  const run = await one.run('echo the same content > mine.txt');
  repo.git('branch', '-D', 'side', 'work/ünï');
  repo.git('reflog', 'expire', '--expire=now', '--all');
  repo.git('gc', '--prune=now');
  expect(one.files.git('show', 'HEAD:side.txt')).toBe('only on the side');
  expect((await one.diff('mine.txt', run)).hunks[0].lines).toEqual(['+the same content']);
});

test('the branch is never moved or deleted once the user has changed it', async () => {
  await using hub = await startHub();
  const repo = repository();
  const [moved, visited] = [await task(hub, 'moved', repo), await task(hub, 'visited', repo)];
  await visited.run('echo 1 > b.txt');
  repo.git('checkout', '-q', 'simplex/visited');
  repo.commit({ 'mine.txt': 'mine' });
  repo.git('checkout', '-q', 'main');
  repo.git('branch', '-f', 'simplex/moved', 'simplex/visited');
  const before = repo.git('for-each-ref', 'refs/heads');
  for (const each of [moved, visited]) {
    await each.run('echo 2 > c.txt');
    expect((await hub.session(each.id)).checkout.notes.join()).toMatch(/no longer follows/);
    await hub.api.session.stop.mutate({ id: each.id });
    await hub.api.session.delete.mutate({ id: each.id, discard: true });
  }
  expect(repo.git('for-each-ref')).toBe(before);
});

test('.worktreeinclude brings .env along, and that never reaches a checkpoint or the branch', async () => {
  await using hub = await startHub();
  const repo = repository({
    '.gitignore': '.env\n*.log\n',
    '.worktreeinclude': '\uFEFF# secrets\r\n.env\r\nnotes.txt\r\n',
  });
  repo.write({ '.env': 'KEY=made-up\n', 'äpp/.env': 'B=1\n', 'x.log': '', 'notes.txt': 'not ignored' });
  const secret = join(tempDir(), 'secret');
  writeFileSync(secret, 'made up');
  mkdirSync(join(repo.path, 'linked'));
  symlinkSync(secret, join(repo.path, 'linked/.env'));
  const one = await task(hub, 'one', repo);
  expect(readlinkSync(join(one.files.path, 'linked/.env'))).toBe(secret);
  expect(['.env', 'äpp/.env', 'x.log', 'notes.txt'].map(one.files.has)).toEqual([true, true, false, false]);
  await one.run('rm .gitignore');
  expect(await one.changed()).toEqual(['deleted .gitignore']);
});

test('a workspace below the root, a linked worktree, a shallow clone and SHA-256 all work', async () => {
  await using hub = await startHub();
  const repo = repository({ 'pkg/a.txt': 'one\n' });
  repo.commit({ 'b.txt': 'two\n' });
  const [linked, shallow] = [join(tempDir(), 'linked'), join(tempDir(), 'shallow')];
  repo.git('worktree', 'add', '-qb', 'other', linked);
  repo.git('clone', '-q', '--depth=1', `file://${repo.path}`, shallow);
  const modern = repository({ 'pkg/a.txt': 'one\n' }, undefined, '--object-format=sha256');
  for (const [id, root] of Object.entries({ below: repo.path, linked, shallow, modern: modern.path })) {
    const each = await task(hub, id, folder(join(root, 'pkg')));
    await each.run('echo more >> a.txt && git commit -qam Mine && git log >/dev/null && echo x > new.txt');
    expect(await each.changed(), id).toEqual(['modified pkg/a.txt', 'added pkg/new.txt']);
    expect(folder(root).git('log', '-1', '--format=%s', `simplex/${id}~`)).toBe('Mine');
    expect(each.session.checkout.base).toBe(id === 'linked' ? 'other' : 'main');
  }
});

test('submodules, filtered files and a partial clone are explained', async () => {
  await using hub = await startHub();
  const repo = repository({ '.gitattributes': '*.bin filter=lfs -text\n', 'big.bin': 'pointer\n' });
  const old = repo.git('rev-parse', 'HEAD');
  repo.write({ 'big.bin': 'another pointer\n' });
  repo.git('update-index', '--add', '--cacheinfo', `160000,${old},lib`);
  repo.git('add', 'big.bin');
  repo.git('commit', '-qm', 'A submodule');
  const one = await task(hub, 'one', repo);
  expect(one.session.checkout.notes.join(' ')).toMatch(/Submodules are empty in this checkout: lib.*filter "lfs"/);
  one.files.write({ 'big.bin': 'the real content' });
  expect(await one.list()).toMatchObject({ files: [], leftOut: ['big.bin'] });

  const partial = join(tempDir(), 'partial');
  repo.git('config', 'uploadpack.allowFilter', 'true');
  repo.git('clone', '-q', '--filter=blob:none', `file://${repo.path}`, partial);
  expect((await create(hub, partial, true, 'two')).checkout.notes.join()).toMatch(/partial clone/);
  await expect(create(hub, partial, { base: old }, 'three')).rejects.toThrow(/partial clone that lacks files/);
});

test('where there can be no checkout, the message says why and no session is left', async () => {
  await using hub = await startHub();
  const repo = repository();
  await expect(create(hub, undefined)).rejects.toThrow(/needs a repository/);
  await expect(create(hub, tempDir())).rejects.toThrow(/is in no git repository/);
  await expect(create(hub, repository(null).path)).rejects.toThrow(/has no commits yet/);
  await expect(create(hub, repo.path, { base: '--all' })).rejects.toThrow(/no branch or commit "--all"/);
  await expect(create(hub, repo.path, { branch: 'main' })).rejects.toThrow(/"main" exists/);
  await expect(create(hub, repo.path, { branch: 'a..b' })).rejects.toThrow(/cannot be a branch's name/);
  expect(await hub.api.session.list.query()).toEqual([]);

  await create(hub, repo.path);
  for (const spec of [{ checkout: null }, { workspace: tempDir() }]) {
    await expect(hub.api.session.update.mutate({ id: 'one', spec })).rejects.toThrow(/chosen when it is created/);
  }
  mkdirSync(join(repo.path, 'data'));
  await using inside = await startHub({ dataDir: join(repo.path, 'data') });
  await expect(create(inside, repo.path)).rejects.toThrow(/give a --data-dir outside the repository/);
  const inPlace = await task(inside, 'here', repo, {});
  await inPlace.run('echo x > b.txt');
  expect(await inPlace.changed()).toEqual(['added b.txt']);
});

test('a missing or old git is named, and in place the message still runs', async () => {
  const [repo, bin] = [repository(), tempDir()];
  await using hub = await startHub({ env: { PATH: bin } });
  await expect(create(hub, repo.path)).rejects.toThrow(/there is none on the hub's PATH/);
  writeFileSync(join(bin, 'git'), '#!/bin/sh\necho git version 2.30.2\n', { mode: 0o755 });
  await expect(create(hub, repo.path)).rejects.toThrow(/2\.38 or newer, and this is git version 2\.30\.2/);
  const one = await task(hub, 'one', repo, {});
  await one.inState(await one.begin(), 'finished');
  expect((await one.notices())[0].message).toMatch(/No checkpoint could be taken before this run.*2\.38/);
});

test.for([{ checkout: true }, {}])('the hub obeys no git setting that an agent could write: %j', async (spec) => {
  const [repo, outside] = [repository(), tempDir()];
  const marker = join(outside, 'ran');
  const program = join(outside, 'program');
  writeFileSync(program, `#!/bin/sh\ntouch ${marker}\n`);
  chmodSync(program, 0o755);
  await using hub = await startHub({ env: { GIT_DIR: '/nowhere', GIT_INDEX_FILE: marker, GIT_TRACE: marker } });
  const one = await task(hub, 'one', repo, spec);
  const nested = repository({ 'n.txt': 'n' }, join(one.files.path, 'nested'));
  for (const each of [one.files, nested, repo]) {
    for (const name of ['core.fsmonitor', 'filter.x.clean', 'diff.external']) each.git('config', name, program);
    const hook = join(each.path, '.git/hooks/reference-transaction');
    if (!existsSync(hook)) symlinkSync(program, hook);
  }
  await one.list();
  one.files.write({ '.gitattributes': '* filter=x -diff\n', 'a.txt': 'two\n' });
  await one.run();
  expect((await one.diff('a.txt')).hunks[0].lines).toEqual(['-one', '+two']);
  expect((await one.list()).leftOut).toEqual(['nested/']);
  expect(existsSync(marker)).toBe(false);
});

test('deleting unlanded work needs discard, and takes refs, store and checkout along', async () => {
  await using hub = await startHub();
  const repo = repository();
  const refs = repo.git('for-each-ref');
  const [clean, edited, kept] = [await task(hub, 'a', repo), await task(hub, 'b', repo), await task(hub, 'c', repo)];
  for (const each of [edited, kept]) each.files.write({ 'a.txt': 'by hand\n' });
  await hub.api.session.delete.mutate({ id: clean.id });
  await expect(hub.api.session.delete.mutate({ id: 'b' })).rejects.toThrow(/1 file that have not landed.*discard/);
  const remove = (query) =>
    fetch(`${hub.url}api/sessions/b${query}`, { method: 'DELETE', headers: { authorization: `Bearer ${hub.token}` } });
  expect((await remove('')).status).toBe(409);
  expect((await remove('?discard=true')).status).toBe(200);
  await hub.api.session.delete.mutate({ id: 'c', keepBranch: true });
  expect(repo.git('show', 'simplex/c:a.txt')).toBe('by hand');
  repo.git('branch', '-D', 'simplex/c');
  expect(repo.git('for-each-ref')).toBe(refs);
  for (const path of ['checkouts/b', 'checkpoints/b']) expect(existsSync(join(hub.dataDir, path))).toBe(false);
});

test("a stash or another branch of the agent's counts as unlanded work", async () => {
  await using hub = await startHub();
  const { files } = await task(hub, 'one', repository());
  const remove = () => hub.api.session.delete.mutate({ id: 'one' });
  files.git('checkout', '-qb', 'idea/one');
  files.commit({ 'b.txt': 'b' });
  files.git('checkout', '-q', 'simplex/one');
  await expect(remove()).rejects.toThrow(/the branch idea\/one in its checkout/);
  files.git('branch', '-D', 'idea/one');
  files.write({ 'a.txt': 'stashed' });
  files.git('stash');
  files.git('pack-refs', '--all');
  await expect(remove()).rejects.toThrow(/a stash in its checkout/);
  files.git('stash', 'clear');
  await remove();
});

test('an archived checkout gives its disk back, and the next message finds everything as it was', async () => {
  await using hub = await startHub({ settings: { checkpoints: { maxFileBytes: 1000 } } });
  const repo = repository({ '.gitignore': 'node_modules\n.env\n', 'src/a.txt': 'one\n', large: 'small at first' });
  const one = await task(hub, 'one', repo);
  await one.run(`echo b > b.txt; git add .; git commit -qm Mine; echo s > b.txt; git stash -q; echo two >> src/a.txt
    mkdir node_modules; touch node_modules/x; echo A=1 > .env; head -c 2000 /dev/zero > large`);
  const status = one.files.git('status', '-s');
  await hub.api.session.update.mutate({ id: 'one', archived: true });
  await hub.session('one', ({ checkout, status }) => checkout.state === 'released' && status === 'asleep');
  await until(() => !one.files.has('src'));
  expect(await one.changed()).toEqual(['added b.txt', 'modified src/a.txt']);
  expect(['node_modules', 'b.txt', '.env', 'large'].map(one.files.has)).toEqual([false, false, true, true]);
  await one.run();
  expect([one.files.git('status', '-s'), one.files.git('show', 'stash:b.txt')]).toEqual([status, 's']);
  expect(one.files.read('large')).toHaveLength(2000);
});
