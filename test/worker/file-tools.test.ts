import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { fieldsOf, prepareBench, startBench, writeFiles } from './support/bench.ts';
import { call, command } from './support/provider.ts';

const edit = (path, old_text, new_text) => call('str_replace_edit', { path, old_text, new_text, context_lines: 1 });
const read = (path, more = {}) => call('read_text', { path, ...more });

test('read_text reads by lines or bytes in each format, within its limit', async () => {
  const bench = await startBench({
    files: { a: 'één\ntwee\ndrie', wide: 'x'.repeat(100_000), raw: Buffer.of(255, 0) },
  });
  const results = await bench.use(
    read('a', { start: 1, count: 1, format: null }),
    read('a', { start: 1, format: 'line_index' }),
    read('a', { count: 1, format: 'byte_range' }),
    read('a', { mode: 'bytes', count: 2, format: 'hex_escaped' }),
    read('wide'),
    read('raw'),
  );
  expect(results.map(fieldsOf)).toMatchObject([
    { text: 'twee\n', total_lines: '3', total_bytes: '15', lines_read: '1', reached_end: 'false' },
    { text: '1 | twee\n2 | drie', reached_end: 'true' },
    { text: '[0, 6) | één\n' },
    { text: '\\xc3\\xa9', display_replaced: 'false' },
    { text: 'x'.repeat(65_536), output_truncated: 'true' },
    { display_replaced: 'true' },
  ]);
  const failures = await bench.use(command('mkfifo pipe'), read('pipe'), read('.'), read('absent'));
  expect(failures.slice(1).map((result) => result.extras.error.message)).toEqual([
    'pipe is not a regular file',
    '. is a directory',
    'absent does not exist',
  ]);
});

test('an edit keeps mode, links, line endings and every byte that it does not touch', async () => {
  const legacy = Buffer.from('caf\xe9\nold\n', 'latin1');
  const files = { 'run.sh': '\uFEFFone\r\ntwo\r\nthree\r\n', mixed: 'a\r\nb\nc\n', legacy };
  const bench = await startBench({ files });
  const at = (name) => join(bench.workspace, name);
  chmodSync(at('run.sh'), 0o751);
  symlinkSync('run.sh', at('link'));

  const [first] = await bench.use(
    edit('link', 'two\nthree', '$& é\n2b\n3'),
    edit('mixed', 'b\n', 'x\r\ny\n'),
    edit('legacy', 'old', 'new'),
  );
  expect(bench.read('run.sh')).toBe('\uFEFFone\r\n$& é\r\n2b\r\n3\r\n');
  expect(statSync(at('run.sh')).mode & 0o777).toBe(0o751);
  expect(lstatSync(at('link')).isSymbolicLink()).toBe(true);
  expect(bench.read('mixed')).toBe('a\r\nx\ny\nc\n');
  expect(readFileSync(at('legacy'), 'latin1')).toBe('caf\xe9\nnew\n');
  expect(fieldsOf(first)).toMatchObject({
    status: 'modified',
    match_line: '2',
    match_byte_column: '1',
    before: '  1 | \uFEFFone\n- 2 | two\n- 3 | three\n',
    after: '  1 | \uFEFFone\n+ 2 | $& é\n+ 3 | 2b\n+ 4 | 3\n',
  });
  expect(readdirSync(bench.workspace).sort()).toEqual(['legacy', 'link', 'mixed', 'run.sh']);
});

test('an edit that matches twice or never changes nothing', async () => {
  const bench = await startBench({ files: { a: 'aaa' } });
  const results = await bench.use(edit('a', 'aa', 'b'), edit('a', 'z', 'b'));
  expect(results.map((result) => result.extras.error.message)).toEqual([
    expect.stringContaining('more than once'),
    expect.stringContaining('does not occur'),
  ]);
  expect(bench.read('a')).toBe('aaa');
});

test('write_file creates folders, and keeps the form of a file that it replaces', async () => {
  const bench = await startBench({ files: { dos: '\uFEFFold\r\n' } });
  chmodSync(join(bench.workspace, 'dos'), 0o640);
  const results = await bench.use(
    call('write_file', { path: 'nieuw/één.txt', content: 'a\n' }),
    call('write_file', { path: 'dos', content: 'b\nc\n' }),
  );
  expect(results.map((result) => fieldsOf(result).status)).toEqual(['created', 'replaced']);
  expect([bench.read('nieuw/één.txt'), bench.read('dos')]).toEqual(['a\n', '\uFEFFb\r\nc\r\n']);
  expect(statSync(join(bench.workspace, 'dos')).mode & 0o777).toBe(0o640);
  expect(bench.hub.confirmations).toHaveLength(2);
});

