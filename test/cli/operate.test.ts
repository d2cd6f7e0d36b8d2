import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { BINARY, launch, run } from '../support/binary.ts';
import { startHub, until } from '../support/hub.ts';
import { commandCall, ScriptedWorker } from '../support/scripted-worker.ts';
import { tempDir } from '../support/temp.ts';

let hub;
beforeAll(async () => {
  hub = await startHub({ settings: { mock: { toolCommand: 'pwd', slowMs: 600_000 } } });
});
afterAll(() => hub[Symbol.asyncDispose]());

const start = (args, options = {}) => launch([...args, '--data-dir', hub.dataDir], options);
const cli = (args, options = {}) => start(args, options).exited;
const jsonLines = (text) =>
  text
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
const inShell = (script) => run(['-o', 'pipefail', '-c', script, BINARY, hub.dataDir], { binary: 'bash' });

function onTerminal(args, env = {}) {
  const terminal = { screen: '', shows: (text) => expect.poll(() => terminal.screen).toContain(text) };
  const child = Bun.spawn([BINARY, ...args, '--data-dir', hub.dataDir], {
    env: { ...process.env, TERM: 'xterm', NO_COLOR: '', ...env },
    terminal: { data: (_terminal, bytes) => (terminal.screen += Buffer.from(bytes)) },
  });
  onTestFinished(() => {
    child.kill('SIGKILL');
    child.terminal.close();
  });
  return Object.assign(terminal, { exited: child.exited, type: (keys) => child.terminal.write(keys) });
}

test('every command says so when no hub runs, and exits with 2 for bad usage', async () => {
  const empty = tempDir();
  for (const args of [
    ['sessions'],
    ['send', 'a', 'b'],
    ...['events', 'wait', 'cancel', 'compact', 'stop', 'rm'].map((name) => [name, 'a']),
    ['approvals'],
    ['approve', 'abcd'],
    ['deny', 'abcd'],
  ]) {
    const result = await run([...args, '--data-dir', empty]);
    expect(result).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining(`no hub is running in ${empty}`),
    });
    expect(await cli([...args, '--nonsense'])).toMatchObject({ code: 2 });
  }
});

test('a settings file or a URL names the hub as well', async () => {
  const config = join(tempDir(), 'hub.jsonc');
  writeFileSync(config, JSON.stringify({ dataDir: hub.dataDir }));
  expect(await run(['approvals', '--json', '-c', config])).toMatchObject({ code: 0, stdout: '[]\n' });
  const env = { SIMPLEX_HUB_TOKEN: hub.token };
  expect(await run(['approvals', '--json', '--url', hub.url], { env })).toMatchObject({ code: 0, stdout: '[]\n' });
});

test.each(['--url', '--data-dir', '--config'])('an empty %s does not select another hub', async (flag) => {
  const env = { SIMPLEX_HUB_URL: hub.url, SIMPLEX_HUB_TOKEN: hub.token, HOME: tempDir() };
  expect(await run(['sessions', flag, ''], { env, cwd: hub.dataDir })).toMatchObject({
    code: 2,
    stderr: `simplex-hub: ${flag} is empty; give it a value\n`,
  });
});

test('a misspelt session does not pass for one with an empty audit trail', async () => {
  await hub.api.session.create.mutate({ id: 'unaudited' });
  expect(await cli(['export', '--audit', 'unaudited'])).toMatchObject({ code: 0, stdout: '' });
  expect(await cli(['export', '--audit', 'unauditde'])).toMatchObject({ code: 1, stdout: '' });
});

