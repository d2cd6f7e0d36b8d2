import { describe, expect, test } from 'vitest';
import { until } from '../support/hub.ts';
import { withoutMarks } from './support/apis/anthropic.ts';
import { startBench } from './support/bench.ts';
import { API_NAMES, call, DONE, delta, events, hang, status, writeEvents } from './support/provider.ts';

const IMAGE = { type: 'external_ref', modality: 'image', raw: 'data:image/png;base64,AAAA' };
const text = (raw) => ({ type: 'text', modality: 'text', raw });
const sent = (provider, index = -1) => JSON.stringify(provider.requests.at(index).body);
const json = (code, body) => ({
  raw: (response) => response.writeHead(code, { 'content-type': 'application/json' }).end(JSON.stringify(body)),
});

const OVERLOADED = {
  'chat-completions': { error: { code: 503, message: 'No capacity' } },
  responses: { type: 'response.failed', response: { error: { code: 'server_error', message: 'No capacity' } } },
  anthropic: { type: 'error', error: { type: 'overloaded_error', message: 'No capacity' } },
};

describe.each(API_NAMES)('over %s', (api) => {
  test('reasoning goes back with its calls, also after a kill, and each request begins as the last did', async () => {
    const script = [
      {
        reasoning: 'Look first.',
        text: 'Looking.',
        calls: [
          ['list_files', {}],
          ['read_text', { path: 'a' }],
        ],
      },
      hang,
    ];
    const bench = await startBench({ model: { api }, script, files: { a: 'kale' } });
    bench.hub.send('go');
    await until(() => bench.provider.requests[1]);
    await bench.restart();
    script.push({ text: 'Kale.', tokens: 900, cached: 600 }, 'More kale.');
    const run = await bench.hub.perform('continue');
    expect(run.data('model_response')).toMatchObject([
      { content: [{ raw: 'Kale.' }], cost: { prompt: 900, generated: 10, cache_hit: 600 } },
    ]);
    await bench.hub.run('again');

    const mark = {
      'chat-completions': 'reasoning_content',
      responses: '"encrypted_content"',
      anthropic: '"signature"',
    }[api];
    expect(sent(bench.provider)).toContain(mark);
    const prompts = bench.provider.requests
      .map(({ body }) => withoutMarks(body))
      .map(({ messages, input, ...rest }) => [rest, ...(messages ?? input)]);
    for (const [index, prompt] of prompts.slice(0, -1).entries())
      expect(prompts[index + 1].slice(0, prompt.length)).toEqual(prompt);
    expect(bench.provider.faults).toEqual([]);
  });

  test('a message after a cancel goes on, before the first answer and after a result', async () => {
    const { hub, provider } = await startBench({ model: { api }, script: [hang, call('list_files'), hang, 'Here.'] });
    for (const [message, requests] of [
      ['one', 1],
      ['two', 3],
    ]) {
      const request = hub.send(message);
      await until(() => provider.requests.length === requests);
      hub.cancel();
      await hub.settled(request);
    }
    expect((await hub.run('three')).answer).toBe('Here.');
    expect(sent(provider)).toMatch(/one\\n\\ntwo.*three/);
  });

  test('an image that the model refuses is left out from then on, with a notice, until another model sees it', async () => {
    const model = { api, models: ['m2'] };
    const bench = await startBench({
      model,
      script: ['I cannot see it.', 'Fine.', 'A fern.'],
      server: { sees: false },
    });
    const run = await bench.hub.perform('message', { content: [text('Name it.'), IMAGE] });
    expect(run.answer).toBe('I cannot see it.');
    expect(run.data('model_notice')).toMatchObject([
      { kind: 'attachment', message: expect.stringContaining('left out') },
    ]);
    await bench.restart();
    expect((await bench.hub.run()).answer).toBe('Fine.');
    expect(bench.provider.faults).toHaveLength(1);
    expect(sent(bench.provider)).toContain('image attachment left out');

    bench.provider.sees = true;
    await bench.hub.run('Now?', { options: { model: { model: 'm2' } } });
    expect(sent(bench.provider)).toContain('AAAA');
  });

  test('an error inside a 200 stream is retried like its status, and an unknown ending is no success', async () => {
    const odd = { text: 'Half', reason: 'mystery' };
    const { hub, provider } = await startBench({
      model: { api },
      script: [events(OVERLOADED[api]), odd, 'Whole.', odd, odd, odd],
    });
    const run = await hub.run();
    expect(run.answer).toBe('Whole.');
    expect(run.data('model_retry').map(({ message }) => message)).toEqual([
      expect.stringContaining('No capacity'),
      expect.stringContaining('"mystery"'),
    ]);
    expect(await hub.run()).toMatchObject({
      status: 'failed',
      error: expect.stringMatching(/"mystery".*tried 3 times/),
    });
    expect(sent(provider)).not.toContain('Half');
  });

  test('a model that says and does nothing is asked again, and then the run fails', async () => {
    const { hub, provider } = await startBench({
      model: { api },
      script: ['', 'Sorry.', { reasoning: 'Hm.' }, ' \n', '', 'Back.'],
    });
    expect((await hub.run()).answer).toBe('Sorry.');
    expect(sent(provider)).toContain('Your last response was empty');
    expect(await hub.run()).toMatchObject({ status: 'failed', error: expect.stringContaining('gave no answer') });
    expect((await hub.run()).answer).toBe('Back.');
  });

  test('a call that the output limit cuts is not run, its text is kept, and the model is told to write less', async () => {
    const cut = {
      reasoning: 'All at once.',
      text: 'Writing it.',
      cut: true,
      ...call('write_file', '{"path":"big","content":"abc'),
    };
    const { hub, provider } = await startBench({
      model: { api },
      script: [cut, 'Done in parts.', cut, cut, cut, 'Smaller.'],
    });
    const run = await hub.run();
    expect(run).toMatchObject({ answer: 'Done in parts.', results: [] });
    expect(run.data('model_response')[0].content[0].raw).toBe('Writing it.');
    expect(sent(provider)).toMatch(/Writing it\..*Write less/);
    expect((await hub.run()).error).toContain('output limit');
    await hub.perform('continue');
    expect(sent(provider)).not.toBe(sent(provider, -2));
  });

  test('a wrong key, model and address each fail with their cause', async () => {
    const model = { api, retry: { max_attempts: 0 }, endpoint: { auth: { api_key: '${MY_KEY}' } } };
    const server = { key: 'right', models: [{ id: 'm2' }] };
    const bench = await startBench({ model, server, env: { MY_KEY: 'wrong-key' } });
    expect((await bench.hub.run()).failure).toMatchObject({ cause: 'key', key_name: 'MY_KEY' });
    bench.provider.key = 'wrong-key';
    expect((await bench.hub.run()).failure.cause).toBe('model');
    bench.configure({ providers: { main: { endpoint: { base_url: `${bench.provider.url}/elsewhere` } } } });
    await bench.restart();
    expect((await bench.hub.run()).failure.cause).toBe('address');
  });
});

