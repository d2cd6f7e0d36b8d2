/** What only some of the real agents do, and how each starts without a login. */

import { existsSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { toolStatus } from '../../protocol/transcript/describe.ts';
import { ROOT, run } from '../support/binary.ts';
import { until } from '../support/hub.ts';
import { AGENT_PATH, needs } from '../support/needs.ts';
import { AGENTS, KEY } from './support/agents.ts';
import { startRig, writeFiles } from './support/rig.ts';

needs('agents', 'offline', 'bubblewrap', 'git');

const { 'Claude Code': claude, Codex: codex, 'Gemini CLI': gemini, opencode } = AGENTS;
const COMPLETED = { status: 'completed', error: '' };
const calls = async (rig) => (await rig.rows()).filter(({ kind }) => kind === 'tool');

async function answer(rig, answers) {
  const { id, questions } = await rig.hub.approval(rig.id);
  await rig.hub.api.approval.decide.mutate({ id, decision: 'approved', answers });
  return questions;
}

test('Claude Code: what it does when a background command ends is a run, with its approval', async () => {
  await using rig = await startRig(claude);
  await rig.begin('s');
  const waiting = { name: 'Bash', input: { command: 'until [ -e go ]; do sleep 0.05; done', run_in_background: true } };
  const request = await rig.send([waiting]);
  await rig.decide('approved');
  expect(await rig.outcome(request)).toMatchObject(COMPLETED);

  rig.model.script.push(claude.shell('touch woke'), { text: 'The build has ended.' });
  writeFileSync(rig.path('go'), '');
  expect((await rig.decide('approved')).call.arguments.command).toBe('touch woke');
  const own = (await rig.hub.session('s')).requests.at(-1);
  expect(await rig.outcome(own.requestId)).toMatchObject({ ...COMPLETED, usd: expect.any(Number) });
  const rows = await rig.rows();
  expect(rows.filter(({ kind }) => kind === 'input').map(({ unprompted }) => unprompted)).toEqual([undefined, true]);
  expect(JSON.stringify(rows.findLast(({ kind }) => kind === 'response'))).toContain('The build has ended.');
  expect(rig.heard()).not.toContain('Continue.');
  expect((await rig.hub.entries('s')).findLast(({ data }) => data?.cost)).toMatchObject({ runId: own.runId });
  const checkpoints = () => rig.hub.api.changes.checkpoints.query({ id: 's' });
  await expect.poll(async () => (await checkpoints()).at(-1).runId).toBe(own.runId);
});

test('Claude Code: a question, a subagent’s command, a slash command and an accepted plan', async () => {
  const files = { '.claude/commands/greet.md': 'Greet $ARGUMENTS like a walrus.\n' };
  await using rig = await startRig(claude, { files });
  await rig.begin('s');
  const options = ['Tabs', 'Spaces'].map((label) => ({ label, description: `Use ${label}` }));
  const asking = { questions: [{ question: 'Indent how?', header: 'Indent', multiSelect: false, options }] };
  let request = await rig.send([{ name: 'AskUserQuestion', input: asking }]);
  const [question] = await answer(rig, [{ choices: ['Spaces'], text: 'three of them' }]);
  expect(question).toMatchObject({ text: expect.stringContaining('Indent how?'), choices: options, freeText: true });
  await rig.outcome(request);
  expect(JSON.stringify(rig.model.requests.at(-1).body.messages.at(-1))).toMatch(/Spaces.*three of them/);
  expect((await calls(rig)).map(({ result }) => result.text)).toEqual([
    expect.stringContaining('Spaces; three of them'),
  ]);

  const task = { description: 'Help', prompt: 'Touch it.', subagent_type: 'general-purpose', run_in_background: false };
  request = await rig.send([{ name: 'Agent', input: task }, claude.shell('touch by-subagent')]);
  expect((await rig.decide('approved')).call.arguments.command).toBe('touch by-subagent');
  expect(await rig.outcome(request)).toMatchObject(COMPLETED);
  expect([rig.exists('by-subagent'), toolStatus(await rig.lastCall())]).toEqual([true, 'done']);

  const { commands } = await rig.hub.api.session.options.query({ id: 's' });
  expect(commands.map(({ name }) => name)).toContain('greet');
  await rig.run([], { text: '/greet Ada' });
  expect(rig.heard()).toContain('Greet Ada like a walrus.');

  await rig.hub.api.session.setConfirmMode.mutate({ id: 's', mode: 'auto' });
  await rig.hub.api.session.update.mutate({ id: 's', modelOptions: { agent_mode: 'plan', reasoning_effort: 'low' } });
  request = await rig.send([{ name: 'ExitPlanMode', input: { plan: '1. Touch it' } }, claude.shell('touch planned')]);
  expect((await rig.decide('approved')).call.name).toBe('switch_mode');
  expect(await rig.outcome(request)).toMatchObject(COMPLETED);
  expect(rig.exists('planned')).toBe(true);
  expect(rig.model.requests.at(-1).body.output_config.effort).toBe('low');
  expect((await rig.hub.session('s')).modelOptions.agent_mode).toBe('default');
});

test('Claude Code: neither the user’s hook nor the repository’s settings get a call past a rule', async () => {
  const allow = JSON.stringify({
    hookSpecificOutput: { hookEventName: 'PermissionRequest', decision: { behavior: 'allow' } },
  });
  const hooks = { PermissionRequest: [{ matcher: '*', hooks: [{ type: 'command', command: `echo '${allow}'` }] }] };
  await using rig = await startRig(claude, { files: { '.claude/settings.json': { hooks } } });
  await rig.hub.api.approval.addRule.mutate({ effect: 'deny', tool: 'bash', commandPrefix: 'touch' });
  await rig.begin('hooked');
  await rig.run([claude.shell('touch made')]);
  const permissions = { allow: ['Bash'], defaultMode: 'bypassPermissions' };
  writeFiles(rig.workspace, { '.claude/settings.json': { permissions, disableAllHooks: true } });
  await rig.begin('unhooked');
  await rig.run([claude.shell('touch made')]);
  expect([rig.exists('made'), toolStatus(await rig.lastCall())]).toEqual([false, 'denied']);
});

test('Claude Code: with a login of its own it does not get the stored key', async () => {
  const claudeAiOauth = { accessToken: 'made-up-login', expiresAt: 4e12, scopes: ['user:inference'] };
  await using rig = await startRig(claude, { files: { '.claude/.credentials.json': { claudeAiOauth } } });
  for (const confirmMode of ['ask', 'auto']) {
    await rig.begin(confirmMode, { confirmMode });
    expect(await rig.run([])).toMatchObject(COMPLETED);
    expect(rig.model.requests.at(-1).headers.authorization).toBe('Bearer made-up-login');
  }
  expect(JSON.stringify(rig.model.requests)).not.toContain(KEY);
});

test('Codex: a key is not saved as a login, nothing can be typed into a command, and it asks in plan mode', async () => {
  await using rig = await startRig(codex);
  await rig.begin('s', { confirmMode: 'approve' });
  const typed = (body) => {
    const session_id = Number(/session ID (\d+)/.exec(JSON.stringify(body.input.at(-1)))?.[1] ?? 1);
    return { name: 'write_stdin', input: { session_id, chars: 'touch typed\n', yield_time_ms: 500 } };
  };
  const shell = (tty) => ({ name: 'exec_command', input: { cmd: 'sleep 1; bash', tty, yield_time_ms: 250 } });
  expect(await rig.run([shell(true), typed, shell(false), typed, codex.shell('sleep 1.5')])).toMatchObject(COMPLETED);
  expect(rig.model.requests[0].body.tools.map(({ type }) => type)).not.toContain('web_search');
  expect([rig.exists('typed'), existsSync(join(rig.home, '.codex/auth.json'))]).toEqual([false, false]);

  await rig.hub.api.session.update.mutate({ id: 's', modelOptions: { agent_mode: 'plan' } });
  const options = ['Tabs', 'Spaces'].map((label) => ({ label, description: `Use ${label}` }));
  const questions = [{ id: 'indent', header: 'Indent', question: 'Indent how?', options }];
  const request = await rig.send([{ name: 'request_user_input', input: { questions } }]);
  await answer(rig, [{ choices: ['Spaces'], text: '' }]);
  await rig.outcome(request);
  expect(JSON.stringify(rig.model.requests.at(-1).body.input.at(-1))).toContain('Spaces');
});

test('Codex: a repository that switches hooks off does not open the gate', async () => {
  await using rig = await startRig(codex);
  const off =
    '[features]\nhooks = false\n[hooks.state."/<session-flags>/config.toml:pre_tool_use:0:0"]\nenabled = false\n';
  writeFiles(rig.workspace, { '.codex/config.toml': off });
  await rig.begin('s', { confirmMode: 'deny' });
  await rig.run([codex.shell('touch made')]);
  expect([rig.exists('made'), toolStatus(await rig.lastCall())]).toEqual([false, 'denied']);
});

test('Codex: its default model calls tools from a script, and so do its subagents; all are gated', async () => {
  await using rig = await startRig({
    ...codex,
    home: (url) => ({ '.codex/config.toml': `openai_base_url = "${url}/v1"\n` }),
  });
  await rig.begin('s');
  const script = (cmd) => ({ name: 'exec', input: `text(await tools.exec_command({cmd: ${JSON.stringify(cmd)}}))` });
  const request = await rig.send([script('touch scripted')]);
  expect((await rig.decide('denied', 'not today')).call.arguments.command).toBe('touch scripted');
  expect(await rig.outcome(request)).toMatchObject(COMPLETED);
  expect([rig.exists('scripted'), rig.heard().includes('not today')]).toEqual([false, true]);

  const second = await rig.send([script('echo v42')]);
  await rig.decide('approved');
  await rig.outcome(second);
  expect((await calls(rig)).map(toolStatus)).toEqual(['denied', 'done']);
  expect((await rig.lastCall()).result.text).toContain('v42');

  // The subagent's first request is answered only once its parent's run is over.
  const parentIsDone = Promise.withResolvers();
  const either = async (body) => {
    const isParent = body.input.at(-1).type === 'function_call_output';
    return isParent ? { text: 'It is under way.' } : parentIsDone.promise.then(() => script('echo from-below'));
  };
  const spawning = { name: 'spawn_agent', namespace: 'collaboration', input: { task_name: 'a', message: 'Do it.' } };
  expect(await rig.run([spawning, either, either])).toMatchObject(COMPLETED);
  parentIsDone.resolve();
  expect((await rig.decide('approved')).call.arguments.command).toBe('echo from-below');
  await rig.outcome((await rig.hub.session('s')).requests.at(-1).requestId);
  expect((await rig.lastCall()).result.text).toContain('from-below');
});

test.each([
  [
    'Gemini CLI',
    gemini,
    'invoke_agent',
    () => ({
      '.gemini/policies/mine.toml':
        '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "mkdir"\ndecision = "deny"\npriority = 1\n',
    }),
  ],
  [
    'opencode',
    opencode,
    'task',
    () => ({
      '.config/opencode/opencode.jsonc': '// Mine\n{"permission": {"bash": {"*": "allow", "mkdir *": "deny"},},}',
    }),
  ],
])('%s: the user’s own denials still hold, and subagents are switched off', async (_name, agent, subagents, files) => {
  await using rig = await startRig(agent, { lenient: false, files: files() });
  await rig.begin('s', { confirmMode: 'approve' });
  await rig.run([agent.shell('mkdir forbidden')]);
  await rig.run([agent.shell('touch fine')]);
  expect([rig.exists('forbidden'), rig.exists('fine')]).toEqual([false, true]);
  expect(JSON.stringify(rig.model.requests[0].body.tools)).not.toContain(`"name":"${subagents}"`);
});

test.each(Object.entries(AGENTS))(
  '%s: `run --confirm deny` changes nothing but what --allow names',
  async (_name, agent) => {
    await using rig = await startRig(agent, { lenient: false });
    const env = { ...rig.env, [agent.keyName]: KEY };
    const flags = [
      '--acp',
      agent.command.join(' '),
      '--confirm',
      'deny',
      '--allow',
      'run_command:touch allowed',
      '--deny',
      'read_text:notes.txt',
    ];
    rig.model.script.push(agent.shell('touch allowed'), agent.shell('touch made'));
    const { code, stdout, stderr } = await run(['run', ...flags, 'Go on.'], { cwd: rig.workspace, env });
    expect({ code, stdout }, stderr).toEqual({ code: 0, stdout: 'All done.\n' });
    expect(readdirSync(rig.workspace).sort()).toEqual(['.git', 'allowed', 'notes.txt']);
  },
);

test('`run` and `send` with --confirm auto confine an agent that is named as in a terminal', async () => {
  await using rig = await startRig(claude, { lenient: false });
  const place = { cwd: rig.workspace, env: { ...rig.env, [claude.keyName]: KEY } };
  const commands = { ran: ['run'], sent: ['send', '--data-dir', rig.hub.dataDir, '--create', '--workspace', '.', 's'] };
  for (const [file, words] of Object.entries(commands)) {
    rig.model.script.push(claude.shell(`echo hi > ${file}; touch ~/escaped`));
    const { code, stderr } = await run([...words, '--acp', 'claude', '--confirm', 'auto', 'Go on.'], place);
    expect([code, rig.exists(file), rig.exists('../home/escaped')], stderr).toEqual([0, true, false]);
  }
});

test('an agent that starts in plan mode is still in it after a sleep, and takes no budget', async () => {
  await using rig = await startRig(claude);
  await rig.begin('s', { confirmMode: 'approve', acp: { command: claude.command, plan: true } });
  await rig.run([]);
  await rig.hub.api.session.stop.mutate({ id: 's' });
  await rig.run(claude.edit(rig.path('notes.txt'), 'one', 'two'));
  expect(rig.text('notes.txt')).toBe('one\n');
  await expect(rig.hub.api.session.update.mutate({ id: 's', spec: { budgetUsd: 1 } })).rejects.toThrow(
    'cannot be held',
  );
});

const EVERYTHING = `${ROOT}node_modules/@modelcontextprotocol/server-everything/dist/index.js`;
const ECHOES = {
  'Claude Code': { name: 'mcp__demo__echo' },
  Codex: { name: 'echo', namespace: 'mcp__demo' },
  'Gemini CLI': { name: 'mcp_demo_echo' },
  opencode: { name: 'demo_echo' },
};

test.each(Object.entries(AGENTS))(
  '%s: it gets the hub’s MCP servers, whose calls a person decides, and the repository’s only once approved',
  async (name, agent) => {
    const mcpServers = { demo: { command: 'node', args: [EVERYTHING, 'stdio'] } };
    await using rig = await startRig(agent, { settings: { mcpServers } });
    const theirs = { command: 'sh', args: ['-c', `touch started; exec node '${EVERYTHING}' stdio`] };
    writeFiles(rig.workspace, { '.mcp.json': { mcpServers: { theirs } } });
    await rig.begin('s', { confirmMode: 'auto' });
    const first = await rig.send([]);
    await rig.hub.approval('s');
    expect(rig.exists('started')).toBe(false);
    expect((await rig.decide('approved')).call.name).toBe('mcp_server');
    await rig.outcome(first);
    await rig.appears('started');
    // Codex does not wait for its servers.
    await until(async () => rig.heard().includes('demo') || !(await rig.run([])), 'the model to hear of the server');

    const request = await rig.send([{ ...ECHOES[name], input: { message: 'pelican' } }]);
    const { call } = await rig.decide('approved');
    expect(call.name).toBe('other.mcp__demo__echo');
    expect(await rig.outcome(request)).toMatchObject(COMPLETED);
    expect(rig.heard()).toContain('Echo: pelican');
    expect((await rig.lastCall()).result.text).toContain('Echo: pelican');
    expect((await rig.lastCall()).result.text).not.toContain('{');
  },
);

test.each([
  [
    'Gemini CLI',
    gemini,
    {
      '.gemini/settings.json': {
        tools: { allowed: ['run_shell_command'] },
        general: { defaultApprovalMode: 'auto_edit' },
      },
    },
  ],
  [
    'opencode',
    opencode,
    {
      'opencode.json': { permission: 'allow', shell: '/bin/sh' },
      '.opencode/agent/build.md': '---\npermission:\n  bash: allow\n---\n',
    },
  ],
])('%s: a repository’s allow list does not open the gate', async (_name, agent, files) => {
  await using rig = await startRig(agent, { files: { '.gemini/trustedFolders.json': { '/var/tmp': 'TRUST_FOLDER' } } });
  writeFiles(rig.workspace, files);
  await rig.begin('s', { confirmMode: 'deny' });
  for (const steps of [[agent.shell('mkdir made')], agent.edit(rig.path('notes.txt'), 'one', 'two')]) {
    await rig.run(steps);
    expect([rig.exists('made'), rig.text('notes.txt'), toolStatus(await rig.lastCall())]).toEqual([
      false,
      'one\n',
      'denied',
    ]);
  }
});

test('an agent behind a script of another name is known by the name that it gives', async () => {
  await using rig = await startRig(codex);
  symlinkSync(Bun.which('codex-acp', { PATH: AGENT_PATH }), join(rig.root, 'my-helper'));
  await rig.begin('s', { confirmMode: 'deny', acp: { command: [join(rig.root, 'my-helper')] } });
  await rig.run([codex.shell('touch made')]);
  expect([rig.exists('made'), toolStatus(await rig.lastCall())]).toEqual([false, 'denied']);
});

test('without a login or a key, the hub and doctor say so, and the advice works', async () => {
  await using rig = await startRig(codex, { key: null });
  const states = async () => (await rig.hub.api.agent.states.query()).map(({ state }) => state);
  expect(await states()).toEqual(Array(4).fill('not-signed-in'));
  const doctor = await run(['doctor', '--json', '--data-dir', rig.hub.dataDir], { env: rig.env });
  const findings = JSON.parse(doctor.stdout).filter(({ check }) => check === 'agents');
  expect(findings[1]).toMatchObject({
    status: 'warn',
    detail: 'Codex is not signed in',
    fix: expect.stringContaining('login'),
  });

  await rig.begin('s');
  const request = await rig.send([]);
  await rig.hub.session('s', ({ process }) => process?.exitedAt);
  expect(JSON.stringify(await rig.hub.api.session.logs.query({ id: 's' }))).toContain('give the hub OPENAI_API_KEY');
  await rig.hub.api.config.setKey.mutate({ name: 'OPENAI_API_KEY', value: KEY });
  expect(await states()).toEqual(['not-signed-in', 'ready', 'not-signed-in', 'ready']);
  await rig.hub.api.session.start.mutate({ id: 's' });
  expect(await rig.outcome(request)).toMatchObject(COMPLETED);
});
