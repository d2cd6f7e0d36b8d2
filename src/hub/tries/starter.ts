import type { ConfirmMode, ModelOptions } from '../../../protocol/content.ts';
import { textOfMessage } from '../../../protocol/message-text.ts';
import type { SessionSpec } from '../../../protocol/session.ts';
import type { StartedTries } from '../../../protocol/tries.ts';
import { HubError } from '../../system/errors.ts';
import type { SessionState } from '../sessions/session.ts';
import { idFromTask, type NewTask, type StarterOptions } from '../tasks/starter.ts';
import { discardSession, membersOf } from './members.ts';

/** What sets one try apart. Its `spec` is laid over the shared one. */
export type NewTry = { spec?: SessionSpec; modelOptions?: ModelOptions; confirmMode?: ConfirmMode };
export type NewTries = NewTask & { tries: NewTry[] };

function specOf(shared: SessionSpec, own: SessionSpec = {}): SessionSpec {
  const refuse = (why: string): never => {
    throw new HubError('invalid_session', why);
  };
  const { checkout = true } = shared;
  if (own.workspace !== undefined || own.checkout !== undefined) {
    refuse('all tries start from one repository and base; give workspace and checkout in the shared spec');
  }
  if (checkout === false) refuse('each try needs a checkout of its own; leave checkout out');
  if (typeof checkout === 'object' && checkout.branch !== undefined) {
    refuse('each try gets a branch of its own; leave checkout.branch out');
  }
  return { ...shared, ...own, checkout };
}

/** Starts all the tries of a task, or none. */
export class TriesStarter {
  /** By request id. */
  readonly #underWay = new Map<string, { id: string; started: Promise<StartedTries> }>();

  constructor(private readonly options: Omit<StarterOptions, 'files'>) {}

  async start(task: NewTries): Promise<StartedTries> {
    const { sessions } = this.options;
    const { requestId = crypto.randomUUID() } = task;
    const pending = this.#underWay.get(requestId);
    if (pending) return pending.started;
    const made = sessions.where(({ tries }) => tries?.requestId === requestId)[0]?.record.tries;
    if (made) return { id: made.id, sessionIds: membersOf(sessions, made.id).map(({ id }) => id), requestId };

    const id = this.#freeId(idFromTask(textOfMessage(task.content).text));
    const started = this.#start(id, task, requestId).finally(() => this.#underWay.delete(requestId));
    this.#underWay.set(requestId, { id, started });
    return started;
  }

  async #start(id: string, task: NewTries, requestId: string): Promise<StartedTries> {
    const { sessions, lifecycle, queue, keyChanges } = this.options;
    const planned = task.tries.map((each) => ({ ...each, spec: specOf(task.spec, each.spec) }));
    const made: SessionState[] = [];
    let number = 0;
    try {
      for (const { spec, modelOptions = {}, confirmMode = task.confirmMode } of planned) {
        const session = await lifecycle.create(`${id}-try-${++number}`, spec);
        made.push(session);
        sessions.commit(session, { modelOptions, tries: { id, number, count: planned.length, requestId } });
        if (confirmMode) queue.chooseMode(session, confirmMode);
      }
      number = 0;
      await keyChanges.during(task.keys, async () => {
        for (const session of made) queue.submit(session, { operation: 'message', content: task.content, requestId });
      });
      return { id, sessionIds: made.map((session) => session.id), requestId };
    } catch (cause) {
      await Promise.allSettled(made.map((session) => discardSession(lifecycle, session)));
      if (number === 0 || !(cause instanceof HubError)) throw cause;
      throw new HubError(cause.code, `try ${number}: ${cause.message}`, { cause });
    }
  }

  #freeId(wish: string): string {
    const stems = this.options.sessions.all().map(({ id }) => id.toLowerCase().replace(/-try-\d$/, ''));
    const taken = new Set([...stems, ...[...this.#underWay.values()].map(({ id }) => id)]);
    let id = wish;
    for (let count = 2; taken.has(id); count++) id = `${wish}-${count}`;
    return id;
  }
}
