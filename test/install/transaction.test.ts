import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { BINARY } from '../support/binary.ts';
import { needs } from '../support/needs.ts';
import { installedWorld, installerWorld, snapshot } from './support.ts';

/** The installer's renames in order. The first writes the version record; the others publish. */
const RENAMES = { prepare: 2, journal: 3, backup: 4, swap: 5 };

/** Runs the binary under strace, which tampers with one of its system calls. */
function tampering(call, action, ...flags) {
  needs('strace');
  const calls = `/^${call}(at2?)?$`;
  const args = ['-o', '/dev/null', ...flags, '-e', `trace=${calls}`, '-e', `inject=${calls}:${action}`, BINARY];
  return { wrapper: { binary: 'strace', args } };
}

const journalOf = (world) => join(world.workspace, 'transaction.json');

/** Publishes a release whose download waits. `reached` gives the function that lets it finish. */
function publishStalled(world) {
  const { promise, resolve } = Promise.withResolvers();
  world.publish('2.0.0', { serve: (response, archive) => resolve(() => response.end(archive)) });
  return promise;
}

describe('kill -9 during publication', () => {
  const steps = [
    ['staging the tree', () => tampering('rename', `signal=KILL:when=${RENAMES.prepare}`), false, '1.0.0'],
    ['writing the journal', () => tampering('rename', `signal=KILL:when=${RENAMES.journal}`), false, '1.0.0'],
    ['moving the old tree away', () => tampering('rename', `signal=KILL:when=${RENAMES.backup}`), true, '1.0.0'],
    ['moving the new tree in', () => tampering('rename', `signal=KILL:when=${RENAMES.swap}`), true, null],
    ['committing', (world) => tampering('unlink', 'signal=KILL', '-P', journalOf(world)), true, '2.0.0'],
  ];

  test.each(steps)('just before %s is rolled back by the next run', async (_step, tamper, journalled, visible) => {
    const world = await installedWorld();
    world.publish('2.0.0');
    expect(await world.install([], tamper(world))).toMatchObject({ signal: 'SIGKILL' });
    expect(fs.existsSync(journalOf(world))).toBe(journalled);
    expect(fs.existsSync(world.destination) ? world.installedVersion() : null).toBe(visible);

    expect(await world.install(['--version', '1.0.0'])).toMatchObject({ code: 0 });
    expect(snapshot(world.destination)).toEqual(world.before);
    expect(fs.readdirSync(world.workspace)).toEqual(['lock']);
  });

  test('of a first installation leaves no half-committed tree behind', async () => {
    const world = await installerWorld();
    world.publish('1.0.0');
    await world.install([], tampering('unlink', 'signal=KILL', '-P', journalOf(world)));
    expect(world.installedVersion()).toBe('1.0.0');
    world.publish('1.0.0', { sums: () => '' });
    expect(await world.install()).toMatchObject({ code: 1, stdout: expect.stringContaining('Rolled back') });
    expect(fs.existsSync(world.destination)).toBe(false);
  });

  test('and again during the rollback still ends with the old tree', async () => {
    const world = await installedWorld();
    world.publish('2.0.0');
    await world.install([], tampering('unlink', 'signal=KILL', '-P', journalOf(world)));
    expect(await world.install([], tampering('rename', 'signal=KILL'))).toMatchObject({ signal: 'SIGKILL' });
    expect(await world.install(['--version', '1.0.0'])).toMatchObject({ code: 0 });
    expect(snapshot(world.destination)).toEqual(world.before);
  });
});

test('a disk error at any step is rolled back at once', async () => {
  const world = await installedWorld();
  world.publish('2.0.0');
  const faults = Object.values(RENAMES).map((when) => tampering('rename', `error=EIO:when=${when}`));
  for (const fault of [...faults, tampering('unlink', 'error=EIO:when=1', '-P', journalOf(world))]) {
    expect(await world.install([], fault)).toMatchObject({ code: 1, stderr: expect.stringContaining('EIO') });
    expect(snapshot(world.destination)).toEqual(world.before);
    expect(fs.readdirSync(world.workspace)).toEqual(['lock']);
  }
});

