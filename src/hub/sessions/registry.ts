import { EventEmitter } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { EntryBody } from '../../../protocol/entries.ts';
import { isSubagentId } from '../../../protocol/ids.ts';
import type { LinkStats } from '../../../protocol/session.ts';
import { isStoppedSubagent } from '../../../protocol/subagents.ts';
import { HubError } from '../../system/errors.ts';
import { Signal } from '../../system/signal.ts';
import type { SessionRows } from '../store/session-rows.ts';
import type { Write, Writer } from '../store/writer.ts';
import type { Log } from './log.ts';
import type { RequestRecord } from './request-record.ts';
import {
  initialLiveState,
  initialProgress,
  type LiveState,
  type Progress,
  progressSchema,
  type SessionRecord,
  type SessionState,
  sessionRecordSchema,
} from './session.ts';
import { parseRecord } from './stored.ts';

const MAX_SESSIONS = 100_000;
const ERASE_SLICE = 250;

type RegistryEvents = {
  added: [SessionState];
  changed: [SessionState];
  /** Only counters changed. */
  counted: [SessionState];
  /** A subagent has stopped for good. */
  retired: [SessionState];
  removed: [SessionState];
};

/** The one owner of every session's state: it holds them all in memory, and keeps the database in step. */
export class Sessions extends EventEmitter<RegistryEvents> {
  readonly #byId = new Map<string, SessionState>();
  readonly #runnable = new Set<SessionState>();

  constructor(
    private readonly rows: SessionRows,
    private readonly writer: Writer,
    private readonly log: Log,
    private readonly dataDir: string,
  ) {
    super();
    this.setMaxListeners(0);
    for (const { key, id, record, progress } of rows.all()) {
      const what = `session "${id}"`;
      const counted = progress === null ? initialProgress() : parseRecord(progressSchema, progress, what);
      this.#admit({ key, id, record: parseRecord(sessionRecordSchema, record, what), progress: counted });
    }
  }

