/** Anthropic's Messages, with prompt caching on and signed thinking sent back. */
import type { ModelDelta } from '../../../protocol/extensions.ts';
import { asArray, asObject, asString, type JsonObject } from '../../../protocol/json.ts';
import {
  type Asking,
  type AssistantMessage,
  type Ending,
  type Message,
  type ModelApi,
  type Part,
  type Reply,
  type ReplyReader,
  StreamError,
} from '../core/api.ts';
import { settleCalls } from './calls.ts';
import { count, usageOf } from './usage.ts';

/** The API wants a limit, and every current model allows this one. */
const DEFAULT_MAX_TOKENS = 32_000;
const MODEST_MAX_TOKENS = 8192;
const CACHE_MARK = { cache_control: { type: 'ephemeral' } };

const ENDINGS = new Map<string, Ending>([
  ['end_turn', 'done'],
  ['tool_use', 'done'],
  ['stop_sequence', 'done'],
  ['max_tokens', 'cut'],
  ['model_context_window_exceeded', 'full'],
  ['refusal', 'withheld'],
]);

type Turn = { role: 'user' | 'assistant'; content: JsonObject[] };

function blockOf(part: Part): JsonObject {
  if (part.type === 'text') return part;
  const [head, media_type] = /^data:([^;,]*)(?:;[^,]*)?,/.exec(part.url) ?? [];
  const source = head
    ? { type: 'base64', media_type, data: part.url.slice(head.length) }
    : { type: 'url', url: part.url };
  return { type: part.type, source };
}

/** A reply's own blocks keep their order, with a place left for each call. */
function assistantBlocks({ text, calls, replay }: AssistantMessage): JsonObject[] {
  const uses = calls.map(({ id, name, input }): JsonObject => ({ type: 'tool_use', id, name, input }));
  const own: JsonObject[] = replay?.blocks
    ? asArray(replay.blocks).map(asObject)
    : text
      ? [{ type: 'text', text }]
      : [];
  const placed = own.flatMap((block) => (block.type === 'tool_use' ? uses.splice(0, 1) : [block]));
  return [...placed, ...uses];
}

/** Results open the user's next turn. */
function turnsOf(messages: Message[]): Turn[] {
  const turns: Turn[] = [];
  const addUser = (content: JsonObject[]): void => {
    const last = turns.at(-1);
    if (last?.role === 'user') last.content.push(...content);
    else if (content.length > 0) turns.push({ role: 'user', content });
  };
  for (const message of messages) {
    if (message.role === 'user') {
      addUser(message.parts.map(blockOf));
      continue;
    }
    turns.push({ role: 'assistant', content: assistantBlocks(message) });
    addUser(
      message.calls.map(({ id, output, failed }) => ({
        type: 'tool_result',
        tool_use_id: id,
        content: output.map(blockOf),
        is_error: failed || undefined,
      })),
    );
  }
  return turns;
}

/** The newest mark writes the cache. The one before it finds the last request's, however many blocks lie between. */
function markForCache(turns: Turn[]): void {
  for (const { content } of turns.filter(({ role }) => role === 'user').slice(-2)) {
    content.push({ ...content.pop(), ...CACHE_MARK });
  }
}

function thinkingFor(given: unknown, turns: Turn[], { effort, without }: Asking): unknown {
  if (given === undefined) {
    return without.has('thinking') || effort === 'none' ? undefined : { type: 'adaptive', display: 'summarized' };
  }
  // With a fixed budget, a turn that is under way must have begun with thinking, and another model's has not.
  const start = turns.findLastIndex(({ role, content }) => role === 'user' && content[0]?.type !== 'tool_result');
  const opening = turns[start + 1]?.content[0];
  const beganWithout = opening !== undefined && !asString(opening.type).endsWith('thinking');
  return asObject(given).type === 'enabled' && beganWithout ? undefined : given;
}

function blockToReplay({ type, text, thinking, signature, data }: JsonObject): JsonObject[] {
  if (type === 'tool_use') return [{ type }];
  if (type === 'text') return asString(text).trim() ? [{ type, text: asString(text).toWellFormed() }] : [];
  if (type === 'redacted_thinking') return [{ type, data }];
  return type === 'thinking' ? [{ type, thinking: asString(thinking), signature: asString(signature) }] : [];
}

class MessagesReader implements ReplyReader {
  isOver = false;
  readonly #blocks = new Map<unknown, JsonObject>();
  readonly #usage: JsonObject = {};
  #reason = '';
  #model = '';