test('a conversation survives every change of API', async () => {
  const bench = await startBench({ server: { wantsShortIds: true } });
  for (const api of [
    'anthropic',
    'responses',
    'chat-completions',
    'anthropic',
    'chat-completions',
    'responses',
    'anthropic',
  ]) {
    bench.configure({ providers: { main: { api } } });
    await bench.restart();
    bench.provider.script.push({ reasoning: 'Look.', ...call('list_files') }, `Seen over ${api}.`);
    expect((await bench.hub.run()).answer).toBe(`Seen over ${api}.`);
  }
  expect(bench.provider.faults).toEqual([]);
  expect(sent(bench.provider).match(/"tool_result"/g)).toHaveLength(7);
});

test.each(['responses', 'anthropic'])(
  'reasoning that %s no longer accepts, as under another key, is left out',
  async (api) => {
    const script = [{ reasoning: 'Hm.', text: 'One.' }, { reasoning: 'Again.', text: 'Two.' }, 'Three.'];
    const { hub, provider } = await startBench({ model: { api }, script });
    await hub.run();
    provider.account = 'another';
    expect((await hub.run()).data('model_notice')).toMatchObject([{ kind: 'reasoning' }]);
    expect((await hub.run()).answer).toBe('Three.');
    expect([provider.faults.length, sent(provider).includes('Hm.'), sent(provider).includes('Again.')]).toEqual([
      1,
      false,
      true,
    ]);
  },
);

