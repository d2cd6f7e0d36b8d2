import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { SANDBOX_VARIABLE } from '../../protocol/confinement.ts';
import { needs } from '../support/needs.ts';
import { fieldsOf, writeFiles } from '../worker/support/bench.ts';
import { call } from '../worker/support/provider.ts';
import { commitAll, git, startConfined, startSite, USERS } from './support/confined.ts';

const HOST = 'host.simplex.internal';

test.each(USERS)('as %s, parallel connections ask once, and the question names its command', async (user) => {
  const [bench, site] = await Promise.all([startConfined({ user }), startSite()]);
  const url = `http://${HOST}:${site.port}/`;
  const text = `curl -s ${url} & curl -sp ${url} & curl -s -d body ${url} & wait`;
  expect((await bench.sh(text)).stdout).toBe('hellohellohello');
  expect(bench.questions().map(({ call }) => call.arguments)).toEqual([
    { host: HOST, port: site.port, private_address: '127.0.0.1', command: text },
  ]);
  expect(JSON.stringify(site.requests)).not.toMatch(/proxy-/i);
  await bench.sh(`curl -s ${url}`);
  expect(bench.questions()).toHaveLength(2);
});

test('a denied connection is never dialled, and the model is told', async () => {
  const [bench, site] = await Promise.all([startConfined(), startSite()]);
  bench.hub.decide = ({ name }) => (name === 'network' ? 'denied' : 'confined');
  const result = await bench.sh(`curl -sp ${HOST}:${site.port}; curl -s ${HOST}:${site.port}`);
  expect(result.sandbox).toMatch(new RegExp(`${HOST}:${site.port} was refused: it was denied.*full_access`));
  expect([site.connections, bench.questions().length]).toEqual([0, 1]);
});

test('the time that a person takes does not count against the wait of a call', async () => {
  const [bench, site] = await Promise.all([startConfined(), startSite()]);
  await bench.sh('true');
  bench.hub.decide = ({ name }) => (name === 'network' ? null : 'confined');
  const input = { command: `curl -s ${HOST}:${site.port}`, expected_runtime_milliseconds: 3000 };
  const startedAt = Date.now();
  const results = bench.use(call('run_command', input));
  await expect.poll(() => bench.questions().length === 1 && Date.now() - startedAt > 4000).toBe(true);
  bench.questions()[0].answer('approved');
  expect(fieldsOf((await results)[0])).toMatchObject({ finished: 'true', stdout: 'hello' });
});

test('a background process can ask after its run, and its question goes when it ends', async () => {
  const [bench, site] = await Promise.all([startConfined(), startSite()]);
  bench.hub.decide = ({ name }) => (name === 'network' ? null : 'confined');
  const script = `until [ -e go ]; do sleep 0.01; done; curl ${HOST}:${site.port}`;
  const start = { executable: 'sh', arguments: ['-c', script], expected_runtime_milliseconds: 0 };
  const { session_id } = await bench.useOne(call('spawn_process', start));
  writeFiles(bench.workspace, { go: '' });
  const question = await bench.hub.confirmation(1);
  expect(question.ids.run_id).toBe(bench.hub.confirmations[0].ids.run_id);
  await bench.useOne(call('send_process', { session_id, signal: 'kill' }));
  await question.closed;
  expect(site.connections).toBe(0);
});

test("a hub's ports are refused unasked, however the address is spelled", async () => {
  const other = await startSite();
  const bench = await startConfined({
    prepare: () => ({ [SANDBOX_VARIABLE]: JSON.stringify({ ports: [other.port] }) }),
  });
  const hosts = `${HOST} localhost. 127.0.0.2 2130706433 0.0.0.0 [::1] [::ffff:127.0.0.1]`;
  const { stdout, sandbox } = await bench.sh(`set -f; for port in ${other.port} ${new URL(bench.hub.url).port}; do
    for host in ${hosts}; do curl -gsp --noproxy '' -w '%{http_connect}\\n' http://$host:$port/; done; done`);
  expect(stdout).toBe('403\n'.repeat(14));
  expect(sandbox).toContain("a hub's own port");
  expect([other.connections, bench.questions().length]).toEqual([0, 0]);
});

/** Gives the worker an /etc/hosts of the test's, and no name server. */
function withHosts(bench, hosts) {
  writeFiles(bench.root, { hosts, nsswitch: 'hosts: files\n' });
  const binds = `mount --bind ${bench.root}/hosts /etc/hosts; mount --bind ${bench.root}/nsswitch /etc/nsswitch.conf`;
  return `exec unshare -rm sh -ec '${binds}; exec "$0" "$@"'`;
}

test('a name is asked about before it is looked up, and again when it turns out to be private', async () => {
  needs('mount');
  const site = await startSite();
  const bench = await startConfined({ launcher: (each) => withHosts(each, '') });
  bench.hub.decide = ({ name }) => (name === 'network' ? null : 'confined');
  const result = bench.sh(`curl -s -H 'Host: other.test' http://Inner.Test:${site.port}/`);
  const first = await bench.hub.confirmation(1);
  // Had it been looked up by now, it would have been found not to exist.
  writeFiles(bench.root, { hosts: '127.0.0.1 inner.test\n' });
  first.answer('approved');
  const second = await bench.hub.confirmation(2);
  writeFiles(bench.root, { hosts: '127.0.0.9 inner.test\n' });
  expect(site.connections).toBe(0);
  second.answer('approved');
  expect((await result).stdout).toBe('hello');
  expect([first, second].map(({ call }) => call.arguments)).toMatchObject([
    { host: 'inner.test', private_address: null },
    { host: 'inner.test', private_address: '127.0.0.1' },
  ]);
  expect(site.requests[0].headers.host).toBe(`inner.test:${site.port}`);
});

