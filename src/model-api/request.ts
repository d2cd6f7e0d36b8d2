import { createParser, type EventSourceMessage } from 'eventsource-parser';
import type { ModelDelta } from '../../protocol/extensions.ts';
import { asArray, asObject, isObject, type JsonObject, parseJson } from '../../protocol/json.ts';
import type { ModelApiName } from '../../protocol/model-use.ts';
import { anthropic } from './apis/anthropic.ts';
import { chatCompletions } from './apis/chat-completions.ts';
import { responses } from './apis/responses.ts';
import { type ModelApi, type Reply, type ReplyReader, StreamError } from './core/api.ts';
import { PatchError } from './core/compatibility.ts';
import { type Endpoint, providerTitle } from './core/endpoint.ts';
import { ModelError, type Redact, streamFailure } from './core/failure.ts';
import { exchange } from './core/http.ts';

export const APIS: Record<ModelApiName, ModelApi> = { 'chat-completions': chatCompletions, responses, anthropic };

export type ReplyRequest = {
  endpoint: Endpoint;
  body: JsonObject;
  toolNames: string[];
  signal: AbortSignal;
  onDelta(delta: ModelDelta): void;
  redact: Redact;
};

async function* eventsOf(response: Response): AsyncGenerator<EventSourceMessage> {
  const events: EventSourceMessage[] = [];
  const parser = createParser({ onEvent: (event) => events.push(event) });
  for await (const text of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
    parser.feed(text);
    yield* events.splice(0);
  }
  // Some servers close without the blank line that ends their last event.
  parser.feed('\n\n');
  yield* events;
}

async function readStream(response: Response, reader: ReplyReader, request: ReplyRequest): Promise<Reply> {
  for await (const { event, data } of eventsOf(response)) {
    if (data.trim() === '[DONE]') return reader.finish();
    const parsed = parseJson(data);
    if (event === 'error') throw new StreamError(parsed ?? data);
    request.onDelta(reader.add(asObject(parsed)));
    if (reader.isOver) return reader.finish();
  }
  if (reader.hasEnding) return reader.finish();
  throw new ModelError('transient', `The stream from provider "${request.endpoint.name}" was cut off.`);
}

/** A server that ignores `stream` gives the whole reply at once. */
async function readWhole(response: Response, reader: ReplyReader, { endpoint }: ReplyRequest): Promise<Reply> {
  const whole = parseJson(await response.text());
  const [first] = Array.isArray(whole) ? asArray(whole) : [whole];
  if (asObject(first).error) throw new StreamError(first);
  if (isObject(whole)) reader.add(whole);
  if (reader.hasEnding) return reader.finish();
  const message = `${providerTitle(endpoint)} did not answer with an event stream. Check the base URL.`;
  throw new ModelError('final', message, { fix: 'address' });
}

/** One try at one reply. Throws `ModelError`, or the reason of `signal`. */
export function requestReply(request: ReplyRequest): Promise<Reply> {
  const { endpoint, signal, redact } = request;
  const reader = APIS[endpoint.api].reader(request.toolNames, endpoint);
  const body = JSON.stringify(request.body);
  return exchange({ endpoint, url: endpoint.url, body, signal, redact }, async (response) => {
    const isWhole = response.status === 204 || /json|html/.test(response.headers.get('content-type') ?? '');
    try {
      return await (isWhole ? readWhole : readStream)(response, reader, request);
    } catch (error) {
      if (error instanceof PatchError) throw new ModelError('final', error.message);
      throw error instanceof StreamError ? streamFailure(endpoint, error.given, redact) : error;
    }
  });
}
