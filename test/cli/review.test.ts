import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { repository, task } from '../checkouts/support.ts';
import { run } from '../support/binary.ts';
import { startHub, until } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { command } from '../worker/support/provider.ts';

let hub;
beforeAll(async () => {
  hub = await startHub();
});
afterAll(() => hub[Symbol.asyncDispose]());

const cli = (...args) => run([...args, '--data-dir', hub.dataDir]);
function apply(repo, patch) {
  const path = join(tempDir(), 'patch');
  writeFileSync(path, patch);
  repo.git('apply', '--index', path);
}

test('a piped diff gives exactly the same tree, or is refused whole', async () => {
  const long = 'a line\n'.repeat(30);
  const repo = repository({ 'crlf.txt': 'a\r\nb\r\n', 'old name': long, gone: 'x\n', tool: 'y', latin: 'e\n' });
  const agent = await task(hub, 'patch', repo);
  await agent.run(String.raw`printf 'a\r\nc' > crlf.txt; mv 'old name' 'né "w"'; rm gone; chmod +x tool; touch empty
    ln -s tool link; printf '\033[2J\n' > "$(printf 'e\033[31m\nx')"`);
  const listed = await cli('changes', 'patch');
  expect(listed.stdout).toContain('e⟨U+001B⟩[31m⟨U+000A⟩x');
  expect(listed.stdout).toContain('7 files changed');
  const exact = await cli('changes', 'patch', '--diff');
  apply(repo, exact.stdout);
  expect([exact.code, repo.git('write-tree')]).toEqual([0, repo.git('rev-parse', 'simplex/patch^{tree}')]);

  await agent.run(String.raw`printf '\351\n' > latin; printf '\0' > tool`);
  for (const path of ['latin', 'tool']) {
    const { code, stdout, stderr } = await cli('changes', 'patch', path, '--last');
    expect([code, stderr]).toEqual([1, expect.stringContaining('not a patch that git apply takes')]);
    expect(() => apply(repo, stdout)).toThrow();
  }
});

test('undo asks about a file that someone else edited, and a redo outlasts a repeated undo', async () => {
  const repo = repository({ a: '1\n', b: '1\n' });
  await (await task(hub, 'place', repo, {})).run('echo 2 > a; echo 2 > b');
  repo.write({ b: 'mine\n' });
  const asked = await cli('undo', 'place');
  expect([asked.code, asked.stderr, repo.read('a')]).toEqual([
    6,
    expect.stringMatching(/\n {2}b\n.*--keep-all/),
    '2\n',
  ]);
  await cli('undo', 'place', '--overwrite-all');
  expect([repo.read('a'), repo.read('b')]).toEqual(['1\n', '1\n']);
  expect((await cli('undo', 'place')).stderr).toContain('already');
  await cli('undo', 'place', '--redo');
  expect([repo.read('a'), repo.read('b')]).toEqual(['2\n', 'mine\n']);
  expect((await cli('send', 'place', '--checkout', 'edit')).code).toBe(2);
});

