import { chmodSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { folder, repository } from '../checkouts/support.ts';
import { startHub, until } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { landable, leftoversIn, lines, ownWork, textOf } from './support.ts';

/** A hub whose git counts its calls, and strikes at one of them. */
export async function startStruckHub(options = {}) {
  const bin = folder(tempDir());
  bin.write({
    git: `#!/bin/sh
git=${Bun.which('git')} at=${bin.path}
export GIT_EXEC_PATH=$at
plan=$(cat $at/armed 2>/dev/null) && eval "$plan" || exec $git "$@"
case "$*" in $pattern) echo >>$at/calls ;; *) exec $git "$@" ;; esac
[ $(wc -l <$at/calls) -ge $nth ] && mv $at/armed $at/fired 2>/dev/null || exec $git "$@"
blow "$@"`,
  });
  chmodSync(join(bin.path, 'git'), 0o755);
  const hub = await startHub({ ...options, env: { PATH: `${bin.path}:${process.env.PATH}` } });
  /** Runs `act` with a blow at the nth matching call. Gives how many there were, with the hub dead if it came and `isFatal`. */
  hub.strike = async ({ nth = 1, pattern = '*', blow, isFatal = true }, act) => {
    rmSync(join(bin.path, 'fired'), { force: true });
    bin.write({
      calls: '',
      armed: `hub=${hub.process.child.pid} nth=${nth} pattern='${pattern}'\nblow() { ${blow}; }`,
    });
    const error = await act().then(
      () => null,
      (thrown) => thrown,
    );
    rmSync(join(bin.path, 'armed'), { force: true });
    const wasStruck = bin.has('fired');
    if (error && !wasStruck) throw error;
    if (wasStruck && isFatal) await hub.process.exited;
    return { calls: textOf(join(bin.path, 'calls')).length, wasStruck };
  };
  return Object.assign(hub, { bin });
}

export const BEFORE = { 'a.txt': lines({ 20: 'owner' }), 'gone/x': 'x\n', 'z.txt': 'old\n', 'new/y': null };
export const AFTER = {
  'a.txt': lines({ 1: 'task', 20: 'owner' }),
  'gone/x': null,
  'z.txt': 'a newer text\n'.repeat(2000),
  'new/y': 'y\n',
};
export const filesOf = (place) =>
  Object.fromEntries(Object.keys(AFTER).map((name) => [name, place.has(name) ? place.read(name) : null]));

/** A task with changes, whose base has moved and whose owner has work of every kind. */
export async function scene(hub, id, path = undefined) {
  const repo = repository(
    {
      'a.txt': lines(),
      'gone/x': 'x\n',
      'z.txt': 'old\n',
      'own.txt': 'own\n',
      '.gitignore': '.env\n',
    },
    path,
  );
  const one = await landable(hub, id, repo, { 'a.txt': lines({ 1: 'task' }), 'z.txt': AFTER['z.txt'], 'new/y': 'y\n' });
  rmSync(join(one.files.path, 'gone'), { recursive: true });
  const tip = repo.commit({ 'a.txt': BEFORE['a.txt'] });
  repo.write({ 'own.txt': 'staged\n' });
  repo.git('add', 'own.txt');
  repo.write({ 'own.txt': 'unstaged\n', 'notes.txt': 'untracked\n', '.env': 'ignored\n' });
  const work = ownWork(repo);
  const expectWhole = () => {
    const hasLanded = repo.git('rev-parse', 'main') !== tip;
    if (hasLanded) expect(repo.git('rev-parse', 'main^')).toBe(tip);
    expect(filesOf(repo)).toEqual(hasLanded ? AFTER : BEFORE);
    expect(ownWork(repo)).toEqual(work);
    expect(leftoversIn(repo)).toEqual([]);
    repo.git('fsck', '--strict');
    folder(join(hub.dataDir, 'checkpoints', id)).git('fsck', '--strict');
    return hasLanded;
  };
  /** Whatever the kill met, the task's work lands exactly once. */
  const expectToLand = async () => {
    await one.checkpoints();
    await until(() => leftoversIn(repo).length === 0);
    if (!expectWhole()) expect(await one.land()).toMatchObject({ status: 'landed' });
    await one.checkpoints();
    expect(expectWhole()).toBe(true);
    expect((await hub.api.changes.list.query({ id })).files).toEqual([]);
    expect((await hub.api.approval.audit.query({ sessionId: id, type: 'landing' })).records).toHaveLength(1);
  };
  return { repo, one, expectWhole, expectToLand };
}
