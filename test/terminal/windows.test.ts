import { existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { isRunning, startHub, until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { tempDir } from '../support/temp.ts';
import { createTerminals, openFiles, SHELL, tmux, view, wrapProgram } from './support.ts';

needs('tmux');

const NO_LOCALE = { LANG: undefined, LC_ALL: undefined, LC_CTYPE: undefined };

let hub;
beforeAll(async () => {
  const token = 'a-token-that-is-also-in-the-environment';
  const env = { ...NO_LOCALE, COPY_OF_TOKEN: token, KEPT: 'yes', TMUX: '/nowhere,1,0', SHELL: '/bin/sh' };
  hub = await startHub({ args: ['--panel-token', token], env });
});
afterAll(() => hub[Symbol.asyncDispose]());

const create = (input) => hub.api.terminal.create.mutate(input);
const list = (sessionId) => hub.api.terminal.list.query({ sessionId });

test('a terminal opens in the workspace, whether the worker is new, running or stopped', async () => {
  const workspace = join(tempDir(), 'wörk #{pid} ##[x] $HOME;');
  mkdirSync(workspace);
  const where = async () => (await view(hub, await create({ sessionId: 'where' }), { cols: 200 })).ask('pwd');
  await hub.api.session.create.mutate({ id: 'where', spec: { workspace } });
  expect(await where()).toBe(workspace);
  await hub.api.session.start.mutate({ id: 'where' });
  expect(await where()).toBe(workspace);
  await hub.api.session.stop.mutate({ id: 'where' });
  expect(await where()).toBe(workspace);
  expect((await list('where')).map(({ name, state }) => [name, state])).toEqual([
    ['shell', 'open'],
    ['shell 2', 'open'],
    ['shell 3', 'open'],
  ]);
});

test('UTF-8 is typed, edited and shown with no locale set', async () => {
  const [terminal] = await createTerminals(hub, 'utf8', 'a');
  const viewer = await view(hub, terminal);
  expect(await viewer.ask('echo ┌─é漢🙂ü\x7f')).toBe('┌─é漢🙂');
  expect(await viewer.ask('printf é漢 | wc -m')).toBe('2');
});

test('a terminal gets the environment, but not the panel token, the stored keys or the hub’s sockets', async () => {
  await hub.api.config.setKey.mutate({ name: 'STORED_KEY', value: 'stored-secret' });
  const [terminal] = await createTerminals(hub, 'secrets', 'a');
  const pids = (await tmux(terminal, 'display', '-p', '-t', terminal.windowId, '#{pid} #{pane_pid}')).split(' ');
  expect(await (await view(hub, terminal)).ask('echo $KEPT')).toBe('yes');
  const hubFiles = openFiles(hub.process.child.pid).filter((path) => /^socket:|hub\.(db|lock)/.test(path));
  for (const pid of pids) {
    expect(readFileSync(`/proc/${pid}/environ`, 'utf8')).not.toMatch(new RegExp(`${hub.token}|stored-secret|nowhere`));
    expect(openFiles(pid).filter((path) => hubFiles.includes(path))).toEqual([]);
  }
});

test('any name and any argument stay text', async () => {
  await hub.api.session.create.mutate({ id: 'text' });
  const marker = join(tempDir(), 'ran');
  const pieces = [
    ';',
    '\\;',
    ':',
    '.',
    '#',
    '##[',
    '#{pid}',
    `#(touch ${marker})`,
    '-t',
    '@0',
    '"',
    "'",
    '$(id)',
    '~',
    '{',
    '}',
    ' ',
    'é',
    '=',
  ];
  const generated = await fc.sample(fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 3 }), {
    seed: 6,
    numRuns: 12,
  });
  const texts = [...pieces, 'a ; kill-server', ...generated.map((parts) => parts.join(''))];
  for (const name of texts.filter((text) => text.trim() && text.length <= 100)) {
    const terminal = await create({ sessionId: 'text', name, command: 'sleep 600' });
    expect(terminal.name).toBe(name);
    const shown = await tmux(terminal, 'display', '-p', '-t', terminal.windowId, '<#{window_name}>');
    // tmux doubles a backslash when it stores a name.
    expect(shown.replaceAll('\\\\', '\\')).toBe(`<${name}>`);
  }
  const output = join(tempDir(), 'arguments');
  await create({
    sessionId: 'text',
    command: ['sh', '-c', 'printf "%s\\n" "$@" > "$0.new"; mv "$0.new" "$0"', output, ...texts],
  });
  await until(() => existsSync(output));
  expect(readFileSync(output, 'utf8')).toBe(`${texts.join('\n')}\n`);
  expect(existsSync(marker)).toBe(false);
});

