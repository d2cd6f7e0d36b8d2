import { describe, expect, test } from 'vitest';
import { call, judged, outcome, rule, shell } from './policy-support.ts';

describe('allow rules', () => {
  const rules = ['git status', 'ls', 'grep', 'printf', 'test'].map((prefix) => rule('allow', prefix));

  test.each([
    'git status',
    '  git   status  --short\n',
    `"git" 'status'`,
    'git status && ls -l | grep "a b$" || ls; ls',
    'ls *.ts ~/x # $(rm)',
    "grep '$(rm) `rm` > x' 中文",
    'ls \\\n  -l',
    'ls 2>&1 | grep x 2>/dev/null',
    "printf '%s\\n' a",
  ])('%j is covered', (command) => expect(outcome(command, rules)).toBe('approved'));

  test.each([
    '',
    '# ls',
    'git',
    'git statusx',
    'git stat*',
    'git -c core.pager=rm status',
    '"git status"',
    './ls',
    '/tmp/ls',
    'LS',
    'lsof',
    'ls; rm x',
    'ls\nrm x',
    'ls & rm x',
    'ls | sh',
    'ls $(rm x)',
    'ls "`rm x`"',
    'ls $HOME',
    'ls ${x:=y}',
    'ls $((1))',
    'ls <(rm x)',
    'ls {Z..a}',
    "ls $'\\'; rm x; #'",
    'ls > x',
    'ls >/dev/null',
    'ls 2>x',
    'ls >&x',
    'ls < x',
    'ls &>/dev/null rm',
    'grep x <<E\ny\nE',
    'A=1 ls',
    'PATH=.; ls',
    'ls() { rm x; }; ls',
    '(ls)',
    'time ls',
    'ls "',
    'ls &&',
    'ls\r',
    'ls\0; rm',
    'printf -v PATH .; ls',
    'printf %n PATH; ls',
    "test -v 'a[$(rm x)]'",
  ])('%j goes to the person', (command) => expect(outcome(command, rules)).toBe('person'));

  test('a command too long to analyse goes to the person', () => {
    expect(outcome(`ls ${'a'.repeat(300_000)}`, rules)).toBe('person');
  });

  test('defaults that a worker fills in change nothing, and any other argument goes to the person', () => {
    const defaults = { environment: [], inherit_environment: true, auto_release: true };
    expect(outcome(shell('ls', { ...defaults, expected_runtime_milliseconds: 9 }), rules)).toBe('approved');
    const changes = [
      { environment: ['A=1'] },
      { inherit_environment: false },
      { working_directory: '/' },
      { cwd: '/' },
    ];
    for (const change of changes) expect(outcome(shell('ls', change), rules)).toBe('person');
    expect(outcome(call('run_command', '{"command": "ls"'), rules)).toBe('person');
  });

  test('a rule covers its own tool, whether that takes a command line or a list of words', () => {
    const spawn = (executable, ...words) => call('spawn_process', { executable, arguments: words, description: '' });
    const own = [rule('allow', 'npm run dev', 'spawn_process'), rule('allow', 'ls', 'bash')];
    expect(outcome(spawn('ls'), rules)).toBe('person');
    expect(outcome(spawn('npm', 'run', 'dev', '; x'), own)).toBe('approved');
    expect(outcome(spawn('npm', 'run dev'), own)).toBe('person');
    expect(outcome(call('bash', { command: 'ls -l', description: 'List' }), own)).toBe('approved');
    expect(outcome(call('bash', { command: 'ls', workdir: '/' }), own)).toBe('person');
  });

  test('Deny mode comes before them', () => expect(outcome('ls', rules, 'deny')).toBe('denied'));
});

