/**
 * A binary file, or one that a side deleted, has no place for conflict markers, so a note beside it stands for them.
 * As a file of the checkout it follows an undo, and anyone who can edit there can settle it.
 */
import { basename } from 'node:path';
import type { CheckpointStore } from '../../checkouts/git/checkpoint-store.ts';
import { type RawPath, shownPath } from '../../checkouts/git/raw-paths.ts';
import { compareTrees, listTree, type TreeEntry } from '../../checkouts/git/trees.ts';
import { CONFLICT_NOTE_SUFFIX } from '../../checkouts/workspace/scan.ts';
import { editTree } from './three-way.ts';

const MAX_NAME_BYTES = 255;
const STAMP = /^Undecided: (\S+)/m;

/** `undecided` are the files that are still as their note found them, and `spent` the notes of the others. */
export type ConflictNotes = { undecided: RawPath[]; spent: RawPath[] };

function notePathOf(path: RawPath): RawPath {
  const name = basename(path);
  const fits = name.length + CONFLICT_NOTE_SUFFIX.length <= MAX_NAME_BYTES;
  return path.slice(0, -name.length) + (fits ? name : Bun.hash(name).toString(16)) + CONFLICT_NOTE_SUFFIX;
}

function stampOf({ mode, object }: TreeEntry): string {
  return `${mode}:${object}`;
}

function noteText(file: TreeEntry, ofTask: TreeEntry | undefined, base: string): string {
  const taskSide = ofTask ? 'delete this note, which keeps the file as it is' : 'delete the file';
  return [
    `${shownPath(file.path)} conflicts, and cannot hold conflict markers. Nothing lands until a side is chosen.`,
    '',
    `- For the task's side, ${taskSide}.`,
    `- For the base's side, run git restore --source=${base} on the file, and delete this note.`,
    '- Any change to the file settles it too.',
    '',
    `Undecided: ${stampOf(file)}`,
    '',
  ].join('\n');
}

async function entriesOf({ git }: CheckpointStore, tree: string): Promise<Map<RawPath, TreeEntry>> {
  return new Map((await listTree(git, tree)).map((entry) => [entry.path, entry]));
}

/** `tree` with a note beside each of `paths` that it has. `task` and `base` are the sides that were merged. */
export async function withConflictNotes(
  store: CheckpointStore,
  { tree, task, base }: { tree: string; task: string; base: string },
  paths: RawPath[],
): Promise<string> {
  if (paths.length === 0) return tree;
  const [merged, ofTask] = await Promise.all([entriesOf(store, tree), entriesOf(store, task)]);
  const notes = new Map<RawPath, TreeEntry>();
  for (const file of paths.flatMap((path) => merged.get(path) ?? [])) {
    const input = noteText(file, ofTask.get(file.path), base);
    const object = await store.git.text(['hash-object', '-w', '--stdin'], { input });
    const path = notePathOf(file.path);
    notes.set(path, { path, mode: '100644', object });
  }
  return editTree(store, tree, notes);
}

/** The notes that a task's `tree` has and its `base` has not. */
export async function conflictNotesIn(store: CheckpointStore, base: string, tree: string): Promise<ConflictNotes> {
  const added = (await compareTrees(store.git, base, tree)).flatMap(({ before, after }) =>
    before ? [] : (after ?? []),
  );
  const notes = added.filter(({ path }) => path.endsWith(CONFLICT_NOTE_SUFFIX));
  const found: ConflictNotes = { undecided: [], spent: [] };
  if (notes.length === 0) return found;
  const files = new Map((await listTree(store.git, tree)).map((entry) => [notePathOf(entry.path), entry]));
  for (const note of notes) {
    const file = files.get(note.path);
    const [, stamp] = STAMP.exec(await store.git.text(['cat-file', 'blob', note.object])) ?? [];
    // A note that was written over says nothing about a choice.
    if (file && (stamp === undefined || stamp === stampOf(file))) found.undecided.push(file.path);
    else found.spent.push(note.path);
  }
  return found;
}
