import { setTimeout } from 'node:timers/promises';
import { isSubagentId } from '../../../protocol/ids.ts';
import type { Hold } from '../../../protocol/requests.ts';
import type { Endpoints, SessionSpec, SpecChange, StopResult } from '../../../protocol/session.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import type { Logger } from '../../system/logger.ts';
import type { Checkouts } from '../checkouts/checkouts.ts';
import type { Disposal, Remains } from '../checkouts/disposal.ts';
import type { Selection } from '../config/library-copy.ts';
import type { SessionFiles } from '../config/session-files.ts';
import type { FamilyHooks } from '../delegation/family-hooks.ts';
import type { PlanContext } from '../launch/interface/launcher.ts';
import { planLaunch } from '../launch/plan.ts';
import type { WorkerSlots } from '../launch/slots.ts';
import type { Supervisor } from '../launch/supervisor.ts';
import type { Links } from '../link/links.ts';
import { isAlive } from '../sessions/process-record.ts';
import type { Sessions } from '../sessions/registry.ts';
import { isStartedElsewhere, newSessionRecord, type SessionState } from '../sessions/session.ts';
import type { Turns } from '../sessions/turns.ts';
import type { Writer } from '../store/writer.ts';
import { deleteSession, fetchLeftWork } from './deletion.ts';
import type { Specs } from './specs.ts';
import type { Stopper } from './stop.ts';

/** A dead worker's last events and the close of its socket arrive just after its exit. */
const DISCONNECT_WAIT_MS = 1000;
const DELETE_RETRY_MS = 60_000;

export type LifecycleOptions = {
  family: FamilyHooks;
  sessions: Sessions;
  files: SessionFiles;
  supervisor: Supervisor;
  stopper: Stopper;
  links: Links;
  writer: Writer;
  logger: Logger;
  planContext: PlanContext;
  specs: Specs;
  turns: Turns;
  slots: WorkerSlots;
  checkouts: Checkouts;
};

/** Creates, starts, stops and deletes sessions. */
export class Lifecycle {
  #closing = false;

  constructor(private readonly options: LifecycleOptions) {}

  /** A session whose checkout cannot be made is not created. */
  async create(id: string, given: SessionSpec): Promise<SessionState> {
    const { sessions, files, checkouts } = this.options;
    if (isSubagentId(id)) throw new HubError('invalid_session', 'ids of that form are reserved for subagents');
    sessions.checkFree(id);
    sessions.checkOwnFolder(id);
    const spec = this.options.specs.checkNew(given);
    const planned = spec.checkout ? await checkouts.plan(id, spec) : {};
    sessions.checkFree(id);
    files.initialise(sessions.directoryOf(id), spec);
    const session = sessions.add(id, { ...newSessionRecord(spec), ...planned });
    try {
      await checkouts.ensure(session);
    } catch (error) {
      await this.delete(session, { discard: true }).catch(() => {});
      throw error;
    }
    return session;
  }

