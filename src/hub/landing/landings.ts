import type { CheckVerdict, LandingState, LandingView, LandResult, UpdateResult } from '../../../protocol/changes.ts';
import { isOpen } from '../../../protocol/requests.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import type { Logger } from '../../system/logger.ts';
import { Signal } from '../../system/signal.ts';
import { readProject } from '../checkouts/project.ts';
import type { RunCheckpoints } from '../checkouts/run-checkpoints.ts';
import type { Task } from '../checkouts/task.ts';
import { interrupted } from '../checkouts/unfinished.ts';
import { ancestorsOf } from '../sessions/family.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import { Landing, type LandingContext, type LandRequest } from './landing.ts';
import { blocked, missingBase, namedFiles, ownCommitsOf, suggestMessage } from './merge/proposal.ts';
import { tipOf } from './merge/three-way.ts';
import { conflictsLeftIn } from './merge/unresolved.ts';
import { taskWithCheckout } from './own-task.ts';
import type { Pusher } from './push.ts';
import type { LandingRecords } from './records.ts';

/** A check's output goes out in batches. */
const WATCH_INTERVAL_MS = 100;
const STEP_NAME = 'a landing or update';

export type LandingsOptions = LandingContext & {
  sessions: Sessions;
  records: LandingRecords;
  runCheckpoints: RunCheckpoints;
  pusher: Pusher;
  logger: Logger;
};

/** Lands and updates tasks. A session has one of these at a time, and its next message waits for it. */
export class Landings {
  /** `landing` is `null` for an update. */
  readonly #busy = new Map<SessionState, { landing: Landing | null; ended: Promise<unknown> }>();
  readonly changed = new Signal();
  #isClosing = false;

  constructor(private readonly options: LandingsOptions) {
    options.sessions.on('changed', (session) => {
      if (session.record.deleting) this.#busy.get(session)?.landing?.cancel('the session was deleted');
    });
  }

