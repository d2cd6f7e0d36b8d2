import { Database } from 'bun:sqlite';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openDatabase, requireRecentSqlite } from '../../src/hub/store/database.ts';
import { MIGRATIONS } from '../../src/hub/store/migrations.ts';
import { run } from '../support/binary.ts';
import { tempDir } from '../support/temp.ts';

test('a later step migrates an existing database, and a failing one changes nothing', () => {
  const path = join(tempDir(), 'hub.db');
  const first = openDatabase(path);
  first.run("INSERT INTO meta VALUES ('kept', '1')");
  first.close();
  expect(() => openDatabase(path, [...MIGRATIONS, 'CREATE TABLE added (a); NOT SQL;'])).toThrow(path);
  using migrated = openDatabase(path, [...MIGRATIONS, 'CREATE TABLE added (a);']);
  expect(migrated.query('SELECT name FROM meta').all()).toEqual([{ name: 'kept' }]);
  expect(migrated.query('PRAGMA user_version').get()).toEqual({ user_version: MIGRATIONS.length + 1 });
});

test.each([
  ['newer', (path) => openDatabase(path, [...MIGRATIONS, 'CREATE TABLE future (a);']).close(), 'upgrade simplex-hub'],
  ['corrupt', (path) => writeFileSync(path, 'not a database, though long enough to have a header'), 'not a database'],
  ["another program's", (path) => new Database(path).run('CREATE TABLE theirs (a)'), 'not a hub database'],
])('a %s database stops the hub with one line naming it, and stays as it is', async (_name, create, cause) => {
  const dataDir = tempDir();
  const path = join(dataDir, 'hub.db');
  create(path);
  const before = readFileSync(path);
  const { code, stderr } = await run(['--data-dir', dataDir, '--listen', '127.0.0.1:0']);
  expect(code).toBe(1);
  expect(stderr).toMatch(new RegExp(`^simplex-hub: cannot open ${path}: .*${cause}.*\n$`));
  expect(readFileSync(path).equals(before)).toBe(true);
});

test('an SQLite that is too old is named, and triggers may write to the search index', () => {
  for (const old of ['3.39.5', '3.9.0']) expect(() => requireRecentSqlite(old)).toThrow(`has SQLite ${old}, and`);
  for (const recent of ['3.43.0', '3.43.2', '3.100.0']) expect(() => requireRecentSqlite(recent)).not.toThrow();
  using db = openDatabase(join(tempDir(), 'hub.db'));
  expect(db.query('PRAGMA trusted_schema').get()).toEqual({ trusted_schema: 1 });
});