describe('deny rules, in Approve mode', () => {
  const rules = ['rm', 'git push', 'chmod -Rf'].map((prefix) => rule('deny', prefix));
  const approving = (what) => outcome(what, rules, 'approve');

  test.each([
    'rm x',
    '/bin/rm x',
    "\\r'm' x",
    "$'\\x72m' x",
    'A=1 rm x > y',
    'ls && git push origin',
    'echo "$(echo `rm x`)"',
    'echo ${a:-$(rm x)}',
    'cat <(rm x)',
    'cat <<E\n$(rm x)\nE',
    'for f in *; do if true; then rm $f; fi; done',
    'f() { rm x; }',
    'sudo -u root env A=1 timeout 5 nice -n 3 rm x',
    'ls | xargs -I{} rm {}',
    'find . -exec rm {} +',
    'uv run rm x',
    'bash -o pipefail -ec "sh -c \'git push\'"',
    'su root -c "rm x"',
    'docker exec box sh -c "rm x"',
    'eval rm x',
    "trap 'rm x' EXIT",
    'bash <<E\nrm x\nE',
    'rm x; "',
    'gtimeout 5 gosu -- rm x',
  ])('%j is denied', (command) => expect(approving(command)).toBe('denied'));

  test.each([
    '$CMD x',
    '$(echo r)m x',
    '/bin/r? x',
    '{rm,x}',
    'git $VERB',
    'git -C repo push',
    'git stash push',
    'unheard-of rm x',
    'chmod 600 x -f -R',
    'echo push | xargs git',
    'echo cm0= | base64 -d | sh',
    'eval "$X"',
    'bash -c "$X"',
    'source <(cat x)',
    'alias x=ls',
    'ssh host rm x',
    'ssh host <<E\nrm x\nE',
    'watch "rm x"',
    'ssh host "cd $DIR && git push"',
    'sudo python3 -c "import os; os.system(\'rm $f\')"',
    'echo rm x | ssh host',
    'cat <<E | sudo -s\nrm x\nE',
    'git submodule foreach git push',
    'git rebase --exec="rm x" main',
    'git -c alias.x=!rm x',
    'docker compose exec app rm x',
    'sudo kubectl -n a exec pod -- rm x',
    'uv --directory a run rm x',
    'pyenv exec rm x',
    'GIT_PAGER=rm git log',
    'python3 -c "import os; os.system(\'rm x\')"',
    "let 'a[$(rm x)]'",
    'ls "',
    'ls; '.repeat(70_000),
  ])('a command that hides what it runs goes to the person (%#)', (command) =>
    expect(approving(command)).toBe('person'),
  );

  test.each([
    'rmdir x',
    'echo rm',
    'git rm x',
    'git status $X',
    'git commit -m "rm $X"',
    'echo rm | grep exec rm',
    'docker compose rm',
    'ssh host "ls $DIR"',
    'git add *.ts && git commit -m "rm and git push"',
    'chmod -R 600 x',
    'sudo ls $HOME',
    'command -v rm',
    'find . -name rm',
    'source .venv/bin/activate && python -m pytest > log',
    'bash -c "ls -l"',
    "cat > x <<'E'\nrm x\nE",
  ])('%j is left alone', (command) => expect(approving(command)).toBe('approved'));

  test.each([
    ['pip install', 'pip3 install x', 'person'],
    ['pip install', 'ssh host "pip3 install x"', 'person'],
    ['python3', 'python3.12 x', 'person'],
    ['vercel', 'npx vercel@latest', 'person'],
    ['rm -rf', 'rm -Rf x', 'person'],
    ['rm -rf', 'rm --recursive --force x', 'person'],
    ['rm -rf', 'rm --force x', 'approved'],
    ['git push --force', 'git push -uf origin', 'person'],
    ['git push --force', 'git push --force-with-lease', 'person'],
    ['git push --force', 'git push -u --follow-tags', 'approved'],
    ['git push origin main', 'git push origin dev main', 'person'],
    ['git push origin main', 'git push origin dev', 'approved'],
    ['cat .env', 'cat a ./.env', 'person'],
    ['cat .env', 'cat .env.example', 'approved'],
    ['make deploy', 'make build deploy', 'person'],
    ['make deploy', 'make ENV=prod deploy', 'person'],
    ['make deploy', 'make build', 'approved'],
    ['mvn deploy', 'mvn clean deploy', 'person'],
    ['gradle publish', 'gradle clean publish', 'person'],
    ['gradle publish', './gradlew publish', 'person'],
    ['npm install', 'npm i left-pad', 'person'],
    ['npm install', 'npm test', 'approved'],
    ['pip install', 'uv pip install x', 'person'],
    ['pip', 'uv pip install x', 'person'],
    ['rimraf', 'yarn rimraf dist', 'person'],
    ['rimraf', 'pnpm --filter app rimraf dist', 'person'],
    ['rimraf', 'yarn add rimraf', 'approved'],
    ['rm', 'pnpm rm left-pad', 'approved'],
    ['yarn run deploy', 'yarn deploy', 'person'],
    ['yarn run deploy', 'yarn build', 'approved'],
    ['git push --force', 'git push origin +main', 'person'],
    ['git push --delete', 'git push origin :main', 'person'],
    ['git push --force', 'git push origin main:main', 'approved'],
    ['pip install', 'python -m pip install x', 'person'],
    ['docker rm', 'docker container rm x', 'person'],
    ['docker rm', 'docker container remove x', 'person'],
    ['cat .env', 'cat /home/me/project/.env', 'person'],
    ['cat .env', 'cat < .env', 'person'],
    ['cat .env', 'cat .en*', 'person'],
    ['npm run deploy', 'npm run build $X', 'approved'],
  ])('under a rule for %j, the other spelling %j gives: %s', (prefix, command, expected) =>
    expect(outcome(command, [rule('deny', prefix)], 'approve')).toBe(expected),
  );

  test('a denied command that turns up in another tool, or a call without a command, goes to the person', () => {
    expect(approving(call('spawn_process', { executable: '/bin/rm', arguments: ['x'] }))).toBe('person');
    expect(approving(call('send_process', { session_id: 'p', input: 'rm x\n' }))).toBe('person');
    expect(approving(call('bash', { command: '$X' }))).toBe('person');
    expect(approving(shell('git log', { environment: ['GIT_PAGER=rm'] }))).toBe('person');
    expect(approving(call('execute', { title: 'Clean up' }))).toBe('person');
    expect(approving(call('run_command', 'not JSON'))).toBe('person');
    expect(approving(call('send_process', { session_id: 'p', input: 'print(1\n' }))).toBe('approved');
    expect(approving(call('write_file', { path: 'rm', content: 'rm' }))).toBe('approved');
  });

  test('they win over allow rules, also when they only may apply', () => {
    const both = [rule('allow', undefined), ...rules];
    expect(['ls $X', 'rm x', '$X'].map((command) => outcome(command, both))).toEqual(['approved', 'denied', 'person']);
    expect(outcome('$X', both, 'deny')).toBe('denied');
  });

  test('endless nesting and wrapping end in a question', () => {
    expect(approving(`${'eval '.repeat(5000)}ls`)).toBe('person');
    expect(approving(`${'env -u '.repeat(5000)}ls`)).toBe('person');
    expect(approving(`${'a $('.repeat(5000)}${')'.repeat(5000)}`)).toBe('person');
  });
});