test('land has an exit code for each result, and update hands what failed to the agent', async () => {
  const check = 'echo checking; grep -q good a';
  const repo = repository({ a: '1\n', '.simplex/project.jsonc': JSON.stringify({ check }) });
  const agent = await task(hub, 'land', repo);
  await agent.run('echo bad > a');
  const kept = await cli('rm', 'land');
  expect([kept.code, kept.stderr]).toEqual([1, expect.stringContaining('simplex-hub rm land --discard')]);
  const unasked = await cli('land', 'land');
  expect([unasked.code, unasked.stderr]).toEqual([5, expect.stringContaining(`--check '${check}'`)]);
  const failed = await cli('land', 'land', '--check', check);
  expect([failed.code, failed.stderr.match(/^checking$/gm)]).toEqual([4, ['checking']]);

  repo.commit({ a: 'moved\n' });
  const conflict = await cli('land', 'land', '--no-check');
  expect([conflict.code, conflict.stderr]).toEqual([3, expect.stringContaining('simplex-hub update land')]);
  agent.provider.script.push('I will');
  const left = await cli('update', 'land');
  expect(left).toMatchObject({ code: 1, stdout: 'I will\n' });
  const refused = await cli('land', 'land', '--no-check');
  expect(refused.code).toBe(3);
  for (const { stderr } of [left, refused]) expect(stderr).toMatch(/the agent left the conflicts in place in:\n +a\n/);
  expect([conflict.stderr, left.stderr, refused.stderr, agent.heard().at(-1)].join()).not.toMatch(/binary|next:/);
  agent.provider.script.push(command('echo good > a'), 'done');
  expect(await cli('update', 'land')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('next: simplex-hub land'),
  });
  const landed = await cli('land', 'land', '--check', check, '-m', 'Make it good', '--json');
  expect(JSON.parse(landed.stdout)).toMatchObject({ status: 'landed', exitCode: 0 });
  expect([repo.read('a'), repo.git('log', '-1', '--format=%s')]).toEqual(['good\n', 'Make it good']);
  expect((await cli('undo', 'land')).stderr).toContain('go back to the older base. Nothing on main would change');
  expect((await cli('rm', 'land')).code).toBe(0);
});

test('update fails on a binary conflict that is left, and says how to settle it', async () => {
  const repo = repository({ 'p.bin': '\0one' });
  const agent = await task(hub, 'binary', repo);
  await agent.run("printf '\\0mine' > p.bin");
  repo.commit({ 'p.bin': '\0theirs' });
  agent.provider.script.push('No');
  const { code, stdout } = await cli('update', 'binary', '--json');
  expect([code, JSON.parse(stdout).error]).toEqual([1, expect.stringMatching(/p\.bin.*NAME~simplex-conflict/s)]);
  expect(agent.heard().at(-1)).toContain('NAME~simplex-conflict');
});

test('the stash that land advises takes an untracked file out of the way', async () => {
  const repo = repository();
  await (await task(hub, 'untracked', repo)).run('echo theirs > new.txt');
  repo.write({ 'new.txt': 'mine' });
  const { code, stderr } = await cli('land', 'untracked');
  expect(code).toBe(5);
  repo.git(.../"git (stash.*?)"/.exec(stderr)[1].split(' '));
  expect((await cli('land', 'untracked')).code).toBe(0);
});

test("changes counts other people's files, and the command that it names lists them", async () => {
  const repo = repository();
  await (await task(hub, 'hello', repo, {})).run('echo hello');
  repo.commit({ 'landed.txt': 'x\n' });
  const { stdout, stderr } = await cli('changes', 'hello');
  expect([stdout, stderr]).toEqual(['', expect.stringMatching(/1 file that someone else.*changes hello --from base/)]);
  expect((await cli('changes', 'hello', '--from', 'base')).stdout).toContain('landed.txt');
});

test('land names a silent check once, and takes the checkpoint that was reviewed', async () => {
  const agent = await task(hub, 'silent', repository());
  const { to } = await agent.run('echo 1 > b');
  agent.files.write({ c: '' });
  expect((await cli('land', 'silent', '--checkpoint', to)).code).toBe(5);
  const { code, stderr } = await cli('land', 'silent', '--check', 'sleep 0.3');
  expect([code, stderr.match(/checking the merge/g)]).toEqual([0, ['checking the merge']]);
});

test('land says that the hub went away, and how to see whether the task landed', async () => {
  await using own = await startHub();
  const agent = await task(own, 'cut', repository());
  await agent.run('echo 1 > b');
  const landing = run(['land', 'cut', '--check', 'sleep 20', '--data-dir', own.dataDir]);
  await until(async () => (await own.api.changes.landing.query({ id: 'cut' })).underWay);
  await own.kill();
  const { code, stderr } = await landing;
  expect([code, stderr]).toEqual([1, expect.stringMatching(/the hub went away.*simplex-hub changes cut/)]);
});
