import { lstatSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { gate } from '../runs/support.ts';
import { startHub, until } from '../support/hub.ts';
import { call } from '../worker/support/provider.ts';
import { repository, task } from './support.ts';

const BOTH = [{ checkout: true }, {}];

test.for(BOTH)('undo and redo take files, modes and links back and forth, and the agent is told: %j', async (spec) => {
  await using hub = await startHub();
  const one = await task(hub, 'one', repository({ 'a.txt': 'one\r\n', 'gone/b.txt': 'b\n', swap: 'file\n' }), spec);
  const run = await one.run(`echo two > a.txt; chmod +x a.txt; rm -r gone swap; mkdir swap; echo in > swap/in
    ln -s a.txt link; printf x > "$(printf 'caf\\351')"; git add -A; git commit -qm Mine`);
  const [names, head] = [readdirSync(one.files.path, 'latin1').sort(), one.files.git('rev-parse', 'HEAD')];

  const undone = await one.restore(run.from);
  expect(undone).toMatchObject({ status: 'restored', conversation: false });
  expect(readdirSync(one.files.path).sort()).toEqual(['.git', 'a.txt', 'gone', 'swap']);
  expect([one.files.read('a.txt'), statSync(join(one.files.path, 'a.txt')).mode & 0o100]).toEqual(['one\r\n', 0]);
  expect([await one.changed(), one.files.git('rev-parse', 'HEAD')]).toEqual([[], head]);
  expect((await one.notices()).at(-1).message).toMatch(`Restored 6 files to checkpoint ${run.from}`);
  await one.run(undefined, 'and now?');
  expect(one.heard().at(-1)).toMatch(/restored these files.*a\.txt.*and now\?/s);
  await one.run(undefined, 'once more');
  expect(one.heard().at(-1)).toBe('once more');

  expect((await one.restore(undone.undo)).status).toBe('restored');
  expect(readdirSync(one.files.path, 'latin1').sort()).toEqual(names);
  expect(one.files.git('status', '-s')).toBe('');
});

test('a restore saves the large and ignored files that it overwrites, and keeps them off the branch', async () => {
  await using hub = await startHub({ settings: { checkpoints: { maxFileBytes: 100 } } });
  const repo = repository({ '.gitignore': '*.log\n', grows: 'small\n', out: 'file\n' });
  const one = await task(hub, 'one', repo);
  const run = await one.run('seq 1000 > grows; seq 1000 > other; rm out; mkdir out; echo precious > out/x.log');
  const large = one.files.read('grows');
  const { undo } = await one.restore(run.from);
  expect(['grows', 'out', 'other'].map(one.files.read)).toEqual(['small\n', 'file\n', large]);
  await one.restore(undo);
  expect(['grows', 'out/x.log'].map(one.files.read)).toEqual([large, 'precious\n']);
  expect(await one.changed()).toEqual(['deleted out']);
  expect(repo.git('ls-tree', '-r', '--name-only', 'simplex/one')).toBe('.gitignore\ngrows');
});

test('a restore follows no link out of the workspace, and destroys no repository inside it', async () => {
  await using hub = await startHub();
  const one = await task(hub, 'one', repository({ 'dir/a.txt': 'one\n', 'b.txt': 'b\n' }));
  const outside = repository({ 'a.txt': 'not yours\n', 'new.txt': 'nor this\n' });
  const first = await one.run('echo new > dir/new.txt');
  for (const name of ['dir', 'b.txt']) rmSync(join(one.files.path, name), { recursive: true });
  symlinkSync(outside.path, join(one.files.path, 'dir'));
  symlinkSync(join(outside.path, 'a.txt'), join(one.files.path, 'b.txt'));
  await one.restore(first.from);
  expect(outside.git('status', '-s')).toBe('');
  expect([lstatSync(join(one.files.path, 'dir')).isDirectory(), one.files.read('b.txt')]).toEqual([true, 'b\n']);

  await one.run('rm b.txt; git init -q b.txt; echo x > dir/a.txt');
  await expect(one.restore(first.from)).rejects.toThrow(/b\.txt\/\.git.*cannot be saved first/);
  expect(one.files.read('dir/a.txt')).toBe('x\n');
});

test('a restore is refused during a run, and for a checkpoint that does not exist', async () => {
  await using hub = await startHub();
  const one = await task(hub, 'one', repository());
  const requestId = await one.begin(gate());
  await until(() => one.files.has('waiting'));
  await expect(one.restore('1')).rejects.toThrow(/is in a run/);
  one.files.write({ open: '' });
  await one.finish(requestId);
  await expect(one.restore('99')).rejects.toThrow(/no checkpoint "99"/);
});

test("in place, an undo asks before it reverts the user's or another session's edit", async () => {
  await using hub = await startHub();
  const repo = repository({ 'a.txt': 'a\n', 'b.txt': 'b\n', 'c.txt': 'c\n' });
  const [one, other] = [await task(hub, 'one', repo, {}), await task(hub, 'other', repo, {})];
  const run = await one.run('echo agent | tee a.txt b.txt');
  repo.write({ 'b.txt': 'user\n' });
  await other.run('echo other > c.txt');
  const index = readFileSync(join(repo.path, '.git/index'));
  const contents = () => ['a.txt', 'b.txt', 'c.txt'].map(repo.read);

  expect(await one.restore(run.from)).toEqual({ status: 'needs-consent', paths: ['b.txt', 'c.txt'] });
  expect(await one.restore(run.from, { keep: ['c.txt'] })).toEqual({ status: 'needs-consent', paths: ['b.txt'] });
  expect(contents()).toEqual(['agent\n', 'user\n', 'other\n']);
  const { undo } = await one.restore(run.from, { keep: ['c.txt'], overwrite: ['b.txt'] });
  expect(contents()).toEqual(['a\n', 'b\n', 'other\n']);
  expect((await one.restore(undo)).status).toBe('restored');
  expect(contents()).toEqual(['agent\n', 'user\n', 'other\n']);
  expect(readFileSync(join(repo.path, '.git/index'))).toEqual(index);
});

test("in place, an edit made while the agent waits for an approval is not taken for the agent's", async () => {
  await using hub = await startHub();
  const repo = repository();
  const one = await task(hub, 'one', repo, {}, 'ask');
  const requestId = await one.begin(call('write_file', { path: 'agent.txt', content: 'x' }));
  const approval = await hub.approval('one');
  await until(() => Date.now() > approval.receivedAt + 50);
  repo.write({ 'a.txt': 'user\n' });
  const savedAt = Date.now();
  await until(() => Date.now() > savedAt + 50);
  await hub.api.approval.decide.mutate({ id: approval.id, decision: 'approved' });
  const run = await one.finish(requestId);
  expect(await one.restore(run.from)).toEqual({ status: 'needs-consent', paths: ['a.txt'] });
});

test('the conversation goes back and forward with the files, across a compaction and a stopped worker', async () => {
  await using hub = await startHub();
  const one = await task(hub, 'one', repository());
  const words = () => one.heard().map((text) => /(first|second|third|fourth|fifth|sixth)/.exec(text)[0]);
  const first = await one.run('echo 1 > a.txt', `first ${'long '.repeat(3000)}`);
  const second = await one.run('echo 2 > a.txt', 'second');
  one.provider.script.push('The summary.');
  await one.inState((await hub.api.session.compact.mutate({ id: 'one' })).requestId, 'finished');
  await one.run('echo 3 > a.txt', 'third');
  await hub.api.session.stop.mutate({ id: 'one' });

  const { undo, conversation } = await one.restore(second.from, { conversation: true });
  expect([conversation, one.files.read('a.txt')]).toEqual([true, '1\n']);
  await one.killWorker();
  await one.run(undefined, 'fourth');
  expect(words()).toEqual(['first', 'fourth']);
  expect(one.heard('system')[0]).not.toContain('The summary.');

  await one.restore(undo, { conversation: true });
  await one.run(undefined, 'fifth');
  expect([words(), one.files.read('a.txt')]).toEqual([['third', 'fifth'], '3\n']);
  expect(one.heard('system')[0]).toContain('The summary.');

  await one.restore(first.from, { conversation: true });
  await one.run(undefined, 'sixth');
  expect([words(), one.files.read('a.txt')]).toEqual([['sixth'], 'one\n']);
});

test('where the agent cannot take its conversation back, the restore is refused and no file changes', async () => {
  await using hub = await startHub();
  const one = await task(hub, 'one', repository(), { checkout: true, persistence: { enabled: false } });
  const run = await one.run('echo 1 > a.txt');
  await expect(one.restore(run.from, { conversation: true })).rejects.toThrow(/cannot take its conversation back/);
  expect(one.files.read('a.txt')).toBe('1\n');
});
