import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, relative, resolve } from 'node:path';
import type { PolicySignal, SandboxSettings } from '../../../../protocol/confinement.ts';
import { resolveUserPath } from '../../../system/files.ts';
import { ACCOUNT_HOME, registeredHubPaths } from '../../../system/hub-registry.ts';
import { liesWithin } from '../../../system/lies-within.ts';
import { realPath } from '../../../system/real-path.ts';
import { credentialStores } from './credentials.ts';
import { type SealedRepository, sealedRepositories } from './git-history.ts';
import { gitLayoutAt, nearestGitTree, pathsThatGitRuns, repositoryAround } from './git-layout.ts';
import { entryAt, existingPaths, lineageOf } from './paths.ts';
import { CREDENTIAL_STORES, GUARDED_AT_HOME, GUARDED_NAMES, MIXED_SETTINGS } from './places.ts';
import { STATE_FOLDERS } from './state-folder.ts';
import { GIT_CONTROL_NAMES, looksLikeDataDirectory, type SurveyFindings, type WorkspaceSurveyor } from './survey.ts';

type SecretPlace = { path: string; kind: 'hub' | 'credentials' | 'rule' };
/** `history` is where git keeps a copy of one of the others. */
export type HiddenPlace = SecretPlace | { path: string; kind: 'history'; why: string };

const MAX_FOLDERS = 200_000;

const WHY_HIDDEN: Record<SecretPlace['kind'], string> = {
  hub: "it is part of a hub's private data or settings",
  credentials: 'it is a store of credentials',
  rule: 'a rule denies reading it',
};
export const OUTSIDE_WORKSPACE = 'it is outside the workspace';
const RUN_LATER = "the user's own tools would later run what it holds";

export type PolicySources = {
  /** Real. */
  workspace: string;
  /** The worker's own files, and the data directory of its hub. */
  private: string[];
  settings: SandboxSettings;
  rules: Pick<PolicySignal, 'unreadable' | 'unwritable'>;
  /** The temporary folder and the package cache, once they exist. */
  scratch: string[];
  surveyor: WorkspaceSurveyor;
};

export function homeFolders(): string[] {
  return [...new Set([homedir(), ACCOUNT_HOME ?? homedir()].map((home) => realPath(home)))];
}

/** A checkout and the user's tree hold the same files, so what a rule denies in one is denied in the other. */
function inBothTrees(paths: string[], checkout: SandboxSettings['checkout']): string[] {
  if (!checkout?.repository) return paths;
  const [clone, original] = [realPath(checkout.path), realPath(checkout.repository)];
  const twins = paths.flatMap((path) => {
    const [from, to] = liesWithin(clone, path) ? [clone, original] : [original, clone];
    return liesWithin(from, path) && path !== from ? [join(to, relative(from, path))] : [];
  });
  return [...new Set([...paths, ...twins])];
}

/** What a confined call may read and write at one moment. Each path that it is asked about must be real. */
export class ConfinementPolicy {
  readonly workspace: string;
  readonly hidden: HiddenPlace[];
  readonly sealed: SealedRepository[];
  /** The operator's `sandbox.read`. */
  readonly readable: string[];
  readonly scratch: string[];
  /** The operator's `sandbox.write`. */
  readonly #granted: string[];
  /** The workspace, or the whole of the checkout that it is a part of. */
  readonly #root: string;
  readonly #homes = homeFolders();
  readonly #sources: PolicySources;
  readonly #dataDirectories = new Map<string, boolean>();
  #writable: string[] | undefined;
  #fixed: string[] | undefined;
  #findings: SurveyFindings | undefined;
  #pointedAt: string[] | undefined;

