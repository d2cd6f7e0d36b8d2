import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { describeRule } from '../../protocol/approvals.ts';
import { tempDir } from '../support/temp.ts';
import { accessOf, bare, call, judged, pathFact, rule, sandboxed, shell, silent, WORKSPACE } from './policy-support.ts';

const full = (prefix, tool = 'run_command') => rule('allow', prefix, tool, { access: 'full' });
const forPath = (effect, tool, pathPrefix, more = {}) => rule(effect, undefined, tool, { pathPrefix, ...more });
const forHost = (effect, host) => rule(effect, undefined, 'network', { host });
const connect = (host, port = 443, address = null) =>
  call('network', { host, port, private_address: address, command: 'curl x' });
const escaping = shell('npm test', { full_access: 'it needs the display' });
const unconfinable = sandboxed({ confinable: false });

describe('modes', () => {
  test('Auto runs confined what can be confined, and Approve gives full access', () => {
    expect(accessOf('rm -rf $X', [], 'auto')).toBe('confined');
    expect(accessOf('ls', [], 'approve')).toBe('full');
    expect(accessOf('ls', [], 'auto', unconfinable)).toBe('person');
    expect(accessOf(connect('example.com'), [], 'auto')).toBe('person');
    expect(judged('ls', [], 'ask')).toMatchObject({ autoWouldCover: true });
  });

  test('without a sandbox Auto approves nothing, and the prompt says why', () => {
    const write = call('write_file', { path: 'a' });
    for (const site of [bare({ confinable: true, paths: [pathFact('a')] }), silent()]) {
      const whyAsked = expect.stringContaining('bubblewrap');
      expect(judged(write, [], 'auto', site)).toMatchObject({ whyAsked, autoWouldCover: false });
    }
  });

  test('full_access goes to a person in Auto mode, and elsewhere only a full rule covers it', () => {
    expect(accessOf(escaping, [full('npm test')], 'auto', unconfinable)).toBe('person');
    expect(accessOf(escaping, [full('npm test')], 'ask', unconfinable)).toBe('full');
    for (const site of [unconfinable, sandboxed(), bare()]) {
      expect(accessOf(escaping, [rule('allow', 'npm test'), rule('allow')], 'ask', site)).toBe('person');
      expect(judged(escaping, [], 'ask', site).suggestedRules).toEqual([]);
    }
  });
});

describe('allow rules with a sandbox', () => {
  test('a call has full access only if full rules cover all of it', () => {
    const rules = [rule('allow', 'ls'), full('git push')];
    const commands = ['ls', 'git push', 'git push && ls'];
    expect(commands.map((command) => accessOf(command, rules))).toEqual(['confined', 'full', 'confined']);
    expect(accessOf('ls', rules, 'ask', unconfinable)).toBe('person');
  });

  test('input goes only to a process that is confined', () => {
    const input = call('send_process', { input: 'y\n' });
    const rules = [rule('allow', undefined, 'send_process')];
    const sites = [sandboxed(), unconfinable, silent()];
    expect(sites.map((site) => accessOf(input, rules, 'ask', site))).toEqual(['confined', 'person', 'person']);
  });
});

test.each([
  ['a sandbox', sandboxed(), 'confined'],
  ['no sandbox', bare(), 'full'],
  ['no facts', silent(), 'full'],
])('with %s, going to the workspace needs no rule', (_, site, access) => {
  const answer = (what) => accessOf(what, [rule('allow', 'git status')], 'ask', site);
  expect(answer(`cd ${WORKSPACE} && git status`)).toBe(access);
  for (const directory of [WORKSPACE, `${WORKSPACE}/`, '.']) {
    expect(answer(shell('git status', { working_directory: directory }))).toBe(access);
  }
  expect(answer('cd sub && git status')).toBe(access === 'confined' ? access : 'person');
  for (const away of ['/tmp', '..', '-', '~', '']) expect(answer(`cd ${away} && git status`)).toBe('person');
});

