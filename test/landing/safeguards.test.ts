import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { repository } from '../checkouts/support.ts';
import { startHub } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { landable, lines } from './support.ts';

let hub;
beforeAll(async () => {
  hub = await startHub();
});
afterAll(() => hub[Symbol.asyncDispose]());

const quotedCommands = (text) => [...text.matchAll(/"git ([^"]+)"/g)].map(([, words]) => words.split(' '));

async function handOver(one) {
  one.provider.script.push('I did nothing');
  await one.finish((await one.update()).requestId);
}

test.each([
  ['forced', 'git add -f .env; git commit -qm Env'],
  ['unignored', "echo '!.env' >.gitignore"],
  [
    'hidden',
    ': >.gitignore; git add -A; git commit -qm A; echo .env >.gitignore; git rm -q --cached .env; git commit -qam B',
  ],
])('a copied file reaches no branch, remote or base: %s', async (id, script) => {
  const repo = repository({ '.gitignore': '.env\n', '.worktreeinclude': '.env\n' });
  const remote = repository(null, join(tempDir(), 'remote.git'), '--bare');
  repo.git('remote', 'add', 'origin', remote.path);
  repo.write({ '.env': 'KEY=made-up\n' });
  const one = await landable(hub, id, repo, { 'work.txt': 'w\n' });
  await one.run(script);
  expect(await one.changed()).not.toContain('added .env');
  if (id !== 'unignored') {
    await expect(one.push()).rejects.toThrow(/\.env.*git reset --soft/);
    const refusal = await one.land({ commits: true });
    expect(refusal).toMatchObject({ status: 'blocked', files: ['.env'] });
    expect(repo.git('show', `simplex/${id}:work.txt`)).toBe('w');
    if (id === 'hidden') one.files.git(...quotedCommands(refusal.reason)[0]);
  }
  if (id !== 'forced') await one.push();
  expect((await one.land()).status).toBe('landed');
  expect(repo.read('work.txt')).toBe('w\n');
  for (const each of [repo, remote])
    expect(each.git('cat-file', '--batch-all-objects', '--batch')).not.toContain('made-up');
});

test('a conflict without markers stays one until its file changes or its note is deleted, whatever is ignored', async () => {
  const names = ['base.png', 'both.png', 'gone.txt', 'lögo.png'];
  const all = (text) => Object.fromEntries(names.map((name) => [name, name.endsWith('png') ? `\0${text}` : text]));
  const repo = repository({ ...all('old'), '.gitignore': '*conflict\n' });
  const one = await landable(hub, 'unmarked', repo, all('task'));
  repo.write(all('owner'));
  rmSync(join(repo.path, 'gone.txt'));
  repo.commit({});
  await handOver(one);
  expect(one.heard().at(-1)).toContain('delete the note');
  expect(await one.land()).toEqual({ status: 'conflict', files: names });
  repo.commit({ 'later.txt': 'l\n' });
  await handOver(one);
  expect(await one.land()).toEqual({ status: 'conflict', files: names });

  one.files.write({ 'both.png': '\0both' });
  const [source] = /--source=\w+/.exec(one.files.read('base.png~simplex-conflict'));
  one.files.git('restore', source, 'base.png');
  rmSync(join(one.files.path, 'lögo.png~simplex-conflict'));
  expect(await one.land()).toEqual({ status: 'conflict', files: ['gone.txt'] });
  rmSync(join(one.files.path, 'gone.txt'));
  expect((await one.land()).status).toBe('landed');
  expect(['base.png', 'both.png', 'lögo.png'].map(repo.read)).toEqual(['\0owner', '\0both', '\0task']);
  expect(repo.git('ls-files')).not.toMatch(/conflict|gone/);
  expect(await one.changed()).toEqual([]);
});

test('work that changed after its review is blocked, with the files', async () => {
  const repo = repository();
  const one = await landable(hub, 'reviewed', repo, { 'seen.txt': 's\n' });
  const { to: checkpoint } = await one.list();
  one.files.write({ 'unseen.txt': 'u\n' });
  expect(await one.land({ checkpoint })).toMatchObject({ status: 'blocked', files: ['unseen.txt'] });
  expect(repo.has('seen.txt')).toBe(false);
  expect((await one.land({ checkpoint: (await one.list()).to })).status).toBe('landed');
});

test.each(['one', 'commits', 'updated', 'undone'])('a task that dropped an update reverts nothing: %s', async (way) => {
  const repo = repository({ b: lines() });
  const one = await landable(hub, `reset-${way}`, repo);
  await one.run('echo mine >mine.txt; git add -A; git commit -qm Mine');
  repo.commit({ b: lines({ 3: 'owner' }) });
  await one.update();
  const { to } = await one.run('git reset -q --hard HEAD~');
  if (way === 'updated' || way === 'undone') {
    expect((await one.update()).status).toBe('updated');
    expect(await one.changed()).toEqual(['added mine.txt']);
  }
  if (way === 'undone') await one.restore(to);
  expect((await one.land({ commits: way === 'commits' })).status).toBe('landed');
  expect([repo.read('b'), repo.read('mine.txt')]).toEqual([lines({ 3: 'owner' }), 'mine\n']);
});

test("the owner's commit on the task's branch blocks a landing, and the advice brings both to the base", async () => {
  const repo = repository();
  const one = await landable(hub, 'fixed', repo);
  await one.run('echo draft >new.txt');
  await one.checkpoints();
  repo.git('checkout', '-q', 'simplex/fixed');
  repo.commit({ 'new.txt': 'fixed\n' });
  repo.git('checkout', '-q', 'main');
  const refusal = await one.land();
  expect(refusal).toMatchObject({ status: 'blocked', files: ['new.txt'] });
  const [rename, pick] = quotedCommands(refusal.reason);
  repo.git(...rename);
  expect((await one.land()).status).toBe('landed');
  repo.git(...pick);
  expect(repo.read('new.txt')).toBe('fixed\n');
});

test('a second landing is named after the first message since the one before, and a look at the branch blocks none', async () => {
  const repo = repository();
  const one = await landable(hub, 'twice', repo);
  await one.run('echo 1 >one.txt', 'Sow kale');
  repo.git('checkout', '-q', 'simplex/twice');
  repo.git('checkout', '-q', 'main');
  await one.land();
  await one.run('echo 2 >two.txt', 'Sow peas');
  await one.run('echo 3 >two.txt', 'Deeper');
  await one.land();
  expect(repo.git('log', '-2', '--format=%s')).toBe('Sow peas\nSow kale');
});