  /** Replaces one of the session's saved files, or both, from the library. State, memory and plan stay. */
  applyConfigs(session: SessionState, selection: Selection): Promise<void> {
    return this.#inTurn(session, async () => {
      const { sessions, files, specs } = this.options;
      await this.#requireIdle(session);
      if (selection.workerConfig === undefined) specs.finishEdits(session);
      const modelOptions = selection.workerConfig === undefined ? session.record.modelOptions : {};
      sessions.commit(session, { spec: files.apply(session, selection), pendingEdits: [], modelOptions });
    });
  }

  /** Also ends the hold that is in place now, though not one that comes while it waits its turn. */
  start(session: SessionState, spec?: SpecChange): Promise<void> {
    const { hold } = session.record;
    if (this.options.slots.mustWait(session)) return this.#startInLine(session, spec);
    return this.#withSlot(session, async () => {
      await this.#requireIdle(session);
      this.#change(session, spec);
      await this.#startAsked(session, hold);
    });
  }

  /** Starts the worker for a request, unless someone has started one or stopped the session in the meantime. */
  wake(session: SessionState, { evenIfHeld = false } = {}): Promise<void> {
    return this.#withSlot(session, async () => {
      const { process, hold } = session.record;
      if (!isAlive(process) && !session.live.connected && (evenIfHeld || !hold))
        await this.#start(session, { automatic: true });
    });
  }

  /** Starts the worker even of a session that was stopped, whose queue stays held. */
  awaken(session: SessionState): Promise<void> {
    if (isStartedElsewhere(session)) return Promise.resolve();
    return this.#withSlot(session, async () => {
      const hasWorker = isAlive(session.record.process) || session.live.connected;
      if (!hasWorker && !isStartedElsewhere(session)) await this.#start(session, { automatic: true });
    });
  }

  /** Ends an idle worker, if that is still due when its turn comes. */
  sleep(session: SessionState, isDue: () => boolean): Promise<void> {
    return this.#inTurn(session, async () => {
      if (!isDue() || this.#closing) return;
      this.options.supervisor.update(session, { state: 'stopping', stopRequested: true, automatic: true });
      await this.#stop(session);
    });
  }

  /** Puts the worker to sleep and runs `use` before another can start, if that is still due when its turn comes. */
  whileAsleep(session: SessionState, isDue: () => boolean, use: () => Promise<boolean>): Promise<boolean> {
    return this.#inTurn(session, async () => {
      if (!isDue() || this.#closing) return false;
      if (isAlive(session.record.process)) {
        this.options.supervisor.update(session, { state: 'stopping', stopRequested: true, automatic: true });
        await this.#stop(session);
      }
      await this.#requireIdle(session);
      return use();
    });
  }

  /** An operator's stop, which holds the queue until the next start or send. */
  stop(session: SessionState): Promise<StopResult> {
    this.#hold(session);
    return this.endWorker(session);
  }

  /** Ends the worker and no more, so a waiting request starts another. */
  endWorker(session: SessionState): Promise<StopResult> {
    return this.#inTurn(session, () => this.#stop(session));
  }

  async restart(session: SessionState, spec?: SpecChange): Promise<StopResult> {
    const { hold, process } = session.record;
    let stopped: StopResult = { ok: true, how: process ? 'already-exited' : 'not-started', forced: false };
    if (this.options.slots.mustWait(session)) return this.#startInLine(session, spec).then(() => stopped);
    await this.#withSlot(session, async () => {
      this.#change(session, spec);
      stopped = await this.#stop(session);
      await this.#startAsked(session, hold);
    });
    return stopped;
  }

  /** Holds the queue as `stop` does. It takes no turn, so that it can cut a slow stop short. */
  kill(session: SessionState): Promise<StopResult> {
    const { family, stopper } = this.options;
    this.#hold(session);
    return family.kill(session, async (each) => this.#afterEnd(each, await stopper.kill(each)));
  }

  /** Where a worker that is started elsewhere must dial. A session that was never started now waits for that one. */
  handOutEndpoints(session: SessionState): Endpoints {
    const { sessions, files } = this.options;
    const endpoints = files.endpointsOf(session);
    const { process, startedElsewhere } = session.record;
    if (process === null && !startedElsewhere) sessions.commit(session, { startedElsewhere: true });
    return endpoints;
  }

  async delete(session: SessionState, disposal: Disposal = {}): Promise<Remains> {
    if (disposal.keepBranch) await fetchLeftWork(this, this.options.checkouts, session);
    return this.#inTurn(session, async () => {
      await this.#requireIdle(session);
      return deleteSession(this.options, session, disposal);
    });
  }

  /** Finishes the changes, stops and deletions that an earlier hub began. Resolves when the deleted ones are gone. */
  async resume(): Promise<void> {
    const { sessions, logger } = this.options;
    for (const session of sessions.inUse()) {
      const { process, parent, deleting } = session.record;
      const report = (error: unknown): void => logger.warn(`${session.id}: ${errorMessage(error)}`);
      if (session.record.pendingEdits.length > 0) {
        await this.#inTurn(session, async () => this.options.specs.finishEdits(session)).catch(report);
      }
      // A cluster that is away must not keep the hub from starting.
      if (deleting && session.record.claim) void this.#finishDeleting(session, report);
      else if (deleting) await this.delete(session).catch(report);
      else if (process?.state === 'stopping' && !parent) this.endWorker(session).catch(report);
    }
  }

  async #finishDeleting(session: SessionState, report: (error: unknown) => void): Promise<void> {
    while (!session.deleted && !this.#closing) {
      await this.delete(session).catch(report);
      if (!session.deleted) await setTimeout(DELETE_RETRY_MS, null, { ref: false });
    }
  }

  /** Refuses further starts, and stops the workers that this hub supervises unless they are to be kept. */
  async close(keepWorkers: boolean): Promise<void> {
    this.#closing = true;
    if (keepWorkers) return;
    const stopIfRunning = async (session: SessionState): Promise<void> => {
      // A start that is waiting for its container engine has no process yet.
      if (!isAlive(session.record.process)) await this.options.turns.settled(session);
      if (isAlive(session.record.process)) await this.endWorker(session);
    };
    await Promise.allSettled(this.options.sessions.all().map(stopIfRunning));
    await this.options.family.settled();
  }

  #change(session: SessionState, spec: SpecChange | undefined): void {
    const { specs } = this.options;
    if (spec) specs.apply(session, specs.check(session, spec));
  }

  async #start(session: SessionState, how: { automatic: boolean }): Promise<void> {
    const { sessions, files, supervisor, planContext } = this.options;
    await this.#requireIdle(session);
    await this.options.checkouts.ensure(session);
    if (this.#closing) throw new HubError('unavailable', 'the hub is shutting down');
    if (session.record.deleting) throw new HubError('conflict', `session "${session.id}" is being deleted`);
    this.options.specs.finishEdits(session);
    const start = files.prepare(session);
    const plan = planLaunch(session, start, planContext);
    this.options.family.beforeSpawn(session, start, plan);
    sessions.update(session, { spec: start.spec, startedElsewhere: false });
    await supervisor.spawn(session, plan, how);
  }

  #hold(session: SessionState): void {
    const { sessions, writer } = this.options;
    if (session.record.parent) return;
    // A stop must work on a full disk too, so it does not wait to be stored.
    sessions.update(session, { hold: { reason: 'stopped', message: 'the session was stopped' } });
    writer.flush();
  }

  /** A start that fails leaves its cause on the session, as one for a message does. One that works ends `hold`. */
  async #startAsked(session: SessionState, hold: Hold | null): Promise<void> {
    const { sessions } = this.options;
    try {
      await this.#start(session, { automatic: false });
    } catch (error) {
      const isOwnFault =
        error instanceof HubError && ['start_failed', 'invalid_configuration', 'invalid_session'].includes(error.code);
      if (isOwnFault && session.record.hold === hold)
        sessions.update(session, { hold: { reason: 'failed', message: error.message } });
      throw error;
    }
    if (hold && session.record.hold === hold) sessions.update(session, { hold: null });
  }

  #stop(session: SessionState): Promise<StopResult> {
    const { family, stopper } = this.options;
    return family.stop(session, async () => this.#afterEnd(session, await stopper.stop(session)));
  }

  /** A worker that we saw end counts as disconnected, even if something else still holds its socket open. */
  async #afterEnd(session: SessionState, result: StopResult): Promise<StopResult> {
    if (!result.ok || result.how === 'already-exited' || result.how === 'not-started') return result;
    const connection = this.options.links.find(session);
    const isGone = (): boolean => !connection || this.options.links.find(session) !== connection;
    if (!(await session.changed.until(isGone, { timeoutMs: DISCONNECT_WAIT_MS }))) {
      this.options.links.drop(session, 1001, 'the worker was stopped');
    }
    return result;
  }

  async #requireIdle(session: SessionState): Promise<void> {
    await this.options.supervisor.check(session);
    if (isAlive(session.record.process) || session.live.connected) {
      throw new HubError('session_busy', `session "${session.id}" has a running worker; stop it first`);
    }
    await this.options.family.requireNoChildren(session);
  }

  /** The wait for a place comes before the turn, so a stop or a deletion never waits behind it. */
  #withSlot(session: SessionState, start: () => Promise<void>): Promise<void> {
    return this.options.slots.during(session, () => this.#inTurn(session, start));
  }

  /** Resolves once the session is in line. A start that then fails holds its queue, with the reason. */
  async #startInLine(session: SessionState, spec: SpecChange | undefined): Promise<void> {
    const { hold } = session.record;
    await this.#inTurn(session, async () => this.#change(session, spec));
    if (hold && session.record.hold === hold) this.options.sessions.update(session, { hold: null });
    this.wake(session).catch((error) => {
      if (session.deleted || session.record.hold || this.#closing) return;
      this.options.sessions.update(session, { hold: { reason: 'failed', message: errorMessage(error) } });
    });
  }

  #inTurn<Result>(session: SessionState, operation: () => Promise<Result>): Promise<Result> {
    return this.options.turns.take(session, operation);
  }
}
