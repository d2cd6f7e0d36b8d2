import { readFileSync } from 'node:fs';
import { pathBytes } from '../git/raw-paths.ts';
import type { GitDirectory } from '../git/runner.ts';
import type { TreeEntry } from '../git/trees.ts';
import { WorkspaceEntries } from './entries.ts';

/** Git may have changed the line endings as it wrote. */
const withoutReturns = (bytes: Buffer): string => bytes.toString('latin1').replaceAll('\r', '');

/** Whether the file is what git leaves of this entry when it is killed, or the disk fills, while it writes. */
export async function isCutShort(git: GitDirectory, root: string, entry: TreeEntry | null): Promise<boolean> {
  const stats = entry && new WorkspaceEntries(root).at(entry.path);
  if (!entry?.mode.startsWith('100') || !stats?.isFile()) return false;
  if (stats.size === 0) return true;
  const { stdout } = await git.run(['cat-file', 'blob', entry.object], { maxBytes: 2 * stats.size, excess: 'cut' });
  if (stats.size > 2 * stdout.length) return false;
  const [whole, written] = [withoutReturns(stdout), withoutReturns(readFileSync(pathBytes(root, entry.path)))];
  return written.length < whole.length && whole.startsWith(written);
}
