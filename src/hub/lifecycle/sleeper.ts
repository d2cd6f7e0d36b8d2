import { isOpen } from '../../../protocol/requests.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { hasDescendants } from '../../system/find-process.ts';
import type { Logger } from '../../system/logger.ts';
import type { SessionFiles } from '../config/session-files.ts';
import type { FamilyHooks } from '../delegation/family-hooks.ts';
import type { WorkerSlots } from '../launch/slots.ts';
import type { Queries } from '../link/queries.ts';
import { isAlive } from '../sessions/process-record.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import { sessionStatus } from '../sessions/view.ts';
import type { Terminals } from '../terminal/terminals.ts';
import type { Lifecycle } from './lifecycle.ts';

/** How often workers that would not sleep are asked again, while a session waits for their place. */
const ROOM_RETRY_MS = 5000;
const WAKE_WAIT_MS = 60_000;

export type SleeperOptions = {
  sessions: Sessions;
  lifecycle: Lifecycle;
  family: FamilyHooks;
  queries: Queries;
  files: SessionFiles;
  terminals: Terminals;
  slots: WorkerSlots;
  logger: Logger;
  /** Its check may be running in the worker's container. */
  isLanding(session: SessionState): boolean;
  /** 0 is never. */
  sleepAfterMs: number;
};

function isIdle({ record, live, requests }: SessionState): boolean {
  const isReady = record.process?.state === 'running' && live.worker !== null;
  return isReady && live.activeRunId === null && live.pendingApprovals === 0 && !requests.some(isOpen);
}

/** Stops workers that have had nothing to do for a while, unless something would be lost with them. */
export class Sleeper {
  /** One for each idle session. Any work clears it, so a timer that is still there has seen none. */
  readonly #timers = new Map<SessionState, Timer>();
  readonly #questions = new Set<{ session: SessionState }>();
  #isMakingRoom = false;
  #roomRetry: Timer | undefined;

  constructor(private readonly options: SleeperOptions) {
    const { sessions, sleepAfterMs } = options;
    if (sleepAfterMs === 0) return;
    sessions.on('changed', (session) => this.#watch(session));
    sessions.on('removed', (session) => this.#forget(session));
    options.slots.joined.listen(() => void this.#makeRoom());
  }

  /** For a question that only a worker can answer: wakes one that sleeps, and keeps it awake until `ask` ends. */
  async whileAwake<Answer>(session: SessionState, ask: () => Promise<Answer>): Promise<Answer> {
    const question = { session };
    this.#questions.add(question);
    try {
      await this.#rouse(session);
      return await ask();
    } finally {
      this.#questions.delete(question);
    }
  }

  async #rouse(session: SessionState): Promise<void> {
    const { record, live, changed } = session;
    if (record.process === null || record.parent) return;
    const status = sessionStatus(session);
    const isWaking = status === 'starting' && record.process.automatic;
    // The end of its process may be seen before that of its socket.
    const isLeaving = status === 'idle' && !isAlive(record.process);
    if (status !== 'asleep' && !isWaking && !isLeaving) return;
    if (this.options.slots.mustWait(session)) return;
    await this.options.lifecycle.wake(session);
    await changed.until(() => live.worker !== null || !isAlive(record.process), { timeoutMs: WAKE_WAIT_MS });
  }

  /** A session that waits for a place does not wait out an idle worker's time. The longest idle goes first. */
  async #makeRoom(): Promise<void> {
    const { slots } = this.options;
    if (this.#isMakingRoom || !slots.isShort) return;
    this.#isMakingRoom = true;
    const asked = new Set<SessionState>();
    for (const [session, timer] of this.#timers) {
      if (!slots.isShort) break;
      if (asked.has(session)) continue;
      asked.add(session);
      // Its end may take long, and the next need not wait for that.
      const hasLeft = session.changed.until(() => !isIdle(session), { timeoutMs: ROOM_RETRY_MS });
      await Promise.race([this.#trySleep(session, timer), hasLeft]);
    }
    this.#isMakingRoom = false;
    clearTimeout(this.#roomRetry);
    this.#roomRetry = setTimeout(() => void this.#makeRoom(), ROOM_RETRY_MS).unref();
  }

  #watch(session: SessionState): void {
    if (session.record.parent) {
      // A subagent's work counts as its ancestors'.
      if (!isIdle(session)) this.#restart(this.options.family.rootOf(session));
    } else if (!isIdle(session)) this.#forget(session);
    else if (!this.#timers.has(session)) {
      this.#arm(session);
      void this.#makeRoom();
    }
  }

  #restart(session: SessionState): void {
    this.#forget(session);
    if (!session.record.parent && isIdle(session)) this.#arm(session);
  }

  #arm(session: SessionState): void {
    const timer = setTimeout(() => void this.#trySleep(session, timer), this.options.sleepAfterMs).unref();
    this.#timers.set(session, timer);
  }

  #forget(session: SessionState): void {
    clearTimeout(this.#timers.get(session));
    this.#timers.delete(session);
  }

  async #trySleep(session: SessionState, timer: Timer): Promise<void> {
    const { lifecycle, family, logger } = this.options;
    const members = (): SessionState[] => [session, ...family.descendantsOf(session)];
    const isStillDue = (): boolean =>
      this.#timers.get(session) === timer && members().every((each) => this.#isFree(each));
    try {
      if (!isStillDue()) return;
      const reasons = await Promise.all(members().map((each) => this.#whyAwake(each)));
      const reason = reasons.find((each) => each !== null);
      if (reason === undefined) await lifecycle.sleep(session, isStillDue);
      else logger.debug(`${session.id} stays awake: ${reason}`);
    } catch (error) {
      logger.debug(`${session.id} stays awake: ${errorMessage(error)}`);
    } finally {
      if (this.#timers.get(session) === timer) this.#restart(session);
    }
  }

  /** A terminal on the host outlives the worker; one in its container does not. */
  #isFree(session: SessionState): boolean {
    const isAsked = this.#questions.values().some((question) => question.session === session);
    if (isAsked || this.options.isLanding(session)) return false;
    return isIdle(session) && this.options.terminals.list(session).every(({ container }) => container === null);
  }

  async #whyAwake(session: SessionState): Promise<string | null> {
    const { queries, files } = this.options;
    const { keepAwake } = await queries.status(session);
    if (keepAwake !== undefined) return keepAwake;

    // The worker does not say, so it sleeps only where the hub can see for itself that nothing would be lost.
    const saved = files.savedWorker(session)?.persistence;
    if (!saved || saved.enabled === false || saved.restore === 'never') return 'its conversation is not saved';
    const ref = session.record.process?.ref;
    if (ref?.kind !== 'process' || ref.host.pid === null) return 'the hub cannot see its processes';
    return hasDescendants(ref.host.pid) ? 'it has processes running' : null;
  }
}
