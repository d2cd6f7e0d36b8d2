import { randomUUID } from 'node:crypto';
import type { InputPart, RunOperation, RunOptions } from '../../../protocol/content.ts';
import type { EventBody, InputBody } from '../../../protocol/entries.ts';
import { asObject, asString, isTooDeep } from '../../../protocol/json.ts';
import { clipBytes } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import { isStricter, type Modes } from '../approvals/modes.ts';
import type { Links } from '../link/links.ts';
import type { Log } from '../sessions/log.ts';
import { isAlive } from '../sessions/process-record.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState, TrackedRequest } from '../sessions/session.ts';

/** How long an input waits for a worker that is still starting or reconnecting. */
const CONNECT_WAIT_MS = 15_000;
const MAX_UNSETTLED = 256;
const SETTLED_KEPT = 20;

export type Input = { operation: RunOperation; content?: InputPart[]; options?: RunOptions };
export type InputOptions = { sessions: Sessions; links: Links; log: Log; modes: Modes; maxMessageBytes: number };

/** Sends run payloads and tracks what became of each. Nothing is ever sent twice. */
export class Inputs {
  constructor(private readonly options: InputOptions) {
    options.links.on('event', (session, event) => this.#observe(session, event));
    options.links.on('disconnected', (session) => this.#markUnknown(session));
    for (const session of options.sessions.all()) this.#markUnknown(session);
  }

  /** Waits briefly for a worker that is on its way, then sends. Returns the request id. */
  async submit(session: SessionState, input: Input): Promise<string> {
    const { live, record, changed } = session;
    await changed.until(() => live.connected || !isAlive(record.process), { timeoutMs: CONNECT_WAIT_MS });
    if (input.operation === 'compact') await this.options.links.requireCapability(session, 'context-compact');
    return this.send(session, input);
  }

  /** Stores the input, then sends it. Throws, with nothing sent, if either cannot be done. */
  send(session: SessionState, input: Input, requestId: string = randomUUID()): string {
    const { sessions, links, log, modes, maxMessageBytes } = this.options;
    const connection = links.get(session);
    connection.checkWritable();
    if (isTooDeep(input)) throw new HubError('invalid_arguments', 'the message is nested too deeply');
    if (session.record.requests.filter((request) => request.state === 'sent').length >= MAX_UNSETTLED) {
      throw new HubError('limit_exceeded', `${MAX_UNSETTLED} inputs are already waiting for this worker`);
    }
    const body: InputBody = { kind: 'input', requestId, ...input };
    if (Buffer.byteLength(JSON.stringify(body)) > maxMessageBytes) {
      throw new HubError('limit_exceeded', `the message is larger than ${maxMessageBytes} bytes`);
    }

    // A stricter mode holds at once, since a confirmation can overtake the admission. A looser one waits for it.
    const mode = input.options?.confirmation?.mode;
    if (mode && isStricter(mode, session.record.confirmMode)) modes.set(session, mode);
    const request: TrackedRequest = {
      requestId,
      operation: input.operation,
      state: 'sent',
      sentAt: Date.now(),
      settledAt: null,
      detail: '',
      confirmMode: mode,
    };
    const requests = trimmed([...session.record.requests, request]);
    sessions.commit(session, { requests }, log.prepare(session.key, body));
    // Every approval is decided in the hub, so the worker itself always asks.
    const options = { ...input.options, confirmation: { mode: 'ask' } };
    connection.send('payload', { operation: input.operation, request_id: requestId, content: input.content, options });
    return requestId;
  }

  /** Asks the worker to cancel a run, by default the active one. Its `run_finished` tells when it has. */
  cancel(session: SessionState, runId: string | null = session.live.activeRunId): string {
    const connection = this.options.links.get(session);
    if (!runId) throw new HubError('conflict', `session "${session.id}" has no active run`);
    connection.send('signal', { operation: 'cancel', run_id: runId });
    this.options.sessions.append(session, { kind: 'cancel', runId });
    return runId;
  }

  #observe(session: SessionState, event: EventBody): void {
    const admitted = event.event === 'input_admitted';
    if (!admitted && event.event !== 'input_rejected') return;
    const data = asObject(event.data);
    const requestId = admitted ? event.requestId : asString(data.request_id) || event.requestId;
    const request = session.record.requests.find((each) => each.requestId === requestId);
    if (!request || request.state === 'admitted' || request.state === 'rejected') return;
    request.state = admitted ? 'admitted' : 'rejected';
    request.settledAt = Date.now();
    request.detail = admitted ? '' : clipBytes(asString(data.message), 512);
    if (admitted && request.confirmMode) this.options.modes.set(session, request.confirmMode);
    this.options.sessions.update(session, {});
  }

  #markUnknown(session: SessionState): void {
    for (const request of session.record.requests) {
      if (request.state !== 'sent') continue;
      request.state = 'unknown';
      request.settledAt = Date.now();
      request.detail = 'the connection was lost before the worker answered';
      this.options.sessions.append(session, { kind: 'input-unknown', requestId: request.requestId });
      this.options.sessions.update(session, {});
    }
  }
}

function trimmed(requests: TrackedRequest[]): TrackedRequest[] {
  return requests.filter((request, index) => request.state === 'sent' || index >= requests.length - SETTLED_KEPT);
}
