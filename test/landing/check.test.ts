import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { folder, repository } from '../checkouts/support.ts';
import { startEngine } from '../support/containers.ts';
import { startHub, until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { tempDir } from '../support/temp.ts';
import { command } from '../worker/support/provider.ts';
import { decide, landable, pathWithout, project } from './support.ts';

needs('bubblewrap');

let hub;
beforeAll(async () => {
  hub = await startHub({ env: { DEPLOY_TOKEN: 'made-up', PLAIN: 'plain' } });
});
afterAll(() => hub[Symbol.asyncDispose]());

const WAIT = 'echo waiting; until [ -e go ]; do sleep 0.05; done';
const checkTree = (id, of = hub) => folder(join(of.dataDir, 'checkouts', id, 'check/workspace'));

/** A command that runs until it is ended, and whether it still does. */
function endless() {
  const seconds = `${1000 + Math.random()}`;
  const commandLineOf = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
    } catch {
      return '';
    }
  };
  const isRunning = () => readdirSync('/proc').some((pid) => commandLineOf(pid) === `sleep\0${seconds}\0`);
  return { command: `sleep ${seconds}`, isRunning };
}

test("the base's check runs once approved, on the merge with what setup made, and nothing that it writes is kept", async () => {
  const check =
    'cat .env deps/lib mine.txt theirs.txt && git status --short && echo x >>deps/lib && echo x >>a.txt && echo x >made';
  const setup = 'mkdir deps && echo lib >deps/lib';
  const ignoring = { '.gitignore': '.env\ndeps\n', '.worktreeinclude': '.env\n', '.env': 'A=1\n' };
  const repo = repository({ 'a.txt': 'one\n', ...ignoring, ...project({ setup, check }) });
  const one = await landable(hub, 'gate', repo);
  const request = await one.begin(`echo mine >mine.txt; echo '{"check":"true"}' >.simplex/project.jsonc`);
  await decide(hub, await hub.approval('gate'));
  await one.finish(request);
  const tip = repo.commit({ 'theirs.txt': 'theirs\n' });
  expect((await one.landing()).check).toBe(check);

  const denied = one.land();
  const asked = await hub.approval('gate');
  expect([asked.call.arguments.command, (await one.landing()).underWay.phase]).toEqual([check, 'approval']);
  await decide(hub, asked, 'denied');
  expect((await denied).reason).toContain('not approved');
  expect(repo.git('rev-parse', 'main')).toBe(tip);

  one.files.git('checkout', '.simplex');
  const landing = one.land();
  await decide(hub, await hub.approval('gate'));
  const passed = { command: check, exitCode: 0, output: 'A=1\nlib\nmine\ntheirs\n' };
  expect(await landing).toMatchObject({ status: 'landed', check: passed });
  expect([repo.git('diff', '--name-only', tip), repo.has('made')]).toEqual(['mine.txt', false]);
  expect(checkTree('gate').has('.')).toBe(false);

  // Its setup has not run, so that comes first. Neither is asked about again.
  const two = await landable(hub, 'no-setup', repo, { 'mine.txt': 'more\n' });
  expect((await two.land()).check.output).toBe('A=1\nlib\nmore\ntheirs\n');
  expect(two.files.has('deps')).toBe(false);
});

test('a failed check changes nothing, and an update hands its output to the agent once', async () => {
  const repo = repository();
  const one = await landable(hub, 'failing', repo, { 'b.txt': 'b\n' });
  const tip = repo.git('rev-parse', 'main');
  const result = await one.land({ check: 'rm b.txt; seq 200000; printf "\\033[31mbröken\\033[0m\\n" >&2; exit 3' });
  expect(result).toMatchObject({ status: 'check-failed', check: { exitCode: 3 } });
  expect(result.check.output.endsWith('200000\nbröken\n')).toBe(true);
  expect(result.check.output.length).toBeLessThanOrEqual(65_536);
  expect([repo.git('rev-parse', 'main'), one.files.has('b.txt')]).toEqual([tip, true]);
  one.provider.script.push('done');
  await one.finish((await one.update()).requestId);
  expect(one.heard().at(-1)).toMatch(/failed with exit code 3.*bröken/s);
  expect((await one.update()).requestId).toBe(null);
});

test("a check is confined, and sees the merge at the checkout's own path", async () => {
  const repo = repository();
  const one = await landable(hub, 'confined', repo, { 'b.txt': 'b\n', 'hidden.txt': 'made-up\n' });
  const pathPrefix = join(one.files.path, 'hidden.txt');
  await hub.api.approval.addRule.mutate({ effect: 'deny', tool: 'read_text', pathPrefix, sessionId: 'confined' });
  repo.commit({ 'a.txt': 'two\n' });
  const tries = [`echo x >'${repo.path}/planted'`, `cat ${hub.dataDir}/panel.token`, 'cat hidden.txt'];
  const check = `${tries.map((each) => `(${each}) 2>/dev/null;`).join(' ')} echo "$PLAIN $DEPLOY_TOKEN"; cat ${one.files.path}/a.txt`;
  expect((await one.land({ check })).check.output).toBe('plain \ntwo\n');
  expect(repo.has('planted')).toBe(false);
});

