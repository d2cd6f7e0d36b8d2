import { setTimeout } from 'node:timers/promises';
import { errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import type { SessionState } from '../sessions/session.ts';
import type { Task } from './task.ts';

const RETRY_MS = 2000;
/** A try on a full disk does not count. */
const MAX_FAILURES = 3;

/** A change of files that is on record and partly made. `name` is as in "a restore". `finish` can be repeated. */
export type UnfinishedStep = {
  name: string;
  finish(task: Task): Promise<void>;
  giveUp(task: Task, cause: string): void;
};

/** Sees to it that files which a failure has left half changed become whole, unasked and before anyone uses them. */
export class Unfinished {
  readonly #steps = new WeakMap<SessionState, UnfinishedStep & { failures: number }>();

  /** `takeTurn` leads to `finish`. */
  constructor(private readonly takeTurn: (session: SessionState) => Promise<void>) {}

  add(session: SessionState, step: UnfinishedStep): void {
    if (this.#steps.has(session)) return;
    this.#steps.set(session, { ...step, failures: 0 });
    void this.#retry(session);
  }

  /** Call it at the start of a turn. Throws while the files are still half changed. */
  async finish(task: Task): Promise<void> {
    const { session } = task;
    const step = this.#steps.get(session);
    if (!step || session.live.activeRunId !== null) return;
    try {
      await step.finish(task);
    } catch (cause) {
      const needsPerson = cause instanceof HubError && cause.code === 'conflict';
      if (!needsPerson && (task.lacksRoom || ++step.failures < MAX_FAILURES)) throw interrupted(step.name, cause);
      step.giveUp(task, errorMessage(cause));
    }
    this.#steps.delete(session);
  }

  async #retry(session: SessionState): Promise<void> {
    const step = this.#steps.get(session);
    const isDue = (): boolean => this.#steps.get(session) === step && !session.record.deleting;
    for (await setTimeout(RETRY_MS, null, { ref: false }); isDue(); await setTimeout(RETRY_MS, null, { ref: false })) {
      await this.takeTurn(session).catch(() => {});
    }
  }
}

export function interrupted(name: string, cause: unknown): HubError {
  const message = `${name} was interrupted, and the hub goes on with it as soon as it can: ${errorMessage(cause)}`;
  return new HubError('storage_error', message, { cause });
}