test('a command line runs in a shell, at the size given, and names its terminal', async () => {
  await hub.api.session.create.mutate({ id: 'command' });
  const terminal = await create({
    sessionId: 'command',
    command: 'echo "size $(stty size)"; cat;',
    cols: 132,
    rows: 43,
  });
  expect(terminal.name).toBe('echo');
  expect((await create({ sessionId: 'command', command: 'cd / && A=1 /bin/cat -v' })).name).toBe('cat');
  await until(async () =>
    (await tmux(terminal, 'capture-pane', '-p', '-t', terminal.windowId)).includes('size 43 132'),
  );
});

test('terminals created at once each get their own window, and closing one ends only its program', async () => {
  await hub.api.session.create.mutate({ id: 'many' });
  const terminals = await Promise.all(
    [1, 2, 3, 4].map(() => create({ sessionId: 'many', name: 'same', command: SHELL })),
  );
  expect(new Set(terminals.map(({ windowId }) => windowId)).size).toBe(4);
  const [first, ...rest] = terminals;
  const viewer = await view(hub, first);
  const pid = await viewer.ask('echo $$');
  await hub.api.terminal.close.mutate({ id: first.id });
  expect((await viewer.closed).code).toBe(1000);
  await until(() => !isRunning(pid));
  expect((await list('many')).map(({ id }) => id).sort()).toEqual(rest.map(({ id }) => id).sort());
  await expect(hub.api.terminal.close.mutate({ id: first.id })).rejects.toThrow('there is no terminal');
});

test('a terminal can be created the moment that the last one is closed', async () => {
  let [terminal] = await createTerminals(hub, 'again', 'a');
  for (let round = 0; round < 10; round++) {
    const closing = hub.api.terminal.close.mutate({ id: terminal.id });
    [terminal] = await Promise.all([create({ sessionId: 'again', command: SHELL }), closing]);
  }
  expect(await (await view(hub, terminal)).ask('echo alive')).toBe('alive');
});

test('a subscriber gets the list, then each change', async () => {
  await hub.api.session.create.mutate({ id: 'watched' });
  let latest;
  hub.connect().terminal.onChange.subscribe({ sessionId: 'watched' }, { onData: (terminals) => (latest = terminals) });
  await expect.poll(() => latest).toEqual([]);
  const terminal = await create({ sessionId: 'watched' });
  await expect.poll(() => latest).toEqual([terminal]);
  await hub.api.terminal.close.mutate({ id: terminal.id });
  await expect.poll(() => latest).toEqual([]);
});

test.each([
  [{ name: ' ' }, 'must not be blank'],
  [{ name: '\u200b' }, 'must not be blank'],
  [{ name: 'a\x1b[2J' }, 'control character'],
  [{ name: 'a'.repeat(101) }, 'name'],
  [{ command: '' }, 'must name a program'],
  [{ command: [] }, 'must name a program'],
  [{ command: 'a\0b' }, 'NUL'],
  [{ command: `echo ${'é'.repeat(5000)}` }, '8192 bytes'],
  [{ command: 'no-such-agent --help' }, 'there is no program "no-such-agent" on the hub’s host'],
  [{ command: ['no such agent'] }, 'there is no program "no such agent"'],
  [{ cols: 0 }, 'cols'],
  [{ sessionId: 'nobody' }, 'there is no session "nobody"'],
])('bad input %# is refused with its cause and leaves no record', async (input, message) => {
  await hub.api.session.create.mutate({ id: 'bad' }).catch(() => {});
  await expect(create({ sessionId: 'bad', ...input })).rejects.toThrow(message);
  expect(await list('bad')).toEqual([]);
});

