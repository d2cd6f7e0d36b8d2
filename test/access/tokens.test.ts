import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import jsQR from 'jsqr';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { entryText } from '../../src/cli/common/entry-text.ts';
import { phoneAddress } from '../../src/hub/access/phone-address.ts';
import { run } from '../support/binary.ts';
import { startHub, until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { commandCall, dial, ScriptedWorker } from '../support/scripted-worker.ts';
import { createTerminals, view } from '../terminal/support.ts';
import { codeOf, follow, holderOf, newHolder } from './support.ts';

let hub;
beforeAll(async () => {
  hub = await startHub({ settings: { publicUrl: 'https://hub.example/agents' } });
});
afterAll(() => hub[Symbol.asyncDispose]());

const redeem = (code) => fetch(`${hub.url}sign-in`, { method: 'POST', headers: { 'x-sign-in-code': code } });
const cli = (...args) => run([...args, '--data-dir', hub.dataDir]);

test('a token is shown once and stored hashed, and it, its last use and its revocation outlast a kill', async () => {
  await using own = await startHub();
  const [kept, gone] = [await newHolder(own, ['send', 'approve']), await newHolder(own, 'admin')];
  expect(await own.api.token.list.query()).toMatchObject([{ scope: ['approve', 'send'], lastUsedAt: null }, {}]);
  expect((await kept.api.hub.info.query()).token).toMatchObject({ name: 'send+approve', scope: ['approve', 'send'] });
  await own.api.token.revoke.mutate({ id: gone.id });
  await own.kill();
  const files = readdirSync(own.dataDir, { withFileTypes: true }).filter((file) => file.isFile());
  for (const { name } of files) expect(readFileSync(join(own.dataDir, name)).includes(kept.token), name).toBe(false);
  await own.start();
  const listed = await own.api.token.list.query();
  expect(listed).toMatchObject([{ id: kept.id, lastUsedAt: expect.any(Number) }]);
  expect(JSON.stringify(listed)).not.toMatch(/sxh_|digest/);
  expect(await codeOf(kept.api.session.list.query())).toBe('OK');
  expect(await codeOf(gone.api.session.list.query())).toBe('UNAUTHORIZED');
});

test.each([
  [{ scope: 'root' }, 'one or more of: read, approve, send, admin'],
  [{ scope: [] }, 'scope'],
  [{ name: 'two\nlines' }, 'one line'],
  [{ expiresAt: 1_900_000_000 }, 'epoch milliseconds'],
  [{ expires: 1 }, 'expires'],
  [{ repositories: ['/'] }, 'add the scope "send"'],
  [{ scope: ['send', 'admin'], repositories: ['/'] }, 'cannot limit "admin"'],
  [{ scope: 'send', repositories: ['code'] }, 'absolute path'],
  [{ scope: 'send', repositories: ['/no/such/folder'] }, 'is not a folder'],
])('a token with %j is refused', async (fields, why) => {
  await expect(hub.api.token.create.mutate({ name: 'x', scope: 'read', ...fields })).rejects.toThrow(why);
});

test('a hub that asks for no token makes none', async () => {
  await using open = await startHub({ args: ['--panel-token='] });
  await expect(newHolder(open, 'read')).rejects.toThrow('a scope would limit nobody');
});

test.each(['revoking', 'expiry'])(
  "%s closes that token's sockets, streams and terminals, and no others",
  async (how) => {
    needs('tmux');
    const [terminal] = await createTerminals(hub, how, 'shell');
    const bystander = await view(hub, terminal);
    const { id, token, headers, api } = await newHolder(
      hub,
      'admin',
      how === 'expiry' && { expiresAt: Date.now() + 4000 },
    );
    const socketUrl = `${hub.url.replace('http', 'ws')}trpc`;
    const [inUrl, inMessage, viewer, stream] = await Promise.all([
      dial(`${socketUrl}?token=${token}`),
      dial(`${socketUrl}?connectionParams=1`),
      view(hub, terminal, { token }),
      fetch(`${hub.url}trpc/session.onChange`, { headers }),
    ]);
    const streamEnd = stream.text().catch(() => 'cut off');
    inMessage.socket.send(JSON.stringify({ method: 'connectionParams', data: { token } }));
    inMessage.socket.send('{"id":1,"method":"query","params":{"path":"hub.info"}}');
    await until(() => inMessage.received[0]?.result);
    if (how === 'revoking') expect(await api.token.revoke.mutate({ id })).toMatchObject({ id });
    expect([await inUrl.closed, await inMessage.closed, await streamEnd]).toEqual([1008, 1008, 'cut off']);
    expect(await viewer.closed).toEqual({ code: 1008, reason: 'the token was revoked or has expired' });
    expect(await codeOf(api.hub.info.query())).toBe('UNAUTHORIZED');
    expect(await bystander.ask('echo still here')).toBe('still here');
  },
);

test('the log, the transcript and the audit trail name who acted', async () => {
  const worker = await ScriptedWorker.create(hub, 'named');
  const [ci, phone, ada] = await Promise.all(
    [
      ['send', 'ci'],
      ['approve', 'phone'],
      ['admin', 'Ada'],
    ].map(([scope, name]) => newHolder(hub, scope, { name })),
  );
  await ci.api.session.send.mutate({ id: 'named', text: 'from a job' });
  const payload = await worker.next('message');
  expect(JSON.stringify(payload)).not.toContain(ci.id);
  worker.admit(payload);
  const prompt = await worker.confirm(commandCall('make'));
  await phone.api.approval.decide.mutate({ id: (await hub.approval('named')).id, decision: 'approved' });
  await prompt.answer();
  await ada.api.session.setConfirmMode.mutate({ id: 'named', mode: 'deny' });
  await ada.api.approval.addRule.mutate({ effect: 'deny', tool: 'write_file', sessionId: 'named' });
  await ci.api.session.cancel.mutate({ id: 'named' });
  worker.finish({ status: 'cancelled' });
  await hub.api.session.send.mutate({ id: 'named', text: 'from the owner' });
  await worker.next('message');

  const nameIn = (record) => (record.actor ?? record.decidedBy?.actor)?.name;
  const entries = (await hub.entries('named')).filter((entry) => entry.kind === 'input' || nameIn(entry));
  expect(entries.map((entry) => `${entry.kind} ${nameIn(entry)}`)).toEqual([
    ...['input ci', 'approval phone', 'mode Ada', 'cancel ci'],
    'input undefined',
  ]);
  const { records } = await hub.api.approval.audit.query({ sessionId: 'named' });
  expect(records.map((record) => `${record.action ?? record.type} ${nameIn(record)}`).reverse()).toEqual([
    ...['session.send ci', 'decision phone', 'mode Ada', 'rule Ada'],
    'session.cancel ci',
  ]);
  expect((await hub.api.approval.audit.query({ text: 'PHONE', type: 'decision' })).records).toHaveLength(1);
  const { text } = await hub.api.session.export.query({ id: 'named' });
  for (const words of ['From ci.', 'Approved by phone', '(by Ada)']) expect(text).toContain(words);
  const lines = (await hub.entries('named')).map(entryText).join('\n');
  for (const words of ['ci: from a job', 'approved by phone', 'you: from the owner']) expect(lines).toContain(words);
});

test("a pairing code becomes a token of the device's own, once, and only while its maker's token holds", async () => {
  const pairing = await hub.api.token.pair.mutate({ name: 'Pixel', scope: 'approve' });
  expect(pairing).toMatchObject({
    url: `https://hub.example/agents/?code=${pairing.code}#/notifications`,
    missing: null,
  });
  expect(Math.round((pairing.expiresAt - Date.now()) / 60_000)).toBe(5);
  expect(await codeOf(holderOf(hub, pairing.code).api.hub.info.query())).toBe('UNAUTHORIZED');
  const replies = await Promise.all([redeem(pairing.code), redeem(pairing.code)]);
  expect(replies.map(({ status }) => status).sort()).toEqual([200, 401]);
  const { token } = await replies.find(({ ok }) => ok).json();
  expect((await holderOf(hub, token).api.hub.info.query()).token).toMatchObject({ name: 'Pixel', scope: ['approve'] });
  expect((await hub.api.token.list.query()).filter(({ name }) => name === 'Pixel')).toMatchObject([{ id: pairing.id }]);

  const admin = await newHolder(hub, 'admin');
  const signIn = await admin.api.hub.signInCode.mutate();
  expect(await (await redeem(signIn.code)).json()).toEqual({ token: admin.token });
  const late = await admin.api.token.pair.mutate({ name: 'late', scope: 'admin' });
  await hub.api.token.revoke.mutate({ id: admin.id });
  expect((await redeem(late.code)).status).toBe(401);
});

test('the command line makes, lists and revokes tokens, and never prints the panel token for a lesser one', async () => {
  const made = await cli(
    'token',
    'create',
    'nightly',
    '--scope',
    'send,approve',
    '--expires',
    '30d',
    '--repository',
    '/',
  );
  expect(made).toMatchObject({ code: 0, stdout: expect.stringMatching(/^sxh_[\w-]{43}\n$/) });
  const env = { SIMPLEX_HUB_URL: hub.url, SIMPLEX_HUB_TOKEN: made.stdout.trim() };
  expect(await run(['sessions'], { env })).toMatchObject({ code: 0 });
  expect(await run(['token', 'list'], { env })).toMatchObject({ code: 1, stderr: expect.stringContaining('"admin"') });
  expect((await cli('token')).stdout).toMatch(/nightly +approve,send +\w+ ago +in 29d +\/\n/);
  expect(await cli('token', 'revoke', 'nightly')).toMatchObject({ code: 0, stdout: 'revoked nightly\n' });
  expect(await run(['sessions'], { env })).toMatchObject({ code: 1 });
  expect(await cli('token', 'create', 'x', '--expires', '30')).toMatchObject({ code: 2, stdout: '' });
  expect(await cli('url', '--scope', 'read')).toMatchObject({ code: 2, stdout: '' });
});

test('a named token in the environment holds a command to its scope on the hub’s own machine too', async () => {
  const reader = await newHolder(hub, 'read');
  const local = (token, ...args) => run([...args, '--data-dir', hub.dataDir], { env: { SIMPLEX_HUB_TOKEN: token } });
  expect(await local(reader.token, 'sessions')).toMatchObject({ code: 0 });
  const refused = await local(reader.token, 'token', 'create', 'more', '--scope', 'admin');
  expect(refused).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('has only read') });
  await hub.api.token.revoke.mutate({ id: reader.id });
  const revoked = await local(reader.token, 'sessions');
  expect(revoked).toMatchObject({ code: 1, stderr: expect.stringMatching(/was revoked.*unset SIMPLEX_HUB_TOKEN/) });
  expect(await local(reader.token, 'url')).toMatchObject({ code: 0 });
  expect(await local('the-panel-token-of-another-hub', 'token', 'list')).toMatchObject({ code: 0 });
});

