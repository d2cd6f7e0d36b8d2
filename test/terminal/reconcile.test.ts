import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { run } from '../support/binary.ts';
import { isRunning, startHub, until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { tempDir } from '../support/temp.ts';
import { createTerminals, tmux, view, wrapProgram } from './support.ts';

needs('tmux');

/**
 * Each poll waits for the test's word: `real` goes on to tmux, and `fail` does not. While the file `hold` exists,
 * so does the making of a window.
 */
const GATE = `echo "$*" >> "$here/calls"
case "$*" in
  *list-windows*)
    touch "$here/asking"
    until [ -e "$here/answer" ] || [ -e "$here/open" ] || [ ! -d "$here" ]; do sleep 0.01; done
    answer=$(cat "$here/answer"); rm -f "$here/asking" "$here/answer"
    [ "$answer" = fail ] && { echo 'cannot allocate memory' >&2; exit 1; } ;;
  *start-server*) while [ -e "$here/hold" ]; do sleep 0.01; done ;;
  *kill-server*) [ -e "$here/unreachable" ] && exit 1 ;;
esac`;

async function gatedHub() {
  const folder = tempDir();
  const at = (name) => join(folder, name);
  const hub = await startHub({
    settings: { limits: { terminalPollMs: 20 } },
    env: { PATH: wrapProgram(folder, 'tmux', GATE) },
  });
  const set = (name) => writeFileSync(at(name), '');
  onTestFinished(() => {
    set('open');
    return hub[Symbol.asyncDispose]();
  });
  const asking = () => until(() => existsSync(at('asking')), 'a poll');
  return {
    hub,
    set,
    unset: (name) => rmSync(at(name)),
    calls: () => (existsSync(at('calls')) ? readFileSync(at('calls'), 'utf8') : ''),
    /** Lets one poll through. The next begins only when the hub has acted on it, unless nothing is left to poll. */
    async poll(answer = 'real', { last = false } = {}) {
      await asking();
      writeFileSync(at('answer.new'), answer);
      renameSync(at('answer.new'), at('answer'));
      await until(() => !existsSync(at('answer')));
      if (!last) await asking();
    },
    states: async (sessionId) =>
      (await hub.api.terminal.list.query({ sessionId })).map(({ name, state }) => `${name} ${state}`),
  };
}

test('a window missing from two polls in a row loses its record, and the conversation stays', async () => {
  const { hub, poll, states } = await gatedHub();
  const [gone] = await createTerminals(hub, 's', 'gone', 'kept');
  await hub.api.session.start.mutate({ id: 's' });
  await hub.entry('s', (entry) => entry.kind === 'process');
  const before = await hub.entries('s');
  await poll();
  await tmux(gone, 'kill-window', '-t', gone.windowId);
  await poll();
  expect(await states('s')).toEqual(['gone missing', 'kept open']);
  await poll();
  expect(await states('s')).toEqual(['kept open']);
  expect((await hub.entries('s')).slice(0, before.length)).toEqual(before);
});

test('a window that is seen again starts its count afresh', async () => {
  const { hub, poll, states } = await gatedHub();
  const [terminal] = await createTerminals(hub, 's', 'a');
  await poll();
  const socket = hub.tmuxSockets()[0];
  for (let round = 0; round < 2; round++) {
    renameSync(socket, `${socket}.away`);
    await poll();
    expect(await states('s')).toEqual(['a missing']);
    renameSync(`${socket}.away`, socket);
    await poll();
    expect(await hub.api.terminal.list.query({ sessionId: 's' })).toEqual([terminal]);
  }
});

test('a poll that is not answered is no miss, and no server is an empty list', async () => {
  const { hub, poll, states } = await gatedHub();
  const [terminal] = await createTerminals(hub, 's', 'a');
  await poll();
  await tmux(terminal, 'kill-server');
  for (let round = 0; round < 3; round++) await poll('fail');
  expect(await states('s')).toEqual(['a open']);
  await poll();
  await poll('fail');
  expect(await states('s')).toEqual(['a missing']);
  await poll('real', { last: true });
  await expect.poll(() => states('s')).toEqual([]);
  expect(hub.tmuxSockets()).toEqual([]);
});

test('a terminal that is still being created is never missed', async () => {
  const { hub, poll, states, set, unset } = await gatedHub();
  set('hold');
  const creating = createTerminals(hub, 's', 'slow');
  for (let round = 0; round < 3; round++) await poll();
  expect(await states('s')).toEqual(['slow creating']);
  unset('hold');
  const [terminal] = await creating;
  expect(await (await view(hub, terminal)).ask('echo alive')).toBe('alive');
});

test('a window whose making a crash cut short is found again', async () => {
  const { hub, states, set, unset, calls } = await gatedHub();
  set('hold');
  set('open');
  createTerminals(hub, 's', 'cut').catch(() => {});
  await until(() => calls().includes('start-server'));
  await hub.kill();
  unset('hold');
  await until(() => hub.tmuxSockets().length > 0);
  await hub.start();
  await expect.poll(() => states('s')).toEqual(['cut open']);
  const [terminal] = await hub.api.terminal.list.query({ sessionId: 's' });
  expect(await (await view(hub, terminal)).ask('echo alive')).toBe('alive');
});

test('an unknown window is logged once and never imported, and goes with its session', async () => {
  const { hub, poll, states } = await gatedHub();
  const [terminal] = await createTerminals(hub, 's', 'a');
  const [windowId, pid] = (
    await tmux(terminal, 'new-window', '-d', '-n', 'a', '-P', '-F', '#{window_id} #{pane_pid}')
  ).split(' ');
  for (let round = 0; round < 3; round++) await poll();
  expect(await states('s')).toEqual(['a open']);
  await tmux(terminal, 'kill-window', '-t', terminal.windowId);
  for (let round = 0; round < 3; round++) await poll();
  expect(await states('s')).toEqual([]);
  expect(hub.process.stdout.match(/unknown tmux window @\d+/g)).toEqual([`unknown tmux window ${windowId}`]);
  expect(isRunning(pid)).toBe(true);
  await hub.api.session.delete.mutate({ id: 's' });
  await until(() => !isRunning(pid));
});

test('a deleted session’s server that could not be reached is ended by the next hub', async () => {
  const { hub, set, unset } = await gatedHub();
  set('open');
  const [terminal] = await createTerminals(hub, 's', 'a');
  const server = await tmux(terminal, 'display', '-p', '#{pid}');
  set('unreachable');
  await hub.api.session.delete.mutate({ id: 's' });
  await hub.kill();
  expect(isRunning(server)).toBe(true);
  unset('unreachable');
  await hub.start();
  await until(() => !isRunning(server));
});

test('a hub without terminals never runs tmux, nor does a private hub', async () => {
  const { hub, calls } = await gatedHub();
  await hub.startSession('s');
  await hub.api.terminal.availability.query({ sessionId: 's' });
  await hub.api.terminal.list.query({ sessionId: 's' });
  await hub.api.session.stop.mutate({ id: 's' });
  await hub.api.session.delete.mutate({ id: 's' });
  expect(calls()).toBe('');

  const folder = tempDir();
  const env = { PATH: wrapProgram(folder, 'tmux', 'touch "$here/ran"') };
  const { code } = await run(['run', '--mock', '--confirm', 'approve', '--workspace', tempDir(), 'hello'], { env });
  expect(code).toBe(0);
  expect(existsSync(join(folder, 'ran'))).toBe(false);
});
