import { Database } from 'bun:sqlite';
import { execFileSync } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { queueOf } from '../runs/support.ts';
import { startHub, until } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { scriptedAgent } from '../worker/support/acp.ts';
import { repository, task } from './support.ts';

test("in place, only the session's own files are listed and counted, and a range has all", async () => {
  await using hub = await startHub();
  const repo = repository({ 'both.txt': 'one\n', 'old.txt': 'a\nb\nc\n' });
  const one = await task(hub, 'one', repo, {});
  await one.run('echo hello');
  repo.commit({ 'landed.txt': '1\n2\n', 'both.txt': 'two\n' });
  expect(await one.list()).toMatchObject({ files: [], others: 2 });
  expect((await hub.session('one')).changes).toMatchObject({ files: 0, added: 0, removed: 0 });

  repo.write({ 'before.txt': 'x\n' });
  const { to } = await one.run('echo mine >> both.txt; echo d >> old.txt');
  await hub.kill();
  repo.write({ 'both.txt': 'three\n', 'after.txt': 'x\n' });
  repo.git('mv', 'old.txt', 'moved.txt');
  await hub.start();
  const own = async (range) =>
    (await hub.api.changes.list.query({ id: 'one', ...range })).files.map(({ path }) => path);
  expect(await own()).toEqual(['both.txt', 'moved.txt']);
  expect((await hub.session('one')).changes).toMatchObject({ files: 2, added: 2, removed: 1 });
  expect(await own({ from: 'base' })).toEqual(['after.txt', 'before.txt', 'both.txt', 'landed.txt', 'moved.txt']);
  expect(await own({ to })).toEqual(['before.txt', 'both.txt', 'landed.txt', 'old.txt']);
  expect(await own({ to, own: true })).toEqual(['both.txt', 'old.txt']);

  await hub.kill();
  using db = new Database(join(hub.dataDir, 'hub.db'));
  db.run("UPDATE checkpoints SET record = json_remove(record, '$.touched', '$.rest')");
  await hub.start();
  expect(await own(), 'older checkpoints cannot tell').toHaveLength(5);
});

test('what a background process writes after the run is listed, until its worker has ended', async () => {
  await using hub = await startHub();
  const repo = repository();
  const gate = join(tempDir(), 'gate');
  execFileSync('mkfifo', [gate]);
  const one = await task(hub, 'one', repo, {});
  await one.run(`(cat '${gate}'; echo late > late.txt) >/dev/null 2>&1 &`);
  await writeFile(gate, '');
  await until(() => repo.has('late.txt'));
  await hub.api.session.stop.mutate({ id: 'one' });
  await hub.session('one', ({ changes }) => changes.files === 1);
  repo.write({ 'theirs.txt': 'x\n' });
  expect(await one.list()).toMatchObject({ files: [{ path: 'late.txt' }], others: 1 });
});

test("a dropped checkpoint hands on which files were the session's", async () => {
  await using hub = await startHub({ settings: { checkpoints: { maxCount: 4 } } });
  const repo = repository();
  const one = await task(hub, 'one', repo, {});
  const { to } = await one.run('echo 1 > mine.txt');
  repo.write({ 'theirs.txt': 'x\n' });
  for (const _ of [1, 2]) await one.run('true');
  await until(async () => !(await one.checkpoints()).some(({ id }) => id === to));
  expect(await one.list()).toMatchObject({ files: [{ path: 'mine.txt' }], others: 1 });
});

test('what an ACP agent writes outside any call is listed, after its turn too', async () => {
  await using hub = await startHub();
  const [repo, agent, gate] = [repository(), scriptedAgent(), join(tempDir(), 'gate')];
  await hub.api.session.create.mutate({ id: 'one', spec: { workspace: repo.path, acp: { command: agent.command } } });
  const queue = queueOf(hub, 'one');
  const list = () => hub.api.changes.list.query({ id: 'one' });
  const late = `async () => { if (await Bun.file('${gate}').exists()) { clearInterval(t); Bun.write('late.txt', 'x') } }`;
  const script = `await Bun.write('b.txt', 'x'); const t = setInterval(${late}, 20); say('done')`;
  await queue.inState(await queue.send(script), 'finished');
  expect((await list()).files).toMatchObject([{ path: 'b.txt' }]);
  await writeFile(gate, '');
  await until(() => repo.has('late.txt'));
  await hub.api.session.stop.mutate({ id: 'one' });
  await hub.session('one', ({ changes }) => changes.files === 2);
  repo.write({ 'theirs.txt': 'x\n' });
  await queue.inState(await queue.send(`say('nothing')`), 'finished');
  expect(await list()).toMatchObject({ files: [{ path: 'b.txt' }, { path: 'late.txt' }], others: 1 });
});
