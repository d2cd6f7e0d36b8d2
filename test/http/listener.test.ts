import { expect, test } from 'vitest';
import { run } from '../support/binary.ts';
import { startHub } from '../support/hub.ts';
import { needs } from '../support/needs.ts';

test('a request that offers HTTP/2 is answered in HTTP/1.1, behind the same check', async () => {
  needs('curl');
  await using hub = await startHub();
  const curl = async (path, ...args) => {
    const flags = ['--silent', '--http2', '--noproxy', '*', '--write-out', ' %{http_code}'];
    return (await run([...flags, ...args, hub.url + path], { binary: 'curl' })).stdout;
  };
  expect(await curl('healthz')).toBe('{"status":"ok"} 200');
  expect(await curl('trpc/session.list')).toMatch(/ 401$/);
  const headers = ['-H', `Authorization: Bearer ${hub.token}`, '-H', 'content-type: application/json'];
  expect(await curl('trpc/session.create', ...headers, '-d', '{"id":"offered"}')).toMatch(/"id":"offered".* 200$/);
});
