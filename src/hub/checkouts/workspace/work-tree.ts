/**
 * All that the hub does to a workspace's files goes through `WorkTree`. Git always runs from the session's store, with
 * the workspace as its work tree, so nothing in the workspace's own `.git` is obeyed.
 */
import {
  constants,
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  realpathSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
} from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { HubError } from '../../../system/errors.ts';
import { GuardedFolder } from '../../../system/guarded-folder.ts';
import { type CheckpointStore, packOf } from '../git/checkpoint-store.ts';
import { headOfClone, tipsOfClone } from '../git/locate.ts';
import { namePaths, type RawPath, shownPath } from '../git/raw-paths.ts';
import { type Skeleton, writeSkeleton } from '../git/skeleton.ts';
import { listTree, type TreeEntry } from '../git/trees.ts';
import { isCutShort } from './cut-short.ts';
import { WorkspaceEntries } from './entries.ts';
import { type Scan, type ScanOptions, scanWorkspace, timesOfChanges, updateIndex } from './scan.ts';

/** Git trusts an entry only if it is older than its index, so a copy must not look newer. */
export function copyIndex(from: string, to: string): void {
  if (!existsSync(from)) return;
  copyFileSync(from, to);
  const { atime, mtime } = statSync(from);
  utimesSync(to, atime, mtime);
}

export class WorkTree {
  constructor(
    readonly root: string,
    private readonly store: CheckpointStore,
  ) {}

  get exists(): boolean {
    return existsSync(this.root);
  }

  get hasGitDirectory(): boolean {
    return existsSync(join(this.root, '.git/HEAD'));
  }

