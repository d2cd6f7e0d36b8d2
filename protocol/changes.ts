/** What a task changed: its checkout, its checkpoints, and the way back to the user's branch. Paths are from the root of the repository. */

export type CheckoutView = {
  /** The root of the session's own clone. */
  path: string;
  branch: string;
  /** The branch that it began from and lands on, or the commit that it began from if that was on no branch. */
  base: string;
  baseCommit: string;
  /** The root of the user's repository. */
  repository: string;
  /** A `released` one has given its disk back, and the next message makes it again from the last checkpoint. */
  state: 'preparing' | 'ready' | 'released' | 'failed';
  /** What a person should know, such as that their uncommitted work is not in the base; or why it failed. */
  notes: string[];
  /** The last landing. Later changes are counted from it. */
  landed: { commit: string; at: number } | null;
};

/** On a session that has checkpoints: what it has changed as of the latest. */
export type ChangeSummary = { checkpoint: string; files: number; added: number; removed: number };

export type Checkpoint = {
  id: string;
  /** The run that it came before or after; `null` for one that no run caused, or whose run never began. */
  runId: string | null;
  requestId: string | null;
  reason: 'before-run' | 'after-run' | 'before-restore' | 'after-restore' | 'update' | 'review' | 'land';
  at: number;
  /** The commit from which a checkout's changes were then counted; `null` in place. */
  base: string | null;
  /** Files that are too large to be in it. */
  leftOut: string[];
};

export type FileStatus = 'added' | 'modified' | 'deleted' | 'renamed';

export type ChangedFile = {
  path: string;
  status: FileStatus;
  /** Lines; 0 for a binary file. */
  added: number;
  removed: number;
  /** Its name before a rename. */
  oldPath: string | null;
  /** Git's modes, such as `100755`; `null` on the side where it does not exist. */
  oldMode: string | null;
  newMode: string | null;
  binary: boolean;
  /** Differs whenever the file's change does, so that a mark of "seen" can lapse. */
  version: string;
};

/** `from` and `to` are what was compared: a checkpoint's id, or `"base"`. */
export type ChangeList = {
  files: ChangedFile[];
  from: string;
  to: string;
  leftOut: string[];
  truncated: boolean;
  /** In place: how many more files changed, by someone else's hand. */
  others?: number;
  /** The task's pod is gone or silent, and its claim may hold later work. */
  stale?: true;
};

export type DiffHunk = {
  oldStart: number;
  newStart: number;
  /** Each starts with a space, `+`, `-`, or `\` for a missing final line break. A CR stays at its line's end. */
  lines: string[];
};

export type FileDiff = ChangedFile & {
  hunks: DiffHunk[];
  /** The diff is longer than `hunks`. */
  truncated: boolean;
  /** For a picture that is small enough: each side in base64. */
  image: { mediaType: string; before: string | null; after: string | null } | null;
};

/** `needs-consent` changed nothing: someone else has edited `paths` since, and `overwrite` or `keep` must name each. */
export type RestoreResult =
  | { status: 'restored'; undo: string; paths: string[]; conversation: boolean }
  | { status: 'needs-consent'; paths: string[] };

/** `sessionId` is `null` for the base, where that has moved. `conflicts` are the `paths` that would not merge. */
export type Overlap = { sessionId: string | null; paths: string[]; conflicts: string[] };

export type CheckResult = { command: string; exitCode: number | null; output: string; durationMs: number };

/** Only `landed` changes anything. `blocked` has the `files` of the user's own work that are in the way, if any. */
export type LandResult =
  | { status: 'landed'; commit: string; branch: string; check: CheckResult | null }
  | { status: 'conflict'; files: string[] }
  | { status: 'check-failed'; check: CheckResult }
  | { status: 'blocked'; files: string[]; reason: string };

/** What the check says of a task's files, merged with its base, without landing them. */
export type CheckVerdict = { status: 'passed'; check: CheckResult } | Exclude<LandResult, { status: 'landed' }>;

/** For the agent and the user alike. */
export const UNMARKED_CONFLICT_ADVICE =
  'A file that cannot hold markers, such as a binary or deleted one, has a note NAME~simplex-conflict beside it in the ' +
  "checkout. Change the file, or delete the note to keep the file as it is, which is the task's side " +
  'unless the task deleted it.';

/** `side` says which of the diff's two files `line` counts in. */
export type LineComment = { path: string; line: number; side: 'old' | 'new'; text: string };

/** `approval` waits for a person, and `queued` for another landing in the same repository. */
export type LandingPhase = 'approval' | 'queued' | 'merging' | 'checking' | 'moving';

/** `command` and the end of its `output` are those of the check, once there is one. */
export type LandingProgress = {
  phase: LandingPhase;
  startedAt: number;
  command: string | null;
  output: string;
  /** It ends with the check, and lands nothing. */
  checkOnly?: true;
};

export type LandingState = {
  underWay: LandingProgress | null;
  /** The latest that ended. An update clears one that did not land. */
  last: { at: number; result: LandResult } | null;
};

export type LandingView = LandingState & {
  /** The commit message that is used if none is given. */
  message: string;
  /** The project's check command, as the base has it now. */
  check: string | null;
  /** The agent made commits that could land as they are. */
  hasCommits: boolean;
  /** The repository's remotes, the default one first. */
  remotes: string[];
  hasGh: boolean;
  /** The conflicts that an update left in the checkout, and that are still there. */
  unresolved: string[];
  /** Some of those have a note in place of markers. */
  hasUnmarked: boolean;
  /** Why a landing cannot begin now. */
  refusal: string | null;
};

/** `files` are those that conflict. `requestId` is the message that the agent was sent, if it has something to do. */
export type UpdateResult = { status: 'current' | 'updated' | 'conflict'; files: string[]; requestId: string | null };

/** `pullRequest` is its address. `leftOut` are files that no checkpoint holds, and that were therefore not pushed. */
export type PushResult = {
  remote: string;
  branch: string;
  commit: string;
  pullRequest: string | null;
  leftOut: string[];
};
