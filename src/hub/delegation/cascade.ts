import type { StopResult } from '../../../protocol/session.ts';
import { isStoppedSubagent } from '../../../protocol/subagents.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import type { Logger } from '../../system/logger.ts';
import type { Approvals } from '../approvals/approvals.ts';
import { launcherOf } from '../launch/launchers.ts';
import type { Supervisor } from '../launch/supervisor.ts';
import type { Links } from '../link/links.ts';
import { isAlive } from '../sessions/process-record.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import { type Child, type Children, isChild, isEnding } from './children.ts';

const SIBLINGS_AT_ONCE = 4;
/** The waits before the second and the third attempt to remove a child. */
const RETRY_DELAYS_MS = [10_000, 20_000];
export const MAX_CLEANUP_ATTEMPTS = RETRY_DELAYS_MS.length + 1;
const KILLED = 'the worker was force-killed';
const ALREADY_STOPPED: StopResult = { ok: true, how: 'already-exited', forced: false };
const STOP_FAILED: StopResult = { ok: false, how: 'stop-failed', forced: false };

export type CascadeOptions = {
  sessions: Sessions;
  children: Children;
  supervisor: Supervisor;
  links: Links;
  approvals: Approvals;
  logger: Logger;
  /** Stops a session in its turn, which leads back to `Cascade.stop`. */
  stopInTurn(session: SessionState): Promise<StopResult>;
  closed: AbortSignal;
};

/** Ends families from the leaves up, and deletes a child's folder only once its process is proven dead. */
export class Cascade {
  readonly #endings = new Map<Child, Promise<StopResult>>();

  constructor(private readonly options: CascadeOptions) {}

  /** Wraps the stop of one session's worker. For a child, `ok` means that only its log is left. */
  async stop(session: SessionState, stopWorker: () => Promise<StopResult>): Promise<StopResult> {
    if (isStoppedSubagent(session.record)) return ALREADY_STOPPED;
    this.#freeze(session);
    this.options.approvals.expectStop(session, 'the session was stopped');
    await this.endChildren(session);
    if (isChild(session)) return this.#dispose(session, await stopWorker().catch(() => STOP_FAILED));
    const result = await stopWorker();
    // A session without children was not frozen, and may have forked before its worker was told to stop.
    await this.endChildren(session);
    return result;
  }

  /** Kills the whole family before any cleanup, so that nothing waits on a stop ladder. */
  async kill(session: SessionState, killWorker: (each: SessionState) => Promise<StopResult>): Promise<StopResult> {
    if (isStoppedSubagent(session.record)) return ALREADY_STOPPED;
    this.#freeze(session, KILLED);
    this.options.approvals.expectStop(session, KILLED);
    await Promise.allSettled(this.options.children.descendantsOf(session).map(killWorker));
    const result = await killWorker(session);
    if (isChild(session)) return { ...result, ok: (await this.end(session)).ok };
    await this.endChildren(session);
    return result;
  }

