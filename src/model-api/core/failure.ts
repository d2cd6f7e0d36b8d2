/** What a provider's refusal means. They agree on little but the status, so the words decide the rest. */
import { asArray, asObject, asString, isObject, type JsonObject, parseJson } from '../../../protocol/json.ts';
import type { FailureCause } from '../../../protocol/model-use.ts';
import { clipBytes } from '../../../protocol/text.ts';
import { type Endpoint, keyAdvice, providerTitle } from './endpoint.ts';

/**
 * `transient` may pass by itself. `too-long`: the conversation exceeds the model's window. `refused`: the provider
 * will not take something else in this request.
 */
export type FailureKind = 'transient' | 'too-long' | 'refused' | 'final';

export type FailureFacts = {
  /** What a person has to change. */
  fix?: FailureCause;
  keyName?: string;
  retryAfterMs?: number;
  /** The window that a refusal names, in tokens. */
  window?: number;
};

/** A model request that gave no usable response. */
export class ModelError extends Error {
  constructor(
    readonly kind: FailureKind,
    message: string,
    readonly facts: FailureFacts = {},
  ) {
    super(message);
  }
}

/** Gemini and xAI refuse a key with status 400. */
const BAD_KEY = /API key (not valid|expired)|(incorrect|invalid|valid) (x-)?API[ _-]key/i;
const NO_CREDIT = /insufficient[ _](quota|balance|credits?)|credit balance|billing_error|^1113 /i;
/** A status that is otherwise retried needs these words: a 429 that speaks of tokens is a rate limit. */
const OVER_CONTEXT = /exceeds the available context|maximum context length|context size has been exceeded/i;
const TOO_LONG =
  /context[ _](length|window|size|limit)|maximum (context|prompt|number of tokens)|too many tokens|(prompt|input) (is )?too long|token limit|range of input length|prompt exceeds max|reduce the length of the messages/i;
