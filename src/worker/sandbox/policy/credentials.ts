import { readdirSync, statSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { readSmallLinkedFile } from './git-config.ts';
import { existingPaths } from './paths.ts';
import {
  CREDENTIAL_IN_TEXT,
  CREDENTIAL_STORES,
  HASH_IN_TEXT,
  MIXED_SETTINGS,
  PASSWORD_FILES,
  SYSTEM_CREDENTIALS,
} from './places.ts';

/** Every call needs the list, so a file is read again only when it has changed. */
const judged = new Map<string, { stamp: string; holds: boolean }>();

function holds(path: string, pattern: RegExp): boolean {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return false;
    const stamp = `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
    const known = judged.get(path);
    if (known?.stamp === stamp) return known.holds;
    const verdict = { stamp, holds: pattern.test(readSmallLinkedFile(path) ?? '') };
    judged.set(path, verdict);
    return verdict.holds;
  } catch {
    // What the worker cannot reach, its commands cannot either.
    return false;
  }
}

/** Gives those of `names` that may exist in the folder. One listing spares a look at each of a hundred paths. */
function candidatesIn(home: string): (names: string[]) => string[] {
  let present: Set<string> | undefined;
  try {
    // In lower case, for the file systems that ignore it.
    present = new Set(readdirSync(home).map((name) => name.toLowerCase()));
  } catch {
    // A folder that cannot be listed may still be entered.
  }
  const mayExist = (name: string): boolean => present?.has(name.split('/', 1).join().toLowerCase()) ?? true;
  return (names) => names.filter(mayExist).map((name) => `${home}/${name}`);
}

/** The real paths of the credential stores that exist now. */
export function credentialStores(homes: string[]): string[] {
  const listed = homes.map(candidatesIn);
  const inHomes = (names: string[]): string[] => listed.flatMap((candidates) => candidates(names));
  const { KUBECONFIG = '', GOOGLE_APPLICATION_CREDENTIALS = '', AWS_SHARED_CREDENTIALS_FILE = '' } = process.env;
  const named = [...KUBECONFIG.split(':'), GOOGLE_APPLICATION_CREDENTIALS, AWS_SHARED_CREDENTIALS_FILE];
  return existingPaths([
    ...inHomes(CREDENTIAL_STORES),
    ...inHomes(MIXED_SETTINGS).filter((path) => holds(path, CREDENTIAL_IN_TEXT)),
    ...SYSTEM_CREDENTIALS,
    ...PASSWORD_FILES.filter((path) => holds(path, HASH_IN_TEXT)),
    ...named.filter(isAbsolute),
  ]);
}