test('listing and search leave out what Git ignores, and stop at their limits', async () => {
  const bench = await startBench({
    files: {
      '.gitignore': '\uFEFFbuild/\r\n*.log\r\n',
      '.git/config': 'kale',
      'build/out.ts': 'kale',
      'src/.gitignore': '!kept.log',
      'src/a.ts': 'one\r\nKale two\r\n',
      'src/deep/b.ts': 'kale',
      'src/kept.log': 'x\n'.repeat(300),
      'src/lost.log': 'kale',
      'src/image': 'kale\0',
    },
  });
  const results = await bench.use(
    call('list_files', { path: 'src' }),
    call('list_files', { pattern: '*.ts' }),
    call('list_files', { path: 'build' }),
    call('search_text', { pattern: '(?i)kale' }),
    call('search_text', { pattern: 'two$', glob: 'src/*.ts' }),
    call('search_text', { pattern: 'x', path: 'src/kept.log' }),
    call('search_text', { pattern: '(' }),
  );
  expect(results.slice(0, -1).map(fieldsOf)).toMatchObject([
    { files: 'src/.gitignore\nsrc/a.ts\nsrc/deep/b.ts\nsrc/image\nsrc/kept.log\n' },
    { files: 'src/a.ts\nsrc/deep/b.ts\n' },
    { files: 'build/out.ts\n' },
    { matches: 'src/a.ts:2:Kale two\nsrc/deep/b.ts:1:kale\n' },
    { matches: 'src/a.ts:2:Kale two\n' },
    { match_count: '200', output_truncated: 'true' },
  ]);
  expect(results.at(-1).extras.error.message).toMatch(/regular expression/);
  expect(bench.hub.confirmations).toEqual([]);
});

test('reading outside the workspace or in the data directory needs confirmation, whatever links say', async () => {
  const bench = await prepareBench({ files: { 'data/panel.token': 'private', inside: 'open' } });
  const { root, workspace, hub, provider } = bench;
  writeFiles(root, { 'work-other/file': 'private', 'work-other/sub/x': '', outside: 'private' });
  symlinkSync('../outside', join(workspace, 'AGENTS.md'));
  symlinkSync('../work-other/sub', join(workspace, 'door'));
  await bench.start({ SIMPLEX_HUB_DATA_DIR: join(workspace, 'data') });
  hub.decide = (asked) => (asked.name === 'run_command' ? 'approved' : 'denied');

  const results = await bench.use(
    ...['../outside', '../work-other/file', 'AGENTS.md', 'door/x', 'data/panel.token'].map((path) => read(path)),
    call('list_files', { path: 'door' }),
    call('search_text', { pattern: '.', path: 'data' }),
  );
  for (const { query, extras } of results) {
    expect([query.type, query.security, extras.error.stage]).toEqual([
      'read_only',
      'require_confirm',
      'security_check',
    ]);
  }
  const [, relinked, , search] = await bench.use(
    command('ln -s ../outside late'),
    read('late'),
    read('door/../file'),
    call('search_text', { pattern: 'open|priv' }),
  );
  expect(relinked.extras.error.stage).toBe('security_check');
  expect(fieldsOf(search).matches).toBe('inside:1:open\n');
  expect(JSON.stringify(provider.requests.at(-1).body)).not.toContain('private');

  hub.decide = () => 'approved';
  expect((await bench.useOne(read('../outside'))).text).toBe('private');
});

test('a listing that is cut short still shows everything at the top of the folder', async () => {
  const many = Array.from({ length: 1001 }, (_, index) => [`assets/${index}`, '']);
  const files = { ...Object.fromEntries(many), 'src/a.ts': '', 'z.md': '', 'out/x': '', '.gitignore': 'out' };
  const bench = await startBench({ files });
  expect(await bench.useOne(call('list_files'))).toMatchObject({
    output_truncated: 'true',
    top_level: '.gitignore\nassets/\nsrc/\nz.md\n',
  });
});

test('a path that starts with ~ is refused, instead of making a folder of that name', async () => {
  const bench = await startBench();
  const [result] = await bench.use(call('write_file', { path: '~/.profile', content: 'x' }));
  expect(result.extras?.error).toEqual({ stage: 'argument_parse', message: expect.stringContaining('~') });
  expect(bench.hub.confirmations).toEqual([]);
});

test('patterns as models write them find what they mean, or fail, but never come back empty by mistake', async () => {
  const bench = await startBench({ files: { 'app/[id].tsx': 'héllo\n', other: 'a\n\nb\n' } });
  for (const pattern of ['app/[id].tsx', '[id].tsx', 'app', 'app/', `${bench.workspace}/app/*`]) {
    expect([pattern, (await bench.useOne(call('list_files', { pattern }))).files]).toEqual([pattern, 'app/[id].tsx\n']);
  }
  const search = (pattern) => call('search_text', { pattern });
  const [letter, blank, posix] = await bench.use(search('h\\p{L}l'), search('^$'), search('[[:alpha:]]'));
  expect([letter, blank].map((result) => fieldsOf(result).matches)).toEqual(['app/[id].tsx:1:héllo\n', 'other:2:\n']);
  expect(fieldsOf(posix).match_count).toBe('3');
});

