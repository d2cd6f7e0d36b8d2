import { asObject, asString } from '../../../protocol/json.ts';
import { clipBytes } from '../../../protocol/text.ts';

/** A model request that gave no usable response. */
export class ModelError extends Error {
  /** `transient` may pass by itself. `refused` means that the provider will not take this conversation as it is. */
  readonly kind: 'transient' | 'refused' | 'final';
  readonly retryAfterMs: number;

  constructor(kind: ModelError['kind'], message: string, retryAfterMs = 0) {
    super(message);
    this.kind = kind;
    this.retryAfterMs = retryAfterMs;
  }
}

/** Gemini and xAI refuse a key with status 400. */
const BAD_KEY = /API key not valid|(incorrect|invalid) API key/i;
/** A status that is otherwise retried needs these words: a 429 that speaks of tokens is a rate limit. */
const OVER_CONTEXT = /exceeds the available context|maximum context length/i;
const TOO_LONG =
  /context[ _](length|window|size|limit)|maximum (context|prompt|number of tokens)|too many tokens|(prompt|input) is too long|token limit/i;
const TOO_LONG_ADVICE =
  'The conversation is too long for this model: compact it and continue, or set worker.auto_compact_threshold.';

function retryAfterMs(headers: Headers | undefined): number {
  const value = headers?.get('retry-after') ?? '';
  const wait = /^\d+(\.\d+)?$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now();
  return wait > 0 ? Math.ceil(wait) : 0;
}

/** What a provider said, as part of one of our sentences. */
function quoted(detail: string): string {
  return clipBytes(detail.replace(/\s+/g, ' ').trim(), 600).replace(/\.$/, '');
}

/** OpenRouter's own message is only "Provider returned error", and the reason is beside it. */
export function withUpstream(message: string, error: unknown): string {
  return [message, asString(asObject(asObject(error).metadata).raw)].filter(Boolean).join(': ');
}

export function httpFailure(
  provider: string,
  reply: { url: URL; status: number; headers: Headers | undefined; detail: string; code: unknown },
): ModelError {
  const { url, status, detail, code } = reply;
  const said = `Provider "${provider}" answered HTTP ${status}: ${quoted(detail)}.`;
  if (status === 408 || status === 429 || (status >= 500 && !OVER_CONTEXT.test(detail))) {
    if (reply.headers?.get('x-should-retry') === 'false') return new ModelError('final', said);
    return new ModelError('transient', said, retryAfterMs(reply.headers));
  }
  if (status === 401 || status === 403 || BAD_KEY.test(detail)) {
    const where = `the API key (providers.${provider}.endpoint.auth.api_key, or the variable it names, such as MODEL_API_KEY)`;
    return new ModelError('final', `${said} Check ${where}, then restart the worker.`);
  }
  if (status === 413 || TOO_LONG.test(`${asString(code)} ${detail}`)) {
    return new ModelError('refused', `${said} ${TOO_LONG_ADVICE}`);
  }
  if (status === 404 || status < 400) {
    const advice = `Check the base URL and the model name; the request went to ${url.origin}${url.pathname}`;
    return new ModelError('final', `${said} ${advice}`);
  }
  return new ModelError(status === 400 || status === 422 ? 'refused' : 'final', said);
}

/** For an error inside a reply that began with status 200. Keys go before it is shortened, which could halve one. */
export function streamFailure(error: unknown, redact: (text: string) => string): ModelError {
  const { message, code } = asObject(error);
  const detail = redact(withUpstream(asString(error) || asString(message) || JSON.stringify(error), error));
  const said = `The provider reported an error: ${quoted(detail)}.`;
  return TOO_LONG.test(`${asString(code)} ${detail}`)
    ? new ModelError('refused', `${said} ${TOO_LONG_ADVICE}`)
    : new ModelError('final', said);
}
