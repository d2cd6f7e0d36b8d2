import { Database } from 'bun:sqlite';
import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { prompt } from '../../router/client/prompt.ts';
import { Meta } from '../../src/hub/store/meta.ts';
import { seedRepository } from './checkouts.ts';
import { type Comparison, interleave, median, memoryMb, scratchDirectory, timed, waitFor } from './measure.ts';
import { startHubProcess } from './servers.ts';

const SESSIONS = 10_000;
const GROWTH = 10;
const MESSAGES = 3;
const SETTLE_MS = 5000;
const MEMORY_LIMIT_MB = 100;
const ORIGINAL = 'original-task';

type Sample = { startMs: number; memory: number; listMs: number; memoryAfter: number };

/** Gives a real task a checkout and a few messages, and lets it fall asleep. */
async function sleepOne(dataDir: string, workspace: string): Promise<void> {
  const settings = join(dataDir, 'settings.jsonc');
  writeFileSync(settings, JSON.stringify({ worker: { sleepAfterMs: 1000 } }));
  await using hub = await startHubProcess(dataDir, ['--mock', '--config', settings]);
  await hub.api.session.create.mutate({ id: ORIGINAL, spec: { workspace, checkout: true, model: 'mock-text' } });
  for (let count = 1; count <= MESSAGES; count++) {
    await prompt(hub.api, { id: ORIGINAL, text: `Find out why test ${count} fails, and mend what it has found.` });
  }
  await waitFor(async () => (await hub.api.session.get.query({ id: ORIGINAL })).process?.exitedAt);
}

/** Copies the rows of the one session, each time under another name and with request ids of its own. */
function multiply(dataDir: string, total: number): void {
  using db = new Database(join(dataDir, 'hub.db'));
  const meta = new Meta(db);
  const entries = meta.getNumber('cursor') ?? 0;
  const renamed = `replace(record, '${ORIGINAL}', 'task-' || ?1)`;
  const ownId = "printf('%08d', ?1) || substr(id, 9)";
  const copies = [
    `INSERT INTO sessions SELECT ?1, 'task-' || ?1, json_set(${renamed}, '$.token', hex(randomblob(16)),
       '$.lifecycleId', hex(randomblob(18)), '$.title', (record ->> '$.title') || ?1) FROM sessions WHERE key = 1`,
    'INSERT INTO progress SELECT ?1, record FROM progress WHERE session = 1',
    `INSERT INTO requests (session, id, open, record) SELECT ?1, ${ownId}, open,
       json_set(record, '$.requestId', ${ownId}, '$.runId', hex(randomblob(18))) FROM requests WHERE session = 1`,
    `INSERT INTO checkpoints SELECT ?1, id, ${renamed} FROM checkpoints WHERE session = 1`,
    `INSERT INTO entries SELECT cursor + (?1 - 1) * ${entries}, ?1, at, body FROM entries WHERE session = 1`,
  ].map((sql) => db.query(sql));
  db.transaction(() => {
    for (let key = 2; key <= total; key++) for (const copy of copies) copy.run(key);
    meta.setNumber('cursor', entries * total);
  })();
}

/** A hub that had come by its sessions one at a time would have indexed them. */
async function index(dataDir: string): Promise<void> {
  await using hub = await startHubProcess(dataDir);
  await waitFor(async () => !(await hub.api.session.search.query({ query: 'mend' })).indexing);
}

async function measure(dataDir: string, total: number): Promise<Sample> {
  await using hub = await startHubProcess(dataDir);
  await Bun.sleep(SETTLE_MS);
  const memory = memoryMb(hub.pid);
  const listMs = await timed(async () => {
    const asleep = (await hub.api.session.list.query()).filter(({ status }) => status === 'asleep');
    if (asleep.length !== total) throw new Error(`${asleep.length} of ${total} sessions are asleep`);
  });
  await Bun.sleep(SETTLE_MS);
  return { startMs: hub.startMs, memory, listMs, memoryAfter: memoryMb(hub.pid) };
}

export async function sleeping(): Promise<Comparison[]> {
  using repository = scratchDirectory();
  using few = scratchDirectory();
  using many = scratchDirectory();
  seedRepository(repository.path, 10);
  await sleepOne(many.path, repository.path);
  cpSync(many.path, few.path, { recursive: true });
  multiply(few.path, SESSIONS / GROWTH);
  multiply(many.path, SESSIONS);
  await index(few.path);
  await index(many.path);
  const samples = await interleave(3, {
    few: () => measure(few.path, SESSIONS / GROWTH),
    many: () => measure(many.path, SESSIONS),
  });
  const of = (name: keyof typeof samples, field: keyof Sample): number =>
    median(samples[name].map((sample) => sample[field]));
  const inStep = (name: string, field: 'startMs' | 'listMs'): Comparison => ({
    name: `10,000 sleeping sessions: ${name}`,
    unit: 'ms',
    ours: of('many', field),
    theirs: of('few', field) * GROWTH,
    against: 'ten times 1,000',
  });
  return [
    {
      name: '10,000 sleeping sessions: memory',
      unit: 'MB',
      ours: of('many', 'memory'),
      theirs: MEMORY_LIMIT_MB,
      against: 'limit',
      atMost: 1,
      floor: 0.9,
      note: `${Math.round(of('many', 'memoryAfter'))} MB, ${SETTLE_MS / 1000} s after listing them all`,
    },
    inStep('start to first HTTP answer', 'startMs'),
    inStep('listing them', 'listMs'),
  ];
}
