import { Database } from 'bun:sqlite';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { seedDataDirectory } from '../../scripts/benchmarks/seed.ts';
import { Log } from '../../src/hub/sessions/log.ts';
import { Sessions } from '../../src/hub/sessions/registry.ts';
import { newSessionRecord } from '../../src/hub/sessions/session.ts';
import { openDatabase } from '../../src/hub/store/database.ts';
import { EntryRows } from '../../src/hub/store/entry-rows.ts';
import { Meta } from '../../src/hub/store/meta.ts';
import { RequestRows } from '../../src/hub/store/request-rows.ts';
import { SessionRows } from '../../src/hub/store/session-rows.ts';
import { Writer } from '../../src/hub/store/writer.ts';
import { createLogger } from '../../src/system/logger.ts';
import { startHub, until } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';

const KEPT = 500;
const names = (count) => Array.from({ length: count }, (_, index) => `s${index}`);
const seed = (dataDir, count) => seedDataDirectory(dataDir, Object.fromEntries(names(count).map((id) => [id, 0])));

function openSessions(dataDir) {
  const db = openDatabase(join(dataDir, 'hub.db'));
  const writer = new Writer(
    db,
    createLogger('silent', () => {}),
  );
  const log = new Log(new EntryRows(db), writer, new Meta(db), { entries: 100, bytes: 100_000 });
  const sessions = new Sessions({ rows: new SessionRows(db), requestRows: new RequestRows(db), writer, dataDir }, log);
  sessions.shelf.open();
  return {
    db,
    writer,
    sessions,
    inUse: () => sessions.inUse().map(({ id }) => id),
    [Symbol.dispose]() {
      sessions.shelf.close();
      writer.close();
      db.close();
    },
  };
}

test('a start keeps the newest sessions in memory, and every older one that has something unfinished', () => {
  const dataDir = tempDir();
  seed(dataDir, KEPT + 20);
  {
    using db = new Database(join(dataDir, 'hub.db'));
    const rows = new SessionRows(db);
    const checkout = {
      ...{ path: '/c', branch: 'b', base: 'main', baseCommit: 'a', repository: '/r', state: 'ready', notes: [] },
      ...{ landed: null, folder: '', gitDirectory: '/r/.git', objects: [], objectFormat: 'sha1', refs: 'refs/x' },
      ...{ identity: null, settings: {}, hasFilters: false, setup: 'done' },
    };
    const tracking = { root: '/c', summary: null, keptUp: 'a', openRequest: null, restoring: null, untold: null };
    const restoring = { from: 'a', to: 'b', checkpoint: '1', undo: '2', conversation: false };
    const changes = [
      { deleting: true },
      { pendingEdits: [[['model'], 'm']] },
      { checkout, tracking, archived: true },
      { tracking: { ...tracking, openRequest: 'q' } },
      { tracking: { ...tracking, restoring } },
      { checkout, tracking: { ...tracking, keptUp: 'behind' } },
      { checkout, tracking },
      { checkout, tracking },
    ];
    for (const [index, change] of changes.entries()) {
      rows.update(index + 1, { ...newSessionRecord({}), ...change });
      db.run(`INSERT INTO checkpoints VALUES (?1, 1, '{"commit":"behind"}'), (?1, 2, '{"commit":"a"}')`, [index + 1]);
    }
    db.run(`INSERT INTO landings VALUES (7, '{"step":{"kind":"landed"}}'), (8, '{"step":null}')`);
  }
  using opened = openSessions(dataDir);
  expect(opened.inUse()).toEqual([...names(7), ...names(KEPT + 20).slice(20)]);
  expect(opened.sessions.where(({ gitDirectory }) => gitDirectory === '/r/.git').length).toBe(4);
  expect(opened.sessions.tokens()).toHaveLength(KEPT + 20);
  expect(opened.inUse()).toHaveLength(KEPT + 7);
});

test('a record that someone holds while it is shelved still shows later changes, and a deleted one can be read', async () => {
  const dataDir = tempDir();
  seed(dataDir, KEPT);
  using opened = openSessions(dataDir);
  const { sessions, inUse } = opened;
  const [held, renamed, deleted] = sessions.all();
  const { record } = held;
  sessions.update(renamed, { title: 'Renamed' });
  for (const id of ['a', 'b', 'c']) sessions.add(id, newSessionRecord({}));
  await until(() => inUse().length === KEPT);
  expect(inUse()[0]).toBe('s3');
  Bun.gc(true);

  sessions.update(held, { title: 'Later' });
  expect(record.title).toBe('Later');
  expect(renamed.record.title).toBe('Renamed');
  sessions.remove(deleted);
  expect(deleted.record.title).toBe(null);
  expect(inUse()).not.toContain('s2');
});

test('a change that the disk has refused keeps its session in memory', async () => {
  const dataDir = tempDir();
  seed(dataDir, KEPT);
  using opened = openSessions(dataDir);
  const { db, writer, sessions, inUse } = opened;
  sessions.add('new', newSessionRecord({}));
  db.run('PRAGMA query_only = ON');
  sessions.update(sessions.get('s0'), { title: 'Unsaved' });
  let attempts = 0;
  const flush = writer.flush.bind(writer);
  writer.flush = () => {
    attempts++;
    flush();
  };
  // The first is the commit's own; then the writer's retry and the sweep take turns.
  await until(() => attempts >= 4);
  expect(inUse()).toContain('s0');

  db.run('PRAGMA query_only = OFF');
  await until(() => !inUse().includes('s0'));
  Bun.gc(true);
  expect(sessions.get('s0').record.title).toBe('Unsaved');
});

test('a session from the shelf is listed, takes a message once, and has its queue resumed by the next hub', async () => {
  const dataDir = tempDir();
  await using hub = await startHub({ dataDir });
  const message = { id: 'old', text: 'hello', requestId: 'first' };
  await hub.api.session.create.mutate({ id: 'old', spec: { model: 'mock-text' } });
  await hub.api.session.create.mutate({ id: 'waiting', spec: { model: 'mock-text' } });
  await hub.api.session.send.mutate(message);
  const statesOf = async (id) => (await hub.api.session.get.query({ id })).requests.map(({ state }) => state);
  await until(async () => (await statesOf('old'))[0] === 'finished');
  await hub.api.session.stop.mutate({ id: 'old' });
  await hub.kill();
  {
    using db = new Database(join(dataDir, 'hub.db'));
    const rows = new SessionRows(db);
    for (const id of names(KEPT)) rows.insert(id, newSessionRecord({}));
    const queued = `json_set(record, '$.state', 'queued', '$.endedAt', NULL, '$.sentAt', NULL, '$.runId', NULL,
      '$.preview', json_object('text', 'hello', 'isCut', json('false'), 'attachments', 0))`;
    db.run(`INSERT INTO requests (session, id, open, record) SELECT 2, id, 1, ${queued} FROM requests`);
    new RequestRows(db).saveInput(
      2,
      'first',
      db.query("SELECT body FROM entries WHERE body ->> 'kind' = 'input'").get().body,
    );
  }

  await hub.start();
  const entriesOf = async (id) => (await hub.api.session.events.query({ id })).entries;
  await until(async () => (await entriesOf('waiting')).some(({ event }) => event === 'run_finished'));
  await hub.api.session.send.mutate(message);
  await hub.api.session.send.mutate({ ...message, requestId: 'second' });
  await until(async () => (await statesOf('old'))[1] === 'finished');
  expect(await statesOf('old')).toEqual(['finished', 'finished']);
  expect((await hub.api.session.list.query()).map(({ id }) => id)).toEqual(['old', 'waiting', ...names(KEPT)]);
});
