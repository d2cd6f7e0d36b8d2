import { EventEmitter } from 'node:events';
import type { WebSocket } from 'ws';
import type { EventBody } from '../../../protocol/entries.ts';
import { missingBetween, parseEventFrame } from '../../../protocol/event-frame.ts';
import { EXTENSIONS, type Greeting } from '../../../protocol/extensions.ts';
import { asObject } from '../../../protocol/json.ts';
import { HubError } from '../../system/errors.ts';
import type { Logger } from '../../system/logger.ts';
import { closeSocket, keepAlive, textOf } from '../http/sockets.ts';
import { isAlive } from '../sessions/process-record.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { Progress, SessionState } from '../sessions/session.ts';
import type { Writer } from '../store/writer.ts';
import { Connection } from './connection.ts';
import { activeRunAfter, readWorkerView } from './observe.ts';

const CAPABILITIES_WAIT_MS = 3000;
const MAX_ISSUES = 20;
const EARLIER_WORKERS = 8;
const QUERY_REPLIES = new Set(['history', 'history_error', 'answer', 'answer_error']);
const WORTH_READING = new Set(['model_response', 'run_finished', 'input_rejected', 'error']);

type LinkEvents = {
  /** An event that was new and has been queued for the log. */
  event: [SessionState, EventBody];
  delta: [SessionState, EventBody];
  /** A worker other than the last one seen has named itself. */
  replaced: [SessionState];
  disconnected: [SessionState];
};

export type LinkOptions = { sessions: Sessions; writer: Writer; logger: Logger; pingIntervalMs: number };

/** The event sockets of all sessions: who is connected, and what they say. */
export class Links extends EventEmitter<LinkEvents> {
  readonly #connections = new Map<SessionState, Connection>();
  /** Where replaced workers left off. Two that share a session take turns, and each replays when it comes back. */
  readonly #earlier = new WeakMap<SessionState, Pick<Progress, 'workerId' | 'sequence'>[]>();

  constructor(private readonly options: LinkOptions) {
    super();
  }

  find(session: SessionState): Connection | undefined {
    return this.#connections.get(session);
  }

  get(session: SessionState): Connection {
    const connection = this.#connections.get(session);
    if (connection) return connection;
    const advice = isAlive(session.record.process)
      ? 'one is running but has not reached the hub; read its output'
      : 'start it';
    throw new HubError('disconnected', `session "${session.id}" has no connected worker; ${advice}`);
  }

  async requireCapability(session: SessionState, name: string): Promise<void> {
    const { live, changed } = session;
    await changed.until(() => !live.connected || live.worker !== null, { timeoutMs: CAPABILITIES_WAIT_MS });
    this.get(session);
    if (!live.worker?.capabilities.includes(name)) {
      throw new HubError('unsupported_operation', `this session's worker does not offer "${name}"`);
    }
  }

