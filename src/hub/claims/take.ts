/** Writes what a pod has to the hub's own copy of the checkout, which no agent can reach. */

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { HubError } from '../../system/errors.ts';
import { GuardedFolder } from '../../system/guarded-folder.ts';
import { replaceFile } from '../../system/replace-file.ts';
import { compareTrees, GITLINK_MODE } from '../checkouts/git/trees.ts';
import { moveClone } from '../checkouts/move-clone.ts';
import { treesOf } from '../checkouts/restore-files.ts';
import type { Task } from '../checkouts/task.ts';
import { copyIndex } from '../checkouts/workspace/work-tree.ts';
import { agreementOf, amendWithCommits, type Content } from './agreement.ts';
import type { Sight } from './in-pod/wire.ts';

/** Git checks every object and works its name out anew, and the rest is read from those objects. */
export async function admit({ store }: Task, { commit, head, tips }: Sight, pack: Buffer): Promise<Content> {
  if (pack.length > 0) {
    store.requireRoom(pack.length);
    await store.git.run(['index-pack', '--stdin', '--strict'], { input: pack });
  }
  const commits = [commit, head, ...tips.map(([, each]) => each)];
  const input = commits.map((each) => `${each}\n`).join('');
  const [tree, types] = await Promise.all([
    store.treeOf(commit),
    store.git.text(['cat-file', '--batch-check=%(objecttype)'], { input }),
  ]);
  if (types.split('\n').every((type) => type === 'commit')) return { commit, tree, head };
  throw new HubError('unavailable', 'its pod named a commit that it did not send');
}

/** A small pack can stand for very large files. */
export async function requireRoomFor({ store, context }: Task, from: string, to: string): Promise<void> {
  const written = (await compareTrees(store.git, from, to)).flatMap(({ after }) => after ?? []);
  const input = written.flatMap(({ mode, object }) => (mode === GITLINK_MODE ? [] : `${object}\n`)).join('');
  const sizes = await store.git.text(['cat-file', '--batch-check=%(objectsize)'], { input });
  const bytes = sizes.split('\n').reduce((sum, size) => sum + Number(size), 0);
  if (bytes <= context.limits.maxBytes) return store.requireRoom(bytes);
  throw new HubError('limit_exceeded', `its pod sent ${bytes} bytes of files, which is over checkpoints.maxBytes`);
}

/** So that a deletion sees the agent's other branches and stashes, and can keep them. */
export function writeTips({ files, checkout }: Task, tips: Sight['tips']): void {
  const taken = [checkout.branch, checkout.base].map((name) => `refs/heads/${name}`);
  const oldestFirst = tips.toReversed();
  const refs = new Map(oldestFirst.map(([name, commit]) => [taken.includes(name) ? `${name}-in-pod` : name, commit]));
  const stashes = oldestFirst.filter(([name]) => name === 'refs/stash');
  const log = stashes.map(([, commit]) => `${'0'.repeat(commit.length)} ${commit} simplex-hub <> 0 +0000\tstash\n`);
  const clone = new GuardedFolder(files.root);
  clone.write('.git/packed-refs', [...refs].map(([name, commit]) => `${commit} ${name}\n`).join(''));
  clone.write('.git/logs/refs/stash', log.join(''));
}

/** An ignored file is in checkpoints only while the clone's own index has it, as after `git add -f` in the pod. */
async function trackIgnored({ store, files }: Task): Promise<void> {
  const args = ['ls-files', '-z', '--stage', '--cached', '--ignored', '--exclude-standard'];
  const { stdout: input } = await store.git.run(args, { workTree: files.root });
  if (input.length === 0) return;
  const clone = new GuardedFolder(files.root);
  using index = store.scratch();
  copyIndex(clone.pathOf('.git/index'), index.path);
  await store.git.run(['update-index', '-z', '--index-info'], { index: index.path, input });
  clone.within('.git', 'create', (folder) => replaceFile(join(folder, 'index'), readFileSync(index.path)));
}

/** It can be repeated after a kill. */
export async function finishTaking(task: Task): Promise<void> {
  const { store, files, checkout } = task;
  const { taking } = agreementOf(task);
  if (!taking) return;
  const { tree, head } = taking.to;
  const trees = await treesOf(task, await compareTrees(store.git, taking.from, tree));
  await files.replace(trees.from, trees.to);
  if (head !== files.head()) await moveClone(task, { head, base: checkout.baseCommit });
  await store.git.run(['read-tree', '--reset', '-i', tree]);
  await trackIgnored(task);
  await amendWithCommits(task, { taking: null });
}
