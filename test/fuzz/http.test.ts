/** Every request goes to a server that the test started. The proxy's gate admits that server and nothing else. */
import { connect } from 'node:net';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readHostPattern, spellHostPattern } from '../../src/hub/approvals/hosts.ts';
import { destinationOf, formatDestination } from '../../src/worker/sandbox/network/addresses.ts';
import { ConnectionRefusal } from '../../src/worker/sandbox/network/gate.ts';
import { SandboxProxy } from '../../src/worker/sandbox/network/proxy.ts';
import { upstreamFor } from '../../src/worker/sandbox/network/upstream.ts';
import { startHub } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { fuzz, holds, listOf, mutated, mutatedJson, pick, TIMEOUT_MS, textOf } from './support.ts';

const host = mutated(['Example.test:443', '*.a.test', '[::1]:80', '0x7f.1', 'bücher.test.'], ['..', '@', '/']);

fuzz(
  "a rule's host has one spelling, which is the one that the proxy asks about",
  [host],
  (text) => {
    const pattern = readHostPattern(text);
    if (pattern) expect(readHostPattern(spellHostPattern(pattern))).toEqual(pattern);
    const destination = destinationOf(URL.parse(`https://${text}`));
    if (destination) expect(destinationOf(URL.parse(`https://${formatDestination(destination)}`))).toEqual(destination);
    if (pattern && destination && !pattern.isDomain) {
      expect(formatDestination(destination)).toBe(`${pattern.name}:${pattern.port ?? 443}`);
    }
  },
  { examples: [['a.test..']] },
);

test(
  "no entry of NO_PROXY spoils the others, and a proxy's password arrives as it was typed",
  async () => {
    onTestFinished(() => vi.unstubAllEnvs());
    const entry = mutated(['10.0.0.0/8', '::1/128', '*.a.test:80', '[::1]:1'], ['/', '99']);
    const password = textOf([...'%!$&+;=', '%z'], 4, ['é', '@', ':']).filter((text) => !/%[\da-f]{2}/i.test(text));
    await holds(
      [entry.map((text) => text.replaceAll('\0', '')), password],
      (odd, typed) => {
        vi.stubEnv('no_proxy', `${odd},192.0.2.0/24,b.test`);
        for (const written of [typed, encodeURIComponent(typed)]) {
          vi.stubEnv('https_proxy', `http://me:${written}@proxy.test:1`);
          for (const name of ['192.0.2.1', 'x.b.test'])
            expect(upstreamFor({ host: name, port: 1 }, 'https')).toBeNull();
          const login = upstreamFor({ host: 'far.example', port: 1 }, 'https')?.headers['Proxy-Authorization'];
          if (login) expect(Buffer.from(login.slice('Basic '.length), 'base64').toString()).toBe(`me:${typed}`);
        }
      },
      {
        examples: [
          ['10.0.0.0/33', ''],
          ['', '100%'],
        ],
      },
    );
  },
  TIMEOUT_MS,
);

/** Sends a request whose head is whole, and gives the status of the answer; 0 if the server just closes. */
function statusFor(address, head, body = '') {
  return new Promise((resolve) => {
    const socket = connect(address, () => socket.write(`${head}\r\n\r\n${body}`));
    socket.on('error', () => {}).on('close', () => resolve(0));
    socket.once('data', (data) => {
      resolve(Number(data.toString().split(' ')[1]));
      socket.destroy();
    });
  });
}

const inOneLine = (arbitrary) => arbitrary.map((text) => text.replace(/[\r\n]/g, ''));
const URL_PIECES = ['%', '%00', '%ff', '..', '//', '@', '?', '#', '\\'];

