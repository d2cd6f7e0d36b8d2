/** A look at a checkout's files that takes no checkpoint, so it needs no turn and leaves nothing that piles up. */
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { nulSeparated, type RawPath } from '../../checkouts/git/raw-paths.ts';
import { compareTrees, type TreeChange } from '../../checkouts/git/trees.ts';
import type { Task } from '../../checkouts/task.ts';
import { WorkspaceEntries } from '../../checkouts/workspace/entries.ts';
import { throwawayCommit } from '../merge/three-way.ts';

const MAX_FRESH = { files: 2000, bytes: 32 * 1024 * 1024 };

export type Glance = {
  /** A child of `baseCommit` with the files as they were. It lasts until the task's next glance. */
  commit: string;
  baseCommit: string;
  changes: Map<RawPath, TreeChange>;
  /** The folders of objects that hold it. */
  objects: string[];
  /** The same for as long as the files are. */
  stamp: string;
};

/** Git writes new objects to `own`, and reads those of `others` too. */
export function objectVariables(own: string, others: string[]): Record<string, string> {
  const alternates = others.map((path) => `"${path.replace(/["\\]/g, '\\$&')}"`).join(':');
  return { GIT_OBJECT_DIRECTORY: own, GIT_ALTERNATE_OBJECT_DIRECTORIES: alternates };
}

export function emptyFolder(path: string): string {
  rmSync(path, { recursive: true, force: true });
  mkdirSync(path);
  return path;
}

/** What has changed since the latest checkpoint. */
type FreshFiles = { gone: RawPath[]; taken: RawPath[]; stamps: string[] };

async function freshFiles(task: Task): Promise<FreshFiles> {
  const { store, files, checkout, context } = task;
  const fresh: FreshFiles = { gone: [], taken: [], stamps: [] };
  if (checkout.state !== 'ready' || !files.exists) return fresh;
  const args = ['ls-files', '-z', '--modified', '--others', '--exclude-standard'];
  const paths = await store.git.fields(args, { workTree: files.root });
  const entries = new WorkspaceEntries(files.root);
  let bytes = 0;
  for (const path of paths.filter((each) => !each.endsWith('/')).slice(0, MAX_FRESH.files)) {
    const stats = entries.at(path);
    const fits = stats && stats.size <= context.limits.maxFileBytes && bytes + stats.size <= MAX_FRESH.bytes;
    if (!stats) fresh.gone.push(path);
    else if (fits && entries.isStorable(path, stats)) fresh.taken.push(path);
    else continue;
    bytes += stats?.size ?? 0;
    fresh.stamps.push(`${path} ${stats?.ctimeMs} ${stats?.size}`);
  }
  return fresh;
}

/** A store's first use after a restart clears its scratch folders. */
export function isStillThere(glance: Glance | null): glance is Glance {
  return glance?.objects.every((folder) => existsSync(folder)) === true;
}

/** `null` before the first checkpoint. It gives `previous` back if nothing has changed. */
export async function glanceAt(task: Task, previous: Glance | null): Promise<Glance | null> {
  if (!task.history.latest()) return null;
  // A file may go while git reads it, and the checkpoint is then the best that is known.
  return freshFiles(task)
    .then((fresh) => glanceWith(task, fresh, previous))
    .catch(() => glanceWith(task, { gone: [], taken: [], stamps: [] }, null));
}

async function glanceWith(task: Task, { gone, taken, stamps }: FreshFiles, previous: Glance | null): Promise<Glance> {
  const { store, files } = task;
  const { baseCommit } = task.checkout;
  let tree = task.history.latest()?.tree ?? baseCommit;
  const stamp = Bun.hash([baseCommit, tree, ...stamps].join('\0')).toString();
  if (isStillThere(previous) && stamp === previous.stamp) return previous;
  const folder = emptyFolder(store.pathOf('scratch-glance'));
  const env = objectVariables(folder, [store.pathOf('objects')]);
  if (stamps.length > 0) {
    const call = { env, index: join(folder, 'index'), workTree: files.root, settings: ['core.fsync=none'] };
    await store.git.run(['read-tree', tree], call);
    const input = nulSeparated([...gone, ...taken]);
    await store.git.run(['update-index', '-z', '--add', '--remove', '--replace', '--stdin'], { ...call, input });
    tree = await store.git.text(['write-tree'], call);
  }
  const [commit, changes] = await Promise.all([
    throwawayCommit(store.git, tree, baseCommit, env),
    compareTrees(store.git, baseCommit, tree, { env }),
  ]);
  const byPath = new Map(changes.map((change) => [change.path, change]));
  return { commit, baseCommit, changes: byPath, objects: [folder, store.pathOf('objects')], stamp };
}
