/** One scripted model behind the four APIs that the real agents speak. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

/** What every reply reports. `input` includes `cached`, and `output` includes `thought`. */
export const USAGE = { input: 1000, cached: 400, output: 30, thought: 10 };
export const FAILURE = 'The scripted model is out of order';

const named = (events) => events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
const plain = (chunks) => chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`);

function anthropic({ id, text, name, input }, { model }) {
  const usage = { input_tokens: USAGE.input - USAGE.cached, cache_read_input_tokens: USAGE.cached, output_tokens: 1 };
  const block = name ? { type: 'tool_use', id, name, input: {} } : { type: 'text', text: '' };
  const delta = name ? { type: 'input_json_delta', partial_json: JSON.stringify(input) } : { type: 'text_delta', text };
  const stop = { stop_reason: name ? 'tool_use' : 'end_turn' };
  return named([
    { type: 'message_start', message: { id: `m${id}`, type: 'message', role: 'assistant', model, content: [], usage } },
    { type: 'content_block_start', index: 0, content_block: block },
    { type: 'content_block_delta', index: 0, delta },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: stop, usage: { output_tokens: USAGE.output } },
    { type: 'message_stop' },
  ]);
}

function responses({ id, text, name, namespace, input }) {
  const call =
    typeof input === 'string'
      ? { type: 'custom_tool_call', input }
      : { type: 'function_call', namespace, arguments: JSON.stringify(input) };
  const message = { type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] };
  const item = { id: `i${id}`, ...(name ? { ...call, call_id: id, name } : message) };
  const usage = {
    input_tokens: USAGE.input,
    input_tokens_details: { cached_tokens: USAGE.cached },
    output_tokens: USAGE.output,
    output_tokens_details: { reasoning_tokens: USAGE.thought },
    total_tokens: USAGE.input + USAGE.output,
  };
  const streamed = [
    { type: 'response.output_item.added', item: { ...item, content: [] } },
    { type: 'response.output_text.delta', item_id: item.id, delta: text },
  ];
  return named([
    { type: 'response.created', response: { id: `r${id}` } },
    ...(name ? [] : streamed),
    { type: 'response.output_item.done', item },
    { type: 'response.completed', response: { id: `r${id}`, usage } },
  ]);
}

function gemini({ text, name, input }) {
  const content = { role: 'model', parts: [name ? { functionCall: { name, args: input } } : { text }] };
  const usageMetadata = {
    promptTokenCount: USAGE.input,
    cachedContentTokenCount: USAGE.cached,
    candidatesTokenCount: USAGE.output - USAGE.thought,
    thoughtsTokenCount: USAGE.thought,
    totalTokenCount: USAGE.input + USAGE.output,
  };
  return plain([{ candidates: [{ content, finishReason: 'STOP' }], usageMetadata }]);
}

function chat({ id, text, name, input }) {
  const call = { index: 0, id, function: { name, arguments: JSON.stringify(input) } };
  const delta = { role: 'assistant', ...(name ? { tool_calls: [call] } : { content: text }) };
  const usage = {
    prompt_tokens: USAGE.input,
    prompt_tokens_details: { cached_tokens: USAGE.cached },
    completion_tokens: USAGE.output,
    completion_tokens_details: { reasoning_tokens: USAGE.thought },
  };
  const end = { choices: [{ index: 0, delta: {}, finish_reason: name ? 'tool_calls' : 'stop' }], usage };
  return [...plain([{ choices: [{ index: 0, delta }] }, end]), 'data: [DONE]\n\n'];
}

const APIS = [
  [/\/messages(\?|$)/, anthropic],
  [/\/responses$/, responses],
  [/:streamGenerateContent/, gemini],
  [/\/chat\/completions$/, chat],
];

/**
 * Each request that offers tools takes the next step of `script`: `{name, input}` for a call, `{text}`, or a function
 * of the request's body that gives one. With none left it says "All done.", and while `isBroken` it refuses.
 * Requests without tools, as for a title, are answered apart.
 */
export async function startModel() {
  let replies = 0;
  const model = { script: [], requests: [], isBroken: false, refusesKeys: false, url: '', [Symbol.dispose]: stop };
  const server = createServer(async (request, response) => {
    const body = await json(request).catch(() => ({}));
    const write = APIS.find(([path]) => path.test(request.url))?.[1];
    if (!write) return response.writeHead(404).end('{}');
    const hasTools = body.tools?.length > 0 || body.input?.some?.(({ tools }) => tools?.length > 0);
    const isMain = hasTools && !body.text?.format;
    if (isMain) model.requests.push({ body, headers: request.headers });
    if (model.refusesKeys) {
      const error = { type: 'authentication_error', code: 401, message: 'Incorrect API key provided' };
      return response.writeHead(401, { 'content-type': 'application/json' }).end(JSON.stringify({ error }));
    }
    if (isMain && model.isBroken) {
      const error = { type: 'invalid_request_error', code: 400, message: FAILURE };
      return response.writeHead(400, { 'content-type': 'application/json' }).end(JSON.stringify({ error }));
    }
    const next = isMain ? (model.script.shift() ?? { text: 'All done.' }) : { text: 'A title' };
    const step = typeof next === 'function' ? await next(body) : next;
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(write({ id: `call_${++replies}`, ...step }, body).join(''));
  });
  function stop() {
    server.close();
    server.closeAllConnections();
  }
  await once(server.listen(0, '127.0.0.1'), 'listening');
  model.url = `http://127.0.0.1:${server.address().port}`;
  return model;
}
