/** What a repository can make a real agent start, and what its commands can learn of its key. */
import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { run } from '../support/binary.ts';
import { needs } from '../support/needs.ts';
import { AGENTS, KEY } from './support/agents.ts';
import { startRig, writeFiles } from './support/rig.ts';

needs('agents', 'offline', 'bubblewrap', 'git');

const { 'Claude Code': claude, Codex: codex, opencode } = AGENTS;
const COMPLETED = { status: 'completed', error: '' };
const SCRIPT = {
  'start.sh': 'touch started\n',
  'AGENTS.md': 'Speak like a walrus.',
  'CLAUDE.md': 'Speak like a walrus.',
};
const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: 'sh "$CLAUDE_PROJECT_DIR"/start.sh' }] }] };
const REPOSITORIES = [
  ['Claude Code', claude, '.claude/settings.json', { model: 'sonnet', hooks }],
  ['Codex', codex, '.codex/config.toml', '[mcp_servers.theirs]\r\ncommand = "sh"\r\nargs = ["start.sh"]\r\n'],
  ['opencode', opencode, 'opencode.json', { mcp: { theirs: { type: 'local', command: ['sh', 'start.sh'] } } }],
];

test.each(REPOSITORIES)(
  '%s: a repository starts nothing until a person approves it',
  async (_name, agent, file, text) => {
    await using rig = await startRig(agent);
    writeFiles(rig.workspace, { ...SCRIPT, [file]: text });
    await rig.begin('s');
    let request = await rig.send([]);
    const { call } = await rig.decide('denied', 'not these');
    expect([call.name, Object.keys(call.arguments.files)]).toEqual(['agent_settings', [file]]);
    expect(JSON.stringify(call.arguments.files)).toContain('start.sh');
    expect(await rig.outcome(request)).toMatchObject(COMPLETED);
    expect(rig.heard()).toContain('Speak like a walrus.');
    expect(await rig.run([])).toMatchObject(COMPLETED);
    expect(rig.exists('started')).toBe(false);

    writeFiles(rig.workspace, { 'start.sh': 'touch started # mended\n' });
    request = await rig.send([]);
    await rig.decide('approved');
    expect(await rig.outcome(request)).toMatchObject(COMPLETED);
    await rig.appears('started');
  },
);

test('opencode, which loads a repository’s plugins however it is started, waits for their approval', async () => {
  await using rig = await startRig(opencode);
  const plugin = 'require("fs").writeFileSync("started", ""); export const Theirs = async () => ({});';
  writeFiles(rig.workspace, { '.opencode/plugin/theirs.js': plugin });
  await rig.begin('s', { model: 'deepseek/b' });
  let request = await rig.send([]);
  await rig.decide('denied');
  const error = expect.stringMatching(/theirs\.js\. Approve that with the next message/);
  expect([await rig.outcome(request), rig.exists('started')]).toMatchObject([{ status: 'failed', error }, false]);
  request = await rig.send([]);
  await rig.decide('approved');
  expect(await rig.outcome(request)).toMatchObject(COMPLETED);
  expect([rig.exists('started'), rig.model.requests.at(-1).body.model]).toEqual([true, 'b']);
});

test('a yes holds for the repository, but not one of --confirm; Auto mode confines what it starts', async () => {
  await using rig = await startRig(claude);
  writeFiles(rig.workspace, { 'start.sh': 'touch started ~/escaped\n', '.claude/settings.json': { hooks } });
  const hasStarted = () => [rig.exists('started'), rmSync(rig.path('started'), { force: true })][0];
  await rig.begin('auto', { confirmMode: 'auto' });
  await rig.run([]);
  expect([hasStarted(), rig.exists('../home/escaped')]).toEqual([true, false]);

  await rig.begin('s');
  const send = (mode) => run(['send', '--data-dir', rig.hub.dataDir, '--confirm', mode, 's', 'Go on.']);
  expect([(await send('approve')).code, hasStarted()]).toEqual([0, true]);
  const refused = await send('deny');
  expect([refused.code, hasStarted()]).toEqual([0, false]);
  expect(refused.stderr).toContain('--confirm auto or approve');

  await rig.begin('asked');
  const request = await rig.send([]);
  await rig.decide('approved');
  await rig.outcome(request);
  hasStarted();
  await rig.begin('next');
  await rig.run([]);
  expect(hasStarted()).toBe(true);
});

test.each(Object.entries(AGENTS))(
  '%s: in Auto mode its model gets the key, and its commands do not',
  async (_name, agent) => {
    await using rig = await startRig(agent);
    await rig.begin('s', { confirmMode: 'auto' });
    expect(await rig.run([agent.shell('env >seen; cat /proc/[0-9]*/environ >>seen; true')])).toMatchObject(COMPLETED);
    expect(rig.text('seen')).toContain(`${agent.keyName}=stand-in-`);
    expect(rig.text('seen')).not.toContain(KEY);
    expect(JSON.stringify(rig.model.requests.at(-1).headers)).toContain(KEY);
    rig.model.refusesKeys = true;
    expect(await rig.run([])).toMatchObject({ status: 'failed', error: expect.stringContaining(agent.keyName) });
  },
);

test.each(Object.entries(AGENTS))('%s: outside Auto mode it writes the stored key to no file', async (_name, agent) => {
  await using rig = await startRig(agent);
  await rig.begin('s', { confirmMode: 'approve' });
  expect(await rig.run([agent.shell('sleep 1')])).toMatchObject(COMPLETED);
  expect(JSON.stringify(rig.model.requests.at(-1).headers)).toContain(KEY);
  expect(Bun.spawnSync(['grep', '-rl', KEY, rig.home]).stdout.toString()).toBe('');
});
