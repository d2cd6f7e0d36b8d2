import type { ConfirmMode, InputPart } from '../../../protocol/content.ts';
import { textOfMessage } from '../../../protocol/message-text.ts';
import type { SessionSpec } from '../../../protocol/session.ts';
import type { SessionFiles } from '../config/session-files.ts';
import type { Lifecycle } from '../lifecycle/lifecycle.ts';
import type { Queue } from '../runs/queue.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import type { KeyChanges } from './key-changes.ts';

const MAX_ID_WORDS = 5;
const MAX_ID_LENGTH = 40;
const FILLERS = new Set(['a', 'an', 'the', 'to', 'of', 'in', 'into', 'on', 'for', 'and', 'please']);

export type StarterOptions = {
  sessions: Sessions;
  files: SessionFiles;
  lifecycle: Lifecycle;
  queue: Queue;
  keyChanges: KeyChanges;
};

export type NewTask = {
  content: InputPart[];
  spec: SessionSpec;
  confirmMode?: ConfirmMode;
  /** Provider keys by variable, stored only once the session exists. */
  keys?: Record<string, string>;
  /** Starting again with the same one gives the same task. */
  requestId?: string;
};
export type StartedTask = { id: string; requestId: string };

/** "Fix the café's menu" gives `fix-cafes-menu`, which also names its branch. */
export function idFromTask(text: string): string {
  const plain = text
    .slice(0, 1000)
    .normalize('NFKD')
    .replace(/[\p{M}'’]/gu, '')
    .toLowerCase();
  const words = plain.match(/[a-z\d]+/g)?.filter((word) => !FILLERS.has(word)) ?? [];
  return words.slice(0, MAX_ID_WORDS).join('-').slice(0, MAX_ID_LENGTH).replace(/-$/, '') || 'task';
}

/** Makes a session and gives it its first message, in one step that leaves nothing behind if it fails. */
export class Starter {
  /** Ids of sessions that are being made. */
  readonly #claimed = new Set<string>();
  readonly #underWay = new Map<string, Promise<StartedTask>>();

  constructor(private readonly options: StarterOptions) {}

  /** `furnish` may add to the session before its message is sent. */
  async start(task: NewTask, furnish?: (session: SessionState) => Promise<void>): Promise<StartedTask> {
    const { requestId = crypto.randomUUID() } = task;
    const pending = this.#underWay.get(requestId);
    if (pending) return pending;
    const [made] = this.options.sessions.where(({ firstRequestId }) => firstRequestId === requestId);
    if (made) return { id: made.id, requestId };
    const id = this.#freeId(idFromTask(textOfMessage(task.content).text));
    this.#claimed.add(id);
    const started = this.#start(id, { ...task, requestId }, furnish).finally(() => {
      this.#claimed.delete(id);
      this.#underWay.delete(requestId);
    });
    this.#underWay.set(requestId, started);
    return started;
  }

  async #start(id: string, task: NewTask, furnish?: (session: SessionState) => Promise<void>): Promise<StartedTask> {
    const { lifecycle, files, queue, keyChanges } = this.options;
    const session = await lifecycle.create(id, task.spec);
    try {
      await furnish?.(session);
      // Refuses a folder that does not exist, which otherwise only the worker's start would.
      if (!session.record.checkout) files.revise(session, { workspace: session.record.spec.workspace });
      if (task.confirmMode) queue.chooseMode(session, task.confirmMode);
      const message = { operation: 'message', content: task.content, requestId: task.requestId } as const;
      return { id, requestId: await keyChanges.during(task.keys, async () => queue.submit(session, message)) };
    } catch (error) {
      await lifecycle.delete(session, { discard: true }).catch(() => {});
      throw error;
    }
  }

  #freeId(wish: string): string {
    const known = this.options.sessions.withStoppedSubagents().map(({ id }) => id.toLowerCase());
    const taken = new Set([...known, ...this.#claimed]);
    let id = wish;
    for (let count = 2; taken.has(id); count++) id = `${wish}-${count}`;
    return id;
  }
}