describe('send', () => {
  test('a misspelt workspace does not take the name', async () => {
    const [home, args] = [tempDir(), ['send', '--create', 'typo', 'go', '--no-wait']];
    const options = { env: { HOME: home } };
    expect(await cli([...args, '--workspace=~/absent'], options)).toMatchObject({
      code: 2,
      stderr: `simplex-hub: the workspace ${home}/absent is not a directory\n`,
    });
    expect(await cli([...args, '--workspace=~'], options)).toMatchObject({ code: 0 });
    expect((await hub.session('typo')).spec.workspace).toBe(home);
    await hub.api.session.kill.mutate({ id: 'typo' });
  });

  test('sends nothing to a session that differs from the one described', async () => {
    const [cwd, other] = [tempDir(), tempDir()];
    const send = (flags, at = cwd) => cli(['send', '--create', 'settled', 'go', ...flags], { cwd: at });
    const same = ['--workspace', `${cwd}/`, '--provider', 'mock', '--model', 'mock-text'];
    for (const _ of ['creates', 'reuses']) expect(await send(same)).toMatchObject({ code: 0 });
    for (const flags of [
      ['--workspace', other],
      ['--provider', 'ollama'],
      ['--model', 'mock-echo'],
    ]) {
      expect(await send(flags)).toMatchObject({ code: 2, stderr: expect.stringContaining(`leave out ${flags[0]}`) });
    }
    expect((await hub.session('settled')).requests).toHaveLength(2);
    expect(await send([], other)).toMatchObject({ code: 0, stderr: expect.stringContaining(`works in ${cwd}\n`) });
  });

  test('says that its worker has gone, and paints no progress as an error', async () => {
    const worker = await ScriptedWorker.create(hub, 'leaving');
    const terminal = onTerminal(['send', 'leaving', 'go']);
    worker.admit(await worker.next('message'));
    await hub.session('leaving', (session) => session.activeRunId);
    await worker.disconnect();
    await terminal.shows('the worker disconnected');
    await worker.connect();
    worker.finish();
    expect(await terminal.exited).toBe(0);
    expect(terminal.screen).not.toContain('\x1b');
  });

  test('creates a session in the current directory, and keeps progress out of the answer', async () => {
    const cwd = tempDir();
    const { code, stdout, stderr } = await cli(['send', '--create', 'here', 'go', '--confirm', 'approve'], { cwd });
    expect(code).toBe(0);
    expect(stdout).toMatch(/^The command exited with code 0/);
    expect(stdout).toContain(cwd);
    expect(stderr).toContain('> run_command pwd');
    expect((await hub.session('here')).confirmMode).toBe('ask');

    const denied = await cli(['send', 'here', 'again', '--confirm', 'deny', '--json']);
    expect(JSON.parse(denied.stdout)).toMatchObject({ status: 'completed', answer: expect.stringContaining('denied') });
  });

  test('reads the prompt from stdin, and --no-wait prints the request id', async () => {
    const args = ['send', '--create', '--model', 'mock-echo', 'piped', '-', '--no-wait'];
    const { stdout } = await cli(args, { input: 'héllo\n世界' });
    expect(await hub.outcome('piped', stdout.trim())).toMatchObject({ status: 'completed' });
    expect((await hub.entry('piped', ({ kind }) => kind === 'input')).content[0].raw).toBe('héllo\n世界');
  });

  test('off a terminal, names the approval and waits for someone to decide it', async () => {
    await using sending = start(['send', '--create', 'waiting', 'go']);
    const [, id] = await until(() => /simplex-hub approve (\w+)\n/.exec(sending.stderr));
    expect(await cli(['approve', id])).toMatchObject({ code: 0 });
    expect(await sending.exited).toMatchObject({ code: 0, stdout: expect.stringContaining('exited with code 0') });
  });

  test('on a terminal, asks; and a late yes does not go to the next call', async () => {
    const worker = await ScriptedWorker.create(hub, 'asking');
    const terminal = onTerminal(['send', 'asking', 'go']);
    worker.admit(await worker.next('message'));
    const first = await worker.confirm(commandCall('harmless'));
    await terminal.shows('command: harmless');
    await hub.api.approval.decide.mutate({ id: (await hub.approval('asking')).id, decision: 'approved' });
    await first.answer();
    const second = await worker.confirm(commandCall('dangerous'));
    await hub.approval('asking');
    await terminal.shows('no longer waits');
    terminal.type('y\n');
    await terminal.shows('command: dangerous');
    terminal.type('n\n');
    expect(await second.answer()).toMatchObject({ decision: 'denied' });

    const third = await worker.confirm(commandCall('wanted'));
    await terminal.shows('command: wanted');
    terminal.type('y\n');
    expect(await third.answer()).toMatchObject({ decision: 'approved' });
    worker.finish();
    expect(await terminal.exited).toBe(0);
  });

  test('cancels the run on Ctrl-C or a timeout, with the exit codes of run', async () => {
    await hub.startSession('slow', { model: 'mock-slow' });
    await using sending = start(['send', 'slow', 'go']);
    const { activeRunId } = await hub.session('slow', (session) => session.activeRunId);
    sending.child.kill('SIGINT');
    expect(await sending.exited).toMatchObject({ code: 130 });
    const finished = await hub.entry('slow', ({ event, runId }) => event === 'run_finished' && runId === activeRunId);
    expect(finished.data.status).toBe('cancelled');
    expect(await cli(['send', 'slow', 'go', '--timeout', '0.3'])).toMatchObject({ code: 124 });
  });

  test('exits with 1 for a failed run or an unknown session, and with 2 for a useless request', async () => {
    const failed = await cli(['send', '--create', '--model', 'mock-error', 'failing', 'go']);
    expect(failed).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('simplex-hub: run failed: ') });
    expect(await cli(['send', 'mistyped', 'go'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('mistyped'),
    });
    for (const args of [
      [' '],
      ['go', '--acp', 'x', '--provider', 'mock'],
      ['go', '--confirm', 'ask'],
      ['go', '--no-wait', '--confirm', 'deny'],
    ]) {
      expect(await cli(['send', 'failing', ...args])).toMatchObject({ code: 2 });
    }
  });
});

