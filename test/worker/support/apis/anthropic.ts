/** Anthropic's Messages, with a thinking block's signature bound to all that came before it. */
import { imageFault, isBlank, pieces, sign, toolFault, unknownKey, written } from './common.ts';

const BODY_KEYS = [
  'model',
  'max_tokens',
  'stream',
  'system',
  'messages',
  'tools',
  'thinking',
  'output_config',
  'temperature',
];

export const withoutMarks = (value) =>
  JSON.parse(JSON.stringify(value, (key, each) => (key === 'cache_control' ? undefined : each)));

function signature({ system, tools, messages }, before, thinking, server) {
  return sign([withoutMarks({ system, tools, messages: messages.slice(0, before) }), thinking, server.account]);
}

function blockFault(block, index, body, server) {
  switch (block.type) {
    case 'text':
      return isBlank(block.text) ? 'text content blocks must contain non-whitespace text' : undefined;
    case 'image': {
      const { url, media_type, data } = block.source;
      return imageFault(url ?? `data:${media_type};base64,${data}`, server);
    }
    case 'document':
      return block.source.url || block.source.media_type === 'application/pdf' ? undefined : 'the source must be a PDF';
    case 'thinking':
      if (block.cache_control) return 'thinking takes no cache_control';
      if (block.signature === signature(body, index, block.thinking, server)) return undefined;
      return 'Invalid `signature` in `thinking` block. The block is bound to a different conversation.';
    case 'tool_use':
      if (!/^[\w-]+$/.test(block.id) || !/^[\w-]{1,64}$/.test(block.name))
        return 'the id or name does not match the pattern';
      return block.input?.constructor === Object ? undefined : 'input should be a dictionary';
    case 'tool_result':
      return block.content.map((inner) => blockFault(inner, index, body, server)).find(Boolean);
    default:
      return `Input tag '${block.type}' is unknown`;
  }
}

function fault(body, server) {
  const { messages, tools = [] } = body;
  if (unknownKey(body, BODY_KEYS)) return `${unknownKey(body, BODY_KEYS)}: Extra inputs are not permitted`;
  if (body.stream !== true || !Number.isInteger(body.max_tokens)) return 'stream and a limit are required';
  if (JSON.stringify(body).split('"cache_control":').length > 5) return 'at most 4 blocks may be marked for the cache';
  const badTool = tools.map((tool) => toolFault(tool.name, tool.input_schema)).find(Boolean);
  if (badTool) return badTool;
  const ids = [];
  let open = [];
  for (const [index, { role, content }] of messages.entries()) {
    if (role !== (index % 2 === 0 ? 'user' : 'assistant')) return `messages.${index}: roles must alternate`;
    if (content.length === 0 || content.at(-1).type === 'thinking') return `messages.${index}: it says nothing`;
    const wrong = content.map((block) => blockFault(block, index, body, server)).find(Boolean);
    if (wrong) return `messages.${index}: ${wrong}`;
    const results = content.filter(({ type }) => type === 'tool_result').map((block) => block.tool_use_id);
    const leading = content.slice(0, open.length).map((block) => block.tool_use_id);
    if (`${results}` !== `${open}` || `${leading}` !== `${open}`)
      return `messages.${index}: each tool_use needs its tool_result immediately after`;
    open = content.filter(({ type }) => type === 'tool_use').map(({ id }) => id);
    ids.push(...open);
  }
  if (new Set(ids).size < ids.length) return '`tool_use` ids must be unique';
  if (ids.length > 0 && tools.length === 0) return 'a request with tool_use blocks must define tools';
  if (messages.at(-1).role !== 'user') return 'This model does not support assistant message prefill.';
}

export const anthropic = {
  path: '/v1/messages',
  fault,
  keyIn: (headers) => (headers['anthropic-version'] ? headers['x-api-key'] : undefined),
  refusals: {
    key: () => [401, { type: 'authentication_error', message: 'invalid x-api-key' }],
    model: (name) => [404, { type: 'not_found_error', message: `model: ${name}` }],
    window: (size, window) => [
      400,
      { type: 'invalid_request_error', message: `prompt is too long: ${size} tokens > ${window} maximum` },
    ],
  },
  events({ text, reasoning, calls, cut, reason, usage }, body, server) {
    const thinking = [
      { type: 'thinking', thinking: '', signature: '' },
      ...pieces(reasoning).map((piece) => ({ type: 'thinking_delta', thinking: piece })),
      { type: 'signature_delta', signature: signature(body, body.messages.length, reasoning, server) },
    ];
    const blocks = [
      ...(reasoning ? [thinking] : []),
      ...(text
        ? [[{ type: 'text', text: '' }, ...pieces(text).map((piece) => ({ type: 'text_delta', text: piece }))]]
        : []),
      ...calls.map(({ id, name, input }) => [
        { type: 'tool_use', id, name, input: {} },
        ...pieces(written(input)).map((partial_json) => ({ type: 'input_json_delta', partial_json })),
      ]),
    ];
    const { prompt, generated, cached, stored } = usage;
    const counts = {
      input_tokens: prompt - cached - stored,
      cache_read_input_tokens: cached,
      cache_creation_input_tokens: stored,
      output_tokens: 1,
    };
    const stop_reason = reason ?? (cut ? 'max_tokens' : calls.length > 0 ? 'tool_use' : 'end_turn');
    return [
      { type: 'message_start', message: { type: 'message', model: body.model, stop_reason: null, usage: counts } },
      { type: 'ping' },
      ...blocks.flatMap(([content_block, ...deltas], index) => [
        { type: 'content_block_start', index, content_block },
        ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
        { type: 'content_block_stop', index },
      ]),
      { type: 'message_delta', delta: { stop_reason }, usage: { input_tokens: null, output_tokens: generated } },
      { type: 'message_stop' },
    ];
  },
};
