/** OpenAI's Responses, for an account that stores nothing. */
import { chat } from './chat.ts';
import { imageFault, isBlank, isObjectText, pieces, sign, toolFault, unknownKey, written } from './common.ts';

const BODY_KEYS = [
  'model',
  'stream',
  'store',
  'include',
  'instructions',
  'input',
  'tools',
  'reasoning',
  'prompt_cache_key',
  'max_output_tokens',
  'temperature',
];

const seal = (body, server) => sign([body.model, server.account]);

function partsFault(parts, server) {
  if (parts.length === 0) return 'content is empty';
  for (const part of parts) {
    if (!['input_text', 'input_image', 'input_file'].includes(part.type)) return `Invalid value: '${part.type}'`;
    if (part.type === 'input_text' && isBlank(part.text)) return 'text is empty';
    if (part.type === 'input_image' && imageFault(part.image_url, server)) return imageFault(part.image_url, server);
    if (part.type === 'input_file' && !part.file_url && !(part.file_data && part.filename))
      return 'the file lacks a name';
  }
}

function itemFault(item, next, body, server) {
  if (item.id) return `Item with id '${item.id}' not found. Items are not persisted when \`store\` is set to false.`;
  switch (item.type) {
    case 'message':
      if (item.role === 'user') return partsFault(item.content, server);
      return item.content.some(({ type, text }) => type !== 'output_text' || isBlank(text))
        ? 'output_text is wanted'
        : undefined;
    case 'reasoning':
      if (!Array.isArray(item.summary)) return 'summary is required';
      if (item.encrypted_content !== seal(body, server)) return 'The encrypted content could not be verified.';
      if (next?.type === 'reasoning' || next?.type === 'function_call' || next?.role === 'assistant') return undefined;
      return "Item of type 'reasoning' was provided without its required following item.";
    case 'function_call':
      if (!/^.{1,64}$/.test(item.call_id) || !/^[\w-]{1,64}$/.test(item.name)) return 'the call_id or name is invalid';
      return isObjectText(item.arguments) ? undefined : 'the arguments are not JSON';
    case 'function_call_output':
      return typeof item.output === 'string' ? undefined : partsFault(item.output, server);
    default:
      return `Invalid value: '${item.type}'`;
  }
}

function fault(body, server) {
  const { input, tools = [] } = body;
  if (unknownKey(body, BODY_KEYS)) return `Unknown parameter: '${unknownKey(body, BODY_KEYS)}'.`;
  if (body.stream !== true || body.store !== false) return 'stream must be true, and store false';
  const badTool = tools
    .map((tool) => (tool.strict === false ? toolFault(tool.name, tool.parameters) : 'every property must be required'))
    .find(Boolean);
  if (badTool) return badTool;
  const [made, open] = [new Set(), new Set()];
  for (const [index, item] of input.entries()) {
    const wrong = itemFault(item, input[index + 1], body, server);
    if (wrong) return `input[${index}]: ${wrong}`;
    if (item.type === 'function_call' && made.has(item.call_id)) return `Duplicate call_id ${item.call_id}`;
    if (item.type === 'function_call') for (const set of [made, open]) set.add(item.call_id);
    if (item.type === 'function_call_output' && !open.delete(item.call_id))
      return `No tool call found for ${item.call_id}`;
    if (item.role === 'user' && open.size > 0) break;
  }
  if (open.size > 0) return `No tool output found for function call ${[...open]}.`;
  if (input.at(-1).role === 'assistant') return 'the input must not end with the assistant';
}

export const responses = {
  path: '/responses',
  fault,
  keyIn: chat.keyIn,
  refusals: {
    key: chat.refusals.key,
    model: (name) => [400, { message: `The requested model '${name}' does not exist.`, code: 'model_not_found' }],
    // It comes inside a stream, and does not name the window.
    window: () => [
      200,
      { code: 'context_length_exceeded', message: 'Your input exceeds the context window of this model.' },
    ],
  },
  events({ text, reasoning, calls, cut, reason, usage }, body, server) {
    const encrypted_content = body.include?.includes('reasoning.encrypted_content') ? seal(body, server) : null;
    const phase = calls.length > 0 ? 'commentary' : 'final_answer';
    const output = [
      ...(reasoning
        ? [{ type: 'reasoning', id: 'rs_1', summary: [{ type: 'summary_text', text: reasoning }], encrypted_content }]
        : []),
      ...(text
        ? [{ type: 'message', id: 'msg_1', role: 'assistant', phase, content: [{ type: 'output_text', text }] }]
        : []),
      ...calls.map(({ id, name, input }) => ({
        type: 'function_call',
        id: `fc_${id}`,
        call_id: id,
        name,
        arguments: written(input),
      })),
    ];
    const deltas = {
      reasoning: () => pieces(reasoning).map((delta) => ({ type: 'response.reasoning_summary_text.delta', delta })),
      message: () => pieces(text).map((delta) => ({ type: 'response.output_text.delta', delta })),
      function_call: (item) =>
        pieces(item.arguments).map((delta) => ({ type: 'response.function_call_arguments.delta', delta })),
    };
    const why = reason ?? (cut ? 'max_output_tokens' : undefined);
    const status = why ? 'incomplete' : 'completed';
    const counts = {
      input_tokens: usage.prompt,
      output_tokens: usage.generated,
      input_tokens_details: { cached_tokens: usage.cached },
    };
    return [
      { type: 'response.created', response: { status: 'in_progress', error: null } },
      ...output.flatMap((item, output_index) => [
        {
          type: 'response.output_item.added',
          output_index,
          item: { type: item.type, id: item.id, encrypted_content: 'half' },
        },
        ...deltas[item.type](item),
        { type: 'response.output_item.done', output_index, item },
      ]),
      {
        type: `response.${status}`,
        response: {
          status,
          model: body.model,
          output,
          error: null,
          incomplete_details: why ? { reason: why } : null,
          usage: counts,
        },
      },
    ];
  },
};
