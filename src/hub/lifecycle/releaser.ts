import { isOpen } from '../../../protocol/requests.ts';
import { errorMessage } from '../../../protocol/text.ts';
import type { Logger } from '../../system/logger.ts';
import type { Checkouts } from '../checkouts/checkouts.ts';
import type { FamilyHooks } from '../delegation/family-hooks.ts';
import type { Sessions } from '../sessions/registry.ts';
import { isStartedElsewhere, type SessionState } from '../sessions/session.ts';
import type { Terminals } from '../terminal/terminals.ts';
import type { Lifecycle } from './lifecycle.ts';

export type ReleaserOptions = {
  sessions: Sessions;
  lifecycle: Lifecycle;
  checkouts: Checkouts;
  family: FamilyHooks;
  terminals: Terminals;
  logger: Logger;
};

/** Releases the checkout of an archived session, once nobody works in it. */
export class Releaser {
  /** Once for each archiving, so that a start or a terminal can have the checkout back. */
  readonly #handled = new WeakSet<SessionState>();

  constructor(private readonly options: ReleaserOptions) {
    options.sessions.on('changed', (session) => void this.#consider(session));
  }

  resume(): void {
    for (const session of this.options.sessions.inUse()) void this.#consider(session);
  }

  whileAsleep(session: SessionState, use: () => Promise<boolean>): Promise<boolean> {
    return this.options.lifecycle.whileAsleep(session, () => this.#isUnused(session), use);
  }

  #isUnused(session: SessionState): boolean {
    const { family, terminals } = this.options;
    const isInUse = (each: SessionState): boolean =>
      each.live.activeRunId !== null || each.requests.some(isOpen) || terminals.list(each).length > 0;
    return !isStartedElsewhere(session) && ![session, ...family.descendantsOf(session)].some(isInUse);
  }

  async #consider(session: SessionState): Promise<void> {
    const { checkouts, logger } = this.options;
    const { archived, checkout, deleting } = session.record;
    if (!archived) return void this.#handled.delete(session);
    if (checkout?.state !== 'ready' || deleting || this.#handled.has(session) || !this.#isUnused(session)) return;
    this.#handled.add(session);
    try {
      if (!(await checkouts.release(session))) this.#handled.delete(session);
    } catch (error) {
      logger.warn(`${session.id}: cannot release its checkout: ${errorMessage(error)}`);
    }
  }
}
