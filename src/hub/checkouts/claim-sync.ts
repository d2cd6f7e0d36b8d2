import type { Checkpoint } from '../../../protocol/changes.ts';

/** Why the files are looked at: for a checkpoint, or because a pod has started, was set up or is about to stop. */
export type SyncOccasion = Checkpoint['reason'] | 'start' | 'after-setup' | 'stop';

/** What a claim held at the last look and no checkpoint has. */
export type ClaimKnowledge = {
  leftOut: string[];
  ignored: string[];
  /** A pod has run there since. */
  isBehind: boolean;
  /** It is behind, and no pod answers that could say by what. */
  isOutOfReach: boolean;
};

/** For a session that has worked in a pod. `claims/` implements it. */
export type ClaimSync<Task> = {
  /** Makes the hub's copy of the checkout equal to the pod's, if there is a pod. */
  sync(task: Task, occasion: SyncOccasion): Promise<void>;
  knownOf(task: Task): ClaimKnowledge;
};
