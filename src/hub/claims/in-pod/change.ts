/** Brings what the hub sends into the pod's checkout. */
import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { CLAIM_PATH, POD_CHECK_PATH } from '../../../../protocol/kubernetes.ts';
import { rememberCopied } from '../../checkouts/git/copied-files.ts';
import { pathBytes, type RawPath, rawPath, shownPath } from '../../checkouts/git/raw-paths.ts';
import type { Skeleton } from '../../checkouts/git/skeleton.ts';
import { compareTrees, GITLINK_MODE, listTree, type TreeChange } from '../../checkouts/git/trees.ts';
import { recordMade } from '../../checkouts/ignored-files.ts';
import { moveClone } from '../../checkouts/move-clone.ts';
import { treesOf } from '../../checkouts/restore-files.ts';
import { MAX_NAMED } from '../../checkouts/task.ts';
import { fillCheckTree, removeCheckFolder } from '../../landing/check/tree.ts';
import { type PodCheckout, type PodState, SET_ASIDE_PATH, writeState } from './layout.ts';
import type { Answer, RequestFor } from './wire.ts';

async function receive({ history }: PodCheckout, pack: Readable): Promise<void> {
  history.tidy();
  await history.git.run(['index-pack', '--stdin'], { input: pack });
}

function borrowing({ history }: PodCheckout, skeleton: Skeleton): Skeleton {
  return { ...skeleton, files: { ...skeleton.files, 'objects/info/alternates': `${history.pathOf('objects')}\n` } };
}

function setAside(root: string, paths: RawPath[]): string[] {
  const folder = join(SET_ASIDE_PATH, `${Date.now()}`);
  for (const path of paths) {
    mkdirSync(pathBytes(folder, dirname(path)), { recursive: true });
    renameSync(pathBytes(root, path), pathBytes(folder, path));
  }
  return paths.slice(0, MAX_NAMED).map((path) => join(folder, shownPath(path)));
}

export async function fill(
  checkout: PodCheckout,
  request: RequestFor<'fill'>,
  pack: Readable,
): Promise<Answer<'fill'>> {
  const { history, store, files } = checkout;
  const { id: applied, commit, head, base, copied } = request;
  const skeleton = borrowing(checkout, request.skeleton);
  const {
    objectFormat,
    files: { shallow = '' },
  } = request.skeleton;
  // Once an agent has run here, what is in the workspace may be its work.
  const aside = files.exists && existsSync(`${CLAIM_PATH}/session`) ? setAside(CLAIM_PATH, ['workspace']) : [];
  for (const path of [files.root, store.git.path]) rmSync(path, { recursive: true, force: true });
  history.create({ objectFormat, settings: {}, files: { shallow } });
  await receive(checkout, pack);
  const alternates = `${history.pathOf('objects')}\n`;
  const exclude = Buffer.from(request.exclude, 'latin1');
  store.create({
    objectFormat,
    settings: {},
    files: { shallow, 'info/exclude': exclude, 'objects/info/alternates': alternates },
  });
  await files.fill(commit);
  await Promise.all([files.makeClone(skeleton, { head, base: head, filled: commit }), store.keep(commit, 'latest')]);
  for (const { path, mode, content } of copied) {
    files.ensureFolder(dirname(path));
    writeFileSync(join(files.root, path), Buffer.from(content, 'base64'), { mode });
  }
  const names = copied.map(({ path }) => rawPath(path));
  rememberCopied(store, names);
  recordMade(checkout, names);
  writeState({ version: 1, base, applied, commit, head, tree: await store.treeOf(commit), tips: [] });
  return { setAside: aside };
}

/** What the changes would destroy that the hub has never seen: ignored or large files, and edits since its look. */
async function unseenUnder({ store, files }: PodCheckout, changes: TreeChange[]): Promise<RawPath[]> {
  const ofFiles = changes.filter(({ before, after }) => before?.mode !== GITLINK_MODE && after?.mode !== GITLINK_MODE);
  const paths = new Set(ofFiles.map(({ path }) => path));
  const found = await listTree(store.git, await files.rehash([...paths]));
  const objects = new Map(found.map(({ path, object }) => [path, object]));
  const edited = ofFiles.filter(
    ({ path, before, after }) => ![undefined, before?.object, after?.object].includes(objects.get(path)),
  );
  const written = ofFiles.filter(({ after }) => after).map(({ path }) => path);
  return [...edited.map(({ path }) => path), ...files.obstaclesTo(written).filter((path) => !paths.has(path))];
}

export async function put(
  checkout: PodCheckout,
  request: RequestFor<'put'>,
  pack: Readable,
  last: PodState,
): Promise<Answer<'put'>> {
  const { store, files } = checkout;
  const { id: applied, commit, head, base } = request;
  await receive(checkout, pack);
  const changes = await compareTrees(store.git, request.from, commit);
  const aside = setAside(files.root, await unseenUnder(checkout, changes));
  const trees = await treesOf(checkout, changes);
  await files.replace(trees.from, trees.to);
  if (head !== last.head || base !== last.base) {
    await moveClone({ store, files, checkout: { base: request.baseName, baseCommit: last.base } }, { head, base });
  }
  await store.git.run(['read-tree', '--reset', '-i', commit]);
  await store.keep(commit, 'latest');
  writeState({ ...last, base, applied, commit, head, tree: await store.treeOf(commit) });
  return { setAside: aside };
}

export async function prepareCheck(
  checkout: PodCheckout,
  request: RequestFor<'check'>,
  pack: Readable,
): Promise<Answer<'check'>> {
  await receive(checkout, pack);
  await removeCheckFolder(dirname(POD_CHECK_PATH));
  await fillCheckTree(checkout, POD_CHECK_PATH, { ...request, skeleton: borrowing(checkout, request.skeleton) });
  return {};
}
