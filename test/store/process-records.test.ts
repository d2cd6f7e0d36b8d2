import { join } from 'node:path';
import { expect, test } from 'vitest';
import { processRecordSchema } from '../../src/hub/sessions/process-record.ts';
import { openDatabase } from '../../src/hub/store/database.ts';
import { MIGRATIONS } from '../../src/hub/store/migrations.ts';
import { SessionRows } from '../../src/hub/store/session-rows.ts';
import { tempDir } from '../support/temp.ts';

const host = { pid: 41, pidStartTime: '1234', bootId: 'boot', pidFile: null };
const container = { executable: '/usr/bin/docker', cwd: '/', name: 'box', env: { HOME: '/hö me' } };
const VERSION_1 = {
  ...{ ...host, state: 'running', container: null, confirmationTimeoutMs: 5, startedAt: 1, exitedAt: null },
  ...{ exitCode: null, signal: null, error: null, output: null, stopRequested: false, processGroupKilled: false },
  ...{ command: 'worker', args: [], cwd: '/', logPath: null },
  ladder: { stopTimeoutMs: 1, sigtermGraceMs: 2, sigkillGraceMs: 3 },
};
const unrecorded = { pid: null, pidStartTime: null, pidFile: '/run/w.pid' };

test.each([
  ['a process', {}, { kind: 'process', host }],
  ['a container', { container }, { kind: 'container', host, container }],
  ['a daemon', { pidFile: '/run/w.pid' }, { kind: 'process', host }],
  ['a start cut short', { ...unrecorded, state: 'starting' }, { kind: 'process', host: { ...host, ...unrecorded } }],
])('the version 1 record of %s becomes a reference that finds it again', (_, fields, ref) => {
  const path = join(tempDir(), 'hub.db');
  {
    using old = openDatabase(path, MIGRATIONS.slice(0, 1));
    new SessionRows(old).insert('s', { requests: [], parent: null, process: { ...VERSION_1, ...fields } });
  }
  using db = openDatabase(path);
  const [{ record }] = new SessionRows(db).all();
  expect(processRecordSchema.parse(JSON.parse(record).process).ref).toEqual(ref);
});