  get hasEnding(): boolean {
    return this.#reason !== '';
  }

  add(event: JsonObject): ModelDelta {
    if (event.error) throw new StreamError(event.error);
    switch (event.type) {
      case 'message_start':
        return this.#about(asObject(event.message));
      case 'message':
        for (const [index, block] of asArray(event.content).entries()) this.#blocks.set(index, asObject(block));
        return this.#about(event);
      case 'content_block_start':
        this.#blocks.set(event.index, asObject(event.content_block));
        return {};
      case 'content_block_delta':
        return this.#extend(event.index, asObject(event.delta));
      case 'message_delta':
        return this.#about({ ...asObject(event.delta), usage: event.usage });
      default:
        this.isOver = event.type === 'message_stop';
        return {};
    }
  }

  finish(): Reply {
    const blocks = [...this.#blocks.values()];
    const ofType = (wanted: string): JsonObject[] => blocks.filter(({ type }) => type === wanted);
    const written = ofType('tool_use').map(({ id, name, input, partial_json }) => ({
      id: asString(id),
      name: asString(name),
      text: asString(partial_json) || JSON.stringify(input ?? {}),
    }));
    const replayed = blocks.flatMap(blockToReplay);
    // A message that ends in thinking is refused.
    while (asString(replayed.at(-1)?.type).endsWith('thinking')) replayed.pop();
    const { input_tokens, output_tokens, cache_read_input_tokens, cache_creation_input_tokens } = this.#usage;
    const cached = { cacheRead: count(cache_read_input_tokens), cacheWrite: count(cache_creation_input_tokens) };
    const thoughts = ofType('thinking').map(({ thinking }) => asString(thinking));
    return {
      text: ofType('text').reduce((all, { text }) => all + asString(text), ''),
      reasoning: thoughts.filter(Boolean).join('\n\n'),
      calls: settleCalls(written),
      ending: ENDINGS.get(this.#reason) ?? 'unknown',
      reason: this.#reason,
      // Here the cached tokens are counted apart from the rest.
      usage: usageOf(count(input_tokens) + cached.cacheRead + cached.cacheWrite, output_tokens, cached),
      model: this.#model,
      replay: replayed.some(({ type }) => asString(type).endsWith('thinking')) ? { blocks: replayed } : undefined,
    };
  }

  /** Later counts replace earlier ones, where they are given. */
  #about({ model, stop_reason, usage }: JsonObject): ModelDelta {
    this.#model = asString(model) || this.#model;
    this.#reason = asString(stop_reason) || this.#reason;
    for (const [name, value] of Object.entries(asObject(usage)))
      if (count(value) > 0 || !(name in this.#usage)) this.#usage[name] = value;
    return {};
  }

  #extend(index: unknown, delta: JsonObject): ModelDelta {
    const block = this.#blocks.get(index) ?? { type: delta.thinking ? 'thinking' : 'text' };
    this.#blocks.set(index, block);
    for (const field of ['text', 'thinking', 'signature', 'partial_json']) {
      if (typeof delta[field] === 'string') block[field] = asString(block[field]) + delta[field];
    }
    return { text: asString(delta.text), reasoning: asString(delta.thinking) };
  }
}

export const anthropic: ModelApi = {
  attachments: ['image', 'document'],
  callId: /^[\w-]+$/,
  signsPrefix: true,
  extras: {
    thinking: /adaptive|thinking\.(type|display)|support thinking/i,
    cache: /cache_control/,
    length: /max_tokens/,
  },

  body({ system, tools, messages }, asking, endpoint) {
    const { model, effort, without } = asking;
    const { reasoning: _, reasoning_effort: __, stream_options: ___, ...fields } = endpoint.fields;
    const turns = turnsOf(messages);
    const caches = !without.has('cache');
    if (caches) markForCache(turns);
    const definitions = tools.map(({ name, description, parameters }) => ({
      name,
      description,
      input_schema: parameters,
    }));
    return {
      max_tokens: without.has('length') ? MODEST_MAX_TOKENS : DEFAULT_MAX_TOKENS,
      ...fields,
      ...(effort && effort !== 'none' && { output_config: { ...asObject(fields.output_config), effort } }),
      thinking: thinkingFor(fields.thinking, turns, asking),
      model,
      stream: true,
      system: system ? [{ type: 'text', text: system, ...(caches && CACHE_MARK) }] : undefined,
      messages: turns,
      tools: tools.length > 0 ? definitions : undefined,
    };
  },

  reader: () => new MessagesReader(),
};
