import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** Why a real provider would refuse this request, or undefined. */
function fault({ messages, stream, tools }, reasoningSent) {
  if (stream !== true) return 'stream must be true';
  if (tools?.some((tool) => tool.function.parameters.type !== 'object')) return 'parameters must be an object schema';
  if (messages[0].role !== 'system' || messages[1]?.role !== 'user') return 'must begin with system, then user';
  let open = [];
  for (const [index, message] of messages.entries()) {
    if (message.role === 'tool') {
      if (open.shift() !== message.tool_call_id) return `message ${index} answers no open call`;
      if (typeof message.content !== 'string' || !message.content) return `message ${index} has no content`;
      continue;
    }
    if (open.length > 0) return `calls ${open} have no result`;
    if (message.role !== 'assistant') continue;
    if (messages[index - 1].role === 'assistant') return 'two assistant messages in a row';
    if (!message.content && !message.tool_calls?.length) return `message ${index} is empty`;
    open = (message.tool_calls ?? []).map((call) => call.id);
    if (new Set(open).size < open.length || open.includes('')) return 'call IDs must be nonempty and distinct';
    for (const call of message.tool_calls ?? []) {
      if (!/^\{.*\}$/s.test(call.function.arguments)) return `the arguments of ${call.id} are not JSON`;
      const reasoning = reasoningSent.get(call.id);
      if (reasoning && message.reasoning_content !== reasoning) return 'reasoning_content must be passed back';
    }
  }
  if (open.length > 0) return `calls ${open} have no result`;
  if (messages.at(-1).role === 'assistant') return 'the last message must not be from the assistant';
}

export const delta = (fields, finish_reason = null) => ({ choices: [{ index: 0, delta: fields, finish_reason }] });

/** Writes chunks as server-sent events. A string goes out as it is. */
export function writeEvents(response, chunks) {
  if (!response.headersSent) response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const chunk of chunks) response.write(typeof chunk === 'string' ? chunk : `data: ${JSON.stringify(chunk)}\n\n`);
  return response;
}

export const DONE = 'data: [DONE]\n\n';
export const events = (...chunks) => ({ raw: (response) => writeEvents(response, chunks).end() });
export const hang = { raw: () => {} };
export const status = (code, message, headers = {}) => ({
  raw: (response) =>
    response
      .writeHead(code, { 'content-type': 'application/json', ...headers })
      .end(JSON.stringify({ error: { message } })),
});
export const call = (name, input = {}) => ({ calls: [[name, input]] });
export const command = (text, more = {}) => call('run_command', { command: text, ...more, ...WAIT });

/** Long enough that a loaded machine never leaves a quick command running. */
const WAIT = { expected_runtime_milliseconds: 60_000 };

/**
 * A chat-completions server that refuses a malformed history, and otherwise gives the next reply of `script`:
 * a text, `{text, reasoning, calls, tokens}`, `{raw(response)}`, or a function from the request body to one of these.
 */
export async function startProvider(script = []) {
  const reasoningSent = new Map();
  let calls = 0;
  const provider = { script, requests: [], url: '' };

  const server = createServer(async (request, response) => {
    const body = await json(request);
    provider.requests.push({ body, headers: request.headers, url: request.url, closed: once(response, 'close') });
    const refusal = fault(body, reasoningSent) ?? (script.length === 0 ? 'the script has ended' : undefined);
    const next = refusal ? status(400, refusal) : script.shift();
    const given = typeof next === 'function' ? next(body) : next;
    const reply = typeof given === 'string' ? { text: given } : given;
    if (reply.raw) return reply.raw(response);

    const tool_calls = (reply.calls ?? []).map(([name, input], index) => {
      const id = `call_${++calls}`;
      reasoningSent.set(id, reply.reasoning);
      return { index, id, type: 'function', function: { name, arguments: JSON.stringify(input) } };
    });
    writeEvents(response, [
      delta({ role: 'assistant', reasoning_content: reply.reasoning }),
      delta({ content: reply.text, tool_calls }),
      delta({}, reply.calls ? 'tool_calls' : 'stop'),
      { choices: [], usage: { prompt_tokens: reply.tokens ?? 100, completion_tokens: 10 } },
      DONE,
    ]).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  provider.url = `http://127.0.0.1:${server.address().port}`;
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return provider;
}
