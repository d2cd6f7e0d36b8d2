/** Reading and comparing what a git directory holds. */
import type { RawPath } from './raw-paths.ts';
import type { GitCall, GitDirectory } from './runner.ts';

export const GITLINK_MODE = '160000';
const MAX_RENAME_CANDIDATES = 2000;

export type TreeEntry = { path: RawPath; mode: string; object: string };
/** A side is `null` where the file does not exist. */
export type TreeChange = { path: RawPath; before: TreeEntry | null; after: TreeEntry | null };
/** `lines` is `null` for a binary file. */
export type CountedChange = TreeChange & { lines: { added: number; removed: number } | null };

/** Takes the `--raw` records from the start of `fields`, and says where they end. */
function readRaw(fields: string[]): { changes: TreeChange[]; end: number } {
  const changes: TreeChange[] = [];
  let at = 0;
  const side = (path: RawPath, mode = '', object = ''): TreeEntry | null =>
    Number(mode) === 0 ? null : { path, mode, object };
  while (fields[at]?.startsWith(':')) {
    const [oldMode, newMode, oldObject, newObject, status = ''] = (fields[at++] ?? '').slice(1).split(' ');
    const oldPath = fields[at++] ?? '';
    const path = status.startsWith('R') ? (fields[at++] ?? '') : oldPath;
    changes.push({ path, before: side(oldPath, oldMode, oldObject), after: side(path, newMode, newObject) });
  }
  return { changes, end: at };
}

/** A rename is a deletion and an addition. */
export async function compareTrees(git: GitDirectory, from: string, to: string, call?: GitCall): Promise<TreeChange[]> {
  return readRaw(await git.fields(['diff-tree', '-r', '-z', '--raw', '--no-renames', from, to], call)).changes;
}

/** With renames, and lines counted. */
export async function countChanges(git: GitDirectory, from: string, to: string): Promise<CountedChange[]> {
  const options = ['-r', '-z', '--raw', '--numstat', '-M', `-l${MAX_RENAME_CANDIDATES}`];
  const fields = await git.fields(['diff-tree', ...options, from, to]);
  const { changes, end } = readRaw(fields);
  let at = end;
  return changes.map((change) => {
    const [added = '-', removed] = (fields[at] ?? '').split('\t');
    const isRename = change.before !== null && change.before.path !== change.path;
    at += isRename ? 3 : 1;
    return { ...change, lines: added === '-' ? null : { added: Number(added), removed: Number(removed) } };
  });
}

/** A regular file of a commit; `null` if it has none by that name. */
export async function readCommitted(
  git: GitDirectory,
  commit: string,
  path: string,
  maxBytes: number,
): Promise<Buffer | null> {
  const listed = await git.text(['ls-tree', '--full-tree', commit, '--', path], {
    env: { GIT_LITERAL_PATHSPECS: '1' },
  });
  const [, object] = /^100\d+ blob (\w+)/.exec(listed) ?? [];
  return object ? (await git.run(['cat-file', 'blob', object], { maxBytes })).stdout : null;
}

export async function listTree(git: GitDirectory, tree: string): Promise<TreeEntry[]> {
  const fields = await git.fields(['ls-tree', '-r', '-z', tree]);
  return fields.map((field) => {
    const [, mode = '', object = '', path = ''] = /^(\d+) \w+ (\w+)\t(.*)$/s.exec(field) ?? [];
    return { path, mode, object };
  });
}
