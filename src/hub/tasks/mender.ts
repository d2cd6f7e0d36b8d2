import type { SpecChange } from '../../../protocol/session.ts';
import { HubError } from '../../system/errors.ts';
import type { Lifecycle } from '../lifecycle/lifecycle.ts';
import type { Updater } from '../lifecycle/updater.ts';
import type { Queue } from '../runs/queue.ts';
import type { SessionState } from '../sessions/session.ts';
import type { KeyChanges, KeyValues } from './key-changes.ts';

export type MenderOptions = { keyChanges: KeyChanges; updater: Updater; lifecycle: Lifecycle; queue: Queue };

export type TaskChange = {
  spec?: SpecChange;
  keys?: KeyValues;
  /** How the work goes on: with a worker for the messages that wait, or from where the last run ended. */
  next?: 'start' | 'continue';
};

/** Changes a session's settings and the keys that they need together, and has its work go on. */
export class Mender {
  constructor(private readonly options: MenderOptions) {}

  /** If the change or the start is refused, the keys stay as they were. Gives the request of a `continue`. */
  async change(session: SessionState, { spec, keys, next }: TaskChange): Promise<{ requestId: string | null }> {
    const { keyChanges, updater, queue } = this.options;
    await keyChanges.during(keys, async () => {
      if (spec) await updater.update(session, { spec });
      if (next === 'start') await this.#start(session);
    });
    return { requestId: next === 'continue' ? queue.submit(session, { operation: 'continue' }) : null };
  }

  async #start(session: SessionState): Promise<void> {
    try {
      await this.options.lifecycle.start(session);
    } catch (error) {
      // The change ended the hold, and a waiting message has started the worker already.
      if (!(error instanceof HubError && error.code === 'session_busy')) throw error;
    }
  }
}
