import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startHub } from '../support/hub.ts';

test('names that differ only in case are refused only where the disk ignores case', async () => {
  await using hub = await startHub();
  const create = (id) => hub.api.session.create.mutate({ id });
  await create('garden');
  expect((await create('Garden')).id).toBe('Garden');
  // Such a disk finds the database under this name too.
  symlinkSync('hub.db', join(hub.dataDir, 'HUB.DB'));
  await expect(create('GARDEN')).rejects.toThrow('this disk ignores case');
  expect((await create('Shed')).id).toBe('Shed');
});
