import { Database } from 'bun:sqlite';
import * as fs from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { readEventLog } from '../../src/hub/import/event-log.ts';
import { readHubFile } from '../../src/hub/import/hub-file.ts';
import { searchable } from '../../src/hub/search/entry-texts.ts';
import { indexedForm, Query } from '../../src/hub/search/query.ts';
import { Journal } from '../../src/worker/journal/journal.ts';
import { emptySnapshot, readSavedState } from '../../src/worker/state/snapshot.ts';
import { SnapshotFile } from '../../src/worker/state/snapshot-file.ts';
import { tempDir } from '../support/temp.ts';
import { holds, json, listOf, mutated, mutatedJson, noise, TIMEOUT_MS, textOf, unlessRefused } from './support.ts';

/** `property` gets an empty folder each time. */
function inFolder(name, arbitraries, property, options) {
  const body = () => {
    const folder = tempDir();
    const emptied = (...values) => {
      for (const entry of fs.readdirSync(folder)) fs.rmSync(join(folder, entry));
      return property(folder, ...values);
    };
    return holds(arbitraries, emptied, options);
  };
  test(name, body, TIMEOUT_MS);
}

const IDS = { request_id: 'r', run_id: 'u' };
const START = { worker_id: 'w', file: 0, changed: 0 };
const place = fc.noBias(fc.nat(99_999));

/** Each value is a commit of one change and one event. Gives the file. */
function journalOf(folder, values) {
  const journal = new Journal(folder, 'w');
  for (const [at, value] of values.entries()) {
    const text = JSON.stringify(value);
    journal.append({ changes: [text], events: [{ event: 'e', ids: IDS, json: text }] }, at + 1);
  }
  journal.checkpoint(() => {});
  return join(folder, fs.readdirSync(folder)[0]);
}
const changesIn = (folder) => [...new Journal(folder, 'next').changesAfter(START)].map(({ change }) => change);

inFolder(
  'a journal that is cut anywhere gives the commits that were whole',
  [listOf(json, 4, 1), place],
  (folder, values, at) => {
    const path = journalOf(folder, values);
    expect(changesIn(folder)).toEqual(values);
    fs.truncateSync(path, at % fs.statSync(path).size);
    const whole = values.slice(0, fs.readFileSync(path, 'latin1').split('\n').length - 1);
    expect(changesIn(folder)).toEqual(whole);
    expect([...new Journal(folder, 'next').events()].map((event) => JSON.parse(event.json))).toEqual(whole);
  },
  { runs: 30 },
);

inFolder(
  'a journal with a zeroed stretch never goes on past a lost change',
  [place, fc.nat(200)],
  (folder, at, length) => {
    const path = journalOf(folder, [0, 1, 2, 3]);
    const bytes = fs.readFileSync(path);
    const start = at % bytes.length;
    fs.writeFileSync(path, bytes.fill(0, start, Math.min(bytes.length, start + length)));
    const read = unlessRefused(() => changesIn(folder), /\.jsonl:\d+ is damaged/) ?? [];
    expect(read).toEqual([0, 1, 2, 3].slice(0, read.length));
  },
  { runs: 30 },
);

const turnOf = (raw) => ({
  user_input: { role: 'user', content: [{ type: 'text', modality: 'text', raw }] },
  agent_loop_step: [],
  source: { worker_id: 'w', ...IDS },
});

inFolder(
  'state.json reads back after each save, though only its end is written',
  [listOf(listOf(noise, 2), 5)],
  (folder, saves) => {
    const [state, file] = [emptySnapshot('s'), new SnapshotFile(join(folder, 'state.json'))];
    for (const texts of saves) {
      state.turns.push(...texts.map((text) => turnOf(`.${text}`)));
      file.save(state);
      expect(readSavedState(folder, 's')).toEqual(state);
    }
  },
  { runs: 15 },
);

const damaged = (sample) =>
  fc.oneof(
    mutated([JSON.stringify(sample)]),
    mutatedJson([sample]).map((value) => JSON.stringify(value)),
  );

inFolder(
  'a damaged state.json is read, or refused by name',
  [damaged({ ...emptySnapshot('s'), turns: [turnOf('a')] })],
  (folder, text) => {
    fs.writeFileSync(join(folder, 'state.json'), text);
    const state = unlessRefused(() => readSavedState(folder, 's'), /state\.json .* It is left untouched/s);
    expect(state?.meta.session_id ?? 's').toBe('s');
  },
  { examples: [['{"meta":{"format":"simplex-hub-worker","version":{"toString":1}}}']] },
);

const SAVED = {
  id: 'a',
  token: 't',
  spec: {},
  created_at: '2026-01-01',
  process: { pid: 5, state: 'running', args: [] },
};
inFolder(
  "the original's hub.json is read, or refused by its line",
  [damaged({ sessions: [SAVED, { id: 'b' }] })],
  (folder, text) => {
    fs.writeFileSync(join(folder, 'hub.json'), text);
    const read = unlessRefused(() => readHubFile(folder), /hub\.json:\d+:\d+: .*nothing was imported/s);
    for (const { id } of read?.sessions ?? []) expect(id).toMatch(/^[\w-]{1,128}$/);
  },
);

inFolder(
  "every whole event of the original's log is imported, around a torn one",
  [listOf(json, 4, 1), place],
  async (folder, values, at) => {
    const lines = values.map((value) => `${JSON.stringify({ type: 'event', event: 'e', data: { value } })}\n`);
    const torn = lines[0].slice(0, at % (lines[0].length - 2));
    fs.writeFileSync(join(folder, 'events.jsonl'), [...lines, torn, ...lines].join(''));
    const entries = (await Array.fromAsync(readEventLog(folder))).filter(({ body }) => body.kind === 'event');
    expect(entries.map(({ body }) => body.data.value)).toEqual([...values, ...values]);
  },
  { runs: 60, examples: [[['a\u2028b'], 0]] },
);

const LETTERS = [...'sSſkKKσςΣßẞİıiµμÅåéeᲐაꭰᎠǅǆ𐐀𐐨', 'AND', 'NEAR(', '"', '^', '(', '+', '\0', '\ud83d'];
test(
  'the search index finds every text that a query matches',
  async () => {
    using database = new Database(':memory:');
    database.run("CREATE VIRTUAL TABLE search USING fts5 (text, tokenize = trigram, content = '', detail = none)");
    const recased = (text, how) => [text, text.toUpperCase(), text.toLowerCase()][how];
    let row = 0;
    await holds(
      [textOf(LETTERS, 4), textOf(LETTERS, 5), fc.nat(2)],
      (before, words, how) => {
        const [text, query] = [searchable(`${before} ${words}`), new Query(recased(words, how))];
        const snippet = query.isEmpty ? null : query.find(text);
        if (how === 0 && !query.isEmpty) expect(snippet).not.toBeNull();
        if (!snippet || !query.expression) return;
        expect(Object.values(snippet).join('')).not.toMatch(/[\p{Cc}\p{Cs}\p{Bidi_Control}]/u);
        database.run('INSERT INTO search (rowid, text) VALUES (?, ?)', [++row, indexedForm(text)]);
        const found = database.query('SELECT rowid FROM search WHERE search MATCH ? AND rowid = ?');
        expect(found.all(query.expression, row), query.expression).toHaveLength(1);
      },
      { runs: 400 },
    );
  },
  TIMEOUT_MS,
);
