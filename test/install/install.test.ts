import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { resolveDestination } from '../../src/install/destination.ts';
import { hostFault } from '../../src/install/host.ts';
import { withDeadline } from '../../src/install/http.ts';
import { releaseServer } from '../../src/install/release.ts';
import { archiveOf, installedWorld, installerWorld, rootOf, snapshot, workerEntries } from './support.ts';

const RECORD = '.simplex-worker-install.json';
const modeOf = (path) => fs.statSync(path).mode & 0o7777;

test('a first installation unpacks the release, records its version and says how to use it', async () => {
  const world = await installerWorld();
  const root = rootOf('1.4.2');
  const extras = [
    { path: `${root}/lib/early`, type: 'Link', linkpath: `${root}/lib/libchat.so` },
    { path: `${root}/shared/`, type: 'Directory', mode: 0o775 },
    { path: `${root}/shared/é.txt`, mode: 0o666, body: 'x' },
  ];
  world.publish('1.4.2', { archive: archiveOf([...extras, ...workerEntries('1.4.2')]) });
  const { code, stdout, stderr } = await world.install([], { env: { GITHUB_TOKEN: 'secret' } });

  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  const at = (path) => join(world.destination, path);
  expect(JSON.parse(fs.readFileSync(at(RECORD), 'utf8'))).toEqual({
    source: 'github',
    version: '1.4.2',
    installedAt: expect.stringMatching(/^\d{4}-.*Z$/),
  });
  expect([RECORD, 'bin/simplex', 'shared', 'shared/é.txt'].map(at).map(modeOf)).toEqual([0o600, 0o755, 0o775, 0o666]);
  expect(fs.readlinkSync(at('lib/libchat.so'))).toBe('libchat.so.1');
  expect(fs.lstatSync(at('lib/early')).ino).toBe(fs.statSync(at('bin/plugins/llm/libllm_chat.so')).ino);
  expect(fs.statSync(at('LICENSE')).uid).toBe(process.getuid());
  expect(fs.statSync(at('LICENSE')).mtimeMs).toBeGreaterThan(0);
  expect(modeOf(world.workspace)).toBe(0o700);
  expect(fs.readdirSync(world.workspace)).toEqual(['lock']);
  expect(fs.readdirSync(world.home)).toEqual(['.simplex']);

  expect(stdout).toContain(`export PATH='${at('bin')}':"$PATH"`);
  expect(stdout).toContain(`'${at('bin/simplex')}' run --help`);
  expect(stdout).toContain(`"${at('bin/simplex')}"`);
  expect(stdout).not.toContain('\r');
  expect(world.requests.map(({ url }) => url.split('/').at(-1))).toEqual(['latest', 'SHA256SUMS', `${root}.tar.gz`]);
  for (const { headers } of world.requests) {
    expect(headers).toMatchObject({
      'user-agent': 'simplex-hub-worker-installer',
      accept: 'application/vnd.github+json',
    });
    expect(JSON.stringify(headers)).not.toMatch(/authorization|cookie|secret/);
  }
});

test('a named version installs into a relative directory behind a symlink, following redirects', async () => {
  const world = await installerWorld();
  const serve = (response, archive) => {
    world.routes.set('/elsewhere', archive);
    response.writeHead(302, { location: '/elsewhere' }).end();
  };
  world.publish('1.0.0', { serve, sums: (hash, name) => `\uFEFF${hash.toUpperCase()} *${name}\r\nnoise\r\n` });
  world.publish('2.0.0');
  fs.symlinkSync(world.home, join(world.cwd, 'link'));
  const { code, stdout } = await world.install(['--source', 'github', '--version', 'v1.0.0', '--directory=link/a b/ü']);
  expect(code).toBe(0);
  expect(stdout).toContain(`installed in ${world.home}/a b/ü`);
  expect(fs.readFileSync(join(world.home, 'a b/ü/README.md'), 'utf8')).toBe('1.0.0');
});

test('bad arguments exit with 1 before any request', async () => {
  const world = await installerWorld();
  for (const args of [
    ['--force'],
    ['extra'],
    ['--source', 'npm'],
    ['--update-path', '--no-update-path'],
    ['--directory', ''],
    ['--directory', '--overwrite'],
    ['--version'],
    ...['1.2', '01.2.3', '1.2.3-rc1', 'V1.2.3', '1.2.3\n'].map((version) => ['--version', version]),
  ]) {
    const { code, stderr } = await world.install(args);
    expect({ args, code, stderr }).toEqual({
      args,
      code: 1,
      stderr: expect.stringMatching(/^simplex-hub: install-worker: /),
    });
  }
  expect(await world.install(['-h'])).toMatchObject({ code: 0, stdout: expect.stringContaining('--allow-downgrade') });
  expect(world.requests).toEqual([]);
});

