import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { NO_PROXIES, startSite } from '../sandbox/support/confined.ts';
import { ROOT } from '../support/binary.ts';
import { until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { tempDir } from '../support/temp.ts';
import { fieldsOf, startBench } from '../worker/support/bench.ts';
import { call, delta, events } from '../worker/support/provider.ts';
import { lastResult, startAgent } from './support/agent.ts';

const PICTURE = readFileSync(`${ROOT}docs/panel.png`);
const PAGE =
  '<title>T</title><script>hidden()</script><h2>Caf\xe9</h2><p>See <a href="../b">this</a> &amp; <table><tr><td>1<td>2</table>';
const fetchUrl = (url, start) => call('fetch_url', { url, start });

test('fetch_url gives a page as text, in parts, and asks about each host, also that of a redirect', async () => {
  const other = await startSite();
  const site = await startSite(({ url }, response) => {
    const send = (type, body, more = {}) => response.writeHead(200, { 'content-type': type, ...more }).end(body);
    if (url === '/a/page')
      send('text/html; charset=iso-8859-1', gzipSync(Buffer.from(PAGE, 'latin1')), { 'content-encoding': 'gzip' });
    else if (url === '/long') send('text/plain', `${'x'.repeat(60_000)}end`);
    else if (url === '/pdf') send('application/pdf', '%PDF');
    else if (url === '/gone') response.writeHead(404).end('no such page');
    else response.writeHead(302, { location: url === '/near' ? '/a/page' : `http://127.0.0.1:${other.port}/` }).end();
  });
  const base = `http://127.0.0.1:${site.port}`;
  const bench = await startBench({ env: NO_PROXIES });
  bench.hub.decide = (asked) => (asked.arguments.port === site.port ? 'approved' : 'denied');
  expect((await bench.useOne(fetchUrl(`${base}/near`))).text).toBe(`T\n\n## Café\n\nSee this [${base}/b] &\n\n1 | 2 |`);
  expect(bench.hub.confirmations.map(({ call }) => call)).toMatchObject([
    {
      name: 'network',
      arguments: { host: '127.0.0.1', private_address: '127.0.0.1', command: `fetch_url ${base}/near` },
    },
  ]);
  const { next_start } = await bench.useOne(fetchUrl(`${base}/long`));
  expect((await bench.useOne(fetchUrl(`${base}/long`, Number(next_start)))).text).toBe(
    `${'x'.repeat(60_000 - next_start)}end`,
  );

  const ownHub = bench.hub.url.replace('ws:', 'http:');
  const failures = await bench.use(
    ...[`${base}/far`, `${base}/pdf`, `${base}/gone`, ownHub, 'file:///a'].map((url) => fetchUrl(url)),
  );
  expect(failures.map(({ extras }) => extras.error.message)).toEqual(
    [/was denied/, /not text/, /404: no such page/, /hub's own port/, /url/].map((said) => expect.stringMatching(said)),
  );
  expect(other.connections).toBe(0);
});

test('fetch_url checks a certificate, and in Auto mode connects only where a rule or a person allows it', async () => {
  needs('bubblewrap', 'openssl');
  const folder = tempDir();
  const [key, cert] = [join(folder, 'key'), join(folder, 'cert')];
  const subject = ['-subj', '/CN=localhost', '-addext', 'subjectAltName=DNS:localhost'];
  execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', cert, ...subject], {
    stdio: 'ignore',
  });
  const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (_, response) =>
    response.end('secure'),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const { port } = server.address();
  const { hub, use } = await startAgent({ mode: 'auto', env: { ...NO_PROXIES, NODE_EXTRA_CA_CERTS: cert } });
  await hub.api.approval.addRule.mutate({ effect: 'allow', tool: 'network', host: `localhost:${port}` });
  expect(await use(fetchUrl(`https://localhost:${port}/`))).toContain('secure');
  const misnamed = use(fetchUrl(`https://127.0.0.1:${port}/`));
  await hub.api.approval.decide.mutate({ id: (await hub.approval('s')).id, decision: 'approved' });
  expect(await misnamed).toMatch(/^Failed.*cert/i);
});

test('read_image gives the model a picture that fits, and refuses one that is broken', async () => {
  const wide = await new Bun.Image(PICTURE).resize(3000, 300).jpeg().buffer();
  const bench = await startBench({ files: { 'wide.png': wide, 'cut.png': PICTURE.subarray(0, 200) } });
  const [shown, broken] = await bench.use(
    call('read_image', { path: 'wide.png' }),
    call('read_image', { path: 'cut.png' }),
  );
  expect(fieldsOf(shown)).toMatchObject({ width: '3000', shown: expect.stringContaining('scaled') });
  expect(broken.extras.error.message).toContain('cannot be read as');
  const [, base64] = /data:image\/jpeg;base64,([^"]+)/.exec(JSON.stringify(bench.provider.requests.at(-1).body));
  expect(await new Bun.Image(Buffer.from(base64, 'base64')).metadata()).toEqual({
    width: 2000,
    height: 200,
    format: 'jpeg',
  });
  expect(JSON.stringify(bench.hub.events)).not.toContain('base64');
});

test('subagent_receive waits for the start and then for the answer, with one request each', async () => {
  let subagent_id = '';
  const receive = (wait_milliseconds) => call('subagent_receive', { subagent_id, wait_milliseconds });
  const child = Promise.withResolvers();
  const steps = [
    () => call('subagent_fork'),
    (body) => {
      [, subagent_id] = /subagent_id\]\]: (\S+)/.exec(lastResult(body));
      return receive(60_000);
    },
    () =>
      call('subagent_send', {
        subagent_id,
        operation: 'message',
        content: [{ type: 'text', modality: 'text', raw: 'count' }],
      }),
    () => receive(200),
    (body) => (lastResult(body).includes('[[timed_out]]: true') ? receive(60_000) : 'it did not time out'),
    () => 'done',
  ];
  const reply = (body) => (lastResult(body) === 'count' ? { raw: child.resolve } : steps.shift()(body));
  const agent = await startAgent({ script: Array(7).fill(reply) });
  const request = await agent.send();
  await until(() => steps.length === 1);
  events(delta({ content: 'forty-two' }), delta({}, 'stop'), 'data: [DONE]\n\n').raw(await child.promise);
  expect(await agent.heard(request)).toMatch(/\[\[timed_out\]\]: false[\s\S]+"finished"[\s\S]+forty-two/);
});
