import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { gate } from '../runs/support.ts';
import { launch } from '../support/binary.ts';
import { startHub, until } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { folder, repository, task } from './support.ts';

const storeOf = (hub, id) => folder(join(hub.dataDir, 'checkpoints', id));

/** A git that kills the hub at a chosen call, before or after doing its work. */
function fatalGit() {
  const bin = tempDir();
  const script = `#!/bin/sh
if read -r count when < ${bin}/fuse && mkdir ${bin}/calls/$$ && [ $(ls ${bin}/calls | wc -l) -ge $count ]; then
  rm ${bin}/fuse
  [ $when = before ] || ${Bun.which('git')} "$@"
  exec kill -9 $PPID
fi 2>/dev/null
exec ${Bun.which('git')} "$@"
`;
  writeFileSync(join(bin, 'git'), script, { mode: 0o755 });
  return {
    env: { PATH: `${bin}:${process.env.PATH}` },
    /** Whether the hub died in `act`. It is running again afterwards. */
    async killsDuring(hub, count, act) {
      rmSync(join(bin, 'calls'), { recursive: true, force: true });
      folder(bin).write({ 'calls/.keep': '', fuse: `${count} ${count % 2 ? 'after' : 'before'}\n` });
      const survived = await act().then(
        () => true,
        () => false,
      );
      if (survived) rmSync(join(bin, 'fuse'), { force: true });
      else await hub.process.exited.then(() => hub.start());
      return !survived;
    },
  };
}

test('a kill at any step of a checkpoint or a restore corrupts nothing, and the files end before or after', async () => {
  const git = fatalGit();
  await using hub = await startHub({ env: git.env });
  const repo = repository({ 'a.txt': '0', 'b/c.txt': '0' });
  repo.write({ 'a.txt': 'unsaved' });
  const one = await task(hub, 'one', repo);
  let step = 0;
  for (let wasKilled = true; wasKilled; ) {
    const mark = String(++step);
    one.files.write({ 'a.txt': mark, 'b/c.txt': mark, 'new.txt': mark });
    wasKilled = await git.killsDuring(hub, step, () => one.restore('1').then(one.checkpoints));
    const changed = await one.changed();
    const state = [one.files.read('a.txt'), one.files.read('b/c.txt'), changed.length];
    expect(
      [
        ['0', '0', 0],
        [mark, mark, 3],
      ],
      `step ${step}`,
    ).toContainEqual(state);
    await one.checkpoints();
    expect(repo.git('show', 'simplex/one:a.txt')).toBe(state[0]);
    if (changed.length > 0) continue;
    await one.restore((await one.checkpoints()).findLast(({ reason }) => reason === 'before-restore').id);
    expect(one.files.read('new.txt')).toBe(mark);
    await one.checkpoints();
  }
  expect(step).toBeGreaterThan(20);
  for (const each of [repo, one.files, storeOf(hub, 'one')]) each.git('fsck', '--strict');
  expect(repo.git('status', '-s')).toBe(' M a.txt');
}, 300_000);

test('a restore that a kill left half done is finished, but not over what the user has edited since', async () => {
  const [bin, repo] = [tempDir(), repository({ done: '0', open: '0', edited: '0' })];
  const half = `printf 0 > done; rm ${bin}/fuse; exec kill -9 $PPID`;
  const script = `#!/bin/sh\ncase "$*" in *--reset*) [ ! -e ${bin}/fuse ] || { ${half}; };; esac\nexec ${Bun.which('git')} "$@"\n`;
  writeFileSync(join(bin, 'git'), script, { mode: 0o755 });
  await using hub = await startHub({ env: { PATH: `${bin}:${process.env.PATH}` } });
  const one = await task(hub, 'one', repo, {});
  const run = await one.run('printf 1 | tee done open edited', 'forget this');
  writeFileSync(join(bin, 'fuse'), '');
  await expect(one.restore(run.from, { conversation: true })).rejects.toThrow();
  await hub.process.exited;
  repo.write({ edited: 'by the user' });
  await hub.start();
  await one.run(undefined, 'anew');
  expect(['done', 'open', 'edited'].map(repo.read)).toEqual(['0', '0', 'by the user']);
  expect((await one.notices()).map(({ message }) => message)).toEqual([
    'Edited meanwhile, and so not restored: edited',
    expect.stringMatching(/^Restored 2 files and the conversation.* knows only what was said up to then/),
  ]);
  expect(one.heard()).toEqual([expect.stringMatching(/anew/)]);
});

