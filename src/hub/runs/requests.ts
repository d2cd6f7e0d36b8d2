import type { InputPart, RunOperation, RunOptions } from '../../../protocol/content.ts';
import type { InputBody } from '../../../protocol/entries.ts';
import { textOfMessage } from '../../../protocol/message-text.ts';
import { isOpen, type RequestView } from '../../../protocol/requests.ts';
import type { Actor } from '../../../protocol/scopes.ts';
import { clipBytes } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import type { Log } from '../sessions/log.ts';
import type { Sessions } from '../sessions/registry.ts';
import { ENDED_KEPT, parseRequest, type RequestRecord } from '../sessions/request-record.ts';
import type { SessionRecord, SessionState } from '../sessions/session.ts';
import type { RequestRows } from '../store/request-rows.ts';
import type { Write, Writer } from '../store/writer.ts';
import type { Moment, RequestChange } from './transitions.ts';

const PREVIEW_BYTES = 1000;

export type RunInput = { operation: RunOperation; content?: InputPart[]; options?: RunOptions; actor?: Actor };
export type RequestsOptions = { sessions: Sessions; rows: RequestRows; log: Log; writer: Writer };

/** What is stored in one transaction with a request. */
export type Alongside = { record?: Partial<SessionRecord>; writes?: Write[] };

export function previewOf({ content = [] }: RunInput): RequestView['preview'] {
  const { text: whole, attachments } = textOfMessage(content);
  const text = clipBytes(whole, PREVIEW_BYTES);
  return { text, isCut: text !== whole, attachments: attachments.length };
}

function needsInput({ state }: RequestRecord): boolean {
  return state === 'queued' || state === 'sent';
}

function trimmed(requests: readonly RequestRecord[]): RequestRecord[] {
  const dropped = new Set(requests.filter((request) => !isOpen(request)).slice(0, -ENDED_KEPT));
  return requests.filter((request) => !dropped.has(request));
}

/** Keeps requests, and their words for as long as they may have to be sent. It decides nothing. */
export class Requests {
  constructor(private readonly options: RequestsOptions) {}

  now(): Moment {
    return { at: Date.now(), cursor: this.options.log.cursor };
  }

  find(session: SessionState, requestId: string): RequestRecord | undefined {
    const recent = session.requests.find((request) => request.requestId === requestId);
    if (recent) return recent;
    this.options.writer.flush();
    const stored = this.options.rows.find(session.key, requestId);
    return stored === undefined ? undefined : parseRequest(session.id, stored);
  }

  get(session: SessionState, requestId: string): RequestRecord {
    const request = this.find(session, requestId);
    if (!request) throw new HubError('not_found', `session "${session.id}" has no request "${requestId}"`);
    return request;
  }

  /** The words of a request that is queued or sent. Those of any other are in the log, or gone. */
  inputOf(session: SessionState, { requestId, operation }: RequestRecord): RunInput {
    const stored = this.options.rows.input(session.key, requestId);
    return stored === undefined ? { operation } : JSON.parse(stored);
  }

  inputBytes(session: SessionState): number {
    return this.options.rows.inputBytes(session.key);
  }

  /** Stores a new request now. If that fails it throws, and nothing changes. */
  add(session: SessionState, request: RequestRecord, input: RunInput, alongside: Alongside): void {
    const { sessions, rows } = this.options;
    const insert: Write = { apply: () => rows.insert(session.key, request), synced: true };
    const writes = [insert, this.inputWrite(session, request, input), ...(alongside.writes ?? [])];
    sessions.commit(session, alongside.record ?? {}, ...writes);
    sessions.setRequests(session, [...session.requests, request]);
  }

  /** Changes requests now, so that not even a power cut takes it back. If that fails it throws, and nothing changes. */
  commit(session: SessionState, changed: RequestRecord[], alongside: Alongside = {}): void {
    const own = changed.map((request): Write => ({ ...this.#write(session, request), synced: true }));
    this.options.sessions.commit(session, alongside.record ?? {}, ...own, ...(alongside.writes ?? []));
    this.#replace(session, changed);
  }

  /** Changes a request with the next group commit, which holds the event that caused it. */
  update(session: SessionState, before: RequestRecord, change: RequestChange): void {
    const { sessions, writer } = this.options;
    if (session.deleted) return;
    let request = { ...before, ...change };
    // A steering message enters the log where the model gets it, or where all trace of it would otherwise end.
    if (request.preview !== null && !needsInput(request)) {
      const steered = request.state === 'admitted' && { workerId: request.workerId, runId: request.runId ?? '' };
      const body = { ...this.inputEntry(session, request), ...(steered && { steered }) };
      request = { ...request, preview: null, firstCursor: sessions.append(session, body) };
    }
    const isNewlyUnknown = request.state === 'unknown' && before.state === 'sent';
    if (isNewlyUnknown) sessions.append(session, { kind: 'input-unknown', requestId: request.requestId });
    writer.queue(this.#write(session, request));
    this.#replace(session, [request]);
  }

  inputEntry(session: SessionState, request: RequestRecord): InputBody {
    return { kind: 'input', requestId: request.requestId, ...this.inputOf(session, request) };
  }

  inputWrite(session: SessionState, { requestId }: RequestRecord, input: RunInput): Write {
    const json = JSON.stringify(input);
    return { apply: () => this.options.rows.saveInput(session.key, requestId, json), bytes: json.length };
  }

  #write(session: SessionState, request: RequestRecord): Write {
    const { rows } = this.options;
    return {
      apply() {
        rows.update(session.key, request);
        if (!needsInput(request)) rows.deleteInput(session.key, request.requestId);
      },
    };
  }

  #replace(session: SessionState, changed: RequestRecord[]): void {
    const byId = new Map(changed.map((request) => [request.requestId, request]));
    const requests = session.requests.map((request) => byId.get(request.requestId) ?? request);
    this.options.sessions.setRequests(session, trimmed(requests));
  }
}