  /** Freezes a child and its descendants now, then stops and removes them. Never rejects. */
  end(child: Child): Promise<StopResult> {
    const known = this.#endings.get(child);
    if (known) return known;
    const ending = Promise.resolve()
      .then(() => this.options.stopInTurn(child))
      .catch((): StopResult => (isStoppedSubagent(child.record) ? ALREADY_STOPPED : STOP_FAILED))
      .finally(() => this.#endings.delete(child));
    this.#endings.set(child, ending);
    this.#freeze(child);
    return ending;
  }

  /** Ends a child because something went wrong, which its parent can then read. */
  fail(child: Child, error: string): void {
    if (isEnding(child)) return;
    this.options.children.update(child, { error });
    void this.end(child);
  }

  /** A child whose cleanup has already failed keeps to its own schedule of retries. */
  async endChildren(session: SessionState): Promise<void> {
    const queue = this.options.children.of(session);
    for (const child of queue) this.#freeze(child);
    const work = async (): Promise<void> => {
      for (let child = queue.shift(); child; child = queue.shift()) {
        await (child.record.parent.lifecycle === 'cleanup-pending' ? this.#endings.get(child) : this.end(child));
      }
    };
    await Promise.all(Array.from({ length: SIBLINGS_AT_ONCE }, work));
  }

  /** A session cannot be started or deleted while a child of its last start may still be at work. */
  async requireNoChildren(session: SessionState): Promise<void> {
    await this.endChildren(session);
    const [left] = this.options.children.of(session);
    if (!left) return;
    throw new HubError('cleanup_pending', `subagent ${left.id} of "${session.id}" is not cleaned up; recover it first`);
  }

  /** Arms the next automatic attempt, if the child has one left. */
  scheduleRetry(child: Child): void {
    const { cleanup } = child.record.parent;
    if (!cleanup?.retryAt) return;
    const retry = (): void => {
      const isDue = child.record.parent.cleanup === cleanup && !this.options.closed.aborted;
      if (isDue) void this.end(child);
    };
    setTimeout(retry, Math.max(0, cleanup.retryAt - Date.now())).unref();
  }

  /** Resolves when no child is being ended. */
  async settled(): Promise<void> {
    while (this.#endings.size > 0) await Promise.all(this.#endings.values());
  }

  /** From here on nobody in the family can fork, send or be approved. It is stored, so a later hub finishes the job. */
  #freeze(session: SessionState, why = 'the subagent was stopped'): void {
    const { children, supervisor, approvals } = this.options;
    const descendants = children.descendantsOf(session);
    for (const child of isChild(session) ? [...descendants, session] : descendants) {
      if (!isEnding(child)) children.update(child, { lifecycle: 'stopping' });
      approvals.retire(child, why);
    }
    const { process } = session.record;
    if (!isChild(session) && descendants.length > 0 && isAlive(process) && process.state !== 'stopping') {
      supervisor.update(session, { state: 'stopping', stopRequested: true, automatic: false });
    }
  }

  #obstacle(child: Child): string | null {
    const { process, parent } = child.record;
    if (isAlive(process)) return `its ${process.ref.kind} is not proven dead`;
    if (parent.uncertainStart && !parent.terminationConfirmed)
      return 'a hub died while starting it, so it may be running';
    return this.options.children.of(child).length > 0 ? 'one of its own subagents is not cleaned up' : null;
  }

  async #dispose(child: Child, result: StopResult): Promise<StopResult> {
    const { sessions, children, links } = this.options;
    const obstacle = this.#obstacle(child);
    if (obstacle !== null) return this.#postpone(child, obstacle, result);
    try {
      // The record changes last: after a crash in between, it still says what is left to do.
      await launcherOf(child).remove();
      links.drop(child, 1001, 'the subagent was stopped');
      sessions.retire(child);
    } catch (error) {
      return this.#postpone(child, `its folder cannot be deleted: ${errorMessage(error)}`, result);
    }
    const parent = children.parentOf(child);
    const isWaiting = parent && isChild(parent) && parent.record.parent.lifecycle === 'cleanup-pending';
    if (isWaiting && children.of(parent).length === 0) void this.end(parent);
    return { ...result, ok: true };
  }

  #postpone(child: Child, reason: string, { forced }: StopResult): StopResult {
    const { cleanup, uncertainStart } = child.record.parent;
    const attempts = Math.min((cleanup?.attempts ?? 0) + 1, MAX_CLEANUP_ATTEMPTS);
    const delay = uncertainStart ? undefined : RETRY_DELAYS_MS[attempts - 1];
    const retryAt = delay === undefined ? null : Date.now() + delay;
    this.options.children.update(child, { lifecycle: 'cleanup-pending', cleanup: { attempts, retryAt, reason } });
    const next = delay === undefined ? 'recover it in the panel' : `trying again in ${delay / 1000} s`;
    this.options.logger.warn(`${child.id} is kept, because ${reason}; ${next}`);
    this.scheduleRetry(child);
    return { ...STOP_FAILED, forced };
  }
}