  /** Finishes what a kill cut short. Call it before anything else looks at a checkout. */
  async resume(): Promise<void> {
    const { sessions, checkouts, checks, logger } = this.options;
    for (const session of sessions.where(({ gitDirectory }) => gitDirectory !== undefined)) {
      if (checks.hasLeftovers(session)) void checks.clear(session);
    }
    for (const session of sessions.inUse().filter(({ record }) => record.checkout)) {
      try {
        if (this.#finishLater(session)) await checkouts.withTask(session, async () => {});
      } catch (error) {
        logger.warn(`${session.id}: ${errorMessage(error)}`);
      }
    }
  }

  async close(): Promise<void> {
    this.#isClosing = true;
    for (const { landing } of this.#busy.values()) landing?.cancel('the hub stopped; land again');
    await Promise.all([...this.#busy.values()].map(({ ended }) => ended));
  }

  isUnderWay(session: SessionState): boolean {
    return this.#busy.has(session);
  }

  async land(session: SessionState, request: LandRequest): Promise<LandResult> {
    const { checkouts, checks, steps, records, logger } = this.options;
    const landing = new Landing(this.options, this.#idleTask(session), request, this.changed);
    const record = (result: LandResult): void => steps.record(session, result, records.of(session).step);
    return this.#occupy(session, landing, async () => {
      try {
        const result = await landing.run();
        if (result.status !== 'landed') record(result);
        else if (records.of(session).step === null) {
          const warn = (error: unknown): void =>
            logger.warn(`${session.id}: cannot release its checkout: ${errorMessage(error)}`);
          await checkouts.release(session).catch(warn);
        }
        return result;
      } catch (error) {
        // The branch may have moved.
        if (records.of(session).step?.kind === 'move') throw interrupted(STEP_NAME, error);
        record(blocked(errorMessage(error)));
        throw error;
      } finally {
        await checks.clear(session);
      }
    });
  }

  isIdle(session: SessionState): boolean {
    return this.#whyNotNow(session) === null;
  }

  /** Runs the check as a landing would, and lands nothing. */
  async check(session: SessionState, command: string | undefined): Promise<CheckVerdict | 'refused'> {
    const { checks, records } = this.options;
    const landing = new Landing(this.options, this.#idleTask(session), { check: command }, this.changed);
    return this.#occupy(session, landing, async () => {
      const checked = await landing.checkOnly().finally(() => checks.clear(session));
      if (checked === 'refused') return checked;
      records.change(session, { checked });
      return checked.verdict;
    });
  }

  /** What `check` last said, unless the files have changed or a landing has been tried since. */
  verdictOf(session: SessionState): CheckVerdict | null {
    const { checked } = this.options.records.of(session);
    return checked && checked.tree === this.options.checkouts.taskOf(session)?.history.latest()?.tree
      ? checked.verdict
      : null;
  }

  /** Resolves when the landing has ended, as it may still do by landing. */
  async cancel(session: SessionState): Promise<LandingState> {
    const busy = this.#busy.get(session);
    if (!busy?.landing) throw new HubError('conflict', `no landing of session "${session.id}" is under way`);
    busy.landing.cancel('the landing was cancelled');
    await busy.ended;
    return this.stateOf(session);
  }

  async update(session: SessionState): Promise<UpdateResult> {
    const { checkouts, steps } = this.options;
    this.#idleTask(session);
    return this.#occupy(session, null, () =>
      checkouts.withTask(session, async (task) => {
        await steps.finish(task);
        return steps.update(task);
      }),
    );
  }

  async view(session: SessionState): Promise<LandingView> {
    const { checkouts, pusher } = this.options;
    const task = taskWithCheckout(checkouts, session);
    const now = await checkouts.now(session);
    const [tip, message, commits, remotes, left] = await Promise.all([
      tipOf(task.repository.git, task.checkout.base),
      suggestMessage(task, now),
      ownCommitsOf(task, now),
      pusher.remotesOf(task),
      conflictsLeftIn(task.store, task.checkout.baseCommit, now.tree),
    ]);
    const project = await readProject(task, tip ?? undefined).then(
      ({ check = null }) => ({ check, problem: tip === null ? missingBase(task) : null }),
      (error) => ({ check: null, problem: errorMessage(error) }),
    );
    const refusal = this.#whyNotNow(session) ?? project.problem;
    const abilities = { check: project.check, hasCommits: commits.length > 0, remotes, hasGh: pusher.hasGh };
    const conflicts = { unresolved: namedFiles(left.paths), hasUnmarked: left.hasUnmarked };
    return { message, ...abilities, ...conflicts, refusal, ...this.stateOf(session) };
  }

  /** The state now, and whenever it has changed. */
  async *watch(session: SessionState, signal: AbortSignal): AsyncGenerator<LandingState> {
    taskWithCheckout(this.options.checkouts, session);
    let sent: LandingState | undefined;
    for await (const _ of this.changed.watch(signal)) {
      const state = this.stateOf(session);
      if (!Bun.deepEquals(state, sent)) yield state;
      sent = state;
      await Bun.sleep(WATCH_INTERVAL_MS);
    }
  }

  stateOf(session: SessionState): LandingState {
    const progress = this.#busy.get(session)?.landing?.progress;
    return { underWay: progress ? { ...progress } : null, last: this.options.records.of(session).last };
  }

  /** False if no step is left to take. */
  #finishLater(session: SessionState): boolean {
    const { records, checkouts, steps } = this.options;
    if (session.deleted || !records.of(session).step) return false;
    checkouts.unfinished.add(session, {
      name: STEP_NAME,
      finish: (task) => steps.finish(task).finally(() => this.changed.notify()),
      giveUp: (task, cause) =>
        task.say('landing', `A landing or update that was cut short could not be finished: ${cause}`),
    });
    return true;
  }

  #whyNotNow(session: SessionState): string | null {
    const { sessions } = this.options;
    const busy = this.#busy.get(session);
    if (this.#isClosing) return 'the hub is stopping';
    const what = busy?.landing?.progress.checkOnly ? 'a check' : 'a landing';
    if (busy) return `${busy.landing ? what : 'an update'} of session "${session.id}" is under way; wait for it to end`;
    const isAtWork = ({ live, record, requests }: SessionState): boolean =>
      live.activeRunId !== null || requests.some((each) => isOpen(each) && (each.state !== 'queued' || !record.hold));
    const family = [session, ...sessions.subagents().filter((each) => ancestorsOf(sessions, each).includes(session))];
    return family.some(isAtWork)
      ? `a run of session "${session.id}" is under way; wait for it to end, or cancel it`
      : null;
  }

  #idleTask(session: SessionState): Task {
    const task = taskWithCheckout(this.options.checkouts, session);
    const reason = this.#whyNotNow(session);
    if (reason !== null) throw new HubError('session_busy', reason);
    return task;
  }

  #occupy<Result>(session: SessionState, landing: Landing | null, use: () => Promise<Result>): Promise<Result> {
    const result = this.options.runCheckpoints.hold(session, use).finally(() => {
      this.#busy.delete(session);
      this.changed.notify();
      this.#finishLater(session);
    });
    this.#busy.set(session, { landing, ended: result.catch(() => {}) });
    this.changed.notify();
    return result;
  }
}