describe.each([
  ['no sandbox', bare()],
  ['no facts', silent()],
])('allow rules with %s', (_, site) => {
  const prefixes = ['cat', 'ls', 'grep', 'git diff', 'git grep', 'npm test', 'make', 'python3 -m pytest', 'sh', 'cd'];
  const rules = prefixes.map((prefix) => rule('allow', prefix));

  test.each([
    'cat README.md',
    `cat ${WORKSPACE}/src/a.ts`,
    'ls -la | grep -c x',
    'git diff --cached --stat HEAD~1',
    'git grep -n -e word',
    'npm test -- --run',
    'python3 -m pytest -x',
  ])('%j is covered, and is recorded as running with full access', (command) =>
    expect(accessOf(command, rules, 'ask', site)).toBe('full'),
  );

  test.each([
    'cat /made-up/data/panel.token',
    'cat ~/.simplex/hub/keys.json',
    'cat .simplex/hub/sessions/a/state.json',
    'cat ../x',
    'cat .s*/*/*',
    'grep -f/etc/x a',
    'grep -R x',
    'git diff --cached --output=../outside.txt',
    'git diff --outp=inside.txt',
    'git diff --no-index a b',
    "git grep -O'touch x' x",
    'git grep -nOtouch x',
    'git grep --open=touch x',
    'npm test --script-shell=./x',
    'make SHELL=./x',
    'sh -c id',
    'cd sub && cat a',
  ])('%j goes to the person, with no rule on offer', (command) => {
    expect(accessOf(command, rules, 'ask', site)).toBe('person');
    expect(accessOf(command, [rule('allow')], 'ask', site)).toBe('person');
    expect(judged(command, [], 'ask', site).suggestedRules).toEqual([]);
  });

  test('a workspace that holds the hub’s secrets is not searched, and they are not read', () => {
    const holding = { ...site, secrets: [`${WORKSPACE}/my.jsonc`] };
    for (const command of ['cat my.jsonc', 'grep -rn KEY', 'git grep KEY']) {
      expect(accessOf(command, rules, 'ask', holding)).toBe('person');
    }
    expect(accessOf('cat other.jsonc', rules, 'ask', holding)).toBe('full');
  });

  test('what runs the project’s code is not suggested', () => {
    expect(judged('npm test', [], 'ask', site).suggestedRules).toEqual([]);
    expect(judged('git diff', [], 'ask', site).suggestedRules).toHaveLength(1);
  });
});

test('with no sandbox, a link that the worker reports as leaving the workspace is not covered', () => {
  const site = bare({ paths: [pathFact('link', '/made-up/data/keys.json')] });
  expect(accessOf('cat link', [rule('allow', 'cat')], 'ask', site)).toBe('person');
});

test('with no facts, a link on the hub’s own disk and a worker’s private working directory count against a call', () => {
  const [workspace, data] = [tempDir(), tempDir()];
  symlinkSync(join(data, 'x'), join(workspace, 'link'));
  mkdirSync(join(data, 'config'));
  const rules = [rule('allow', 'cat'), rule('allow', 'echo')];
  const site = silent({ workspaces: [workspace], secrets: [data] });
  expect(accessOf('cat link', rules, 'ask', site)).toBe('person');
  const stray = { ...site, strayDirectory: data };
  const commands = ['cat config/config.yaml', 'echo hello', `cat ${workspace}/a`];
  expect(commands.map((command) => accessOf(command, rules, 'ask', stray))).toEqual(['person', 'full', 'full']);
  expect(accessOf(`cd ${workspace} && cat link`, rules, 'ask', stray)).toBe('person');
});

