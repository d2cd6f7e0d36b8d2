/** The guard's decisions are pure functions, so none of these addresses is dialled or looked up. */

import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { publicAmong, whyNotPublic } from '../../src/hub/notify/push-address.ts';
import { ROOT, run } from '../support/binary.ts';
import { needs } from '../support/needs.ts';
import { tempDir } from '../support/temp.ts';
import { startReceiver } from './support.ts';

test.each([
  ...['127.0.0.1', '2130706433', '017700000001', '0.0.0.0', '10.1.2.3', '172.31.0.1', '192.168.1.1', '100.64.0.1'],
  ...['169.254.0.1', '224.0.0.1', '[::1]', '[::ffff:10.0.0.1]', '[fd00::1]', '[fe80::1]', '[64:ff9b::a00:1]'],
  ...['[2002:a00:1::]', 'localhost.', 'a.localhost', 'printer', 'nas.local', 'db.internal'],
  ...['push.example:8443', 'user:word@push.example'],
])('https://%s/ is no address for a lesser token', (host) => {
  expect(whyNotPublic(new URL(`https://${host}/x`))).not.toBeNull();
});

test('a name passes only over HTTPS, and only if all that it resolves to is public', () => {
  expect(whyNotPublic(new URL('https://push.example/x'))).toBeNull();
  expect(whyNotPublic(new URL('http://push.example/x'))).not.toBeNull();
  expect(publicAmong(['2001:db8::1', '203.0.113.9'])).toBe('203.0.113.9');
  for (const found of [[], ['203.0.113.9', '10.0.0.1'], ['::ffff:127.0.0.1']]) expect(publicAmong(found)).toBeNull();
});

test('the address that was judged is the one that is dialled, and its certificate must be the name’s', async () => {
  needs('openssl');
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(tempDir(), name));
  const subject = ['-subj', '/CN=localhost', '-addext', 'subjectAltName=DNS:localhost'];
  const making = ['req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-days', '1'];
  execFileSync('openssl', [...making, ...subject, '-keyout', key, '-out', cert], { stdio: 'pipe' });
  const { port, requests } = startReceiver({
    hostname: '127.0.0.2',
    tls: { key: Bun.file(key), cert: Bun.file(cert) },
  });
  // A process learns whom to trust only as it starts.
  const script = `
    import { post } from ${JSON.stringify(`${ROOT}src/hub/notify/post.ts`)};
    for (const name of ['localhost', 'other.localhost']) {
      const message = { url: 'https://' + name + ':${port}/x', headers: {}, body: '' };
      console.log((await post(message, { signal: new AbortController().signal, address: '127.0.0.2' })).outcome);
    }`;
  const { stdout } = await run(['-e', script], { binary: process.execPath, env: { NODE_EXTRA_CA_CERTS: cert } });
  expect([stdout, requests.map(({ headers }) => headers.host)]).toEqual(['delivered\nretry\n', [`localhost:${port}`]]);
});
