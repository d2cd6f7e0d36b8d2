/**
 * One reader goes through the guide, in a network of its own, so that the pages' port 8800 is free. The pages on other
 * agents and on a cluster are followed in test/agents and test/kubernetes.
 */
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { run } from '../support/binary.ts';
import { until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { tempDir } from '../support/temp.ts';
import { blocksOf, followPage } from './pages.ts';

needs('offline', 'bubblewrap', 'git', 'curl');

const HUB = 'http://127.0.0.1:8800';
const GREETING = 'Hello from simplex-hub';

function newReader() {
  const home = tempDir();
  const cwd = join(home, 'garden');
  mkdirSync(join(home, 'bin'));
  writeFileSync(join(home, 'bin/xdg-open'), '#!/bin/sh\necho "$1" > ~/opened\n', { mode: 0o755 });
  writeFileSync(join(home, '.gitconfig'), '[user]\nname = A reader\nemail = reader@example.com\n');
  const env = { HOME: home, PATH: `${home}/bin:${process.env.PATH}` };
  return {
    ...{ home, cwd, env },
    git: (...words) => execFileSync('git', words, { cwd, encoding: 'utf8' }).trim(),
    read: (path) => readFileSync(join(cwd, path), 'utf8'),
    ask: async (...words) => JSON.parse((await run([...words, '--json'], { cwd, env })).stdout),
  };
}

async function startHub(page) {
  const hub = page.leaveRunning('simplex-hub --mock --open');
  await until(() => hub.stdout.includes('panel: ') || hub.child.exitCode !== null, 'the hub to start');
  expect(hub.stdout, hub.stderr).toContain('panel: ');
  return hub;
}

async function firstTask(page, { home, cwd, env }) {
  const opened = join(home, 'opened');
  await expect.poll(() => existsSync(opened) && readFileSync(opened, 'utf8')).toContain(`${HUB}/?code=`);

  // With no terminal to ask at, it names the command that answers.
  const sending = page.start('send --create hello');
  const [, id] = await until(() => /simplex-hub approve (\w+)/.exec(sending.stderr), 'the question');
  await run(['approve', id], { cwd, env });
  expect(await sending.exited).toMatchObject({ code: 0, stdout: expect.stringContaining(GREETING) });

  expect((await page.run('mock-echo')).stdout).toMatch(/Explain this log\s+error E77/);
  page.skip('--provider anthropic', 'It needs an account with a hosted provider.');
  page.finish();
}

async function severalTasks(reader) {
  const page = followPage('guide/several-tasks.md', reader);
  expect((await page.run('--checkout tulips')).stdout).toMatch(/^roses .*\ntulips /m);
  expect((await page.run('wait tulips')).stdout).toMatch(/water-the-roses\.md[\s\S]*plant-tulips\.md/);
  expect((await page.run('--overlaps')).stdout).toMatch(/tulips +conflicts +mock-demo\/wishes\.ts/);
  expect((await page.run('simplex-hub try')).stdout).toMatch(/mock-text +completed +none[\s\S]*\+ {2}"Dig a pond",/);
  await page.run('--discard');
  expect(await reader.ask('tries')).toEqual([]);
  expect(reader.git('status', '--porcelain')).toBe('');
  page.finish();
}

async function reviewAndLand(reader) {
  const page = followPage('guide/review-and-land.md', reader);
  const [list, lastRun] = (await page.run('--last --diff')).stdout.split(/(?=diff --git)/, 2);
  expect(list).toContain('plant-roses.md');
  expect(lastRun).toContain('+# Water the roses');
  await page.run('undo roses');
  expect((await page.run('land roses')).stdout).toMatch(/after its check passed\n\w+ Plant roses\n/);
  expect(reader.read('mock-demo/wishes.ts').match(/".*"/g)).toEqual(['"Plant roses"']);

  expect((await page.run('land tulips', { code: 3 })).stderr).toContain('mock-demo/wishes.ts');
  await page.run('update tulips');
  expect(reader.git('log', '--format=%s')).toBe('Plant tulips\nPlant roses\nStart the garden');
  expect(reader.read('mock-demo/wishes.ts')).toMatch(/"Plant tulips",\n {2}"Plant roses",/);
  expect(reader.git('branch', '--format=%(refname:short)')).toBe('main');
  page.finish();
}

async function autoMode(reader) {
  const page = followPage('guide/auto-mode.md', reader);
  expect((await page.run('doctor')).stdout).toMatch(/^ok +sandbox/m);
  expect((await page.run('--confirm auto')).stdout).toContain(GREETING);
  expect((await page.run('--deny')).stdout).toContain(GREETING);
  const records = (await page.run('--audit')).stdout.trim().split('\n').map(JSON.parse);
  const ofType = (type) => records.filter((record) => record.type === type);
  expect(ofType('decision').map(({ access }) => access)).toEqual(['full', 'confined', 'confined']);
  expect(ofType('rule').map(({ rule }) => rule.host ?? rule.pathPrefix ?? rule.commandPrefix)).toEqual(
    expect.arrayContaining(['example.com', '.env', 'git push']),
  );
  page.finish();
}

async function phone(reader) {
  const page = followPage('guide/phone.md', reader);
  page.skip('tailscale serve', 'It needs a Tailscale account.');
  const { stdout, stderr } = await page.run('url --qr');
  const [, code] = /https:\/\/box\.example\.ts\.net\/\?code=([\w-]+)/.exec(stdout + stderr);
  const signIn = await fetch(`${HUB}/sign-in`, { method: 'POST', headers: { 'x-sign-in-code': code } });
  const headers = { authorization: `Bearer ${(await signIn.json()).token}` };
  const status = async () => (await fetch(`${HUB}/trpc/approval.list`, { headers })).status;
  expect(await status()).toBe(200);
  expect((await page.run('token revoke')).stdout).toMatch(/Phone +approve/);
  expect(await status()).toBe(401);
  page.finish();
}

async function ci(reader) {
  const page = followPage('guide/ci.md', reader);
  expect((await page.run('--branch agent/weeds')).stdout).toContain('pull-the-weeds.md');
  const result = JSON.parse(reader.read('../agent.jsonl').trim().split('\n').at(-1));
  expect(result).toMatchObject({ status: 'completed', branch: 'agent/weeds' });
  expect(reader.git('status', '--porcelain')).toBe('');
  expect((await page.run('token create ci')).stdout).toContain('scripted reply');
  const entries = await run(['events', 'nightly'], { env: reader.env });
  expect(entries.stdout).toMatch(/"actor":\{[^}]*"name":"ci"/);
  page.finish();
}

async function scripting(reader) {
  const api = followPage('reference/api.md', reader);
  expect(JSON.parse((await api.run('session.create')).stdout).result.data).toMatchObject({ id: 'shed' });
  api.finish();
  const rest = followPage('reference/rest.md', reader);
  expect(JSON.parse((await rest.run('/api/sessions')).stdout).session).toMatchObject({ session_id: 'barn' });
  rest.finish();
}

test('the guide works from its first page to CI, with the commands as they are written', {
  timeout: 600_000,
}, async () => {
  const reader = newReader();
  const first = followPage('guide/first-task.md', reader);
  await first.run('git init', { cwd: reader.home });
  {
    await using _hub = await startHub(first);
    await firstTask(first, reader);
    await severalTasks(reader);
    await reviewAndLand(reader);
    await autoMode(reader);
  }

  writeFileSync(join(reader.home, '.simplex/hub/hub.config.jsonc'), blocksOf('guide/phone.md', /jsonc/)[0]);
  const again = followPage('guide/first-task.md', reader);
  again.skip('git init', 'The repository is there from the first time.');
  await using _hub = await startHub(again);
  await phone(reader);
  await ci(reader);
  await scripting(reader);
});