  constructor(sources: PolicySources) {
    const { workspace, settings, rules } = sources;
    const real = (paths: string[]): string[] => paths.map((path) => realPath(resolveUserPath(workspace, path)));
    const hubs = [
      ...real([...sources.private, ...settings.private, ...this.#homes.map((home) => join(home, '.simplex'))]),
      ...existingPaths([...STATE_FOLDERS, ...registeredHubPaths()]),
    ];
    this.#sources = sources;
    this.workspace = workspace;
    this.scratch = sources.scratch;
    this.#root =
      settings.checkout && liesWithin(settings.checkout.path, workspace) ? settings.checkout.path : workspace;
    this.readable = real([...settings.read, ...(settings.checkout?.objects ?? [])]);
    this.#granted = real(settings.write);
    const places: SecretPlace[] = [
      ...hubs.map((path) => ({ path, kind: 'hub' as const })),
      ...real(inBothTrees(real(rules.unreadable), settings.checkout)).map((path) => ({ path, kind: 'rule' as const })),
      ...credentialStores(this.#homes).map((path) => ({ path, kind: 'credentials' as const })),
    ];
    const secrets = places
      .filter((place) => !this.#isOpened(place, place.path))
      .map(({ path, kind }) => ({ path, why: `${path} is hidden because ${WHY_HIDDEN[kind]}` }));
    this.sealed = sealedRepositories(secrets, settings.checkout);
    const copies = this.sealed.flatMap(({ contents, why }) =>
      contents.map((path) => ({ path, kind: 'history' as const, why })),
    );
    this.hidden = [...places, ...copies];
  }

  /** The folders that hold the user's work. A commit needs the repository's, which may lie above the workspace. */
  get writable(): string[] {
    if (this.#writable) return this.#writable;
    const isInHub = this.hidden.some(({ path }) => liesWithin(path, this.workspace));
    const common = isInHub ? undefined : repositoryAround(this.workspace)?.common;
    const outer = common && !liesWithin(this.workspace, common) ? [common] : [];
    this.#writable = [this.#root, ...outer, ...this.#granted].filter((path) => !this.hiddenBy(path));
    return this.#writable;
  }

  /** Paths that stay read-only, whether or not they exist, besides those that a survey finds by their names. */
  get fixed(): string[] {
    this.#fixed ??= this.#findFixed();
    return this.#fixed;
  }

  get ruledUnwritable(): string[] {
    return this.#sources.rules.unwritable.map((path) => realPath(resolve(this.workspace, path)));
  }

  get scope(): { roots: string[]; skipped: string[] } {
    return { roots: this.writable, skipped: [...this.fixed, ...this.scratch] };
  }

  get findings(): SurveyFindings {
    this.#findings ??= this.#sources.surveyor.survey(this.scope, MAX_FOLDERS);
    return this.#findings;
  }

  /** `fixed`, with what links and git's configuration lead to. */
  get pointedAt(): string[] {
    if (this.#pointedAt) return this.#pointedAt;
    const { trees, guarded } = this.findings;
    const layouts = [...new Set([nearestGitTree(this.workspace) ?? [], trees].flat())].flatMap(
      (tree) => gitLayoutAt(tree) ?? [],
    );
    const named = [...this.fixed, ...layouts.flatMap(pathsThatGitRuns)].filter((path) => this.#isInWork(path));
    const links = guarded.filter(({ link, role }) => link !== null && role !== 'pointer').map(({ path }) => path);
    const steps = [...new Set(named.flatMap(lineageOf))];
    const linksOnTheWay = steps.filter((path) => this.#isInWork(path) && entryAt(path)?.isSymbolicLink());
    // The roots are real, so only a link leads elsewhere. Resolving a path that does not exist is slow.
    const linked = named.filter((path) => linksOnTheWay.some((link) => liesWithin(link, path)));
    const targets = [...links, ...linked].map((path) => realPath(path));
    this.#pointedAt = [...new Set([...named, ...linksOnTheWay, ...targets])].filter((path) => this.#isInWork(path));
    return this.#pointedAt;
  }

  hiddenBy(path: string): HiddenPlace | undefined {
    return this.hidden.find((place) => liesWithin(place.path, path) && !this.#isOpened(place, path));
  }

  /** Also knows a data directory by its contents. */
  readRefusal(path: string): string | null {
    const place = this.hiddenBy(path);
    if (place) return place.kind === 'history' ? place.why : WHY_HIDDEN[place.kind];
    const isSharedMemory = liesWithin('/dev/shm', path) && !liesWithin(this.workspace, path);
    if (liesWithin('/proc', path) || isSharedMemory) return 'it belongs to other processes';
    const unlisted = lineageOf(path).filter((folder) => this.#isDataDirectory(folder));
    return unlisted.some((folder) => !this.#isOpened({ path: folder, kind: 'hub' }, path)) ? WHY_HIDDEN.hub : null;
  }

  writeRefusal(path: string): string | null {
    const unreadable = this.readRefusal(path);
    if (unreadable) return unreadable;
    if (this.ruledUnwritable.some((place) => liesWithin(place, path))) return 'a rule denies changing it';
    if (this.scratch.some((folder) => liesWithin(folder, path))) return null;
    if (!this.writable.some((root) => liesWithin(root, path))) return OUTSIDE_WORKSPACE;
    return this.isGuarded(path) ? RUN_LATER : null;
  }

  /** Stricter than for commands: the file tools have no business in a git folder, nor in making one. */
  isGuarded(path: string): boolean {
    const root = this.writable.filter((each) => liesWithin(each, path)).sort((a, b) => b.length - a.length)[0];
    if (!root) return false;
    const steps = lineageOf(path).filter((step) => step !== root && liesWithin(root, step));
    const isGitPart = (step: string): boolean =>
      [...GIT_CONTROL_NAMES, 'objects', 'refs'].includes(basename(step)) && existsSync(join(dirname(step), 'HEAD'));
    // In lower case, for the file systems that ignore it.
    const isNamed = (step: string): boolean =>
      GUARDED_NAMES.has(basename(step).toLowerCase()) || basename(step).toLowerCase() === '.git';
    if (basename(path) === 'HEAD' || steps.some(isNamed) || steps.some(isGitPart)) return true;
    if (root !== this.#root && !this.#granted.includes(root)) return true;
    try {
      return this.pointedAt.some((place) => liesWithin(root, place) && liesWithin(place, path));
    } catch {
      // The workspace is too large to tell. That leaves the call to a person, and must not fail it.
      return true;
    }
  }

  #findFixed(): string[] {
    // A credential store that does not exist yet must not be made either: ~/.ssh/config runs commands.
    const names = [...GUARDED_AT_HOME, ...MIXED_SETTINGS, ...CREDENTIAL_STORES];
    const homes = this.#homes.filter((home) =>
      this.writable.some((root) => liesWithin(root, home) || liesWithin(home, root)),
    );
    const atHome = homes.flatMap((home) => names.map((name) => `${home}/${name}`));
    const usual = [...atHome, process.execPath].filter((path) => !this.#granted.includes(path));
    const hubs = this.hidden.filter(({ kind }) => kind === 'hub').map(({ path }) => path);
    return [...usual, ...hubs, ...this.ruledUnwritable].filter((path) => this.#isInWork(path));
  }

  #isInWork(path: string): boolean {
    return this.writable.some((root) => liesWithin(root, path));
  }

  #isDataDirectory(folder: string): boolean {
    const known = this.#dataDirectories.get(folder) ?? looksLikeDataDirectory((name) => existsSync(join(folder, name)));
    this.#dataDirectories.set(folder, known);
    return known;
  }

  /** No setting opens a hub's secrets, nor what a rule denies. */
  #isOpened(place: HiddenPlace, path: string): boolean {
    const opens = (folder: string): boolean => liesWithin(place.path, folder) && liesWithin(folder, path);
    switch (place.kind) {
      case 'hub':
        return opens(this.#root) && relative(place.path, this.#root).split('/').includes('workspace');
      case 'credentials':
        return [...this.readable, ...this.#granted].some(opens);
      case 'rule':
      case 'history':
        return false;
    }
  }
}
