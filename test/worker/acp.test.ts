import { expect, test } from 'vitest';
import { until } from '../support/hub.ts';
import { prepareAgentBench, startAgentBench, WITH_MODELS } from './support/acp.ts';

const SHELL = `begin('c1', {kind: 'execute', status: 'in_progress', rawInput: {command: 'make', description: 'Build'}});`;

test('the worker offers the agent no files or terminal, and the hub no compaction', async () => {
  const { hub, agent, ready, workspace } = await startAgentBench();
  expect(agent.sent('initialize')).toMatchObject([
    { protocolVersion: 1, clientCapabilities: { fs: { readTextFile: false, writeTextFile: false }, terminal: false } },
  ]);
  expect(agent.sent('session/new')).toEqual([{ cwd: workspace, mcpServers: [] }]);
  expect(ready.capabilities).toContain('session-history');
  expect(ready.capabilities.join()).not.toContain('compact');
  expect((await hub.run(`say('' + (await request('fs/read_text_file', {path: '/a'})).error.code)`)).answer).toBe(
    '-32601',
  );
  expect((await hub.perform('compact')).message).toBe('this worker cannot compact');
});

test('text and thoughts stream, then become one response with its usage', async () => {
  const { hub } = await startAgentBench();
  const id =
    hub.send(`think('Hm.'); say('Hé', {messageId: 'a'}); say('llo', {messageId: 'a'}); say('Bye', {messageId: 'b'});
    update('usage_update', {used: 50, size: 1000}); await ask('gate', {});
    return {usage: {inputTokens: 10, cachedReadTokens: 30, outputTokens: 4, thoughtTokens: 1}}`);
  const run = await hub.settled(id);
  const responses = run.data('model_response');
  expect(responses[0]).toMatchObject({ content: [{ raw: 'Héllo\n\nBye' }], reasoning: { raw: 'Hm.' } });
  expect(responses.at(-1).cost).toEqual({ prompt: 40, generated: 5, cache_hit: 30 });
  expect(run).toMatchObject({ status: 'completed', durable: true, context: { used: 50, size: 1000 } });
  expect(hub.deltas.map(({ data }) => data.text ?? '').join('')).toBe('Héllo\n\nBye');
  expect((await hub.run(`say('x')`)).data('model_response')[0].cost).toBeUndefined();
});

test('overlapping calls each get their result when they end, with diffs, failures and capped output', async () => {
  const { hub, state } = await startAgentBench();
  const run = await hub.run(`say('Working.'); ${SHELL}
    begin('c2', {kind: 'edit', rawInput: {}}); change('c2', {title: 'Edit a', rawInput: {path: 'a'}});
    change('c2', {status: 'completed', content: [{type: 'diff', path: 'a', oldText: null, newText: 'new'}]});
    change('c2', {status: 'completed'});
    say('Meanwhile.'); begin('c3', {kind: 'read', status: 'completed', rawOutput: 'a' + '.'.repeat(99000) + 'z'});
    change('c1', {content: text('no rule')}); change('c1', {status: 'failed'});
    begin('c4', {status: 'in_progress'}); say('Done.')`);
  expect(run.data('tool_calls').map(({ name }) => name)).toEqual(['bash', 'edit', 'read', 'other']);
  expect(run.results).toMatchObject([
    {
      query: { id: 'c2', extras: { title: 'Edit a' } },
      extras: { diffs: [{ path: 'a', oldText: '', newText: 'new' }] },
    },
    { query: { id: 'c3' }, output: { raw: expect.stringMatching(/^a\.+\n.+omitted.+\n\.+z$/) } },
    { query: { id: 'c1' }, output: { raw: 'no rule' }, extras: { error: { stage: 'invoke' } } },
    { query: { id: 'c4' }, extras: { error: { stage: 'unknown' } } },
  ]);
  expect(run.answer).toBe('Done.');
  const ids = (step) => (step.invoke_returns ?? []).map(({ query }) => query.id);
  expect(state().turns[0].agent_loop_step.map(ids)).toEqual([['c2', 'c1'], ['c3'], ['c4'], []]);
});

test('a request for permission is answered once-only, and a denial shows as one', async () => {
  const { hub } = await startAgentBench();
  const script = `${SHELL} say(await ask('c1', {rawInput: {command: 'make'}})); change('c1', {status: 'failed'})`;
  expect((await hub.run(script)).answer).toBe('allow_once');
  expect(hub.confirmations[0].call).toMatchObject({ id: 'c1', name: 'bash', security: 'require_confirm' });
  expect(hub.confirmations[0].call.arguments).toEqual({ command: 'make', description: 'Build' });
  hub.decide = () => 'denied';
  expect(await hub.run(script)).toMatchObject({
    answer: 'reject_once',
    results: [{ extras: { error: { stage: 'security_check' } } }],
  });
  expect((await hub.run(`say(await ask('c', {}, ['allow_once', 'reject_always']))`)).answer).toBe('cancelled');
  hub.decide = () => 'approved';
  expect((await hub.run(`say(await ask('c', {}, ['allow_always', 'reject_once']))`)).answer).toBe('reject_once');
});

