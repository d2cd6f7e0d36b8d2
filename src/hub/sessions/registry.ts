import { EventEmitter } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { EntryBody } from '../../../protocol/entries.ts';
import type { LinkStats } from '../../../protocol/session.ts';
import { isStoppedSubagent } from '../../../protocol/subagents.ts';
import { HubError } from '../../system/errors.ts';
import type { SessionRows } from '../store/session-rows.ts';
import type { Write, Writer } from '../store/writer.ts';
import type { HeldSession, Outline } from './held-session.ts';
import type { Log } from './log.ts';
import type { RequestRecord } from './request-record.ts';
import type { LiveState, Progress, SessionRecord, SessionState } from './session.ts';
import { Shelf, type ShelfOptions } from './shelf.ts';

const MAX_SESSIONS = 100_000;
const ERASE_SLICE = 250;

type RegistryEvents = {
  added: [SessionState];
  changed: [SessionState];
  /** Only counters changed. */
  counted: [SessionState];
  /** Its log has something new that a person would want to read. */
  attention: [SessionState];
  /** A subagent has stopped for good. */
  retired: [SessionState];
  removed: [SessionState];
};

/** Every session is made here. Others see only its read-only side. */
const held = (session: SessionState): HeldSession => session as HeldSession;

/** The one owner of every session's state: it hands them out, and keeps the database in step. */
export class Sessions extends EventEmitter<RegistryEvents> {
  readonly #byId = new Map<string, HeldSession>();
  readonly #runnable = new Set<HeldSession>();
  readonly #subagents = new Set<SessionState>();
  private readonly rows: SessionRows;
  private readonly writer: Writer;
  private readonly dataDir: string;
  readonly shelf: Shelf;

  constructor(
    options: ShelfOptions,
    private readonly log: Log,
  ) {
    super();
    this.setMaxListeners(0);
    this.rows = options.rows;
    this.writer = options.writer;
    this.dataDir = options.dataDir;
    this.shelf = new Shelf(options);
    for (const { session, record } of this.shelf.load()) this.#admit(session, record);
  }

  /** Every session that has a worker, or may get one. To read the records of all is slow: see `inUse` and `where`. */
  all(): SessionState[] {
    return [...this.#runnable];
  }

  /** Those of `all` that have a worker, an open request or something else unfinished, and some of the others. */
  inUse(): SessionState[] {
    return this.shelf.inMemory().filter((session) => this.#runnable.has(session));
  }

  where(test: (outline: Outline) => boolean): SessionState[] {
    return [...this.#runnable].filter((session) => test(session.outline));
  }

  /** Those of `all` that have a parent. They are few, however many sessions sleep. */
  subagents(): SessionState[] {
    return [...this.#subagents];
  }

  stoppedSubagents(): SessionState[] {
    return [...this.#byId.values()].filter((session) => !this.#runnable.has(session));
  }

  /** The tokens of all workers. */
  tokens(): string[] {
    return [...this.#runnable].map(({ outline }) => outline.token);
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
    return this.shelf.directoryOf(id);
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
    const session = this.shelf.add(key, id, { ...record });
    this.#admit(session, record);
    this.emit('added', session);
    this.announce(session);
    return session;
  }

  /** Makes a subagent `stopped`. Should that not reach the disk, the next hub stops it again. */
  retire(session: SessionState): void {
    const { parent } = session.record;
    if (!parent) throw new Error(`session ${session.id} is not a subagent`);
    this.#runnable.delete(held(session));
    this.#subagents.delete(session);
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
    // Whoever holds the session can still read it once its rows are gone.
    held(session).contents();
    this.writer.commitFreeing(...others, { apply: () => this.rows.delete(session.key) });
    Object.assign(session, { deleted: true });
    this.#byId.delete(session.id);
    this.shelf.forget(held(session));
    this.#runnable.delete(held(session));
    this.#subagents.delete(session);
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
    held(session).contents().requests = requests;
    this.announce(session);
  }

  /** Stored with the next group commit. Subscribers hear of it in a while, and waiters not at all. */
  setProgress(session: SessionState, change: Partial<Omit<Progress, 'stats'>>): void {
    Object.assign(session.progress, change);
    this.#storeProgress(session);
  }

  count(session: SessionState, name: keyof LinkStats, amount = 1): void {
    const stats: LinkStats = session.progress.stats;
    stats[name] += amount;
    this.#storeProgress(session);
  }

  /** Marks the entry at `cursor` as one that a person would want to read. */
  callAttention(session: SessionState, cursor: number): void {
    this.setProgress(session, { attentionCursor: cursor });
    if (!session.deleted) this.emit('attention', session);
  }

  /** Tells waiters and subscribers that the session changed. */
  announce(session: SessionState): void {
    if (session.deleted) return;
    session.changed.notify();
    this.emit('changed', session);
  }

  #storeProgress(session: SessionState): void {
    if (session.deleted) return;
    this.writer.queueOnce(session, this.#saveProgress);
    this.emit('counted', session);
  }

  readonly #saveProgress = ({ key, progress }: SessionState): void => this.rows.saveProgress(key, progress);

  #admit(session: HeldSession, record: SessionRecord): void {
    this.#byId.set(session.id, session);
    if (isStoppedSubagent(record)) return;
    this.#runnable.add(session);
    if (record.parent) this.#subagents.add(session);
  }
}
