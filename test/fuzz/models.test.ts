/** What models, agents and workers send. */
import * as fc from 'fast-check';
import { afterAll, expect } from 'vitest';
import { parseEventFrame } from '../../protocol/event-frame.ts';
import { EVENT_NAMES } from '../../protocol/events.ts';
import { describeCall } from '../../protocol/transcript/describe.ts';
import { foldEntries } from '../../protocol/transcript/fold.ts';
import { readPatch } from '../../src/agents/codex-patch.ts';
import { rowsMarkdown } from '../../src/hub/export/markdown.ts';
import { entryTexts } from '../../src/hub/search/entry-texts.ts';
import { ThinkTags } from '../../src/model-api/apis/think-tags.ts';
import { resolveEndpoint } from '../../src/model-api/core/endpoint.ts';
import { httpFailure, ModelError } from '../../src/model-api/core/failure.ts';
import { providerSchema } from '../../src/model-api/core/provider-settings.ts';
import { requestReply } from '../../src/model-api/request.ts';
import { toCall, toQuestion } from '../../src/worker/acp/calls.ts';
import { toBlock } from '../../src/worker/acp/content.ts';
import { API_NAMES, STAND_INS } from '../worker/support/provider.ts';
import { cuts, divide, divideText, fuzz, json, listOf, mutated, mutatedJson, noise, pick, textOf } from './support.ts';

const reply = textOf(['<think>', '</think>', '<thinking>', '</thinking>', '<', '</th', ' '.repeat(130)]);
fuzz(
  'reasoning is told from the answer alike however the stream is divided',
  [reply, cuts],
  (text, places) => {
    const split = (pieces) => {
      const tags = new ThinkTags();
      const parts = [...pieces.map((piece) => tags.add(piece)), tags.end()];
      return ['text', 'reasoning'].map((kind) => parts.map((part) => part[kind]).join(''));
    };
    expect(split(divideText(text, places))).toEqual(split([text]));
    expect(split([...text])).toEqual(split([text]));
  },
  { examples: [[`${' '.repeat(260)}<think>a`, []]] },
);

let chunks = [];
async function* oneByOne() {
  for (const chunk of chunks) yield await new Promise((resolve) => setImmediate(resolve, chunk));
}
const server = Bun.serve({
  hostname: '127.0.0.1',
  port: 0,
  fetch: () => new Response(oneByOne(), { headers: { 'content-type': 'text/event-stream' } }),
});
afterAll(() => server.stop(true));

const redact = (text) => text;
function endpointOf(api) {
  const endpoint = { base_url: server.url.origin, auth: { scheme: 'none' } };
  return resolveEndpoint(
    'p',
    providerSchema.parse({ plugin: 'chat-completions', api, model: 'm', endpoint }),
    {},
    Error,
  );
}

function eventsOf(api, { text, reasoning, inputs }) {
  const calls = inputs.map((input, at) => ({ id: `call_${at}`, name: 'tool', input }));
  const usage = { prompt: 100, generated: 10, cached: 5, stored: 0 };
  return STAND_INS[api].events(
    { text, reasoning, calls, usage },
    { model: 'm', messages: [], input: [] },
    { issued: new Map() },
  );
}

function ask(api, events, places, ending = '\n') {
  const text = events.map((event) => (typeof event === 'string' ? event : `data: ${JSON.stringify(event)}\n\n`));
  chunks = divide(Buffer.from(text.join('').replaceAll('\n', ending)), places);
  const signal = new AbortController().signal;
  return requestReply({ endpoint: endpointOf(api), body: {}, toolNames: ['tool'], signal, onDelta() {}, redact });
}

const words = textOf(['data: ', '[DONE]', '\n\n']).map((text) => `.${text}`);
const said = fc.record({ text: words, reasoning: words, inputs: listOf(fc.record({ value: json }), 3) });
const api = pick(...API_NAMES);

fuzz(
  "a model's reply is the same in each API, however its bytes arrive",
  [api, said, cuts, pick('\n', '\r\n')],
  async (name, given, places, ending) => {
    const { text, reasoning, calls, usage } = await ask(name, eventsOf(name, given), places, ending);
    expect({ text, reasoning, inputs: calls.map((call) => call.arguments) }).toEqual(given);
    expect(usage).toMatchObject({ prompt: 100, generated: 10, cacheRead: 5 });
  },
  { runs: 60 },
);

const SAID = { text: 'a', reasoning: 'b', inputs: [{ a: 1 }, {}] };
const FAILURE = {
  type: 'error',
  error: {
    code: 429,
    type: 'rate_limit',
    status: 'x',
    message: 'try again in 2s',
    n_ctx: 9,
    details: [{ retryDelay: '1s' }],
  },
};
const damagedReply = api.chain((name) => fc.tuple(pick(name), mutatedJson([eventsOf(name, SAID), [FAILURE]])));
fuzz(
  "a damaged stream gives a well-formed reply, or the provider's failure",
  [damagedReply],
  async ([name, events]) => {
    const got = await ask(name, events, []).catch((error) => error);
    if (got instanceof Error) {
      expect(got).toBeInstanceOf(ModelError);
      return expect(got.message).not.toMatch(/^The connection/);
    }
    expect([typeof got.text, typeof got.reasoning]).toEqual(['string', 'string']);
    expect(new Set(got.calls.map(({ id }) => id).filter(Boolean)).size).toBe(got.calls.length);
    for (const count of Object.values(got.usage ?? {})) expect(count ?? 0).toBeGreaterThanOrEqual(0);
  },
);

