/**
 * A command that merges and then commits is past both before the repository can be made read-only. Its commit records
 * the guarded files as they were, which undoes what the merge brought. This finds such a commit afterwards.
 */

import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { quoteWord } from '../../../../protocol/shell-quoting.ts';
import type { GitLayout } from '../policy/git-layout.ts';
import { changeStamp, openGitReader } from '../policy/git-reader.ts';
import { holdPath } from '../policy/held-open.ts';
import { entryAt } from '../policy/paths.ts';
import { type IndexSnapshot, isGuardedInTree } from './stale-files.ts';

const MAX_LOG_BYTES = 64 * 1024;
const MAX_COMMITS = 20;
/** A name may hold a tab or a CR, but no `>`. The message may be empty. */
const COMMIT_LINE = /(?<![^\n])([0-9a-f]{40,64}) ([0-9a-f]{40,64}) [^>\n]*>[^\t\n]*\tcommit( \(amend\))?:/g;

/** Where the next entry of HEAD's reflog will begin. */
export function reflogEnd({ own }: GitLayout): number {
  return entryAt(join(own, 'logs/HEAD'))?.size ?? 0;
}

function reflogFrom({ own }: GitLayout, start: number): string {
  using held = holdPath(join(own, 'logs/HEAD'));
  using opened = new DisposableStack();
  const fd = opened.adopt(openSync(held.path, constants.O_RDONLY | constants.O_NONBLOCK), closeSync);
  const bytes = Buffer.alloc(MAX_LOG_BYTES);
  const from = Math.max(start, fstatSync(fd).size - MAX_LOG_BYTES);
  return bytes.toString('latin1', 0, readSync(fd, bytes, 0, MAX_LOG_BYTES, from));
}

export type BeforeCommand = { index: IndexSnapshot; reflogEnd: number };

/** What to tell of the commits since `before` that changed a guarded file which nobody had changed. */
export function undoingCommits(layout: GitLayout, pointedAt: string[], before: BeforeCommand): string[] {
  if (reflogEnd(layout) <= before.reflogEnd) return [];
  const commits = [...reflogFrom(layout, before.reflogEnd).matchAll(COMMIT_LINE)].slice(-MAX_COMMITS);
  if (commits.length === 0) return [];
  using git = openGitReader(layout);
  const wasUndone = (change: string, path: string): boolean => {
    const old = before.index.files.get(path);
    const stamp = changeStamp(join(layout.tree, path));
    // Otherwise it is `git rm --cached`, or a new file that a sweep has taken since.
    const matchesFile = (change === 'D') === (stamp === '');
    return matchesFile && old?.isClean !== false && stamp === (old?.stamp ?? '');
  };
  return commits.flatMap(([, parent = '', commit = '']) => {
    const changes = git.ask(['diff-tree', '-r', '-z', '--no-renames', '--name-status', parent, commit]);
    const paths = [...changes.matchAll(/(.)\0([^\0]+)\0/g)].flatMap(([, change = '', path = '']) =>
      isGuardedInTree(layout, path, pointedAt) && wasUndone(change, path) ? [path] : [],
    );
    if (paths.length === 0) return [];
    const words = paths.map(quoteWord).join(' ');
    const restore = `git --literal-pathspecs restore --source ${parent} --staged --worktree -- ${words}`;
    const save = `git --literal-pathspecs commit -m 'Restore guarded files' -- ${words}`;
    return [
      `Commit ${commit.slice(0, 12)} undid a change to ${paths.join(', ')}, which a confined command may not write. ` +
        `On that commit's branch, run this with full_access: \`cd ${quoteWord(layout.tree)} && ${restore} && ${save}\``,
    ];
  });
}
