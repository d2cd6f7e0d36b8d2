/** Merges trees without a work tree. It runs in a store, whose configuration names no merge driver. */
import { type CheckpointStore, HUB_IDENTITY, identityVariables } from '../../checkouts/git/checkpoint-store.ts';
import { nulSeparated, type RawPath, shownPath } from '../../checkouts/git/raw-paths.ts';
import type { GitDirectory } from '../../checkouts/git/runner.ts';
import type { TreeChange, TreeEntry } from '../../checkouts/git/trees.ts';

/** Git writes the names that it was given after each conflict marker, which is how ours are told from a file's own. */
const TASK_LABEL = 'simplex-task';
const BASE_LABEL = 'simplex-base';
const MARKER = `^(<{7} ${TASK_LABEL}|>{7} ${BASE_LABEL})`;

/** Each is a tree or a commit. */
export type MergeSides = { ancestor: string; task: string; base: string };
/** `notes` are git's sentences about the conflicts. */
export type Merged = { tree: string; conflicts: RawPath[]; notes: string[] };

type Variables = Record<string, string>;

export function throwawayCommit(
  git: GitDirectory,
  tree: string,
  parent: string | null,
  env: Variables = {},
): Promise<string> {
  const args = ['commit-tree', '-m', 'merge', ...(parent ? ['-p', parent] : []), `${tree}^{tree}`];
  return git.text(args, { env: { ...identityVariables(HUB_IDENTITY), ...env }, settings: ['core.fsync=none'] });
}

/** Each record is a count, that many paths, a kind and a message. */
function conflictMessages(fields: string[]): string[] {
  const messages: string[] = [];
  for (let at = 0; at < fields.length; at++) {
    at += Number(fields[at]) + 2;
    const message = fields[at] ?? '';
    if (message.startsWith('CONFLICT (')) messages.push(shownPath(message).trim());
  }
  return messages;
}

export async function mergeCommits(
  git: GitDirectory,
  ours: string,
  theirs: string,
  env: Variables = {},
): Promise<Merged> {
  const args = ['merge-tree', '--write-tree', '--name-only', '-z', '--messages', ours, theirs];
  const [tree = '', ...rest] = await git.fields(args, { accept: [0, 1], env });
  if (!/^[0-9a-f]+$/.test(tree)) throw new Error(`git could not merge ${theirs} into ${ours}`);
  const end = rest.includes('') ? rest.indexOf('') : rest.length;
  return { tree, conflicts: rest.slice(0, end), notes: conflictMessages(rest.slice(end + 1)) };
}

/**
 * Two commits that have only `ancestor` in common. History would give a wrong one after a landing as one commit, or a
 * rewritten base, and git cannot be told another before 2.40.
 */
export async function forkedCommits(
  git: GitDirectory,
  sides: MergeSides,
  env: Variables = {},
): Promise<[string, string]> {
  const root = await throwawayCommit(git, sides.ancestor, null, env);
  return Promise.all([throwawayCommit(git, sides.task, root, env), throwawayCommit(git, sides.base, root, env)]);
}

/** Needs the task's turn. */
export async function mergeInStore({ git }: CheckpointStore, sides: MergeSides): Promise<Merged> {
  const [task, base] = await forkedCommits(git, sides);
  const input = `update refs/${TASK_LABEL} ${task}\nupdate refs/${BASE_LABEL} ${base}\n`;
  await git.run(['update-ref', '--stdin'], { input });
  try {
    return await mergeCommits(git, TASK_LABEL, BASE_LABEL);
  } finally {
    await git.run(['update-ref', '--stdin'], { input: `delete refs/${TASK_LABEL}\ndelete refs/${BASE_LABEL}\n` });
  }
}

/** `tree` with these entries put in, or taken out where they are `null`. */
export async function editTree(
  store: CheckpointStore,
  tree: string,
  edits: Map<RawPath, TreeEntry | null>,
): Promise<string> {
  if (edits.size === 0) return tree;
  const absent = { mode: '0', object: '0'.repeat(tree.length) };
  const lines = [...edits].map(([path, entry]) => `${(entry ?? absent).mode} ${(entry ?? absent).object}\t${path}`);
  using index = store.scratch();
  await store.git.run(['read-tree', tree], { index: index.path });
  await store.git.run(['update-index', '-z', '--index-info'], { index: index.path, input: nulSeparated(lines) });
  return await store.git.text(['write-tree'], { index: index.path });
}

/** The files to which `to` adds what an update left for the agent to resolve. */
export async function unresolvedIn(
  git: GitDirectory,
  from: string,
  to: string,
  changes: TreeChange[],
): Promise<RawPath[]> {
  const touched = new Set(await git.fields(['diff-tree', '-r', '-z', '--name-only', `-G${MARKER}`, from, to]));
  const found: RawPath[] = [];
  for (const { path, before, after } of changes) {
    // Where a file and a folder want one name, git moves the file aside.
    const isSetAside = !before && [TASK_LABEL, BASE_LABEL].some((label) => path.endsWith(`~${label}`));
    const text = after && touched.has(path) ? await git.text(['cat-file', 'blob', after.object]) : '';
    if (isSetAside || new RegExp(MARKER, 'm').test(text)) found.push(path);
  }
  return found;
}

export async function isAncestor(git: GitDirectory, older: string, newer: string): Promise<boolean> {
  const { code } = await git.run(['merge-base', '--is-ancestor', older, newer], { accept: [0, 1] });
  return code === 0;
}

/** `null` if there is no such branch. */
export async function tipOf(git: GitDirectory, branch: string): Promise<string | null> {
  const tip = await git.text(['rev-parse', '--verify', '--quiet', `refs/heads/${branch}^{commit}`], { accept: [0, 1] });
  return tip || null;
}
