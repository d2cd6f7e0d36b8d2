import { type GitLayout, gitLayoutAt, nearestGitTree } from '../policy/git-layout.ts';
import { liesWithin } from '../policy/paths.ts';
import type { ConfinementPolicy } from '../policy/policy.ts';
import { type IndexSnapshot, noteStaleFiles, snapshotIndex, staleFilesAdvice } from './stale-files.ts';

/** What one confined command may do with the repositories in its reach, and what it did to their indexes. */
export class GitWatch {
  /** Git folders that it may not write. */
  readonly frozen: string[] = [];
  /** Why, for the model. */
  readonly advice: string[] = [];
  readonly #writable: string[];
  readonly #pointedAt: string[];
  readonly #around: string | undefined;
  readonly #before = new Map<string, IndexSnapshot>();

  constructor(policy: ConfinementPolicy) {
    this.#writable = policy.writable;
    this.#pointedAt = policy.pointedAt;
    this.#around = nearestGitTree(policy.workspace);
    for (const { tree, why, gitFolders } of policy.sealed) {
      this.frozen.push(...gitFolders.filter((folder) => this.#isWritable(folder)));
      this.advice.push(`Git needs full_access in ${tree}: ${why}, so the repository's objects are hidden.`);
    }
    for (const layout of this.#layoutsOf(policy.findings.trees)) {
      this.#before.set(layout.own, snapshotIndex(layout, this.#pointedAt));
      const advice = staleFilesAdvice(layout);
      if (!advice) continue;
      this.frozen.push(layout.own);
      this.advice.push(advice);
    }
  }

  /** After a sweep, which found `trees`. Returns what to tell of the guarded files that were left behind. */
  check(trees: string[]): string[] {
    return this.#layoutsOf(trees).flatMap((layout) => {
      const advice = noteStaleFiles(layout, this.#pointedAt, this.#before.get(layout.own));
      if (advice) this.#before.set(layout.own, snapshotIndex(layout, this.#pointedAt));
      return advice ?? [];
    });
  }

  #layoutsOf(trees: string[]): GitLayout[] {
    const layouts = [...new Set([this.#around ?? [], trees].flat())].flatMap((tree) => gitLayoutAt(tree) ?? []);
    return layouts.filter(({ own }) => this.#isWritable(own));
  }

  #isWritable(path: string): boolean {
    return this.#writable.some((root) => liesWithin(root, path));
  }
}
