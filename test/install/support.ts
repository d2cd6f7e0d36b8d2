import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { join, relative } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Header } from 'tar';
import { onTestFinished } from 'vitest';
import { launch } from '../support/binary.ts';
import { needs } from '../support/needs.ts';
import { tempDir } from '../support/temp.ts';

needs('openssl', 'flock');

const REPOSITORY = 'Hazer-BJTU/simplex-cpp';
/** Stands in for the C++ worker: a real program that links the system's OpenSSL 3, as one from conda does not. */
const linksOpenssl = () => readFileSync(Bun.which('openssl', { PATH: `/usr/bin:${process.env.PATH}` }));

export const rootOf = (version) => `simplex-worker-v${version}-linux-x86_64-glibc2.34`;
export const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

/** The entries of a complete release. */
export function workerEntries(version) {
  const schemas = ['skill', 'run_command', 'spawn_process', 'read_process', 'send_process', 'poll_process'];
  const texts = ['LICENSE', 'bin/config.example.yaml', 'bin/prompts/coding_agent.yaml'];
  texts.push('bin/prompts/operations/compact.yaml', ...schemas.map((name) => `bin/schemas/process/${name}.yaml`));
  return [
    { path: '', type: 'Directory' },
    { path: 'third_party_licenses/', type: 'Directory' },
    { path: 'README.md', body: version },
    ...texts.map((path) => ({ path, body: 'text' })),
    { path: 'bin/simplex', mode: 0o755, body: '#!/bin/sh\ntest "$*" = "run --help"\n' },
    { path: 'bin/simplex_worker', mode: 0o755, body: linksOpenssl() },
    { path: 'bin/plugins/llm/libllm_chat.so', type: 'SymbolicLink', linkpath: '../../../lib/libchat.so' },
    { path: 'lib/libchat.so', type: 'SymbolicLink', linkpath: 'libchat.so.1' },
    { path: 'lib/libchat.so.1', body: 'library' },
  ].map((entry) => ({ ...entry, path: `${rootOf(version)}/${entry.path}` }));
}

/** Writes entries exactly as given, however wrong. */
export function tarOf(entries, trailer = 1024) {
  const blocks = entries.flatMap(({ body = '', type = 'File', ...fields }) => {
    const bytes = Buffer.from(body);
    const mode = type === 'Directory' ? 0o755 : 0o644;
    const header = new Header({ type, mode, size: bytes.length, uid: 4321, gid: 4321, mtime: new Date(0), ...fields });
    header.encode();
    return [header.block, bytes, Buffer.alloc(-bytes.length & 511)];
  });
  return Buffer.concat([...blocks, Buffer.alloc(trailer)]);
}

export const archiveOf = (entries, trailer = 1024) => gzipSync(tarOf(entries, trailer), { level: 1 });

/** Every path under `directory`, with its mode and content. */
export function snapshot(directory) {
  if (!existsSync(directory)) return null;
  const entries = readdirSync(directory, { recursive: true, withFileTypes: true }).map((entry) => {
    const path = join(entry.parentPath, entry.name);
    if (entry.isSymbolicLink()) return [relative(directory, path), readlinkSync(path)];
    return [relative(directory, path), `${statSync(path).mode} ${entry.isFile() ? sha256(readFileSync(path)) : ''}`];
  });
  return Object.fromEntries(entries);
}

/** A scratch home and a loopback release server that the installer is pointed at. */
export async function installerWorld() {
  const base = tempDir();
  const home = join(base, 'home');
  const cwd = join(base, 'work/project');
  for (const directory of [home, cwd]) mkdirSync(directory, { recursive: true });
  const destination = join(home, '.simplex/worker');
  const routes = new Map();
  const requests = [];

  const server = createServer((request, response) => {
    requests.push({ url: request.url, headers: request.headers });
    const route = routes.get(request.url);
    if (typeof route === 'function') route(response);
    else response.writeHead(route ? 200 : 404, { 'content-length': Buffer.byteLength(route ?? '') }).end(route);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });

  const env = { HOME: home, SIMPLEX_WORKER_MIRROR: `http://127.0.0.1:${server.address().port}/`, NO_PROXY: '*' };
  const start = (args = [], { wrapper = undefined, ...options } = {}) => {
    const argv = [...(wrapper?.args ?? []), 'install-worker', ...args];
    return launch(argv, { cwd, binary: wrapper?.binary, ...options, env: { ...env, ...options.env } });
  };
  return {
    base,
    home,
    cwd,
    env,
    destination,
    routes,
    requests,
    workspace: join(home, `.simplex/.simplex-install-${sha256(destination).slice(0, 16)}`),
    start,
    install: (args = [], options = {}) => start(args, options).exited,
    installedVersion: () => readFileSync(join(destination, 'README.md'), 'utf8'),

    /** Makes `version` the latest release. `serve` replaces the archive's response; `edit` changes the lookup's. */
    publish(version, { archive = archiveOf(workerEntries(version)), sums, serve, edit } = {}) {
      const name = `${rootOf(version)}.tar.gz`;
      const folder = `/${REPOSITORY}/releases/download/v${version}`;
      const assets = [name, 'SHA256SUMS'].map((each) => ({
        name: each,
        browser_download_url: `https://github.com${folder}/${each}`,
      }));
      const release = { tag_name: `v${version}`, draft: false, prerelease: false, assets };
      edit?.(release);
      for (const path of ['latest', `tags/v${version}`]) {
        routes.set(`/repos/${REPOSITORY}/releases/${path}`, JSON.stringify(release));
      }
      routes.set(`${folder}/SHA256SUMS`, sums?.(sha256(archive), name) ?? `${sha256(archive)}  ${name}\n`);
      routes.set(`${folder}/${name}`, serve ? (response) => serve(response, archive) : archive);
    },
  };
}

/** A world in which v1.0.0 is installed. `before` is its snapshot. */
export async function installedWorld() {
  const world = await installerWorld();
  world.publish('1.0.0');
  const { code, stderr } = await world.install();
  if (code !== 0) throw new Error(stderr);
  return { ...world, before: snapshot(world.destination) };
}