describe('sessions, approvals, approve and deny', () => {
  test('show what waits exactly and harmlessly, and decide it by the start of its id', async () => {
    const worker = await ScriptedWorker.create(hub, 'listed', { spec: { model: '模型\x1b[2J' } });
    const first = await worker.confirm(commandCall('echo \x1b[8mhidden\nrm x\u202E'));
    const { id } = await hub.approval('listed');
    const second = await worker.confirm(commandCall('ls'));
    await hub.session('listed', (session) => session.pendingApprovals === 2);

    const table = (await cli(['sessions'])).stdout;
    expect(table).toMatch(/^SESSION +STATE +CONFIRM +MODEL +ACTIVE +WORKSPACE +WAITING +COST +TITLE\n/);
    expect(table).toMatch(/^listed +needs-approval +ask +模型⟨U\+001B⟩\[2J +\d+[sm] ago +- +- +- +-$/m);
    expect(JSON.parse((await cli(['sessions', '--json'])).stdout)).toContainEqual(await hub.session('listed'));
    expect((await cli(['approvals', 'listed'])).stdout).toContain(
      'command: echo ⟨U+001B⟩[8mhidden\n      | rm x⟨U+202E⟩',
    );
    const listed = JSON.parse((await cli(['approvals', 'listed', '--json'])).stdout);
    expect(listed.map((each) => each.confirmationId)).toEqual(
      [first, second].map(({ request }) => request.confirmation_id),
    );

    expect(await cli(['approve', ''])).toMatchObject({ code: 1, stderr: expect.stringContaining('at least 4') });
    const denied = await cli(['deny', 'none-such', id.slice(0, 8), '--reason', 'sneaky', '--json']);
    expect(denied).toMatchObject({ code: 1, stderr: expect.stringContaining('none-such') });
    expect(JSON.parse(denied.stdout)).toMatchObject([{ id, decision: 'denied', sessionId: 'listed' }]);
    expect(await first.answer()).toMatchObject({ decision: 'denied', reason: 'sneaky' });
    expect(await cli(['approve', id])).toMatchObject({ code: 1, stderr: expect.stringContaining('already denied') });
    expect(await cli(['approve', listed[1].id])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('command: ls'),
    });
    expect(await second.answer()).toMatchObject({ decision: 'approved' });
    expect(await cli(['approvals', 'listed'])).toMatchObject({ code: 0, stdout: '' });
    expect(await cli(['approvals', 'mistyped'])).toMatchObject({ code: 1 });
  });

  test('use colour on a terminal only, and not under NO_COLOR', async () => {
    await hub.api.session.create.mutate({ id: 'colourful' });
    const [coloured, plain] = [onTerminal(['sessions']), onTerminal(['sessions'], { NO_COLOR: '1' })];
    await Promise.all([coloured, plain].map((terminal) => terminal.shows('colourful')));
    expect(coloured.screen).toContain('\x1b[2mSESSION');
    expect(plain.screen + (await cli(['sessions'], { env: { NO_COLOR: '' } })).stdout).not.toContain('\x1b');
  });
});

