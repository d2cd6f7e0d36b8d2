import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { OneTimeCodes } from '../../src/hub/access/one-time-codes.ts';
import { writeFile } from '../launch/support.ts';
import { run } from '../support/binary.ts';
import { startHub, until } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';

const exchange = (hub, code, headers = {}) =>
  fetch(`${hub.url}sign-in`, { method: 'POST', headers: { 'x-sign-in-code': code, ...headers } });

/** A stand-in for the browser's opener, which notes its arguments and its environment. */
function standInOpener() {
  const folder = tempDir();
  const noted = join(folder, 'noted');
  const script = `#!/bin/sh\n{ echo "$@"; env; } > ${noted}.new; mv ${noted}.new ${noted}\n`;
  writeFile(join(folder, 'xdg-open'), script, 0o755);
  async function opened() {
    const text = await until(() => existsSync(noted) && readFileSync(noted, 'utf8'));
    rmSync(noted);
    return { text, code: new URL(text.split('\n')[0]).searchParams.get('code') };
  }
  return { PATH: `${folder}:${process.env.PATH}`, opened };
}

test('--open gives the browser a code that works once and for nothing else, and never the token', async () => {
  const { PATH, opened } = standInOpener();
  const token = 'made-up-panel-token';
  const env = { PATH, COPY: token };
  await using hub = await startHub({ args: ['--open'], settings: { panel: { token } }, env });
  const first = await opened();
  expect(await run(['url', '--open', '--data-dir', hub.dataDir], { env })).toMatchObject({ code: 0, stdout: '' });
  for (const { text, code } of [first, await opened()]) {
    expect(text).not.toContain(token);
    expect((await fetch(`${hub.url}trpc/hub.info?token=${code}`)).status).toBe(401);
    expect((await fetch(`${hub.url}sign-in`, { headers: { 'x-sign-in-code': code } })).status).toBe(405);
    expect((await exchange(hub, code, { origin: 'http://elsewhere.test' })).status).toBe(403);
    const granted = await exchange(hub, code);
    expect([granted.headers.get('cache-control'), await granted.json()]).toEqual(['no-store', { token }]);
    expect((await exchange(hub, code)).status).toBe(401);
    expect(hub.process.stdout).not.toContain(code);
  }
});

test('after ten wrong codes no code is looked at, while the token still works', async () => {
  await using hub = await startHub();
  const { code } = await hub.api.hub.signInCode.mutate();
  for (let count = 0; count < 10; count++) expect((await exchange(hub, `wrong-${count}`)).status).toBe(401);
  const throttled = await exchange(hub, code);
  expect([throttled.status, Number(throttled.headers.get('retry-after')) > 0]).toEqual([429, true]);
  expect(await hub.api.session.list.query()).toEqual([]);
});

test('a code lapses with time, or when too many follow it, and outlasts a pause for wrong guesses', () => {
  const codes = new OneTimeCodes(120_000);
  expect(codes.redeem(codes.issue('late', 0).code, 120_000)).toEqual({ kind: 'refused' });
  const [oldest, next] = Array.from({ length: 65 }, (_, index) => codes.issue(index, 200_000).code);
  expect(codes.redeem(oldest, 200_000)).toEqual({ kind: 'refused' });
  for (let count = 1; count < 10; count++) codes.redeem('', 200_000);
  expect(codes.redeem(next, 259_000)).toEqual({ kind: 'throttled', retryAfterMs: 1000 });
  expect(codes.redeem(next, 260_000)).toEqual({ kind: 'granted', grant: 1 });
});