test('a kill at any step of making or deleting a checkout leaves it whole or gone', async () => {
  const git = fatalGit();
  await using hub = await startHub({ env: git.env });
  const repo = repository();
  const refs = repo.git('for-each-ref');
  const spec = { workspace: repo.path, checkout: true };
  for (let step = 1, wasKilled = true; wasKilled; step++) {
    const id = `s${step}`;
    wasKilled = await git.killsDuring(hub, step, () => hub.api.session.create.mutate({ id, spec }));
    if ((await hub.api.session.list.query()).length === 0) continue;
    expect((await hub.api.changes.list.query({ id })).files).toEqual([]);
    expect(folder((await hub.session(id)).checkout.path).git('status', '-sb')).toBe(`## simplex/${id}`);
    await hub.api.changes.checkpoints.query({ id });
    await git.killsDuring(hub, 1 + (step % 2), () => hub.api.session.delete.mutate({ id, discard: true }));
    expect([await hub.api.session.list.query(), repo.git('for-each-ref')]).toEqual([[], refs]);
    expect(['checkouts', 'checkpoints'].flatMap((name) => readdirSync(join(hub.dataDir, name)))).toEqual([]);
  }
});

test('a checkpoint that was missed while the hub was away is taken, past stale locks and a spoilt index', async () => {
  await using hub = await startHub();
  const one = await task(hub, 'one', repository());
  const requestId = await one.begin(gate());
  await until(() => one.files.has('waiting'));
  await hub.kill();
  storeOf(hub, 'one').write({ 'index.lock': '', 'refs/heads/latest.lock': '', index: 'half an index' });
  one.files.write({ open: '' });
  await until(() => one.provider.requests.length === 2);
  await hub.start();
  expect(await one.changed(await one.finish(requestId))).toEqual(['added open', 'added waiting']);
  expect(await one.notices()).toEqual([]);
});

test('checkpoints cannot fill the disk: large files are named, and old checkpoints go', async () => {
  const checkpoints = { maxFileBytes: 150_000, maxBytes: 600_000, maxCount: 8 };
  await using hub = await startHub({ settings: { checkpoints } });
  const one = await task(hub, 'one', repository(), {});
  await one.list();
  one.files.write({ 'huge.bin': randomBytes(200_000) });
  for (let round = 0; round < 20; round++) {
    one.files.write({ 'build.bin': randomBytes(round < 10 ? 10 : 100_000) });
    expect((await one.list()).leftOut).toEqual(['huge.bin']);
    expect((await one.checkpoints()).length).toBeLessThanOrEqual(8);
  }
  const store = storeOf(hub, 'one');
  expect(Number.parseInt(execFileSync('du', ['-sb', join(store.path, 'objects/pack')]).toString(), 10)).toBeLessThan(
    600_000,
  );
  const said = (await one.notices()).map(({ message }) => message);
  expect(said.filter((message) => /over 150000 bytes.*huge\.bin/.test(message))).toHaveLength(1);
  expect(said.join()).toMatch(/oldest checkpoints were dropped/);
  store.git('fsck', '--strict');
  expect(await one.restore('1')).toEqual({ status: 'needs-consent', paths: ['build.bin'] });
});

test('a workspace that is larger than the limit is not copied bit by bit, and small edits still count', async () => {
  await using hub = await startHub({ settings: { checkpoints: { maxBytes: 1_000_000 } } });
  const one = await task(hub, 'one', repository(), {});
  one.files.write(Object.fromEntries(Array.from({ length: 50 }, (_, n) => [`data/${n}`, randomBytes(100_000)])));
  for (let round = 0; round < 8; round++) await one.list();
  const run = await one.run('echo two > a.txt');
  expect(await one.changed(run)).toEqual(['modified a.txt']);
  expect((await one.list()).leftOut.length).toBeGreaterThanOrEqual(35);
});

test("a backup keeps checkpoints, and at another path the checkout comes back with the agent's commits", async () => {
  await using hub = await startHub();
  const one = await task(hub, 'one', repository());
  await one.run('echo 1 > b.txt; git add .; git commit -qm Mine; echo 2 > a.txt');
  const [file, dataDir] = [join(tempDir(), 'backup.tar.gz'), tempDir()];
  expect((await launch(['backup', file, '--data-dir', hub.dataDir]).exited).code).toBe(0);
  execFileSync('tar', ['-xzf', file, '-C', dataDir]);
  expect(existsSync(join(dataDir, 'checkouts'))).toBe(false);

  await using restored = await startHub({ dataDir });
  expect((await restored.api.changes.list.query({ id: 'one' })).files).toHaveLength(2);
  await restored.api.session.start.mutate({ id: 'one' });
  const { checkout, process } = await restored.session('one', ({ worker }) => worker);
  expect([checkout.path, process.cwd]).toEqual(Array(2).fill(join(dataDir, 'checkouts/one/workspace')));
  const clone = folder(checkout.path);
  expect([clone.git('log', '-1', '--format=%s'), clone.git('status', '-s')]).toEqual(['Mine', ' M a.txt']);
});
