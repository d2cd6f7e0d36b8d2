import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { anthropic } from './apis/anthropic.ts';
import { chat } from './apis/chat.ts';
import { responses } from './apis/responses.ts';

export { DONE, delta } from './apis/chat.ts';

export const STAND_INS = { 'chat-completions': chat, responses, anthropic };
export const API_NAMES = Object.keys(STAND_INS);

/** Writes chunks as server-sent events. A string goes out as it is. */
export function writeEvents(response, chunks) {
  if (!response.headersSent) response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const chunk of chunks) {
    const name = chunk.type ? `event: ${chunk.type}\n` : '';
    response.write(typeof chunk === 'string' ? chunk : `${name}data: ${JSON.stringify(chunk)}\n\n`);
  }
  return response;
}

export const events = (...chunks) => ({ raw: (response) => writeEvents(response, chunks).end() });
export const hang = { raw: () => {} };
export const status = (code, message, headers = {}) => ({
  raw: (response) =>
    response
      .writeHead(code, { 'content-type': 'application/json', ...headers })
      .end(JSON.stringify({ error: { message } })),
});
export const call = (name, input = {}) => ({ calls: [[name, input]] });
/** One of many reads of a file, each spelt unlike those just before it: a model that repeats itself is stopped. */
export const nthRead = (path, index) => call('read_text', { path: './'.repeat(index % 8) + path });
export const command = (text, more = {}) => call('run_command', { command: text, ...more, ...WAIT });

/** Long enough that a loaded machine never leaves a quick command running. */
const WAIT = { expected_runtime_milliseconds: 60_000 };

/** The size by which a stand-in counts a request. */
export const tokensIn = (body) => Math.ceil(JSON.stringify(body).length / 4);

/** Why a real provider would refuse this request, or undefined. */
export function faultIn(api, body, server) {
  const hasHalfPair = (value) =>
    typeof value === 'string'
      ? !value.isWellFormed()
      : typeof value === 'object' && Object.values(value ?? {}).some(hasHalfPair);
  return hasHalfPair(body) ? 'no low surrogate in string' : api.fault(body, server);
}

function refusalOf(api, body, headers, provider) {
  const { key, models, window } = provider;
  if (key && api.keyIn(headers) !== key) return api.refusals.key(api.keyIn(headers));
  if (models && !models.some(({ id }) => id === body.model)) return api.refusals.model(body.model);
  const message = faultIn(api, body, provider);
  if (message) provider.faults.push(message);
  if (message) return [400, { type: 'invalid_request_error', message }];
  if (tokensIn(body) > window) return api.refusals.window(tokensIn(body), window);
}

function sendJson(response, code, value) {
  response.writeHead(code, { 'content-type': 'application/json' }).end(JSON.stringify(value));
}

/**
 * A server of all three APIs that refuses a malformed history, and otherwise gives the next reply of `script`: a text,
 * `{text, reasoning, calls, cut, reason, tokens, cached, stored}`, `{raw(response)}`, or a function from the request
 * body to one of these. Where they are set, it also holds requests to its `key`, `models` and `window`, refuses images
 * unless it `sees`, and answers a GET from `pages`. `faults` has what it refused as malformed. The hub's trials
 * of a model are kept apart, in `trials`, and answered with `toTrials`.
 */
export async function startProvider(script = [], options = {}) {
  const provider = {
    script,
    requests: [],
    trials: [],
    faults: [],
    url: '',
    sees: true,
    issued: new Map(),
    pages: {},
    ...options,
  };
  let calls = 0;

  function get({ headers }, path, response) {
    const api = headers['anthropic-version'] ? anthropic : chat;
    if (provider.pages[path]) return sendJson(response, 200, provider.pages[path]);
    if (!provider.models || !/^(\/v1)?\/models$/.test(path)) return response.writeHead(404).end('Not Found');
    if (!provider.key || api.keyIn(headers) === provider.key) return sendJson(response, 200, { data: provider.models });
    const [code, error] = api.refusals.key(api.keyIn(headers));
    sendJson(response, code, { error });
  }

  const server = createServer(async (request, response) => {
    const [path] = request.url.split('?');
    if (request.method === 'GET') return get(request, path, response);
    const body = await json(request).catch(() => null);
    if (!body) return;
    const isTrial = JSON.stringify(body).includes('Answer with one word.');
    (isTrial ? provider.trials : provider.requests).push({
      body,
      headers: request.headers,
      url: request.url,
      closed: once(response, 'close'),
    });
    if (provider.models && !/^(\/v1)?\/(chat\/completions|responses|messages)$/.test(path))
      return response.writeHead(404).end('Not Found');
    const api = Object.values(STAND_INS).find((each) => path.endsWith(each.path)) ?? chat;
    const [code, error] = refusalOf(api, body, request.headers, provider) ?? [];
    if (!code && !isTrial && script.length === 0)
      return sendJson(response, 400, { error: { message: 'the script has ended' } });
    if (code === 200) return writeEvents(response, [{ type: 'error', error }]).end();
    if (code) return sendJson(response, code, { error });

    const next = isTrial ? (provider.toTrials ?? 'OK') : script.shift();
    const given = typeof next === 'function' ? next(body) : next;
    const reply = typeof given === 'string' ? { text: given } : given;
    if (reply.raw) return reply.raw(response);
    const { tokens = provider.window ? tokensIn(body) : 100, cached = 0, stored = 0 } = reply;
    const made = (reply.calls ?? []).map(([name, input]) => ({ id: `call_${++calls}`, name, input }));
    const usage = { prompt: tokens, generated: 10, cached, stored };
    writeEvents(response, api.events({ ...reply, calls: made, usage }, body, provider)).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  provider.url = `http://127.0.0.1:${server.address().port}`;
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return provider;
}
