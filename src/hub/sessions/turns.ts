import { HubError } from '../../system/errors.ts';
import type { SessionState } from './session.ts';

const MAX_WAITING_OPERATIONS = 32;

/** A session's operations take turns, so it never has two workers. */
export class Turns {
  readonly #lines = new Map<SessionState, { last: Promise<unknown>; waiting: number }>();

  async take<Result>(session: SessionState, operation: () => Promise<Result>): Promise<Result> {
    const line = this.#lines.get(session) ?? { last: Promise.resolve(), waiting: 0 };
    if (line.waiting >= MAX_WAITING_OPERATIONS) {
      throw new HubError('limit_exceeded', `too many operations are waiting on session "${session.id}"`);
    }
    const result = line.last.then(() => {
      if (session.deleted) throw new HubError('unknown_session', `session "${session.id}" was deleted`);
      return operation();
    });
    line.last = result.catch(() => {});
    line.waiting++;
    this.#lines.set(session, line);
    try {
      return await result;
    } finally {
      if (--line.waiting === 0) this.#lines.delete(session);
    }
  }

  /** Resolves when the operations that are waiting now have ended. */
  async settled(session: SessionState): Promise<void> {
    await this.#lines.get(session)?.last;
  }
}
