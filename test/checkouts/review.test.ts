import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startHub } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { folder, repository, task } from './support.ts';

const LINES = Array.from({ length: 40 }, (_, line) => `line ${line}\n`).join('');
const picture = (byte) => Buffer.from([0x89, 0x50, 0x4e, 0x47, 0, byte]);

test.for([{ checkout: true }, {}])(
  'every kind of change is listed and shown rightly, while the worker sleeps: %j',
  async (spec) => {
    await using hub = await startHub();
    const files = {
      'old.txt': LINES,
      'gone.txt': 'bye',
      'run.sh': 'x\n',
      'dos.txt': 'a\r\nb\r\n',
      'p.png': picture(1),
    };
    const one = await task(hub, 'one', repository({ ...files, 'was-file': 'text\n' }), spec);
    await one.run('mv old.txt "新 name.txt"; echo end >> 新*; rm gone.txt; chmod +x run.sh; ln -sf run.sh was-file');
    await hub.api.session.stop.mutate({ id: 'one' });
    const odd = [':(glob)*', '-rf', 'tab\tand\nbreak "q"'];
    one.files.write({
      'dos.txt': 'a\r\nc\r\n',
      'p.png': picture(2),
      ...Object.fromEntries(odd.map((name) => [name, name])),
    });

    const list = await one.list({ from: 'base' });
    const file = (path) => list.files.find((each) => each.path === path);
    const lines = async (path) => (await one.diff(path, list)).hunks.flatMap((hunk) => hunk.lines);
    expect(list.files).toHaveLength(9);
    expect(file('新 name.txt')).toMatchObject({ status: 'renamed', oldPath: 'old.txt', added: 1, removed: 0 });
    expect((await one.diff('新 name.txt')).hunks).toEqual([
      { oldStart: 38, newStart: 38, lines: [' line 37', ' line 38', ' line 39', '+end'] },
    ]);
    expect(await lines('gone.txt')).toEqual(['-bye', '\\ No newline at end of file']);
    expect(file('run.sh')).toMatchObject({ status: 'modified', oldMode: '100644', newMode: '100755', added: 0 });
    expect([file('was-file').newMode, (await lines('was-file'))[1]]).toEqual(['120000', '+run.sh']);
    expect(await lines('dos.txt')).toEqual([' a\r', '-b\r', '+c\r']);
    const [before, after] = [1, 2].map((byte) => picture(byte).toString('base64'));
    expect(await one.diff('p.png')).toMatchObject({ binary: true, image: { mediaType: 'image/png', before, after } });
    for (const name of odd) expect((await lines(name))[0]).toBe(`+${name.split('\n')[0]}`);
    await expect(one.diff('../x')).rejects.toThrow(/not among the changes/);
    expect((await hub.session('one')).status).toBe('stopped');
  },
);

test('each run has a checkpoint on either side, and a look that finds nothing new adds none', async () => {
  await using hub = await startHub();
  const one = await task(hub, 'one', repository());
  const requests = [await one.begin('echo 1 > b.txt'), await one.begin('echo 2 > c.txt')];
  const [first, second] = [await one.finish(requests[0]), await one.finish(requests[1])];
  expect([await one.changed(first), await one.changed(second)]).toEqual([['added b.txt'], ['added c.txt']]);
  await one.list();
  const runs = await Promise.all(requests.map(async (id) => (await one.request(id)).runId));
  const around = runs.flatMap((runId) => [
    ['before-run', runId],
    ['after-run', runId],
  ]);
  expect((await one.checkpoints()).map(({ reason, runId }) => [reason, runId])).toEqual([['review', null], ...around]);
});

test("in place, checkpoints leave the repository's git directory as it was, and outlast its objects", async () => {
  await using hub = await startHub();
  const repo = repository();
  repo.write({ 'a.txt': 'unsaved\n' });
  const contents = () =>
    readdirSync(join(repo.path, '.git'), { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => [name, readFileSync(join(parentPath, name))]);
  const before = contents();
  const one = await task(hub, 'one', repo, {});
  await one.run('echo 1 > b.txt');
  expect(contents()).toEqual(before);
  await one.run('rm -rf .git');
  await one.run('echo 2 > a.txt');
  expect((await one.diff('a.txt')).hunks[0].lines).toEqual(['-unsaved', '+2']);
});

test('a session outside any repository has no checkpoints, and nothing is made for it', async () => {
  await using hub = await startHub();
  const one = await task(hub, 'one', folder(tempDir()), {});
  await one.inState(await one.begin('touch x'), 'finished');
  expect([await one.checkpoints(), (await hub.session('one')).changes, await one.notices()]).toEqual([[], null, []]);
  await expect(one.list()).rejects.toThrow(/works in no git repository/);
  expect(readdirSync(hub.dataDir)).not.toContain('checkpoints');
});

test('an ignored file counts exactly while git tracks it', async () => {
  await using hub = await startHub();
  const one = await task(hub, 'one', repository({ '.gitignore': '*.log\n' }));
  await one.run('mkdir deps; echo 1 > deps/x; echo 2 > a.log; echo 3 > b.log; git add -f a.log; git commit -qm Forced');
  expect(await one.changed()).toEqual(['added a.log', 'added deps/x']);
  await one.run('echo deps >> .gitignore');
  expect(await one.changed()).toEqual(['modified .gitignore', 'added a.log']);
});

test('line endings that .gitattributes converts are no change', async () => {
  await using hub = await startHub();
  const one = await task(hub, 'one', repository({ '.gitattributes': '*.bat text eol=crlf\n', 'a.bat': 'a\r\nb\r\n' }));
  expect([one.files.read('a.bat'), await one.changed()]).toEqual(['a\r\nb\r\n', []]);
  one.files.write({ 'a.bat': 'a\r\nb\r\nc\r\n' });
  expect((await one.list()).files).toMatchObject([{ added: 1, removed: 0 }]);
});

test('2,000 changed files are all listed, and a huge diff is cut and says so', async () => {
  await using hub = await startHub();
  const one = await task(hub, 'one', repository());
  one.files.write(Object.fromEntries(Array.from({ length: 1999 }, (_, n) => [`d${n % 50}/${n}.txt`, `${n}\n`])));
  one.files.write({ 'a.txt': LINES.repeat(10_000) });
  const list = await one.list();
  expect([list.files.length, list.truncated, (await one.diff('a.txt', list)).truncated]).toEqual([2000, false, true]);
});
