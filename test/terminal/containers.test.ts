import { afterAll, beforeAll, expect, test } from 'vitest';
import { startEngine } from '../support/containers.ts';
import { startHub, until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { dropViewers, processesWith, ptysOf, SHELL, tmux, tmuxSessions, view } from './support.ts';

needs('containers');

let engine;
let hub;
beforeAll(async () => {
  engine = await startEngine();
  hub = await startHub({ env: engine.env, settings: { limits: { terminalPollMs: 1000 } } });
  await engine.startSession(hub, 'boxed', { runArgs: ['--env', 'LANG=', '--workdir', '/'] });
});
afterAll(async () => {
  await hub?.[Symbol.asyncDispose]();
  await engine?.[Symbol.asyncDispose]();
});

const create = (sessionId = 'boxed') => hub.api.terminal.create.mutate({ sessionId, command: SHELL });
const states = async (sessionId) => (await hub.api.terminal.list.query({ sessionId })).map(({ state }) => state);
const clientsInside = async () =>
  (await engine.docker('exec', 'simplex-worker-boxed', 'ps', '-eo', 'comm'))
    .split('\n')
    .filter((name) => name === 'tmux: client');

test('a terminal runs in the worker’s container, with its size, a resize and UTF-8 without a locale', async () => {
  const [a, b] = [await create(), await create()];
  expect(a.container).toBe('simplex-worker-boxed');
  const [first, second] = [await view(hub, a, { cols: 150, rows: 33 }), await view(hub, b, { cols: 70, rows: 20 })];
  expect(await first.ask('stty size')).toBe('33 150');
  expect(await first.ask('hostname')).toBe('box-boxed');
  expect(await first.ask('pwd')).toBe(`${hub.dataDir}/sessions/boxed/workspace`);
  expect(await first.ask('echo ┌é漢ü\x7f')).toBe('┌é漢');
  first.control({ type: 'resize', cols: 91, rows: 25 });
  await expect.poll(() => first.ask('stty size')).toBe('25 91');
  expect(await second.ask('stty size')).toBe('20 70');
  expect(second.text).not.toContain('box-boxed>');

  first.type('exit 4\r');
  const listed = () => hub.api.terminal.list.query({ sessionId: 'boxed' });
  await expect.poll(listed).toMatchObject([{ exitCode: 4 }, { exitCode: null }]);
  await hub.api.terminal.close.mutate({ id: a.id });
  expect((await first.closed).code).toBe(1000);
  await expect.poll(() => states('boxed')).toEqual(['open']);
});

test('a resize that comes while the engine’s client is starting is not lost', async () => {
  const terminal = await create();
  for (const cols of [61, 62, 63]) {
    const viewer = await view(hub, terminal);
    viewer.socket.addEventListener('message', () => viewer.control({ type: 'resize', cols, rows: 20 }), { once: true });
    await expect.poll(() => viewer.ask('stty size')).toBe(`20 ${cols}`);
    viewer.socket.close();
  }
});

test('Ctrl-C stops a flood in a container while the viewer takes nothing', async () => {
  const terminal = await create();
  const viewer = await view(hub, terminal, { acks: 1 });
  viewer.type('seq -f %090g 1 1e12\r');
  await until(async () => Number(await tmux(terminal, 'list-clients', '-F', '#{client_discarded}')) > 20e6);
  expect(viewer.bytes).toBeLessThan(10e6);
  viewer.type('\x03');
  await expect
    .poll(() => tmux(terminal, 'display', '-p', '-t', terminal.windowId, '#{pane_current_command}'))
    .toBe('bash');
  viewer.socket.addEventListener('message', ({ data }) => viewer.control({ type: 'ack', bytes: data.byteLength }));
  viewer.control({ type: 'ack', bytes: viewer.bytes });
  expect(await viewer.ask('echo alive')).toBe('alive');
});

test('100 abrupt disconnects leave nothing on the host or in the container', { timeout: 300_000 }, async () => {
  const terminal = await create();
  await dropViewers(hub, terminal, 100);
  await expect.poll(() => ptysOf(hub)).toEqual([]);
  await expect.poll(() => tmuxSessions(terminal)).toEqual(['terminals']);
  await expect.poll(clientsInside).toEqual([]);
  await expect.poll(() => processesWith(terminal.id).filter((line) => line.includes('attach-session'))).toEqual([]);
  expect(await (await view(hub, terminal)).ask('echo alive')).toBe('alive');
});

test('after a crash the terminal is still there, and the dead hub’s viewer is removed', async () => {
  const terminal = await create();
  const pid = await (await view(hub, terminal)).ask('echo $$');
  await hub.kill();
  await hub.start();
  await expect.poll(() => tmuxSessions(terminal)).toEqual(['terminals']);
  await expect.poll(clientsInside).toEqual([]);
  expect(await (await view(hub, terminal)).ask('echo $$')).toBe(pid);
});

test('an engine that does not answer costs no terminal, and a container that is gone is an empty list', async () => {
  await engine.startSession(hub, 'direct', { program: 'podman' });
  const direct = await create('direct');
  expect(await (await view(hub, direct)).ask('hostname')).toBe('box-direct');
  const terminal = await create();
  const before = await states('boxed');

  // Podman's own client needs no service, so its terminal's end shows that two polls have passed.
  await engine.stopService();
  await expect(hub.api.terminal.close.mutate({ id: terminal.id })).rejects.toThrow('cannot close the terminal');
  await hub.api.session.kill.mutate({ id: 'direct' });
  await expect.poll(() => states('direct')).toEqual([]);
  expect(await states('boxed')).toEqual(before);
  await engine.startService();

  const viewer = await view(hub, terminal);
  expect(await viewer.ask('echo alive')).toBe('alive');
  await hub.api.session.kill.mutate({ id: 'boxed' });
  await viewer.closed;
  await expect.poll(() => states('boxed')).toEqual([]);
  await expect(create()).rejects.toThrow('Start the worker first');
});

test('an image without tmux is named as the cause', async () => {
  await engine.startSession(hub, 'bare');
  await engine.docker('exec', 'simplex-worker-bare', 'rm', '/usr/bin/tmux');
  await expect(create('bare')).rejects.toThrow('tmux is not installed in the container simplex-worker-bare');
  expect((await hub.api.terminal.availability.query({ sessionId: 'bare' })).reason).toMatch(/tmux is not installed/);
  expect(await states('bare')).toEqual([]);
});
