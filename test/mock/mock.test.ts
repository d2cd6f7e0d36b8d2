import { expect, onTestFinished, test } from 'vitest';
import { startMock } from '../../src/mock/server.ts';
import { run } from '../support/binary.ts';
import { prepareBench } from '../worker/support/bench.ts';

async function mock(options = {}) {
  const started = await startMock({
    host: '127.0.0.1',
    port: 0,
    scenario: 'auto',
    slowMs: 0,
    toolCommand: '',
    ...options,
  });
  onTestFinished(started.close);
  return started;
}

/** A real worker on the offline profile. `ask` runs a prompt on one of the mock's models. */
async function workerOn(options = {}, config = {}) {
  const endpoint = { base_url: `http://127.0.0.1:${(await mock(options)).port}`, auth: { scheme: 'none' } };
  const model = { plugin: 'deepseek', model: 'mock-flash', endpoint, retry: { max_attempts: 0 } };
  const bench = await prepareBench({ model, config });
  await bench.start();
  return {
    hub: bench.hub,
    ask: (name, text = 'hello') => bench.hub.run(text, { options: { model: { model: name } } }),
  };
}

test('allow rules can cover the default command', async () => {
  const { stdout } = await run([
    'run',
    '--mock',
    '--allow',
    'run_command:echo',
    '--allow',
    'run_command:uname',
    'hello',
  ]);
  expect(stdout).toContain('exited with code 0');
});

test('each scenario is chosen by its model name', async () => {
  const { hub, ask } = await workerOn();
  for (const name of ['mock-flash', 'mock-auto', 'mock-tool']) {
    expect((await ask(name)).answer).toMatch(/code 0 and printed:\n\n```\nHello from simplex-hub\n\w+\n```/);
  }
  expect((await ask('mock-text')).data('model_response')).toMatchObject([{ tool_calls: 0, cost: { cache_hit: 0 } }]);
  expect((await ask('mock-echo', 'één 🌱'.repeat(9))).answer).toBe('één 🌱'.repeat(9));
  expect((await ask('mock-slow')).answer).toContain('hello');
  expect((await ask('mock-error')).failure.stage).toBe('model_request');
  hub.decide = () => 'denied';
  expect((await ask('mock-auto')).answer).toMatch(/^The call was denied/);
  expect((await hub.perform('compact')).status).toBe('completed');
});

test('the settings pick the default scenario and the delay, which a cancel ends', async () => {
  const { hub } = await workerOn({ scenario: 'slow', slowMs: 600_000 });
  const request = hub.send('hello');
  await hub.event('input_committed');
  hub.cancel();
  expect((await hub.settled(request)).status).toBe('cancelled');
});

test('a configured command that outlasts its call is followed to its end', async () => {
  const { ask } = await workerOn({ toolCommand: 'sleep 3.2; echo late; exit 4' });
  expect((await ask('mock-auto')).answer).toMatch(/code 4[\s\S]+late/);
});

test('a run on the mock gets through an automatic compaction', async () => {
  const { ask } = await workerOn({}, { worker: { auto_compact_threshold: 1 } });
  expect(await ask('mock-auto', 'kale '.repeat(2000))).toMatchObject({ error: '', auto_compact: { succeeded: 1 } });
});

test('mock-plan writes a plan and reads it back', async () => {
  const { hub, ask } = await workerOn();
  const plan = { markdown: '', revision: 0, changed: true };
  hub.serveTool = (_, { markdown }) => ({
    status: 'succeeded',
    result: markdown ? Object.assign(plan, { markdown, revision: plan.revision + 1 }) : plan,
  });
  expect((await ask('mock-plan')).answer).toMatch(/revision 2[\s\S]+- \[x\] Write a plan/);
});

test('mock-delegate waits for two children, gives each one task, and reports their answers', async () => {
  const { hub, ask } = await workerOn();
  const children = [];
  const serve = (route, { subagent_id, content }) => {
    if (route === 'subagent/clean-fork') return { subagent_id: `${children.push({ looks: 0, tasks: [] }) - 1}` };
    const child = children[subagent_id];
    if (route === 'subagent/send') return { state: 'sent', tasks: child.tasks.push(content[0].raw) };
    child.looks += 1;
    if (child.looks === 1) return { lifecycle: 'starting', connected: false };
    const steps = [{ content: [{ type: 'text', raw: `answer ${subagent_id}` }] }];
    const requests = child.tasks.map(() => ({ state: child.looks > 3 ? 'finished' : 'admitted', status: 'completed' }));
    return { lifecycle: 'ready', connected: true, requests, conversation: { turns: [{ steps }] } };
  };
  hub.serveTool = (route, input) => ({ status: 'succeeded', result: serve(route, input) });

  expect((await ask('mock-delegate')).answer).toMatch(/answer 0[\s\S]+answer 1/);
  expect(children.map(({ looks, tasks }) => [looks, tasks.length])).toEqual([
    [5, 1],
    [5, 1],
  ]);
  expect((await ask('mock-delegate', children[1].tasks[0])).answer).toBe('Subtask 2 is done.');
});

test('bad requests are refused, and a busy port rejects the start', async () => {
  const { port } = await mock();
  const post = (path, body) => fetch(`http://127.0.0.1:${port}${path}`, { method: 'POST', body });
  expect((await post('/models', '{}')).status).toBe(404);
  expect((await post('/chat/completions', '{')).status).toBe(400);
  const text = await (await post('/v1/chat/completions', '{"messages":[null,{"role":"user"}]}')).text();
  expect(text.match(/"content"/g).length).toBeGreaterThan(2);
  expect(text).toMatch(/"usage".*\n\ndata: \[DONE\]\n\n$/);
  await expect(mock({ port })).rejects.toMatchObject({ code: 'EADDRINUSE' });
});
