/** Where a user's hubs keep their secrets and listen, so that every worker can keep its agent from all of them. */
import { createHash } from 'node:crypto';
import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { parseJson } from '../../protocol/json.ts';
import { processStartTime } from './process-identity.ts';
import { replaceFile } from './replace-file.ts';

export type RegisteredHub = { dataDir: string; settingsFile?: string | undefined; ports: number[] };

const entrySchema = z.object({
  version: z.literal(1),
  dataDir: z.string(),
  settingsFile: z.string().optional(),
  ports: z.array(z.int()),
  pid: z.int(),
  startTime: z.string().nullable(),
});
type RegistryEntry = z.infer<typeof entrySchema>;

function findAccountHome(): string | null {
  try {
    const { username, homedir } = userInfo();
    // For a user without an account, as in many containers, the runtime gives this name and HOME.
    return username !== 'unknown' && homedir.startsWith('/') ? homedir : null;
  } catch {
    return null;
  }
}

/** By the account, not by `HOME`, which two hubs of one user need not share. */
export const ACCOUNT_HOME: string | null = findAccountHome();

/** The last serves an account that has no home to write to. */
export function hubRegistryFolders(): string[] {
  const home = ACCOUNT_HOME;
  return [...(home ? [join(home, '.local/state/simplex-hub/hubs')] : []), `/tmp/simplex-hubs-${process.geteuid?.()}`];
}

function isOwnFolder(folder: string): boolean {
  try {
    const stats = lstatSync(folder);
    return stats.isDirectory() && stats.uid === process.geteuid?.();
  } catch {
    return false;
  }
}

function readEntry(file: string): RegistryEntry | undefined {
  try {
    return entrySchema.safeParse(parseJson(readFileSync(file, 'utf8'))).data;
  } catch {
    // Another hub has just removed it.
    return undefined;
  }
}

function entriesIn(folder: string): { file: string; entry: RegistryEntry }[] {
  if (!isOwnFolder(folder)) return [];
  const files = readdirSync(folder).filter((name) => name.endsWith('.json'));
  return files.flatMap((name) => {
    const entry = readEntry(join(folder, name));
    return entry ? [{ file: join(folder, name), entry }] : [];
  });
}

function isRunning({ pid, startTime }: RegistryEntry): boolean {
  return startTime !== null && processStartTime(pid) === startTime;
}

/**
 * An entry lasts as long as its data directory, whose secrets outlive the hub. Never throws; returns false if the
 * entry could be written nowhere.
 */
export function registerHub(hub: RegisteredHub): boolean {
  const name = `${createHash('sha256').update(hub.dataDir).digest('hex').slice(0, 32)}.json`;
  return hubRegistryFolders().some((folder) => {
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      if (!isOwnFolder(folder)) return false;
      const own: RegistryEntry = { version: 1, ...hub, pid: process.pid, startTime: processStartTime(process.pid) };
      replaceFile(join(folder, name), JSON.stringify(own), { like: { mode: 0o600 } });
      for (const { file, entry } of entriesIn(folder)) {
        if (!existsSync(entry.dataDir) && !isRunning(entry)) rmSync(file, { force: true });
      }
      return true;
    } catch {
      return false;
    }
  });
}

function allEntries(): RegistryEntry[] {
  return hubRegistryFolders().flatMap((folder) => entriesIn(folder).map(({ entry }) => entry));
}

/** The data directories and settings files of this user's hubs, running or not. */
export function registeredHubPaths(): string[] {
  return allEntries().flatMap(({ dataDir, settingsFile }) => (settingsFile ? [dataDir, settingsFile] : [dataDir]));
}

export function registeredHubPorts(): number[] {
  return allEntries().flatMap((entry) => (isRunning(entry) ? entry.ports : []));
}
