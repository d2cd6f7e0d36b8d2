/** What the sandbox keeps beyond any session. It lies with the register of hubs, and is hidden with that. */
import { lstatSync, mkdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { hubRegistryFolders } from '../../../system/hub-registry.ts';

/** The last serves an account that has no home to write to. */
export const STATE_FOLDERS: string[] = hubRegistryFolders().map((folder) =>
  basename(folder) === 'hubs' ? dirname(folder) : folder,
);

const opened = new Map<string, string>();

function makeOwn(folder: string, name: string): boolean {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const stats = lstatSync(folder);
    if (!stats.isDirectory() || stats.uid !== process.geteuid?.()) return false;
    mkdirSync(join(folder, name), { recursive: true, mode: 0o700 });
    return true;
  } catch {
    return false;
  }
}

/** Makes it at the first call. */
export function stateFolder(name: 'set-aside' | 'git' | 'programs'): string {
  const known = opened.get(name);
  if (known) return known;
  const folder = STATE_FOLDERS.find((each) => makeOwn(each, name));
  if (!folder) throw new Error(`the sandbox needs a folder of its own; make ${STATE_FOLDERS[0]} writable`);
  opened.set(name, join(folder, name));
  return join(folder, name);
}
