import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { requestBody } from '../../src/model-api/body.ts';
import { resolveEndpoint } from '../../src/model-api/core/endpoint.ts';
import { providerSchema } from '../../src/model-api/core/provider-settings.ts';
import { APIS } from '../../src/model-api/request.ts';
import { historyFor } from '../../src/worker/model/history.ts';
import { responseOf } from '../../src/worker/model/replies.ts';
import { failedResult, skippedResult, textResult } from '../../src/worker/state/results.ts';
import { API_NAMES, faultIn, STAND_INS } from './support/provider.ts';

const IMAGE = 'data:image/png;base64,AAAA';
const endpointOf = (api, base_url = 'http://127.0.0.1:1', more = {}) => {
  const settings = providerSchema.parse({
    plugin: 'chat-completions',
    api,
    model: 'm',
    ...more,
    endpoint: { base_url, ...more.endpoint },
  });
  return resolveEndpoint('main', settings, {}, (_, message) => new Error(message));
};

const words = fc.constantFrom('', ' \n', 'kale', 'more kale', 'half \ud83d', '<think>hm</think>', '\0');
const part = fc.oneof(
  words.map((raw) => ({ type: 'text', modality: 'text', raw: raw || ' ' })),
  fc.constantFrom(
    { type: 'external_ref', modality: 'image', raw: IMAGE },
    { type: 'binary', modality: 'image', raw: 'AAAA' },
    { type: 'binary', modality: 'audio', raw: 'AAAA' },
    { type: 'binary', modality: 'document', raw: 'AAAA' },
    { type: 'external_ref', modality: 'document', raw: 'https://example.com/a.pdf' },
  ),
);
const writtenCall = fc.record({
  id: fc.constantFrom('', 'a', 'b', 'functions.read:0', 'x'.repeat(90)),
  name: fc.constantFrom('', 'list_files', 'no such.tool', 'n'.repeat(200)),
  input: fc.constantFrom({}, { path: '\ud83d' }, '', '{"path":', '[1]', 'null'),
  fate: fc.constantFrom('ran', 'silent', 'image', 'denied', 'cancelled', 'killed'),
});
const happening = fc.oneof(
  { weight: 3, arbitrary: fc.record({ message: fc.array(part, { minLength: 1, maxLength: 3 }) }) },
  {
    weight: 6,
    arbitrary: fc.record({
      text: words,
      reasoning: fc.constantFrom(undefined, 'Hm.'),
      cut: fc.constantFrom(false, false, true),
      calls: fc.array(writtenCall, { maxLength: 3 }),
    }),
  },
  { weight: 1, arbitrary: fc.record({ interrupted: words }) },
  { weight: 1, arbitrary: fc.record({ api: fc.constantFrom(...API_NAMES), model: fc.constantFrom('m1', 'm2') }) },
  { weight: 1, arbitrary: fc.record({ system: fc.constantFrom('Be brief.', 'Be kind.') }) },
);

function resultsOf(call, fate) {
  if (fate === 'killed') return [];
  if (fate === 'denied') return [failedResult(call, 'security_check', 'denied')];
  if (fate === 'cancelled') return [skippedResult(call)];
  return [{ ...textResult(call, fate === 'silent' ? '' : 'a \udc00'), images: fate === 'image' ? [IMAGE] : undefined }];
}