const WINDOW =
  /(?:maximum (?:context|prompt) length (?:is|of)|tokens? >|tokens allowed \(|context size \(|configured limit of|token limit:|context limit: \d+ \+ \d+ >|input length should be \[1,) ?(\d{4,})/i;
const ABOUT_ATTACHMENT = /\bimages?\b|image_url|\bvision\b|multi-?modal|\bpdf\b/i;
const NO_SUCH_MODEL =
  /model_not_found|not_found_error model:|(invalid|unknown|unsupported|no such|not a valid) model|\bmodels?\b.{0,160}(not (be )?found|not exist|no longer|deprecated|decommissioned|retired|shut down)|No endpoints found|does not support tools|supported API model names/i;

/** The status that an error inside a stream would have had, by its code or type. */
const STATUS_BY_NAME: [RegExp, number][] = [
  [/rate_limit|too_many_requests|resource_exhausted/i, 429],
  [/overloaded|server_error|api_error|unavailable|timeout|internal/i, 503],
  [/authentication|permission/i, 401],
  [/not_found/i, 404],
  [/invalid|image/i, 400],
];

/** Gemini wraps its error in a list, and some servers have no `error` around theirs. */
function errorIn(body: unknown): JsonObject {
  const outer = Array.isArray(body) ? body[0] : body;
  const error = asObject(outer).error ?? outer;
  if (!isObject(error)) return { message: error };
  // These are read as words and numbers.
  const nested = ['code', 'type', 'status', 'status_code', 'n_ctx'].filter((name) => typeof error[name] === 'object');
  return { ...error, ...Object.fromEntries(nested.map((name) => [name, undefined])) };
}

/** OpenRouter's own message is only "Provider returned error", and the reason is beside it. */
function wordsOf(error: JsonObject): string {
  const own = asString(error.message) || asString(error.detail) || JSON.stringify(error.message ?? error);
  return [own, asString(asObject(error.metadata).raw)].filter(Boolean).join(': ');
}

function retryAfterMs(headers: Headers | undefined, error: JsonObject, words: string): number {
  const header = headers?.get('retry-after') ?? '';
  const inBody = asArray(error.details).map(
    (detail) => Number.parseFloat(asString(asObject(detail).retryDelay)) * 1000,
  );
  const [, amount, unit] = /(?:try again|retry) in (\d+(?:\.\d+)?) ?(ms|s)/i.exec(words) ?? [];
  const hints = [
    Number(headers?.get('retry-after-ms')),
    /^\d+(\.\d+)?$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now(),
    ...inBody,
    Number(amount) * (unit === 'ms' ? 1 : 1000),
  ];
  return Math.ceil(hints.find((wait) => wait > 0) ?? 0);
}

/** What a provider said, as part of one of our sentences. */
function quoted(words: string): string {
  return clipBytes(words.replace(/\s+/g, ' ').trim(), 600).replace(/\.$/, '');
}

type Refusal = { status: number; error: JsonObject; words: string; said: string; headers?: Headers };

function classify(endpoint: Endpoint, { status, error, words, said, headers }: Refusal): ModelError {
  const text = [error.code ?? error.type, words.slice(0, 4096)].join(' ');
  const isBusy = status === 408 || status === 429 || status >= 500;
  if (status === 402 || NO_CREDIT.test(text)) return new ModelError('final', said);
  if (status === 401 || status === 403 || (!isBusy && BAD_KEY.test(text))) {
    // A moderator's 403 says nothing against the key.
    if (/flagged|moderation/i.test(text)) return new ModelError('final', said);
    const fix = status === 403 && /access to (the )?model|model_not_found/i.test(text) ? 'model' : 'key';
    if (fix === 'model') return new ModelError('final', `${said} Choose another model.`, { fix });
    return new ModelError('final', `${said} ${keyAdvice(endpoint)}`, { fix, keyName: endpoint.keyName ?? undefined });
  }
  if (status === 413 || (isBusy ? status >= 500 && OVER_CONTEXT.test(text) : TOO_LONG.test(text))) {
    const window = Number(error.n_ctx ?? WINDOW.exec(words)?.[1]) || undefined;
    return new ModelError('too-long', said, { window });
  }
  // llama.cpp and Ollama refuse an image with 500, and OpenRouter with 404.
  if ((status === 404 || status === 500) && ABOUT_ATTACHMENT.test(text) && /support|missing|decode/i.test(text)) {
    return new ModelError('refused', said);
  }
  if (isBusy) {
    if (headers?.get('x-should-retry') === 'false') return new ModelError('final', said);
    return new ModelError('transient', said, { retryAfterMs: retryAfterMs(headers, error, words) });
  }
  if (NO_SUCH_MODEL.test(text)) return new ModelError('final', `${said} Check the model's name.`, { fix: 'model' });
  if (status === 404 || status === 405 || (status >= 300 && status < 400)) {
    const { origin, pathname } = endpoint.url;
    const advice = `Check the base URL, which often ends in /v1, and the protocol (chat-completions, responses or anthropic); the request went to ${origin}${pathname}`;
    return new ModelError('final', `${said} ${advice}`, { fix: 'address' });
  }
  return new ModelError([400, 415, 422].includes(status) ? 'refused' : 'final', said);
}

/** Keys go before the words are shortened, which could halve one. */
export type Redact = (text: string) => string;

export function httpFailure(endpoint: Endpoint, response: Response, body: string, redact: Redact): ModelError {
  const { status, headers } = response;
  const error = errorIn(parseJson(body) ?? (body.trim() || 'no reason given'));
  const words = redact(wordsOf(error));
  const wantsResponses = endpoint.api === 'chat-completions' && /v1\/responses|responses api/i.test(words);
  const advice = wantsResponses
    ? ' This address is spoken to in chat completions: set api, or --api, to responses.'
    : '';
  const said = `${providerTitle(endpoint)} answered HTTP ${status}: ${quoted(words)}.${advice}`;
  return classify(endpoint, { status, error, words, said, headers });
}

/** An error inside a reply that began with status 200 counts as the status that it names. */
export function streamFailure(endpoint: Endpoint, given: unknown, redact: Redact): ModelError {
  const error = errorIn(given);
  const words = redact(wordsOf(error));
  const numbered = [error.code, error.status, error.status_code].map(Number).find((code) => code >= 400 && code < 600);
  const names = [error.code, error.type, error.status].join(' ');
  const named = STATUS_BY_NAME.find(([pattern]) => pattern.test(names))?.[1];
  const status = numbered ?? named ?? (/overloaded|try again/i.test(words) ? 503 : 200);
  return classify(endpoint, { status, error, words, said: `The provider reported an error: ${quoted(words)}.` });
}