describe('file rules', () => {
  const touching = (path, real = undefined, more = {}) => sandboxed({ paths: [pathFact(path, real)], ...more });
  const file = (tool, path) => call(tool, { path });

  test('they cover only what a confined call may touch', () => {
    const rules = [rule('allow', undefined, 'write_file')];
    const answer = (path, site) => accessOf(file('write_file', path), rules, 'ask', site);
    expect([answer('a', touching('a')), answer('a', silent())]).toEqual(['confined', 'full']);
    for (const path of ['/made-up/data/hub.config.jsonc', '../x', '.git/hooks/pre-commit', '.simplex/x']) {
      expect(answer(path, touching(path, undefined, { confinable: false }))).toBe('person');
      expect(answer(path, silent())).toBe('person');
      expect(judged(file('write_file', path), [], 'ask', silent()).suggestedRules).toEqual([]);
    }
    expect(answer('HEAD', bare({ confinable: true, paths: [pathFact('HEAD')] }))).toBe('person');
  });

  test('an allowance for a folder takes in the other editing tools, and only what really lies there', () => {
    const rules = [forPath('allow', 'write_file', './src/')];
    const answer = (tool, path, real) => accessOf(file(tool, path), rules, 'ask', touching(path, real));
    expect(answer('str_replace_edit', 'src/a.ts')).toBe('confined');
    for (const path of ['src2/a', 'SRC/a', 'src/../a']) expect(answer('write_file', path)).toBe('person');
    expect(answer('write_file', 'src/link', `${WORKSPACE}/package.json`)).toBe('person');
    expect(answer('delete', 'src/a')).toBe('person');
    const edit = call('edit', { filePath: 'src/a', diffs: [{ path: 'b' }] });
    expect(accessOf(edit, rules, 'ask', silent())).toBe('person');
  });

  const secret = [forPath('deny', 'read_text', '.env')];

  test('a path denied for reading is denied to every file tool, however it is spelt', () => {
    const answer = (tool, path, real) => accessOf(file(tool, path), secret, 'approve', touching(path, real));
    for (const tool of ['read_text', 'search_text', 'modality_assist', 'str_replace_edit', 'read']) {
      for (const path of ['.env', './.ENV', `${WORKSPACE}/a/../.env`]) expect(answer(tool, path)).toBe('denied');
    }
    expect(answer('read_text', 'link', `${WORKSPACE}/.env`)).toBe('denied');
    expect(answer('read_text', '.env', '/elsewhere/env')).toBe('denied');
    expect(answer('read_text', '.env.example')).toBe('full');
    expect(accessOf(call('search', {}), secret, 'approve', silent())).toBe('person');
    expect(describeRule(secret[0].rule)).toContain('reading and editing at or under ".env" in the workspace');
  });

  test.each(['cat .env', 'wc <.env', 'cd a; cat ../.e"n"v', 'cat .e*', 'node --env-file=.env a', 'grep -r KEY', '$X'])(
    'in Approve mode, %j goes to the person',
    (command) => expect(judged(command, secret, 'approve').caution).toContain('.env'),
  );

  test('confinement keeps the rest from a denied path, so Auto mode need not ask', () => {
    const rules = [...secret, forPath('deny', 'write_file', 'vendor')];
    for (const command of ['grep -r KEY', 'rm -r vendor']) expect(accessOf(command, rules, 'auto')).toBe('confined');
    expect(accessOf('cat .env', rules, 'auto')).toBe('person');
    expect(accessOf('rm -r vendor', rules, 'approve')).toBe('person');
    expect(accessOf('ls vendor *.ts', rules, 'approve')).toBe('full');
  });

  test('a routine call passes in any mode, unless a rule denies it or the worker reports a hidden path', () => {
    const routine = (fact) => sandboxed({ routine: true, paths: [fact] });
    expect(judged(file('read_text', 'a'), secret, 'deny', routine(pathFact('a')))).toEqual({ pass: 'confined' });
    expect(accessOf(file('read_text', '.env'), secret, 'deny', routine(pathFact('.env')))).toBe('denied');
    const hidden = routine(pathFact('b', undefined, 'a rule denies it'));
    expect(accessOf(file('read_text', 'b'), secret, 'approve', hidden)).toBe('person');
  });
});

