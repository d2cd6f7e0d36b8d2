/**
 * In place, a file is left off a session's changes only if it changed while nothing of the session could write. The
 * times of its calls, by which an undo decides whether to ask, are too little for that: they miss a background process,
 * an agent that writes outside a call, and the first of two edits to one file.
 */
import { AGENT_CONFINEMENT, CALL_POLICY } from '../../../protocol/confinement.ts';
import { isOpen } from '../../../protocol/requests.ts';
import type { Queries } from '../link/queries.ts';
import { ancestorsOf } from '../sessions/family.ts';
import { isAlive } from '../sessions/process-record.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import { endsWithin } from './patience.ts';

const MAX_ASKING_MS = 5000;

function isInRun({ live, requests }: SessionState): boolean {
  return live.activeRunId !== null || requests.some((each) => isOpen(each) && each.state !== 'queued');
}

export function hasWorker({ live, record }: SessionState): boolean {
  return live.connected || record.startedElsewhere || isAlive(record.process);
}

/** It alone writes nothing unasked, and knows what it has left running. Another may write for as long as it lives. */
function hasBuiltInAgent({ live }: SessionState): boolean {
  const capabilities = live.worker?.capabilities ?? [];
  return capabilities.includes(CALL_POLICY) && !capabilities.includes(AGENT_CONFINEMENT);
}

/** When a worker that may write before its first run was started, if that was after `since`. */
export function wokenAt(session: SessionState, since: number): number | null {
  const startedAt = session.record.process?.startedAt ?? 0;
  return startedAt > since && !hasBuiltInAgent(session) ? startedAt : null;
}

/** A session is at rest when neither it nor a subagent can change a file before its next run. */
export class Rest {
  constructor(private readonly options: { sessions: Sessions; queries: Queries }) {}

  /** Stays the same until one of them runs; `null` while one does. */
  stampOf(session: SessionState): string | null {
    const family = this.#familyOf(session);
    if (family.some(isInRun)) return null;
    return Bun.hash(family.map(({ progress }) => progress.lastRunId).join()).toString(36);
  }

  /** The stamp, if it is known to be at rest. A question leaves a line in the log, so not every look may ask one. */
  async confirm(session: SessionState, mayAsk: boolean): Promise<string | null> {
    const stamp = this.stampOf(session);
    const awake = this.#familyOf(session).filter(hasWorker);
    if (stamp === null || (awake.length > 0 && !mayAsk)) return null;
    const answers = await Promise.all(awake.map((each) => this.#hasNothingRunning(each)));
    return answers.every(Boolean) ? stamp : null;
  }

  async #hasNothingRunning(session: SessionState): Promise<boolean> {
    if (!hasBuiltInAgent(session)) return false;
    const answer = this.options.queries.status(session).then(
      ({ keepAwake }) => keepAwake === null,
      () => false,
    );
    return (await endsWithin(MAX_ASKING_MS, answer)) && answer;
  }

  #familyOf(session: SessionState): SessionState[] {
    const { sessions } = this.options;
    return [session, ...sessions.subagents().filter((each) => ancestorsOf(sessions, each).includes(session))];
  }
}