const header = mutated(['2', '1.5', 'Wed, 21 Oct 2099 07:28:00 GMT']).map((text) => text.replace(/[^ -~]/g, ''));
const refusal = fc.oneof(
  mutatedJson([FAILURE]).map((body) => JSON.stringify(body)),
  noise,
);
fuzz(
  'any refusal is one short line, with a wait that is a number',
  [pick(400, 401, 404, 413, 429, 500), refusal, header],
  (status, body, wait) => {
    const response = new Response('', { status, headers: { 'retry-after': wait } });
    const { message, facts } = httpFailure(endpointOf('responses'), response, body, redact);
    expect(message).toMatch(/^Provider "p" answered HTTP .{1,1000}$/);
    expect(facts.retryAfterMs ?? 0).toBeGreaterThanOrEqual(0);
  },
);

const content = [{ type: 'text', modality: 'text', raw: 'a' }];
const CALLS = [
  { id: 'c', name: 'run_command', arguments: { command: 'ls' }, extras: { title: 't' } },
  { id: 'd', name: 'str_replace_edit', arguments: { path: 'a', old_text: 'a', new_text: 'b' } },
  { id: 'e', name: 'spawn_process', arguments: { executable: 'ls', arguments: ['-l'] } },
];
const DATA = {
  model_response: { content, reasoning: content[0], invokes: CALLS, cost: { prompt: 1, generated: 1 }, index: 0 },
  tool_calls: CALLS,
  tool_results: CALLS.map((query) => ({ query, output: content[0], extras: { error: { stage: 's', message: 'm' } } })),
  run_finished: { status: 'failed', error: 'e', failure: { stage: 's', cause: 'key' }, context: { used: 1, size: 2 } },
  history: { request_id: 'q', turns: [{ user: content, steps: [{ content, invokes: CALLS }] }] },
};
const ENVELOPE = { type: 'event', session_id: 's', worker_id: 'w', request_id: 'r', run_id: 'u', sequence: 1 };
const frameOf = (event) => ({ ...ENVELOPE, event, data: DATA[event] ?? { message: 'm', request_id: 'r' } });
const frame = fc.oneof(mutatedJson(Object.keys(DATA).map(frameOf)), mutatedJson(EVENT_NAMES.map(frameOf)));

fuzz('whatever a worker sends is dropped, or can be shown, searched and exported', [listOf(frame, 8)], (frames) => {
  const bodies = frames.flatMap((each) => parseEventFrame(JSON.stringify(each), 's').event ?? []);
  const entries = bodies.map((body, at) => ({ cursor: at + 1, at: 0, ...body }));
  const rows = foldEntries(entries);
  expect(rowsMarkdown(rows)).not.toContain('[object Object]');
  for (const { call } of rows.filter((row) => row.call)) expect(describeCall(call).target).toBeTypeOf('string');
  for (const { text } of entries.flatMap(entryTexts)) expect(text).toBeTypeOf('string');
});

fuzz('a sequence number keeps every digit', [fc.bigInt({ min: 1n, max: 2n ** 64n - 1n }), json], (number, data) => {
  const text = JSON.stringify({ ...frameOf('error'), data: { sequence: 5, data } }).replace(
    '"sequence":1',
    `"sequence":${number}`,
  );
  expect(BigInt(parseEventFrame(text, 's').event.sequence)).toBe(number);
});

const ACP_CALL = {
  rawInput: { command: ['sh', '-c', 'ls'], file_path: 'a', paths: ['b'], changes: { a: { type: 'add' } } },
};
fuzz(
  "another agent's call keeps its id, and every file that it says it touches",
  [pick('edit', 'execute', 'read', 'other'), mutatedJson([ACP_CALL]), textOf(['\n'])],
  (kind, { rawInput }, newText) => {
    const diff = { type: 'diff', path: '/w/a', oldText: 'a\n', newText };
    const tool = { toolCallId: 'c', kind, title: 't', rawInput, content: [diff], locations: [{ path: '/w/far' }] };
    expect(toCall(tool, '/w', redact).id).toBe('c');
    const question = toQuestion(tool, '/w', redact);
    if (question.name === 'edit') expect(JSON.stringify(question.arguments)).toContain('/w/far');
  },
);

fuzz("an attachment's address gives its type and data", [mutated(['data:image/png;x=y;base64,AAAA'])], (raw) => {
  const block = toBlock({ type: 'external_ref', modality: 'image', raw }, { image: true });
  if (block?.type === 'image')
    expect([raw.startsWith(`data:${block.mimeType};`), raw.endsWith(`;base64,${block.data}`)]).toEqual([true, true]);
});

/** Codex trims each line as Rust does, by Unicode's White_Space. */
const margin = listOf(pick(...' \t\r\v\f\u0085\u00a0\u1680\u2003\u2028\u3000'), 2).map((each) => each.join(''));
fuzz(
  'no heading that Codex would read in a patch is missed',
  [margin, textOf([], 4), margin],
  (before, middle, after) => {
    const path = `a${middle.replaceAll('\n', '')}z`;
    const { kind, rawInput } = readPatch(`*** Begin Patch\n${before}*** Delete File: ${path}${after}\n*** End Patch`);
    expect([kind, rawInput.paths.includes(path)]).toEqual(['delete', true]);
  },
  {
    examples: [
      ['\u0085', '', ''],
      ['', '', '\u0085'],
    ],
  },
);