describe('suggestions', () => {
  const suggested = (what, rules = []) => judged(what, rules).suggestedRules;
  const prefixes = (command, rules) => suggested(shell(command), rules).map(({ commandPrefix }) => commandPrefix);

  test('they name each command that no rule covers yet, and once added they cover the call', () => {
    const command = 'git status -s && npm run build:all -- -x | grep error; git status';
    expect(prefixes(command)).toEqual(['git status', 'npm run build:all', 'grep']);
    expect(prefixes(command, [rule('allow', 'git')])).toEqual(['npm run build:all', 'grep']);
    const added = prefixes(command).map((prefix) => rule('allow', prefix));
    expect(outcome(command, added)).toBe('approved');
  });

  test.each([
    'bash x.sh',
    '/usr/bin/python3.12 x.py',
    'env ls',
    'ls | xargs wc',
    'sudo ls',
    'find .',
    'npx tsc',
    'uv run x',
    'uv tool install x',
    'gtimeout 5 ls',
    'sshpass -p x ssh host',
    'nu -c ls',
    'run0 ls',
    'bash-5.2 x.sh',
    'python3.13t x.py',
    'pyenv exec ls',
    'rustup run stable ls',
    'nix develop',
    'git rebase main',
    'git submodule update',
    'docker compose up',
    'git -C x status',
    'rm x',
    'ls > x',
    'git reset --hard',
    'git clean -n',
    'git push',
    'git checkout a',
    'npm publish',
    'npm run deploy',
    'unheard-of x',
    './ls',
    'ls && git push',
  ])('none is made for %j', (command) => expect(prefixes(command)).toEqual([]));

  test('a whole tool is suggested only if it runs nothing and is not reading outside the workspace', () => {
    expect(suggested(call('str_replace_edit', { path: 'a' }))).toEqual([{ tool: 'str_replace_edit' }]);
    for (const name of ['send_process', 'read_text', 'run_command', 'bash', 'read', 'other', 'unheard_of', 'delete'])
      expect(suggested(call(name, {}))).toEqual([]);
  });
});

test.each(['', ' ', 'git *', 'ls; rm', 'ls # x', 'A=1 ls', 'ls $X', 'ls > x', 'ls "', 'ls &', 'export', '""'])(
  'the prefix %j is refused',
  (prefix) => expect(() => rule('allow', prefix)).toThrow(/prefix|person/),
);

test('a command nested too deeply to analyse goes to the person, even in Approve mode', () => {
  const nested = (depth) => `echo '${'('.repeat(depth)}'`;
  expect(outcome(nested(200), [rule('allow', 'echo')])).toBe('approved');
  expect(outcome(nested(201), [rule('allow', 'echo')])).toBe('person');
  expect(outcome(`echo ${'$('.repeat(30_000)}`, [rule('deny', 'rm')], 'approve')).toBe('person');
});
