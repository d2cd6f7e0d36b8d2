/** OpenAI's chat completions, which most other servers speak too. */
import { asArray, asObject, type JsonObject } from '../../../protocol/json.ts';
import type { Asking, AssistantMessage, Message, ModelApi, Part } from '../core/api.ts';
import type { Endpoint } from '../core/endpoint.ts';
import { ChatReader } from './chat-reader.ts';

/** Google's documented stand-in for the signature of a call that another model made. */
const UNSIGNED = { google: { thought_signature: 'skip_thought_signature_validator' } };
/** Servers that want the roles to alternate refuse a user's message straight after a result. */
const RESULTS_SEEN: AssistantMessage = { role: 'assistant', text: 'I have the results.', reasoning: '', calls: [] };
const CACHED_ON_REQUEST = /claude|anthropic|^openrouter\//;

function contentOf(parts: Part[]): string | JsonObject[] {
  const [only] = parts;
  if (parts.length === 1 && only?.type === 'text') return only.text;
  return parts.map((part) =>
    part.type === 'text' ? part : { type: 'image_url', image_url: { url: part.url, detail: part.detail } },
  );
}

function textOf(parts: Part[]): string {
  return parts.flatMap((part) => (part.type === 'text' ? part.text : [])).join('\n');
}

function assistantMessage({ text, reasoning, calls, replay }: AssistantMessage, endpoint: Endpoint): JsonObject {
  const { plugin, compatibility } = endpoint;
  const echoes = compatibility?.replay_assistant_reasoning ?? (plugin.needsReasoning || replay?.echo_reasoning);
  const toolCalls = calls.map(({ id, name, input, signature }, index) => ({
    id,
    type: 'function',
    function: { name, arguments: JSON.stringify(input) },
    extra_content: signature ?? (plugin.quirk === 'gemini' && index === 0 ? UNSIGNED : undefined),
  }));
  return {
    role: 'assistant',
    content: text || null,
    reasoning_content: echoes ? reasoning : undefined,
    reasoning_details: replay?.reasoning_details,
    tool_calls: calls.length > 0 ? toolCalls : undefined,
  };
}

/** A result can only be text here, so its images follow in a message of the user's. */
function messagesOf(messages: Message[], endpoint: Endpoint): JsonObject[] {
  const sent: JsonObject[] = [];
  let waiting: Part[] = [];
  const sendWaiting = (): void => {
    if (waiting.length === 0) return;
    if (sent.at(-1)?.role === 'tool') sent.push(assistantMessage(RESULTS_SEEN, endpoint));
    sent.push({ role: 'user', content: contentOf(waiting) });
    waiting = [];
  };
  for (const message of messages) {
    if (message.role === 'user') {
      waiting.push(...message.parts);
      continue;
    }
    sendWaiting();
    sent.push(assistantMessage(message, endpoint));
    for (const { id, name, output } of message.calls) {
      sent.push({ role: 'tool', tool_call_id: id, content: textOf(output) });
      const images = output.filter(({ type }) => type === 'image');
      if (images.length > 0) waiting.push({ type: 'text', text: `From the result of ${name} (${id}):` }, ...images);
    }
  }
  sendWaiting();
  return sent;
}

function withCacheMark(message: JsonObject): JsonObject {
  const { content } = message;
  const parts = typeof content === 'string' ? [{ type: 'text', text: content }] : asArray(content).map(asObject);
  const last = parts.findLastIndex(({ type }) => type === 'text');
  const mark = (part: JsonObject, index: number): JsonObject =>
    index === last ? { ...part, cache_control: { type: 'ephemeral' } } : part;
  return { ...message, content: parts.map(mark) };
}

function reasoningFields({ plugin, fields, compatibility }: Endpoint, { effort }: Asking): JsonObject {
  const { reasoning } = fields;
  if (compatibility) return { reasoning, reasoning_effort: fields.reasoning_effort };
  if (plugin.effortStyle === 'object') return { reasoning: effort ? { ...asObject(reasoning), effort } : reasoning };
  if (plugin.effortStyle === 'field') return { reasoning_effort: effort };
  const thinks = effort !== 'none' && effort !== 'minimal';
  const thinking = fields.thinking ?? { type: thinks ? 'enabled' : 'disabled' };
  return { thinking, reasoning_effort: thinks ? effort : undefined };
}

export const chatCompletions: ModelApi = {
  attachments: ['image'],
  callId: /^/,
  signsPrefix: false,
  extras: { usage: /stream_options|include_usage/, cache: /cache_control/ },

  body({ system, tools, messages: conversation }, asking, endpoint) {
    const { model, without } = asking;
    const { reasoning: _, reasoning_effort: __, ...fields } = endpoint.fields;
    const plain = [...(system ? [{ role: 'system', content: system }] : []), ...messagesOf(conversation, endpoint)];
    const marksCache = endpoint.plugin.quirk === 'openrouter' && CACHED_ON_REQUEST.test(model) && !without.has('cache');
    const isMarked = (index: number): boolean => marksCache && (index === 0 || index === plain.length - 1);
    return {
      stream_options: without.has('usage') ? undefined : { include_usage: true },
      ...fields,
      ...reasoningFields(endpoint, asking),
      model,
      stream: true,
      messages: plain.map((message, index) => (isMarked(index) ? withCacheMark(message) : message)),
      tools: tools.length > 0 ? tools.map((tool) => ({ type: 'function', function: tool })) : undefined,
    };
  },

  reader: (tools, endpoint) => new ChatReader(tools, endpoint),
};
