import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { upgradeStatus } from '../support/http.ts';
import { startHub, until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { tempDir } from '../support/temp.ts';
import {
  bareViewer,
  createTerminals,
  dropViewers,
  processesWith,
  ptysOf,
  socketUrl,
  tmux,
  tmuxSessions,
  view,
} from './support.ts';

needs('tmux');

let hub;
beforeAll(async () => {
  hub = await startHub();
});
afterAll(() => hub[Symbol.asyncDispose]());

/** Each attached client's window, sorted. */
const watchedWindows = async (terminal) =>
  (await tmux(terminal, 'list-clients', '-F', '#{window_id}')).split('\n').sort();
const pane = (terminal, format) => tmux(terminal, 'display', '-p', '-t', terminal.windowId, format);

test('the socket is behind the access check', async () => {
  const [terminal] = await createTerminals(hub, 'access', 'a');
  const bare = `${hub.url}terminal/${terminal.id}`;
  expect(await upgradeStatus(bare)).toBe(401);
  expect(await upgradeStatus(`${bare}?token=wrong`)).toBe(401);
  expect(await upgradeStatus(`${hub.url}terminal/unknown`)).toBe(401);
  expect(await upgradeStatus(socketUrl(hub, terminal), { Origin: 'http://elsewhere.example' })).toBe(403);
  expect(await upgradeStatus(socketUrl(hub, terminal), { Host: 'elsewhere.example' })).toBe(403);
  expect(await upgradeStatus(socketUrl(hub, { id: 'unknown' }))).toBe(404);
  for (const cols of [0, 1001, 1.5, 'wide']) expect(await upgradeStatus(socketUrl(hub, terminal, { cols }))).toBe(400);
  expect(await upgradeStatus(bare, { Authorization: `Bearer ${hub.token}` })).toBe(101);
});

test('the first size is the viewer’s, with no status bar, and a resize follows', async () => {
  const [terminal] = await createTerminals(hub, 'size', 'a');
  const viewer = await view(hub, terminal, { cols: 123, rows: 37 });
  expect(await viewer.ask('stty size')).toBe('37 123');
  viewer.control({ type: 'resize', cols: 90, rows: 20 });
  await expect.poll(() => viewer.ask('stty size')).toBe('20 90');
});

test('a resize sent before tmux has attached is not lost', async () => {
  const [terminal] = await createTerminals(hub, 'early', 'a');
  const viewer = await view(hub, terminal);
  viewer.control({ type: 'resize', cols: 77, rows: 22 });
  await expect.poll(() => viewer.ask('stty size')).toBe('22 77');
});

test('viewers and a host shell keep their own windows and sizes', async () => {
  const [a, b, c] = await createTerminals(hub, 'three', 'a', 'b', 'c');
  const env = { ...process.env, TERM: 'xterm' };
  const person = Bun.spawn(['/bin/sh', '-c', `exec ${b.attachCommand}`], { env, terminal: { data() {} } });
  onTestFinished(() => person.terminal.close());
  await expect.poll(() => watchedWindows(a)).toEqual([b.windowId]);

  const first = await view(hub, a, { cols: 111, rows: 31 });
  const second = await view(hub, c, { cols: 66, rows: 21 });
  expect(await second.ask('echo only-in-c; stty size >/dev/null')).toBe('only-in-c');
  expect([await first.ask('stty size'), await second.ask('stty size')]).toEqual(['31 111', '21 66']);
  await hub.api.terminal.create.mutate({ sessionId: 'three' });
  expect(await watchedWindows(a)).toEqual([a.windowId, b.windowId, c.windowId]);
  expect(first.text).not.toContain('only-in-c');

  // The person keeps the prefix key, and moves alone.
  person.terminal.write('\x02p');
  await expect.poll(() => watchedWindows(a)).toEqual([a.windowId, a.windowId, c.windowId]);
});

test('two viewers of one terminal see the same screen, and one can leave', async () => {
  const [terminal] = await createTerminals(hub, 'pair', 'a');
  const [first, second] = [await view(hub, terminal), await view(hub, terminal)];
  first.type('echo shared-$((6 * 7))\r');
  await second.sees('shared-42');
  first.socket.close();
  await expect.poll(() => tmuxSessions(terminal)).toHaveLength(2);
  expect(await second.ask('echo alive')).toBe('alive');
});

test('the prefix key reaches the program', async () => {
  const [terminal] = await createTerminals(hub, 'prefix', 'a', 'b');
  const viewer = await view(hub, terminal);
  viewer.type('echo rea$((1))dy; cat -v\r');
  await viewer.sees('rea1dy');
  viewer.type('\x02n\x02d\r');
  await viewer.sees('^Bn^Bd');
});

test('the wheel scrolls back, and a drag copies to the viewer’s clipboard', async () => {
  const [terminal] = await createTerminals(hub, 'mouse', 'a');
  const viewer = await view(hub, terminal);
  viewer.type('seq 1000 1200; printf "\\033[Hcopy%s\\n" this\r');
  await viewer.sees('copythis');
  viewer.type('\x1b[<0;1;1M\x1b[<32;2;1M\x1b[<32;9;1M');
  await expect.poll(() => pane(terminal, '#{selection_present}')).toBe('1');
  viewer.type('\x1b[<0;9;1m');
  await until(() => viewer.raw.includes(`;${btoa('copythis')}`), 'the copied text');
  viewer.type('\x1b[<64;5;5M'.repeat(3));
  await expect.poll(async () => Number(await pane(terminal, '#{scroll_position}'))).toBeGreaterThan(0);
});

test.each([
  ['its shell exits', (viewer) => viewer.type('exit\r')],
  ['it is killed from a shell', (_, terminal) => tmux(terminal, 'kill-window', '-t', terminal.windowId)],
])('a viewer closes with its window when %s, and neither sees nor types in another', async (how, end) => {
  const [other] = await createTerminals(hub, how.replaceAll(' ', '-'), 'other');
  const terminal = await hub.api.terminal.create.mutate({ sessionId: other.sessionId });
  await (await view(hub, other)).ask('echo private-to-other');
  const viewer = await view(hub, terminal);
  await viewer.ask('true');
  const ending = end(viewer, terminal);
  const typing = setInterval(() => viewer.type('Z'), 1);
  onTestFinished(() => clearInterval(typing));
  expect(await viewer.closed).toEqual({ code: 1000, reason: 'the terminal ended' });
  await ending;
  expect(viewer.text).not.toContain('private-to-other');
  expect(await tmux(other, 'capture-pane', '-p', '-t', other.windowId)).not.toContain('Z');
  const late = await view(hub, terminal);
  expect((await late.closed).code).toBe(1000);
  expect(late.bytes).toBe(0);
});

test('a viewer stays in its window when a shell selects, adds or swaps windows', async () => {
  const [a, b] = await createTerminals(hub, 'pinned', 'a', 'b');
  const viewer = await view(hub, a);
  const pid = await viewer.ask('echo $$');
  const [own] = (await tmuxSessions(a)).filter((name) => name.startsWith('view-'));
  for (const command of [
    ['select-window', '-t', `${own}:${b.windowId}`],
    ['new-window', '-t', `${own}:`],
    ['swap-window', '-s', `terminals:${a.windowId}`, '-t', `terminals:${b.windowId}`],
    ['rename-session', '-t', 'terminals', 'renamed by a person'],
  ]) {
    await tmux(a, ...command);
    expect(await viewer.ask('echo $$')).toBe(pid);
  }
  expect(await (await view(hub, a)).ask('echo $$')).toBe(pid);
});

test('a terminal whose server died never shows, or closes, the window that took its id', async () => {
  const [old] = await createTerminals(hub, 'reused', 'old');
  await tmux(old, 'kill-server');
  const fresh = await hub.api.terminal.create.mutate({ sessionId: 'reused' });
  expect(fresh.windowId).toBe(old.windowId);
  const viewer = await view(hub, old);
  expect((await viewer.closed).code).toBe(1000);
  expect(viewer.bytes).toBe(0);
  await hub.api.terminal.close.mutate({ id: old.id });
  expect(await (await view(hub, fresh)).ask('echo alive')).toBe('alive');
});

test('a bad frame closes only its socket, with the cause', async () => {
  const [terminal] = await createTerminals(hub, 'frames', 'a');
  for (const frame of ['ls', 'null', '{"type":"resize","cols":-1,"rows":5}', '{"type":"resize","cols":1e9,"rows":5}']) {
    const viewer = await view(hub, terminal);
    viewer.socket.send(frame);
    expect(await viewer.closed).toEqual({ code: 1008, reason: expect.stringContaining('"type":"resize"') });
  }
  const greedy = await view(hub, terminal);
  greedy.socket.send(Buffer.alloc(1024 * 1024 + 1));
  expect((await greedy.closed).code).toBe(1009);
  expect(await (await view(hub, terminal)).ask('echo alive')).toBe('alive');
});

test('a large paste arrives whole', async () => {
  const [terminal] = await createTerminals(hub, 'paste', 'a');
  const file = join(tempDir(), 'pasted');
  const text = Array.from({ length: 10_000 }, (_, line) => `line ${line} é漢\n`).join('');
  const viewer = await view(hub, terminal);
  viewer.type(`stty raw -echo; echo rea$((1))dy; head -c ${Buffer.byteLength(text)} > ${file}; echo do$((1))ne\r`);
  await viewer.sees('rea1dy');
  viewer.type(text);
  await viewer.sees('do1ne');
  expect(readFileSync(file, 'utf8')).toBe(text);
});

/** Steady output and a count of it, from one process: a bash loop misses a Ctrl-C that comes as a child exits. */
function flood() {
  const file = join(tempDir(), 'rounds');
  return {
    command: `clear; perl -e '$| = 1; open F, ">${file}"; for (;;) { printf "%090d\\n", $_ for 1..300; syswrite F, "x"; select undef, undef, undef, 0.01 }'`,
    async rounds(more) {
      const count = () => (existsSync(file) ? readFileSync(file).length : 0);
      const target = count() + more;
      await until(() => count() >= target, 'more output');
    },
  };
}

test('output waits for a viewer’s acks, while Ctrl-C and the other viewers do not', async () => {
  const [terminal] = await createTerminals(hub, 'acks', 'a');
  const [slow, quick] = [await view(hub, terminal, { acks: 1 }), await view(hub, terminal)];
  const { command, rounds } = flood();
  slow.type(`${command}\r`);
  await until(() => slow.bytes > 128 * 1024);
  await rounds(100);
  await until(() => quick.bytes > slow.bytes + 1024 * 1024);

  slow.type('\x03');
  // Keys from two viewers have no order, and Ctrl-C discards what was typed before it.
  await expect.poll(() => tmux(terminal, 'capture-pane', '-p', '-t', terminal.windowId)).toMatch(/bash-\S+$/);
  expect(await quick.ask('echo stopped')).toBe('stopped');
  slow.socket.addEventListener('message', ({ data }) => slow.control({ type: 'ack', bytes: data.byteLength }));
  slow.control({ type: 'ack', bytes: slow.bytes });
  await slow.sees('|stopped>');

  slow.type('stty -ixon; echo rea$((1))dy; cat -v\r');
  await slow.sees('rea1dy');
  slow.type('<\x13\x11>\r');
  await slow.sees('<^S^Q>');
});

test('during yes, a viewer that reads nothing keeps memory flat and can still interrupt', async () => {
  const [terminal] = await createTerminals(hub, 'yes', 'a');
  const { pid } = hub.process.child;
  const counter = (file, name) => Number(new RegExp(`${name}:\\s+(\\d+)`).exec(readFileSync(file, 'utf8'))[1]);
  const stalled = await bareViewer(hub, terminal);
  onTestFinished(() => stalled.destroy());
  const { command, rounds } = flood();
  for (const part of `${command}\r`.match(/.{1,100}/gs)) stalled.type(part);
  // The kernel's socket buffers fill first.
  await rounds(100);
  await until(
    async () => Number(await tmux(terminal, 'list-clients', '-F', '#{client_discarded}')) > 2e6,
    'skipped frames',
  );

  stalled.type('\x03');
  await expect.poll(() => tmux(terminal, 'capture-pane', '-p', '-t', terminal.windowId)).toMatch(/bash-\S+$/);
  const memory = counter(`/proc/${pid}/status`, 'VmRSS');
  const server = await pane(terminal, '#{pid}');
  const [read, serverMemory] = [counter(`/proc/${pid}/io`, 'rchar'), counter(`/proc/${server}/status`, 'VmRSS')];
  const produced = counter(`/proc/${server}/io`, 'rchar');
  stalled.type('yes $(seq 30)\r');
  await until(() => counter(`/proc/${server}/io`, 'rchar') > produced + 30e6, '30 MB of output');
  expect(counter(`/proc/${pid}/io`, 'rchar') - read).toBeLessThan(10e6);
  expect(counter(`/proc/${server}/status`, 'VmRSS') - serverMemory).toBeLessThan(20 * 1024);
  expect(counter(`/proc/${pid}/status`, 'VmRSS') - memory).toBeLessThan(10 * 1024);

  stalled.type('\x03');
  await expect.poll(() => pane(terminal, '#{pane_current_command}')).toBe('bash');
  stalled.type('echo caught-$((1))up\r');
  let tail = '';
  stalled.on('data', (data) => (tail = tail.slice(-20_000) + data)).resume();
  await until(() => tail.includes('caught-1up'));
});

test('100 abrupt disconnects leave no PTY, no process and no tmux viewer', async () => {
  const [terminal] = await createTerminals(hub, 'abrupt', 'a');
  const shell = await view(hub, terminal);
  const pid = await shell.ask('echo $$');
  shell.socket.close();
  await dropViewers(hub, terminal, 100);
  await expect.poll(() => ptysOf(hub)).toEqual([]);
  await expect.poll(() => tmuxSessions(terminal)).toEqual(['terminals']);
  expect(await tmux(terminal, 'list-clients')).toBe('');
  expect(processesWith(terminal.id).filter((line) => line.includes('attach-session'))).toEqual([]);
  expect(await (await view(hub, terminal)).ask('echo $$')).toBe(pid);
});

test.each([
  ['focus', (viewer, sent) => viewer.type(sent % 2 ? '\x1b[I' : '\x1b[O')],
  [
    'mouse',
    (viewer, sent) => viewer.type(['\x1b[<0;2;2M', '\x1b[<32;5;3M', '\x1b[<0;5;3m', '\x1b[<64;2;2M'][sent % 4]),
  ],
  ['keys', (viewer, sent) => viewer.type(['a', '\x1b[A', '\x1b[200~b\x1b[201~'][sent % 3])],
  ['answers', (viewer, sent) => viewer.type(['\x1b[?1;2c', '\x1b[>0;276;0c', '\x1b]11;rgb:00/00/00\x07'][sent % 3])],
  [
    'controls',
    (viewer, sent) =>
      viewer.control(sent % 2 ? { type: 'escape' } : { type: 'resize', cols: 50 + (sent % 9), rows: 9 }),
  ],
])('what a viewer sends as its terminal is closed does not end the others: %s', async (kind, send) => {
  const [kept] = await createTerminals(hub, `late-${kind}`, 'kept');
  for (let round = 0; round < 10; round++) {
    const terminal = await hub.api.terminal.create.mutate({ sessionId: kept.sessionId, command: ['sleep', '600'] });
    const viewer = await view(hub, terminal);
    await until(() => viewer.bytes > 0);
    const flood = async () => {
      for (let sent = 0; sent < 2000 && viewer.socket.readyState === WebSocket.OPEN; sent++) {
        send(viewer, sent);
        if (sent % 4 === 0) await Bun.sleep(1);
      }
    };
    await Promise.all([hub.api.terminal.close.mutate({ id: terminal.id }), flood()]);
  }
  expect(await (await view(hub, kept)).ask('echo alive')).toBe('alive');
});