  scan(options: ScanOptions): Promise<Scan> {
    return scanWorkspace(this.store, this.#checkedRoot(), options);
  }

  timesOfChanges(hidden: string[]): Promise<number[]> {
    return timesOfChanges(this.store, this.#checkedRoot(), hidden);
  }

  /** The commit that the agent has checked out, if that can be told. */
  head(): string | null {
    return headOfClone(this.#checkedRoot());
  }

  /** Copies the agent's commits into the store. */
  async collectCommits(head: string, known: string[]): Promise<void> {
    const objects = new GuardedFolder(this.#checkedRoot()).ensureFolder('.git/objects');
    await this.store.takeFrom(objects, [`${head}^{commit}`, ...known.map((commit) => `^${commit}`)]);
  }

  /** Writes every file of a commit, and makes the lasting index say so. */
  async fill(commit: string): Promise<void> {
    mkdirSync(dirname(this.root), { recursive: true, mode: 0o700 });
    mkdirSync(this.root, { recursive: true });
    rmSync(this.store.pathOf('index'), { force: true });
    await this.store.git.run(['read-tree', '--reset', '-u', commit], { workTree: this.#checkedRoot() });
  }

  /** As `fill`, but whatever is there already stays as it is, unless an earlier try left it cut short. */
  async refill(commit: string): Promise<void> {
    if (!this.exists) return this.fill(commit);
    const { store } = this;
    const entries = new WorkspaceEntries(this.#checkedRoot());
    const all = await listTree(store.git, commit);
    const missing = all.filter(({ path }) => !entries.at(path) && entries.obstacleAbove(path) === null);
    await store.git.run(['read-tree', commit]);
    const torn = missing.length < all.length ? await this.#cutShortAmong(all, entries) : [];
    await this.replace(await store.treeFrom(torn), await store.treeFrom([...missing, ...torn]));
  }

  /** Of the entries of the lasting index. */
  async #cutShortAmong(all: TreeEntry[], entries: WorkspaceEntries): Promise<TreeEntry[]> {
    const { git } = this.store;
    const workTree = this.#checkedRoot();
    await git.run(['update-index', '-q', '--ignore-submodules', '--refresh'], { workTree, accept: [0, 1] });
    const differing = new Set(await git.fields(['diff-files', '-z', '--name-only'], { workTree }));
    const torn: TreeEntry[] = [];
    for (const entry of all.filter(({ path }) => differing.has(path) && entries.at(path))) {
      if (await isCutShort(git, workTree, entry)) torn.push(entry);
    }
    return torn;
  }

  /** The tips of the clone's branches and of its stash, by name. */
  tips(): Map<string, string> {
    return tipsOfClone(this.#checkedRoot());
  }

  /** Gives a filled workspace its own git directory, at `head`. It is built beside it, and appears whole. */
  async makeClone(
    skeleton: Skeleton,
    { head, base, filled }: Record<'head' | 'base' | 'filled', string>,
  ): Promise<void> {
    const staged = join(dirname(this.root), 'new.git');
    rmSync(staged, { recursive: true, force: true });
    writeSkeleton(staged, {
      ...skeleton,
      files: { ...skeleton.files, [`refs/heads/${skeleton.branch}`]: `${head}\n` },
    });
    const { git } = this.store;
    if (head === filled) copyIndex(this.store.pathOf('index'), join(staged, 'index'));
    else await git.run(['read-tree', head], { index: join(staged, 'index') });
    if (head !== base) {
      const input = await packOf(git, [head, `^${base}`]);
      await git.run(['unpack-objects', '-q'], { input, env: { GIT_DIR: staged } });
    }
    await this.removeGitDirectory();
    await rename(staged, join(this.root, '.git'));
  }

  async removeGitDirectory(): Promise<void> {
    await rm(join(this.#checkedRoot(), '.git'), { recursive: true, force: true });
  }

  /** Brings in a file from outside. False, with nothing done, if there is one by that name. */
  bringIn(source: string, path: string, as: 'copy' | 'link'): boolean {
    const isNew = new GuardedFolder(this.#checkedRoot()).within(dirname(path), 'create', (folder) => {
      const target = join(folder, basename(path));
      if (lstatSync(target, { throwIfNoEntry: false })) return false;
      if (as === 'link') symlinkSync(source, target);
      else copyFileSync(source, target, constants.COPYFILE_EXCL);
      return true;
    });
    return isNew === true;
  }

  ensureFolder(path: string): void {
    new GuardedFolder(this.#checkedRoot()).ensureFolder(path);
  }

  /** What writing `written` would destroy besides: files where its folders must be, and folders where its files must be. */
  obstaclesTo(written: RawPath[]): RawPath[] {
    const entries = new WorkspaceEntries(this.#checkedRoot());
    const found = written.flatMap((path) =>
      entries.at(path)?.isDirectory() ? entries.under(path) : (entries.obstacleAbove(path) ?? []),
    );
    return [...new Set(found)];
  }

  /** The tree of the lasting index with these paths read anew, whatever their size, and ignored or not. */
  async rehash(paths: RawPath[]): Promise<string> {
    const workTree = this.#checkedRoot();
    const entries = new WorkspaceEntries(workTree);
    const found = paths.flatMap((path) => {
      const stats = entries.at(path);
      return stats && !stats.isDirectory() ? [{ path, stats }] : [];
    });
    const unsaved = found.filter(({ path, stats }) => !entries.isStorable(path, stats));
    if (unsaved.length > 0) {
      const names = namePaths(unsaved.map(({ path }) => shownPath(path)));
      throw new HubError('conflict', `${names} would be overwritten and cannot be saved first; move that away`);
    }
    this.store.requireRoom(found.reduce((bytes, { stats }) => bytes + stats.size, 0));
    using index = this.store.scratch();
    copyIndex(this.store.pathOf('index'), index.path);
    await updateIndex(
      this.store,
      { workTree, index: index.path },
      { gone: paths, taken: found.map(({ path }) => path) },
    );
    return await this.store.git.text(['write-tree'], { index: index.path });
  }

  /** Removes the files of the tree `from`, and writes those of `to`. Git replaces a link on the way, and follows none. */
  async replace(from: string, to: string): Promise<void> {
    using index = this.store.scratch();
    await this.store.git.run(['read-tree', from], { index: index.path });
    await this.store.git.run(['read-tree', '--reset', '-u', to], { workTree: this.#checkedRoot(), index: index.path });
  }

  /** The ignored files, and with a final slash the folders that are ignored whole. */
  async ignored(): Promise<RawPath[]> {
    const options = ['--porcelain', '-z', '--ignored=matching', '--untracked-files=all', '--ignore-submodules=all'];
    const fields = await this.store.git.fields(['status', ...options, '--no-renames'], {
      workTree: this.#checkedRoot(),
    });
    return fields.filter((field) => field.startsWith('!! ')).map((field) => field.slice(3));
  }

  #checkedRoot(): string {
    if (this.exists && realpathSync(this.root) === this.root) return this.root;
    throw new HubError('conflict', `${this.root} is gone, or has become a link`);
  }
}
