import { isOpen } from '../../../protocol/requests.ts';
import type { SessionSpec, SpecChange } from '../../../protocol/session.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import type { Logger } from '../../system/logger.ts';
import type { FamilyHooks } from '../delegation/family-hooks.ts';
import type { Queries } from '../link/queries.ts';
import { isInRun } from '../sessions/in-run.ts';
import { isAlive } from '../sessions/process-record.ts';
import type { Sessions } from '../sessions/registry.ts';
import { isStartedElsewhere, type SessionRecord, type SessionState } from '../sessions/session.ts';
import type { Turns } from '../sessions/turns.ts';
import type { Terminals } from '../terminal/terminals.ts';
import type { Lifecycle } from './lifecycle.ts';
import type { CheckedChange, Specs } from './specs.ts';

export type SessionUpdate = Partial<Pick<SessionRecord, 'title' | 'archived' | 'modelOptions'>> & { spec?: SpecChange };

export type UpdaterOptions = {
  sessions: Sessions;
  specs: Specs;
  turns: Turns;
  lifecycle: Lifecycle;
  family: FamilyHooks;
  queries: Queries;
  terminals: Terminals;
  logger: Logger;
};

/** One that is out of reach may be in a run that the hub has not heard of, unless it has never reported. */
function isBetweenRuns(session: SessionState): boolean {
  const { record, live, progress } = session;
  const hasNeverReported = (progress.lastEvent?.at ?? 0) < (record.process?.startedAt ?? 0);
  return !isInRun(session) && (live.worker !== null || hasNeverReported);
}

export function keepsConversation({ persistence, restore }: SessionSpec): boolean {
  return persistence?.enabled !== false && restore !== 'never';
}

/** Changes sessions, and puts a worker to sleep once a change has outdated it, so that the next message gets a new one. */
export class Updater {
  readonly #retiring = new WeakSet<SessionState>();
  /** The start whose worker had something to lose when its run ended. It stays until a message needs the new one. */
  readonly #spared = new WeakMap<SessionState, string>();

  constructor(private readonly options: UpdaterOptions) {
    const { sessions, family } = options;
    sessions.on('changed', (session) => void this.#retire(session.record.parent ? family.rootOf(session) : session));
  }

  /** All of it is stored, or none. */
  async update(session: SessionState, { spec, ...given }: SessionUpdate): Promise<void> {
    const { sessions, specs, turns } = this.options;
    const others = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
    if (spec === undefined) return sessions.commit(session, others);
    await turns.take(session, async () => {
      const change = specs.check(session, spec);
      if (change.reach !== 'none') await this.#refuseLoss(session, change);
      // A run may have begun, or the file been edited, while the worker was asked.
      const current = specs.check(session, spec);
      this.#refuseLostConversation(session, current);
      specs.apply(session, current, others);
    });
    // An idle worker has gone by the time of the answer, so nobody is offered its options.
    await this.options.lifecycle.sleep(session, () => this.#isDue(session) && !this.#isSpared(session));
  }

  async #refuseLoss(session: SessionState, change: CheckedChange): Promise<void> {
    const { record, live } = session;
    if (isStartedElsewhere(session) || (live.connected && !isAlive(record.process))) {
      const why = "this session's worker is started elsewhere, from a file that the hub cannot change";
      throw new HubError('conflict', `${why}; edit that file, or have the hub start the worker with session.start`);
    }
    if (!isAlive(record.process) || record.process.state === 'stopping') return;
    this.#refuseLostConversation(session, change);
    // What a run has under way is expected to end with it. An agent's answer may be about its conversation too.
    if (isInRun(session) && !change.before.acp) return;
    const loss = await this.#whatWouldBeLost(session);
    if (loss !== null) throw refusal(loss);
  }

  #refuseLostConversation(session: SessionState, { before, after, reach }: CheckedChange): void {
    const hasConversation = session.progress.lastRunId !== null || isInRun(session);
    if (reach === 'none' || !hasConversation || !isAlive(session.record.process)) return;
    if (!keepsConversation(before)) throw refusal('its conversation is not saved for the next one');
    if (!keepsConversation(after)) throw refusal('the next one would not restore its conversation');
    if (before.acp && session.live.worker === null) throw refusal('it cannot be asked now what its agent would lose');
  }

  async #whatWouldBeLost(session: SessionState): Promise<string | null> {
    const { family, terminals, queries } = this.options;
    for (const each of [session, ...family.descendantsOf(session)]) {
      if (terminals.list(each).some(({ container }) => container !== null))
        return 'a terminal is open in its container';
      if (each !== session && isInRun(each)) return 'one of its subagents is working';
      const reason = each.live.worker && (await queries.status(each)).keepAwake;
      if (reason) return reason;
    }
    return null;
  }

  #isDue(session: SessionState): boolean {
    const { process } = session.record;
    if (!process?.outdated || process.state !== 'running' || !isBetweenRuns(session)) return false;
    return !this.options.family.descendantsOf(session).some(isInRun);
  }

  #isSpared(session: SessionState): boolean {
    return this.#spared.get(session) === session.record.lifecycleId && !session.requests.some(isOpen);
  }

  async #retire(session: SessionState): Promise<void> {
    const { lifecycle, logger } = this.options;
    if (this.#retiring.has(session) || !this.#isDue(session) || this.#isSpared(session)) return;
    this.#retiring.add(session);
    try {
      const loss = await this.#whatWouldBeLost(session).catch(errorMessage);
      if (loss !== null) this.#spared.set(session, session.record.lifecycleId);
      await lifecycle.sleep(session, () => this.#isDue(session) && !this.#isSpared(session));
    } catch (error) {
      logger.warn(`${session.id}: cannot replace its worker: ${errorMessage(error)}`);
    } finally {
      this.#retiring.delete(session);
    }
  }
}

function refusal(loss: string): HubError {
  const advice = 'to change it all the same, stop the session first';
  return new HubError('conflict', `this change needs a new worker, but ${loss}; ${advice}`);
}
