import type { InputPart, RunOptions } from '../../protocol/content.ts';
import type { Entry } from '../../protocol/entries.ts';
import { readText } from '../../protocol/read-events.ts';
import type { SessionSpec } from '../../protocol/session.ts';
import { byteLength } from '../../protocol/text.ts';
import type { AnswerSource } from '../../protocol/worker-data.ts';
import { type ApprovalHandler, Approver } from './approver.ts';
import { errorCode, type HubClient } from './core.ts';
import { type PromptOutcome, RunTracker } from './run-tracker.ts';

/** How long a cancelled prompt waits to hear that its run has ended. */
const CANCEL_WAIT_MS = 5000;
/** Room for what tRPC wraps around a call's input. */
const ENVELOPE_BYTES = 128;

export type Prompt = {
  /** The session. Its worker is started if it is not running. */
  id: string;
  text?: string;
  content?: InputPart[];
  options?: RunOptions;
  /** Creates the session with this spec unless it exists. */
  create?: SessionSpec;
  /** Decides the run's approvals, its subagents' included. Without it they wait for someone else. */
  onApproval?: ApprovalHandler;
  /** Gets each of the run's log entries, in order and once. */
  onEntry?: (entry: Entry) => void;
  /** Cancels the run. Before the prompt is sent, it rejects with the signal's reason instead. */
  signal?: AbortSignal;
};

function unlessConflict(error: unknown): void {
  if (errorCode(error) !== 'CONFLICT') throw error;
}

/** Calls wait for as long as the hub is away, so only this lets a signal end them. */
function unlessAborted<Value>(work: Promise<Value>, signal: AbortSignal | undefined, graceMs = 0): Promise<Value> {
  return new Promise((resolve, reject) => {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const onAbort = (): void => {
      timer = setTimeout(() => reject(signal?.reason), graceMs);
    };
    if (signal?.aborted) onAbort();
    else signal?.addEventListener('abort', onAbort);
    work.then(resolve, reject).finally(() => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', onAbort);
    });
  });
}

/** Makes sure that the session has a worker, and returns the cursor at which its log ends. */
async function prepare(client: HubClient, { id, create, text, content, options }: Prompt): Promise<number> {
  // The hub answers an oversized message by closing the socket, which would leave the prompt's fate in doubt.
  const { maxMessageBytes } = (await client.hub.info.query()).limits;
  if (byteLength(JSON.stringify({ id, text, content, options })) + ENVELOPE_BYTES > maxMessageBytes) {
    throw new Error(`the prompt does not fit the hub's limits.maxMessageBytes, which is ${maxMessageBytes}`);
  }
  if (create) await client.session.create.mutate({ id, spec: create }).catch(unlessConflict);
  const { connected, process: worker } = await client.session.get.query({ id });
  if (!connected && worker?.exitedAt !== null) await client.session.start.mutate({ id }).catch(unlessConflict);
  return (await client.session.events.query({ id, limit: 1 })).latest;
}

/** Sends a prompt without waiting for its run, whose entries all come after `cursor`. It is never sent twice. */
export async function submit(client: HubClient, request: Prompt): Promise<{ requestId: string; cursor: number }> {
  const { id, text, content, options, signal } = request;
  signal?.throwIfAborted();
  const cursor = await unlessAborted(prepare(client, request), signal);
  signal?.throwIfAborted();
  const sending = client.session.send.mutate({ id, text, content, options }).catch(async (error: Error) => {
    if (!errorCode(error))
      throw new Error('the link to the hub dropped; the prompt may or may not run', { cause: error });
    // That the worker is not connected says less than why it is not.
    if (errorCode(error) !== 'PRECONDITION_FAILED') throw error;
    const { process: worker } = await client.session.get.query({ id });
    if (!worker?.error) throw error;
    throw new Error([worker.error, worker.output ?? ''].join('\n').trimEnd(), { cause: error });
  });
  return { ...(await unlessAborted(sending, signal, CANCEL_WAIT_MS)), cursor };
}

/** Resolves when the tracked run has ended. A callback that throws cancels the run, and then rejects this. */
function follow(client: HubClient, request: Prompt, run: RunTracker, cursor: number): Promise<void> {
  const { id, onApproval, onEntry, signal } = request;
  return new Promise((resolve, reject) => {
    let failure: { error: unknown } | undefined;
    let giveUp: ReturnType<typeof setTimeout> | undefined;
    let cancelSent = false;

    const finish = (why = ''): void => {
      run.end('unknown', why);
      clearTimeout(giveUp);
      signal?.removeEventListener('abort', cancel);
      entries.unsubscribe();
      approvals?.unsubscribe();
      approver?.update([]);
      if (failure) reject(failure.error);
      else resolve();
    };
    // A prompt that waits behind another run cannot be taken back; it can only be cancelled once it begins.
    const cancel = (): void => {
      giveUp ??= setTimeout(
        finish,
        CANCEL_WAIT_MS,
        'the run did not end in time after being cancelled; it may still run',
      );
      if (cancelSent || !run.outcome.runId) return;
      cancelSent = true;
      client.session.cancel.mutate({ id, runId: run.outcome.runId }).catch(() => {});
    };
    const fail = (error: unknown): void => {
      failure ??= { error };
      if (run.phase !== 'ended') cancel();
    };
    const onLost = (error: unknown): void => {
      if (errorCode(error) !== 'NOT_FOUND') failure ??= { error };
      finish('the session was deleted');
    };

    const approver =
      onApproval &&
      new Approver({
        client,
        handler: onApproval,
        isOurs: ({ sessionId, runId, family }) =>
          run.phase === 'running' && !giveUp && (sessionId === id ? runId === run.outcome.runId : family.includes(id)),
        onError: fail,
      });
    const approvals =
      approver &&
      client.approval.onChange.subscribe(undefined, { onData: (open) => approver.update(open), onError: onLost });
    const entries = client.session.onEvents.subscribe(
      { id, lastEventId: cursor },
      {
        onData({ data }) {
          for (const entry of data.entries) {
            try {
              if (run.add(entry) && !failure) onEntry?.(entry);
            } catch (error) {
              fail(error);
            }
          }
          if (run.phase === 'ended') finish();
          else if (giveUp) cancel();
          else approver?.update();
        },
        onError: onLost,
        onComplete: () => finish('the session was deleted, or this connection was closed'),
      },
    );
    if (signal?.aborted) cancel();
    else signal?.addEventListener('abort', cancel);
  });
}

export async function prompt(client: HubClient, request: Prompt): Promise<PromptOutcome> {
  const { requestId, cursor } = await submit(client, request);
  const run = new RunTracker(requestId);
  await follow(client, request, run, cursor);
  if (!run.outcome.truncated) return run.outcome;
  const whole = client.session.answer.query({ id: request.id, source: run.answerSource as AnswerSource });
  return unlessAborted(whole, request.signal).then(
    (content) => ({ ...run.outcome, answer: readText(content), truncated: false }),
    () => run.outcome,
  );
}
