import type { StopResult } from '../../../protocol/session.ts';
import type { PreparedStart } from '../config/session-files.ts';
import type { LaunchPlan } from '../launch/interface/launcher.ts';
import type { SessionState } from '../sessions/session.ts';

/** What a session's subagents add to its starts and stops. */
export type FamilyHooks = {
  beforeSpawn(session: SessionState, start: PreparedStart, plan: LaunchPlan): void;
  stop(session: SessionState, stopWorker: () => Promise<StopResult>): Promise<StopResult>;
  kill(session: SessionState, killWorker: (each: SessionState) => Promise<StopResult>): Promise<StopResult>;
  requireNoChildren(session: SessionState): Promise<void>;
  descendantsOf(session: SessionState): SessionState[];
  stoppedChildrenOf(session: SessionState): SessionState[];
  rootOf(session: SessionState): SessionState;
  /** Resolves when no subagent is being ended. */
  settled(): Promise<void>;
};
