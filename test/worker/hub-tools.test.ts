import { expect, test } from 'vitest';
import { fieldsOf, startBench } from './support/bench.ts';
import { call } from './support/provider.ts';

const succeeded = (result) => ({ status: 'succeeded', result });

test('the plan tool uses its two routes, unasked, in the name of the active run', async () => {
  const bench = await startBench();
  const { hub } = bench;
  hub.serveTool = (route) =>
    succeeded(route === 'plan/read' ? { markdown: '- [ ] Repot', revision: 4 } : { revision: 4, changed: true });
  const results = await bench.use(
    call('plan', { operation: 'replace', markdown: '- [ ] Repot' }),
    call('plan', { operation: 'read' }),
    call('plan', { operation: 'replace' }),
  );
  expect(results.slice(0, 2).map((result) => [result.query.type, fieldsOf(result)])).toEqual([
    ['serial_write', { revision: '4', status: 'plan updated' }],
    ['read_only', { revision: '4', plan: '- [ ] Repot' }],
  ]);
  expect(results[2].extras.error.stage).toBe('argument_parse');
  const { worker_id, run_id } = hub.events.at(-1);
  expect(hub.toolRequests).toMatchObject([
    { route: 'plan/replace', input: { operation: 'replace', markdown: '- [ ] Repot' }, ids: { worker_id, run_id } },
    { route: 'plan/read', input: { operation: 'read' }, ids: { session_id: 'garden' } },
  ]);
  expect(hub.confirmations).toEqual([]);
});

test('the subagent tools pass on exactly their arguments, and are never retried', async () => {
  const bench = await startBench();
  const { hub } = bench;
  const replies = [
    succeeded({ subagent_id: 's', lifecycle: 'preparing' }),
    { status: 'rejected', error: { code: 'disconnected', message: 'not yet' } },
    succeeded({ connected: true, error: null, requests: [{ state: 'sent' }] }),
    { ...succeeded({}), error: null },
  ];
  hub.serveTool = () => replies.shift();
  const task = { subagent_id: 's', operation: 'message', content: [{ type: 'text', modality: 'text', raw: 'Dig.' }] };
  const [fork, send, receive, malformed] = await bench.use(
    call('subagent_fork'),
    call('subagent_send', task),
    call('subagent_receive', { subagent_id: 's' }),
    call('subagent_fork'),
  );
  expect(hub.toolRequests.map(({ route, input }) => [route, input])).toEqual([
    ['subagent/clean-fork', {}],
    ['subagent/send', task],
    ['subagent/receive', { subagent_id: 's' }],
    ['subagent/clean-fork', {}],
  ]);
  expect(fieldsOf(fork)).toEqual({ subagent_id: 's', lifecycle: 'preparing' });
  expect(send.extras.error.message).toBe('disconnected: not yet');
  expect(fieldsOf(receive)).toEqual({ connected: 'true', requests: '[{"state":"sent"}]' });
  expect(malformed.extras.error.message).toMatch(/outcome is unknown/);
});

test('without hub_remote_call the model is offered only the local tools', async () => {
  const { hub, provider } = await startBench({ script: ['ok'], config: { hub_remote_call: undefined } });
  await hub.run();
  expect(provider.requests[0].body.tools.map((tool) => tool.function.name).join(' ')).toBe(
    'run_command spawn_process send_process poll_process read_process read_text list_files search_text str_replace_edit write_file read_image fetch_url ask_questions',
  );
});
