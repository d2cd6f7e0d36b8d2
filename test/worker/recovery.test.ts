import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { until } from '../support/hub.ts';
import { FILLS_A_JOURNAL_FILE, prepareBench, startBench, writeFiles } from './support/bench.ts';
import { command, hang } from './support/provider.ts';

const roles = (request) => request.body.messages.map((message) => message.role).join(' ');

test('killed during its first model request, the worker still has the message', async () => {
  const bench = await startBench({ script: [hang, 'ok'] });
  bench.hub.send('Water the kale.');
  await until(() => bench.provider.requests[0]);
  expect(await bench.restart()).toMatchObject({ active: false, loop: { phase: 'model' } });
  expect((await bench.hub.perform('compact')).order).toEqual(['input_rejected']);
  expect((await bench.hub.perform('continue')).answer).toBe('ok');
  expect(bench.provider.requests[1].body.messages[1].content).toBe('Water the kale.');
});

test.each(['continue', 'message'])('killed during a tool, it never reruns it, and a %s goes on', async (operation) => {
  const bench = await startBench({ script: [command('echo ran >> log; sleep 600'), 'ok'] });
  const { hub, provider } = bench;
  hub.send('go');
  await until(() => existsSync(join(bench.workspace, 'log')) && bench.read('log'));
  const status = await bench.restart();
  expect(status).toMatchObject({ active: false, loop: { phase: 'tools' } });
  expect(status.capabilities).toContain('self-recovery');
  expect((await hub.perform('compact')).order).toEqual(['input_rejected']);

  const run = await (operation === 'message' ? hub.run('And now?') : hub.perform('continue'));
  expect(run).toMatchObject({ status: 'completed', results: [{ extras: { error: { stage: 'unknown' } } }] });
  expect(provider.requests[1].body.messages[3].content).toMatch(/outcome is unknown/);
  expect(bench.read('log')).toBe('ran\n');
  expect(hub.confirmations).toHaveLength(1);
});

test.each([true, false])(
  'killed after a batch, it keeps the results (on_step_finished: %s)',
  async (on_step_finished) => {
    const script = [command('echo ran >> log; echo kale'), hang, 'ok'];
    const bench = await startBench({ script, config: { persistence: { save: { on_step_finished } } } });
    bench.hub.send('go');
    await until(() => bench.provider.requests[1]);
    expect((await bench.restart()).loop.phase).toBe('model');
    const run = await bench.hub.perform('continue');
    expect([run.answer, run.results, bench.read('log')]).toEqual(['ok', [], 'ran\n']);
    expect(bench.provider.requests[2].body.messages).toEqual(bench.provider.requests[1].body.messages);
  },
);

test('a readable.md that cannot be written is reported with its operation, and the run completes', async () => {
  const bench = await startBench({ script: ['one'], config: { persistence: { readable: true } } });
  const readable = join(dirname(bench.statePath), 'readable.md');
  rmSync(readable, { force: true });
  mkdirSync(readable, { recursive: true });
  expect((await bench.hub.run()).status).toBe('completed');
  expect((await bench.hub.event('export_error')).data.operation).toBe('readable_export');
});

test('killed after run_finished, it keeps the conversation and its count, and expires answer sources', async () => {
  const bench = await startBench({ script: ['one', 'two'], config: { persistence: { readable: true } } });
  const [{ answer_source: source }] = (await bench.hub.run('Kale?')).data('model_response');
  expect((await bench.restart()).loop).toMatchObject({ status: 'completed', phase: 'ready' });
  expect((await bench.hub.reply('answer_error', () => bench.hub.payload('answer', { source }))).message).toMatch(
    /expired/,
  );
  expect((await bench.hub.run()).data('model_response')[0].commit_sequence).toBe('2');
  expect(roles(bench.provider.requests[1])).toBe('system user assistant user');
  expect(readFileSync(join(dirname(bench.statePath), 'readable.md'), 'utf8')).toMatch(/Kale\?[\s\S]+one[\s\S]+two/);
  expect(statSync(bench.statePath).mode & 0o777).toBe(0o600);
});

