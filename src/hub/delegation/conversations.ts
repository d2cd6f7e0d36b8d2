import type { WorkerEvent } from '../../../protocol/events.ts';
import { joinHistoryPages } from '../../../protocol/paging.ts';
import { isStoppedSubagent } from '../../../protocol/subagents.ts';
import { errorMessage } from '../../../protocol/text.ts';
import type { Logger } from '../../system/logger.ts';
import type { Links } from '../link/links.ts';
import type { Log } from '../sessions/log.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { Writer } from '../store/writer.ts';
import { type Child, type Children, isChild, isEnding } from './children.ts';
import { type Baseline, type Conversation, conversationOf, extend } from './conversation.ts';
import { PRIMARY_EVENTS, primaryEntry } from './primary.ts';
import type { DelegationRows } from './rows.ts';

const TRIM_DELAY_MS = 200;
const HISTORY_PAGE_TIMEOUT_MS = 3000;
const HISTORY_ATTEMPTS = 3;

type Tracked = {
  baseline: Baseline | null;
  /** Rises whenever the worker's history may have moved on. */
  changes: number;
  /** The value of `changes` for which the history was last asked. */
  askedAt: number;
  trimming: boolean;
};

export type ConversationOptions = {
  sessions: Sessions;
  children: Children;
  links: Links;
  log: Log;
  writer: Writer;
  rows: DelegationRows;
  logger: Logger;
  maxBytes: number;
  closed: AbortSignal;
};

/** Keeps each live child's primary conversation, within its limit, and checks it against the idle worker's history. */
export class Conversations {
  readonly #tracked = new WeakMap<Child, Tracked>();

  constructor(private readonly options: ConversationOptions) {
    for (const child of options.children.all()) this.#keep(child);
    options.sessions.on('added', (session) => isChild(session) && this.#keep(session));
    options.sessions.on('retired', (session) => isChild(session) && this.#discard(session));
    options.links.on('event', (session, event) => isChild(session) && this.#observe(session, event));
    options.links.on('disconnected', (session) => isChild(session) && this.#of(session).changes++);
  }

  read(child: Child): Conversation {
    const { rows, writer, maxBytes } = this.options;
    writer.flush();
    const unchecked = { truncated: false, incomplete: false, stale: true, refreshed_at: null };
    const baseline = this.#of(child).baseline ?? {
      cursor: 0,
      conversation: { revision: 0, worker_id: child.progress.workerId, turns: [], ...unchecked },
    };
    const conversation = extend(baseline, rows.primary(child.key), maxBytes);
    return child.record.parent.trimmedThrough > baseline.cursor ? { ...conversation, truncated: true } : conversation;
  }

  #keep({ key }: Child): void {
    const { log, rows, maxBytes } = this.options;
    log.setShadow(key, (cursor, at, body) => {
      const primary = primaryEntry(body, maxBytes);
      if (primary) rows.addPrimary(key, { cursor, at, body: JSON.stringify(primary) });
    });
  }

  #discard(child: Child): void {
    const { log, rows, writer } = this.options;
    log.setShadow(child.key, null);
    this.#tracked.delete(child);
    writer.queue({ apply: () => rows.trim(child.key, Number.MAX_SAFE_INTEGER) });
  }

  #of(child: Child): Tracked {
    const tracked = this.#tracked.get(child) ?? { baseline: null, changes: 0, askedAt: -1, trimming: false };
    this.#tracked.set(child, tracked);
    return tracked;
  }

  #observe(child: Child, event: WorkerEvent): void {
    const tracked = this.#of(child);
    if (PRIMARY_EVENTS.has(event.name)) tracked.changes++;
    if (!tracked.trimming) setTimeout(() => this.#trim(child, tracked), TRIM_DELAY_MS).unref();
    tracked.trimming = true;
    const { activeRunId, worker } = child.live;
    if (activeRunId !== null || isEnding(child) || !worker?.capabilities.includes('session-history')) return;
    if (tracked.askedAt !== tracked.changes) void this.#refresh(child, tracked);
  }

  /** A failure keeps the previous copy, which then stays marked as stale. */
  async #refresh(child: Child, tracked: Tracked): Promise<void> {
    const { links, log, logger, maxBytes } = this.options;
    const { changes } = tracked;
    const { cursor } = log;
    tracked.askedAt = changes;
    for (let attempt = 1; attempt <= HISTORY_ATTEMPTS && tracked.changes === changes; attempt++) {
      try {
        const history = await joinHistoryPages(child.progress.workerId, (page) =>
          links.get(child).query('history', page, HISTORY_PAGE_TIMEOUT_MS),
        );
        if (tracked.changes !== changes) return;
        tracked.baseline = { cursor, conversation: conversationOf(history, maxBytes, new Date()) };
        return;
      } catch (error) {
        logger.debug(`${child.id}: cannot read its history: ${errorMessage(error)}`);
      }
    }
  }

  #trim(child: Child, tracked: Tracked): void {
    const { children, writer, rows, maxBytes, closed } = this.options;
    tracked.trimming = false;
    if (isStoppedSubagent(child.record) || closed.aborted) return;
    const through = rows.overflow(child.key, maxBytes);
    if (through === null) return;
    writer.queue({ apply: () => rows.trim(child.key, through) });
    children.update(child, { trimmedThrough: through });
  }
}
