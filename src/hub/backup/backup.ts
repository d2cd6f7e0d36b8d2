/** A backup is a data directory in a gzipped tar file, so that restoring it is unpacking it. */
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { create } from 'tar';
import { systemCode } from '../../system/errors.ts';
import { isDirectory } from '../../system/files.ts';
import { copyDatabase, type DatabaseCopy } from './database-copy.ts';
import { copyWorkerFolder } from './folder-copy.ts';

/** Only the operator writes these, so a link among them is followed. */
const OWN_FILES = ['hub.config.jsonc', 'hub.config.json', 'panel.token', 'keys.json', 'configs'];
const LEFT_OUT = ['workspace', 'logs'];
export const OUTSIDE_SETTINGS_NAME = 'hub.config.outside.jsonc';

export type BackupRequest = {
  dataDir: string;
  /** A settings file that is not in the data directory. */
  outsideSettings: string | null;
  file: string;
  /** Saves what can be read of a damaged database, instead of refusing it. */
  salvage: boolean;
  /** A private, empty folder on the same disk as `file`, which the caller removes. */
  scratch: string;
};

export type BackupReport = DatabaseCopy & {
  bytes: number;
  /** Links and special files in sessions' folders. */
  passedOver: string[];
  /** Workspaces inside the data directory that hold something. */
  ownWorkspaces: string[];
};

export function refuseExisting(file: string): void {
  if (fs.lstatSync(file, { throwIfNoEntry: false })) throw new Error(`${file} exists; remove it or give another name`);
}

function holdsSomething(folder: string): boolean {
  return fs.lstatSync(folder, { throwIfNoEntry: false })?.isDirectory() === true && fs.readdirSync(folder).length > 0;
}

/** The database goes first, so that a conversation is never behind the log that shows it. */
async function gather(request: BackupRequest, tree: string): Promise<Omit<BackupReport, 'bytes'>> {
  const { dataDir, outsideSettings } = request;
  const database = copyDatabase(join(dataDir, 'hub.db'), join(tree, 'hub.db'), request);
  for (const name of OWN_FILES.filter((each) => fs.existsSync(join(dataDir, each)))) {
    fs.cpSync(join(dataDir, name), join(tree, name), { recursive: true, dereference: true });
  }
  if (outsideSettings) fs.copyFileSync(outsideSettings, join(tree, OUTSIDE_SETTINGS_NAME));

  const passedOver: string[] = [];
  const ownWorkspaces: string[] = [];
  for (const kind of ['sessions', 'subagents'].filter((each) => isDirectory(join(dataDir, each)))) {
    const parent = fs.realpathSync(join(dataDir, kind));
    for (const entry of fs.readdirSync(parent, { withFileTypes: true })) {
      const folder = join(parent, entry.name);
      passedOver.push(...(await copyWorkerFolder(folder, join(tree, kind, entry.name), LEFT_OUT)));
      const workspace = join(folder, 'workspace');
      if (entry.isDirectory() && holdsSomething(workspace)) ownWorkspaces.push(workspace);
    }
  }
  const stores = join(dataDir, 'checkpoints');
  for (const id of isDirectory(stores) ? fs.readdirSync(stores) : []) {
    passedOver.push(...(await copyWorkerFolder(join(fs.realpathSync(stores), id), join(tree, 'checkpoints', id), [])));
  }
  return { ...database, passedOver, ownWorkspaces };
}

function syncToDisk(path: string): void {
  const descriptor = fs.openSync(path, 'r');
  fs.fsyncSync(descriptor);
  fs.closeSync(descriptor);
}

/** A link, unlike a rename, fails if the name has been taken meanwhile. FAT and some shares have no links. */
function publish(archive: string, file: string): void {
  syncToDisk(archive);
  try {
    fs.linkSync(archive, file);
  } catch (error) {
    refuseExisting(file);
    if (!['EPERM', 'ENOTSUP', 'ENOSYS'].includes(systemCode(error) ?? '')) throw error;
    fs.renameSync(archive, file);
  }
  syncToDisk(dirname(file));
}

export async function writeBackup(request: BackupRequest): Promise<BackupReport> {
  const tree = join(request.scratch, 'tree');
  const archive = join(request.scratch, 'archive');
  fs.mkdirSync(tree);
  const report = await gather(request, tree);
  const names = fs.readdirSync(tree).filter((name) => !name.startsWith('hub.db-'));
  const packed = create({ cwd: tree, gzip: true, portable: true, strict: true }, names);
  await pipeline(packed, fs.createWriteStream(archive, { flags: 'wx', mode: 0o600 }));
  publish(archive, request.file);
  return { ...report, bytes: fs.statSync(request.file).size };
}
