import { APIError, OpenAI } from 'openai';
import { _iterSSEMessages } from 'openai/core/streaming';
import type { ModelDelta } from '../../../protocol/extensions.ts';
import { asObject, type JsonObject, parseJson } from '../../../protocol/json.ts';
import { errorMessage } from '../../../protocol/text.ts';
import type { Response as ModelResponse } from '../state/snapshot.ts';
import type { Endpoint } from './endpoint.ts';
import { httpFailure, ModelError, streamFailure, withUpstream } from './failure.ts';
import { ResponseReader } from './response-reader.ts';

const MAX_STREAM_BYTES = 128 * 1024 * 1024;
const MAX_ERROR_BYTES = 1024 * 1024;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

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

/** One try at one completion. Throws `ModelError`, or the reason of `signal`. */
export async function requestCompletion(options: {
  endpoint: Endpoint;
  body: JsonObject;
  toolNames: string[];
  signal: AbortSignal;
  onDelta(delta: ModelDelta): void;
  redact(text: string): string;
}): Promise<ModelResponse> {
  const { name, url, headers, settings } = options.endpoint;
  const { stall_timeout_ms } = settings.endpoint;
  const attempt = new AbortController();
  const signal = AbortSignal.any([options.signal, attempt.signal]);
  const stall = setTimeout(
    () => attempt.abort(new ModelError('transient', `Provider "${name}" sent nothing for ${stall_timeout_ms} ms.`)),
    stall_timeout_ms,
  );

  const client = new OpenAI({
    apiKey: 'unused',
    baseURL: url.origin,
    maxRetries: 0,
    timeout: 2 ** 31 - 1,
    logLevel: 'off',
    // Our headers replace the client's, which would pass OPENAI_* variables on to any provider. A redirect would
    // carry a custom key header to another host.
    fetch: async (_, init) => {
      const direct = LOOPBACK.test(url.hostname) && { proxy: false };
      const request = { method: 'POST', body: init?.body, headers, signal, redirect: 'manual', timeout: false };
      const response = await fetch(url, { ...request, ...direct } as RequestInit);
      const limit = response.ok ? MAX_STREAM_BYTES : MAX_ERROR_BYTES;
      return metered(response, (total) => {
        stall.refresh();
        if (total > limit) attempt.abort(new ModelError('final', `Provider "${name}" sent over ${limit} bytes.`));
      });
    },
  });

  try {
    const response = await client.post(url.href, { body: options.body, signal }).asResponse();
    if (response.status === 204 || /json|html/.test(response.headers.get('content-type') ?? '')) {
      const { error } = asObject(parseJson(await response.text()));
      if (error) throw streamFailure(error, options.redact);
      throw new ModelError('final', `Provider "${name}" did not answer with an event stream. Check the base URL.`);
    }
    const reader = new ResponseReader(options.toolNames, options.redact);
    for await (const { event, data } of _iterSSEMessages(response, attempt)) {
      if (data.trim() === '[DONE]') return reader.finish();
      const chunk = asObject(parseJson(data));
      options.onDelta(reader.add(event === 'error' && !chunk.error ? { error: chunk.message ?? data } : chunk));
    }
    throw new ModelError('transient', `The stream from provider "${name}" was cut off.`);
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof ModelError) throw error;
    if (error instanceof APIError && error.status) {
      const detail = options.redact(withUpstream(error.message.replace(/^\d+ /, ''), error.error));
      throw httpFailure(name, { url, status: error.status, headers: error.headers, detail, code: error.code });
    }
    const cause = error instanceof Error && error.cause ? error.cause : error;
    throw new ModelError('transient', `The connection to ${url.origin} failed: ${errorMessage(cause)}`);
  } finally {
    clearTimeout(stall);
    attempt.abort();
  }
}
