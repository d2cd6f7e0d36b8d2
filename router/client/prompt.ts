import type { InputPart, RunOptions } from '../../protocol/content.ts';
import type { PromptOutcome, RequestDelivery } from '../../protocol/requests.ts';
import type { SessionSpec } from '../../protocol/session.ts';
import { byteLength } from '../../protocol/text.ts';
import { unlessAborted } from './abort.ts';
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
  /** The sender's own id for the request. The hub takes each id once. */
  requestId?: string;
  /** Creates the session with this spec unless it exists. */
  create?: SessionSpec;
};

function unlessConflict(error: unknown): void {
  if (errorCode(error) !== 'CONFLICT') throw error;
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
  const { id, text, content, options, delivery, signal, requestId = crypto.randomUUID() } = request;
  signal?.throwIfAborted();
  await unlessAborted(prepare(client, request), signal);
  signal?.throwIfAborted();
  const message = { id, text, content, options, delivery, requestId };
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
