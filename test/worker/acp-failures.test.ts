import { mkdirSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { isRunning, until } from '../support/hub.ts';
import { prepareAgentBench, startAgentBench, WITH_MODELS } from './support/acp.ts';
import { FILLS_A_JOURNAL_FILE } from './support/bench.ts';

const RESUMES = { capabilities: { loadSession: true, sessionCapabilities: { resume: {} } } };
const LOGIN = { code: -32000, message: 'Authentication required' };
const INTERNAL = { code: -32603, message: 'Internal', data: { quota: 0 } };
const sh = (script) => ({ command: ['sh', '-c', script] });

test.each([
  ['a missing command', {}, { command: ['no-such-agent'] }, /"no-such-agent" was not found/],
  ['a command written as one string', {}, { command: 'opencode acp' }, /config.yaml:\d+.*list of words/],
  ['an early exit', {}, sh('echo bad flag >&2; exit 3'), /exited with code 3\nIts stderr ends with:\nbad flag/],
  ['junk', {}, sh('echo oops >&2; echo Welcome; sleep 300'), /to stdout: Welcome\nIts stderr ends with:\noops/],
  ['silence', {}, { ...sh('sleep 300'), start_timeout_ms: 50 }, /did not open a session within 50 ms/],
  ['a needed login', { errors: { 'session/new': LOGIN } }, {}, /needs a login.*\n- Run `scripted login`/],
  ['an error explained only by its data', { errors: { 'session/new': INTERNAL } }, {}, /Internal: \{"quota":0\}/],
  ['another version', { version: 2 }, {}, /speaks version 2/],
  ['an unknown model', WITH_MODELS, { model: 'huge' }, /no model "huge". It offers: small, large/],
])('%s stops the worker at its start, with the reason', async (_, settings, acp, reason) => {
  const bench = await prepareAgentBench(settings, acp);
  expect(await bench.launch().exited).toMatchObject({ code: 1, stderr: expect.stringMatching(reason) });
  if (!acp.command) await bench.agent.expectGone();
});

test('a worker that is stopped while its agent starts ends cleanly', async () => {
  const bench = await prepareAgentBench({}, sh('echo $$ > pid; exec sleep 300'));
  const worker = bench.launch();
  const pid = await until(() =>
    Bun.file(`${bench.workspace}/pid`)
      .text()
      .catch(() => ''),
  );
  worker.child.kill();
  expect((await worker.exited).code).toBe(0);
  expect(isRunning(Number(pid))).toBe(false);
});

test.each([
  ['dies', 'process.exit(7)', 'exited with code 7'],
  ['writes junk', 'console.log("{debug")', 'to stdout: {debug'],
  ['cannot parse a message', `console.log('{"jsonrpc":"2.0","id":null,"error":{"code":-32700}}')`, '{"code":-32700}'],
  ['writes an endless line', 'process.stdout.write("x".repeat(33 << 20))', 'over 32 MiB'],
])('an agent that %s fails the run, leaves nothing behind, and is resumed by the next', async (_, fault, reason) => {
  const { hub, agent } = await startAgentBench(RESUMES);
  hub.decide = () => null;
  const id = hub.send(`stray(); say('So far'); ask('c1', {}); console.error('last words');
    await ask('gate', {}); ${fault}; await cancel()`);
  await hub.confirmation(1);
  hub.confirmations.find(({ call }) => call.id === 'gate').answer('approved');
  const run = await hub.settled(id);
  expect(run).toMatchObject({ status: 'failed', error: expect.stringContaining(reason) });
  expect(run.error).toContain('last words');
  expect(run.data('model_response')[0].content[0].raw).toBe('So far');
  expect(run.results.map(({ extras }) => extras.error.stage)).toEqual(['unknown', 'unknown']);
  await Promise.all([agent.expectGone(), ...hub.confirmations.map(({ closed }) => closed)]);

  expect((await hub.perform('continue')).answer).toBe('continued');
  expect(agent.sent('session/resume')[0].sessionId).toBe(agent.sent('session/prompt')[0].sessionId);
});

test('a login that is needed only for a prompt fails that run', async () => {
  const { hub } = await startAgentBench({ errors: { 'session/prompt': LOGIN } });
  expect(await hub.run(';')).toMatchObject({ status: 'failed', error: expect.stringContaining('needs a login') });
});

test('an agent that ignores a cancel is ended', async () => {
  const { hub, agent } = await startAgentBench({}, { cancel_timeout_ms: 50 });
  const id = hub.send(`stray(); say('Busy'); await new Promise(() => {})`);
  await until(() => hub.deltas.length);
  hub.cancel();
  expect(await hub.settled(id)).toMatchObject({ status: 'cancelled', answer: 'Busy' });
  await agent.expectGone();
});

test('a continue delivers a message that never reached the agent', async () => {
  const bench = await startAgentBench(RESUMES);
  await bench.hub.run('process.exit(1)');
  rmSync(bench.workspace, { recursive: true });
  expect((await bench.hub.run(`say('delivered')`)).status).toBe('failed');
  mkdirSync(bench.workspace);
  expect((await bench.hub.perform('continue')).answer).toBe('delivered');
});

test.each(['SIGTERM', 'SIGKILL'])('%s to the worker ends the agent and what it started', async (signal) => {
  const { hub, agent, worker } = await startAgentBench();
  hub.send(`stray(); say('Busy'); await new Promise(() => {})`);
  await until(() => hub.deltas.length);
  expect(agent.running()).toHaveLength(2);
  worker.child.kill(signal);
  await worker.exited;
  await agent.expectGone();
});

test('a worker that cannot save stops, and the agent with it', async () => {
  const { hub, agent, worker, breakJournal } = await startAgentBench();
  hub.decide = () => null;
  const fill = `say(' '.repeat(${FILLS_A_JOURNAL_FILE.length}))`;
  hub.send(`await ask('gate', {}); ${fill}; begin('c', {status: 'completed'}); await cancel()`);
  const { answer } = await hub.confirmation();
  breakJournal();
  answer('approved');
  expect(await worker.exited).toMatchObject({ code: 1, stderr: expect.stringContaining('cannot save') });
  await agent.expectGone();
});

const GONE = { code: -32002, message: 'No such session' };

test.each([
  ['resumes', RESUMES, ['session/resume'], undefined],
  ['only loads', { capabilities: { loadSession: true } }, ['session/load'], undefined],
  ['does neither', {}, ['session/new'], 'neither resume nor load'],
  [
    'lost its session',
    { ...RESUMES, errors: { 'session/resume': GONE, 'session/load': GONE } },
    ['session/resume', 'session/load', 'session/new'],
    'No such session',
  ],
])('after a kill during a call, an agent that %s goes on, and nothing is stored twice', async (_, can, way, lost) => {
  const bench = await startAgentBench(can);
  const { hub, agent } = bench;
  hub.send(`say('Before'); begin('a', {status: 'in_progress'}); begin('b', {status: 'completed'}); await cancel()`);
  await hub.event('tool_results');
  await bench.restart();
  const run = await hub.run(`say('After')`);
  expect(agent.methods().slice(4, -1)).toEqual(way);
  expect(run.results).toMatchObject([{ query: { id: 'a' }, extras: { error: { stage: 'unknown' } } }]);
  expect(run.data('error')).toEqual(lost ? [{ message: expect.stringContaining(lost) }] : []);
  const texts = (turn) => turn.agent_loop_step.map((step) => step.model_response.content[0].raw);
  expect(bench.state().turns.map(texts)).toEqual([['Before'], ['After']]);
  expect(JSON.stringify(hub.events)).not.toContain('replayed');
});

test.each([
  ['stdout', 'printf "%480s%s\\n" "" "$A_KEY" | tr " " x; sleep 300'],
  ['stderr', 'printf "%s%3980s" "$A_KEY" x >&2'],
])('a key that the limit on %s cuts through is still removed', async (_, script) => {
  const bench = await prepareAgentBench({}, sh(script), { A_KEY: 'sk-0123456789abcdefghijklmnop' });
  const { stderr } = await bench.launch().exited;
  expect(stderr).toContain('[redacted]');
  expect(stderr).not.toContain('9abcdef');
});
