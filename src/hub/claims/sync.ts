/** Makes the checkout on the claim and the hub's copy equal. Either may have changed, and neither loses a change. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { cloneSkeleton } from '../checkouts/build-checkout.ts';
import { copiedFilesOf } from '../checkouts/git/copied-files.ts';
import { namePaths, shownPath } from '../checkouts/git/raw-paths.ts';
import type { Skeleton } from '../checkouts/git/skeleton.ts';
import { compareTrees } from '../checkouts/git/trees.ts';
import type { Task } from '../checkouts/task.ts';
import { WorkspaceEntries } from '../checkouts/workspace/entries.ts';
import { editTree, mergeInStore } from '../landing/merge/three-way.ts';
import { agreementOf, amendWithCommits, type Content, commitsOf } from './agreement.ts';
import { callPod } from './call.ts';
import type { RequestFor, Sight } from './in-pod/wire.ts';
import { admit, finishTaking, requireRoomFor, writeTips } from './take.ts';

/** What one look may add, so that it fits in one pack. The rest comes with the next. */
const MAX_LOOK_BYTES = 128 * 1024 * 1024;

/** Without the paths and settings that are about the hub's disk. */
export function forPod(
  { checkout }: Task,
  { objectFormat, branch, settings, files }: Skeleton,
): RequestFor<'fill'>['skeleton'] {
  const kept = Object.entries(settings).filter(([name]) => !Object.hasOwn(checkout.settings, name));
  const texts = Object.entries({ ...files, 'objects/info/alternates': '' }).map(([name, text]) => [name, String(text)]);
  return { objectFormat, branch, settings: Object.fromEntries(kept), files: Object.fromEntries(texts) };
}

/** Everything since `base`, which the pod has. */
export async function revisionsSince({ store }: Task, base: string, commits: string[]): Promise<string[]> {
  return [...commits, ...(await store.present([base])).map((each) => `^${each}`)];
}

async function offer(
  task: Task,
  content: Content,
  send: (id: string) => Promise<{ answer: { setAside: string[] } }>,
): Promise<void> {
  const id = crypto.randomUUID();
  await amendWithCommits(task, { offered: { ...content, id } });
  const { setAside } = (await send(id)).answer;
  await amendWithCommits(task, { agreed: content, offered: null });
  if (setAside.length === 0) return;
  const message = `Files that are in no checkpoint were in the way, and are now here in the pod: ${namePaths(setAside)}`;
  task.say('checkout', message);
  task.tellAgent(message);
}

async function fill(task: Task, here: Content): Promise<void> {
  const { store, files, checkout } = task;
  const { baseCommit: base } = checkout;
  if (agreementOf(task).agreed) {
    task.say('checkout', 'The claim is a new one. It gets the files of the last checkpoint, without the conversation.');
    task.updateCheckout({ setup: 'due' });
  }
  // A link leads to a file of the hub's machine, which the pod is not to have.
  const entries = new WorkspaceEntries(files.root);
  const copied = [...copiedFilesOf(store)].flatMap((raw) => {
    const [path, stats] = [shownPath(raw), entries.at(raw)];
    return stats?.isFile()
      ? { path, mode: stats.mode & 0o777, content: readFileSync(join(files.root, path), 'base64') }
      : [];
  });
  const exclude = readFileSync(store.pathOf('info/exclude'), 'latin1');
  const request = {
    operation: 'fill',
    ...here,
    base,
    skeleton: forPod(task, cloneSkeleton(checkout)),
    exclude,
    copied,
  } as const;
  await offer(task, here, (id) => callPod(task, { ...request, id }, [here.commit, here.head, base]));
}

/** A file that has only become ignored is no longer in the tree, and must not be deleted in the pod for that. */
async function withIgnoredKept({ store, files }: Task, agreed: string, tree: string): Promise<string> {
  if (agreed === tree) return tree;
  const entries = new WorkspaceEntries(files.root);
  const changes = await compareTrees(store.git, agreed, tree);
  const still = changes.filter(({ path, after }) => !after && entries.at(path)?.isDirectory() === false);
  return editTree(store, tree, new Map(still.map(({ path, before }) => [path, before])));
}

async function joinTrees(
  task: Task,
  { agreed, here, there }: Record<'agreed' | 'here' | 'there', string>,
): Promise<string> {
  if (here === agreed || here === there) return there;
  if (there === agreed) return here;
  const { tree, conflicts } = await mergeInStore(task.store, { ancestor: agreed, task: there, base: here });
  if (conflicts.length > 0) {
    const names = namePaths(conflicts.map(shownPath));
    const message = `Edits in the pod that no checkpoint had conflict with a restore, update or landing, and are marked in: ${names}`;
    task.say('checkout', message);
    task.tellAgent(message);
  }
  return tree;
}

async function joinSides(task: Task, sight: Sight, here: Content, there: Content): Promise<Content> {
  const { offered, agreed: stored } = agreementOf(task);
  const agreed = (offered?.id === sight.applied ? offered : stored) ?? here;
  const ours = await withIgnoredKept(task, agreed.tree, here.tree);
  const tree = await joinTrees(task, { agreed: agreed.tree, here: ours, there: there.tree });
  const head = here.head === agreed.head ? there.head : here.head;
  const same = [there, here].find((each) => each.tree === tree && each.head === head);
  return same ?? { tree, head, commit: await task.store.commit(tree, [head], 'The files of the pod and the hub\n') };
}

/** Needs the task's turn, and a running pod. */
export async function syncWithPod(task: Task, { isAfterSetup = false, isLast = false }): Promise<void> {
  const { base: baseName, baseCommit: base } = task.checkout;
  const limits = { ...task.scanLimits, maxBytes: Math.min(task.scanLimits.maxBytes, MAX_LOOK_BYTES) };
  const known = [base, ...commitsOf(agreementOf(task))];
  const snapshot = await task.snapshot();
  const here = { ...snapshot, head: snapshot.head ?? base };
  const { answer: sight, pack } = await callPod(task, { operation: 'look', known, limits, isAfterSetup, isLast });
  if (!sight) return fill(task, here);

  const there = await admit(task, sight, pack);
  const joined = await joinSides(task, sight, here, there);
  const isHere = joined.tree === here.tree && joined.head === here.head;
  if (!isHere) await requireRoomFor(task, here.tree, joined.tree);
  const { tips, leftOut, ignored } = sight;
  const hasOtherTips = !Bun.deepEquals(tips, agreementOf(task).tips);
  if (hasOtherTips) writeTips(task, tips);
  const taking = isHere ? null : { from: here.tree, to: joined };
  await amendWithCommits(task, { agreed: there, offered: null, taking, tips, leftOut, ignored });
  await finishTaking(task);
  if (joined === there && sight.base === base) return;

  const revisions = await revisionsSince(task, sight.base, [joined.commit, joined.head, base]);
  const request = { operation: 'put', ...joined, base, baseName, from: there.commit } as const;
  await offer(task, joined, (id) => callPod(task, { ...request, id }, revisions));
}
