import type { InputPart, RunOptions } from '../../protocol/content.ts';
import type { PromptOutcome, RequestDelivery } from '../../protocol/requests.ts';
import type { SessionSpec } from '../../protocol/session.ts';
import { byteLength } from '../../protocol/text.ts';
import { errorCode, type HubClient } from './core.ts';
import { CANCEL_WAIT_MS, type Following, follow } from './follow.ts';

const SEND_ATTEMPTS = 5;
/** Room for what tRPC wraps around a call's input. */
const ENVELOPE_BYTES = 256;

export type Prompt = Following & {
  /** The session. Its worker is started if it is not running. */
  id: string;
  text?: string;
  content?: InputPart[];
  options?: RunOptions;
  delivery?: RequestDelivery;
  /** Creates the session with this spec unless it exists. */
  create?: SessionSpec;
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

async function prepare(client: HubClient, { id, create, text, content, options }: Prompt): Promise<void> {
  // The hub answers an oversized message by closing the socket, and would do so again at every attempt.
  const { maxMessageBytes } = (await client.hub.info.query()).limits;
  if (byteLength(JSON.stringify({ id, text, content, options })) + ENVELOPE_BYTES > maxMessageBytes) {
    throw new Error(`the prompt does not fit the hub's limits.maxMessageBytes, which is ${maxMessageBytes}`);
  }
  if (create) await client.session.create.mutate({ id, spec: create }).catch(unlessConflict);
}

/** Queues a prompt without waiting for its run. If the link drops it asks again, which the hub takes only once. */
export async function submit(client: HubClient, request: Prompt): Promise<{ requestId: string }> {
  const { id, text, content, options, delivery, signal } = request;
  signal?.throwIfAborted();
  await unlessAborted(prepare(client, request), signal);
  signal?.throwIfAborted();
  const message = { id, text, content, options, delivery, requestId: crypto.randomUUID() };
  for (let attempt = 1; ; attempt++) {
    try {
      return await unlessAborted(client.session.send.mutate(message), signal, CANCEL_WAIT_MS);
    } catch (error) {
      if (errorCode(error) || signal?.aborted) throw error;
      if (attempt === SEND_ATTEMPTS) {
        throw new Error('the link to the hub keeps dropping; the prompt may or may not run', { cause: error });
      }
    }
  }
}

export async function prompt(client: HubClient, request: Prompt): Promise<PromptOutcome> {
  const { requestId } = await submit(client, request);
  return follow(client, { ...request, requestId, withdrawIfUnstartable: true });
}
