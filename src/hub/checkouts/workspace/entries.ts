import { accessSync, constants, lstatSync, readdirSync, type Stats } from 'node:fs';
import { foldersAbove, pathBytes, type RawPath } from '../git/raw-paths.ts';

/** Looks at a workspace's entries without passing through a link. It remembers folders, so make one for each look. */
export class WorkspaceEntries {
  readonly #folders = new Map<RawPath, Stats | null>();

  constructor(private readonly root: string) {}

  /** `null` if there is nothing by that name, or only behind a link. */
  at(path: RawPath): Stats | null {
    const isReachable = foldersAbove(path).every((folder) => this.#folder(folder)?.isDirectory());
    return isReachable ? this.#lstat(path) : null;
  }

  /** The file or link that stands where one of a path's folders would have to be. */
  obstacleAbove(path: RawPath): RawPath | null {
    const first = foldersAbove(path).find((folder) => !this.#folder(folder)?.isDirectory());
    return first !== undefined && this.#folder(first) ? first : null;
  }

  /** All that is not a folder, at any depth. */
  under(folder: RawPath): RawPath[] {
    const names = readdirSync(pathBytes(this.root, folder), { encoding: 'latin1' });
    const paths = names.map((name) => `${folder}/${name}`);
    return paths.flatMap((path) => (this.#lstat(path)?.isDirectory() ? this.under(path) : [path]));
  }

  /** Whether git could read it. */
  isStorable(path: RawPath, stats: Stats): boolean {
    if (path.toLowerCase().split('/').includes('.git')) return false;
    if (!stats.isFile()) return stats.isSymbolicLink();
    try {
      accessSync(pathBytes(this.root, path), constants.R_OK);
      return true;
    } catch {
      return false;
    }
  }

  #folder(path: RawPath): Stats | null {
    if (!this.#folders.has(path)) this.#folders.set(path, this.#lstat(path));
    return this.#folders.get(path) ?? null;
  }

  #lstat(path: RawPath): Stats | null {
    try {
      return lstatSync(pathBytes(this.root, path));
    } catch {
      return null;
    }
  }
}
