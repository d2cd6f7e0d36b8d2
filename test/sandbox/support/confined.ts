import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { BINARY } from '../../support/binary.ts';
import { needs } from '../../support/needs.ts';
import { fieldsOf, prepareBench, writeFiles } from '../../worker/support/bench.ts';
import { command } from '../../worker/support/provider.ts';

const OTHER_UID = 54321;

export const USERS = ['this user', 'another user'];
export const IDENTITY = '[user]\n\tname = Test\n\temail = test@example.com\n';
export const NO_PROXIES = Object.fromEntries(
  ['http', 'https', 'all', 'no']
    .flatMap((name) => [`${name}_proxy`, `${name.toUpperCase()}_PROXY`])
    .map((n) => [n, '']),
);

export function git(cwd, ...args) {
  const settings = ['safe.directory=*', 'user.name=Test', 'user.email=test@example.com'].flatMap((each) => [
    '-c',
    each,
  ]);
  return execFileSync('git', [...settings, ...args], { cwd, encoding: 'utf8', stdio: 'pipe' });
}

export function commitAll(folder) {
  git(folder, 'init', '-q', '-b', 'main');
  git(folder, 'add', '-A');
  git(folder, 'commit', '-q', '--allow-empty', '-m', 'first');
}

/** Gives `root` to that user, and returns a program that is the binary run as them. */
export function binaryFor(user, root) {
  if (user === 'this user') return BINARY;
  needs('root');
  copyFileSync(BINARY, join(root, 'simplex-hub'));
  const become = `setpriv --reuid ${OTHER_UID} --regid ${OTHER_UID} --clear-groups`;
  const script = `#!/bin/sh\nPATH=/usr/bin:/bin exec ${become} ${root}/simplex-hub "$@"\n`;
  writeFileSync(join(root, 'as-other'), script, { mode: 0o755 });
  execFileSync('chown', ['-hR', `${OTHER_UID}:${OTHER_UID}`, root]);
  return join(root, 'as-other');
}

/** Hands the files back, since git trusts no repository of another user's. */
export function reclaim(root) {
  execFileSync('chown', ['-hR', `${process.getuid()}`, root]);
}

/** A worker with a home of its own, whose hub answers "confined" to everything. `prepare` may return variables, and `launcher` shell words to start it with. */
export async function startConfined({
  user = 'this user',
  prepare = (_bench) => undefined,
  launcher = undefined,
  ...options
} = {}) {
  needs('bubblewrap', 'git', 'curl', 'python');
  const bench = await prepareBench(options);
  const home = join(bench.root, 'home');
  writeFiles(home, { '.gitconfig': IDENTITY });
  bench.home = home;
  const variables = await prepare(bench);
  bench.binary = binaryFor(user, bench.root);
  if (launcher) {
    writeFileSync(join(bench.root, 'launcher'), `#!/bin/sh\n${launcher(bench)} ${bench.binary} "$@"\n`, {
      mode: 0o755,
    });
    bench.binary = join(bench.root, 'launcher');
  }
  bench.hub.decide = () => 'confined';
  bench.status = await bench.start({ ...NO_PROXIES, HOME: home, XDG_CACHE_HOME: '', ...variables });
  bench.sh = async (text, more = {}) => fieldsOf((await bench.use(command(text, more)))[0]);
  bench.questions = () => bench.hub.confirmations.filter(({ call }) => call.name === 'network');
  return bench;
}

/** An HTTP server on the machine's loopback. */
export async function startSite(respond = (_request, response) => response.end('hello'), listenOn = [0, '127.0.0.1']) {
  const site = { requests: [], connections: 0, port: 0, server: undefined };
  site.server = createServer((request, response) => {
    site.requests.push({ url: request.url, headers: request.headers });
    respond(request, response);
  }).on('connection', () => (site.connections += 1));
  await once(site.server.listen(...listenOn), 'listening');
  site.port = site.server.address().port;
  onTestFinished(() => {
    site.server.close();
    site.server.closeAllConnections();
  });
  return site;
}
