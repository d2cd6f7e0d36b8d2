/** An agent that the hub does not know, under a real hub. */
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { foldEntries } from '../../protocol/transcript/fold.ts';
import { startHub, until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { tempDir } from '../support/temp.ts';
import { scriptedAgent, WITH_MODELS } from './support/acp.ts';

needs('bubblewrap');

const FS = `const fs = await import('node:fs'); const tried = (act) => { try { return String(act()) } catch ({code}) { return code } };`;

async function begin(hub, { mode = 'ask', settings = {}, workspace = tempDir() } = {}) {
  const agent = scriptedAgent(settings, workspace);
  await hub.api.session.create.mutate({ id: 's', spec: { workspace, acp: { command: agent.command } } });
  await hub.api.session.setConfirmMode.mutate({ id: 's', mode });
  const send = async (text) => (await hub.api.session.send.mutate({ id: 's', text })).requestId;
  const rows = async (wanted) => foldEntries(await hub.entries('s')).filter(({ kind }) => kind === wanted);
  async function answer(text) {
    expect(await hub.outcome('s', await send(text))).toMatchObject({ status: 'completed', error: '' });
    return (await hub.entries('s')).findLast(({ event }) => event === 'model_response').data.content[0].raw;
  }
  return { agent, workspace, send, rows, answer };
}

test('the session says that it is not gated, a call that it never asked about is marked, and it gets no stored key', async () => {
  await using hub = await startHub();
  await hub.api.config.setKey.mutate({ name: 'OPENAI_API_KEY', value: 'sk-made-up-0123456789' });
  const { answer, rows } = await begin(hub, { mode: 'deny' });
  const said = await answer(`${FS} begin('a', {kind: 'execute', status: 'completed', rawInput: {command: 'make'}});
    begin('b', {kind: 'read', status: 'completed', rawInput: {path: 'x'}});
    say([tried(() => fs.readFileSync('${hub.dataDir}/keys.json')), JSON.stringify(process.env).includes('made-up')].join())`);
  expect(said).toBe('ENOENT,false');
  expect((await rows('tool')).map(({ result }) => result.extras.unasked)).toEqual([true, undefined]);
  expect((await hub.session('s')).worker.ungated).toEqual([expect.stringContaining('does not know this agent')]);
});

test('in Auto mode it is confined although it never asks, and a file that the user makes between runs stays', async () => {
  await using hub = await startHub();
  const { answer, workspace, rows } = await begin(hub, { mode: 'auto' });
  const outside = join(tempDir(), 'escaped');
  const write = (path) => `tried(() => fs.writeFileSync('${path}', '') ?? 'written')`;
  expect(await answer(`${FS} say([${write('inside')}, ${write('/var/tmp/escaped')}, ${write(outside)}].join())`)).toBe(
    'written,EROFS,ENOENT',
  );
  const edit = `await ask('e', {kind: 'edit', rawInput: {path: '/var/tmp/escaped'}})`;
  expect(await answer(`const got = ${edit}; change('e', {status: 'failed'}); say(got)`)).toBe('reject_once');
  expect((await rows('tool')).at(-1).result.text).toContain('The agent is confined as a whole');

  mkdirSync(join(workspace, '.vscode'));
  writeFileSync(join(workspace, '.vscode/tasks.json'), 'mine');
  expect(await answer(`${FS} say(${write('.vscode/tasks.json')})`)).toBe('EROFS');
  expect(readFileSync(join(workspace, '.vscode/tasks.json'), 'utf8')).toBe('mine');
});

test('a reason that is not a person’s goes with the next message, and a person’s at once', async () => {
  await using hub = await startHub();
  const { answer, send, agent } = await begin(hub);
  const prompts = () => agent.sent('session/prompt').map(({ prompt }) => prompt.map(({ text }) => text));
  const attempt = (command) =>
    `await ask('${command}', {kind: 'execute', rawInput: {command: '${command}'}}); change('${command}', {status: 'failed'}); say('No.')`;
  await hub.api.approval.addRule.mutate({ effect: 'deny', tool: 'run_command', commandPrefix: 'rm' });
  await answer(attempt('rm x'));
  expect(prompts()).toHaveLength(1);

  const request = await send(attempt('make'));
  await hub.api.approval.decide.mutate({ id: (await hub.approval('s')).id, decision: 'denied', reason: 'use just' });
  await hub.outcome('s', request);
  expect(prompts().slice(1)).toEqual([
    [attempt('make'), expect.stringContaining(`"rm x" was denied: the operator's rule`)],
    ['Continue.', expect.stringContaining('"make" was denied: use just')],
  ]);
});

test('what it does after its turn is a run, also when the hub was away, and another session’s words stay out', async () => {
  await using hub = await startHub();
  const { answer, workspace, rows } = await begin(hub, { mode: 'approve' });
  const [go, asked] = ['go', 'asked'].map((name) => join(workspace, name));
  const foreign = {
    sessionId: 'other',
    update: { sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: 'Not mine.' } },
  };
  const said =
    await answer(`${FS} console.log(${JSON.stringify(JSON.stringify({ jsonrpc: '2.0', method: 'session/update', params: foreign }))});
    const timer = setInterval(async () => {
      if (!fs.existsSync('${go}')) return;
      clearInterval(timer); say('Awake.');
      const asking = ask('c', {kind: 'execute', rawInput: {command: 'make'}}); fs.writeFileSync('${asked}', '');
      const got = await asking; change('c', {status: 'completed'}); say(got);
    }, 20); say('Mine.')`);
  expect(said).toBe('Mine.');
  await hub.kill();
  writeFileSync(go, '');
  await until(() => existsSync(asked));
  await hub.start();
  const { requests } = await hub.session('s', (session) => session.requests[1]?.endedAt);
  expect(requests[1]).toMatchObject({ operation: 'continue', status: 'completed' });
  expect(JSON.stringify(await rows('response'))).toMatch(/Mine\..*Awake\..*allow_once/);
});

test('of its modes, only the first and those that do less are offered', async () => {
  await using hub = await startHub();
  const settings = structuredClone(WITH_MODELS);
  settings.session.configOptions[2].options.push({ value: 'plan', name: 'Plan' });
  const { answer } = await begin(hub, { settings });
  await answer(
    `update('available_commands_update', {availableCommands: [{name: 'tidy', description: 'Tidies'}]}); say('x')`,
  );
  const { model, commands } = await hub.api.session.options.query({ id: 's' });
  expect(model.available.at(-1)).toEqual({ name: 'agent_mode', options: ['ask', 'plan'] });
  expect(commands).toEqual([{ name: 'tidy', description: 'Tidies' }]);
});