test('a job with send gets its answer once a phone approves, and is not left waiting when it is revoked', async () => {
  const [job, phone] = [await newHolder(hub, 'send'), await newHolder(hub, 'approve')];
  const as = ({ token }) => ({ env: { SIMPLEX_HUB_URL: hub.url, SIMPLEX_HUB_TOKEN: token } });
  const args = ['send', '--create', 'job', '--model', 'mock-tool', 'Go'];
  const refused = await run([...args, '--confirm', 'approve'], as(job));
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('cannot answer approvals') });
  const answered = run(args, as(job));
  expect(await run(['approve', (await hub.approval('job')).id], as(phone))).toMatchObject({ code: 0 });
  expect(await answered).toMatchObject({ code: 0, stdout: expect.stringContaining('Hello from simplex-hub') });
  const waiting = run(args, as(job));
  await hub.approval('job');
  await hub.api.token.revoke.mutate({ id: job.id });
  expect(await waiting).toMatchObject({ code: 1, stderr: expect.stringContaining('a valid token is required') });
});

/** Reads a code that is drawn in half blocks, light on dark, as a camera would. */
function scan(lines) {
  const rows = lines.flatMap((line) => ['█▀', '█▄'].map((light) => [...line].map((cell) => light.includes(cell))));
  const [scale, width] = [4, rows[0].length * 4];
  const pixels = new Uint8ClampedArray(width * rows.length * scale * 4).map((_, index) => {
    const [x, y] = [(index >> 2) % width, Math.floor((index >> 2) / width)];
    return rows[Math.floor(y / scale)][Math.floor(x / scale)] ? 255 : 0;
  });
  return jsQR(pixels, width, rows.length * scale, { inversionAttempts: 'dontInvert' })?.data;
}