  /** Takes a session's new event socket. It supersedes any other. */
  accept(session: SessionState, socket: WebSocket): void {
    const { sessions, writer, pingIntervalMs } = this.options;
    this.drop(session, 4001, 'superseded by a newer connection');
    const connection = new Connection(socket);
    const isCurrent = (): boolean => this.#connections.get(session) === connection;
    this.#connections.set(session, connection);
    socket.on('message', (data, isBinary) => {
      if (!isCurrent()) return;
      // The replay position does not advance, so a worker that can replay loses nothing.
      if (writer.full) return this.drop(session, 1013, 'the hub cannot store events');
      this.#receive(session, connection, textOf(data, isBinary));
      writer.relieve();
    });
    socket.on('close', (code) => isCurrent() && this.#detach(session, connection, `closed with code ${code}`));
    keepAlive(socket, pingIntervalMs);

    session.live.connected = true;
    sessions.append(session, { kind: 'link', state: 'connected' });
    sessions.announce(session);
    const { workerId, sequence } = session.progress;
    const greeting: Greeting = {
      operation: 'status',
      worker_id: workerId,
      sequence,
      extensions: [...EXTENSIONS],
      greeting_id: crypto.randomUUID(),
    };
    connection.send('signal', greeting);
  }

  /** Closes the session's socket, if any, and ignores whatever it still delivers. */
  drop(session: SessionState, code: number, reason: string): void {
    const connection = this.#connections.get(session);
    if (!connection) return;
    this.#detach(session, connection, reason);
    closeSocket(connection.socket, code, reason);
  }

  close(): void {
    for (const session of [...this.#connections.keys()]) this.drop(session, 1001, 'the hub is shutting down');
  }

  #detach(session: SessionState, connection: Connection, reason: string): void {
    const { sessions } = this.options;
    const { live } = session;
    this.#connections.delete(session);
    connection.failQueries();
    live.connected = false;
    live.worker = null;
    if (live.identity.state === 'live') live.identity = { ...live.identity, state: 'stale', since: Date.now() };
    sessions.append(session, { kind: 'link', state: 'disconnected', reason });
    this.emit('disconnected', session);
    sessions.announce(session);
  }

  #receive(session: SessionState, connection: Connection, text: string | null): void {
    const { sessions, logger } = this.options;
    const { progress } = session;
    const frame = text === null ? { dropped: 'a binary message' } : parseEventFrame(text, session.id);
    const issues = 'dropped' in frame ? 1 : (frame.event.issues?.length ?? 0);
    connection.issues += issues;
    progress.stats.protocolErrors += issues;
    if ('dropped' in frame) {
      logger.warn(`${session.id}: dropped a worker message: ${frame.dropped}`);
      sessions.saveProgress(session);
      if (connection.issues >= MAX_ISSUES) this.drop(session, 1008, 'too many protocol errors');
      return;
    }

    const { event } = frame;
    this.#identify(session, event.workerId);
    if (event.event === 'model_delta') return void this.emit('delta', session, event);
    sessions.saveProgress(session);
    if (!this.#advance(session, event)) return;
    progress.stats.events++;
    if (QUERY_REPLIES.has(event.event)) return void connection.settleQuery(event);

    const cursor = sessions.append(session, event);
    progress.lastEvent = { name: event.event, at: Date.now() };
    if (event.runId) progress.lastRunId = event.runId;
    if (event.event === 'run_finished') progress.lastRunFailed = asObject(event.data).status === 'failed';
    if (WORTH_READING.has(event.event)) sessions.callAttention(session, cursor);
    this.#observe(session, connection, event);
    this.emit('event', session, event);
  }

  #identify(session: SessionState, workerId: string): void {
    const { live, progress } = session;
    if (live.identity.state === 'live' && live.identity.workerId === workerId) return;
    live.identity = { state: 'live', workerId, since: Date.now() };
    if (progress.workerId !== workerId) {
      const isFirst = progress.workerId === '';
      const earlier = this.#earlier.get(session) ?? [];
      const sequence = earlier.findLast((each) => each.workerId === workerId)?.sequence ?? 0;
      this.#earlier.set(session, [
        ...earlier.slice(1 - EARLIER_WORKERS),
        { workerId: progress.workerId, sequence: progress.sequence },
      ]);
      Object.assign(progress, { workerId, sequence });
      progress.stats.incarnations++;
      Object.assign(live, { activeRunId: null, worker: null });
      this.get(session).activeRunId = null;
      if (!isFirst) this.emit('replaced', session);
    }
    this.options.sessions.announce(session);
  }

  /** Moves the replay position, noting any gap. Returns `false` for a duplicate. */
  #advance(session: SessionState, { workerId, sequence }: EventBody): boolean {
    if (sequence === null) return true;
    const { progress } = session;
    const missing = missingBetween(progress.sequence, sequence);
    if (missing === null) {
      progress.stats.duplicates++;
      return false;
    }
    if (missing !== 0) {
      progress.stats.gaps++;
      this.options.sessions.append(session, { kind: 'gap', workerId, missing });
    }
    progress.sequence = sequence;
    return true;
  }

  #observe(session: SessionState, connection: Connection, event: EventBody): void {
    const { live } = session;
    const isStatus = event.event === 'ready' || event.event === 'status';
    const activeRunId = activeRunAfter(event);
    if (!isStatus && activeRunId === undefined) return;
    if (isStatus) live.worker = readWorkerView(event.data);
    // A status is the only source of the phase, and none follows the end of a run unasked.
    else if (live.worker && event.event === 'input_admitted') live.worker = { ...live.worker, phase: null };
    else if (live.worker && event.event === 'error') live.worker = { ...live.worker, storageFailed: true };
    if (activeRunId !== undefined) {
      live.activeRunId = activeRunId;
      connection.activeRunId = activeRunId;
    }
    this.options.sessions.announce(session);
  }
}