test("a check's connections are decided as the agent's are", async () => {
  needs('curl');
  const server = Bun.serve({ hostname: '127.0.0.1', port: 0, fetch: () => new Response('served') });
  onTestFinished(() => server.stop(true));
  const check = `curl -sf --noproxy '' http://127.0.0.1:${server.port}/`;
  const one = await landable(hub, 'network', repository(), { 'b.txt': 'b\n' }, { checkout: true }, 'ask');
  const landing = one.land({ check });
  const asked = await hub.approval('network');
  expect(asked.call).toMatchObject({ name: 'network', arguments: { host: '127.0.0.1', port: server.port } });
  await decide(hub, asked, 'denied');
  expect((await landing).status).toBe('check-failed');
  await hub.api.session.setConfirmMode.mutate({ id: 'network', mode: 'approve' });
  expect((await one.land({ check })).check.output).toBe('served');
});

test('landings queue, and one whose base moved during its check is checked again', async () => {
  const repo = repository();
  const one = await landable(hub, 'first', repo, { 'one.txt': '1\n' });
  const two = await landable(hub, 'second', repo, { 'two.txt': '2\n' });
  const seen = [];
  const watching = hub.connect().changes.onLanding.subscribe({ id: 'first' }, { onData: (each) => seen.push(each) });
  const first = one.land({ check: `ls *.txt; [ -e owner.txt ] || { ${WAIT}; }` });
  await until(() => seen.at(-1)?.underWay?.output.includes('waiting'));
  await expect(one.land()).rejects.toThrow('a landing of session "first" is under way');
  const second = two.land({ check: 'ls *.txt' });
  await two.inPhase('queued');
  repo.commit({ 'owner.txt': 'o\n' });
  one.files.write({ 'late.txt': 'after the landing began\n' });
  checkTree('first').write({ go: '' });
  expect((await first).check.output).toBe('a.txt\none.txt\nowner.txt\n');
  expect((await second).check.output).toBe('a.txt\none.txt\nowner.txt\ntwo.txt\n');
  expect([repo.has('late.txt'), await one.changed()]).toEqual([false, ['added late.txt']]);
  await until(() => seen.at(-1).underWay === null && seen.at(-1).last.result.status === 'landed');
  watching.unsubscribe();
});

test('an edit that the owner makes during the check blocks the landing, and a message waits for its end', async () => {
  const repo = repository();
  const one = await landable(hub, 'meanwhile', repo, { 'a.txt': 'two\n' });
  const landing = one.land({ check: WAIT });
  await one.printed('waiting');
  const request = await one.begin(null);
  await hub.session('meanwhile', ({ worker }) => worker);
  repo.write({ 'a.txt': 'mine\n' });
  expect(one.provider.requests).toEqual([]);
  checkTree('meanwhile').write({ go: '' });
  expect(await landing).toMatchObject({ status: 'blocked', files: ['a.txt'] });
  expect(repo.read('a.txt')).toBe('mine\n');
  await one.finish(request);
});

test.for(['a sandbox', 'none'])(
  'with %s, a check ends at a cancel, at its time limit and with a killed hub',
  async (kind) => {
    await using own = await startHub({ env: kind === 'none' ? { PATH: pathWithout('bwrap') } : {} });
    const repo = repository();
    const one = await landable(own, 'ends', repo, { 'b.txt': 'b\n' });
    const { command: check, isRunning } = endless();
    const cancelled = one.land({ check });
    expect(await Promise.race([until(isRunning), cancelled])).toBe(true);
    await own.api.changes.cancelLanding.mutate({ id: 'ends' });
    expect(await cancelled).toMatchObject({ status: 'blocked', reason: 'the landing was cancelled' });
    await until(() => !isRunning());

    void one.land({ check }).catch(() => {});
    await until(isRunning);
    await own.kill();
    await until(() => !isRunning());
    folder(own.dataDir).write({ 'hub.config.jsonc': '{"landing": {"checkTimeoutMs": 300}}' });
    await own.start();
    await until(() => !checkTree('ends', own).has('.'));
    const timedOut = { exitCode: null, output: expect.stringContaining('stopped after 0.3 seconds') };
    expect(await one.land({ check })).toMatchObject({ status: 'check-failed', check: timedOut });
    await until(() => !isRunning());
    expect(repo.has('b.txt')).toBe(false);
  },
);

