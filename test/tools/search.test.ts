import { execFileSync } from 'node:child_process';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { git } from '../sandbox/support/confined.ts';
import { needs } from '../support/needs.ts';
import { fieldsOf, prepareBench, startBench, writeFiles } from '../worker/support/bench.ts';
import { call } from '../worker/support/provider.ts';

const NAMES = ['a.log', 'keep.log', 'top', 'b.tmp', 'own.bak', 'dot', '#h', 'sp ace', 'é.c', 'A.LOG', '-x', 'local'];
const FOLDERS = ['', 'web/', 'web/gen/', 'web/lib/gen/', 'out/', 'web/out/', 'node_modules/p/', 'docs/x/y/'];

test('listing and search leave out exactly what Git ignores, also from a folder below the root', async () => {
  needs('git');
  const files = {
    ...Object.fromEntries(FOLDERS.flatMap((folder) => NAMES.map((name) => [folder + name, 'kale\n']))),
    '.gitignore': '*.log\n!keep.log\n/top\nweb/gen/\nout/\n!out/keep.log\n\\#h\ndocs/**/é.c\nsp\\ ace  \n',
    'web/.gitignore': '!a.log\n/b.tmp\n',
    '.ignore': 'dot\n',
  };
  const bench = await prepareBench({ files });
  git(bench.workspace, 'init', '-q');
  writeFiles(bench.root, {
    '.gitignore': '*\n',
    'home/.config/git/ignore': '*.bak\n',
    'work/.git/info/exclude': '/web/local\n',
  });
  await bench.start({ HOME: join(bench.root, 'home'), XDG_CONFIG_HOME: '' });
  const ownIgnores = `core.excludesFile=${bench.root}/home/.config/git/ignore`;
  for (const path of ['.', 'web', 'web/lib']) {
    const listed = git(bench.workspace, '-c', ownIgnores, 'ls-files', '-oz', '--exclude-standard', path);
    const expected = listed.split('\0').filter(Boolean).sort();
    const [list, found] = await bench.use(call('list_files', { path }), call('search_text', { pattern: '.', path }));
    expect(fieldsOf(list).files.trimEnd().split('\n')).toEqual(expected);
    expect([...new Set(fieldsOf(found).matches.match(/^[^:\n]+/gm))]).toEqual(expected);
  }
  const logs = await bench.useOne(call('search_text', { pattern: 'kale', path: 'docs', glob: '*.log' }));
  expect(logs.matches).toBe('docs/x/y/keep.log:1:kale\n');
});

test('a folder that is asked for is shown, though Git ignores all that is in it', async () => {
  const bench = await startBench({ files: { '.gitignore': 'logs/*\n', 'logs/a': 'kale\n' } });
  const results = await bench.use(
    call('list_files', { path: 'logs' }),
    call('search_text', { pattern: 'kale', path: 'logs' }),
  );
  expect(results.map(fieldsOf)).toMatchObject([
    { files: 'logs/a\n', hint: 'Git ignores these files.' },
    { match_count: '1' },
  ]);
});

test('patterns that make a backtracking engine explode get an answer, and a long line is shown at its match', async () => {
  const files = { 'bundle.js': `${'fetch(é);'.repeat(36_000)}needle\n${'a'.repeat(100)}!\n`, 'b.ts': 'fetch(token)\n' };
  const bench = await startBench({ files });
  const search = (pattern) => call('search_text', { pattern });
  const results = await bench.use(
    search('.*fetch.*token'),
    search('^(a+)+$'),
    search('needle'),
    search('(?<=\\()token'),
  );
  expect(results.map((result) => fieldsOf(result).matches)).toEqual([
    'b.ts:1:fetch(token)\n',
    '',
    expect.stringMatching(/^bundle\.js:1:….{60,80}needle\n$/),
    'b.ts:1:fetch(token)\n',
  ]);
});

test('a search leaves out what a rule denies, whatever the name', async () => {
  const bench = await startBench({ files: { 'a [1]/secret': 'kale', 'b.env': 'kale', open: 'kale' } });
  bench.hub.signal('policy', { watched_tools: [], unreadable: ['a [1]', 'b.env'], unwritable: [] });
  const results = await bench.use(call('list_files'), call('search_text', { pattern: 'kale' }));
  expect(results.map(fieldsOf)).toMatchObject([{ files: 'open\n' }, { matches: 'open:1:kale\n' }]);
});

test('a search that is stuck ends with its run', async () => {
  const bench = await startBench({ script: [call('search_text', { pattern: 'x' })], files: { a: 'x' } });
  const pipe = join(bench.workspace, '.gitignore');
  execFileSync('mkfifo', [pipe]);
  const run = bench.hub.run();
  // This resolves once the search has the other end open, from which it then never reads an end.
  await using _writer = await open(pipe, 'w');
  bench.hub.cancel();
  expect((await run).status).toBe('cancelled');
});