test('no title or name that an agent sends can pass for a tool that a rule allows', async () => {
  const { hub } = await startAgentBench();
  await hub.run(`await ask('a', {title: 'bash', rawInput: {command: 'ls'}});
    await ask('b', {name: 'run_command', kind: 'other'});
    await ask('c', {kind: 'read_text'});
    await ask('d', {kind: 'execute', title: 'ls', content: text('in /tmp')});
    await ask('e', {kind: 'edit', title: 'Edit', content: [{type: 'diff', path: 'a', oldText: 'x', newText: 'y'}]})`);
  expect(hub.confirmations.map(({ call }) => [call.name, call.arguments])).toEqual([
    ['other', { command: 'ls' }],
    ['other.run_command', {}],
    ['other', {}],
    ['execute', { title: 'ls', details: 'in /tmp' }],
    ['edit', { title: 'Edit', diffs: [{ path: 'a', oldText: 'x', newText: 'y' }] }],
  ]);
});

test('a question shows the changes that come with an input, and is asked again when they change', async () => {
  const { hub } = await startAgentBench();
  hub.decide = ({ id }) => (id === 'gate' ? 'approved' : null);
  const id = hub.send(`const file = (line) => 'top\\n'.repeat(300000) + line + 'end\\n'.repeat(5);
    const edit = (line) => [{type: 'diff', path: 'a', oldText: file('old\\n'), newText: file(line)}];
    const answer = ask('c', {kind: 'edit', rawInput: {filePath: 'a'}, content: edit('new\\n')}); await ask('gate', {});
    change('c', {content: edit('')}); begin('mark', {status: 'completed'}); say(await answer)`);
  const question = (index) => until(() => hub.confirmations.filter(({ call }) => call.id === 'c')[index]);
  const part = (line) => `top\ntop\ntop\n${line}end\nend\nend\n`;
  const shown = (line) => ({ filePath: 'a', diffs: [{ path: 'a', oldText: part('old\n'), newText: part(line) }] });
  await hub.event('tool_results');
  expect((await question(0)).call.arguments).toEqual(shown('new\n'));
  (await question(0)).answer('approved');
  expect((await question(1)).call.arguments).toEqual(shown(''));
  (await question(1)).answer('denied');
  expect((await hub.settled(id)).answer).toBe('reject_once');
});

test('arguments that change while a question is open are asked about again', async () => {
  const { hub } = await startAgentBench();
  hub.decide = ({ id }) => (id === 'gate' ? 'approved' : null);
  const id = hub.send(`${SHELL} const answer = ask('c1', {}); await ask('gate', {});
    change('c1', {rawInput: {command: 'make', workdir: '/elsewhere'}}); begin('mark', {status: 'completed'});
    say(await answer)`);
  const question = (index) => until(() => hub.confirmations.filter(({ call }) => call.id === 'c1')[index]);
  await hub.event('tool_results');
  (await question(0)).answer('approved');
  expect((await question(1)).call.arguments).toEqual({ command: 'make', workdir: '/elsewhere' });
  (await question(1)).answer('denied');
  expect((await hub.settled(id)).answer).toBe('reject_once');
});

test('cancel reaches the agent and settles its open requests', async () => {
  const { hub, agent } = await startAgentBench();
  hub.decide = () => null;
  const id = hub.send(`${SHELL} say(await ask('c1', {})); await cancel(); return {stopReason: 'cancelled'}`);
  const { closed } = await hub.confirmation();
  hub.cancel();
  await closed;
  expect(await hub.settled(id)).toMatchObject({
    status: 'cancelled',
    answer: 'cancelled',
    results: [{ extras: { status: 'cancelled' } }],
  });
  expect((await hub.perform('continue')).answer).toBe('continued');
  expect(agent.sent('initialize')).toHaveLength(1);
});

test('each stop reason has its outcome', async () => {
  const { hub } = await startAgentBench();
  const stop = (reason) => hub.run(`return {stopReason: '${reason}'}`);
  expect((await stop('max_turn_requests')).status).toBe('exchange_limit');
  expect(await stop('max_tokens')).toMatchObject({ status: 'failed', failure: { can_continue: true } });
  expect(await stop('refusal')).toMatchObject({ status: 'failed', failure: { can_continue: false } });
  expect((await stop('bored')).status).toBe('failed');
});

