import { isOpen, isSteering } from '../../../protocol/requests.ts';
import { isStoppedSubagent } from '../../../protocol/subagents.ts';
import { clipBytes } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import { attribution } from '../access/actor.ts';
import type { Approvals } from '../approvals/approvals.ts';
import type { Links } from '../link/links.ts';
import { isAlive, type ProcessRecord, podOf } from '../sessions/process-record.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { RequestRecord } from '../sessions/request-record.ts';
import { isStartedElsewhere, type SessionState } from '../sessions/session.ts';
import type { Writer } from '../store/writer.ts';
import type { Requests } from './requests.ts';
import { isForRoom, RoomWatch } from './room.ts';
import type { Sender } from './sender.ts';
import { cutOff, ENDED_UNSEEN, lost, type Moment, type RequestChange, rejected, untaken } from './transitions.ts';

/** Starts in a row that may end in a kill before any request is taken. */
const MAX_FRUITLESS_STARTS = 3;
const MAX_HOLD_BYTES = 8192;

export type DispatcherOptions = {
  sessions: Sessions;
  requests: Requests;
  sender: Sender;
  links: Links;
  approvals: Approvals;
  writer: Writer;
  /** Starts the session's worker, unless it has one or is held by then. */
  wake(session: SessionState): Promise<void>;
  /** A private hub runs its own requests, and leaves those that it finds to the next ordinary one. */
  isPrivate: boolean;
};

/** Moves every queue along: it starts a worker where one is needed, and sends what that can take. */
export class Dispatcher {
  #state: 'waiting' | 'running' | 'closed' = 'waiting';
  readonly #due = new Set<SessionState>();
  readonly #attended = new WeakSet<SessionState>();
  readonly #waking = new WeakSet<SessionState>();
  /** How many of a session's workers in a row have ended without taking a request. */
  readonly #fruitless = new WeakMap<SessionState, number>();
  readonly #room: RoomWatch;

  constructor(private readonly options: DispatcherOptions) {
    const { sessions, links, writer } = options;
    this.#room = new RoomWatch(sessions, writer.space);
    sessions.on('changed', (session) => this.#schedule(session));
    links.on('event', (session, { name }) => {
      if (name === 'input_admitted' || name === 'input_rejected') this.#fruitless.delete(session);
    });
    writer.failureChanged.listen(() => this.#scheduleAll());
  }

  /** Call it once the workers of an earlier hub are adopted. */
  resume(): void {
    this.#state = 'running';
    this.#scheduleAll();
  }

  /** From here on, queues wait for the next hub. */
  close(): void {
    this.#state = 'closed';
  }

  /** Acts at once on a queue that someone has just changed. */
  attend(session: SessionState): void {
    this.#attended.add(session);
    if (!isAlive(session.record.process)) this.#fruitless.delete(session);
    this.#advance(session);
  }

  /** Has a request that is on its way sent once more, as it now stands. */
  sendAgain(session: SessionState, requestId: string): void {
    this.options.links.find(session)?.carried.delete(requestId);
    this.attend(session);
  }

  /** Asks the worker to cancel a run, by default the active one. Its `run_finished` tells when it has. */
  cancel(session: SessionState, runId: string | null = session.live.activeRunId): string {
    const { links, sessions, approvals } = this.options;
    // A worker that is out of reach may have a run that the hub has not heard of, so that is said first.
    const connection = runId || isAlive(session.record.process) ? links.get(session) : undefined;
    if (!connection || !runId) throw new HubError('conflict', `session "${session.id}" has no active run`);
    connection.send('signal', { operation: 'cancel', run_id: runId });
    sessions.append(session, { kind: 'cancel', runId, ...attribution() });
    approvals.expectCancel(session, runId);
    return runId;
  }

  #scheduleAll(): void {
    for (const session of this.options.sessions.inUse()) this.#schedule(session);
  }

  /** Later in this turn, when whatever is changing the session has finished. */
  #schedule(session: SessionState): void {
    if (!session.requests.some(isOpen)) return;
    if (this.#due.size === 0) queueMicrotask(() => this.#advanceDue());
    this.#due.add(session);
  }

  #advanceDue(): void {
    const due = [...this.#due];
    this.#due.clear();
    for (const session of due) this.#advance(session);
  }

  #advance(session: SessionState): void {
    const { writer, isPrivate } = this.options;
    if (this.#state !== 'running' || session.deleted || session.record.deleting) return;
    if (isPrivate && !this.#attended.has(session)) return;
    const hasWorker = session.live.connected || isAlive(session.record.process) || this.#waking.has(session);
    // A worker that is started elsewhere may only be out of reach, until someone stops the session.
    if (!hasWorker && (!isStartedElsewhere(session) || session.record.hold)) this.#settleOrphans(session);
    if (session.record.hold) void this.#room.watch(session);
    if (session.record.hold || writer.failure !== null) return;
    if (hasWorker) this.#send(session);
    else if (session.requests.some(isOpen) && !isStartedElsewhere(session) && !session.record.parent) {
      void this.#wake(session);
    }
  }

  #send(session: SessionState): void {
    const { links, sender } = this.options;
    const connection = links.find(session);
    const { worker } = session.live;
    const { process } = session.record;
    const isEnding = process?.state === 'stopping' || (isAlive(process) && podOf(process)?.ending);
    if (!connection?.isWritable || !worker || isEnding) return;
    try {
      sender.sendDue({ session, connection, worker });
    } catch (error) {
      // The request is still queued, and the disk's recovery brings us back here.
      if (!(error instanceof HubError)) throw error;
    }
  }

  /** Ends what a dead worker had, except where its journal will tell the next worker, and that one us. */
  #settleOrphans(session: SessionState): void {
    const { requests } = this.options;
    for (const request of session.requests.filter(isOpen)) {
      const change = orphaned(session, request, requests.now());
      if (change) requests.update(session, request, change);
    }
  }

