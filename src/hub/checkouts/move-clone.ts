import { readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { GuardedFolder } from '../../system/guarded-folder.ts';
import { replaceFile } from '../../system/replace-file.ts';
import { headRefOf } from './git/locate.ts';
import type { Task } from './task.ts';

type Clone = Pick<Task, 'store' | 'files'> & { checkout: Pick<Task['checkout'], 'base' | 'baseCommit'> };

/**
 * Has a clone's branch and index at `head`, and its base at `base`, and leaves its files alone. The agent can write
 * its git directory, so git is not run there: what goes into it is made in the store.
 */
export async function moveClone(
  { store, files, checkout }: Clone,
  { head, base }: { head: string; base: string },
): Promise<void> {
  if (!files.hasGitDirectory) return;
  const clone = new GuardedFolder(files.root);
  const put = (name: string, content: string | Uint8Array): void => {
    clone.within(dirname(`.git/${name}`), 'create', (folder) =>
      replaceFile(join(folder, basename(name)), content, { like: { mode: 0o644 }, synced: true }),
    );
  };
  const pack = head === base ? '' : await store.own([head, `^${base}`]);
  for (const name of pack ? ['pack', 'idx'].map((kind) => `objects/pack/pack-${pack}.${kind}`) : []) {
    put(name, readFileSync(store.pathOf(name)));
  }
  using index = store.scratch();
  await store.git.run(['read-tree', head], { index: index.path });
  put('index', readFileSync(index.path));
  const baseRef = `refs/heads/${checkout.base}`;
  // The agent may have committed there.
  if ((new Map(files.tips()).get(baseRef) ?? checkout.baseCommit) === checkout.baseCommit) put(baseRef, `${base}\n`);
  put(headRefOf(files.root, '.git/HEAD') ?? 'HEAD', `${head}\n`);
}
