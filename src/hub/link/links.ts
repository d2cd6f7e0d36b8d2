import { EventEmitter } from 'node:events';
import type { WebSocket } from 'ws';
import { CALL_POLICY } from '../../../protocol/confinement.ts';
import type { EventBody } from '../../../protocol/entries.ts';
import { missingBetween, parseEventFrame } from '../../../protocol/event-frame.ts';
import { activeRunAfter, type EventNamed, readEvent, type WorkerEvent } from '../../../protocol/events.ts';
import { EVENT_JOURNAL, EXTENSIONS, type Greeting } from '../../../protocol/extensions.ts';
import { isNothingToCompact } from '../../../protocol/short-conversation.ts';
import { HubError } from '../../system/errors.ts';
import type { Logger } from '../../system/logger.ts';
import { closeSocket, keepAlive, textOf } from '../http/sockets.ts';
import { isAlive } from '../sessions/process-record.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { LiveState, SessionState } from '../sessions/session.ts';
import type { Writer } from '../store/writer.ts';
import { Connection } from './connection.ts';

const CAPABILITIES_WAIT_MS = 3000;
const MAX_ISSUES = 20;
const EARLIER_WORKERS = 8;
/** A dead worker's last events can arrive this long after its exit. */
const LAST_WORDS_MS = 1000;
const WORTH_READING = new Set<WorkerEvent['name']>(['model_response', 'run_finished', 'input_rejected', 'error']);

type LinkEvents = {
  /** An event that was new and has been queued for the log. */
  event: [SessionState, WorkerEvent];
  delta: [SessionState, EventNamed<'model_delta'>];
  output: [SessionState, EventNamed<'call_output'>];
  /** A worker other than the last one seen has named itself. */
  replaced: [SessionState];
  disconnected: [SessionState];
};

export type LinkOptions = { sessions: Sessions; writer: Writer; logger: Logger; pingIntervalMs: number };

/** The event sockets of all sessions: who is connected, and what they say. */
export class Links extends EventEmitter<LinkEvents> {
  readonly #connections = new Map<SessionState, Connection>();

  constructor(private readonly options: LinkOptions) {
    super();
    // Each open overview listens.
    this.setMaxListeners(0);
  }

  find(session: SessionState): Connection | undefined {
    return this.#connections.get(session);
  }

  get(session: SessionState): Connection {
    const connection = this.#connections.get(session);
    if (connection) return connection;
    const advice = isAlive(session.record.process)
      ? 'one is running but has not reached the hub; read its output'
      : 'a message starts one';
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

    sessions.append(session, { kind: 'link', state: 'connected' });
    sessions.setLive(session, { connected: true });
    const { workerId, sequence } = session.progress;
    const greeting: Greeting = {
      operation: 'status',
      worker_id: workerId,
      sequence,
      extensions: [...EXTENSIONS],
      greeting_id: connection.greetingId,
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
    const { identity } = session.live;
    this.#connections.delete(session);
    connection.failQueries();
    sessions.append(session, { kind: 'link', state: 'disconnected', reason });
    sessions.setLive(session, {
      connected: false,
      worker: null,
      identity: identity.state === 'live' ? { ...identity, state: 'stale', since: Date.now() } : identity,
    });
    this.emit('disconnected', session);
  }

  #receive(session: SessionState, connection: Connection, text: string | null): void {
    const { sessions, logger } = this.options;
    const frame = text === null ? { dropped: 'a binary message' } : parseEventFrame(text, session.id);
    const issues = 'dropped' in frame ? 1 : (frame.event.issues?.length ?? 0);
    connection.issues += issues;
    if (issues > 0) sessions.count(session, 'protocolErrors', issues);
    if ('dropped' in frame) {
      logger.warn(`${session.id}: dropped a worker message: ${frame.dropped}`);
      if (connection.issues >= MAX_ISSUES) this.drop(session, 1008, 'too many protocol errors');
      return;
    }

    const body = frame.event;
    const event = readEvent(body);
    this.#identify(session, connection, event.workerId);
    if (event.name === 'model_delta') return void this.emit('delta', session, event);
    if (event.name === 'call_output') return void this.emit('output', session, event);
    if (!this.#advance(session, body)) return;
    sessions.count(session, 'events');
    if ('queryId' in event) return void connection.settleQuery(event);

    const cursor = sessions.append(session, body);
    const { lastRunId, lastRunFailed } = session.progress;
    sessions.setProgress(session, {
      lastEvent: { name: body.event, at: Date.now() },
      lastRunId: event.runId || lastRunId,
      lastRunFailed:
        event.name === 'run_finished' ? event.status === 'failed' && !isNothingToCompact(event) : lastRunFailed,
    });
    if (WORTH_READING.has(event.name)) sessions.callAttention(session, cursor);
    this.#observe(session, connection, event);
    this.emit('event', session, event);
  }

  #identify(session: SessionState, connection: Connection, workerId: string): void {
    const { sessions } = this.options;
    const { live, progress, record } = session;
    if (live.identity.state === 'live' && live.identity.workerId === workerId) return;
    const identity = { state: 'live', workerId, since: Date.now() } as const;
    if (isStranger(session)) sessions.update(session, { startedElsewhere: true, hold: null });
    if (progress.workerId === workerId) return void sessions.setLive(session, { identity });

    const last = { workerId: progress.workerId, sequence: progress.sequence };
    const sequence = record.earlierWorkers.findLast((each) => each.workerId === workerId)?.sequence ?? 0;
    const isFirst = last.workerId === '';
    if (!isFirst)
      sessions.update(session, { earlierWorkers: [...record.earlierWorkers, last].slice(-EARLIER_WORKERS) });
    sessions.setProgress(session, { workerId, sequence });
    sessions.count(session, 'incarnations');
    connection.activeRunId = null;
    sessions.setLive(session, { identity, activeRunId: null, worker: null });
    if (!isFirst) this.emit('replaced', session);
  }

