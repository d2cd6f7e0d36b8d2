import { CONVERSATION_REWIND, type RewindQuery } from '../../../protocol/extensions.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import type { Links } from '../link/links.ts';
import type { SessionState } from '../sessions/session.ts';
import type { Task } from './task.ts';

const REPORT_WAIT_MS = 60_000;

export type RewinderOptions = {
  links: Links;
  timeoutMs: number;
  /** Starts the session's worker, if it has none and the hub may. */
  awaken(session: SessionState): Promise<void>;
};

/** Takes an agent's conversation to the end of one of its runs, or for `null` to its beginning. */
export class Rewinder {
  constructor(private readonly options: RewinderOptions) {}

  /** Throws unless the worker can do it. It changes nothing. */
  async check(session: SessionState, runId: string | null): Promise<void> {
    const { live, record, changed } = session;
    try {
      await this.options.awaken(session);
      const isSettled = (): boolean => live.worker !== null || record.process?.exitedAt !== null;
      await changed.until(isSettled, { timeoutMs: REPORT_WAIT_MS });
      await this.#ask(session, { run_id: runId, apply: false });
    } catch (cause) {
      const advice = 'Nothing was changed; restore the files alone instead';
      throw new HubError(
        'unsupported_operation',
        `the conversation cannot be restored: ${errorMessage(cause)}. ${advice}`,
        { cause },
      );
    }
  }

  /** Makes the rewind that a restore has put on record. If the worker is away, that waits for the next one. */
  async catchUp(task: Task): Promise<void> {
    const { session } = task;
    const { rewind } = task.tracking;
    if (!rewind) return;
    try {
      await this.#ask(session, { run_id: rewind.runId, apply: true });
    } catch (error) {
      if (session.live.worker === null) return;
      task.say('restore', `The files were restored, but the conversation could not be: ${errorMessage(error)}`);
    }
    task.updateTracking({ rewind: null });
  }

  async #ask(session: SessionState, query: RewindQuery): Promise<void> {
    const { links, timeoutMs } = this.options;
    const connection = links.get(session);
    if (!session.live.worker?.capabilities.includes(CONVERSATION_REWIND)) {
      throw new Error("this session's agent cannot take its conversation back");
    }
    await connection.query('rewind', query, timeoutMs);
  }
}
