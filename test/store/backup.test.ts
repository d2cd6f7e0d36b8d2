import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { extract } from 'tar';
import { expect, test } from 'vitest';
import { launch, run } from '../support/binary.ts';
import { isRunning, startHub, until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { dial } from '../support/scripted-worker.ts';
import { tempDir } from '../support/temp.ts';
import { SHELL } from '../terminal/support.ts';
import { contentsOf, doctorFault, followDocs, usedDirectory } from './support.ts';

const backUp = (dataDir, file, ...flags) => run(['backup', file, '--data-dir', dataDir, ...flags]);

async function unpacked(dataDir, ...flags) {
  const file = join(tempDir(), 'b.tar.gz');
  const result = await backUp(dataDir, file, ...flags);
  expect(result, result.stderr).toMatchObject({ code: 0 });
  const cwd = tempDir();
  await extract({ file, cwd });
  return { folder: cwd, notes: result.stderr };
}

async function converse(hub, id, text) {
  const { requestId } = await hub.api.session.send.mutate({ id, text, options: { confirmation: { mode: 'approve' } } });
  expect(await hub.outcome(id, requestId)).toMatchObject({ status: 'completed' });
}

const conversationOf = (dataDir, id) => {
  const state = join(dataDir, 'sessions', id, 'state');
  const files = fs.readdirSync(state, { withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map(({ name }) => fs.readFileSync(join(state, name), 'utf8')).join('');
};

test("a running hub's backup, restored to another path by the manual, goes on beside the original", async () => {
  await using original = await startHub({ settings: { limits: { logLines: 77 } } });
  const { process: worker } = await original.startSession('s', { workspace: tempDir() });
  await converse(original, 's', 'remember the walrus');
  fs.writeFileSync(join(original.dataDir, 'keys.json'), '{"DEEPSEEK_API_KEY": "sk-made-up"}', { mode: 0o600 });
  fs.writeFileSync(join(original.dataDir, 'sessions/s/plan.json'), '{}');
  const before = await original.entries('s');

  const cwd = tempDir();
  const saved = await followDocs('Backing up', { cwd, DATA: original.dataDir });
  expect(saved).toMatchObject({ code: 0, stderr: expect.stringContaining('will run after a restore') });
  expect(fs.readdirSync(cwd)).toEqual(['hub.tar.gz']);
  expect(fs.statSync(join(cwd, 'hub.tar.gz')).mode & 0o777).toBe(0o600);
  const DATA = join(tempDir(), 'my hub é');
  expect(await followDocs('Restoring', { cwd, DATA })).toMatchObject({ code: 0, stderr: '' });
  expect(await doctorFault(DATA)).toBeUndefined();
  const copied = contentsOf(DATA);
  const source = contentsOf(original.dataDir);
  for (const name of ['keys.json', 'panel.token', 'configs/worker/default.yaml', 'sessions/s/plan.json']) {
    expect(copied).toHaveProperty([name], source[name]);
  }
  for (const name of ['hub.db', 'keys.json']) expect(fs.statSync(join(DATA, name)).mode & 0o777).toBe(0o600);

  await using restored = await startHub({ dataDir: DATA });
  expect((await restored.entries('s')).slice(0, before.length)).toEqual(before);
  expect((await restored.api.hub.info.query()).limits.logLines).toBe(77);
  expect((await restored.api.session.search.query({ query: 'walrus' })).hits).not.toEqual([]);
  const stranger = new URL((await original.api.session.endpoints.query({ id: 's' })).events);
  stranger.port = new URL(restored.url).port;
  await expect(dial(stranger.href)).rejects.toThrow();
  await restored.api.session.kill.mutate({ id: 's' });
  await restored.api.session.start.mutate({ id: 's' });
  expect((await restored.session('s', (session) => session.worker)).process.pid).not.toBe(worker.pid);
  await converse(restored, 's', 'and the carpenter');

  expect(conversationOf(DATA, 's')).toMatch(/walrus.*carpenter/s);
  expect(conversationOf(original.dataDir, 's')).not.toContain('carpenter');
  expect(isRunning(worker.pid)).toBe(true);
  await converse(original, 's', 'still here');
});

test('a message that was waiting runs after a restore, and the one that was running is not sent again', async () => {
  await using original = await startHub();
  await original.startSession('s', { workspace: tempDir() });
  const running = await original.api.session.send.mutate({ id: 's', text: 'first' });
  await original.approval('s');
  const options = { confirmation: { mode: 'approve' } };
  const waiting = await original.api.session.send.mutate({ id: 's', text: 'second', options });
  const { folder } = await unpacked(original.dataDir);

  await using restored = await startHub({ dataDir: folder });
  expect(await restored.outcome('s', waiting.requestId)).toMatchObject({ status: 'completed' });
  const admitted = (await restored.entries('s')).filter(({ event }) => event === 'input_admitted');
  expect(admitted.map(({ requestId }) => requestId)).toEqual([running.requestId, waiting.requestId]);
  expect(await original.api.approval.list.query()).toMatchObject([{ state: 'pending' }]);
});

test("a hub restored in place leaves the original's terminals alone", async () => {
  needs('tmux');
  const [cwd, DATA, sockets] = [tempDir(), join(tempDir(), 'hub'), tempDir()];
  await using hub = await startHub({ dataDir: DATA, env: { TMUX_TMPDIR: sockets } });
  const tmux = (...args) => {
    const folder = join(sockets, `tmux-${process.getuid()}`);
    return fs.readdirSync(folder).map((name) => run(['-S', join(folder, name), ...args], { binary: 'tmux' }));
  };
  await using _servers = { [Symbol.asyncDispose]: () => Promise.all(tmux('kill-server')) };
  await hub.api.session.create.mutate({ id: 's' });
  await hub.api.terminal.create.mutate({ sessionId: 's', name: 'old', command: SHELL });
  await followDocs('Backing up', { cwd, DATA });
  await hub.stop();
  expect(await followDocs('Restoring', { cwd, DATA })).toMatchObject({ code: 0 });

  await hub.start();
  await hub.api.terminal.create.mutate({ sessionId: 's', name: 'new', command: SHELL });
  expect((await hub.api.terminal.list.query({ sessionId: 's' })).map(({ name }) => name)).toEqual(['new']);
  await hub.api.session.delete.mutate({ id: 's' });
  const windows = await Promise.all(tmux('list-windows', '-a', '-F', '#{window_name}'));
  expect(windows.map(({ stdout }) => stdout).join('')).toBe('old\n');
});

test('links, special files, workspaces and logs are left out, and settings from elsewhere are put in', async () => {
  const dataDir = await usedDirectory(1);
  const outside = tempDir();
  fs.writeFileSync(join(outside, 'secret'), 'not for a backup');
  fs.writeFileSync(join(outside, 'settings.jsonc'), '{}');
  const at = (name) => join(dataDir, 'sessions/long', name);
  for (const name of ['state/deep', 'workspace', 'logs']) {
    fs.mkdirSync(at(name), { recursive: true });
    fs.writeFileSync(at(`${name}/file`), name);
  }
  fs.symlinkSync(join(outside, 'secret'), at('state/state.json'));
  fs.symlinkSync(outside, at('memory'));
  execFileSync('mkfifo', [at('state/pipe')]);

  const { folder, notes } = await unpacked(dataDir, '-c', join(outside, 'settings.jsonc'));
  const names = fs.readdirSync(join(folder, 'sessions/long'), { recursive: true });
  expect(names.sort()).toEqual(['state', 'state/deep', 'state/deep/file']);
  expect(fs.readFileSync(join(folder, 'hub.config.outside.jsonc'), 'utf8')).toBe('{}');
  for (const name of ['state/state.json', 'memory', 'state/pipe', 'workspace'])
    expect(notes).toContain(`${at(name)}\n`);
});

test('a snapshot and the file appended beside it are copied as a pair while they change', async () => {
  const dataDir = await usedDirectory(1);
  const state = join(dataDir, 'sessions/long/state');
  fs.mkdirSync(state, { recursive: true });
  // At every moment the tail that the snapshot names exists.
  const writer = `
    const fs = require('node:fs');
    for (let turn = 1; turn < 20000; turn++) {
      fs.writeFileSync('tail-' + turn, '');
      fs.writeFileSync('staged', String(turn).padEnd(2000000));
      fs.renameSync('staged', 'snapshot');
      fs.rmSync('tail-' + (turn - 1), { force: true });
      for (let line = 0; line < 5; line++) { fs.appendFileSync('tail-' + turn, 'line\\n'); Bun.sleepSync(3); }
    }`;
  await using _writer = launch(['-e', writer], { binary: process.execPath, cwd: state });
  await until(() => fs.existsSync(join(state, 'snapshot')));
  for (let round = 0; round < 8; round++) {
    const copy = join((await unpacked(dataDir)).folder, 'sessions/long/state');
    const turn = fs.readFileSync(join(copy, 'snapshot'), 'utf8').trim();
    expect(fs.readFileSync(join(copy, `tail-${turn}`), 'utf8')).toMatch(/^(line\n)*$/);
  }
});

test('a backup replaces nothing, and one that fails leaves nothing', async () => {
  const dataDir = await usedDirectory(1);
  const folder = tempDir();
  fs.writeFileSync(join(folder, 'taken'), 'mine');
  fs.symlinkSync(join(folder, 'nowhere'), join(folder, 'link'));
  for (const [from, file, message] of [
    [dataDir, join(folder, 'taken'), 'exists; remove it'],
    [dataDir, join(folder, 'link'), 'exists; remove it'],
    [dataDir, join(folder, 'absent/b'), 'there is no folder'],
    [dataDir, join(dataDir, 'configs/b'), 'is being saved'],
    [join(folder, 'no hub'), join(folder, 'b'), 'there is no hub.db'],
  ]) {
    expect(await backUp(from, file)).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  }
  expect(fs.readdirSync(folder).sort()).toEqual(['link', 'taken']);
  expect(fs.readFileSync(join(folder, 'taken'), 'utf8')).toBe('mine');
});
