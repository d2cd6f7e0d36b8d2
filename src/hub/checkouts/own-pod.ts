/** The pod of a task whose files are to be acted on. */
import { errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import { isAlive, podOf, runningPodOf } from '../sessions/process-record.ts';
import type { SessionState } from '../sessions/session.ts';
import type { Task } from './task.ts';

/** Starts the worker, also one that was stopped, without letting its queue go. */
export type StartWorker = (session: SessionState) => Promise<void>;

/** Resolves once the session's worker runs in a pod. */
export async function startPod(session: SessionState, startWorker: StartWorker, signal: AbortSignal): Promise<void> {
  const { record, live, changed } = session;
  const isEnding = (): boolean => Boolean(podOf(record.process)?.ending) || record.process?.state === 'stopping';
  await changed.until(() => !isAlive(record.process) || !isEnding(), { signal });
  signal.throwIfAborted();
  // It may wait in line for a worker, and a cancelled landing does not.
  const cancelled = new Promise((resolve) => signal.addEventListener('abort', resolve));
  await Promise.race([startWorker(session), cancelled]);
  await changed.until(() => live.worker !== null || !isAlive(record.process), { signal });
  if (!runningPodOf(session)) throw new Error(record.process?.error ?? 'it was stopped');
}

/**
 * A pod that died has left work on its claim which the hub has not seen. With another one, the next checkpoint has it.
 * Returns why that cannot be had, or `null`.
 */
export async function reachClaim(
  task: Task | null,
  startWorker: StartWorker,
  signal: AbortSignal,
): Promise<string | null> {
  if (!task?.onClaim?.isBehind) return null;
  const { session } = task;
  if (runningPodOf(session) && session.record.process?.state !== 'stopping') return null;
  try {
    await startPod(session, startWorker, signal);
    return null;
  } catch (error) {
    signal.throwIfAborted();
    return `its last pod left work on its claim, and no pod could be started to fetch that: ${errorMessage(error)}`;
  }
}

/** Reaches the claim or refuses. `outcome` is what the refusal begins with, such as "nothing was pushed". */
export async function requireClaim(task: Task | null, startWorker: StartWorker, outcome: string): Promise<void> {
  const unreached = await reachClaim(task, startWorker, new AbortController().signal);
  if (unreached) throw new HubError('unavailable', `${outcome}, because ${unreached}`);
}