describe('the host', () => {
  test('must be Linux x64 with glibc 2.34 or newer', () => {
    const host = { platform: 'linux', arch: 'x64', glibc: '2.34' };
    expect(['2.34', '2.100', '3.0'].map((glibc) => hostFault({ ...host, glibc })).filter(Boolean)).toEqual([]);
    expect(hostFault({ ...host, glibc: '2.9' })).toContain('glibc 2.9');
    expect(hostFault({ ...host, glibc: undefined })).toContain('musl');
    expect(hostFault({ ...host, arch: 'arm64' })).toContain('arm64');
    expect(hostFault({ ...host, platform: 'darwin' })).toContain('darwin');
  });

  test('must have flock, and the error names its package', async () => {
    const world = await installerWorld();
    fs.symlinkSync(Bun.which('bash'), join(world.cwd, 'bash'));
    const { code, stderr } = await world.install([], { env: { PATH: world.cwd } });
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(/flock --version.*util-linux/) });
  });

  test("runs the startup check without the loader's overrides", async () => {
    const world = await installerWorld();
    const body = '#!/bin/sh\ntest -z "${LD_LIBRARY_PATH+set}${LD_PRELOAD+set}${LD_AUDIT+set}"\n';
    const entries = workerEntries('1.0.0').map((each) => (each.path.endsWith('/simplex') ? { ...each, body } : each));
    world.publish('1.0.0', { archive: archiveOf(entries) });
    const env = { LD_LIBRARY_PATH: world.cwd, LD_PRELOAD: '', LD_AUDIT: '' };
    expect(await world.install([], { env })).toMatchObject({ code: 0 });
  });
});

describe('the destination', () => {
  test('is never a system directory, though it may be inside one', () => {
    const places = { home: '/home/someone', cwd: '/home/someone' };
    for (const path of ['/', '/usr', '/usr/local/', '/usr/local/bin', '/opt', '/tmp/.', '/usr/libexec', '/etc/x/..']) {
      expect(() => resolveDestination(path, places)).toThrow('system directory');
    }
    expect(resolveDestination('/opt/simplex-worker', places)).toBe('/opt/simplex-worker');
  });

  test('is never home, the current directory, an ancestor of either, a link or a file', async () => {
    const world = await installerWorld();
    world.publish('1.0.0');
    fs.symlinkSync(world.base, join(world.cwd, 'link'));
    fs.writeFileSync(join(world.cwd, 'file'), '');
    const cases = {
      '~': 'home directory',
      [world.base]: 'home directory',
      'link/home': 'home directory',
      '.': 'current directory',
      '..': 'current directory',
      link: 'symbolic link',
      file: 'not a directory',
      'a\nb': 'control character',
    };
    for (const [directory, reason] of Object.entries(cases)) {
      const result = await world.install(['--directory', directory, '--overwrite', '--reinstall']);
      expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(reason) });
    }
    expect(world.requests).toEqual([]);
  });
});

describe('an existing installation', () => {
  test('of the same version is checked, not downloaded, and --reinstall mends it', async () => {
    const world = await installedWorld();
    world.requests.length = 0;
    expect(await world.install()).toMatchObject({ code: 0, stdout: expect.stringContaining('already installed') });
    expect(world.requests).toHaveLength(1);
    expect(snapshot(world.destination)).toEqual(world.before);

    fs.rmSync(join(world.destination, 'lib/libchat.so.1'));
    expect(await world.install()).toMatchObject({ code: 1, stderr: expect.stringMatching(/libllm_chat.*--reinstall/) });
    expect(await world.install(['--reinstall'])).toMatchObject({ code: 0 });
    expect(fs.existsSync(join(world.destination, 'lib/libchat.so.1'))).toBe(true);
  });

  test('is replaced whole by a newer version, and by an older one only with --allow-downgrade', async () => {
    const world = await installedWorld();
    fs.writeFileSync(join(world.destination, 'custom'), '');
    world.publish('1.9007199254740993.0');
    expect(await world.install()).toMatchObject({ code: 0 });
    expect(fs.existsSync(join(world.destination, 'custom'))).toBe(false);

    world.publish('1.9007199254740992.9');
    const refused = await world.install(['--overwrite', '--reinstall']);
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('--allow-downgrade') });
    expect(await world.install(['--allow-downgrade'])).toMatchObject({ code: 0 });
    expect(world.installedVersion()).toBe('1.9007199254740992.9');
  });

  test.each([
    ['missing', () => {}],
    ['malformed', (path) => fs.writeFileSync(path, '{"source":"github","version":"one"}')],
    ['oversized', (path, text) => fs.writeFileSync(path, text.padEnd(4097))],
    [
      'a symlink',
      (path, text) => {
        fs.writeFileSync(`${path}.real`, text);
        fs.symlinkSync(`${path}.real`, path);
      },
    ],
  ])('whose record is %s needs --overwrite', async (_name, damage) => {
    const world = await installedWorld();
    const path = join(world.destination, RECORD);
    const text = fs.readFileSync(path, 'utf8');
    fs.rmSync(path);
    damage(path, text);
    const refused = await world.install(['--reinstall', '--allow-downgrade']);
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('--overwrite') });
    expect(await world.install(['--overwrite'])).toMatchObject({ code: 0 });
  });
});

test('a mirror replaces both of the default hosts, and carries no credentials', () => {
  expect(releaseServer(undefined)).toEqual({ api: 'https://api.github.com', downloads: 'https://github.com' });
  expect(releaseServer('http://127.0.0.1/gh/')).toEqual({
    api: 'http://127.0.0.1/gh',
    downloads: 'http://127.0.0.1/gh',
  });
  for (const mirror of ['127.0.0.1:80', 'file:///tmp', 'http://me:secret@127.0.0.1']) {
    expect(() => releaseServer(mirror)).toThrow('SIMPLEX_WORKER_MIRROR must be');
  }
});

test('a missed deadline names the task that stalled', async () => {
  const stall = (signal) => new Promise((_, reject) => signal.addEventListener('abort', reject));
  const limit = { task: 'the lookup', ms: 10, signal: new AbortController().signal };
  await expect(withDeadline(limit, stall)).rejects.toThrow('the lookup took more than 0.01 s');
});
