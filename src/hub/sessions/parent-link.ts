import type { RunOperation } from '../../../protocol/content.ts';
import type { Session } from '../../../protocol/session.ts';

/** What became of an input that a parent sent, as the parent reads it. */
export type RequestOutcome = {
  request_id: string;
  operation: RunOperation;
  state: 'intent' | 'sent' | 'admitted' | 'finished' | 'rejected' | 'unknown';
  run_id: string;
  at: string;
  status?: string;
  detail?: string;
  summary?: string;
};

/** What makes a session a subagent. It belongs to one start of its parent, and to the worker that asked for it. */
export type ParentLink = NonNullable<Session['parent']> & {
  lifecycleId: string;
  workerId: string;
  outcomes: RequestOutcome[];
  /** The cursor up to which its log has been cut, or 0. */
  trimmedThrough: number;
  /** A hub died while spawning it, and whether a process came of that cannot be told. */
  uncertainStart: boolean;
  terminationConfirmed: boolean;
  /** Set once an attempt to remove it has failed. */
  cleanup: { attempts: number; retryAt: number | null; reason: string } | null;
};