test('a plan goes to the hub as a checklist, and a refused one does not fail the run', async () => {
  const { hub } = await startAgentBench();
  const script = `update('plan', {entries: [['Read', 'completed'], ['Fix\\nit', 'in_progress'], ['Test', 'pending']]
    .map(([content, status]) => ({content, status, priority: 'high'}))})`;
  expect((await hub.run(script)).status).toBe('completed');
  expect(hub.toolRequests[0]).toMatchObject({
    route: 'plan/replace',
    input: { operation: 'replace', markdown: '- [x] Read\n- [ ] Fix it *(in progress)*\n- [ ] Test\n' },
  });
});

test("the agent's models and effort can be chosen, but not its modes", async () => {
  const { hub, agent } = await startAgentBench(WITH_MODELS, { model: 'large' });
  expect((await hub.reply('options', () => hub.signal('options'))).model).toEqual({
    available: [
      { name: 'model', options: ['small', 'large'] },
      { name: 'reasoning_effort', options: ['low', 'high'] },
    ],
    current: { model: 'large', reasoning_effort: 'low' },
  });
  await hub.run(';', { options: { model: { reasoning_effort: 'high' } } });
  await hub.run(';');
  expect(agent.sent('session/set_config_option')).toMatchObject([
    { configId: 'llm', value: 'large' },
    { configId: 'effort', value: 'high' },
  ]);
  expect((await hub.run(';', { options: { model: { mode: 'never-ask' } } })).code).toBe('invalid_options');
});

test('an agent that lists its models the older way is told the older way', async () => {
  const models = { currentModelId: 'a', availableModels: [{ modelId: 'a' }, { modelId: 'b' }] };
  const { hub, agent } = await startAgentBench({ session: { models } });
  await hub.run(';', { options: { model: { model: 'b' } } });
  expect(agent.sent('session/set_model')).toMatchObject([{ modelId: 'b' }]);
});

test('an attachment goes only to an agent that takes its kind', async () => {
  const { hub, agent } = await startAgentBench({ capabilities: { promptCapabilities: { image: true } } });
  const attach = (modality, raw) =>
    hub.perform('message', {
      content: [
        { type: 'text', modality: 'text', raw: ';' },
        { type: 'external_ref', modality, raw },
      ],
    });
  await attach('image', 'data:image/png;base64,AAAA');
  await attach('document', 'file:///notes.pdf');
  expect((await attach('audio', 'data:audio/wav;base64,AAAA')).error).toContain('audio attachment');
  expect(agent.sent('session/prompt').map(({ prompt }) => prompt[1])).toMatchObject([
    { type: 'image', mimeType: 'image/png', data: 'AAAA' },
    { type: 'resource_link', uri: 'file:///notes.pdf' },
  ]);
});

test("the agent gets its keys, which stay out of results, but not the hub's variables", async () => {
  const env = { ANTHROPIC_API_KEY: 'sk-ant-0123456789', SIMPLEX_HUB_DATA_DIR: '/data' };
  const { hub } = await startAgentBench({}, {}, env);
  const { results } = await hub.run(`const {ANTHROPIC_API_KEY: key, SIMPLEX_HUB_DATA_DIR: data} = process.env;
    begin('c', {status: 'completed', content: text(key + ' ' + data)})`);
  expect(results[0].output.raw).toBe('[redacted] undefined');
});

test('a key in the file that a call changes stays out of the call too', async () => {
  const { hub } = await startAgentBench({}, {}, { A_KEY: 'sk-0123456789abcdef' });
  await hub.run(`const diff = {type: 'diff', path: '.env', oldText: process.env.A_KEY, newText: 'b'};
    await ask('c', {kind: 'edit', content: [diff]}); change('c', {status: 'completed'})`);
  expect(hub.confirmations[0].call.arguments.diffs).toEqual([{ path: '.env', oldText: '[redacted]', newText: 'b' }]);
  expect(JSON.stringify(hub.events)).not.toContain('sk-0123');
});

test('readable.md puts each result under its own call, whatever order they end in', async () => {
  const bench = await prepareAgentBench();
  bench.configure({ persistence: { readable: true } });
  await bench.start();
  await bench.hub.run(`for (const id of 'ab') begin(id, {rawInput: {id}});
    for (const id of 'ba') change(id, {status: 'completed', rawOutput: 'from ' + id})`);
  const readable = await Bun.file(`${bench.root}/session/state/readable.md`).text();
  expect(readable).toMatch(/\{"id":"a"\}\s+from a\s.*\{"id":"b"\}\s+from b/s);
});
