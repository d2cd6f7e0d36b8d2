/** OpenAI's Responses, without state: nothing is stored with the provider, and reasoning goes back encrypted. */
import type { ModelDelta } from '../../../protocol/extensions.ts';
import { asArray, asObject, asString, type JsonObject } from '../../../protocol/json.ts';
import {
  type AnsweredCall,
  type AssistantMessage,
  type Ending,
  type ModelApi,
  type Part,
  type Reply,
  type ReplyReader,
  StreamError,
} from '../core/api.ts';
import { settleCalls } from './calls.ts';
import { usageOf } from './usage.ts';

const ENDINGS = new Map<string, Ending>([
  ['completed', 'done'],
  ['max_output_tokens', 'cut'],
  ['max_tokens', 'cut'],
  ['content_filter', 'withheld'],
  ['failed', 'failed'],
]);

function inputPart(part: Part): JsonObject {
  if (part.type === 'text') return { type: 'input_text', text: part.text };
  if (part.type === 'image') return { type: 'input_image', image_url: part.url, detail: part.detail ?? 'auto' };
  if (part.url.startsWith('data:')) return { type: 'input_file', filename: 'attachment.pdf', file_data: part.url };
  return { type: 'input_file', file_url: part.url };
}

function callItem({ id, name, input }: AnsweredCall): JsonObject {
  return { type: 'function_call', call_id: id, name, arguments: JSON.stringify(input) };
}

function outputItem({ id, output }: AnsweredCall): JsonObject {
  const [only] = output;
  const isText = output.length === 1 && only?.type === 'text';
  return { type: 'function_call_output', call_id: id, output: isText ? only.text : output.map(inputPart) };
}

function messageItem(text: string, phase?: unknown): JsonObject {
  return { type: 'message', role: 'assistant', content: [{ type: 'output_text', text }], phase };
}

/** A reply's own items keep their order, with a place left for each call. */
function assistantItems({ text, calls, replay }: AssistantMessage): JsonObject[] {
  const callItems = calls.map(callItem);
  const own = replay?.items ? asArray(replay.items).map(asObject) : text ? [messageItem(text)] : [];
  const placed = own.flatMap((item) => (item.type === 'function_call' ? callItems.splice(0, 1) : [item]));
  return [...placed, ...callItems, ...calls.map(outputItem)];
}

function joined(parts: unknown, separator = ''): string {
  return asArray(parts)
    .map((part) => asString(asObject(part).text) || asString(asObject(part).refusal))
    .join(separator);
}

/** An ID would be looked up among stored items, of which there are none. Only servers that do not encrypt need it. */
function itemToReplay(item: JsonObject): JsonObject[] {
  const { type, id, summary = [], content, encrypted_content } = item;
  if (type === 'function_call') return [{ type }];
  if (type === 'message')
    return joined(content).trim() ? [messageItem(joined(content).toWellFormed(), item.phase)] : [];
  if (type !== 'reasoning') return [];
  if (encrypted_content) return [{ type, summary, encrypted_content }];
  return joined(content) ? [{ type, id, summary, content }] : [];
}

class ResponsesReader implements ReplyReader {
  /** Only a finished item holds its encrypted reasoning whole. */
  readonly #finished: JsonObject[] = [];
  readonly #streamed = { text: '', reasoning: '' };
  #response: JsonObject | undefined;

  get hasEnding(): boolean {
    return this.#response !== undefined;
  }

  get isOver(): boolean {
    return this.hasEnding;
  }

