import { readGitFile } from './git/locate.ts';
import type { Task } from './task.ts';

/** `what` is for a sentence, and `word` for a branch's name. */
export type SideWork = { what: string; word: string; commit: string };

const MAX_WORD_LENGTH = 40;

/** Each as a ref and its commit. The stashes are all `refs/stash`, the newest first. */
export function tipsAndStashesOf(files: Task['files']): [string, string][] {
  const tips = files.tips();
  const stashLog = tips.has('refs/stash') ? readGitFile(files.root, '.git/logs/refs/stash') : '';
  const stashes = [...stashLog.matchAll(/^\w+ ([0-9a-f]{40,64}) /gm)].map(([, commit = '']) => commit);
  const older = stashes.filter((commit) => commit !== tips.get('refs/stash')).reverse();
  return [...tips, ...older.map((commit): [string, string] => ['refs/stash', commit])];
}

/** Every branch and stash in the clone with commits that the latest checkpoint does not have. */
export async function sideWorkOf({ files, store, history }: Task): Promise<SideWork[]> {
  const latest = history.latest();
  if (!latest || !files.exists) return [];
  const found = new Map<string, SideWork>();
  for (const [ref, commit] of tipsAndStashesOf(files)) {
    if (found.has(commit)) continue;
    const { code } = await store.git.run(['merge-base', '--is-ancestor', commit, latest.commit], {
      accept: [0, 1, 128],
    });
    if (code === 0) continue;
    const name = ref.replace(/^refs\/(heads\/)?/, '');
    const word = name
      .replace(/[^\p{L}\p{N}_]+/gu, '-')
      .slice(0, MAX_WORD_LENGTH)
      .toWellFormed();
    found.set(commit, { what: ref === 'refs/stash' ? 'a stash' : `the branch ${name}`, word, commit });
  }
  return [...found.values()];
}
