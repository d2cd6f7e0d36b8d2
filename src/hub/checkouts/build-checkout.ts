/** Makes a checkout's files, at first and again after a release. Each step can be repeated after a kill. */

import { join } from 'node:path';
import { HubError } from '../../system/errors.ts';
import type { CheckoutRecord } from '../sessions/checkout-record.ts';
import { HUB_IDENTITY } from './git/checkpoint-store.ts';
import { readGitFile, repositoryAt } from './git/locate.ts';
import { namePaths, shownPath } from './git/raw-paths.ts';
import type { Skeleton } from './git/skeleton.ts';
import { GITLINK_MODE, listTree } from './git/trees.ts';
import { removeRemakable, surveyIgnored } from './ignored-files.ts';
import { copyIncluded } from './included-files.ts';
import { sideWorkOf } from './side-work.ts';
import { MAX_NAMED, type Task } from './task.ts';
import { copyIndex } from './workspace/work-tree.ts';

/** What the store and the clone both take from the user's repository. */
function borrowedFiles({ objects, gitDirectory }: CheckoutRecord): Skeleton['files'] {
  return {
    'objects/info/alternates': `${objects[0]}\n`,
    'info/exclude': `${readGitFile(gitDirectory, 'info/exclude')}\n`,
    shallow: readGitFile(gitDirectory, 'shallow'),
  };
}

/** It has no remote, so no `git push` leads to the user's branch. The base is there by name, to compare with. */
export function cloneSkeleton(checkout: CheckoutRecord): Skeleton {
  const { objectFormat, branch, base, baseCommit } = checkout;
  const { name, email } = checkout.identity ?? HUB_IDENTITY;
  const own = { 'core.bare': 'false', 'core.logallrefupdates': 'true', 'user.name': name, 'user.email': email };
  const baseRef = /^[0-9a-f]{40,}$/.test(base) ? {} : { [`refs/heads/${base}`]: `${baseCommit}\n` };
  const files = { ...borrowedFiles(checkout), ...baseRef };
  return { objectFormat, branch, settings: { ...checkout.settings, ...own }, files };
}

async function notesOnUncommitted(task: Task): Promise<string[]> {
  const { repository: workTree, gitDirectory } = task.checkout;
  const own = repositoryAt(workTree)?.own ?? gitDirectory;
  // From the store, so that none of the repository's filters runs, and on a copy, since git refreshes an index.
  using index = task.store.scratch();
  const list = (...args: string[]): Promise<string[]> => task.store.git.fields(args, { workTree, index: index.path });
  try {
    copyIndex(join(own, 'index'), index.path);
    const head = await task.context.git.at(own).text(['rev-parse', '--verify', 'HEAD']);
    const lists = await Promise.all([
      list('diff', '--name-only', '-z', '--no-renames', '--ignore-submodules=all', head, '--'),
      list('ls-files', '-z', '--others', '--exclude-standard', '--directory', '--no-empty-directory'),
    ]);
    const paths = lists.flat().map(shownPath);
    return paths.length > 0 ? [`Your uncommitted work is not in this checkout: ${namePaths(paths, 5)}.`] : [];
  } catch {
    return ['Any uncommitted work of yours is not in this checkout.'];
  }
}

async function surveyBase({ store, checkout }: Task): Promise<{ notes: string[]; hasFilters: boolean }> {
  const entries = await listTree(store.git, checkout.baseCommit);
  const submodules = entries.filter(({ mode }) => mode === GITLINK_MODE);
  const attributes = entries.filter(({ path }) => /(^|\/)\.gitattributes$/.test(path));
  const input = attributes.map(({ object }) => `${object}\n`).join('');
  const rules = input && (await store.git.text(['cat-file', '--batch'], { input }));
  const [, filter] = /(?<![^\n])[^#\n]*[ \t]filter=(\S+)/.exec(rules) ?? [];
  const notes: string[] = [];
  if (submodules.length > 0) {
    const names = namePaths(submodules.map(({ path }) => shownPath(path)));
    const advice = 'A setup command can fetch them; changes inside them are not checkpointed or landed.';
    notes.push(`Submodules are empty in this checkout: ${names}. ${advice}`);
  }
  if (filter) {
    const state = `Files under the git filter "${filter}" are here as git stores them, which for LFS is as pointers.`;
    notes.push(`${state} Changes to them are not checkpointed or landed.`);
  }
  return { notes, hasFilters: filter !== undefined };
}

export async function buildCheckout(task: Task): Promise<void> {
  const { store, files, checkout } = task;
  const { objectFormat, settings, baseCommit: base } = checkout;
  const latest = task.history.latest();
  if (latest && !store.exists) {
    const advice = `its work up to the last checkpoint is on the branch ${checkout.branch}`;
    throw new HubError('storage_error', `${store.git.path} is gone, so the checkout cannot be made again; ${advice}`);
  }
  if (!latest) store.create({ objectFormat, settings, files: borrowedFiles(checkout) });
  const filled = latest?.commit ?? base;
  const steps = [
    latest ? files.refill(filled) : files.fill(filled),
    latest ? null : task.repository.begin(base),
    latest ? null : surveyBase(task),
    latest ? [] : notesOnUncommitted(task),
  ] as const;
  // Whoever cleans up after a failure must find nothing still running.
  await Promise.allSettled(steps);
  const [, , survey, uncommitted] = await Promise.all(steps);
  if (!files.hasGitDirectory)
    await files.makeClone(cloneSkeleton(checkout), { head: latest?.head ?? base, base, filled });
  files.ensureFolder(checkout.folder);
  const [included] = await Promise.all([copyIncluded(task), latest ?? task.adopt('review', base)]);
  const notes = [...new Set([...uncommitted, ...checkout.notes, ...(survey?.notes ?? []), ...included])];
  task.updateCheckout({ state: 'ready', setup: 'due', notes, hasFilters: survey?.hasFilters ?? checkout.hasFilters });
  const told = latest ? notes.filter((note) => !checkout.notes.includes(note)) : notes;
  for (const note of told) task.say('checkout', note);
}

/**
 * Gives the disk back. What no checkpoint has, stays: the clone's git directory, files that were left out, and ignored
 * files that cannot be made again. With `at`, the checkout comes back as a fresh clone of that commit.
 */
export async function releaseCheckout(task: Task, at?: string): Promise<boolean> {
  const { files, store } = task;
  const hasFiles = task.checkout.state === 'ready';
  const last = await task.checkpoint('review');
  // There may be more than are named, and those must not be removed.
  if (last.leftOut.length >= MAX_NAMED) return false;
  if (at !== undefined && (await sideWorkOf(task)).length > 0) return false;
  const ignored = hasFiles ? await surveyIgnored(task) : null;
  task.updateCheckout({ state: 'released' });
  if (ignored) {
    const kept = ignored.others.map(shownPath);
    if (kept.length > 0) {
      const message = `These ignored files are in no checkpoint and do not land. They stay in ${files.root}: ${namePaths(kept)}`;
      task.say('checkout', message, { tone: 'info', detail: namePaths(kept, MAX_NAMED) });
    }
    await removeRemakable(task, ignored);
    const entries = await listTree(store.git, last.tree);
    const saved = entries.filter(({ path }) => !last.leftOut.includes(shownPath(path)));
    await files.replace(await store.treeFrom(saved), await store.treeFrom([]));
  }
  if (at === undefined) return true;
  if (files.exists) await files.removeGitDirectory();
  await task.adopt('land', at);
  return true;
}