  add(event: JsonObject): ModelDelta {
    if (event.type === 'error' || event.error) throw new StreamError(event);
    switch (event.type) {
      case 'response.output_text.delta':
      case 'response.refusal.delta':
        return this.#stream('text', asString(event.delta));
      case 'response.reasoning_summary_text.delta':
      case 'response.reasoning_text.delta':
        return this.#stream('reasoning', asString(event.delta));
      case 'response.reasoning_summary_part.added':
        return this.#stream('reasoning', this.#streamed.reasoning && '\n\n');
      case 'response.output_item.done':
        this.#finished.push(asObject(event.item));
        return {};
      case 'response.completed':
      case 'response.incomplete':
      case 'response.failed':
        this.#response = { status: event.type.slice('response.'.length), ...asObject(event.response) };
        if (this.#response.error) throw new StreamError(this.#response.error);
        return {};
      default:
        if (event.object === 'response') this.#response = event;
        return {};
    }
  }

  finish(): Reply {
    const { status, incomplete_details, usage, model, output } = this.#response ?? {};
    const listed = asArray(output).map(asObject);
    const items = listed.length > this.#finished.length ? listed : this.#finished;
    const ofType = (wanted: string): JsonObject[] => items.filter(({ type }) => type === wanted);
    const texts = ofType('message').map(({ content }) => joined(content));
    const thoughts = ofType('reasoning').map(({ summary, content }) => joined(summary, '\n\n') || joined(content));
    const written = ofType('function_call').map((item) => ({
      id: asString(item.call_id),
      name: asString(item.name),
      text: typeof item.arguments === 'object' ? JSON.stringify(item.arguments) : asString(item.arguments),
    }));
    const replayed = items.flatMap(itemToReplay);
    // Reasoning that nothing follows is refused.
    while (replayed.at(-1)?.type === 'reasoning') replayed.pop();
    const text = texts.filter(Boolean).join('\n\n');
    const isInItems = text !== '' || this.#streamed.text === '';
    const reason = asString(asObject(incomplete_details).reason) || asString(status);
    const { input_tokens, output_tokens, input_tokens_details } = asObject(usage);
    const { cached_tokens: cacheRead, cache_write_tokens: cacheWrite } = asObject(input_tokens_details);
    return {
      text: text || this.#streamed.text,
      reasoning: thoughts.filter(Boolean).join('\n\n') || this.#streamed.reasoning,
      calls: settleCalls(written),
      ending: ENDINGS.get(reason) ?? 'unknown',
      reason,
      usage: usageOf(input_tokens, output_tokens, { cacheRead, cacheWrite }),
      model: asString(model),
      replay: isInItems ? { items: replayed } : undefined,
    };
  }

  #stream(kind: 'text' | 'reasoning', piece: string): ModelDelta {
    this.#streamed[kind] += piece;
    return { [kind]: piece };
  }
}

export const responses: ModelApi = {
  attachments: ['image', 'document'],
  callId: /^.{1,64}$/,
  signsPrefix: false,
  extras: {
    summary: /reasoning\.summary|reasoning summar|parameter: 'reasoning'/i,
    include: /encrypted content is not supported|\binclude\b/i,
    cache: /prompt_cache_key/,
  },

  body({ system, tools, messages }, { model, effort, cacheKey, without }, endpoint) {
    // A file that was written for chat completions keeps working.
    const {
      max_tokens,
      max_completion_tokens,
      reasoning_effort: _,
      stream_options: __,
      n: ___,
      ...fields
    } = endpoint.fields;
    const summary = without.has('summary') ? undefined : 'auto';
    const reasoning = { summary, ...asObject(fields.reasoning), effort };
    const input = messages.flatMap((message) =>
      message.role === 'user'
        ? { type: 'message', role: 'user', content: message.parts.map(inputPart) }
        : assistantItems(message),
    );
    return {
      max_output_tokens: max_completion_tokens ?? max_tokens,
      include: without.has('include') ? undefined : ['reasoning.encrypted_content'],
      prompt_cache_key: without.has('cache') ? undefined : cacheKey,
      store: false,
      ...fields,
      reasoning: Object.values(reasoning).some(Boolean) ? reasoning : undefined,
      model,
      stream: true,
      instructions: system || undefined,
      input,
      // Left out, `strict` would make every optional argument a required one.
      tools: tools.length > 0 ? tools.map((tool) => ({ type: 'function', ...tool, strict: false })) : undefined,
    };
  },

  reader: () => new ResponsesReader(),
};