test("the user's proxy is chained, except for NO_PROXY, and the command never sees its password", async () => {
  needs('mount');
  const site = await startSite();
  const upstream = await startSite((_, response) => response.end('forwarded '));
  upstream.server.on('connect', (request, client) => {
    upstream.requests.push({ url: request.url, headers: request.headers });
    const far = connect(site.port, '127.0.0.1', () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
    for (const socket of [client, far]) socket.on('error', () => {});
    client.pipe(far).pipe(client);
  });
  const address = `http://me:made%40up@127.0.0.1:${upstream.port}`;
  const bench = await startConfined({
    launcher: (each) => withHosts(each, '127.0.0.1 near.direct.test\n'),
    prepare: () => ({ HTTP_PROXY: address, HTTPS_PROXY: address, NO_PROXY: '127.0.0.1, .direct.test' }),
  });
  const { stdout, sandbox, stderr } = await bench.sh(
    `curl -s far.test/a; curl -sp far.test:81; curl -s near.direct.test:${site.port}; env | grep -c -e made.*up@`,
  );
  expect(stdout, sandbox ?? stderr).toBe('forwarded hellohello0\n');
  const login = `Basic ${btoa('me:made@up')}`;
  expect(upstream.requests.map(({ url, headers }) => [url, headers['proxy-authorization']])).toEqual([
    ['http://far.test/a', login],
    ['far.test:81', login],
  ]);
});

function publish(root) {
  writeFiles(root, {
    'package/package.json': '{"name": "tiny", "version": "1.0.0"}',
    'wheel/tiny.py': '',
    'wheel/tiny-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n',
    'wheel/tiny-1.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    'wheel/tiny-1.0.dist-info/RECORD': '',
    'source/readme': 'cloned',
    'www/simple/tiny/index.html': '<a href="/tiny-1.0-py3-none-any.whl">tiny-1.0-py3-none-any.whl</a>',
    'www/large': Buffer.alloc(20_000_000, 'abcdefg'),
  });
  const sh = (text) => execFileSync('sh', ['-ec', text], { cwd: root, stdio: 'pipe' });
  sh('tar czf www/tiny.tgz package; cd wheel; python3 -m zipfile -c ../www/tiny-1.0-py3-none-any.whl *');
  sh(`openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=t -addext subjectAltName=DNS:${HOST}`);
  commitAll(join(root, 'source'));
  git(root, 'clone', '-q', '--bare', 'source', 'www/repo.git');
  git(join(root, 'www/repo.git'), 'update-server-info');
}

test.each(['http', 'https'])('npm install, pip install, git clone and curl work over %s', async (scheme) => {
  needs('npm', 'pip', 'openssl');
  const bench = await startConfined({ files: { 'package.json': '{}' }, prepare: ({ root }) => publish(root) });
  const respond = (request, response) => {
    const { pathname } = new URL(request.url, 'http://x');
    const file = join(bench.root, 'www', pathname.replace(/\/$/, '/index.html'));
    const version = { name: 'tiny', version: '1.0.0', dist: { tarball: `${url}/tiny.tgz` } };
    if (pathname === '/tiny') return response.end(JSON.stringify({ name: 'tiny', versions: { '1.0.0': version } }));
    if (!existsSync(file)) return response.writeHead(404).end();
    response.writeHead(200, { 'content-type': file.endsWith('.html') ? 'text/html' : 'text/plain' });
    response.end(readFileSync(file));
  };
  const [key, cert] = ['key', 'cert'].map((name) => readFileSync(join(bench.root, name)));
  const secure = createServer({ key, cert }, respond);
  await new Promise((resolve) => secure.listen(0, '127.0.0.1', () => resolve(null)));
  onTestFinished(() => void secure.close());
  const url = `${scheme}://${HOST}:${scheme === 'https' ? secure.address().port : (await startSite(respond)).port}`;
  bench.hub.decide = ({ name, arguments: { host } }) => (name === 'network' && host !== HOST ? 'denied' : 'confined');

  const ca = join(bench.root, 'cert');
  const result = await bench.sh(`set -e
    npm install --silent --no-audit --cafile ${ca} --registry ${url} tiny
    "$(python3 -c 'import sys; print(sys.executable)')" -m pip install -q --cert ${ca} --trusted-host ${HOST} --index-url ${url}/simple --target site tiny
    GIT_SSL_CAINFO=${ca} git clone -q ${url}/repo.git
    curl -s --cacert ${ca} ${url}/large | sha256sum; ls $npm_config_cache`);
  expect(result, result.stderr).toMatchObject({ exit_code: '0', stdout: expect.stringContaining('_cacache') });
  expect(result.stdout).toContain(
    createHash('sha256')
      .update(readFileSync(join(bench.root, 'www/large')))
      .digest('hex'),
  );
  expect([bench.read('site/tiny.py'), bench.read('repo/readme')]).toEqual(['', 'cloned']);
  expect(bench.read('node_modules/tiny/package.json')).toContain('1.0.0');
  expect(bench.questions()).toHaveLength(1);
});
