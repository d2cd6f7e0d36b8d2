import { isOpen } from '../../../protocol/requests.ts';
import { errorMessage } from '../../../protocol/text.ts';
import type { Requests } from '../runs/requests.ts';
import type { RunGate } from '../runs/sender.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { RequestRecord } from '../sessions/request-record.ts';
import type { SessionState } from '../sessions/session.ts';
import type { Checkouts } from './checkouts.ts';
import { endsWithin } from './patience.ts';
import { hasWorker } from './rest.ts';
import type { Rewinder } from './rewinder.ts';
import type { Task } from './task.ts';

const MAX_CLOSING_MS = 30_000;

export type RunCheckpointsOptions = {
  sessions: Sessions;
  requests: Requests;
  checkouts: Checkouts;
  rewinder: Rewinder;
  /** Comes before the checkpoint. False if it was cut short, and the request must wait for another try. */
  setUp(session: SessionState): Promise<boolean>;
};

/** Takes a checkpoint before and after every run. A failure is said in the log, and the run goes ahead. */
export class RunCheckpoints implements RunGate {
  /** The request that has had its checkpoint, and may be sent to the worker of that start. */
  readonly #cleared = new WeakMap<SessionState, string>();
  /** How many things a session's next request waits for. */
  readonly #holds = new Map<SessionState, number>();
  readonly #closing = new Map<SessionState, Promise<void>>();
  /** A request whose closing checkpoint has been tried. */
  readonly #closed = new WeakMap<SessionState, string>();
  readonly #lastFailure = new WeakMap<SessionState, string>();
  readonly #awake = new WeakSet<SessionState>();

  constructor(private readonly options: RunCheckpointsOptions) {
    options.sessions.on('changed', (session) => {
      this.#closeIfDue(session);
      this.#lookIfWorkerEnded(session);
    });
  }

  /** Takes the checkpoints of runs that ended while no hub was there. */
  resume(): void {
    for (const session of this.options.sessions.inUse()) this.#closeIfDue(session);
  }

  /** Resolves when the runs that have ended have their checkpoints, and their branches have followed. */
  async settled(): Promise<void> {
    const { sessions, checkouts } = this.options;
    await Promise.all(this.#closing.values());
    await Promise.all(sessions.all().map((session) => checkouts.settled(session)));
  }

  /** As `settled`, for one session, and not for long. */
  async closed(session: SessionState): Promise<void> {
    if (!session.record.tracking) return;
    this.#closeIfDue(session);
    const closing = this.#closing.get(session) ?? Promise.resolve();
    await endsWithin(
      MAX_CLOSING_MS,
      closing.then(() => this.options.checkouts.settled(session)),
    );
  }

  admits(session: SessionState, request: RequestRecord): boolean {
    if (this.#holds.has(session)) return false;
    const task = session.record.tracking?.rewind && this.options.checkouts.taskOf(session);
    if (task) {
      const catchUp = (): Promise<void> => this.options.rewinder.catchUp(task);
      void this.#whileHeld(session, () => catchUp().catch((error) => this.#report(session, 'before', error)));
      return false;
    }
    const ticket = `${request.requestId} ${session.record.lifecycleId}`;
    if (request.operation === 'compact' || this.#cleared.get(session) === ticket) return true;
    if (!this.options.checkouts.applies(session)) return true;
    void this.#whileHeld(session, async () => {
      if (await this.#open(session, request)) this.#cleared.set(session, ticket);
    });
    return false;
  }

  prefaceFor({ record }: SessionState): string | null {
    const untold = record.tracking?.untold;
    return untold ? `[Note from simplex-hub, not from the user]\n${untold}` : null;
  }

  /** No request is sent until `use` has ended, and the next gets a new checkpoint. */
  hold<Result>(session: SessionState, use: () => Promise<Result>): Promise<Result> {
    return this.#whileHeld(session, () => use().finally(() => this.#cleared.delete(session)));
  }

  async #whileHeld<Result>(session: SessionState, use: () => Promise<Result>): Promise<Result> {
    this.#holds.set(session, (this.#holds.get(session) ?? 0) + 1);
    try {
      return await use();
    } finally {
      const left = (this.#holds.get(session) ?? 1) - 1;
      if (left > 0) this.#holds.set(session, left);
      else this.#holds.delete(session);
      this.options.sessions.announce(session);
    }
  }

  async #open(session: SessionState, { requestId }: RequestRecord): Promise<boolean> {
    const { checkouts, setUp } = this.options;
    try {
      await checkouts.ensure(session);
      if (!(await setUp(session))) return false;
      await checkouts.withTask(session, async (task) => {
        task.updateTracking({ openRequest: requestId });
        await task.checkpoint('before-run', { requestId });
      });
      this.#lastFailure.delete(session);
    } catch (error) {
      this.#report(session, 'before', error);
    }
    return true;
  }

  #closeIfDue(session: SessionState): void {
    const { requests, checkouts } = this.options;
    const requestId = session.record.tracking?.openRequest;
    if (!requestId || this.#closed.get(session) === requestId || session.record.deleting) return;
    const request = requests.find(session, requestId);
    if (request && isOpen(request)) return;
    this.#closed.set(session, requestId);
    const closing = this.#whileHeld(session, () => checkouts.withTask(session, (task) => close(task, request)))
      .catch((error) => this.#report(session, 'after', error))
      .finally(() => this.#closing.get(session) === closing && this.#closing.delete(session));
    this.#closing.set(session, closing);
  }

  /** In place, what changes after the last thing that could write has gone is someone else's. */
  #lookIfWorkerEnded(session: SessionState): void {
    const { checkouts } = this.options;
    const { tracking, checkout, deleting } = session.record;
    if (!tracking || checkout || deleting) return;
    if (hasWorker(session)) return void this.#awake.add(session);
    if (!this.#awake.delete(session) || tracking.openRequest) return;
    // Without this checkpoint more files are listed, and none is lost.
    if (checkouts.taskOf(session)?.history.latest()?.rest === null) checkouts.now(session).catch(() => {});
  }

  /** The same cause is said once, and not at every run. */
  #report(session: SessionState, when: 'before' | 'after', error: unknown): void {
    const cause = errorMessage(error);
    if (this.#lastFailure.get(session) === cause || session.record.deleting) return;
    this.#lastFailure.set(session, cause);
    const message = `No checkpoint could be taken ${when} this run: ${cause}`;
    this.options.sessions.append(session, { kind: 'notice', code: 'checkpoint', message });
  }
}

async function close(task: Task, request: RequestRecord | undefined): Promise<void> {
  if (!request || request.state === 'withdrawn' || request.state === 'rejected') {
    return task.updateTracking({ openRequest: null });
  }
  const { requestId, runId, operation } = request;
  const opening = task.history.all().findLast((each) => each.requestId === requestId);
  const writes = opening ? [task.history.saving({ ...opening, runId })] : [];
  const wasHeard = operation === 'message' && runId !== null;
  const wasAnswered = request.tokens !== null || request.answerCursor !== null;
  if (wasHeard) task.updateTracking({ untold: null, afterRun: runId });
  else if (wasAnswered) task.updateTracking({ afterRun: runId });
  await task.checkpoint('after-run', { requestId, runId, writes, tracking: { openRequest: null } });
}