  /** Every session that has a worker, or may get one. */
  all(): SessionState[] {
    return [...this.#runnable];
  }

  withStoppedSubagents(): SessionState[] {
    return [...this.#byId.values()];
  }

  find(id: string): SessionState | undefined {
    return this.#byId.get(id);
  }

  get(id: string): SessionState {
    const session = this.#byId.get(id);
    if (!session) throw new HubError('unknown_session', `there is no session "${id}"`);
    return session;
  }

  directoryOf(id: string): string {
    return join(this.dataDir, isSubagentId(id) ? 'subagents' : 'sessions', id);
  }

  checkFree(id: string): void {
    if (this.#byId.has(id)) throw new HubError('session_exists', `session "${id}" already exists`);
    if (this.#byId.size >= MAX_SESSIONS) {
      throw new HubError('limit_exceeded', `the hub holds ${MAX_SESSIONS} sessions; delete some first`);
    }
  }

  /** Where the disk ignores case, as it usually does on macOS, names that differ only in case would share a folder. */
  checkOwnFolder(id: string): void {
    if (!existsSync(join(this.dataDir, 'HUB.DB'))) return;
    const twin = this.all().find((session) => session.id.toLowerCase() === id.toLowerCase());
    if (twin) throw new HubError('session_exists', `session "${twin.id}" already exists, and this disk ignores case`);
  }

  /** Stores a new session, in one transaction with any other writes given. */
  add(id: string, record: SessionRecord, ...others: Write[]): SessionState {
    this.checkFree(id);
    let key = 0;
    const insert = (): void => {
      key = this.rows.insert(id, record);
    };
    this.writer.commit({ apply: insert }, ...others);
    const session = this.#admit({ key, id, record: { ...record }, progress: initialProgress() });
    this.emit('added', session);
    this.announce(session);
    return session;
  }

  /** Makes a subagent `stopped`. Should that not reach the disk, the next hub stops it again. */
  retire(session: SessionState): void {
    const { parent } = session.record;
    if (!parent) throw new Error(`session ${session.id} is not a subagent`);
    this.#runnable.delete(session);
    Object.assign(session.live, { activeRunId: null });
    this.update(session, { parent: { ...parent, lifecycle: 'stopped', cleanup: null } });
    this.emit('retired', session);
    // What the change sets off, such as the end of its waiting requests, is stored with it.
    queueMicrotask(() => this.writer.flush());
  }

  /** The first step of a deletion. Once it is stored, this hub or the next takes the others. */
  markDeleting(session: SessionState): void {
    const apply = (): void => this.rows.update(session.key, { ...session.record, deleting: true });
    this.writer.commitFreeing({ apply, synced: true });
    Object.assign(session.record, { deleting: true });
  }

  /** Empties the log of a session that is about to be removed, in slices, so that a long one holds nobody up. */
  async eraseLog(session: SessionState): Promise<void> {
    for (let erasedAny = true; erasedAny; await new Promise(setImmediate)) {
      const apply = (): void => {
        erasedAny = this.rows.deleteOldestEntries(session.key, ERASE_SLICE);
      };
      this.writer.commitFreeing({ apply });
    }
  }

  /** Deletes a session and its log, in one transaction with any other writes given. */
  remove(session: SessionState, ...others: Write[]): void {
    this.writer.commitFreeing(...others, { apply: () => this.rows.delete(session.key) });
    Object.assign(session, { deleted: true });
    this.#byId.delete(session.id);
    this.#runnable.delete(session);
    this.log.endFollowers(session.key);
    session.changed.notify();
    this.emit('removed', session);
  }

  /** Adds to the session's log with the next group commit, and returns the entry's cursor, or 0 if it was deleted. */
  append(session: SessionState, body: EntryBody): number {
    return session.deleted ? 0 : this.log.append(session.key, body);
  }

  /** Changes the stored record with the next group commit. */
  update(session: SessionState, change: Partial<SessionRecord>): void {
    Object.assign(session.record, change);
    if (session.deleted) return;
    this.writer.queueOnce(session.record, () => this.rows.update(session.key, session.record));
    this.announce(session);
  }

  /** Changes the stored record now, with any other writes given. If that fails it throws, and nothing changes. */
  commit(session: SessionState, change: Partial<SessionRecord>, ...others: Write[]): void {
    this.writer.commit({ apply: () => this.rows.update(session.key, { ...session.record, ...change }) }, ...others);
    Object.assign(session.record, change);
    this.announce(session);
  }

  setLive(session: SessionState, change: Partial<LiveState>): void {
    Object.assign(session.live, change);
    this.announce(session);
  }

  /** `Requests` stores them. */
  setRequests(session: SessionState, requests: readonly RequestRecord[]): void {
    Object.assign(session, { requests });
    this.announce(session);
  }

  /** Stored with the next group commit. Subscribers hear of it in a while, and waiters not at all. */
  setProgress(session: SessionState, change: Partial<Omit<Progress, 'stats'>>): void {
    Object.assign(session.progress, change);
    if (session.deleted) return;
    this.writer.queueOnce(session.progress, () => this.rows.saveProgress(session.key, session.progress));
    this.emit('counted', session);
  }

  count(session: SessionState, name: keyof LinkStats, amount = 1): void {
    const stats: LinkStats = session.progress.stats;
    stats[name] += amount;
    this.setProgress(session, {});
  }

  /** Marks the entry at `cursor` as one that a person would want to read. */
  callAttention(session: SessionState, cursor: number): void {
    this.setProgress(session, { attentionCursor: cursor });
    this.announce(session);
  }

  /** Tells waiters and subscribers that the session changed. */
  announce(session: SessionState): void {
    if (session.deleted) return;
    session.changed.notify();
    this.emit('changed', session);
  }

  #admit(stored: Pick<SessionState, 'key' | 'id' | 'record' | 'progress'>): SessionState {
    const session: SessionState = {
      ...stored,
      directory: this.directoryOf(stored.id),
      live: initialLiveState(),
      requests: [],
      changed: new Signal(),
      deleted: false,
    };
    this.#byId.set(stored.id, session);
    if (!isStoppedSubagent(stored.record)) this.#runnable.add(session);
    return session;
  }
}
