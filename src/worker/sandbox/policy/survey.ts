/** Finds, in the folders that confined commands may write, everything that the user's own tools would run. */

import { chmodSync, type Dirent, readdirSync, readFileSync, readlinkSync, type Stats, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { liesWithin } from '../../../system/lies-within.ts';
import { gitPointerTarget } from './git-layout.ts';
import { holdPath } from './held-open.ts';
import { entryAt, fileIdentity } from './paths.ts';
import { GUARDED_NAMES } from './places.ts';

/** Leaves room under the system's limit for the names inside. */
const MAX_FOLDER_PATH_BYTES = 3800;
const MAX_INDEX_BYTES = 256 * 1024 * 1024;
/** A change within the same tick of the file system's clock leaves the time as it was. */
const CLOCK_TICK_MS = 20;
const COARSE_CLOCK_TICK_MS = 2000;
const GITLINK_MODE = Buffer.from([0, 0, 0xe0, 0]);

/** `pointer` is a `.git` that is no folder; `plain` is anything that has no harmless form. */
export type GuardedRole = 'config' | 'hooks' | 'commondir' | 'pointer' | 'plain';
export type GuardedEntry = {
  path: string;
  role: GuardedRole;
  identity: string;
  /** What it says, if it is a link. */
  link: string | null;
  /** The git folder that a `pointer` or a `commondir` names. */
  leadsTo: string | null;
};

export type SurveyScope = { roots: string[]; skipped: string[] };
export type SurveyFindings = {
  guarded: GuardedEntry[];
  gitFolders: string[];
  /** The folders that hold a `.git`. */
  trees: string[];
  dataDirectories: string[];
};

const GIT_ROLES = new Map<string, GuardedRole>([
  ['config', 'config'],
  ['config.worktree', 'config'],
  ['hooks', 'hooks'],
  ['commondir', 'commondir'],
]);
export const GIT_CONTROL_NAMES: string[] = [...GIT_ROLES.keys()];

const HUB_FILES = ['hub.db', 'hub.json', 'hub.lock', 'panel.token', 'keys.json'];
const NOTED_FILES = new Set([...GIT_CONTROL_NAMES, ...HUB_FILES, ...GUARDED_NAMES, '.git', 'HEAD', 'objects', 'refs']);

export function looksLikeDataDirectory(has: (name: string) => boolean): boolean {
  if (has('hub.db')) return ['hub.lock', 'panel.token', 'keys.json'].some(has);
  return has('hub.json') && has('panel.token');
}

type FolderListing = { folders: string[]; links: string[]; names: Set<string>; isSplitIndex: boolean };
/** `store` is inside a git folder, on the way to those of its submodules and worktrees. */
type Region = 'tree' | 'packages' | 'store';

export function describeGuarded(path: string, role: GuardedRole): GuardedEntry[] {
  const stats = entryAt(path);
  if (!stats) return [];
  try {
    const link = stats.isSymbolicLink() ? readlinkSync(path) : null;
    const leadsTo = role === 'pointer' || role === 'commondir' ? gitPointerTarget(path) : null;
    return [{ path, role, identity: fileIdentity(stats), link, leadsTo }];
  } catch {
    return [];
  }
}

/** Git can enter a folder that cannot be listed, so its owner lists it all the same. */
function listFolder(folder: string, { mode, uid }: Stats): Dirent[] {
  try {
    using held = holdPath(folder);
    const isShut = (mode & 0o500) !== 0o500 && uid !== 0 && uid === process.geteuid?.();
    if (isShut) chmodSync(held.path, mode | 0o500);
    return readdirSync(held.path, { withFileTypes: true });
  } catch {
    return [];
  }
}

function leadsToGitFolders(name: string, isGit: boolean): boolean {
  return !isGit || name === 'modules' || name === 'worktrees';
}

/** Adds what one folder holds to `found`, and returns whether it is a git folder. */
function noteFolder(place: { folder: string; listing: FolderListing; region: Region }, found: SurveyFindings): boolean {
  const { folder, listing, region } = place;
  const has = (name: string): boolean => listing.names.has(name);
  const guard = (name: string, role: GuardedRole): void => {
    found.guarded.push(...describeGuarded(join(folder, name), role));
  };
  const isDotGit = basename(folder) === '.git';
  const isGit = isDotGit || (has('HEAD') && (has('commondir') || (has('objects') && has('refs'))));
  if (isGit) found.gitFolders.push(folder);
  if (has('.git')) found.trees.push(folder);
  if (looksLikeDataDirectory(has)) found.dataDirectories.push(folder);
  for (const name of listing.names) {
    const role = isGit ? GIT_ROLES.get(name) : undefined;
    if (role) guard(name, role);
    else if (name === '.git' && !listing.folders.includes(name)) guard(name, 'pointer');
    else if (region === 'tree' && GUARDED_NAMES.has(name)) guard(name, 'plain');
  }
  const links = isDotGit || region === 'store' ? listing.links : [];
  for (const name of links) if (leadsToGitFolders(name, isGit)) guard(name, 'plain');
  return isGit;
}

/** Lists again only the folders that have changed, so that a survey costs one `lstat` a folder. */
export class WorkspaceSurveyor {
  #listings = new Map<string, { ino: number; stamp: number | null; listing: FolderListing }>();
  readonly #indexes = new Map<string, { ino: number; stamp: number | null; hasGitlinks: boolean }>();

  /** Throws beyond `maxFolders`. */
  survey({ roots, skipped }: SurveyScope, maxFolders: number): SurveyFindings {
    const found: SurveyFindings = { guarded: [], gitFolders: [], trees: [], dataDirectories: [] };
    const earlier = this.#listings;
    const left = new Set([...skipped, ...roots]);
    const packages: string[] = [];
    this.#listings = new Map();

    const visit = (folder: string, region: Region): void => {
      const stats = entryAt(folder);
      if (!stats?.isDirectory()) return;
      if (this.#listings.size >= maxFolders) {
        throw new Error(`the workspace has over ${maxFolders} folders, too many to guard; choose a smaller one`);
      }
      const stamp = stampOf(stats);
      const known = earlier.get(folder);
      const isKnown = stamp !== null && known?.stamp === stamp && known.ino === stats.ino;
      const record = isKnown ? known : { ino: stats.ino, stamp, listing: summarise(listFolder(folder, stats)) };
      const { listing } = record;
      this.#listings.set(folder, record);
      const isStore = region === 'store' || folder.endsWith('/.git');
      const isGit = (isStore || listing.names.size > 0) && noteFolder({ folder, listing, region }, found);

      for (const name of listing.folders) {
        const path = `${folder}/${name}`;
        const isGuarded = (isGit && GIT_ROLES.has(name)) || (region === 'tree' && GUARDED_NAMES.has(name));
        if (isGuarded || left.has(path)) continue;
        if (name.includes('\uFFFD') || Buffer.byteLength(path) > MAX_FOLDER_PATH_BYTES) {
          // Its name is not UTF-8 or its path too long, so it can be neither entered nor mounted.
          found.guarded.push({ path, role: 'plain', identity: '', link: null, leadsTo: null });
        } else if (isStore && leadsToGitFolders(name, isGit)) visit(path, 'store');
        else if (name === 'node_modules' && region === 'tree') packages.push(path);
        else if (!isStore) visit(path, region);
      }
    };
    for (const root of roots) visit(root, 'tree');
    // A `.git` file may name a folder that would otherwise be passed over. What that adds is looked at in turn.
    for (const { leadsTo } of found.guarded) {
      const isUnseen = leadsTo && !this.#listings.has(leadsTo) && !skipped.some((path) => liesWithin(path, leadsTo));
      if (isUnseen && roots.some((root) => liesWithin(root, leadsTo))) visit(leadsTo, 'store');
    }
    // These are large, and git enters them unasked only for a submodule.
    if (found.gitFolders.some((folder) => this.#mayHaveSubmodules(folder))) {
      for (const path of packages) visit(path, 'packages');
    }
    return found;
  }

  /** Errs towards yes: it looks for the bytes of a submodule's mode anywhere in the index. */
  #mayHaveSubmodules(gitFolder: string): boolean {
    if (this.#listings.get(gitFolder)?.listing.isSplitIndex) return true;
    const index = join(gitFolder, 'index');
    const stats = entryAt(index);
    if (!stats) return false;
    if (!stats.isFile() || stats.size > MAX_INDEX_BYTES) return true;
    const stamp = stampOf(stats);
    const known = this.#indexes.get(index);
    if (stamp && known?.stamp === stamp && known.ino === stats.ino) return known.hasGitlinks;
    try {
      using held = holdPath(index);
      const hasGitlinks = !statSync(held.path).isFile() || readFileSync(held.path).includes(GITLINK_MODE);
      this.#indexes.set(index, { ino: stats.ino, stamp, hasGitlinks });
      return hasGitlinks;
    } catch {
      return true;
    }
  }
}

/** `null` while a further change could go unnoticed. No process can set this time back. */
function stampOf({ ctimeMs }: Stats): number | null {
  const tick = ctimeMs % 1000 === 0 ? COARSE_CLOCK_TICK_MS : CLOCK_TICK_MS;
  return Date.now() - ctimeMs > tick ? ctimeMs : null;
}

function summarise(entries: Dirent[]): FolderListing {
  const namesOf = (wanted: (entry: Dirent) => boolean): string[] => entries.filter(wanted).map(({ name }) => name);
  return {
    folders: namesOf((entry) => entry.isDirectory()),
    links: namesOf((entry) => entry.isSymbolicLink()),
    names: new Set(namesOf(({ name }) => NOTED_FILES.has(name))),
    isSplitIndex: entries.some(({ name }) => name.startsWith('sharedindex.')),
  };
}
