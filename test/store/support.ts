import { Database } from 'bun:sqlite';
import { createHash, randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { run } from '../support/binary.ts';
import { startHub } from '../support/hub.ts';
import { ScriptedWorker } from '../support/scripted-worker.ts';
import { tempDir } from '../support/temp.ts';

export const serve = (dataDir, options = {}) => run(['--data-dir', dataDir, '--listen', '127.0.0.1:0'], options);

/** What `doctor` holds against the data directory. */
export async function doctorFault(dataDir, options = {}) {
  const { stdout } = await run(['doctor', '--json', '--data-dir', dataDir, '--listen', '127.0.0.1:0'], options);
  const fault = JSON.parse(stdout).find(({ check, status }) => check === 'data directory' && status === 'fail');
  return fault && `${fault.detail}; ${fault.fix}`;
}

/** A session without a worker, whose log has `count` answers of about `bytes` each. */
export async function seedSession(hub, id, count, bytes) {
  const worker = await ScriptedWorker.create(hub, id);
  for (let index = 0; index < count; index++) worker.emit('tick', { padding: randomBytes(bytes / 2).toString('hex') });
  worker.emit('last');
  await hub.entry(id, ({ event }) => event === 'last');
  worker.socket.close();
  await hub.session(id, (session) => !session.connected);
}

/** The directory of a stopped hub, with the sessions `long` and `short`. */
export async function usedDirectory(count = 100, bytes = 1000) {
  const dataDir = tempDir();
  await using hub = await startHub({ dataDir });
  await seedSession(hub, 'long', count, bytes);
  await seedSession(hub, 'short', 1, 10);
  return dataDir;
}

/** Zeroes the page of the database that holds this text, or the root page of this table. */
export function zeroPage(dataDir, { text = undefined, table = undefined }) {
  const path = join(dataDir, 'hub.db');
  const rootOf = () => {
    using db = new Database(path, { readonly: true });
    return db.query('SELECT rootpage FROM sqlite_schema WHERE name = ?').get(table).rootpage - 1;
  };
  const page = table ? rootOf() : Math.floor(fs.readFileSync(path).indexOf(text) / 4096);
  if (page < 1) throw new Error(`no page holds ${text}`);
  const file = fs.openSync(path, 'r+');
  fs.writeSync(file, Buffer.alloc(4096), 0, 4096, page * 4096);
  fs.closeSync(file);
}

/** Every file's digest, but for the side files that any reader of a database leaves. */
export function contentsOf(folder) {
  const files = fs.readdirSync(folder, { recursive: true }).filter((name) => fs.statSync(join(folder, name)).isFile());
  const kept = files.filter(
    (name) => !/-shm$/.test(name) && !(/-wal$/.test(name) && !fs.statSync(join(folder, name)).size),
  );
  const digest = (name) =>
    createHash('sha256')
      .update(fs.readFileSync(join(folder, name)))
      .digest('hex');
  return Object.fromEntries(kept.map((name) => [name, digest(name)]));
}

/** Runs the commands under a heading of docs/reference/storage.md as a reader would. */
export function followDocs(heading, { cwd, DATA }) {
  const page = fs.readFileSync(new URL('../../docs/reference/storage.md', import.meta.url), 'utf8');
  const [, commands] = /```sh\n([^`]+)```/.exec(page.slice(page.indexOf(`## ${heading}`)));
  const PATH = `${join(import.meta.dirname, '../../release/out')}:${process.env.PATH}`;
  return run(['-ec', commands], { binary: 'sh', cwd, env: { DATA, PATH } });
}
