import { existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { serverKeyName } from '../../protocol/server-key.ts';
import { folder, repository } from '../checkouts/support.ts';
import { startHub } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { call, command, delta, startProvider, status, writeEvents } from '../worker/support/provider.ts';

let hub;
beforeAll(async () => {
  hub = await startHub({ env: { MODEL_API_KEY: '' } });
});
afterAll(() => hub[Symbol.asyncDispose]());

const storedKeys = () => {
  const path = join(hub.dataDir, 'keys.json');
  return existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : {};
};

test('a task gets its id and branch from its words, and starts once however often it is asked for', async () => {
  const repo = repository();
  const task = { text: 'Fix the café’s menu', spec: { workspace: repo.path, checkout: true, model: 'mock-echo' } };
  const start = (more) => hub.api.task.start.mutate({ ...task, ...more });
  const [first, again, other] = await Promise.all([
    start({ requestId: 'once' }),
    start({ requestId: 'once' }),
    start(),
  ]);
  expect(again).toEqual(first);
  expect(await start({ requestId: 'once' })).toEqual(first);
  expect([first.id, other.id].sort()).toEqual(['fix-cafes-menu', 'fix-cafes-menu-2']);
  expect(await hub.outcome(first.id, 'once')).toMatchObject({ status: 'completed' });
  expect(await hub.session(first.id)).toMatchObject({ title: task.text, checkout: { branch: `simplex/${first.id}` } });
  expect((await hub.api.task.start.mutate({ text: '修复菜单' })).id).toBe('task');
});

test('a task that cannot start leaves no session, and the stored key as it was', async () => {
  await hub.api.config.setKey.mutate({ name: 'KEPT_KEY', value: 'sk-old' });
  const before = await hub.api.session.list.query();
  const start = (spec) => hub.api.task.start.mutate({ text: 'Doomed', spec, keys: { KEPT_KEY: 'sk-new' } });
  await expect(start({ workspace: join(tempDir(), 'typo') })).rejects.toThrow(/typo does not exist/);
  await expect(start({ workspace: repository().path, checkout: { base: 'mian' } })).rejects.toThrow('"mian"');
  await expect(hub.api.task.start.mutate({ text: ' \n' })).rejects.toThrow('must hold some words');
  expect((await hub.api.session.list.query()).map(({ id }) => id)).toEqual(before.map(({ id }) => id));
  expect(storedKeys().KEPT_KEY).toBe('sk-old');
});

test('a new key reaches the next run of every session that uses it', async () => {
  const provider = await startProvider(['One.', status(401, 'bad key'), 'Two.', 'Three.', 'Four.']);
  const name = serverKeyName(provider.url);
  const spec = { baseUrl: provider.url, model: 'm' };
  const run = async (text, keys) => {
    const started = await hub.api.task.start.mutate({ text, spec, keys });
    await hub.outcome(started.id, started.requestId);
    return started.id;
  };
  const [bystander, id] = [await run('Bystander', { [name]: 'sk-first' }), await run('Refused')];
  const { requestId } = await hub.api.task.change.mutate({ id, keys: { [name]: 'sk-second' }, next: 'continue' });
  await hub.outcome(id, requestId);
  await hub.outcome(bystander, (await hub.api.session.send.mutate({ id: bystander, text: 'More' })).requestId);
  await hub.api.config.setKey.mutate({ name, value: 'sk-third' });
  await hub.outcome(id, (await hub.api.session.send.mutate({ id, text: 'More' })).requestId);
  expect(provider.requests.map(({ headers }) => headers.authorization.slice(10))).toEqual([
    'first',
    'first',
    'second',
    'second',
    'third',
  ]);
});

test('folders are completed as they were typed, and a repository says whether it can have a checkout', async () => {
  const top = tempDir();
  const repo = repository(undefined, join(top, 'Répo one'));
  repo.git('branch', 'release');
  repo.git('branch', 'simplex/task');
  const unborn = repository(null, join(top, 'rest'));
  mkdirSync(join(top, '.hidden'));
  folder(top).write({ 'readme.txt': '' });
  const complete = (path) => hub.api.folder.complete.query({ path });
  const inspect = (path) => hub.api.folder.inspect.query({ path });
  expect(await complete(`${top}/`)).toEqual([repo.path, unborn.path]);
  expect(await complete(`${top}/ré`)).toEqual([repo.path]);
  expect(await complete(`${top}/.`)).toEqual([join(top, '.hidden')]);
  expect(await complete(`${top}/none/`)).toEqual([]);
  expect(await inspect(`${repo.path}/`)).toMatchObject({
    repository: { root: repo.path, branch: 'main', branches: ['main', 'release'] },
    whyNoCheckout: null,
  });
  expect((await inspect(unborn.path)).whyNoCheckout).toMatch('has no commits yet');
  expect(await inspect(top)).toMatchObject({ exists: true, repository: null });
  expect(await inspect(join(top, 'readme.txt'))).toMatchObject({ exists: false });
});

test('the files that can be named are those that git would list, however its ignore files were saved', async () => {
  const repo = repository({ 'src/checkout/pay ment.ts': '', 'src/naïve.ts': '' });
  repo.write({
    '.gitignore': '\ufeff*.log\r\n# A comment\r\nbuild/  \r\n/top.txt\r\n',
    '.git/info/exclude': 'private\n',
    'src/.gitignore': '!kept.log\n',
    ...Object.fromEntries(
      ['a.log', 'src/kept.log', 'src/b.log', 'src/build/x', 'top.txt', 'src/top.txt', 'src/private', 'A.LOG'].map(
        (name) => [name, ''],
      ),
    ),
  });
  symlinkSync(repo.path, join(repo.path, 'loop'));
  const find = (query, path = repo.path) => hub.api.folder.files.query({ path, query });
  const files = async (path) => (await find('', path)).filter((each) => !each.endsWith('/')).sort();
  const ofGit = (path) => folder(path).git('ls-files', '-zco', '--exclude-standard').split('\0').filter(Boolean).sort();
  for (const path of [repo.path, join(repo.path, 'src')]) expect(await files(path)).toEqual(ofGit(path));
  expect(await find('chpay')).toEqual(['src/checkout/pay ment.ts']);
  expect(await find('naive')).toEqual(['src/naïve.ts']);
});

test('a task’s activity follows its plan, its calls, its text and its last words', async () => {
  const writing = Promise.withResolvers();
  const plan = call('plan', {
    operation: 'replace',
    markdown: '- [x] Read\n- [ ] Write\n```\n- [ ] Not a step\n```\n',
  });
  const provider = await startProvider([plan, command('make all'), { raw: writing.resolve }]);
  const seen = new Map();
  const watching = hub
    .connect()
    .task.onActivity.subscribe(undefined, { onData: (news) => news.map((each) => seen.set(each.id, each)) });
  const { id } = await hub.api.task.start.mutate({ text: 'Busy', spec: { baseUrl: provider.url, model: 'm' } });
  await expect.poll(() => seen.get(id)).toEqual({ id, doing: 'Run make all', words: '', plan: { done: 1, total: 2 } });
  await hub.api.approval.decide.mutate({ id: (await hub.approval(id)).id, decision: 'denied' });
  const response = writeEvents(await writing.promise, [
    delta({ role: 'assistant', content: '# Result\nIt is **denied**. So I' }),
  ]);
  await expect.poll(() => seen.get(id).doing).toBe('So I');
  const late = [];
  const joined = hub.connect().task.onActivity.subscribe(undefined, { onData: (news) => late.push(...news) });
  await expect.poll(() => late.find((each) => each.id === id)?.doing).toBe('So I');
  joined.unsubscribe();
  writeEvents(response, [delta({ content: ' stop.' }, 'stop'), 'data: [DONE]\n\n']).end();
  await expect.poll(() => seen.get(id)).toMatchObject({ doing: null, words: 'Result It is denied. So I stop.' });
  watching.unsubscribe();
});

test('a server that was given no key gets one that is stored after it asked', async () => {
  const provider = await startProvider([status(401, 'no key'), 'Now.']);
  const { id, requestId } = await hub.api.task.start.mutate({
    text: 'Hi',
    spec: { baseUrl: provider.url, model: 'm' },
  });
  expect((await hub.outcome(id, requestId)).status).toBe('failed');
  await hub.api.config.setKey.mutate({ name: serverKeyName(provider.url), value: 'sk-late' });
  await hub.outcome(id, (await hub.api.session.continue.mutate({ id })).requestId);
  expect(provider.requests.map(({ headers }) => headers.authorization)).toEqual([undefined, 'Bearer sk-late']);
});
