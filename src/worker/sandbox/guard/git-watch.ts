import { errorMessage } from '../../../../protocol/text.ts';
import { liesWithin } from '../../../system/lies-within.ts';
import { type GitLayout, gitLayoutAt, nearestGitTree } from '../policy/git-layout.ts';
import type { ConfinementPolicy } from '../policy/policy.ts';
import { noteStaleFiles, snapshotIndex, staleFilesAdvice } from './stale-files.ts';
import { type BeforeCommand, reflogEnd, undoingCommits } from './undoing-commits.ts';

/** What one confined command may do with the repositories in its reach, and what it did to their indexes. */
export class GitWatch {
  /** Git folders that it may not write. */
  readonly frozen: string[] = [];
  /** Why, for the model. */
  readonly advice: string[] = [];
  readonly #writable: string[];
  readonly #pointedAt: string[];
  readonly #around: string | undefined;
  readonly #before = new Map<string, BeforeCommand>();

  constructor(policy: ConfinementPolicy) {
    this.#writable = policy.writable;
    this.#pointedAt = policy.pointedAt;
    this.#around = nearestGitTree(policy.workspace);
    for (const { tree, why, gitFolders } of policy.sealed) {
      this.frozen.push(...gitFolders.filter((folder) => this.#isWritable(folder)));
      this.advice.push(`Git needs full_access in ${tree}: ${why}, so the repository's objects are hidden.`);
    }
    for (const layout of this.#layoutsOf(policy.findings.trees)) {
      this.#remember(layout);
      const advice = staleFilesAdvice(layout);
      if (!advice) continue;
      this.frozen.push(layout.own);
      this.advice.push(advice);
    }
  }

  /** After a sweep, which found `trees`. Returns what to tell of the guarded files that were left behind. */
  check(trees: string[]): string[] {
    return this.#layoutsOf(trees).flatMap((layout) => {
      const before = this.#before.get(layout.own);
      const advice = [noteStaleFiles(layout, this.#pointedAt, before?.index) ?? []].flat();
      try {
        if (before) advice.push(...undoingCommits(layout, this.#pointedAt, before));
      } catch (error) {
        console.error(`Worker: cannot read the new commits of ${JSON.stringify(layout.tree)}: ${errorMessage(error)}`);
      }
      if (advice.length > 0) this.#remember(layout);
      return advice;
    });
  }

  #remember(layout: GitLayout): void {
    this.#before.set(layout.own, { index: snapshotIndex(layout, this.#pointedAt), reflogEnd: reflogEnd(layout) });
  }

  #layoutsOf(trees: string[]): GitLayout[] {
    const layouts = [...new Set([this.#around ?? [], trees].flat())].flatMap((tree) => gitLayoutAt(tree) ?? []);
    return layouts.filter(({ own }) => this.#isWritable(own));
  }

  #isWritable(path: string): boolean {
    return this.#writable.some((root) => liesWithin(root, path));
  }
}
