import type { CheckpointStore } from '../../checkouts/git/checkpoint-store.ts';
import type { RawPath } from '../../checkouts/git/raw-paths.ts';
import { compareTrees } from '../../checkouts/git/trees.ts';
import { conflictNotesIn } from './conflict-notes.ts';
import { unresolvedIn } from './three-way.ts';

/** The conflicts that a task's `tree` holds since `base` was merged into it, as markers or as notes. */
export async function conflictsLeftIn(
  store: CheckpointStore,
  base: string,
  tree: string,
): Promise<{ paths: RawPath[]; hasUnmarked: boolean }> {
  const { undecided } = await conflictNotesIn(store, base, tree);
  const marked = await unresolvedIn(store.git, base, tree, await compareTrees(store.git, base, tree));
  return { paths: [...marked, ...undecided], hasUnmarked: undecided.length > 0 };
}