test('a rollback that fails too keeps the backup for the next run', async () => {
  const world = await installedWorld();
  world.publish('2.0.0');
  const failed = await world.install([], tampering('rename', `error=EIO:when=${RENAMES.swap}+`));
  expect(failed).toMatchObject({ code: 1, stderr: expect.stringContaining(`kept in ${world.workspace}`) });
  expect(await world.install(['--version', '1.0.0'])).toMatchObject({ code: 0 });
  expect(snapshot(world.destination)).toEqual(world.before);
});

test('garbage that cannot be removed is only a warning', async () => {
  const world = await installedWorld();
  const garbage = join(world.workspace, 'garbage');
  fs.writeFileSync(garbage, '');
  world.publish('2.0.0');
  const stuck = tampering('unlink', 'error=EIO', '-f', '-P', garbage, '-P', world.workspace);
  const result = await world.install(['--version', '1.0.0', '--update-path'], stuck);
  expect(result).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Warning: cannot clean up.*Updated/s) });
});

describe('a journal', () => {
  test('without an attempt refers to the workspace itself', async () => {
    const world = await installedWorld();
    fs.renameSync(world.destination, join(world.workspace, 'previous'));
    fs.writeFileSync(journalOf(world), '{"hadDestination":true}');
    expect(await world.install()).toMatchObject({ code: 0 });
    expect(snapshot(world.destination)).toEqual(world.before);
  });

  test('that is malformed, or whose trees are both gone, stops the installer and changes nothing', async () => {
    const world = await installedWorld();
    fs.renameSync(world.destination, join(world.workspace, 'saved'));
    for (const [text, message] of [
      ['{', 'malformed'],
      ['{"hadDestination":true,"attempt":"../.."}', 'malformed'],
      ['{"hadDestination":false}'.padEnd(1025), 'malformed'],
      ['{"hadDestination":true}', 'both missing'],
    ]) {
      fs.writeFileSync(journalOf(world), text);
      const before = snapshot(world.home);
      expect(await world.install()).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
      expect(snapshot(world.home)).toEqual(before);
    }
  });
});

test('a workspace that others can write to, or that is a link, is refused', async () => {
  const world = await installedWorld();
  const refusal = { code: 1, stderr: expect.stringContaining('only you can write to') };
  fs.chmodSync(world.workspace, 0o770);
  expect(await world.install()).toMatchObject(refusal);
  fs.rmSync(world.workspace, { recursive: true });
  fs.symlinkSync(world.cwd, world.workspace);
  expect(await world.install()).toMatchObject(refusal);
});

test('a second installer fails at once, and the first finishes undisturbed', async () => {
  const world = await installedWorld();
  const reached = publishStalled(world);
  await using first = world.start();
  const finish = await reached;
  expect(await world.install()).toMatchObject({ code: 1, stderr: expect.stringContaining('another installer') });
  expect(spawnSync('flock', ['--nonblock', join(world.workspace, 'lock'), 'true']).status).toBe(1);
  finish();
  expect(await first.exited).toMatchObject({ code: 0 });
  expect(world.installedVersion()).toBe('2.0.0');
});

test.each(['SIGINT', 'SIGTERM'])('%s during the download exits with 1 and cleans up', async (signal) => {
  const world = await installedWorld();
  const reached = publishStalled(world);
  await using installer = world.start();
  await reached;
  installer.child.kill(signal);
  expect(await installer.exited).toMatchObject({ code: 1, stderr: 'simplex-hub: install-worker: interrupted\n' });
  expect(snapshot(world.destination)).toEqual(world.before);
  expect(fs.readdirSync(world.workspace)).toEqual(['lock']);
});

test('a signal during publication lets it finish, skips PATH and exits with 130', async () => {
  const world = await installedWorld();
  world.publish('2.0.0');
  const result = await world.install(['--update-path'], tampering('rename', `signal=INT:when=${RENAMES.backup}`));
  expect(result).toMatchObject({ code: 130, stdout: expect.stringContaining('the installation stands') });
  expect(world.installedVersion()).toBe('2.0.0');
  expect(fs.existsSync(join(world.home, '.bashrc'))).toBe(false);
});
