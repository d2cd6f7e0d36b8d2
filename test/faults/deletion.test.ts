import { Database } from 'bun:sqlite';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { seedDataDirectory } from '../../scripts/benchmarks/seed.ts';
import { startHub, until } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';

test('a session whose deletion a kill cut short is gone at the next start', async () => {
  const dataDir = tempDir();
  seedDataDirectory(dataDir, { long: 60_000, kept: 100 });
  const folder = join(dataDir, 'sessions/long');
  mkdirSync(folder, { recursive: true });
  const count = () => {
    using db = new Database(join(dataDir, 'hub.db'), { readonly: true });
    return db.query('SELECT count(*) AS entries FROM entries').get().entries;
  };
  await using hub = await startHub({ dataDir });
  hub.api.session.delete.mutate({ id: 'long' }).catch(() => {});
  await until(() => !existsSync(folder));
  await hub.kill();
  expect(count()).toBeGreaterThan(100);

  await hub.start();
  expect((await hub.api.session.list.query()).map(({ id }) => id)).toEqual(['kept']);
  expect(count()).toBe(100);
});
