import { execFileSync } from 'node:child_process';
import { lstatSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { GuardedFolder } from '../../src/system/guarded-folder.ts';
import { startHub } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { ended, inSession, shell, startWith, writeFile } from './support.ts';

const SECRET = '{"markdown": "made-up secret", "revision": 1, "updated_at": null}';
let hub;
let count = 0;
beforeAll(async () => {
  hub = await startHub();
});
afterAll(() => hub[Symbol.asyncDispose]());

/** Each puts something in the place of a file, given a folder outside that has one of the same name. */
const SWAPS = {
  'a link to a file': (path, outside, name) => symlinkSync(join(outside, name), path),
  'a link to a device': (path) => symlinkSync('/dev/zero', path),
  'a pipe': (path) => execFileSync('mkfifo', [path]),
  'a link in place of its folder': (path, outside) => {
    rmSync(dirname(path), { recursive: true });
    symlinkSync(outside, dirname(path));
  },
};

async function spoiled(folder, name, swap, options = undefined) {
  const id = `s${++count}`;
  await startWith(hub, id, shell('echo in {workspace}'), options);
  await ended(hub, id);
  const outside = dirname(writeFile(join(tempDir(), name), SECRET));
  const path = inSession(hub, id, folder, name);
  mkdirSync(dirname(path), { recursive: true });
  rmSync(path, { force: true, recursive: true });
  swap(path, outside, name);
  const expectUntouched = () =>
    expect([readdirSync(outside), readFileSync(join(outside, name), 'utf8')]).toEqual([[name], SECRET]);
  return { id, path, expectUntouched };
}

const REFUSAL = /symbolic link|not a regular file/;
const swaps = Object.entries(SWAPS);

test.each(swaps)('a snapshot does not read through %s', async (_, swap) => {
  const edit = (text) => text.replace('state: state', 'state: kept/here');
  for (const name of ['state.json', 'readable.md']) {
    const { id } = await spoiled('kept/here', name, swap, { edit });
    const stateError = expect.stringMatching(REFUSAL);
    expect(await hub.api.session.snapshot.query({ id })).toEqual({
      state: null,
      readable: null,
      files: {},
      stateError,
    });
  }
});

test.each(swaps.slice(0, 3))('a plan is not read through %s', async (_, swap) => {
  const { id } = await spoiled('', 'plan.json', swap);
  await expect(hub.api.plan.get.query({ id })).rejects.toThrow(REFUSAL);
});

test.each(swaps)('no start or change reads or writes its files through %s', async (_, swap) => {
  for (const name of ['config.yaml', 'launch.jsonc', 'source.json']) {
    const { id, expectUntouched } = await spoiled('config', name, swap);
    await expect(hub.api.session.start.mutate({ id })).rejects.toThrow(REFUSAL);
    await expect(hub.api.session.update.mutate({ id, spec: { workspace: tempDir() } })).rejects.toThrow(REFUSAL);
    expectUntouched();
  }
});

test.each(swaps.slice(0, 3))('what a start records for subagents takes the place of %s', async (_, swap) => {
  const { id, path, expectUntouched } = await spoiled('config', 'startup-worker.yaml', swap);
  await hub.api.session.start.mutate({ id });
  expect(lstatSync(path).isFile()).toBe(true);
  expectUntouched();
});

test.each(swaps)('library files are not copied in through %s', async (name, swap) => {
  const { id, expectUntouched } = await spoiled('config', 'config.yaml', swap);
  const applied = hub.api.session.applyConfigs.mutate({ id, launchConfig: 'local', workerConfig: 'default' });
  if (name.includes('folder')) await expect(applied).rejects.toThrow(REFUSAL);
  else await applied;
  expectUntouched();
});

test.each(swaps)('output is neither shown from nor written to %s', async (_, swap) => {
  const { id, expectUntouched } = await spoiled('logs', 'worker.log', swap);
  expect((await hub.api.session.logs.query({ id })).lines).toEqual([]);
  await expect(hub.api.session.start.mutate({ id })).rejects.toThrow(REFUSAL);
  expectUntouched();
});

test("a link in place of the session's own workspace is not handed to the next launcher", async () => {
  const { id } = await spoiled('', 'workspace', (path, outside) => symlinkSync(outside, path));
  await expect(hub.api.session.start.mutate({ id })).rejects.toThrow('symbolic link');
});

test('a folder that becomes a link after it was checked is still the one that is used', () => {
  const [root, outside] = [tempDir(), tempDir()];
  writeFile(join(root, 'state/file'), 'own');
  writeFile(join(outside, 'file'), 'other');
  const text = new GuardedFolder(root).within('state', 'existing', (folder) => {
    renameSync(join(root, 'state'), join(root, 'moved'));
    symlinkSync(outside, join(root, 'state'));
    return readFileSync(join(folder, 'file'), 'utf8');
  });
  expect(text).toBe('own');
});