test(
  'the proxy reaches only the host that it asked about, and keeps its password to itself',
  async () => {
    const seen = [];
    await using site = Bun.serve({
      hostname: '127.0.0.1',
      port: 0,
      fetch: ({ headers }) => new Response(String(seen.push(Object.fromEntries(headers)))),
    });
    const own = site.url.host;
    const [proxy, path] = [new SandboxProxy(), join(tempDir(), 'proxy')];
    await proxy.listen(path);
    onTestFinished(() => proxy.close());
    let admitted = 0;
    const { login } = proxy.enrol({
      async admit(destination) {
        if (formatDestination(destination) !== own) throw new ConnectionRefusal('not this one');
        admitted += 1;
        return ['127.0.0.1'];
      },
    });
    const target = fc.oneof(
      mutated([`http://${own}/a?b`], URL_PIECES).map((text) => `GET ${text}`),
      mutated([own], URL_PIECES).map((text) => `CONNECT ${text}`),
    );
    const header = mutated(['Host: other.test', 'Connection: keep-alive, X', 'Proxy-Connection: close', 'X-A: b']);
    await holds(
      [inOneLine(target), listOf(inOneLine(header).filter(Boolean), 2), fc.boolean()],
      async (line, more, hasLogin) => {
        const before = admitted;
        const credentials = hasLogin ? [`Proxy-Authorization: Basic ${btoa(login)}`] : [];
        const status = await statusFor(
          { path },
          [`${line} HTTP/1.1`, `Host: ${own}`, ...credentials, ...more].join('\r\n'),
        );
        if (status === 200) expect([hasLogin, admitted]).toEqual([true, before + 1]);
        for (const headers of seen.splice(0))
          expect([headers.host, headers['proxy-authorization']]).toEqual([own, undefined]);
      },
      { runs: 150 },
    );
    expect(admitted).toBeGreaterThan(0);
  },
  TIMEOUT_MS,
);

test(
  'the hub answers any request without a fault of its own, and shows nothing without the token',
  async () => {
    await using hub = await startHub();
    await hub.api.session.create.mutate({ id: 'marked' });
    const { hostname, port, host: own } = new URL(hub.url);
    const address = { host: hostname, port: Number(port) };
    const PATHS = [
      '/api/sessions/marked/events?since=0&limit=5',
      '/api/sessions/marked/logs',
      '/api/configurations/launch/local',
      '/trpc/session.get?input={"id":"marked"}',
      '/assets/a.js',
      '/metrics',
      '/?code=x',
      '/terminal/a?cols=1',
      '/agent/marked/events?token=x',
    ];
    const HEADERS = [
      `Origin: http://${own}`,
      'Authorization: Bearer x',
      'Accept-Encoding: br',
      'If-None-Match: "a"',
      'Cookie: a=b',
    ];
    const target = inOneLine(mutated(PATHS, URL_PIECES));
    const header = inOneLine(mutated(HEADERS)).filter(Boolean);
    const upgrade = [
      'Connection: Upgrade',
      'Upgrade: websocket',
      'Sec-WebSocket-Version: 13',
      `Sec-WebSocket-Key: ${btoa('0'.repeat(16))}`,
    ];
    const token = `Authorization: Bearer ${hub.token}`;

    await holds(
      [target, header, pick([], [], upgrade), inOneLine(mutated([own]))],
      async (path, more, wish, name) => {
        const head = (...lines) => [`GET ${path} HTTP/1.1`, ...lines, more, ...wish].join('\r\n');
        expect([500, 502]).not.toContain(await statusFor(address, head(`Host: ${own}`, token)));
        const status = await statusFor(address, head(`Host: ${name}`));
        expect(status).not.toBe(500);
        if (/^\/(api\/(sessions|configurations)|trpc)\/[^.\\]*(\.get)?(\?|$)/.test(path))
          expect([200, 101]).not.toContain(status);
      },
      { runs: 150 },
    );

    const spec = { provider: 'mock', model: 'mock-text', threads: 1, env: { A: 'b' }, extraArgs: ['x'] };
    await holds(
      [mutatedJson([{ session: 'made', spec }])],
      async (body) => {
        const options = {
          headers: { authorization: `Bearer ${hub.token}` },
          method: 'POST',
          body: JSON.stringify(body),
        };
        const response = await fetch(`${hub.url}api/sessions`, options);
        expect(response.status, await response.text()).toBeLessThan(500);
        if (response.ok)
          await fetch(`${hub.url}api/sessions/${body.session}`, { ...options, method: 'DELETE', body: null });
      },
      { runs: 40 },
    );
    expect(hub.process.child.exitCode).toBeNull();
  },
  TIMEOUT_MS,
);
