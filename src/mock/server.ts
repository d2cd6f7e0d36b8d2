import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { asString, isObject, type JsonObject, parseJson } from '../../protocol/json.ts';
import { scenarioFor } from './models.ts';
import { act, type ScenarioOptions } from './scenarios.ts';
import { type MockReply, readTurn } from './turn.ts';

export type MockOptions = ScenarioOptions & { host: string; port: number; scenario: string };
export type Mock = { port: number; close(): Promise<void> };

const MAX_REQUEST_BYTES = 64 * 1024 * 1024;
const BYTES_PER_TOKEN = 4;

function fail(response: ServerResponse, status: number, message: string): void {
  response.writeHead(status, { 'content-type': 'application/json', connection: 'close', 'x-should-retry': 'false' });
  response.end(JSON.stringify({ error: { message } }));
}

/** `null` past the size limit. */
async function readBody(request: IncomingMessage): Promise<Buffer | null> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    if (size > MAX_REQUEST_BYTES) return null;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Up to about sixteen pieces, never splitting a character. */
function pieces(text: string): string[] {
  return text.match(new RegExp(`[^]{1,${Math.max(12, Math.ceil(text.length / 16))}}`, 'gu')) ?? [];
}

function deltas({ text, reasoning = '', calls = [] }: MockReply): JsonObject[] {
  return [
    { role: 'assistant' },
    ...pieces(reasoning).map((reasoning_content) => ({ reasoning_content })),
    ...pieces(text).map((content) => ({ content })),
    ...calls.flatMap(({ name, arguments: input }, index) => {
      const id = `call_${crypto.randomUUID().slice(0, 8)}`;
      return [
        { tool_calls: [{ index, id, type: 'function', function: { name, arguments: '' } }] },
        ...pieces(JSON.stringify(input)).map((piece) => ({ tool_calls: [{ index, function: { arguments: piece } }] })),
      ];
    }),
  ];
}

function stream(response: ServerResponse, model: string, reply: MockReply, requestBytes: number): void {
  const head = { id: `mock-${crypto.randomUUID()}`, object: 'chat.completion.chunk', model };
  const send = (chunk: JsonObject): boolean => response.write(`data: ${JSON.stringify({ ...head, ...chunk })}\n\n`);
  response.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-cache' });
  for (const delta of deltas(reply)) send({ choices: [{ index: 0, delta, finish_reason: null }] });
  send({ choices: [{ index: 0, delta: {}, finish_reason: reply.calls ? 'tool_calls' : 'stop' }] });
  const prompt_tokens = Math.ceil(requestBytes / BYTES_PER_TOKEN);
  const completion_tokens = Math.ceil(JSON.stringify(reply).length / BYTES_PER_TOKEN);
  send({ choices: [], usage: { prompt_tokens, completion_tokens, total_tokens: prompt_tokens + completion_tokens } });
  response.end('data: [DONE]\n\n');
}

async function serve(request: IncomingMessage, response: ServerResponse, options: MockOptions): Promise<void> {
  if (request.method !== 'POST' || !/^(\/v1)?\/chat\/completions(\?|$)/.test(request.url ?? '')) {
    return fail(response, 404, 'The mock model serves POST /chat/completions only.');
  }
  const bytes = await readBody(request);
  if (!bytes) return fail(response, 413, `The request is larger than ${MAX_REQUEST_BYTES} bytes.`);
  const body = parseJson(new TextDecoder().decode(bytes));
  if (!isObject(body) || !Array.isArray(body.messages)) {
    return fail(response, 400, 'The request must be a JSON object with "messages".');
  }
  const model = asString(body.model);
  const scenario = scenarioFor(model, options.scenario);
  if (scenario === 'error') return fail(response, 500, 'The mock model failed this request, as its scenario asks.');

  const reply = act(scenario, readTurn(body), options);
  if (reply.delayMs) {
    const gone = new AbortController();
    response.once('close', () => gone.abort());
    await delay(reply.delayMs, undefined, { signal: gone.signal });
  }
  stream(response, model, reply, bytes.length);
}

/** Starts the scripted chat-completions server. Rejects with the listen error. */
export async function startMock(options: MockOptions): Promise<Mock> {
  const server = createServer((request, response) => {
    serve(request, response, options).catch(() => response.destroy());
  });
  await once(server.listen(options.port, options.host), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
