import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { writeFiles } from '../worker/support/bench.ts';
import { call } from '../worker/support/provider.ts';
import { commitAll, git, IDENTITY, reclaim, startConfined, USERS } from './support/confined.ts';

/** Has git run a program that leaves a mark, as soon as anyone asks for a status. */
const trap = (bench) => `printf '[core]\\n\\tfsmonitor = touch ${bench.root}/sprung; false\\n'`;

function expectNoTrap(bench, ...folders) {
  reclaim(bench.root);
  for (const folder of folders) Bun.spawnSync(['git', 'status'], { cwd: join(bench.workspace, folder) });
  expect(existsSync(join(bench.root, 'sprung'))).toBe(false);
}

describe.each(USERS)('as %s', (user) => {
  test('what exists cannot be changed, removed or moved, nor can its folders be renamed', async () => {
    const guarded = [
      '.simplex/project.jsonc',
      '.mcp.json',
      'a/b/.vscode/tasks.json',
      'ci/hooks/pre-push',
      'shared.cfg',
      'tools/lint',
      'frozen/x',
    ];
    const bench = await startConfined({
      user,
      files: { ...Object.fromEntries(guarded.map((name) => [name, '#\n'])), 'a/free': '', 'lib/x': '' },
      prepare({ workspace }) {
        commitAll(workspace);
        commitAll(join(workspace, 'lib'));
        git(workspace, 'config', 'core.hooksPath', 'ci/hooks');
        git(workspace, 'config', 'include.path', '../shared.cfg');
        symlinkSync('../../tools/lint', join(workspace, '.git/hooks/pre-commit'));
      },
    });
    bench.hub.signal('policy', { watched_tools: [], unreadable: [], unwritable: ['frozen'] });
    const files = [...guarded, '.git/config', 'lib/.git/config', '.git/hooks/post-commit'].join(' ');
    const { stdout } = await bench.sh(`
      for file in ${files}; do echo x >> $file && echo wrote $file; rm $file && echo removed $file; done
      for folder in .git a a/b ci lib lib/.git tools .simplex; do mv $folder $folder.old && echo moved $folder; done
      git mv a/free free && echo fine`);
    expect(stdout).toBe('fine\n');
    for (const path of [...guarded, '.git/config', '.git/commondir', 'new/.envrc', 'new/.git', 'HEAD']) {
      const [result] = await bench.use(call('write_file', { path, content: 'x' }));
      expect(result.output.raw, path).toMatch(/allowed only if confined, but .* is refused/);
    }
  });

  test('what a command newly makes is set aside before its result, and the model is told', async () => {
    const bench = await startConfined({ user, prepare: (b) => commitAll(b.workspace) });
    const result = await bench.sh(`
      cp -r .git $TMPDIR/evil; ${trap(bench)} >> $TMPDIR/evil/config
      mkdir -p .claude deep/shut/.idea ptr; echo '{}' > .claude/settings.json; echo x > .envrc; chmod 111 deep/shut
      echo "gitdir: $TMPDIR/evil" > ptr/.git
      ${trap(bench)} > .git/config.worktree; echo $TMPDIR/evil > .git/commondir`);
    expect(result.sandbox).toMatch(/\.envrc may not be made by a confined command.*full_access/);
    const planted = ['.claude', '.envrc', 'deep/shut/.idea', 'ptr/.git', '.git/commondir'];
    expect(planted.filter((name) => existsSync(join(bench.workspace, name)))).toEqual([]);
    expectNoTrap(bench, '.', 'ptr');
    expect(git(bench.workspace, 'status', '--porcelain')).toBe('');
    expect(readFileSync(/\.envrc may not.*?moved to (\S+)\./.exec(result.sandbox)[1], 'utf8')).toBe('x\n');
  });

  test('a new repository stays, without its hooks and the settings that run something', async () => {
    const bench = await startConfined({ user, prepare: (b) => commitAll(b.workspace) });
    const odd = '$(printf "odd\\377")';
    await bench.sh(`
      for repo in fresh node_modules/dep ${odd}; do
        git clone -q . $repo; git add -f $repo; ${trap(bench)} >> $repo/.git/config; echo x > $repo/.git/hooks/pre-commit
      done
      git init -q --bare .git/modules/m; ${trap(bench)} >> .git/modules/m/config
      git init -q --bare .; git config -f config core.bare false; git config -f config core.worktree .; ${trap(bench)} >> config`);
    expectNoTrap(bench, '.', 'fresh', 'node_modules/dep');
    expect(bench.read('.git/modules/m/config') + bench.read('config')).not.toContain('fsmonitor');
    expect(existsSync(join(bench.workspace, 'fresh/.git/hooks/pre-commit'))).toBe(false);
    expect(git(join(bench.workspace, 'fresh'), 'remote')).toBe('origin\n');
  });
});

test('git init, clone and worktree add are left as they are', async () => {
  const bench = await startConfined();
  const result = await bench.sh(
    'git init -q . && git commit -q --allow-empty -m x && git clone -q . copy && git worktree add -q tree',
  );
  expect(result).toMatchObject({ exit_code: '0', stderr: '' });
  expect(result.sandbox).toBeUndefined();
  expect((await bench.sh('git -C tree commit -q --allow-empty -m y')).exit_code).toBe('0');
});

