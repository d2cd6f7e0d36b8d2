import { randomUUID } from 'node:crypto';
import type { WebSocket } from 'ws';
import type { EventNamed } from '../../../protocol/events.ts';
import type { JsonObject } from '../../../protocol/json.ts';
import { HubError } from '../../system/errors.ts';
import { frameText } from '../http/sockets.ts';

/** Unsent bytes beyond which a worker counts as not reading. */
const MAX_BUFFERED_BYTES = 64 * 1024 * 1024;
const MAX_PENDING_QUERIES = 8;

type QueryReply = EventNamed<'history' | 'answer' | 'history_error' | 'answer_error' | 'rewind' | 'rewind_error'>;
type PendingQuery = { resolve(data: JsonObject): void; reject(error: HubError): void };

/** The sending side of one event socket. A worker stops for good on any frame but these two. */
export class Connection {
  /** Protocol faults seen on this socket. */
  issues = 0;
  /** The run that this socket has shown to be under way. */
  activeRunId: string | null = null;
  readonly greetingId: string = randomUUID();
  /** The requests that have been written to this socket, and not yet answered. */
  readonly carried = new Set<string>();
  readonly #queries = new Map<string, PendingQuery>();

  constructor(readonly socket: WebSocket) {}

  get isWritable(): boolean {
    return this.socket.readyState === this.socket.OPEN;
  }

  /** The answer comes as an event, if the socket lasts. */
  askStatus(): void {
    if (this.isWritable) this.socket.send(frameText({ type: 'signal', data: { operation: 'status' } }));
  }

  /** Throws unless a frame sent now would be queued on an open socket. */
  #checkWritable(): void {
    if (!this.isWritable) throw new HubError('disconnected', 'the worker has disconnected');
    if (this.socket.bufferedAmount > MAX_BUFFERED_BYTES) {
      throw new HubError('limit_exceeded', 'the worker is not reading what it is sent');
    }
  }

  send(type: 'payload' | 'signal', data: object): void {
    this.#checkWritable();
    this.socket.send(frameText({ type, data }));
  }

  /** Sends a query. A congested worker drops replies silently, hence the timeout. */
  async query(operation: 'history' | 'answer' | 'rewind', fields: object, timeoutMs: number): Promise<JsonObject> {
    if (this.#queries.size >= MAX_PENDING_QUERIES) {
      throw new HubError('limit_exceeded', 'too many queries are waiting on this worker; try again');
    }
    const requestId = randomUUID();
    this.send('payload', { operation, request_id: requestId, ...fields });
    const { promise, resolve, reject } = Promise.withResolvers<JsonObject>();
    this.#queries.set(requestId, { resolve, reject });
    const timer = setTimeout(
      () => reject(new HubError('query_failed', `the worker did not answer the ${operation} query in time`)),
      timeoutMs,
    );
    try {
      return await promise;
    } finally {
      clearTimeout(timer);
      this.#queries.delete(requestId);
    }
  }

  /** Matches by the id in its data: a reply's envelope names the latest run instead. */
  settleQuery(reply: QueryReply): void {
    const query = this.#queries.get(reply.queryId);
    if ('page' in reply) query?.resolve(reply.page);
    else query?.reject(new HubError('query_failed', `the worker refused the query: ${reply.message}`));
  }

  failQueries(): void {
    for (const query of this.#queries.values()) query.reject(new HubError('disconnected', 'the worker disconnected'));
  }
}
