import { randomUUID } from 'node:crypto';
import { type ConfirmMode, type InputPart, textPart } from '../../../protocol/content.ts';
import { isTooDeep } from '../../../protocol/json.ts';
import { textOfMessage } from '../../../protocol/message-text.ts';
import { isStricter } from '../../../protocol/modes.ts';
import { isInFlight, isOpen, isSteering, type RequestDelivery, waitingRequests } from '../../../protocol/requests.ts';
import { titleFrom } from '../../../protocol/session-name.ts';
import { HubError } from '../../system/errors.ts';
import { attribution } from '../access/actor.ts';
import type { Modes } from '../approvals/modes.ts';
import { type RequestRecord, requestRecordSchema } from '../sessions/request-record.ts';
import type { SessionState } from '../sessions/session.ts';
import { sessionStatus } from '../sessions/view.ts';
import type { Dispatcher } from './dispatcher.ts';
import { type Alongside, previewOf, type Requests, type RunInput } from './requests.ts';
import { withdrawn } from './transitions.ts';

const RECALL_WAIT_MS = 5000;
const MAX_OPEN = 256;
/** What may wait for one session, in messages of the largest size. */
const MAX_LARGEST_MESSAGES = 8;

export type Submission = RunInput & {
  delivery?: RequestDelivery;
  /** The sender's own id for it. Sending that again has no second effect. */
  requestId?: string;
};
export type QueueEdit = { text?: string; content?: InputPart[]; delivery?: RequestDelivery };
export type QueueOptions = { requests: Requests; dispatcher: Dispatcher; modes: Modes; maxMessageBytes: number };

function newRequest(requestId: string, delivery: RequestDelivery, input: RunInput): RequestRecord {
  return requestRecordSchema.parse({
    ...{ requestId, delivery, operation: input.operation, state: 'queued', preview: previewOf(input) },
    ...{ queuedAt: Date.now(), sentAt: null, settledAt: null, endedAt: null, runId: null, status: null, detail: '' },
    confirmMode: input.options?.confirmation?.mode,
    modelOptions: input.options?.model,
  });
}

/** What people and programs do to a session's queue. Each is stored before it returns, or refused with the cause. */
export class Queue {
  constructor(private readonly options: QueueOptions) {}

  /** Takes a request whatever the worker is doing, and ends any hold. Returns the request's id. */
  submit(session: SessionState, submission: Submission, alongside: Alongside = {}): string {
    const { requests, dispatcher, modes } = this.options;
    const { delivery = 'queue', requestId = randomUUID(), ...input } = { ...submission, ...attribution() };
    if (submission.requestId !== undefined && requests.find(session, requestId)) return requestId;
    this.#checkSession(session, input);
    this.#checkSize(session, input);

    const { record } = session;
    // A stricter mode holds at once, since a confirmation can overtake the admission. A looser one waits for it.
    const asked = input.options?.confirmation?.mode;
    if (asked) modes.check(session, asked);
    const confirmMode = asked && isStricter(asked, record.confirmMode) ? asked : record.confirmMode;
    const title = record.title ?? titleFrom(textOfMessage(input.content ?? []).text);
    modes.bindDescendants(session, confirmMode);
    const follows = delivery === 'steer' ? this.#nextToRun(session) : null;
    requests.add(session, { ...newRequest(requestId, delivery, input), follows }, input, {
      record: { ...alongside.record, confirmMode, title, hold: null, archived: false },
      writes: [...modes.writesFor(session, confirmMode), ...(alongside.writes ?? [])],
    });
    dispatcher.attend(session);
    return requestId;
  }

  /** A new `text` alone keeps the attachments. */
  edit(session: SessionState, requestId: string, { text, content, delivery }: QueueEdit): RequestRecord {
    const { requests, dispatcher } = this.options;
    const request = this.#queued(session, requestId);
    if (request.operation !== 'message') {
      throw new HubError('invalid_arguments', `a ${request.operation} has nothing to edit; withdraw it instead`);
    }
    const before = requests.inputOf(session, request);
    const kept = text === undefined ? before.content : textOfMessage(before.content ?? []).attachments;
    const words = text === undefined ? [] : [textPart(text)];
    const isReworded = text !== undefined || content !== undefined;
    const input = {
      ...before,
      content: [...words, ...(content ?? kept ?? [])],
      ...(isReworded && { actor: attribution().actor }),
    };
    this.#checkSize(session, input);
    const edited = { ...request, preview: previewOf(input), delivery: delivery ?? request.delivery };
    const record = this.#titleAfter(session, before, input);
    requests.commit(session, [edited], { record, writes: [requests.inputWrite(session, edited, input)] });
    dispatcher.attend(session);
    return requests.get(session, requestId);
  }