  /** Moves the replay position, noting any gap. Returns `false` for a duplicate. */
  #advance(session: SessionState, { workerId, sequence }: EventBody): boolean {
    if (sequence === null) return true;
    const { sessions } = this.options;
    const missing = missingBetween(session.progress.sequence, sequence);
    if (missing === null) {
      sessions.count(session, 'duplicates');
      return false;
    }
    if (missing !== 0) {
      sessions.count(session, 'gaps');
      sessions.append(session, { kind: 'gap', workerId, missing });
    }
    sessions.setProgress(session, { sequence });
    return true;
  }

  #observe(session: SessionState, connection: Connection, event: WorkerEvent): void {
    const after = activeRunAfter(event);
    const worker = workerAfter(session.live.worker, event, connection.greetingId);
    if (after === undefined && worker === session.live.worker) return;
    if (after !== undefined) connection.activeRunId = after;
    if (worker) this.#remember(session, worker);
    this.options.sessions.setLive(session, {
      worker,
      activeRunId: after === undefined ? session.live.activeRunId : after,
    });
  }

  #remember(session: SessionState, { sandbox, capabilities }: NonNullable<LiveState['worker']>): void {
    const abilities = { sandbox, takesPolicy: capabilities.includes(CALL_POLICY) };
    if (!Bun.deepEquals(abilities, session.record.abilities)) this.options.sessions.update(session, { abilities });
  }
}

/** Whether a worker that names itself now cannot be one that the hub started. */
function isStranger({ record: { process, parent } }: SessionState): boolean {
  if (parent || process?.exitedAt === null) return false;
  return Date.now() - (process?.exitedAt ?? 0) > LAST_WORDS_MS;
}

function workerAfter(worker: LiveState['worker'], event: WorkerEvent, greetingId: string): LiveState['worker'] {
  switch (event.name) {
    case 'ready':
    case 'status': {
      const isReplayed = event.worker.capabilities.includes(EVENT_JOURNAL) && event.greetingId !== greetingId;
      return isReplayed ? worker : event.worker;
    }
    // A status is the only source of the phase, and none follows the end of a run unasked.
    case 'input_admitted':
      return worker && { ...worker, phase: null };
    case 'error':
      return worker && event.fatal ? { ...worker, storageFailed: true } : worker;
    default:
      return worker;
  }
}
