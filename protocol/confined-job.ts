/** Between the hub and the process that runs one command confined for it. Each message is a line of JSON. */
import type { NetworkArguments, PolicySignal } from './confinement.ts';

/** Makes `simplex-hub worker` that process. */
export const CONFINED_JOB_FLAG = '--run-confined';

/** The first line of its input. The command ends when that input does. */
export type ConfinedJob = {
  command: string;
  workspace: string;
  /** The path at which the command sees the workspace. */
  seenAs: string;
  /** The workspace whose package cache it shares. */
  cacheOf: string;
  rules: PolicySignal;
};

/** Each further line. */
export type ConfinedJobAnswer = { id: number; refusal: string | null };

/** A line of its output. What the command prints goes to its standard error. */
export type ConfinedJobNews =
  | { type: 'network'; id: number; question: NetworkArguments }
  | { type: 'no-sandbox'; reason: string }
  | { type: 'exit'; exitCode: number | null };