describe('events', () => {
  let log = [];
  beforeAll(async () => {
    const worker = await ScriptedWorker.create(hub, 'long');
    worker.admit();
    for (let index = 0; index < 4500; index++) worker.respond(`line ${index} \x1b[2J`);
    worker.finish();
    await hub.outcome('long', worker.requestId);
    log = await hub.entries('long');
  });

  test('prints the whole log as JSON Lines, or the part that is asked for', async () => {
    const printed = async (...args) => jsonLines((await cli(['events', 'long', ...args])).stdout);
    expect(await printed()).toEqual(log);
    expect(await printed('--after', String(log.at(-3).cursor))).toEqual(log.slice(-2));
    for (const count of [0, 1, 2500, log.length, 99_999]) {
      expect(await printed('--tail', String(count))).toEqual(log.slice(Math.max(0, log.length - count)));
    }
  });

  test('prints inert text on a terminal or with --text', async () => {
    const { stdout } = await cli(['events', 'long', '--tail', '2', '--text']);
    expect(stdout).toMatch(/^\d\d:\d\d:\d\d {2}line 4499 ⟨U\+001B⟩\[2J\n\d\d:\d\d:\d\d {2}run completed\n$/);
    await onTerminal(['events', 'long', '--tail', '1']).shows('run completed');
    await onTerminal(['events', 'long', '--tail', '1', '--json']).shows('"event":"run_finished"');
  });

  test('ends quietly when its reader leaves, and fails when the disk is full', async () => {
    const piped = await inShell('"$0" events long --follow --data-dir "$1" | head -n 1');
    expect(piped).toMatchObject({ code: 0, stderr: '', stdout: `${JSON.stringify(log[0])}\n` });
    const full = await inShell('"$0" events long --data-dir "$1" > /dev/full');
    expect(full).toMatchObject({ code: 1, stderr: expect.stringContaining('ENOSPC') });
  });

  test('--follow misses and repeats nothing across a restart, and ends when the session is deleted', async () => {
    await using own = await startHub();
    await own.startSession('a', { model: 'mock-text' });
    await using follower = launch(['events', 'a', '--follow', '--data-dir', own.dataDir]);
    await until(() => follower.stdout.includes('"ready"'));
    await own.kill();
    await own.start();
    await own.outcome('a', (await own.api.session.send.mutate({ id: 'a', text: 'go' })).requestId);
    await own.api.session.stop.mutate({ id: 'a' });
    await expect.poll(async () => Bun.deepEquals(jsonLines(follower.stdout), await own.entries('a'))).toBe(true);
    await own.api.session.delete.mutate({ id: 'a' });
    expect(await follower.exited).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/lost the hub.*is back.*deleted/s),
    });
  });
});
