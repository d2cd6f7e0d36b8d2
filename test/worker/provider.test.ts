import { expect, test } from 'vitest';
import { run } from '../support/binary.ts';
import { until } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { fieldsOf, prepareBench, startBench } from './support/bench.ts';
import { call, command, DONE, delta, events, hang, startProvider, status, writeEvents } from './support/provider.ts';

test('comments, junk, CRLF and chunks without choices are skipped, and absent usage stays unknown', async () => {
  const usage = { prompt_tokens: 50, completion_tokens: 5, prompt_tokens_details: { cached_tokens: 40 } };
  const noisy = [': keep-alive\n\n', 'data: junk\n\n', `data: ${JSON.stringify(delta({ content: 'né' }))}\r\n\r\n`];
  const { hub } = await startBench({
    script: [
      events(...noisy, { choices: null }, delta({}, 'stop'), { usage }, DONE),
      events(delta({ content: 'a' }, 'stop'), { choices: [], usage: { prompt_tokens: 1 } }, DONE),
    ],
  });
  expect((await hub.run()).data('model_response')[0]).toMatchObject({
    content: [{ raw: 'né' }],
    cost: { prompt: 50, generated: 5, cache_hit: 40 },
  });
  expect((await hub.run()).data('model_response')[0]).not.toHaveProperty('cost');
});

