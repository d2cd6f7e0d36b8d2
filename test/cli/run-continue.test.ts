import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { connect } from '../../router/client/index.ts';
import { launch, run } from '../support/binary.ts';
import { isRunning, startHub, until } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';

const lines = (text) => text.trimEnd().split('\n').map(JSON.parse);

function scene() {
  const [dataDir, cwd] = [tempDir(), tempDir()];
  const mock = { toolCommand: 'touch made', slowMs: 600_000 };
  writeFileSync(join(dataDir, 'hub.config.jsonc'), JSON.stringify({ mock }));
  const start = (...args) => launch(['run', '--data-dir', dataDir, '--json', ...args], { cwd });
  async function go(...args) {
    const ended = await start(...args).exited;
    const made = existsSync(join(cwd, 'made'));
    rmSync(join(cwd, 'made'), { force: true });
    return { ...ended, made, result: ended.stdout ? lines(ended.stdout).at(-1) : null };
  }
  return { dataDir, start, go };
}

test('--continue goes on with the latest run, and prints only its own entries', async () => {
  const { dataDir, go } = scene();
  await go('--mock', 'older');
  const first = await go('--mock', 'first');
  const second = await go('--continue', 'second');
  expect(second.result).toMatchObject({ status: 'completed', sessionId: first.result.sessionId });
  expect(lines(second.stdout).filter(({ kind }) => kind === 'input')).toMatchObject([{ content: [{ raw: 'second' }] }]);
  await using hub = await startHub({ dataDir });
  const { turns } = await hub.api.session.history.query({ id: first.result.sessionId });
  expect(turns.map(({ user }) => user[0].raw)).toEqual(['first', 'second']);
});

test('the mode and rules of one run do not reach the next', async () => {
  const { go } = scene();
  expect(await go('--mock', '--confirm', 'approve', 'go')).toMatchObject({ code: 0, made: true });
  expect(await go('--continue', 'go')).toMatchObject({ code: 0, made: false });
  expect(await go('--continue', '--allow', 'touch made', 'go')).toMatchObject({ code: 0, made: true });
  expect(await go('--continue', '--allow', 'ls -l', '--deny', 'rm -r', 'go')).toMatchObject({ code: 0, made: false });
  expect(await go('--continue', '--deny', 'touch made', 'go')).toMatchObject({ code: 0, made: false });
  expect(await go('--continue', '--confirm', 'approve', 'go')).toMatchObject({ code: 0, made: true });
});

test('--continue without an earlier run says what to do, and makes nothing', async () => {
  const absent = join(tempDir(), 'absent');
  expect(await run(['run', '--continue', 'go'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--data-dir'),
  });
  const { code, stderr } = await run(['run', '--continue', '--data-dir', absent, 'go']);
  expect([code, stderr, existsSync(absent)]).toEqual([2, expect.stringContaining('no earlier run'), false]);
});

test('--json ends with the result, however the run ends', async () => {
  const { go, start } = scene();
  const usage = { prompt: expect.any(Number), generated: expect.any(Number) };
  const answer = expect.stringContaining('héllo');
  const resultOf = async (...args) => (await go(...args)).result;
  expect(await resultOf('--mock', '--model', 'mock-echo', 'héllo')).toMatchObject({ kind: 'result', answer, usage });
  expect(await resultOf('--mock', '--model', 'mock-error', 'go')).toMatchObject({ status: 'failed', exitCode: 1 });
  expect(await resultOf('--acp', 'no-such-agent', 'go')).toMatchObject({ status: 'failed', usage: null, exitCode: 1 });
  const slow = ['--mock', '--model', 'mock-slow', 'go'];
  expect(await resultOf(...slow, '--timeout', '1')).toMatchObject({ status: 'cancelled', exitCode: 124 });

  await using running = start(...slow);
  await until(() => running.stdout.includes('run_started'));
  running.child.kill('SIGINT');
  expect(lines((await running.exited).stdout).slice(-1)).toMatchObject([{ status: 'cancelled', exitCode: 130 }]);
});

test('a prompt that a killed run left waiting gains nothing from --confirm approve, and is not continued', async () => {
  const { dataDir, start, go } = scene();
  const config = join(tempDir(), 'hub.jsonc');
  writeFileSync(config, JSON.stringify({ launcher: { kind: 'command', command: ['sh', '-c', 'sleep 600; true'] } }));
  await using running = start('--mock', '-c', config, '--confirm', 'approve', '--deny', 'touch made', 'stale');
  const { pid } = await until(() => running.stdout.endsWith('\n') && lines(running.stdout).find((entry) => entry.pid));
  const { client, close } = await connect({ dataDir });
  expect(await client.session.list.query()).toMatchObject([{ confirmMode: 'ask', requests: [{ state: 'queued' }] }]);
  await close();
  running.child.kill('SIGKILL');
  await until(() => !isRunning(pid));
  const { stdout, stderr } = await go('--continue', '--mock', 'fresh');
  expect(stderr).toContain('withdrawn');
  expect(lines(stdout).filter(({ kind }) => kind === 'input')).toMatchObject([{ content: [{ raw: 'fresh' }] }]);
});

test('--continue applies a changed flag, or refuses it', async () => {
  const { go } = scene();
  await go('--mock', '--model', 'mock-text', 'first');
  expect((await go('--continue', '--model', 'mock-echo', 'marco')).result.answer).toContain('marco');
  expect(await go('--continue', '--acp', 'other', 'go')).toMatchObject({ code: 2, stdout: '' });
});