  async #wake(session: SessionState): Promise<void> {
    const { wake, writer } = this.options;
    const { process } = session.record;
    // Nothing is held against a worker that was told to end, or that had another spec.
    const starts = process?.outdated || process?.stopRequested ? 0 : (this.#fruitless.get(session) ?? 0);
    const isFinal = process?.exitCode !== null || podOf(process)?.ending?.isFinal === true;
    const hasRefused = starts > 0 && process?.state === 'failed' && isFinal;
    if (process && (hasRefused || starts >= MAX_FRUITLESS_STARTS)) return this.#hold(session, whyEnded(process));
    this.#fruitless.set(session, starts + 1);
    this.#waking.add(session);
    try {
      await wake(session);
    } catch (error) {
      if (writer.failure === null && this.#state === 'running') this.#hold(session, this.#room.explain(error));
      else this.#fruitless.delete(session);
    } finally {
      this.#waking.delete(session);
      this.#schedule(session);
    }
  }

  #hold(session: SessionState, why: string): void {
    const { sessions } = this.options;
    this.#fruitless.delete(session);
    if (session.record.hold) return;
    sessions.update(session, { hold: { reason: 'failed', message: clipBytes(why, MAX_HOLD_BYTES) } });
  }
}

function whyEnded({ error, output }: ProcessRecord): string {
  return [error ?? 'the worker exited before it took the message', output ?? ''].join('\n').trimEnd();
}

function orphaned(session: SessionState, request: RequestRecord, now: Moment): RequestChange | null {
  const { record, live } = session;
  const willBeTold = request.isJournalled && !record.parent;
  const waitsForPerson = record.hold !== null && !isForRoom(record.hold);
  const hasEndedUnseen = live.identity.state === 'unknown';
  switch (request.state) {
    case 'admitted': {
      if (isStartedElsewhere(session)) return lost('the session was stopped while its worker was out of reach', now);
      if (!hasEndedUnseen) {
        const { error, state = 'ended' } = record.process ?? {};
        return cutOff(error ?? `the worker ${state} before the run ended`, now);
      }
      return willBeTold && !waitsForPerson ? null : lost(ENDED_UNSEEN, now);
    }
    case 'sent':
      if (!willBeTold) return lost('the worker ended before it answered', now);
      return isSteering(request) && (!hasEndedUnseen || waitsForPerson) ? untaken(request, now) : null;
    case 'unknown':
      return lost(record.process?.error ?? request.detail, now);
    case 'queued':
      return isStoppedSubagent(record) ? rejected('the subagent stopped first', now) : null;
    default:
      return null;
  }
}
