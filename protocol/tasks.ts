/** What the overview and the start box are told about tasks and folders. */

export type TaskActivity = {
  id: string;
  /** One line on the step under way: the call that runs, or the end of the text being written. */
  doing: string | null;
  /** The start of the agent's last words, on one line. */
  words: string;
  /** The ticked and all steps of its plan, if that has any. */
  plan: { done: number; total: number } | null;
};

/** A folder on the hub's machine. `repository` is `null` outside git; `branch` is the one that is checked out. */
export type FolderFacts = {
  path: string;
  exists: boolean;
  repository: { root: string; branch: string | null; branches: string[] } | null;
  /** Why a task there can have no checkout, or `null` if it can. */
  whyNoCheckout: string | null;
};