test('Anthropic gets cache marks and adaptive thinking, and a model without that is asked without it', async () => {
  const script = [status(400, 'adaptive thinking is not supported on this model'), call('list_files'), 'ok'];
  const model = {
    plugin: 'anthropic',
    config: { reasoning: { effort: 'high' } },
    endpoint: { auth: { api_key: 'k' } },
  };
  const { hub, provider } = await startBench({ model, script });
  expect((await hub.run()).answer).toBe('ok');
  const [first, , last] = provider.requests;
  expect(first).toMatchObject({ url: '/v1/messages', headers: { 'x-api-key': 'k' } });
  expect(first.body).toMatchObject({ thinking: { type: 'adaptive' }, output_config: { effort: 'high' } });
  expect(last.body).not.toHaveProperty('thinking');
  expect([last.body.system[0], last.body.messages.at(-1).content.at(-1)]).toMatchObject(
    Array(2).fill({ cache_control: { type: 'ephemeral' } }),
  );
});

test('a file that was written for chat completions works over Responses', async () => {
  const config = { max_tokens: 500, n: 1, reasoning_effort: 'low' };
  const { hub, provider } = await startBench({
    model: { plugin: 'openai', api: 'responses', config },
    script: ['ok', 'ok'],
  });
  await hub.run();
  expect((await hub.run()).answer).toBe('ok');
  const { body } = provider.requests[1];
  expect(body).toMatchObject({
    max_output_tokens: 500,
    reasoning: { effort: 'low' },
    prompt_cache_key: provider.requests[0].body.prompt_cache_key,
  });
  expect(body.input[1]).toMatchObject({ role: 'assistant', phase: 'final_answer' });
});

test("OpenRouter is asked to cache Anthropic's models, and its own figure is the cost", async () => {
  const usage = { prompt_tokens: 50, completion_tokens: 5, cost: 0.25 };
  const script = [events(delta({ content: 'ok' }, 'stop'), { usage }, DONE), 'ok'];
  const { hub, provider } = await startBench({
    script,
    model: { plugin: 'openrouter', model: 'anthropic/claude-x', models: ['x/y'] },
  });
  expect((await hub.run()).data('model_response')[0].cost.usd).toBe(0.25);
  expect(provider.requests[0].body.messages).toMatchObject(
    Array(2).fill({ content: [{ cache_control: { type: 'ephemeral' } }] }),
  );
  await hub.run('go', { options: { model: { model: 'x/y' } } });
  expect(sent(provider)).not.toContain('cache_control');
});

test("Gemini's wait is read from the body, and a call without its signature gets the stand-in", async () => {
  const details = [{ '@type': 'type.googleapis.com/google.rpc.RetryInfo', retryDelay: '37s' }];
  const script = [call('list_files'), json(429, [{ error: { code: 429, message: 'Quota exceeded', details } }])];
  const { hub, provider } = await startBench({ script, model: { plugin: 'gemini' } });
  hub.send('go');
  expect((await hub.event('model_retry')).data).toMatchObject({
    delay_ms: 37_000,
    message: expect.stringContaining('429: Quota exceeded'),
  });
  expect(sent(provider)).toContain('skip_thought_signature_validator');
});

test('a reply that says it has calls and has none is no answer', async () => {
  const { hub } = await startBench({ script: [{ text: 'Let me look.', reason: 'tool_calls' }, 'Looked.'] });
  expect((await hub.run()).answer).toBe('Looked.');
});