test('the longest command fits, and a session’s 65th terminal is refused', async () => {
  await hub.api.session.create.mutate({ id: 'full' });
  const command = ['sh', '-c', 'sleep 600', ...Array(253).fill(`${'x'.repeat(30)};`)];
  await create({ sessionId: 'full', name: '漢'.repeat(100), command });
  await Promise.all(Array.from({ length: 63 }, () => create({ sessionId: 'full', command: ['sleep', '600'] })));
  await expect(create({ sessionId: 'full' })).rejects.toThrow('may have 64 terminals');
});

test('deleting a session ends its terminals and its tmux server, and no other', async () => {
  const [doomed] = await createTerminals(hub, 'doomed', 'a', 'b');
  const [kept] = await createTerminals(hub, 'kept', 'a');
  const viewer = await view(hub, doomed);
  const shell = await viewer.ask('echo $$');
  const [server, socket] = (await tmux(doomed, 'display', '-p', '#{pid} #{socket_path}')).split(' ');
  await hub.api.session.delete.mutate({ id: 'doomed' });
  expect(existsSync(socket)).toBe(false);
  expect((await viewer.closed).code).toBe(1000);
  await until(() => !isRunning(server) && !isRunning(shell));
  await hub.api.session.create.mutate({ id: 'doomed' });
  expect(await list('doomed')).toEqual([]);
  expect(await (await view(hub, kept)).ask('echo alive')).toBe('alive');
});

test('a terminal keeps its shell through a crash and through a stop of the hub', async () => {
  await using own = await startHub();
  const [terminal] = await createTerminals(own, 'lasting', 'a');
  let viewer = await view(own, terminal);
  const pid = await viewer.ask('echo $$');
  for (const signal of ['SIGKILL', 'SIGTERM']) {
    await own.stop(signal);
    expect((await viewer.closed).code).not.toBe(1000);
    await own.start();
    expect(await own.api.terminal.list.query({ sessionId: 'lasting' })).toEqual([terminal]);
    viewer = await view(own, terminal);
    expect(await viewer.ask('echo $$')).toBe(pid);
    expect((await tmux(terminal, 'list-clients')).split('\n')).toHaveLength(1);
  }
});

test('without tmux the hub says so, and the rest works', async () => {
  const bin = tempDir();
  symlinkSync('/bin/sh', join(bin, 'sh'));
  await using bare = await startHub({ env: { PATH: bin } });
  await bare.startSession('plain');
  const { reason } = await bare.api.terminal.availability.query({ sessionId: 'plain' });
  expect(reason).toMatch(/tmux is not installed/);
  await expect(bare.api.terminal.create.mutate({ sessionId: 'plain' })).rejects.toThrow(reason);
  expect(await bare.api.terminal.list.query({ sessionId: 'plain' })).toEqual([]);
  await bare.api.session.stop.mutate({ id: 'plain' });
  await bare.api.session.delete.mutate({ id: 'plain' });
});

test('a tmux that is too old is named as the cause', async () => {
  const PATH = wrapProgram(tempDir(), 'tmux', '[ "$1" = -V ] && exec echo "tmux 3.0a"');
  await using old = await startHub({ env: { PATH } });
  await expect(createTerminals(old, 'old', 'a')).rejects.toThrow('too old');
});

test('a worker that was started elsewhere has no terminal, and the hub says why', async () => {
  await hub.api.session.create.mutate({ id: 'elsewhere' });
  expect(await hub.api.terminal.availability.query({ sessionId: 'elsewhere' })).toEqual({ reason: null, terminals: 0 });
  const worker = new WebSocket((await hub.api.session.endpoints.query({ id: 'elsewhere' })).events);
  await hub.session('elsewhere', (session) => session.connected);
  await expect(create({ sessionId: 'elsewhere' })).rejects.toThrow('started outside the hub');
  worker.close();
});