test('where the sandbox has gone, a session that had one is asked before its check runs unconfined', async () => {
  await using own = await startHub();
  const marks = folder(tempDir());
  const one = await landable(own, 'lost', repository(), { 'b.txt': 'b\n' }, { checkout: true }, 'auto');
  await own.stop();
  await own.start([], { env: { PATH: pathWithout('bwrap') } });
  const left = endless();
  const check = `${left.command} & touch '${marks.path}/ran'`;
  const denied = one.land({ check });
  const asked = await own.approval('lost');
  expect(asked.whyAsked).toContain('with your full rights');
  await decide(own, asked, 'denied');
  expect([(await denied).status, marks.has('ran')]).toEqual(['blocked', false]);
  const approved = one.land({ check });
  await decide(own, await own.approval('lost'));
  expect([(await approved).status, marks.has('ran'), left.isRunning()]).toEqual(['landed', true, false]);
});

test('without a sandbox too, an editable Python install is checked on the merged files', async () => {
  needs('python');
  await using own = await startHub({ env: { PATH: pathWithout('bwrap') } });
  const repo = repository({ 'src/beds.py': 'ROWS = 1\n', '.gitignore': '.venv\n__pycache__\n' });
  const one = await landable(own, 'editable', repo, { 'b.txt': 'b\n' });
  await one.run(`python3 -m venv --without-pip .venv; echo "$PWD/src" >"$(echo .venv/lib/*/site-packages)/beds.pth"
    printf '#!%s\\nimport beds; print(beds.ROWS)\\n' "$PWD/.venv/bin/python" >.venv/bin/rows; chmod +x .venv/bin/rows`);
  repo.commit({ 'src/beds.py': 'ROWS = 22\n' });
  const { check } = await one.land({ check: '.venv/bin/rows; . .venv/bin/activate; rows; exit 1' });
  expect(check.output).toBe('22\n22\n');
});

test.each([false, true])(
  'without a sandbox, a recorded path leads to the merged files (commits: %s)',
  async (commits) => {
    await using own = await startHub({ env: { PATH: pathWithout('bwrap') } });
    const repo = repository({ 'rows.txt': '1\n', '.gitignore': 'build\n' });
    const one = await landable(own, 'built', repo, { 'b.txt': 'b\n' });
    await one.run('mkdir build; pwd >build/source; git add b.txt; git commit -qm Mine');
    repo.commit({ 'rows.txt': '22\n' });
    const result = await one.land({ commits, check: 'cat "$(cat build/source)/rows.txt"' });
    expect(result).toMatchObject({ status: 'landed', check: { output: '22\n' } });
    expect(repo.git('show', 'main:rows.txt', 'main:b.txt').trim()).toBe('22\nb');
    expect(repo.git('log', '--format=%s', '--merges').trim().split('\n').filter(Boolean)).toHaveLength(commits ? 1 : 0);
  },
);

test('without a sandbox, a base that was rewritten is not checked until the task is updated', async () => {
  await using own = await startHub({ env: { PATH: pathWithout('bwrap') } });
  const repo = repository({ 'a.txt': 'a\n' });
  repo.commit({ 'dropped.txt': 'x\n' });
  const one = await landable(own, 'rewritten', repo, { 'b.txt': 'b\n' });
  repo.git('reset', '--hard', 'HEAD^');
  expect((await one.land({ check: 'true' })).reason).toContain('update the task');
  await one.update();
  expect((await one.land({ check: 'true' })).status).toBe('landed');
  expect(repo.git('ls-tree', '--name-only', 'main').trim()).toBe('a.txt\nb.txt');
});

test("a container's task is updated in it and checked in it, also after it was stopped", async () => {
  await using engine = await startEngine();
  const launcher = JSON.parse(engine.launchFile()).launcher;
  launcher.command.splice(launcher.command.indexOf('--workdir'), 4, '{workspace_flags}');
  await using own = await startHub({ env: engine.env, settings: { launcher } });
  const repo = repository({ 'a.txt': 'one\n', '.gitignore': 'deps\n' });
  const one = await landable(own, 'boxed', repo);
  await one.run('echo mine >a.txt; mkdir deps; hostname >deps/lib');
  repo.commit({ 'a.txt': 'theirs\n' });
  one.provider.script.push(command("sed -i '/^[<=>]/d' a.txt"), 'done');
  await one.finish((await one.update()).requestId);

  const left = endless();
  const cancelled = one.land({ check: left.command });
  await until(left.isRunning);
  await own.api.changes.cancelLanding.mutate({ id: 'boxed' });
  await cancelled;
  await until(() => !left.isRunning());
  await own.api.session.stop.mutate({ id: 'boxed' });
  const { status, check } = await one.land({ check: 'hostname; cat deps/lib a.txt' });
  expect([status, check?.output]).toEqual(['landed', 'box-boxed\nbox-boxed\nmine\ntheirs\n']);
  expect(await engine.containers()).toEqual([]);
});
