import type { Approval } from '../../protocol/approvals.ts';
import type { Entry } from '../../protocol/entries.ts';
import { isSteering, type PromptOutcome, type RequestUpdate, type RequestView } from '../../protocol/requests.ts';
import { errorMessage } from '../../protocol/text.ts';
import { type ApprovalHandler, Approver } from './approver.ts';
import { errorCode, type HubClient } from './core.ts';
import { projectCommandOf } from './project-commands.ts';

/** How long a cancelled prompt waits to hear that its run has ended. */
export const CANCEL_WAIT_MS = 5000;

export type Following = {
  /** Decides the run's approvals, its subagents' and its checkout's setup included. Without it they wait for someone else. */
  onApproval?: ApprovalHandler;
  /** Gets each of the run's log entries, in order and once. */
  onEntry?: (entry: Entry) => void;
  /** Gets the request's state, and any hold on the queue, now and as they change. */
  onRequest?: (state: Pick<RequestUpdate, 'request' | 'hold'>) => void;
  /** Withdraws the request, or cancels its run. Before a prompt is queued, it rejects with the signal's reason. */
  signal?: AbortSignal;
};

export type Followed = Following & {
  id: string;
  requestId: string;
  /** When no worker can be started, the request is taken back, so that trying again does not run it twice. */
  withdrawIfUnstartable?: boolean;
  /** Stops following and leaves the request as it is. The outcome is then `unknown`, with the signal's reason. */
  leave?: AbortSignal;
};

/**
 * Resolves when the hub says that the request has ended, and rejects if its worker cannot be started. A callback that
 * throws cancels the run, and then rejects this.
 */
export function follow(client: HubClient, followed: Followed): Promise<PromptOutcome> {
  const { id, requestId, onApproval, onEntry, onRequest, signal, leave } = followed;
  return new Promise((resolve, reject) => {
    let request: RequestView | undefined;
    let failure: { error: unknown } | undefined;
    let giveUp: ReturnType<typeof setTimeout> | undefined;
    /** The state in which the hub was last asked to take the request back. */
    let cancelledIn: RequestView['state'] | undefined;

    const finish = (outcome: PromptOutcome): void => {
      // First, since unsubscribing reports a completion of its own.
      if (failure) reject(failure.error);
      else resolve(outcome);
      clearTimeout(giveUp);
      signal?.removeEventListener('abort', cancel);
      leave?.removeEventListener('abort', onLeave);
      updates.unsubscribe();
      approvals?.unsubscribe();
      approver?.update([]);
    };
    const abandon = (error: string): void => {
      const runId = request?.runId ?? null;
      finish({
        status: 'unknown',
        answer: '',
        truncated: false,
        error,
        requestId,
        runId,
        tokens: null,
        cost: { usd: null, partial: true },
      });
    };
    const onLeave = (): void => abandon(errorMessage(leave?.reason));
    // Either call may come too late, and the next update then says what to try instead.
    const cancel = (): void => {
      const late = 'the run did not end in time after being cancelled; it may still run';
      giveUp ??= setTimeout(abandon, CANCEL_WAIT_MS, late);
      if (!request || request.state === cancelledIn) return;
      cancelledIn = request.state;
      if (request.state === 'queued' || isSteering(request))
        client.session.withdraw.mutate({ id, requestId }).catch(() => {});
      else if (request.runId) client.session.cancel.mutate({ id, runId: request.runId }).catch(() => {});
    };
    const fail = (error: unknown): void => {
      failure ??= { error };
      cancel();
    };
    const onLost = (error: unknown): void => {
      // Without a first update, it is the request that does not exist.
      if (errorCode(error) !== 'NOT_FOUND' || !request) failure ??= { error };
      abandon('the session was deleted');
    };
    const take = ({ entries, outcome, ...state }: RequestUpdate): void => {
      request = state.request;
      try {
        if (!failure) onRequest?.(state);
        if (!failure) for (const entry of entries) onEntry?.(entry);
      } catch (error) {
        failure ??= { error };
      }
      const unstartable = state.hold?.reason === 'failed' && !outcome ? state.hold.message : undefined;
      if (unstartable !== undefined) failure ??= { error: new Error(unstartable) };
      const isTakenBack = followed.withdrawIfUnstartable && request.state === 'queued';
      if (outcome) finish(outcome);
      else if (unstartable !== undefined && !isTakenBack) abandon(unstartable);
      else if (giveUp || failure) cancel();
      else approver?.update();
    };

    const isOurs = (approval: Approval): boolean => {
      const { sessionId, runId, family } = approval;
      if (!request || giveUp) return false;
      // A checkout's setup comes before the run, and holds up every message.
      if (request.state === 'queued') return sessionId === id && projectCommandOf(approval)?.purpose === 'setup';
      return request.state === 'admitted' && (sessionId === id ? runId === request.runId : family.includes(id));
    };

    const approver =
      onApproval &&
      new Approver({
        client,
        handler: onApproval,
        isOurs,
        onError: fail,
      });
    const approvals =
      approver &&
      client.approval.onChange.subscribe(undefined, { onData: (open) => approver.update(open), onError: onLost });
    const updates = client.session.onRequest.subscribe(
      { id, requestId },
      {
        onData: ({ data }) => take(data),
        onError: onLost,
        onComplete: () => abandon('the session was deleted, or this connection was closed'),
      },
    );
    if (leave?.aborted) return onLeave();
    leave?.addEventListener('abort', onLeave);
    if (signal?.aborted) cancel();
    else signal?.addEventListener('abort', cancel);
  });
}