test('reasoning in tags is taken out of the answer, however the stream divides them', async () => {
  const { hub, provider } = await startBench();
  for (const [parts, reasoning, answer] of [
    [['<thi', 'nk>maybe 8?</think>', 'Nine.'], 'maybe 8?', 'Nine.'],
    [[...'\n<thinking>a < b</thinking>\n\nNine.'], 'a < b', 'Nine.'],
    [['maybe 8?\n</th', 'ink>\n\nNine.'], 'maybe 8?', 'Nine.'],
    [['Write <think>', 'x</think>.'], undefined, 'Write <think>x</think>.'],
    [['<th'], undefined, '<th'],
  ]) {
    provider.script.push(events(...parts.map((content) => delta({ content })), delta({}, 'stop'), DONE));
    const [response] = (await hub.run()).data('model_response');
    expect([response.reasoning?.raw, response.content[0].raw]).toEqual([reasoning, answer]);
  }
});

test('a reply with one clear meaning is taken: unstreamed, without [DONE], or with its arguments as a string', async () => {
  const whole = json(200, { choices: [{ message: { content: 'Whole.' }, finish_reason: 'stop' }] });
  const unended = {
    raw: (response) => writeEvents(response, [`data: ${JSON.stringify(delta({ content: 'Unended.' }, 'STOP'))}`]).end(),
  };
  const script = [whole, unended, call('read_text', JSON.stringify('{"path":"a"}')), 'ok'];
  const { hub } = await startBench({ script, files: { a: 'kale' } });
  expect([(await hub.run()).answer, (await hub.run()).answer]).toEqual(['Whole.', 'Unended.']);
  expect((await hub.run()).results[0].output.raw).toContain('kale');
});

test.each([
  ['one call', [call('run_command', { command: 'echo same' })]],
  ['a failing call', [call('no_such_tool')]],
  ['two calls in turn', [call('list_files'), call('read_text', { path: 'missing' })]],
])('a model that repeats %s with one result is warned, then stopped, within 25 requests', async (_, circle) => {
  const { hub, provider } = await startBench({ script: Array(40).fill(circle).flat() });
  const run = await hub.run('go', { options: { confirmation: { mode: 'approve' } } });
  expect(run).toMatchObject({ status: 'failed', error: expect.stringContaining('keeps repeating') });
  expect(run.data('model_notice')).toMatchObject([{ kind: 'repetition' }]);
  expect(sent(provider)).toContain('Do something different');
  expect(provider.requests.length).toBeLessThan(25);
});

test('the same call with a new result each time is no loop', async () => {
  const script = [...Array(20).fill(call('run_command', { command: 'echo x >> log; wc -l log' })), 'done'];
  const { hub } = await startBench({ script });
  const run = await hub.run('go', { options: { confirmation: { mode: 'approve' } } });
  expect([run.answer, run.data('model_notice')]).toEqual(['done', []]);
});

test('config.compatibility is applied, and never sent', async () => {
  const set = (path, value) => ({ op: 'set', path, value });
  const choices = [true, false].map((on) => ({ value: on ? 'on' : 'off', patch: [set('/thinking/enabled', on)] }));
  const compatibility = {
    request: {
      patch: [{ op: 'remove', path: '/n' }],
      message_patches: [{ role: 'system', patch: [set('/name', 'rules')] }],
    },
    response: {
      chunk_patch: [
        {
          op: 'move',
          from: '/choices/0/delta/thought',
          path: '/choices/0/delta/reasoning_content',
          if_missing: 'skip',
        },
      ],
    },
    token_cost: { prompt: '/in', generated: '/out' },
    options: [{ name: 'thinking', default: 'on', choices }],
  };
  const script = [events(delta({ thought: 'Hm.', content: 'ok' }, 'stop'), { usage: { in: 7, out: 2 } }, DONE), 'ok'];
  const { hub, provider } = await startBench({ script, model: { config: { n: 1, compatibility } } });
  expect((await hub.run()).data('model_response')).toMatchObject([
    { reasoning: { raw: 'Hm.' }, cost: { prompt: 7, generated: 2 } },
  ]);
  await hub.run('go', { options: { model: { thinking: 'off' } } });
  const [first, second] = provider.requests.map(({ body }) => body);
  expect([first.thinking, second.thinking, first.messages[0].name]).toEqual([
    { enabled: true },
    { enabled: false },
    'rules',
  ]);
  expect(Object.keys(first).filter((key) => ['n', 'compatibility'].includes(key))).toEqual([]);
});
