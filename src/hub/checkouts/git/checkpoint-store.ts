import { existsSync, mkdirSync, readdirSync, rmSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { HubError } from '../../../system/errors.ts';
import { SPARE_BYTES } from '../../store/space.ts';
import { nulSeparated } from './raw-paths.ts';
import type { GitCall, GitDirectory } from './runner.ts';
import { type Skeleton, writeSkeleton } from './skeleton.ts';
import type { TreeEntry } from './trees.ts';

const LATEST = 'refs/heads/latest';
/** The most that moves between repositories at once. */
const MAX_PACK_BYTES = 256 * 1024 * 1024;

export type GitIdentity = { name: string; email: string };
export const HUB_IDENTITY: GitIdentity = { name: 'simplex-hub', email: 'simplex-hub@localhost' };

export function identityVariables({ name, email }: GitIdentity): Record<string, string> {
  return { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email };
}

/** Whether the disk that holds `path` can take that much, with some to spare. */
export function hasRoom(path: string, bytes = 0): boolean {
  const { bavail, bsize } = statfsSync(path);
  return bavail * bsize > 2 * bytes + SPARE_BYTES;
}

/** `revisions` are as for `git rev-list`: commits to take, and with `^` those whose history is there already. */
export async function packOf(git: GitDirectory, revisions: string[], call: GitCall = {}): Promise<Buffer> {
  const input = `${revisions.join('\n')}\n`;
  const packed = await git.run(['pack-objects', '--revs', '--stdout', '-q'], {
    ...call,
    input,
    maxBytes: MAX_PACK_BYTES,
  });
  return packed.stdout;
}

/** A session's own git directory, in the hub's private data. Its lasting index mirrors the workspace. */
export class CheckpointStore {
  constructor(readonly git: GitDirectory) {}

  get exists(): boolean {
    return existsSync(this.pathOf('HEAD'));
  }

  pathOf(name: string): string {
    return join(this.git.path, name);
  }

  create({ objectFormat, settings, files }: Omit<Skeleton, 'branch'>): void {
    mkdirSync(this.git.path, { recursive: true, mode: 0o700 });
    const own = { 'core.bare': 'true', 'core.safecrlf': 'false', 'core.compression': '1', 'checkout.workers': '0' };
    writeSkeleton(this.git.path, { objectFormat, branch: 'latest', settings: { ...settings, ...own }, files });
  }

  /** Clears what a kill left, and makes the empty folders that a backup leaves out. Nothing of ours may be running. */
  tidy(): void {
    for (const folder of ['objects/pack', 'refs']) mkdirSync(this.pathOf(folder), { recursive: true });
    const leftovers = ['*.lock', 'refs/**/*.lock', 'scratch-*', 'objects/tmp_*', 'objects/*/tmp_*'];
    for (const pattern of leftovers) {
      const found = [...new Bun.Glob(pattern).scanSync({ cwd: this.git.path, onlyFiles: false })];
      for (const name of found) rmSync(this.pathOf(name), { recursive: true, force: true });
    }
  }

  /** The path of a file or folder that is gone when it is disposed of, such as a second index. */
  scratch(): { path: string } & Disposable {
    const path = this.pathOf(`scratch-${crypto.randomUUID()}`);
    return { path, [Symbol.dispose]: () => rmSync(path, { recursive: true, force: true }) };
  }

  requireRoom(bytes: number): void {
    if (hasRoom(this.git.path, bytes)) return;
    throw new HubError('storage_error', `the disk that holds ${this.git.path} is nearly full; make room there`);
  }

  commit(tree: string, parents: string[], message: string, identity: GitIdentity = HUB_IDENTITY): Promise<string> {
    const args = ['commit-tree', tree, ...parents.flatMap((parent) => ['-p', parent])];
    return this.git.text(args, { input: message, env: identityVariables(identity) });
  }

  treeOf(commit: string): Promise<string> {
    return this.git.text(['rev-parse', '--verify', `${commit}^{tree}`]);
  }

  /** Those of the objects that it has. */
  async present(objects: string[]): Promise<string[]> {
    const input = objects.map((object) => `${object}\n`).join('');
    const lines = await this.git.text(['cat-file', '--batch-check=%(objectname)'], { input });
    return lines.split('\n').filter((line) => /^[0-9a-f]+$/.test(line));
  }

  async treeFrom(entries: TreeEntry[]): Promise<string> {
    using index = this.scratch();
    const input = nulSeparated(entries.map(({ mode, object, path }) => `${mode} ${object}\t${path}`));
    await this.git.run(['update-index', '-z', '--index-info'], { index: index.path, input });
    return await this.git.text(['write-tree'], { index: index.path });
  }

  /** Gives a commit a ref. The `latest` is the one that the lasting index is compared with. */
  async keep(commit: string, as: 'latest' | 'other'): Promise<void> {
    const refs = [`refs/checkpoints/${commit}`, ...(as === 'latest' ? [LATEST] : [])];
    await this.git.run(['update-ref', '--stdin'], { input: refs.map((ref) => `update ${ref} ${commit}\n`).join('') });
  }

  /**
   * Packs these revisions here, and returns the pack's name. Git writes no object that it can borrow, and only the
   * base's are safe from a `git gc` in the user's repository.
   */
  own(revisions: string[]): Promise<string> {
    const input = `${revisions.join('\n')}\n`;
    return this.git.text(['pack-objects', '--revs', '-q', '--non-empty', this.pathOf('objects/pack/pack')], { input });
  }

  /** Copies commits out of a folder of objects that is not trusted. Each object's name is worked out anew. */
  async takeFrom(objects: string, revisions: string[]): Promise<void> {
    const env = { GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(objects) };
    const settings = ['core.commitGraph=false', 'core.multiPackIndex=false', 'pack.useBitmaps=false'];
    const input = await packOf(this.git, revisions, { env, settings });
    this.requireRoom(input.length);
    await this.git.run(['index-pack', '--stdin', '--strict'], { input });
  }

  async usage(): Promise<{ bytes: number; packs: number }> {
    const report = await this.git.text(['count-objects', '-v']);
    const read = (name: string): number => Number(new RegExp(`^${name}: (\\d+)`, 'm').exec(report)?.[1] ?? 0);
    return { bytes: 1024 * (read('size') + read('size-pack')), packs: read('packs') };
  }

  /** Drops every object that `commits` do not need. The new pack is on the disk before anything goes. */
  async compact(commits: string[], borrowed: string[]): Promise<void> {
    const wanted = new Set(commits);
    const held = await this.git.text(['for-each-ref', '--format=%(objectname)', 'refs/checkpoints']);
    const stale = held.split('\n').filter((commit) => commit && !wanted.has(commit));
    const input = stale.map((commit) => `delete refs/checkpoints/${commit}\n`).join('');
    await this.git.run(['update-ref', '--stdin'], { input });
    const others = await this.git.text(['for-each-ref', '--format=%(objectname)']);
    const pack = await this.own([...wanted, ...others.split('\n'), ...borrowed.map((commit) => `^${commit}`)]);
    for (const name of readdirSync(this.pathOf('objects/pack'))) {
      if (!pack || !name.includes(pack)) rmSync(this.pathOf(`objects/pack/${name}`), { force: true });
    }
    for (const name of readdirSync(this.pathOf('objects')).filter((each) => each.length === 2)) {
      rmSync(this.pathOf(`objects/${name}`), { recursive: true, force: true });
    }
  }
}
