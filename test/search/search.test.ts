import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startHub, until } from '../support/hub.ts';
import { commandCall, ScriptedWorker, textContent } from '../support/scripted-worker.ts';

let hub;
beforeAll(async () => {
  hub = await startHub();
});
afterAll(() => hub[Symbol.asyncDispose]());

const search = (query, more = {}, on = hub) => on.api.session.search.query({ query, ...more });
const matches = async (query, more) => (await search(query, more)).hits.map(({ snippet }) => snippet.match);

async function say(id, texts, on = hub) {
  const worker = await ScriptedWorker.create(on, id);
  worker.admit();
  for (const text of texts) worker.respond(text);
  worker.finish();
  await on.entry(id, (entry) => entry.event === 'run_finished');
  return worker;
}

test('messages, responses, commands and output are each found once, at an entry that holds them', async () => {
  const worker = await ScriptedWorker.create(hub, 'kinds');
  await hub.api.session.setConfirmMode.mutate({ id: 'kinds', mode: 'approve' });
  await hub.api.session.send.mutate({ id: 'kinds', text: 'find the Quokka' });
  worker.admit(await worker.next('message'));
  const call = commandCall('grep -r quokka .');
  worker.respond('Looking for quokkas.', { invokes: [call] });
  worker.emit('tool_calls', [call]);
  await (await worker.confirm(call)).answer();
  worker.emit('tool_results', [{ query: call, output: textContent('a.txt:\n  the_QUOKKA_is_here')[0] }]);
  await hub.entry('kinds', (entry) => entry.event === 'tool_results');

  const { hits, next, indexing } = await search('quokka');
  expect([hits.map(({ kind }) => kind), next, indexing]).toEqual([
    ['output', 'call', 'response', 'message'],
    null,
    false,
  ]);
  expect(hits[0]).toMatchObject({
    sessionId: 'kinds',
    snippet: { before: 'a.txt: the_', match: 'QUOKKA', after: '_is_here' },
  });
  const entries = await hub.entries('kinds');
  for (const hit of hits)
    expect(JSON.stringify(entries.find(({ cursor }) => cursor === hit.cursor))).toMatch(/quokka/i);
  expect((await search('quokka grep')).hits).toMatchObject([{ kind: 'call' }]);
});

test('any text is a query: short CJK words, punctuation, operators and other cases or forms of a letter', async () => {
  await say('any', [
    '请检查数据库连接',
    'ファイルを削除',
    '한국어 테스트',
    'a && b || "c" NEAR(d*) 100% ^x: \\',
    'Ünïcode cafe\u0301 ΟΔΟΣ 🎉',
  ]);
  const within = { sessionId: 'any' };
  for (const query of [
    '库',
    '连接',
    '数据库',
    '削除',
    'を',
    '국어',
    '&&',
    '"c"',
    '"',
    'NEAR(d*)',
    '%',
    '^x:',
    '\\',
    '🎉',
  ]) {
    expect(await matches(query, within), query).toEqual([query]);
  }
  expect(await matches('üNÏ', within)).toEqual(['Ünï']);
  expect(await matches('café', within)).toEqual(['café']);
  expect(await matches('οδος', within)).toEqual(['ΟΔΟΣ']);
  for (const query of ['接连', '库库库', 'a AND b', '_', '', '  ', '\0', '\ud800'])
    expect(await matches(query, within), query).toEqual([]);
});

test('coloured output is searched and shown as it reads', async () => {
  const worker = await say('colours', []);
  const printed = '\x1b[31mFAIL\x1b[0m \x1b[01;31m\x1b[Knum\x1b[m\x1b[Kbat.ts\x07 \u202eend';
  worker.emit('tool_results', [{ query: commandCall('make'), output: textContent(printed)[0] }]);
  await hub.entry('colours', (entry) => entry.event === 'tool_results');
  expect((await search('numbat.ts')).hits).toMatchObject([
    { snippet: { before: 'FAIL ', match: 'numbat.ts', after: ' end' } },
  ]);
  expect(await matches('31m', { sessionId: 'colours' })).toEqual([]);
});

test('a search finds exactly the texts that hold all its words', async () => {
  const unit = fc.constantFrom(...'ab中文é"*-(\\ 😀');
  const texts = await fc.sample(fc.string({ unit, minLength: 5, maxLength: 30 }), { seed: 8, numRuns: 100 });
  await say('exact', texts);
  const responses = (await hub.entries('exact')).filter(({ event }) => event === 'model_response').reverse();
  for (const query of await fc.sample(fc.string({ unit, minLength: 1, maxLength: 4 }), { seed: 9, numRuns: 100 })) {
    const words = query.split(' ').filter(Boolean);
    const holding = responses.filter(
      ({ data }) => words.length > 0 && words.every((word) => data.content[0].raw.includes(word)),
    );
    const { hits } = await search(query, { sessionId: 'exact', limit: 200 });
    expect(
      hits.map(({ cursor }) => cursor),
      query,
    ).toEqual(holding.map(({ cursor }) => cursor));
  }
});

test('hits come newest first, in pages', async () => {
  await say(
    'pages',
    Array.from({ length: 5 }, (_, at) => `wombat ${at}`),
  );
  const first = await search('wombat', { limit: 3 });
  const second = await search('wombat', { limit: 3, before: first.next });
  expect([...first.hits, ...second.hits].map(({ snippet }) => snippet.after)).toEqual([' 4', ' 3', ' 2', ' 1', ' 0']);
  expect(second.next).toBeNull();
});

test('the index survives a crash, and a deleted session leaves no text in results or on disk', async () => {
  await using own = await startHub();
  const secret = 'zqxjkvwpfy秘密鍵';
  await say('kept', ['numbat one'], own);
  await say('doomed', [`numbat ${secret}`], own);
  expect((await search('numbat', {}, own)).hits).toHaveLength(2);
  await say('late', ['numbat three'], own);
  await own.kill();
  await own.start();
  expect((await search('numbat', {}, own)).hits).toHaveLength(3);

  const isOnDisk = (text) =>
    ['hub.db', 'hub.db-wal'].some((name) => readFileSync(join(own.dataDir, name)).includes(text));
  expect(isOnDisk(secret)).toBe(true);
  await own.api.session.delete.mutate({ id: 'doomed' });
  await own.api.session.create.mutate({ id: 'doomed' });
  expect((await search('numbat', {}, own)).hits.map(({ sessionId }) => sessionId)).toEqual(['late', 'kept']);
  await until(() => !['zqx', 'qxj', '密鍵'].some(isOnDisk), 'the text to leave the files');
});
