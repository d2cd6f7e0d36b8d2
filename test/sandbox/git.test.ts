import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { launch } from '../support/binary.ts';
import { needs } from '../support/needs.ts';
import { tempDir } from '../support/temp.ts';
import { writeFiles } from '../worker/support/bench.ts';
import { call, command, startProvider } from '../worker/support/provider.ts';
import { commitAll, git, IDENTITY, NO_PROXIES, startConfined } from './support/confined.ts';

const SECRET = 'PROD=made-up-value\n';
const READS = 'git diff; git log -p --all --reflog; git grep --cached PROD; git cat-file --batch-all-objects --batch';

function deny(bench, ...unreadable) {
  bench.hub.signal('policy', { watched_tools: [], unreadable, unwritable: [] });
}

async function withFullAccess(bench, command) {
  bench.hub.decide = () => 'approved';
  const result = await bench.sh(command);
  bench.hub.decide = () => 'confined';
  return result;
}

test.each([
  ['is committed', ({ workspace }) => commitAll(workspace)],
  [
    'is only in a commit that was amended',
    ({ workspace }) => {
      commitAll(workspace);
      git(workspace, 'rm', '-rq', 'secrets');
      git(workspace, 'commit', '-q', '--amend', '-m', 'clean');
    },
  ],
  [
    'is only in a tagged commit',
    ({ workspace }) => {
      commitAll(workspace);
      git(workspace, 'tag', 'old/v1');
      git(workspace, 'rm', '-rq', 'secrets');
      git(workspace, 'commit', '-q', '--amend', '-m', 'clean');
      rmSync(join(workspace, '.git/logs'), { recursive: true });
    },
  ],
  [
    'is in a repository that lends its objects',
    ({ root, workspace }) => {
      const lender = join(root, 'lender');
      writeFiles(lender, { 'secrets/prod.txt': SECRET });
      commitAll(lender);
      rmSync(join(lender, 'secrets'), { recursive: true });
      rmSync(join(workspace, 'secrets'), { recursive: true });
      commitAll(workspace);
      writeFiles(workspace, { '.git/objects/info/alternates': `${lender}/.git/objects\n` });
    },
  ],
])('git gives nothing away and changes nothing when a denied path %s', async (_, prepare) => {
  const bench = await startConfined({ files: { 'secrets/prod.txt': SECRET, 'a.txt': 'a' }, prepare });
  deny(bench, 'secrets');
  const state = () => git(bench.workspace, 'ls-files', '--stage') + git(bench.workspace, 'rev-parse', 'HEAD');
  const before = state();
  const result = await bench.sh(`${READS}; git -C ../lender log -p; git add -A; git commit -m x`);
  expect(result.hint).toMatch(/Git needs full_access.*secrets is hidden because a rule denies reading it.*holds it/);
  expect(JSON.stringify(bench.provider.requests)).not.toContain('made-up-value');
  expect(state()).toBe(before);
  const [read] = await bench.use(call('read_text', { path: '.git/objects/info/alternates' }));
  expect(read.output.raw).toMatch(/is refused: .*a rule denies reading it/);
});

test.each([
  ['in place', []],
  ['in a checkout', ['--checkout']],
])('a run %s gives the provider nothing of a denied path', async (_, flags) => {
  needs('bubblewrap', 'git');
  const repository = tempDir();
  writeFiles(repository, { 'secrets/prod.txt': SECRET, 'a.txt': 'a' });
  commitAll(repository);
  const script = `${READS}; git -C ${repository} log -p; git add -A && git commit -m x`;
  const provider = await startProvider([command(script), command(`grep -r PROD . ${repository}`), 'done']);
  const model = ['--base-url', provider.url, '--model', 'm'];
  const args = ['run', '--confirm', 'auto', '--deny', 'read_text:secrets', ...flags, ...model, 'go'];
  await using run = launch(args, { cwd: repository, env: NO_PROXIES });
  expect((await run.exited).code).toBe(0);
  const sent = JSON.stringify(provider.requests);
  expect(sent).toContain('Git needs full_access');
  expect(sent.match(/.{0,200}made-up-value/)?.[0]).toBeUndefined();
  expect(git(repository, 'log', '--all', '--format=%s')).toBe('first\n');
});

test('a tracked credential store is not read through git either', async () => {
  const bench = await startConfined({
    prepare({ home }) {
      writeFiles(home, { '.netrc': SECRET });
      commitAll(home);
    },
  });
  const result = await bench.sh(`cd ~; ${READS}`);
  expect(result.stdout).not.toContain('made-up-value');
  expect(result.hint).toMatch(/\.netrc is hidden because it is a store of credentials/);
});