describe('host rules', () => {
  test.each([
    ['Example.COM.', connect('example.com', 8080), 'confined'],
    ['example.com', connect('a.example.com'), 'person'],
    ['example.com:443', connect('example.com', 80), 'person'],
    ['*.example.com', connect('a.b.example.com'), 'confined'],
    ['*.example.com', connect('badexample.com'), 'person'],
    ['bücher.example', connect('xn--bcher-kva.example'), 'confined'],
    ['example.com', connect('example.com', 443, '10.0.0.5'), 'person'],
    [undefined, connect('example.com', 443, '10.0.0.5'), 'person'],
    ['10.0.0.5:443', connect('example.com', 443, '10.0.0.5'), 'confined'],
    ['localhost:3000', connect('localhost', 3000, '127.0.0.1'), 'confined'],
    ['localhost:3000', connect('host.simplex.internal', 3000, '127.0.0.1'), 'confined'],
    ['host.simplex.internal', connect('host.simplex.internal', 3000, '127.0.0.1'), 'confined'],
    ['[0::1]:80', connect('::1', 80, '::1'), 'confined'],
  ])('an allowance for %j (%#)', (host, what, access) => expect(accessOf(what, [forHost('allow', host)])).toBe(access));

  test('a denial holds for a name and its address, and an unconfined command that names the host is asked about', () => {
    const rules = [forHost('deny', '*.example.com'), forHost('deny', '10.0.0.5')];
    expect(accessOf(connect('a.example.com', 1, '10.0.0.9'), rules, 'approve')).toBe('denied');
    expect(accessOf(connect('other.test', 1, '10.0.0.5'), rules, 'approve')).toBe('denied');
    expect(accessOf('curl https://a.example.com/x', rules, 'approve')).toBe('person');
    expect(accessOf('curl https://a.example.com/x', rules, 'auto')).toBe('confined');
  });

  test('the suggestion names the port, and a private address as such', () => {
    const hosts = (what) => judged(what, []).suggestedRules.map(({ host }) => host);
    expect(hosts(connect('example.com'))).toEqual(['example.com:443']);
    expect(hosts(connect('example.com', 80, '10.0.0.5'))).toEqual(['10.0.0.5:80']);
    expect(hosts(connect('example.com', 80, 'fe80::1'))).toEqual([]);
  });
});

test.each([
  [{ tool: 'run_comand' }, 'the nearest is run_command'],
  [{ tool: 'run_comand', customTool: true }, 'the nearest is run_command'],
  [{ tool: 'deploy_site' }, 'customTool'],
  [{ tool: 'plan', commandPrefix: 'ls' }, 'runs no command'],
  [{ tool: 'run_command', pathPrefix: 'src' }, 'takes no path'],
  [{ tool: 'read_text', pathPrefix: '*.pem' }, 'no wildcard'],
  [{ tool: 'read_text', pathPrefix: '~/.ssh' }, 'in full'],
  [{ tool: 'read_text', pathPrefix: '../x' }, 'without ".."'],
  [{ tool: 'run_command', host: 'example.com' }, 'takes no host'],
  [{ tool: 'network', host: 'https://example.com' }, 'not a host'],
  [{ tool: 'network', host: 'example.com:70000' }, 'not a host'],
  [{ tool: 'run_command', access: 'full' }, 'no access'],
  [{ tool: 'run_command', workspace: 'project' }, 'absolute'],
])('the deny rule %j is refused', (fields, advice) => {
  expect(() => rule('deny', undefined, undefined, fields)).toThrow(advice);
});

test('other agents’ tools, and a worker’s own, can be named', () => {
  for (const fields of [{ tool: 'other.todo' }, { tool: 'mcp__a__b' }, { tool: 'deploy_site', customTool: true }]) {
    expect(accessOf(call(fields.tool, {}), [rule('deny', undefined, undefined, fields)], 'approve')).toBe('denied');
  }
});