test('a cancelled run is saved even when finished runs are not', async () => {
  const bench = await startBench({ script: [hang], config: { persistence: { save: { on_run_finished: false } } } });
  const request = bench.hub.send('go');
  await until(() => bench.provider.requests[0]);
  bench.hub.cancel();
  expect((await bench.hub.settled(request)).order.at(-2)).toBe('CANCELLED');
  expect((await bench.restart()).loop).toMatchObject({ status: 'cancelled', phase: 'ready' });
});

test('with persistence off nothing is written, and restore: never starts empty', async () => {
  const bench = await startBench({ script: ['a', 'b', 'c'], config: { persistence: { enabled: false } } });
  expect((await bench.hub.run()).durable).toBe(false);
  expect(existsSync(join(bench.root, 'session'))).toBe(false);
  bench.configure({ persistence: { enabled: true, restore: 'never' } });
  for (let round = 0; round < 2; round += 1) {
    await bench.restart();
    await bench.hub.run();
    expect(bench.state().turns).toHaveLength(1);
  }
});

test('a second worker cannot take a session, even after the first has read the lock file', async () => {
  const bench = await startBench();
  await bench.use({ calls: [['read_text', { path: '../session/session.lock' }]] });
  expect(await bench.launch().exited).toMatchObject({ code: 1, stderr: expect.stringMatching(/another worker/) });
});

test('a snapshot that it cannot read is refused and left untouched', async () => {
  const bench = await startBench({ script: ['a'] });
  await bench.hub.run();
  await bench.worker[Symbol.asyncDispose]();
  const good = bench.state();
  for (const [content, message] of [
    [{ meta: { session_id: 'garden' }, system_prompt: { sections: [] }, tools: [], turns: [] }, /C\+\+/],
    [{ ...good, meta: { ...good.meta, version: 3 } }, /version 3/],
    [{ ...good, meta: { ...good.meta, session_id: 'other' } }, /belongs to session "other"/],
    [{ ...good, turns: [{}] }, /damaged at turns\.0/],
    ['{"meta":', /not valid JSON/],
  ]) {
    const text = typeof content === 'string' ? content : JSON.stringify(content);
    writeFileSync(bench.statePath, text);
    const { code, stderr } = await bench.launch().exited;
    expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
    expect(stderr).toContain(bench.statePath);
    expect(readFileSync(bench.statePath, 'utf8')).toBe(text);
  }
  rmSync(bench.statePath);
  writeFiles(dirname(bench.statePath), { 'state.sqlite3': '' });
  expect((await bench.launch().exited).stderr).toMatch(/state\.sqlite3 is the C\+\+ worker's/);
});

test('a state.json of version 1 opens whole, with the results that its worker had not merged', async () => {
  const text = readFileSync(new URL('fixtures/state-v1.json.txt', import.meta.url), 'utf8');
  const old = JSON.parse(text);
  expect([old.meta.version, old.loop.phase]).toEqual([1, 'projection']);
  const bench = await prepareBench({ script: ['Only beds.txt.'] });
  writeFiles(dirname(bench.statePath), { 'state.json': text });
  expect((await bench.start()).loop).toEqual(old.loop);
  expect(readFileSync(bench.statePath, 'utf8')).toBe(text);

  const run = await bench.hub.perform('continue', { request_id: 'new' });
  expect(run.answer).toBe('Only beds.txt.');
  expect(roles(bench.provider.requests[0])).toBe('system user assistant tool assistant user assistant tool');
  const { meta, turns, system_prompt } = bench.state();
  expect([meta.version, turns[0], system_prompt]).toEqual([2, old.turns[0], old.system_prompt]);
  expect(turns[1].agent_loop_step[0]).toEqual({
    ...old.turns[1].agent_loop_step[0],
    invoke_returns: old.loop.pending_results,
  });
});

test('when the save before a tool fails, the tool does not run and the worker stops without an outcome', async () => {
  const bench = await prepareBench();
  bench.provider.script.push(() => {
    bench.breakJournal();
    return command('touch ran');
  });
  await bench.start();
  bench.hub.send(FILLS_A_JOURNAL_FILE);
  expect((await bench.hub.event('error')).data).toMatchObject({ durable: false });
  expect(await bench.worker.exited).toMatchObject({ code: 1, stderr: expect.stringMatching(/^Worker: cannot save/) });
  expect(bench.hub.events.at(-1).event).toBe('error');
  expect(existsSync(join(bench.workspace, 'ran'))).toBe(false);
});