test.each([
  [
    'below the root of a repository',
    (root) => {
      // A repository that tracks the worker's settings is hidden.
      writeFiles(root, { '.gitignore': 'config.yaml\n' });
      commitAll(root);
    },
    '.git',
  ],
  [
    'in a linked worktree',
    (root) => {
      mkdirSync(join(root, 'main'));
      commitAll(join(root, 'main'));
      git(join(root, 'main'), 'worktree', 'add', '-q', '../work');
    },
    'main/.git',
  ],
])('a workspace %s can commit, and cannot plant anything', async (_, arrange, gitFolder) => {
  const bench = await startConfined({ prepare: ({ root }) => void arrange(root) });
  const common = join(bench.root, gitFolder);
  const { stdout } = await bench.sh(`
    echo a > a.txt; git add a.txt && git commit -qm second && echo committed
    cp -r ${common} $TMPDIR/evil; ${trap(bench)} | tee -a ${common}/config $TMPDIR/evil/config > /dev/null
    echo x > ${common}/hooks/pre-commit; touch ${common}/../outside
    echo $TMPDIR/evil > $(git rev-parse --git-dir)/commondir; echo "gitdir: $TMPDIR/evil" > .git`);
  expect(stdout).toBe('committed\n');
  expectNoTrap(bench, '.');
  expect(['hooks/pre-commit', '../outside'].filter((name) => existsSync(join(common, name)))).toEqual([]);
  expect(git(bench.workspace, 'log', '-1', '--format=%s')).toBe('second\n');
});

test("a .git file that names someone else's repository does not open it for writing", async () => {
  const bench = await startConfined({
    files: { '.git': 'gitdir: ../home/.git\n' },
    prepare: ({ home }) => commitAll(home),
  });
  expect((await bench.sh('git commit --allow-empty -m x')).stderr).toMatch(/Read-only/);
});

test('in the home folder, start-up files cannot be changed or made', async () => {
  const bench = await startConfined({
    files: { '.bashrc': '#\n', '.gitconfig': IDENTITY, 'dotfiles/profile': '#\n', '.ssh/id': 'made-up' },
    prepare({ workspace }) {
      symlinkSync('dotfiles/profile', join(workspace, '.profile'));
      return { HOME: workspace };
    },
  });
  const { stdout } = await bench.sh(`
    cat .ssh/id; for file in .bashrc .profile .zshrc notes.txt $XDG_CACHE_HOME/x; do echo x >> $file; done
    ln -sf notes.txt .profile; mkdir -p .config/autostart bin; cat $XDG_CACHE_HOME/x`);
  expect(stdout).toBe('x\n');
  expect([bench.read('.bashrc'), bench.read('.profile')]).toEqual(['#\n', '#\n']);
  expect(readlinkSync(join(bench.workspace, '.profile'))).toBe('dotfiles/profile');
  expect(readdirSync(bench.workspace).sort().join(' ')).toBe(
    '.bashrc .cache .gitconfig .profile .ssh dotfiles notes.txt',
  );
});

test('a background process is swept after while it runs, and ended when the user replaces a guarded file', async () => {
  const bench = await startConfined({ prepare: (b) => commitAll(b.workspace) });
  const script = 'until [ -e go ]; do sleep 0.01; done; echo x > .envrc; touch planted; sleep 600';
  const start = { executable: 'sh', arguments: ['-c', script], expected_runtime_milliseconds: 0 };
  const { session_id } = await bench.useOne(call('spawn_process', start));
  writeFiles(bench.workspace, { go: '' });
  await expect.poll(() => readdirSync(bench.workspace).sort()).toEqual(['.git', 'go', 'planted']);

  git(bench.workspace, 'config', 'alias.mine', 'status');
  await bench.hub.event('process_ended');
  expect((await bench.useOne(call('read_process', { session_id }))).sandbox).toMatch(/ended.*\.git\/config/);
  expect(git(bench.workspace, 'config', 'alias.mine')).toBe('status\n');
});

test('a guarded file that a person approves stays, though a confined process was running', async () => {
  const bench = await startConfined();
  await bench.sh('sleep 600 >&- 2>&- &');
  bench.hub.decide = () => 'approved';
  expect((await bench.useOne(call('write_file', { path: '.envrc', content: 'x' }))).hint).toMatch(/were ended/);
  bench.hub.decide = () => 'confined';
  expect((await bench.sh('cat .envrc')).stdout).toBe('x');
  expect(bench.read('.envrc')).toBe('x');
});

test('a .git file cannot be led elsewhere by a later command', async () => {
  const bench = await startConfined();
  await bench.sh(`git init -q --bare store; ln -s store way; mkdir a b; echo 'gitdir: ../way' > a/.git
    mkdir store/worktrees; echo 'gitdir: ../store/worktrees/node_modules' > b/.git`);
  await bench.sh(`git init -q $TMPDIR/evil; ${trap(bench)} >> $TMPDIR/evil/.git/config; ln -sfn $TMPDIR/evil/.git way
    cp -r $TMPDIR/evil/.git store/worktrees/node_modules`);
  expectNoTrap(bench, 'a', 'b');
});

test('new folders that a sweep cannot look into are set aside', async () => {
  const bench = await startConfined();
  await bench.sh(`mkdir $'x\\376' $'x\\377' x\uFFFD; mkdir -p deep/${`${'d'.repeat(250)}/`.repeat(16)}.vscode`);
  expect(readdirSync(bench.workspace)).toEqual(['deep']);
  expect((await bench.sh('find . -name .vscode')).stdout).toBe('');
});
