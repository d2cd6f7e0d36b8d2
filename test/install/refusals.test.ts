import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { archiveOf, installedWorld, rootOf, snapshot, tarOf, workerEntries } from './support.ts';

const ROOT = rootOf('2.0.0');
const ENTRIES = workerEntries('2.0.0');
const MEBIBYTE = Buffer.alloc(2 ** 20);

const adding = (...extra) => ({ archive: archiveOf([...ENTRIES, ...extra]) });
const without = (...names) => ENTRIES.filter(({ path }) => !names.some((name) => path === `${ROOT}/${name}`));
const lacking = (...names) => ({ archive: archiveOf(without(...names)) });
const replacing = (name, entry) => ({ archive: archiveOf([...without(name), { path: `${ROOT}/${name}`, ...entry }]) });
const symlink = (name, linkpath) => ({ path: `${ROOT}/${name}`, type: 'SymbolicLink', linkpath });
const hardLink = (linkpath) => ({ path: `${ROOT}/hard`, type: 'Link', linkpath });
const editing = (edit) => ({ edit });

/** A program whose one OpenSSL library has a name that no machine has. */
function needsAbsentLibrary() {
  const program = Buffer.from(ENTRIES.find(({ path }) => path.endsWith('simplex_worker')).body);
  program.write('libzzz.so.3', program.indexOf('libssl.so.3'));
  return program;
}

function cutShort(response, archive) {
  response
    .writeHead(200, { 'content-length': archive.length })
    .write(archive.subarray(0, 1000), () => response.destroy());
}