test('url --qr draws a code that scans, or says what is missing', async () => {
  const { stdout } = await cli('url', '--qr', '--name', 'Tablet');
  const lines = stdout.trimEnd().split('\n');
  const link = lines.pop();
  expect([scan(lines), stdout.includes(hub.token)]).toEqual([link, false]);
  const { token } = await (await redeem(new URL(link).searchParams.get('code'))).json();
  expect((await holderOf(hub, token).api.hub.info.query()).token).toMatchObject({ name: 'Tablet', scope: ['approve'] });

  await using local = await startHub();
  const refused = await run(['url', '--qr', '--data-dir', local.dataDir]);
  expect(refused).toMatchObject({ code: 1, stdout: '', stderr: expect.stringMatching(/phone can reach.*publicUrl/) });
});

test.each([
  [{ publicUrl: 'http://localhost:9000', seenAt: 'http://127.0.0.2:8800/' }, null, /listens only on this machine/],
  [{ listening: { host: '192.0.2.7', port: 8800 } }, 'http://192.0.2.7:8800/', /not HTTPS/],
  [{ seenAt: 'https://box.example/hub/?x=1', publicUrl: 'http://box.example' }, 'https://box.example/hub/', /^null$/],
])('with %j a phone is sent to %s', (given, url, missing) => {
  const address = phoneAddress({ publicUrl: '', listening: { host: '127.0.0.1', port: 8800 }, ...given });
  expect([address.url, String(address.missing)]).toEqual([url, expect.stringMatching(missing)]);
});

test('the overviews of many devices put no warning in the hub’s log', async () => {
  await using own = await startHub();
  await own.api.session.create.mutate({ id: 'seen' });
  for (let device = 0; device < 12; device++) await follow(own.connect().task.onActivity);
  expect((await own.stop()).stderr).not.toContain('MaxListeners');
});
