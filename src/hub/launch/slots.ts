import { isOpen } from '../../../protocol/requests.ts';
import { Signal } from '../../system/signal.ts';
import { isAlive } from '../sessions/process-record.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';

type Waiter = { session: SessionState; since: number; isWanted(): boolean; resolve(hasPlace: boolean): void };

function hasWorker({ record }: SessionState): boolean {
  return isAlive(record.process) || record.parent?.lifecycle === 'preparing';
}

/** `limits.maxWorkers`: how many workers run at once, and the line of sessions that wait for a place. */
export class WorkerSlots {
  /** Notified when a session joins the line. */
  readonly joined = new Signal();
  readonly #running = new Set<SessionState>();
  /** How many starts of a session have been let through, and have not ended. */
  readonly #starting = new Map<SessionState, number>();
  #line: Waiter[] = [];
  #isDue = false;

  /** A `limit` of 0 is none. */
  constructor(
    private readonly sessions: Sessions,
    readonly limit: number,
  ) {
    if (limit === 0) return;
    for (const session of sessions.inUse()) this.#count(session);
    sessions.on('changed', (session) => this.#count(session));
    sessions.on('removed', (session) => this.#count(session));
  }

  /** Some session waits for a place that no worker is about to give up. */
  get isShort(): boolean {
    if (this.#line.length === 0) return false;
    const leaving = [...this.#running].filter(({ record }) => record.process?.state === 'stopping');
    return this.#line.length > leaving.length;
  }

  get isFull(): boolean {
    return this.limit > 0 && (this.#line.length > 0 || this.#taken >= this.limit);
  }

  mustWait(session: SessionState): boolean {
    return this.isFull && !this.#hasPlace(session);
  }

  /** Runs `start` once the session has a place. Nothing runs if it is stopped, or its messages are withdrawn, first. */
  async during(session: SessionState, start: () => Promise<void>): Promise<void> {
    if (!this.mustWait(session)) this.#lease(session, 1);
    else if (!(await this.#wait(session))) return;
    try {
      await start();
    } finally {
      this.#lease(session, -1);
      this.#schedule();
    }
  }

  get #taken(): number {
    return this.#running.size + [...this.#starting.keys()].filter((each) => !this.#running.has(each)).length;
  }

  #hasPlace(session: SessionState): boolean {
    return this.#running.has(session) || this.#starting.has(session) || session.live.connected;
  }

  #lease(session: SessionState, change: 1 | -1): void {
    const starts = (this.#starting.get(session) ?? 0) + change;
    if (starts > 0) this.#starting.set(session, starts);
    else this.#starting.delete(session);
  }

  #count(session: SessionState): void {
    if (hasWorker(session) && !session.deleted) this.#running.add(session);
    else this.#running.delete(session);
    this.#schedule();
  }

  /** The line is in the order of the oldest messages, so it is the same after a restart. */
  #wait(session: SessionState): Promise<boolean> {
    const { hold } = session.record;
    const oldest = hold ? undefined : session.requests.find(isOpen);
    const isWanted = (): boolean => {
      const { record, deleted, requests } = session;
      const isStopped = record.hold !== null && record.hold !== hold;
      return !deleted && !record.deleting && !isStopped && (!oldest || requests.some(isOpen));
    };
    const { promise, resolve } = Promise.withResolvers<boolean>();
    const since = oldest?.queuedAt ?? Date.now();
    const at = this.#line.findLastIndex((each) => each.since <= since) + 1;
    this.#line.splice(at, 0, { session, since, isWanted, resolve });
    if (session.live.waitingForWorker === null) {
      const message = `Waiting for a worker: the ${this.limit} that limits.maxWorkers allows are in use.`;
      this.sessions.append(session, { kind: 'notice', code: 'launch', tone: 'info', message });
    }
    this.#schedule();
    this.joined.notify();
    return promise;
  }

  #schedule(): void {
    if (this.#isDue || this.#line.length === 0) return;
    this.#isDue = true;
    queueMicrotask(() => {
      this.#advance();
      this.#isDue = false;
    });
  }

  #advance(): void {
    const positions = new Map<SessionState, number>();
    const before = this.#line;
    let free = this.limit - this.#taken;
    this.#line = before.filter(({ session, isWanted, resolve }) => {
      const hasPlace = this.#hasPlace(session);
      const goes = isWanted() && (hasPlace || free > 0);
      if (goes) this.#lease(session, 1);
      if (goes && !hasPlace) free--;
      if (goes || !isWanted()) {
        resolve(goes);
        return false;
      }
      if (!positions.has(session)) positions.set(session, positions.size + 1);
      return true;
    });
    for (const { session } of before) {
      const position = positions.get(session);
      if (position === session.live.waitingForWorker?.position) continue;
      this.sessions.setLive(session, { waitingForWorker: position ? { position, limit: this.limit } : null });
    }
  }
}
