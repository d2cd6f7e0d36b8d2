import { realpathSync } from 'node:fs';
import { HubError } from '../../system/errors.ts';
import { isDirectory } from '../../system/files.ts';
import type { SessionFiles } from '../config/session-files.ts';
import { workspaceOf } from '../launch/workspace.ts';
import type { SessionState } from '../sessions/session.ts';

const MAX_MATCHES = 30;
/** Long enough for one name to be typed, and short enough for a new file to show. */
const FRESH_MS = 3000;
const MAX_KEPT_FOLDERS = 4;

type Search = (query: string) => string[];

async function searchIn(root: string): Promise<Search> {
  const [{ listFiles }, { default: fuzzysort }] = await Promise.all([import('./file-list.ts'), import('fuzzysort')]);
  const paths = await listFiles(root);
  const prepared = fuzzysort.snapshot(paths);
  return (query) => {
    if (query === '') return paths.slice(0, MAX_MATCHES);
    return fuzzysort.go(query, prepared, { limit: MAX_MATCHES, threshold: 0 }).map(({ target }) => target);
  };
}

/** Finds a workspace's files by a few letters of their paths, best match first. */
export class FileFinder {
  readonly #searches = new Map<string, Promise<Search>>();

  constructor(private readonly files: SessionFiles) {}

  /** A checkout that has given its disk back is stood in for by its repository. */
  inSession(session: SessionState, query: string): Promise<string[]> {
    const { checkout } = session.record;
    if (!checkout) return this.inFolder(workspaceOf(session, this.files.placementOf(session)), query);
    const root = checkout.state === 'ready' ? checkout.path : checkout.repository;
    return this.inFolder(`${root}/${checkout.folder}`, query);
  }

  async inFolder(folder: string, query: string): Promise<string[]> {
    if (!isDirectory(folder)) throw new HubError('not_found', `the folder ${folder} does not exist`);
    const search = await this.#searchOf(realpathSync(folder));
    return search(query);
  }

  #searchOf(root: string): Promise<Search> {
    const known = this.#searches.get(root);
    if (known) return known;
    const [oldest] = this.#searches.keys();
    if (oldest !== undefined && this.#searches.size >= MAX_KEPT_FOLDERS) this.#searches.delete(oldest);
    const search = searchIn(root);
    this.#searches.set(root, search);
    const forget = (): void => void (this.#searches.get(root) === search && this.#searches.delete(root));
    search.then(() => setTimeout(forget, FRESH_MS).unref(), forget);
    return search;
  }
}
