/** Several tries of one task: sessions that were given the same message, each in a checkout of its own. */
import type { ChangeSummary, CheckVerdict, LandingState, LandResult } from './changes.ts';
import type { Spend } from './model-use.ts';

export const TRY_COUNT = { least: 2, most: 5 } as const;

/** On a session that is a try. `number` counts from 1, and `count` is how many were started. */
export type TryLink = { id: string; number: number; count: number };

/** `requestId` is that of each session's first message. */
export type StartedTries = { id: string; sessionIds: string[]; requestId: string };

/** `stopped` has ended without completing or failing, as by a cancel. */
export type TryState = 'working' | 'needs-you' | 'completed' | 'failed' | 'stopped';

export type Try = {
  sessionId: string;
  number: number;
  /** Its agent or its model. */
  label: string;
  state: TryState;
  /** The last message of its latest run that has ended. */
  answer: string;
  /** Why it did not complete. */
  error: string;
  /** Of its runs that have ended, waits for approvals included. */
  durationMs: number;
  /** When the run under way began. */
  runningSince: number | null;
  cost: Spend;
  changes: ChangeSummary | null;
  /** `null` until the files as they are now have been checked. */
  check: CheckVerdict | null;
  /** Also follows a check that is under way. */
  landing: LandingState;
  hasLanded: boolean;
};

export type TriesSummary = { id: string; title: string; repository: string; createdAt: number; sessionIds: string[] };
export type Comparison = TriesSummary & { base: string; tries: Try[] };

/** `kept` are the tries that could not be deleted, each with the cause. */
export type Discarded = { discarded: string[]; kept: { sessionId: string; error: string }[] };
export type TryLandResult = LandResult & Discarded;

export function isAtWork({ state }: Try): boolean {
  return state === 'working' || state === 'needs-you';
}

export function describeVerdict(verdict: CheckVerdict): string {
  switch (verdict.status) {
    case 'passed':
      return 'Passed';
    case 'check-failed':
      return verdict.check.exitCode === null ? 'Timed out' : `Failed with exit code ${verdict.check.exitCode}`;
    case 'conflict':
      return 'Conflicts with the base';
    case 'blocked':
      return 'Could not run';
  }
}

/** What the check said of the files as they are, or as they landed. */
export function verdictOf({ check, landing, changes }: Try): CheckVerdict | null {
  const result = landing.last?.result;
  if (check || result?.status !== 'landed' || changes?.files) return check;
  return result.check && { status: 'passed', check: result.check };
}