/** Plays a session through the real readers and writers, and has the stand-in judge every request on the way. */
function play(first, happenings) {
  const tools = [{ name: 'list_files', description: 'Lists.', parameters: { type: 'object' } }];
  const session = { api: first, model: 'm1', system: 'Be brief.' };
  const turns = [];
  const servers = {};
  let sequence = 0;
  const addStep = (model_response, invoke_returns) =>
    turns.at(-1).agent_loop_step.push({ model_response, invoke_returns, commit_sequence: String(++sequence) });

  for (const next of [{ message: [{ type: 'text', modality: 'text', raw: 'go' }] }, ...happenings]) {
    if (next.message) turns.push({ user_input: { content: next.message }, agent_loop_step: [] });
    else if (next.api || next.system) Object.assign(session, next);
    else if ('interrupted' in next) addStep({ content: [{ raw: next.interrupted }], interrupted: true });

    const { api, model, system } = session;
    const [endpoint, origin] = [endpointOf(api), `${api} here ${model}`];
    servers[origin] ??= { sees: true, wantsShortIds: true, issued: new Map() };
    const { prompt, digest } = historyFor({ api: APIS[api], origin }, { system, tools, turns });
    const body = JSON.parse(
      JSON.stringify(requestBody(endpoint, prompt, { model, cacheKey: 'k', without: new Set() }, {})),
    );
    expect(faultIn(STAND_INS[api], body, servers[origin])).toBeUndefined();
    if (!next.calls) continue;

    const reader = APIS[api].reader(['list_files'], endpoint);
    const usage = { prompt: 9, generated: 1, cached: 0, stored: 0 };
    for (const event of STAND_INS[api].events({ ...next, usage }, body, { ...servers[origin], issued: new Map() })) {
      if (typeof event !== 'string') reader.add(event);
    }
    const response = responseOf({ reply: reader.finish(), digest }, origin);
    const calls = response.invokes ?? [];
    // A server is held to the IDs that it gave, or left to be made up, the first time.
    for (const { id } of calls) if (!servers[origin].issued.has(id)) servers[origin].issued.set(id, undefined);
    const results = calls.flatMap((call, index) => resultsOf(call, next.calls[index].fate));
    addStep(JSON.parse(JSON.stringify(response)), results.reverse());
  }
}

test.each(API_NAMES)(
  'whatever a session that begins over %s has been through, a strict provider takes its history',
  async (api) => {
    await fc.assert(
      fc.property(fc.array(happening, { maxLength: 16, size: 'max' }), (happenings) => play(api, happenings)),
      { seed: 18, numRuns: 400 },
    );
  },
);

test.each([
  ['chat-completions', '"image_url":{"url":"data:image/png;base64,AAAA"}'],
  [
    'responses',
    '"output":[{"type":"input_text","text":"a leaf"},{"type":"input_image","image_url":"data:image/png;base64,AAAA"',
  ],
  [
    'anthropic',
    '"content":[{"type":"text","text":"a leaf"},{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}}]',
  ],
])("a result's image is in the request over %s", (api, expected) => {
  const call = { id: 'c', name: 'read_image', arguments: {} };
  const step = {
    model_response: { content: [], invokes: [call] },
    invoke_returns: [{ ...textResult(call, 'a leaf'), images: [IMAGE] }],
  };
  const turns = [{ user_input: { content: [{ type: 'text', modality: 'text', raw: 'go' }] }, agent_loop_step: [step] }];
  const { prompt } = historyFor({ api: APIS[api], origin: api }, { system: 's', tools: [], turns });
  expect(JSON.stringify(requestBody(endpointOf(api), prompt, { model: 'm', without: new Set() }, {}))).toContain(
    expected,
  );
});

test.each([
  ['openai', '', undefined, 'responses', 'https://api.openai.com/v1/responses'],
  ['openai', 'https://api.openai.com', undefined, 'responses', 'https://api.openai.com/v1/responses'],
  ['openai', '', 'chat-completions', 'chat-completions', 'https://api.openai.com/v1/chat/completions'],
  ['openai', 'https://example.com/v1', undefined, 'chat-completions', 'https://example.com/v1/chat/completions'],
  ['anthropic', '', undefined, 'anthropic', 'https://api.anthropic.com/v1/messages'],
  [
    'chat-completions',
    'https://api.anthropic.com/v1/',
    undefined,
    'anthropic',
    'https://api.anthropic.com/v1/messages',
  ],
  ['deepseek', 'https://example.com/anthropic', 'anthropic', 'anthropic', 'https://example.com/anthropic/v1/messages'],
  [
    'chat-completions',
    'https://example.com/v1/responses?v=1',
    undefined,
    'responses',
    'https://example.com/v1/responses?v=1',
  ],
  ['qwen', '', undefined, 'chat-completions', 'https://maas.qianwenaiapi.com/compatible-mode/v1/chat/completions'],
  [
    'qwen',
    'https://example.com/compatible-mode/v1',
    undefined,
    'chat-completions',
    'https://example.com/compatible-mode/v1/chat/completions',
  ],
  ['glm', '', undefined, 'chat-completions', 'https://open.bigmodel.cn/api/paas/v4/chat/completions'],
])('the plugin %s at "%s" with the API %s speaks %s', (plugin, address, given, api, url) => {
  const endpoint = endpointOf(given, address, { plugin });
  expect([endpoint.api, endpoint.url.href]).toEqual([api, url]);
});