test('a failure that retrying cannot mend ends the run at once and says what to do', async () => {
  const key = 'sk-live-1234';
  const { hub, provider, worker } = await startBench({ model: { endpoint: { auth: { api_key: key } } } });
  const page = { raw: (response) => response.writeHead(200, { 'content-type': 'text/html' }).end('<p>') };
  for (const [reply, message] of [
    [status(401, `Incorrect API key: ${key}`), /HTTP 401: Incorrect API key: \[redacted\]\. Check the API key/],
    [status(404, 'no such model'), /Check the model's name/],
    [status(404, 'Not Found'), /Check the base URL.*the protocol/],
    [status(429, 'insufficient_quota: check your plan'), /check your plan/],
    [status(307, 'moved', { location: `${provider.url}/elsewhere` }), /HTTP 307/],
    [events(delta({ content: 'a' }), { error: { message: `upstream broke ${key}` } }), /upstream broke \[redacted\]/],
    [events(delta({ content: 'a' }, 'content_filter'), DONE), /withheld/],
    [page, /not answer with an event stream/],
  ]) {
    provider.script.push(reply);
    const run = await hub.run();
    expect(run.error).toMatch(message);
    expect(run.failure).toMatchObject({ stage: 'model_request', operation: 'task', can_continue: true });
    expect(run.order).not.toContain('model_retry');
  }
  expect(JSON.stringify(hub.events) + worker.stderr).not.toContain(key);
});

test('overload, a cut stream and a stall are retried visibly, up to the limit', async () => {
  const stall = { raw: (response) => writeEvents(response, [delta({ content: 'a' })]) };
  const reset = { raw: (response) => response.destroy() };
  const busy = status(503, 'busy');
  const { hub } = await startBench({
    script: [busy, events(delta({ content: 'a' })), reset, stall, 'at last', ...Array(5).fill(busy)],
    model: { retry: { max_attempts: 4 }, endpoint: { stall_timeout_ms: 2500 } },
  });
  const run = await hub.run();
  expect(run.answer).toBe('at last');
  expect(run.data('model_retry').map(({ attempt, delay_ms, message }) => `${attempt} ${delay_ms} ${message}`)).toEqual([
    expect.stringMatching(/^1 1 .*HTTP 503: busy/),
    expect.stringMatching(/^2 2 .*cut off/),
    expect.stringMatching(/^3 4 The connection/),
    expect.stringMatching(/^4 8 .*sent nothing/),
  ]);
  expect((await hub.perform('continue')).error).toMatch(/tried 5 times/);
});

test('Retry-After sets the wait, within the cap, and a cancel ends the wait', async () => {
  const script = [status(429, 'slow down', { 'retry-after': '90' }), status(429, 'no', { 'retry-after': '86400' })];
  const { hub } = await startBench({ script });
  for (const wait of [90_000, 120_000]) {
    const request = hub.send('go');
    expect((await hub.event('model_retry', (event) => event.request_id === request)).data.delay_ms).toBe(wait);
    hub.cancel();
    expect((await hub.settled(request)).status).toBe('cancelled');
  }
});

test('reasoning goes back to the provider, also after a restart', async () => {
  const signed = (text, signature) =>
    delta({ reasoning_details: [{ type: 'reasoning.text', index: 0, text, signature }] });
  const bench = await startBench({
    script: [
      { reasoning: 'Look first.', ...call('list_files') },
      events(
        signed('Be ', null),
        signed('brief.', 's1'),
        delta({ reasoning: 'Be brief.', content: 'ok' }, 'stop'),
        DONE,
      ),
      hang,
      'resumed',
    ],
  });
  await bench.hub.run();
  bench.hub.send('more');
  await until(() => bench.provider.requests[2]);
  await bench.restart();
  expect((await bench.hub.perform('continue')).answer).toBe('resumed');
  const { messages } = bench.provider.requests[3].body;
  expect(messages[2].reasoning_content).toBe('Look first.');
  expect(messages[4]).toEqual({
    role: 'assistant',
    content: 'ok',
    reasoning_details: [{ type: 'reasoning.text', index: 0, text: 'Be brief.', signature: 's1' }],
  });
});

const effort = (value) => ({ reasoning: { effort: value }, n: 1 });
test.each([
  ['deepseek', effort('high'), '/chat/completions', { reasoning_effort: 'high', thinking: { type: 'enabled' } }],
  ['deepseek', effort('none'), '/chat/completions', { thinking: { type: 'disabled' } }],
  ['openai', effort('low'), '/chat/completions', { reasoning_effort: 'low', n: 1 }],
  ['openrouter', effort('low'), '/chat/completions', effort('low')],
  ['ollama', { temperature: 0 }, '/chat/completions', { temperature: 0 }],
  ['chat-completions', {}, '/v1/chat/completions', {}],
])('the %s plugin turns %j into its own request', async (plugin, config, path, expected) => {
  const model = { plugin, config, endpoint: { auth: { api_key: 'k' } } };
  const { hub, provider } = await startBench({ script: ['ok'], model, env: { OPENAI_ORG_ID: 'org-private' } });
  await hub.run();
  const [{ body, url, headers }] = provider.requests;
  const { messages: _, tools: __, ...rest } = body;
  expect(url).toBe(path);
  expect(rest).toEqual({ model: 'm1', stream: true, stream_options: { include_usage: true }, ...expected });
  expect(headers.authorization).toBe(plugin === 'ollama' ? undefined : 'Bearer k');
  expect(JSON.stringify(headers)).not.toContain('org-private');
});

test('credentials expand in one pass, and reach neither commands nor events', async () => {
  const env = {
    MY_KEY: 'first-secret-${TENANT}',
    TENANT: 'second-secret-value',
    UNUSED_KEY: 'third-secret-value',
    STORED: 'fourth-secret-value',
    OPENAI_API_KEY: 'fifth-secret-value',
    SIMPLEX_HUB_SECRET_NAMES: 'STORED',
    ORDINARY: 'visible',
  };
  const auth = { scheme: 'custom_header', header_name: 'api-key', api_key: '${MY_KEY}' };
  const bench = await startBench({
    env,
    files: { '.env': `KEY=${env.STORED}\nNEXT=1\n` },
    model: { endpoint: { auth, extra_headers: { 'X-Tenant': '$$${TENANT}', Accept: 'text/plain' } } },
    config: { providers: { spare: { model: 'x', endpoint: { auth: { api_key: '${UNUSED_KEY}${NOT_SET}' } } } } },
  });
  const [listed, read] = (await bench.use(command('env'), call('read_text', { path: '.env' }))).map(fieldsOf);
  const [{ headers }] = bench.provider.requests;
  expect(headers).toMatchObject({ 'api-key': env.MY_KEY, 'x-tenant': `$${env.TENANT}`, accept: 'text/plain' });
  expect(headers.authorization).toBeUndefined();
  expect(Object.keys(env).filter((name) => new RegExp(`^${name}=`, 'm').test(listed.stdout))).toEqual(['ORDINARY']);
  expect(read.text).toBe('KEY=[redacted]\nNEXT=1\n');
  expect(JSON.stringify([bench.hub.events, bench.state()])).not.toMatch(/-secret-/);
});

test('images go as parts, and a part that cannot go fails only its own turn', async () => {
  const { hub, provider } = await startBench({ script: ['a fern', 'fine'] });
  const image = { type: 'external_ref', modality: 'image', raw: 'data:image/png;base64,AA', extras: { detail: 'low' } };
  await hub.perform('message', { content: [{ type: 'text', modality: 'text', raw: 'Name it.' }, image] });
  expect(provider.requests[0].body.messages[1].content).toEqual([
    { type: 'text', text: 'Name it.' },
    { type: 'image_url', image_url: { url: image.raw, detail: 'low' } },
  ]);
  const failed = await hub.perform('message', { content: [{ type: 'binary', modality: 'audio', raw: 'AAAA' }] });
  expect(failed.failure).toMatchObject({ stage: 'model_request', can_continue: false });
  expect((await hub.run()).answer).toBe('fine');
});

test('modality_assist shows images to the second provider and returns its answer', async () => {
  const look = call('modality_assist', { request: 'What is it?', path: ['leaf.PNG'] });
  const bench = await prepareBench({ script: [look, 'A leaf.', 'done'], files: { 'leaf.PNG': 'png' } });
  const eyes = { plugin: 'openai', model: 'vision', endpoint: { base_url: bench.provider.url } };
  bench.configure({ modality_assist_model: 'eyes', providers: { eyes } });
  await bench.start();
  expect(fieldsOf((await bench.hub.run()).results[0]).answer).toBe('A leaf.');
  const { body } = bench.provider.requests[1];
  expect(body.model).toBe('vision');
  expect(body).not.toHaveProperty('tools');
  expect(body.messages[1].content[1].image_url.url).toBe(`data:image/png;base64,${btoa('png')}`);
});

test('content that comes as a list of parts is read, with its thoughts apart', async () => {
  const thought = { type: 'thinking', thinking: [{ type: 'text', text: 'Hm.' }] };
  const chunks = [delta({ content: [thought, { type: 'text', text: 'It is ' }] }), delta({ content: 'five.' }, 'stop')];
  const { hub } = await startBench({ script: [events(...chunks, DONE)] });
  expect((await hub.run()).data('model_response')).toMatchObject([
    { content: [{ raw: 'It is five.' }], reasoning: { raw: 'Hm.' } },
  ]);
});

test('a 404 names the address that was asked, without its query', async () => {
  const model = { endpoint: { request_path: '/wrong/path?key=hidden' } };
  const { hub, provider } = await startBench({ model, script: [status(404, 'Not Found')] });
  const { error } = await hub.run();
  expect(error).toContain(`${provider.url}/wrong/path`);
  expect(error).not.toContain('hidden');
});

test('a server without a name is called by its host, and one that wants Responses says how to choose that', async () => {
  const provider = await startProvider([status(404, 'This model is only supported in v1/responses')]);
  const { stderr } = await run(['run', '--base-url', provider.url, '--model', 'm1', 'go'], { cwd: tempDir() });
  expect(stderr).toContain(`The server at ${new URL(provider.url).host} answered HTTP 404`);
  expect(stderr).toContain('set api, or --api, to responses');
});

test('a key that is refused with status 400 gets the advice about keys', async () => {
  const { hub } = await startBench({ script: [status(400, 'API key not valid. Please pass a valid API key.')] });
  expect((await hub.run()).error).toContain('Check the API key');
});

test('a long context is recognised behind a gateway, by its code alone, and under status 500', async () => {
  const error = { message: 'Provider returned error', metadata: { raw: 'prompt is too long: 210000 tokens' } };
  const script = [
    { raw: (response) => response.writeHead(400).end(JSON.stringify({ error })) },
    events({ error }),
    events({ error: { message: 'Too big', code: 'context_length_exceeded' } }),
    status(500, 'the request exceeds the available context size'),
    status(400, "This model's maximum context length is 8192 tokens"),
    status(400, 'The input token count (9) exceeds the maximum number of tokens allowed (8).'),
    status(400, "This model's maximum prompt length is 8 but the request contains 9"),
  ];
  const { hub, provider } = await startBench({ script, config: { worker: { auto_compact: false } } });
  for (let asked = 1; asked <= 7; asked += 1) {
    expect((await hub.run()).error).toContain('compact it and continue');
    expect(provider.requests).toHaveLength(asked);
  }
  script.push({ raw: (response) => response.writeHead(204).end() });
  expect((await hub.run()).error).toContain('did not answer with an event stream');
});

test('half of a surrogate pair, which providers refuse, is not sent to them', async () => {
  const { hub, provider } = await startBench({ script: ['b\ud83d', 'done'] });
  await hub.run('a\ud83d');
  await hub.run('c');
  expect(provider.requests[1].body.messages.slice(1).map(({ content }) => content)).toEqual([
    'a\uFFFD',
    'b\uFFFD',
    'c',
  ]);
});

test('a limit that cuts through a key leaves no long part of it', async () => {
  const key = 'sk-0123456789abcdefghijklmnopqrstuvwxyz';
  const x = (count) => 'x'.repeat(count);
  const files = { line: `${x(370)}${key}`, flood: `${x(16_384 - 30)}${key}${x(99)}${key}${x(16_384 - 30)}` };
  const bench = await startBench({ files, env: { MODEL_API_KEY: key } });
  const [search, bytes, flood] = await bench.use(
    call('search_text', { pattern: '^x', path: 'line' }),
    call('read_text', { path: 'line', mode: 'bytes', start: 375 }),
    command('cat flood'),
  );
  expect(fieldsOf(search).matches).toBe(`line:1:${x(370)}[redacted]…\n`);
  expect(fieldsOf(bytes).text).toBe('[redacted]');
  expect(fieldsOf(flood).stdout).toContain('x[redacted]\n[... 117 bytes omitted ...]\n[redacted]x');
  bench.provider.script.push(events({ error: { message: `${x(570)}${key}` } }));
  expect((await bench.hub.run()).error).toMatch(/x\[redacted\]\.$/);
});
