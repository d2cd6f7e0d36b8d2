import { AGENT_CONFINEMENT } from '../../../protocol/confinement.ts';
import { textPart } from '../../../protocol/content.ts';
import {
  EVENT_JOURNAL,
  STEERING,
  type SteerSignal,
  type StoredSignal,
  type UnsteerSignal,
} from '../../../protocol/extensions.ts';
import { isInFlight, isSteering, waitingRequests } from '../../../protocol/requests.ts';
import type { WorkerView } from '../../../protocol/session.ts';
import type { Connection } from '../link/connection.ts';
import type { Log } from '../sessions/log.ts';
import { isAlive } from '../sessions/process-record.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { RequestRecord } from '../sessions/request-record.ts';
import type { SessionState } from '../sessions/session.ts';
import type { Budgets } from './budgets.ts';
import type { Requests } from './requests.ts';
import { inDoubt, lost, rejected } from './transitions.ts';

/** A worker that has reported on its socket, and has nothing left to replay. */
export type Recipient = { session: SessionState; connection: Connection; worker: WorkerView };

/** What must happen before a run may begin. */
export type RunGate = {
  /** After saying no, it announces the session when there is reason to ask again. */
  admits(session: SessionState, request: RequestRecord): boolean;
  /** What the hub has to tell the agent ahead of a message. */
  prefaceFor(session: SessionState): string | null;
};

/** Hands requests to a worker: one run at a time, each stored as sent before it leaves. */
export class Sender {
  constructor(
    private readonly options: { sessions: Sessions; requests: Requests; log: Log; gate: RunGate; budgets: Budgets },
  ) {}

  /** Sends whatever the worker can take now. Throws, with nothing lost, if the disk refuses. */
  sendDue(to: Recipient): void {
    const { session, connection } = to;
    for (const request of session.requests) {
      if (request.state === 'sent' && !connection.carried.has(request.requestId)) this.#resend(to, request);
    }
    for (const request of waitingRequests(session.requests)) {
      if (request.state !== 'queued') continue;
      if (isFree(session) && !this.options.gate.admits(session, request)) return;
      if (isFree(session)) this.#begin(to, request);
      else if (request.delivery === 'steer' && canSteer(to)) this.#steer(to, request);
      else return;
    }
  }

  /** The worker is known not to have it: its journal has been replayed, or it has said so. */
  #resend(to: Recipient, request: RequestRecord): void {
    const { requests } = this.options;
    const { session, worker } = to;
    if (request.isJournalled && !worker.capabilities.includes(EVENT_JOURNAL)) {
      requests.update(session, request, lost('another kind of worker has taken over the session', requests.now()));
    } else this.#transmit(to, request);
  }

  #begin(to: Recipient, queued: RequestRecord): void {
    const { sessions, requests, log } = this.options;
    const { session, worker } = to;
    const cannotCompact = queued.operation === 'compact' && !worker.capabilities.includes('context-compact');
    const message = cannotCompact
      ? 'The conversation was not compacted, because this worker cannot do that.'
      : this.options.budgets.obstacle(session, worker);
    if (message !== null) {
      sessions.append(session, { kind: 'notice', code: 'refused', message });
      requests.update(session, queued, { ...rejected(message, requests.now()), preview: null });
      return;
    }
    const entry = log.prepare(session.key, requests.inputEntry(session, queued));
    const request = { ...sentTo(to, queued), preview: null, firstCursor: log.cursor };
    requests.commit(session, [request], { writes: [entry] });
    this.#transmit(to, request, { confirmsStored: true });
  }

  #steer(to: Recipient, queued: RequestRecord): void {
    const request = { ...sentTo(to, queued), runId: to.session.live.activeRunId };
    this.options.requests.commit(to.session, [request]);
    this.#transmit(to, request);
  }

  #transmit({ session, connection, worker }: Recipient, request: RequestRecord, { confirmsStored = false } = {}): void {
    const { requests } = this.options;
    const { requestId: request_id, operation } = request;
    const { content, options } = requests.inputOf(session, request);
    connection.carried.add(request_id);
    try {
      // The commit before this was synced, and took every earlier event along.
      if (confirmsStored && request.isJournalled) connection.send('signal', storedSignal(session));
      if (request.isRecalled) {
        connection.send('signal', { operation: 'unsteer', request_id } satisfies UnsteerSignal);
        return;
      }
      if (isSteering(request)) {
        const steer: SteerSignal = {
          operation: 'steer',
          run_id: request.runId ?? '',
          request_id,
          content: content ?? [],
        };
        connection.send('signal', steer);
        return;
      }
      const chosen = { ...session.record.modelOptions, ...options?.model };
      const model = Object.keys(chosen).length > 0 ? chosen : options?.model;
      // Every approval is decided in the hub, so the worker itself always asks.
      const isConfined = (request.confirmMode ?? session.record.confirmMode) === 'auto';
      const confirmation = {
        mode: 'ask',
        ...(worker.capabilities.includes(AGENT_CONFINEMENT) && { confined: isConfined }),
      };
      const preface = content && this.options.gate.prefaceFor(session);
      const told = preface ? [textPart(preface), ...content] : content;
      this.options.budgets.beforeRun(session);
      connection.send('payload', {
        operation,
        request_id,
        content: told,
        options: { ...options, model, confirmation },
      });
    } catch {
      requests.update(session, request, inDoubt(requests.now()));
    }
  }
}

function isFree({ record, live, requests }: SessionState): boolean {
  if (isAlive(record.process) && record.process.outdated) return false;
  return live.activeRunId === null && !requests.some(isInFlight);
}

function canSteer({ session, worker }: Recipient): boolean {
  const isCompacting = session.requests.some(({ state, operation }) => state === 'admitted' && operation === 'compact');
  return session.live.activeRunId !== null && !isCompacting && worker.capabilities.includes(STEERING);
}

function sentTo({ session, worker }: Recipient, request: RequestRecord): RequestRecord {
  const isJournalled = worker.capabilities.includes(EVENT_JOURNAL);
  return { ...request, state: 'sent', sentAt: Date.now(), workerId: session.progress.workerId, isJournalled };
}

function storedSignal({ progress }: SessionState): StoredSignal {
  return { operation: 'stored', worker_id: progress.workerId, sequence: progress.sequence };
}
