/** Chat completions, with the rules of the strictest servers: OpenAI's, Mistral's and DeepSeek's. */
import { imageFault, isBlank, isObjectText, pieces, toolFault, unknownKey, written } from './common.ts';

const MESSAGE_KEYS = ['role', 'content', 'tool_calls', 'tool_call_id', 'reasoning_content', 'reasoning_details'];
const MAY_FOLLOW = { user: ['system', 'assistant'], assistant: ['user', 'tool'], tool: ['assistant', 'tool'] };

export const delta = (fields, finish_reason = null) => ({ choices: [{ index: 0, delta: fields, finish_reason }] });
export const DONE = 'data: [DONE]\n\n';

function contentFault(content, server) {
  if (!Array.isArray(content)) return isBlank(content) ? 'is empty' : undefined;
  return content
    .map((part) =>
      part.type === 'image_url' ? imageFault(part.image_url.url, server) : contentFault(part.text, server),
    )
    .find(Boolean);
}

function callFault({ id, function: { name, arguments: text } }, message, server) {
  if (server.wantsShortIds && !server.issued.has(id) && !/^[A-Za-z0-9]{9}$/.test(id))
    return `the call ID ${id} must be nine letters or digits`;
  if (!/^[\w-]{1,64}$/.test(name)) return `the name of ${id} does not match the pattern`;
  if (!isObjectText(text)) return `the arguments of ${id} are not JSON`;
  const reasoning = server.issued.get(id);
  if (reasoning && message.reasoning_content !== reasoning) return 'reasoning_content must be passed back';
}

function fault({ messages, stream, tools = [] }, server) {
  if (stream !== true) return 'stream must be true';
  const badTool = tools.map((tool) => toolFault(tool.function.name, tool.function.parameters)).find(Boolean);
  if (badTool) return badTool;
  if (messages[0].role !== 'system' || messages[1]?.role !== 'user') return 'must begin with system, then user';
  const ids = new Set();
  let open = [];
  for (const [index, message] of [...messages.entries()].slice(1)) {
    const { role, content, tool_calls } = message;
    const before = messages[index - 1].role;
    if (unknownKey(message, MESSAGE_KEYS))
      return `message ${index} has the unknown field ${unknownKey(message, MESSAGE_KEYS)}`;
    if (!MAY_FOLLOW[role]?.includes(before)) return `Unexpected role '${role}' after role '${before}'`;
    if (role === 'tool' && open.shift() !== message.tool_call_id) return `message ${index} answers no open call`;
    if (role === 'tool' && Array.isArray(content) && content.some(({ type }) => type !== 'text'))
      return 'a result must be text';
    if (role !== 'tool' && open.length > 0) return `calls ${open} have no result`;
    const badContent = content === null && tool_calls?.length ? undefined : contentFault(content, server);
    if (badContent) return `message ${index}: ${badContent}`;
    if (role !== 'assistant') continue;
    open = (tool_calls ?? []).map((call) => call.id);
    for (const call of tool_calls ?? []) {
      if (ids.has(call.id)) return `the call ID ${call.id} occurs twice`;
      ids.add(call.id);
      if (callFault(call, message, server)) return callFault(call, message, server);
    }
  }
  if (open.length > 0) return `calls ${open} have no result`;
  if (messages.at(-1).role === 'assistant') return 'the last message must not be from the assistant';
}

export const chat = {
  path: '/chat/completions',
  fault,
  keyIn: (headers) => headers.authorization?.replace(/^Bearer /, ''),
  refusals: {
    key: (key) => [401, { message: `Incorrect API key provided: ${key}.`, code: 'invalid_api_key' }],
    model: (name) => [
      404,
      { message: `The model \`${name}\` does not exist or you do not have access to it.`, code: 'model_not_found' },
    ],
    window: (size, window) => [
      400,
      {
        message: `This model's maximum context length is ${window} tokens. However, your messages resulted in ${size} tokens.`,
        code: 'context_length_exceeded',
      },
    ],
  },
  events({ text, reasoning, calls, cut, reason, usage }, _body, server) {
    for (const { id } of calls) server.issued.set(id, reasoning);
    const { prompt, generated, cached } = usage;
    return [
      delta({ role: 'assistant', reasoning_content: reasoning }),
      delta({ content: text }),
      ...calls.flatMap(({ id, name, input }, index) => [
        delta({ tool_calls: [{ index, id, type: 'function', function: { name, arguments: '' } }] }),
        ...pieces(written(input)).map((piece) => delta({ tool_calls: [{ index, function: { arguments: piece } }] })),
      ]),
      delta({}, reason ?? (cut ? 'length' : calls.length > 0 ? 'tool_calls' : 'stop')),
      {
        choices: [],
        usage: {
          prompt_tokens: prompt,
          completion_tokens: generated,
          prompt_tokens_details: { cached_tokens: cached },
        },
      },
      DONE,
    ];
  },
};
