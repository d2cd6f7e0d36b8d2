import { appendFileSync, linkSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { describeNearMiss } from '../../src/worker/tools/near-miss.ts';
import { fieldsOf, startBench } from '../worker/support/bench.ts';
import { call, command } from '../worker/support/provider.ts';

const read = (path) => call('read_text', { path });
const write = (path, content) => call('write_file', { path, content });
const edit = (path, old_text, new_text) => call('str_replace_edit', { path, old_text, new_text });
const errorsOf = (results) => results.map((result) => result.extras?.error?.message);
const bytesOf = (bench, name) => readFileSync(join(bench.workspace, name));

test("write_file keeps a line that the user added after the agent's read, also across a restart and an edit", async () => {
  const bench = await startBench({ files: { a: 'one\n' } });
  await bench.use(read('a'));
  await bench.restart();
  appendFileSync(join(bench.workspace, 'a'), 'mine\n');
  const stale = expect.stringContaining('read it with read_text');
  expect(errorsOf(await bench.use(write('a', 'x\n'), edit('a', 'one', 'two'), write('a', 'x\n')))).toEqual([
    stale,
    undefined,
    stale,
  ]);
  expect(bench.read('a')).toBe('two\nmine\n');
  await bench.use(read('a'), edit('a', 'two', 'three'), write('a', 'x\n'), write('a', 'y\n'));
  expect(bench.read('a')).toBe('y\n');
});

test('write_file keeps an edit of a file that the agent saw through a command, and replaces one that nobody touched', async () => {
  const bench = await startBench({ files: { a: 'one\n', b: 'one\n' } });
  await bench.use(command('cat a b'));
  await bench.restart();
  appendFileSync(join(bench.workspace, 'a'), 'mine\n');
  const results = await bench.use(write('a', 'x\n'), write('b', 'x\n'));
  expect(errorsOf(results)).toEqual([expect.stringContaining('has changed since'), undefined]);
  expect([bench.read('a'), bench.read('b')]).toEqual(['one\nmine\n', 'x\n']);
  await bench.use(read('a'), write('a', 'x\n'));
  expect(bench.read('a')).toBe('x\n');
});

test('a file that changes while its overwrite waits for approval is asked about again', async () => {
  const bench = await startBench({ files: { a: 'one\n' } });
  bench.hub.decide = () => {
    if (bench.read('a').includes('mine')) return 'denied';
    appendFileSync(join(bench.workspace, 'a'), 'mine\n');
    return 'approved';
  };
  await bench.use(write('a', 'x\n'));
  expect(bench.hub.confirmations.map(({ facts }) => facts.before)).toEqual(['one\n', 'one\nmine\n']);
  expect(bench.read('a')).toBe('one\nmine\n');
});

test('a write that would mix or change encodings, or divide a character, is refused', async () => {
  const files = {
    latin: Buffer.from('caf\xe9 tea\n', 'latin1'),
    sjis: Buffer.of(0x95, 0x5c, 10),
    bare: Buffer.from('a\n', 'utf16le'),
  };
  const bench = await startBench({ files });
  const results = await bench.use(
    edit('latin', 'tea', 'thé'),
    write('latin', 'thé\n'),
    edit('sjis', '\\', '/'),
    write('bare', 'b'),
  );
  expect(errorsOf(results)).toEqual([
    expect.stringContaining('only ASCII'),
    expect.stringContaining('change its encoding'),
    expect.stringContaining('middle of a character'),
    expect.stringContaining('UTF-16'),
  ]);
  for (const [name, bytes] of Object.entries(files)) expect(bytesOf(bench, name)).toEqual(bytes);
});

test.each([
  ['little', (text) => Buffer.from(`\uFEFF${text}`, 'utf16le')],
  ['big', (text) => Buffer.from(`\uFEFF${text}`, 'utf16le').swap16()],
])('%s-endian UTF-16 is read, searched, edited and replaced as UTF-16', async (_, wide) => {
  const bench = await startBench({ files: { a: wide('één\r\ntea\r\n') } });
  const [seen, found] = await bench.use(
    read('a'),
    call('search_text', { pattern: '^één|tea' }),
    edit('a', 'tea', 'thé 🍵'),
  );
  expect(fieldsOf(seen)).toMatchObject({ text: '\uFEFFéén\r\ntea\r\n', encoding: expect.stringContaining('UTF-16') });
  expect(fieldsOf(found).matches).toBe('a:1:één\na:2:tea\n');
  expect(bytesOf(bench, 'a')).toEqual(wide('één\r\nthé 🍵\r\n'));
  await bench.use(write('a', 'ü\n'));
  expect(bytesOf(bench, 'a')).toEqual(wide('ü\r\n'));
});

test('an edit of a hard-linked file says that the other name keeps the old text', async () => {
  const bench = await startBench({ files: { a: 'old' } });
  linkSync(join(bench.workspace, 'a'), join(bench.workspace, 'b'));
  expect((await bench.useOne(edit('a', 'old', 'new'))).warning).toContain('others keep the old text');
  expect([bench.read('a'), bench.read('b')]).toEqual(['new', 'old']);
});

test('a miss by a look-alike character says so, in a text and in a name', async () => {
  const bench = await startBench({ files: { a: '12 g\nweighs 12\u00A0kg\n', 'Shot 9\u202FAM.png': '' } });
  expect(errorsOf(await bench.use(edit('a', '12 kg', 'x'), read('Shot 9 AM.png')))).toEqual([
    expect.stringContaining('line 2, column 10, where the file has a no-break space (U+00A0) and old_text has a space'),
    expect.stringContaining('Shot 9⟨U+202F⟩AM.png'),
  ]);
});

test.each([
  ['x\nit’s\n', "it's", /line 2, column 3, .*U\+2019.*U\+0027/],
  ['cafe\u0301 noir', 'café noir', /column 4, .*"e".*"é"/],
  ['a\u200Bb', 'ab', /zero-width space/],
  ['if (a) {\n\tb();\n}', '    b();', /line 2, column 1, .*a tab.*a space/],
  ['a \nb', 'a\nb', /a space.*a line break/],
  ['pаss', 'pass', /U\+0430/],
  [`${'é x'.repeat(500)}\n1–2`, '1-2', /line 2, column 2, .*U\+2013/],
  ['const total = sum(a, b);', 'const total = sum(a, c);', /column 22, .*"b".*"c"/],
])('near miss %#: the place and the character are named', (file, wanted, said) => {
  expect(describeNearMiss(file, wanted)).toMatch(said);
});

test('the temporary file of an edit that a kill cut short is gone at the next start', async () => {
  const bench = await startBench({ files: { big: `old\n${'x'.repeat(48 * 1024 * 1024)}` } });
  bench.provider.script.push(edit('big', 'old', 'new'));
  bench.hub.send('go');
  const isStaged = () => readdirSync(bench.workspace).length > 1;
  while (!isStaged() && !bench.hub.events.some(({ event }) => event === 'run_finished')) await setImmediate();
  await bench.worker[Symbol.asyncDispose]();
  expect(readdirSync(bench.workspace)).toHaveLength(2);
  await bench.start();
  expect(readdirSync(bench.workspace)).toEqual(['big']);
  expect(bench.read('big').slice(0, 4)).toBe('old\n');
});
