import { chownSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { ended, inSession, shell, startWith, writeFile } from '../launch/support.ts';
import { startHub } from '../support/hub.ts';
import { ORIGINAL_WORKER } from './original-files.ts';
import { YAML_STYLES } from './styles.ts';

const MODEL = 'providers: {p: {model: m}}\ndriver_model: p\n';
let hub;
let count = 0;
beforeAll(async () => {
  const providerProfiles = { other: { plugin: 'other', model: 'o' } };
  hub = await startHub({ settings: { launcher: { kind: 'command', command: ['true'] }, providerProfiles } });
});
afterAll(() => hub[Symbol.asyncDispose]());

/** A new session whose saved worker file has this text, if any. */
async function sessionWith(text, spec = {}) {
  const id = `s${++count}`;
  await hub.api.session.create.mutate({ id, spec });
  const path = inSession(hub, id, 'config/config.yaml');
  if (text !== null) writeFile(path, text);
  const read = () => readFileSync(path, 'utf8');
  return {
    ...{ id, path, read, directory: inSession(hub, id), ...(await hub.api.session.endpoints.query({ id })) },
    yaml: () => parse(read(), { merge: true }),
    async start(given = undefined) {
      const started = await hub.api.session.start.mutate({ id, spec: given });
      await ended(hub, id);
      return started.spec;
    },
  };
}

test.each(Object.entries(YAML_STYLES))(
  'in a file with %s, a start changes only the managed values',
  async (_, restyle) => {
    const text = restyle(`${ORIGINAL_WORKER}mine:   { seed: 12345678901234567890123, mode: 0644, é: 'x' }\n`);
    const session = await sessionWith(text);
    await session.start();
    const expected = text
      .replace('\uFEFF', '')
      .replace('{{hub.events_endpoint}}', session.events)
      .replace('{{hub.confirm_endpoint}}', session.confirm)
      .replace('{{session.directory}}', session.directory);
    expect(session.read()).toBe(expected);
  },
);

test('a file written as JSON stays JSON, and stale values are overwritten whatever they are', async () => {
  const file = { ...parse(MODEL), client: { endpoint: 'old' }, persistence: { directory: '/moved' } };
  const session = await sessionWith(JSON.stringify(file, null, 2));
  await session.start();
  expect(JSON.parse(session.read())).toEqual({
    ...file,
    client: { endpoint: session.events },
    persistence: { directory: session.directory },
  });
});

test('missing keys are added to the sections that are there, and no section is added', async () => {
  const session = await sessionWith(`${MODEL}client: {} # kept\npersistence:\n  directory:\nhub_remote_call: {x: 1}\n`);
  await session.start();
  expect(session.read()).toContain('# kept');
  expect(session.yaml()).toEqual({
    ...parse(MODEL),
    client: { endpoint: session.events },
    persistence: { directory: session.directory },
    hub_remote_call: { x: 1, endpoint: session.tools, timeout_ms: 120_000 },
  });
});

test('adding a key leaves numbers as they were typed, and comments where they were', async () => {
  const mine = 'mine: {seed: 12345678901234567890, mode: 0644, id: 007, rate: 1e3, version: 1.10}\n';
  const client = 'client:\n  endpoint: {{hub.events_endpoint}} # kept\n';
  const session = await sessionWith(`${MODEL}${mine}${client}persistence: {}\n`);
  await session.start();
  expect(session.read()).toBe(
    `${MODEL}${mine}client:\n  endpoint: "${session.events}" # kept\npersistence: {directory: "${session.directory}"}\n`,
  );
});

test('adding a key to a file written as JSON leaves it JSON', async () => {
  const file = { ...parse(MODEL), client: {}, persistence: {}, hub_remote_call: {} };
  const session = await sessionWith(JSON.stringify(file, null, 2));
  await session.start();
  expect(JSON.parse(session.read())).toEqual({
    ...file,
    client: { endpoint: session.events },
    persistence: { directory: session.directory },
    hub_remote_call: { endpoint: session.tools, timeout_ms: 120_000 },
  });
});

test.each([
  ['an anchor', 'security: {confirmation: &r {endpoint: old, timeout_ms: 5}}\nhub_remote_call: *r\nmine: *r'],
  ['aliases', 'mine: &r {endpoint: old, timeout_ms: 5}\nsecurity: {confirmation: *r}\nhub_remote_call: *r'],
  [
    'merge keys',
    'mine: &r {endpoint: old, timeout_ms: 5}\nsecurity: {<<: {confirmation: *r}}\nhub_remote_call: {<<: *r}',
  ],
  [
    'a merge at the top',
    'mine: &r {endpoint: old, timeout_ms: 5}\n<<: {security: {confirmation: *r}, hub_remote_call: *r}',
  ],
  [
    'a shared value',
    'security: {confirmation: {endpoint: &u old, timeout_ms: &t 5}}\nhub_remote_call: {endpoint: *u, timeout_ms: *t}\nmine: {endpoint: *u, timeout_ms: *t}',
  ],
])('fields that are reached through %s each get their own value', async (_, shared) => {
  const session = await sessionWith(`# top\r\n${MODEL}client: {}\npersistence: {}\n${shared}\n`);
  await session.start();
  expect(session.yaml()).toMatchObject({
    mine: { endpoint: 'old', timeout_ms: 5 },
    security: { confirmation: { endpoint: session.confirm, timeout_ms: 5 } },
    hub_remote_call: { endpoint: session.tools, timeout_ms: 5 },
  });
  expect(session.read()).toMatch(/^# top\r\n/);
});

test('what a start records for subagents follows aliases too', async () => {
  const shared = 'mine: &w {max_exchanges: 3, environment: {workspace: ..}}\nworker: *w';
  const session = await sessionWith(`${MODEL}client: {}\npersistence: {}\n${shared}\n`);
  await session.start();
  const recorded = parse(readFileSync(`${session.directory}/config/startup-worker.yaml`, 'utf8'));
  expect(recorded.worker).toEqual({ max_exchanges: 3, environment: { workspace: session.directory } });
  expect(recorded.mine.environment.workspace).toBe('..');
});

test('a refresh replaces the file by rename and keeps its owner and mode; a current file is not touched', async () => {
  const session = await sessionWith(null);
  writeFile(session.path, ORIGINAL_WORKER, 0o640);
  if (process.getuid() === 0) chownSync(session.path, 1234, 4321);
  const { ino, uid, gid, mode } = statSync(session.path);
  await session.start();
  const refreshed = statSync(session.path);
  expect([refreshed.uid, refreshed.gid, refreshed.mode]).toEqual([uid, gid, mode]);
  expect(refreshed.ino).not.toBe(ino);
  await session.start();
  expect(statSync(session.path).mtimeMs).toBe(refreshed.mtimeMs);
});

test.each([
  [`${ORIGINAL_WORKER}worker: [`, 20],
  [ORIGINAL_WORKER.replace('state: state', 'state: /etc'), 19],
  ['', 1],
])('a malformed file fails the start by line and stays as it is (%#)', async (text, line) => {
  const session = await sessionWith(text);
  await expect(session.start()).rejects.toThrow(`${session.path}:${line}:`);
  expect([session.read(), (await hub.session(session.id)).process]).toEqual([text, null]);
});

test('the first start writes the file from the spec; after that a spec that was read back leaves edits to the file alone', async () => {
  const session = await sessionWith(null, { provider: 'other', maxExchanges: 9, mine: true });
  const shown = await session.start();
  expect(statSync(session.path).mode & 0o777).toBe(0o600);
  writeFile(session.path, session.read().replace('model: o', 'model: edited'));
  expect(await session.start(shown)).toEqual(
    expect.objectContaining({ provider: 'other', model: 'edited', maxExchanges: 9, mine: true }),
  );
  await expect(session.start({ launchConfig: 'local' })).rejects.toThrow('session.applyConfigs');
});

test("DeepSeek gets an assistant with its profile's model, and other providers only when asked", async () => {
  const rolesFor = async (spec) => {
    const session = await sessionWith(null, spec);
    await session.start();
    // A file that was deleted is written again from what the last start read back.
    const first = session.yaml();
    rmSync(session.path);
    await session.start();
    const { providers, driver_model, modality_assist_model } = session.yaml();
    expect(providers[driver_model]).toEqual(first.providers[driver_model]);
    return [
      first.providers[first.driver_model].model,
      first.providers[first.modality_assist_model]?.model,
      modality_assist_model,
    ];
  };
  expect(await rolesFor({ provider: 'deepseek', model: 'pro' })).toEqual(['pro', 'deepseek-flash', 'modality_assist']);
  expect(await rolesFor({ provider: 'deepseek', modalityAssistProvider: null })).toEqual([
    'deepseek-flash',
    undefined,
    undefined,
  ]);
  expect(await rolesFor({ baseUrl: 'http://127.0.0.1:1', model: 'm' })).toEqual(['m', undefined, undefined]);
  expect((await rolesFor({ provider: 'other', modalityAssistProvider: 'deepseek' }))[1]).toBe('deepseek-flash');
  await expect(sessionWith(null, { modalityAssistProvider: 'mock' })).rejects.toThrow('cannot be the mock');
});

test('a swap of config/ that a crash cut short is undone at the next start', async () => {
  await startWith(hub, 'cut', shell('echo from the saved launch'));
  await ended(hub, 'cut');
  writeFile(inSession(hub, 'cut', 'config/launch.jsonc'), JSON.stringify(shell('echo edited')));
  renameSync(inSession(hub, 'cut', 'config'), inSession(hub, 'cut', 'config.previous'));
  await hub.api.session.start.mutate({ id: 'cut' });
  expect((await ended(hub, 'cut')).output).toBe('edited');
});

test('a snapshot is read from the state folder that the saved file names', async () => {
  const session = await sessionWith(ORIGINAL_WORKER.replace('state: state', 'state: kept/here'));
  const state = writeFile(`${session.directory}/kept/here/state.json`, '{"turns": [1]}');
  const readable = writeFile(`${session.directory}/kept/here/readable.md`, '# Turn');
  expect(await hub.api.session.snapshot.query({ id: session.id })).toEqual({
    state: { turns: [1] },
    readable: '# Turn',
    files: { state, readable },
    stateError: null,
  });
});

test.each(['latin1', 'utf16le'])('a file in %s fails the start by cause, and keeps its bytes', async (encoding) => {
  const mark = encoding === 'utf16le' ? '\uFEFF' : '';
  const bytes = Buffer.from(`${mark}${ORIGINAL_WORKER}worker: {environment: {workspace: /srv/café}}\n`, encoding);
  const session = await sessionWith(bytes);
  await expect(session.start()).rejects.toThrow('save the file as UTF-8');
  expect(readFileSync(session.path)).toEqual(bytes);
});

test('a no-break space inside text is kept', async () => {
  const session = await sessionWith(`${ORIGINAL_WORKER}worker: {environment: {platform: Debian\u00A012}}\n`);
  expect((await session.start()).platform).toBe('Debian\u00A012');
});