/** Each case: what is wrong, the release, and what the error must say. */
const GROUPS = {
  'a wrong release description': () => [
    ['draft', editing((release) => Object.assign(release, { draft: true })), 'draft'],
    ['prerelease', editing((release) => Object.assign(release, { prerelease: true })), 'prerelease'],
    ['no draft field', editing((release) => delete release.draft), 'did not answer with a release'],
    ['tag without v', editing((release) => Object.assign(release, { tag_name: '2.0.0' })), 'is tagged "2.0.0"'],
    ['another tag', editing((release) => Object.assign(release, { tag_name: 'v2.0.1' })), 'not v2.0.0'],
    ['no checksums', editing(({ assets }) => assets.pop()), 'exactly one SHA256SUMS'],
    ['two archives', editing(({ assets }) => assets.push(assets[0])), `exactly one ${ROOT}.tar.gz`],
    [
      'another address',
      editing(({ assets }) => Object.assign(assets[0], { browser_download_url: 'http://127.0.0.1/other' })),
      'unexpected address',
    ],
    ['huge', editing((release) => Object.assign(release, { body: 'x'.repeat(2 ** 21) })), 'larger than 2 MiB'],
  ],
  'a bad download': () => [
    ['wrong checksum', { sums: (_, name) => `${'0'.repeat(64)}  ${name}\n` }, 'checksum mismatch'],
    ['listed twice', { sums: (hash, name) => `${hash}  ${name}\n`.repeat(2) }, 'exactly once'],
    ['listed under ./', { sums: (hash, name) => `${hash}  ./${name}\n` }, 'exactly once'],
    ['huge checksums', { sums: () => '\n'.repeat(2 ** 20 + 1) }, 'larger than 1 MiB'],
    ['cut short', { serve: cutShort }, 'cannot download'],
    ['ended early', { serve: (response, archive) => response.end(archive.subarray(0, 1000)) }, 'checksum mismatch'],
    ['server error', { serve: (response) => response.writeHead(503).end() }, 'HTTP 503'],
    ['too long', { serve: (response) => Readable.from(Array(257).fill(MEBIBYTE)).pipe(response) }, 'than 256 MiB'],
  ],
  'a badly framed archive': () => [
    ['not gzip', { archive: tarOf(ENTRIES) }, 'refusing the archive'],
    ['cut gzip', { archive: archiveOf(ENTRIES).subarray(0, -20) }, 'refusing the archive'],
    ['tiny', { archive: archiveOf([], 512) }, 'Unrecognized archive format'],
    ['no trailer', { archive: archiveOf(ENTRIES, 0) }, 'complete tar file'],
    ['odd length', { archive: archiveOf(ENTRIES, 1025) }, 'complete tar file'],
    ['bad header', { archive: gzipSync(tarOf(ENTRIES).fill(65, 512, 516)) }, 'checksum failure'],
    ['bomb', { archive: Buffer.concat([archiveOf(ENTRIES), ...Array(2048).fill(gzipSync(MEBIBYTE))]) }, 'than 2 GiB'],
    [
      'too many entries',
      { archive: archiveOf(Array.from({ length: 100_001 }, (_, index) => ({ path: `${ROOT}/${index}` }))) },
      'more than 100000 entries',
    ],
  ],
  'an archive with a bad path': () => [
    ['no root entry', lacking(''), 'has no directory entry'],
    ['another root', adding({ path: 'other/file' }), 'is outside'],
    ...[`${ROOT}/../escape`, `${ROOT}/./a`, `${ROOT}//a`, `./${ROOT}/a`, `/${ROOT}/a`].map((path) => [
      path,
      adding({ path }),
      'segment',
    ]),
    ['backslash', adding({ path: `${ROOT}/a\\b` }), 'backslash'],
    ['control character', adding({ path: `${ROOT}/a\x1bb` }), 'control character'],
    ['duplicate', adding({ path: `${ROOT}/LICENSE`, body: 'again' }), 'appears twice'],
    ['under a file', adding({ path: `${ROOT}/LICENSE/a` }), 'is not a directory'],
    ['under a link', adding(symlink('up', 'lib'), { path: `${ROOT}/up/a/b` }), 'is not a directory'],
    ['reserved', adding({ path: `${ROOT}/.simplex-worker-install.json` }), 'reserved'],
  ],
  'an archive with a special file or mode': () => [
    ...['FIFO', 'CharacterDevice', 'BlockDevice', 'ContiguousFile', 'TapeVolumeHeader'].map((type) => [
      type,
      adding({ path: `${ROOT}/special`, type }),
      `unsupported type ${type}`,
    ]),
    ...[0o4755, 0o2755, 0o1755].map((mode) => [mode, adding({ path: `${ROOT}/a`, mode }), 'setuid, setgid or sticky']),
  ],
  'an archive with a bad link': () => [
    ['empty', adding(symlink('a', '')), 'linkpath required'],
    ['absolute', adding(symlink('a', `/${ROOT}/LICENSE`)), 'absolute'],
    ['backslash', adding(symlink('a', 'lib\\x')), 'backslash'],
    ['control character', adding(symlink('a', 'x\ny')), 'control character'],
    ['outside', adding(symlink('lib/a', '../../x')), 'links outside'],
    ['out and back in', adding(symlink('a', `../${ROOT}/LICENSE`)), 'links outside'],
    ['cyclic', adding(symlink('a', 'b'), symlink('b', 'a')), 'cyclic'],
    ['missing', adding(symlink('a', 'nothing')), 'missing'],
    ['through a missing directory', adding(symlink('a', 'nothing/../LICENSE')), 'missing'],
    ['to a directory', adding(symlink('a', 'lib')), 'links to a directory'],
    ['hard, outside', adding(hardLink('LICENSE')), 'links outside'],
    ['hard, to a directory', adding(hardLink(`${ROOT}/lib`)), 'links to a directory'],
    ['hard, to itself', adding(hardLink(`${ROOT}/hard`)), 'cyclic'],
  ],
  'an incomplete or broken worker': () => [
    ['no schema', lacking('bin/schemas/process/poll_process.yaml'), 'poll_process.yaml is missing'],
    ['empty file', replacing('LICENSE', {}), 'LICENSE is missing, empty'],
    ['linked file', replacing('LICENSE', symlink('LICENSE', 'README.md')), 'not a regular file'],
    ['not executable', replacing('bin/simplex', { body: 'x' }), 'bin/simplex is not executable'],
    ['no licences', lacking('third_party_licenses/'), 'third_party_licenses is missing'],
    ['empty plugin', replacing('lib/libchat.so.1', {}), 'nonempty file'],
    [
      'no plugin',
      replacing('bin/plugins/llm/libllm_chat.so', { path: `${ROOT}/bin/plugins/llm/other.so` }),
      'holds no libllm_',
    ],
    [
      'absent library',
      replacing('bin/simplex_worker', { mode: 0o755, body: needsAbsentLibrary() }),
      'libzzz.so.3 => not found',
    ],
    [
      'no OpenSSL',
      replacing('bin/simplex_worker', { mode: 0o755, body: readFileSync('/bin/true') }),
      'does not resolve libssl.so.3',
    ],
    [
      'does not start',
      replacing('bin/simplex', { mode: 0o755, body: '#!/bin/sh\necho no >&2; exit 3' }),
      '--help" failed: no',
    ],
  ],
};

test.each(Object.keys(GROUPS))('%s is refused and the old tree survives', async (group) => {
  const world = await installedWorld();
  for (const [fault, release, message] of GROUPS[group]()) {
    world.publish('2.0.0', release);
    world.requests.length = 0;
    const { code, stderr } = await world.install(['--version', '2.0.0', '--update-path']);
    expect.soft({ fault, code, stderr }).toEqual({ fault, code: 1, stderr: expect.stringContaining(message) });
    expect(new Set(world.requests.map(({ url }) => url)).size).toBe(world.requests.length);
    expect(snapshot(world.destination)).toEqual(world.before);
    expect(readdirSync(world.workspace)).toEqual(['lock']);
    expect(readdirSync(join(world.home, '.simplex'))).toHaveLength(2);
    expect(readdirSync(world.home)).toEqual(['.simplex']);
  }
});

test('a version that was never published is named in the error', async () => {
  const world = await installedWorld();
  const result = await world.install(['--version', '9.9.9']);
  expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(/v9\.9\.9: HTTP 404; no such release/) });
});