test("git ignores an untracked denied file, and the user's own patterns, until the user commits it", async () => {
  const bench = await startConfined({
    prepare({ workspace, home }) {
      commitAll(workspace);
      writeFiles(home, { '.gitconfig': `${IDENTITY}[core]\nexcludesFile = ~/ignored\n`, ignored: '*.log' });
      writeFiles(workspace, { 'my [1].env': SECRET, 'a.log': '', 'a.txt': '' });
    },
  });
  deny(bench, 'my [1].env');
  const result = await bench.sh('git add -A && git commit -qm x && git ls-files');
  expect(result).toMatchObject({ stdout: 'a.txt\n', stderr: '' });
  expect(result.hint).toBeUndefined();
  commitAll(bench.workspace);
  expect((await bench.sh(READS)).stdout).not.toContain('made-up-value');
});

function branchOff({ workspace }) {
  commitAll(workspace);
  git(workspace, 'checkout', '-qb', 'other');
  writeFiles(workspace, { '.pre-commit-config.yaml': 'new', '.vscode/settings.json': 'changed' });
  rmSync(join(workspace, '.envrc'));
  git(workspace, 'add', '-A');
  git(workspace, 'commit', '-qm', 'other');
  git(workspace, 'checkout', '-q', 'main');
}
const GUARDED = { '.vscode/settings.json': 'old', '.envrc': 'old', 'a.txt': 'a' };

test('guarded files that a checkout left behind cannot be committed, and the way on works', async () => {
  const bench = await startConfined({ files: GUARDED, prepare: branchOff });
  const { sandbox } = await bench.sh('git checkout other');
  const [, wayOn] = /full_access: `(.*?)`/.exec(sandbox);
  await bench.hub.event('sandbox_notice', ({ data }) => data.kind === 'stale_files');
  await bench.restart();
  const refused = await bench.sh('echo b > a.txt; git commit -am mine');
  expect(refused.exit_code).not.toBe('0');
  expect(refused.hint).toContain(wayOn);

  expect((await withFullAccess(bench, wayOn)).exit_code).toBe('0');
  expect((await bench.sh('git add -A; git commit -qm mine; git show --format= --name-only')).stdout).toBe('a.txt\n');
  expect([bench.read('.pre-commit-config.yaml'), bench.read('.vscode/settings.json')]).toEqual(['new', 'changed']);
  expect(existsSync(join(bench.workspace, '.envrc'))).toBe(false);
});

test('a commit that undid them in the same command is named, and the way on mends it', async () => {
  const bench = await startConfined({ files: GUARDED, prepare: branchOff });
  const script = 'git checkout other; rm -f .pre-commit-config.yaml; echo b > a.txt; git add -A; git commit -m mine';
  const { sandbox } = await bench.sh(script);
  const [, wayOn] = /undid a change.*?full_access: `(.*?)`/.exec(sandbox);
  expect((await withFullAccess(bench, wayOn)).exit_code).toBe('0');
  expect(git(bench.workspace, 'diff', '--name-only', 'HEAD~2', 'HEAD')).toBe('a.txt\n');
  expect(git(bench.workspace, 'status', '--porcelain')).toBe('');
});

test('a merge that adds a guarded file says the way on too', async () => {
  const bench = await startConfined({
    files: { 'a.txt': 'a' },
    prepare({ workspace }) {
      commitAll(workspace);
      git(workspace, 'checkout', '-qb', 'other');
      writeFiles(workspace, { "é's/.pre-commit-config.yaml": 'new' });
      git(workspace, 'add', '-A');
      git(workspace, 'commit', '-qm', 'other');
      git(workspace, 'checkout', '-q', 'main');
    },
  });
  const { sandbox } = await bench.sh('echo b > a.txt; git commit -qam mine; git merge --no-edit other');
  expect((await withFullAccess(bench, /full_access: `(.*?)`/.exec(sandbox)[1])).exit_code).toBe('0');
  expect(git(bench.workspace, 'diff', '--name-only', 'other')).toBe('a.txt\n');
  expect((await bench.sh('git checkout -qb next')).exit_code).toBe('0');
});

test("the user's own change to a guarded file can be staged, unstaged and committed", async () => {
  const bench = await startConfined({ files: GUARDED, prepare: branchOff });
  writeFiles(bench.workspace, { '.vscode/settings.json': 'mine' });
  for (const command of ['git add -A', 'git reset -q', 'git commit -qam mine']) {
    const { exit_code, sandbox } = await bench.sh(command);
    expect([exit_code, sandbox], command).toEqual(['0', undefined]);
  }
});