test.each(['new/', 'new/.'])('write_file makes no file of %s, which names a folder', async (path) => {
  const [result] = await (await startBench()).use(call('write_file', { path, content: '' }));
  expect(result.extras?.error.message).toContain('not a folder');
});

test('a file with mixed line endings keeps each of them, and a line can be copied with its CR', async () => {
  const mixed = 'a\r\nb\nc\r\nd\n';
  const bench = await startBench({ files: { plain: mixed, exact: mixed, whole: mixed, dos: 'a\r\nb\r\n' } });
  await bench.use(
    edit('plain', 'a\nb\nc\n', 'a\nb\nnew\nc\n'),
    edit('exact', 'b\nc\r\n', 'B\nC\r\n'),
    call('write_file', { path: 'whole', content: 'a\nb\nc\nd\ne\n' }),
    edit('dos', 'a\r', 'A\r'),
  );
  expect(['plain', 'exact', 'whole', 'dos'].map(bench.read)).toEqual([
    'a\r\nb\nnew\nc\r\nd\n',
    'a\r\nB\nC\r\nd\n',
    `${mixed}e\n`,
    'A\r\nb\r\n',
  ]);
});

test('write_file does not write a stand-in over the key or the bytes that it stood for', async () => {
  const key = 'sk-0123456789abcdef';
  const files = { '.env': `KEY=${key}\n`, legacy: Buffer.from('caf\xe9\n', 'latin1'), notes: '' };
  const bench = await startBench({ files, env: { MODEL_API_KEY: key } });
  const write = (path, content) => call('write_file', { path, content });
  const seen = (await bench.use(read('.env'), read('legacy'))).map((result) => fieldsOf(result).text);
  const results = await bench.use(write('.env', seen[0]), write('legacy', seen[1]), write('notes', seen.join('')));
  expect(results.map((result) => result.extras?.error.message)).toEqual([
    expect.stringContaining('holds a key'),
    expect.stringContaining('not UTF-8'),
    undefined,
  ]);
  expect(bench.read('.env')).toBe(files['.env']);
  expect(readFileSync(join(bench.workspace, 'legacy'))).toEqual(files.legacy);
});

test('".." after a link leads where it does for a command', async () => {
  const bench = await startBench({ files: { f: 'outer', 'real/f': 'inner', 'real/sub/x': '' } });
  symlinkSync('real/sub', join(bench.workspace, 'deep'));
  await bench.use(edit('deep/../f', 'er', 'ermost'));
  expect(['f', 'real/f'].map(bench.read)).toEqual(['outer', 'innermost']);
  expect((await bench.useOne(call('list_files', { path: 'deep/..' }))).files).toBe('deep/../f\ndeep/../sub/x\n');
});

test('read_text refuses the lines of a binary file, but not those of a log with a stray NUL', async () => {
  const packed = gzipSync(Array.from({ length: 9000 }, (_, n) => n * n).join());
  const files = { packed, wide: Buffer.from('no mark\n'.repeat(9), 'utf16le'), log: 'started\0\nended\n' };
  const bench = await startBench({ files });
  const [binary, wide, log] = await bench.use(read('packed'), read('wide'), read('log'));
  for (const { extras } of [binary, wide]) expect(extras.error.message).toMatch(/is binary.*hex_escaped/);
  expect(fieldsOf(log).text).toContain('ended');
});

test('links are left out, a large file is searched, and a binary file given by name is refused', async () => {
  const bench = await startBench({ files: { big: `${'line\n'.repeat(1_000_000)}kale\n`, image: 'kale\0' } });
  writeFiles(bench.root, { outside: 'kale' });
  symlinkSync('../outside', join(bench.workspace, 'link'));
  const search = (path) => call('search_text', { pattern: 'kale', path });
  const [list, all, big, image] = await bench.use(call('list_files'), search('.'), search('big'), search('image'));
  expect([list, all, big].map(fieldsOf)).toMatchObject([
    { files: 'big\nimage\n' },
    { matches: 'big:1000001:kale\n' },
    { matches: 'big:1000001:kale\n' },
  ]);
  expect(image.extras.error.message).toContain('binary');
});

// Permissions would not stop root, but a name that is not UTF-8 does. macOS has no such names.
test.runIf(process.platform === 'linux')('a file that cannot be named is counted as skipped', async () => {
  const bench = await startBench();
  const [, list, search] = await bench.use(
    command("mkdir $'d\\xff' && echo kale > $'d\\xff/a'"),
    call('list_files'),
    call('search_text', { pattern: 'kale' }),
  );
  expect([list, search].map(fieldsOf)).toMatchObject([{ files_skipped: '1' }, { files_skipped: '1' }]);
});
