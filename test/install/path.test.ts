import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { withPathBlock } from '../../src/install/bashrc.ts';
import { progressLine } from '../../src/install/reporter.ts';
import { lockFile } from '../../src/system/flock.ts';
import { BINARY } from '../support/binary.ts';
import { installedWorld, installerWorld, snapshot } from './support.ts';

const BEGIN = '# >>> simplex-hub managed worker PATH >>>';
const END = '# <<< simplex-hub managed worker PATH <<<';
const blockFor = (bin) => `${BEGIN}\nexport PATH='${bin}':"$PATH"\n${END}\n`;
const NEW = blockFor('/new');
const OLD = blockFor('/old');

describe('the managed block', () => {
  test.each([
    ['is the whole of an empty file', '', NEW],
    ['is appended', 'a\n', `a\n${NEW}`],
    ['starts on its own line', 'a', `a\n${NEW}`],
    ['is replaced in place, and later copies go', `a\n${OLD}b\n${OLD}c`, `a\n${NEW}b\nc`],
    ['uses LF while other lines keep CRLF', `a\n${OLD}b\n`.replaceAll('\n', '\r\n'), `a\r\n${NEW}b\r\n`],
    ['may end the file without a newline', OLD.trimEnd(), NEW],
    ['may follow a byte order mark', `\uFEFF${OLD}é\n`, `\uFEFF${NEW}é\n`],
  ])('%s', (_name, before, after) => {
    expect(withPathBlock(before, '/new', '.bashrc')).toBe(after);
    expect(withPathBlock(after, '/new', '.bashrc')).toBe(after);
  });

  test.each([
    ['nested', `${BEGIN}\n${OLD}`, ':2: a managed block starts inside'],
    ['unopened', `a\n${END}\n`, ':2: a managed block ends without'],
    ['unclosed', `a\n${BEGIN}\nb\n`, ':2: a managed block never ends'],
    ['mid-line', `echo ${BEGIN}\n`, ":1: a managed block's marker shares"],
  ])('is refused by line when a marker is %s', (_name, text, message) => {
    expect(() => withPathBlock(text, '/new', '.bashrc')).toThrow(`.bashrc${message}`);
  });
});

describe('--update-path', () => {
  test('writes a private .bashrc with which Bash finds a worker in an awkward directory', async () => {
    const world = await installerWorld();
    world.publish('1.0.0');
    const directory = join(world.home, `it's $(here) $& "é"`);
    expect(await world.install(['--update-path', '--directory', directory])).toMatchObject({ code: 0 });
    const bashrc = join(world.home, '.bashrc');
    expect(fs.statSync(bashrc).mode & 0o777).toBe(0o600);
    const found = execFileSync('bash', ['-c', '. "$0"; command -v simplex', bashrc], { encoding: 'utf8' });
    expect(found).toBe(`${directory}/bin/simplex\n`);
  });

  test('works for a current worker, keeps the mode, and writes only on a change', async () => {
    const world = await installedWorld();
    const bashrc = join(world.home, '.bashrc');
    fs.writeFileSync(bashrc, '\uFEFFalias é=ls\r\n');
    fs.chmodSync(bashrc, 0o664);
    await world.install(['--update-path']);
    expect(fs.readFileSync(bashrc, 'utf8')).toBe(`\uFEFFalias é=ls\r\n${blockFor(`${world.destination}/bin`)}`);
    const { ino, mode } = fs.statSync(bashrc);
    expect(mode & 0o777).toBe(0o664);
    expect(await world.install(['--update-path'])).toMatchObject({ code: 0 });
    expect(fs.statSync(bashrc).ino).toBe(ino);
  });

  test.each([
    ['a symlink', (path) => fs.symlinkSync('dotfiles/bashrc', path), 'symbolic link'],
    ['a directory', (path) => fs.mkdirSync(path), 'not a regular file'],
    ['huge', (path) => fs.writeFileSync(path, '#'.repeat(4 * 2 ** 20 + 1)), 'larger than 4 MiB'],
    ['Latin-1', (path) => fs.writeFileSync(path, '# é\n', 'latin1'), 'not UTF-8'],
    ['malformed', (path) => fs.writeFileSync(path, `${BEGIN}\n`), '.bashrc:1:'],
  ])('leaves a .bashrc that is %s alone, installs the worker and exits with 1', async (_name, make, message) => {
    const world = await installerWorld();
    world.publish('1.0.0');
    make(join(world.home, '.bashrc'));
    const before = snapshot(world.home)['.bashrc'];
    const result = await world.install(['--update-path']);
    expect(result).toMatchObject({ code: 1, stderr: '', stdout: expect.stringContaining(message) });
    expect(snapshot(world.home)['.bashrc']).toBe(before);
    expect(world.installedVersion()).toBe('1.0.0');
  });

  test('fails while another installer edits the file', async () => {
    const world = await installedWorld();
    using _lock = lockFile(join(world.home, '.simplex-hub-bashrc.lock'), 'busy');
    const result = await world.install(['--update-path']);
    expect(result).toMatchObject({ code: 1, stdout: expect.stringContaining('another installer is editing') });
  });

  test('fails for a directory with a colon, and offers only absolute paths', async () => {
    const world = await installerWorld();
    world.publish('1.0.0');
    const { code, stdout } = await world.install(['--update-path', '--directory', 'a:b']);
    expect(code).toBe(1);
    expect(stdout).toContain(`'${world.cwd}/a:b/bin/simplex' run --help`);
    expect(stdout).not.toContain('export PATH');
    expect(fs.readdirSync(world.home)).toEqual([]);
  });
});

describe('on a terminal', () => {
  function onTerminal(world, args = []) {
    let screen = '';
    const child = Bun.spawn([BINARY, 'install-worker', ...args], {
      cwd: world.cwd,
      env: { ...process.env, ...world.env, TERM: 'xterm' },
      terminal: { cols: 80, rows: 24, data: (_terminal, bytes) => (screen += Buffer.from(bytes)) },
    });
    onTestFinished(() => {
      child.kill('SIGKILL');
      child.terminal.close();
    });
    return { child, shows: (text) => expect.poll(() => screen).toContain(text) };
  }

  test.each([
    ['YES\n', 0, true],
    ['y\n', 0, true],
    ['\n', 0, false],
    ['yep\n', 0, false],
    ['\x04', 0, false],
    ['\x03', 130, false],
  ])('a bar shows the download, and answering %j exits with %i', async (keys, code, edited) => {
    const world = await installerWorld();
    world.publish('1.0.0');
    const { child, shows } = onTerminal(world);
    await shows('####] 100%');
    await shows('[y/N]');
    child.terminal.write(keys);
    expect(await child.exited).toBe(code);
    expect(fs.existsSync(join(world.home, '.bashrc'))).toBe(edited);
  });

  test.each([[['--no-update-path']], [['--directory', 'a:b']]])('%j asks nothing', async (args) => {
    const world = await installerWorld();
    world.publish('1.0.0');
    expect(await onTerminal(world, args).child.exited).toBe(0);
    expect(fs.existsSync(join(world.home, '.bashrc'))).toBe(false);
  });

  test('the bar fits any width', () => {
    const half = { received: 2 ** 20, total: 2 ** 21 };
    expect(progressLine(half, 31)).toBe('[#####-----]  50%  1.0/2.0 MiB');
    for (let columns = 1; columns < 90; columns++) expect(progressLine(half, columns).length).toBeLessThan(columns);
    expect(progressLine({ received: 2 ** 20, total: undefined }, 80)).toBe('1.0 MiB');
  });
});
