import { errorMessage } from '../../../protocol/text.ts';
import { type Endpoint, isLoopback, providerTitle } from './endpoint.ts';
import { httpFailure, ModelError, type Redact } from './failure.ts';

const MAX_REPLY_BYTES = 128 * 1024 * 1024;
const MAX_ERROR_BYTES = 1024 * 1024;
/** It speaks to whoever wrote the call to `fetch`. */
const RUNTIME_ADVICE = / For more information, pass `verbose.*|\. Is the computer able to access the url\?/;

export type Exchange = {
  endpoint: Endpoint;
  url: URL;
  /** Without one, the request is a GET. */
  body?: string;
  signal: AbortSignal;
  redact: Redact;
};

/** Passes a body through, calling `onBytes` with the running total. */
function metered(response: Response, onBytes: (total: number) => void): Response {
  let total = 0;
  const meter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      total += chunk.length;
      onBytes(total);
      controller.enqueue(chunk);
    },
  });
  return new Response(response.body?.pipeThrough(meter), { status: response.status, headers: response.headers });
}

/** One request, whose successful response `read` consumes. Throws `ModelError`, or the reason of `signal`. */
export async function exchange<Result>(
  { endpoint, url, body, redact, ...options }: Exchange,
  read: (response: Response) => Promise<Result>,
): Promise<Result> {
  const title = providerTitle(endpoint);
  const { stall_timeout_ms } = endpoint.settings.endpoint;
  const attempt = new AbortController();
  const signal = AbortSignal.any([options.signal, attempt.signal]);
  const stall = setTimeout(
    () => attempt.abort(new ModelError('transient', `${title} sent nothing for ${stall_timeout_ms} ms.`)),
    stall_timeout_ms,
  );
  const headers = new Headers(endpoint.headers);
  if (body === undefined) headers.set('accept', 'application/json');
  let isAnswered = false;
  try {
    // A redirect would carry a custom key header to another host.
    const request = { method: body === undefined ? 'GET' : 'POST', body, headers, signal, redirect: 'manual' };
    const direct = isLoopback(url) && { proxy: false };
    const raw = await fetch(url, { ...request, ...direct, timeout: false } as RequestInit);
    isAnswered = true;
    const limit = raw.ok ? MAX_REPLY_BYTES : MAX_ERROR_BYTES;
    const response = metered(raw, (total) => {
      stall.refresh();
      if (total > limit) attempt.abort(new ModelError('final', `${title} sent over ${limit} bytes.`));
    });
    if (!response.ok) throw httpFailure({ ...endpoint, url }, response, await response.text(), redact);
    return await read(response);
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof ModelError) throw error;
    const why = errorMessage(error).replace(RUNTIME_ADVICE, '');
    // Whoever closes a connection was there to take it.
    const isReached = isAnswered || why.includes('ECONNRESET');
    const message = `The connection to ${url.origin} failed: ${redact(why)}`;
    throw new ModelError('transient', message, isReached ? {} : { fix: 'address' });
  } finally {
    clearTimeout(stall);
    attempt.abort();
  }
}