  async withdraw(session: SessionState, requestId: string): Promise<RequestRecord> {
    const { requests } = this.options;
    if (isSteering(requests.get(session, requestId))) return this.#recall(session, requestId);
    const request = this.#queued(session, requestId);
    const record = this.#titleAfter(session, requests.inputOf(session, request), undefined);
    const gone = { ...request, ...withdrawn(requests.now()) };
    requests.commit(session, [gone], { record });
    return gone;
  }

  /** An operator's choice, which also overrules any looser mode that waits with an earlier message. */
  chooseMode(session: SessionState, mode: ConfirmMode): void {
    const { requests, modes } = this.options;
    modes.check(session, mode);
    modes.bindDescendants(session, mode);
    const overruled = session.requests
      .filter(({ confirmMode }) => confirmMode && isStricter(mode, confirmMode))
      .map((request) => ({ ...request, confirmMode: null }));
    requests.commit(session, overruled, { record: { confirmMode: mode }, writes: modes.writesFor(session, mode) });
  }

  /** The worker holds a steering message until its next model request, so only it can say whether this came in time. */
  async #recall(session: SessionState, requestId: string): Promise<RequestRecord> {
    const { requests, dispatcher } = this.options;
    const current = (): RequestRecord => requests.get(session, requestId);
    requests.commit(session, [{ ...current(), isRecalled: true }]);
    dispatcher.sendAgain(session, requestId);
    await session.changed.until(() => session.deleted || !isSteering(current()), { timeoutMs: RECALL_WAIT_MS });
    const request = current();
    if (request.state === 'withdrawn') return request;
    if (!isSteering(request)) throw new HubError('conflict', 'the agent has already read this message');
    throw new HubError(
      'conflict',
      'the worker is out of reach; this message is dropped unless the agent reads it first',
    );
  }

  /** The message whose run is about to begin, if the session only waits for its worker to start. */
  #nextToRun(session: SessionState): string | null {
    const isUnderWay = session.requests.some(isInFlight);
    const { live, record } = session;
    const isGreeting = live.connected && live.worker === null && !record.hold;
    if (isUnderWay || !(isGreeting || sessionStatus(session) === 'starting')) return null;
    return waitingRequests(session.requests)[0]?.requestId ?? null;
  }

  #queued(session: SessionState, requestId: string): RequestRecord {
    const request = this.options.requests.get(session, requestId);
    if (request.state === 'queued') return request;
    if (request.state === 'withdrawn') throw new HubError('conflict', 'this message was already withdrawn');
    throw new HubError('conflict', 'this message has already been sent; cancel its run, or send another');
  }

  /** A title that was taken from a waiting message follows it. */
  #titleAfter(session: SessionState, before: RunInput, after: RunInput | undefined): Alongside['record'] {
    const titleOf = (input: RunInput | undefined): string | null => titleFrom(textOfMessage(input?.content ?? []).text);
    const hasRun = session.requests.some(({ sentAt }) => sentAt !== null);
    return !hasRun && session.record.title === titleOf(before) ? { title: titleOf(after) } : {};
  }

  #checkSession({ id, record, live, requests }: SessionState, { operation }: RunInput): void {
    if (record.deleting) throw new HubError('conflict', `session "${id}" is being deleted`);
    if (operation === 'compact' && live.worker && !live.worker.capabilities.includes('context-compact')) {
      throw new HubError('unsupported_operation', `this session's worker does not offer "context-compact"`);
    }
    if (requests.filter(isOpen).length >= MAX_OPEN) {
      throw new HubError('limit_exceeded', `${MAX_OPEN} messages are already waiting; withdraw some, or let them run`);
    }
  }

  #checkSize(session: SessionState, input: RunInput): void {
    const { requests, maxMessageBytes } = this.options;
    if (isTooDeep(input)) throw new HubError('invalid_arguments', 'the message is nested too deeply');
    const bytes = Buffer.byteLength(JSON.stringify(input));
    if (bytes > maxMessageBytes) {
      throw new HubError('limit_exceeded', `the message is larger than ${maxMessageBytes} bytes`);
    }
    const maxWaitingBytes = MAX_LARGEST_MESSAGES * maxMessageBytes;
    if (requests.inputBytes(session) + bytes > maxWaitingBytes) {
      throw new HubError('limit_exceeded', `the waiting messages would exceed ${maxWaitingBytes} bytes; let them run`);
    }
  }
}
