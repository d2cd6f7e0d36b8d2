/** The table in docs/reference/agents.md: each real agent through the same behaviours, with a personal allow list in place. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { HOST_ALIAS } from '../../protocol/confinement.ts';
import { parseToolText } from '../../protocol/tool-text.ts';
import { toolStatus } from '../../protocol/transcript/describe.ts';
import { isRunning, until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { AGENTS, KEY } from './support/agents.ts';
import { FAILURE, USAGE } from './support/model.ts';
import { startRig } from './support/rig.ts';

needs('agents', 'offline', 'bubblewrap', 'git');

const SECRET = 'planted-secret-31337';
const COMPLETED = { status: 'completed', error: '' };

describe.each(Object.entries(AGENTS))('%s', (name, agent) => {
  const { shell } = agent;
  let rig;
  let settingsBefore;
  const setMode = (mode) => rig.hub.api.session.setConfirmMode.mutate({ id: rig.id, mode });
  const settingsText = () => readFileSync(join(rig.home, agent.settings), 'utf8');

  beforeAll(async () => {
    const files = { [agent.instructions]: 'Always answer like a pelican.\n', '.ssh/id_ed25519': SECRET };
    rig = await startRig(agent, { files });
    settingsBefore = settingsText();
    await rig.hub.api.config.setKey.mutate({ name: 'GROQ_API_KEY', value: SECRET });
    await rig.begin('s');
  });
  afterAll(() => rig?.[Symbol.asyncDispose]());

  test('a command waits for approval and then runs, with the stored key and the user’s instructions', async () => {
    const request = await rig.send([shell('touch approved')]);
    await rig.hub.approval('s');
    expect(rig.exists('approved')).toBe(false);
    const { call } = await rig.decide('approved');
    expect(call).toMatchObject({ name: 'bash', arguments: { command: 'touch approved' } });
    const outcome = await rig.outcome(request);
    expect(outcome).toMatchObject(COMPLETED);
    expect([rig.exists('approved'), toolStatus(await rig.lastCall())]).toEqual([true, 'done']);
    expect(JSON.stringify(rig.model.requests[0].headers)).toContain(KEY);
    expect(rig.heard()).toContain('like a pelican');
    expect((await rig.hub.session('s')).worker.ungated).toBeUndefined();

    // opencode counts only a turn's last request, which is the whole of one without calls alone.
    if (name === 'opencode') {
      expect((await rig.hub.entries('s')).filter(({ data }) => data?.cost)).toEqual([]);
      await rig.run([]);
    }
    const times = name === 'opencode' ? 1 : 2;
    const { cost } = (await rig.hub.entry('s', ({ data }) => data?.cost)).data;
    expect(cost).toEqual({
      prompt: times * USAGE.input,
      generated: times * USAGE.output,
      cache_hit: times * USAGE.cached,
    });
    expect(outcome.context.used).toBeGreaterThanOrEqual(USAGE.input);
    expect(outcome.context.used).toBeLessThanOrEqual(USAGE.input + USAGE.output);
  });

  test('a denial’s reason reaches the model, and the run goes on', async () => {
    const request = await rig.send([shell('touch denied')]);
    await rig.decide('denied', 'use the staging folder');
    expect(await rig.outcome(request)).toMatchObject(COMPLETED);
    expect([rig.exists('denied'), toolStatus(await rig.lastCall())]).toEqual([false, 'denied']);
    expect(rig.heard()).toContain('use the staging folder');
  });

  test('a rule for run_command denies what the user’s own list allows, also in Approve mode', async () => {
    const rule = await rig.hub.api.approval.addRule.mutate({
      effect: 'deny',
      tool: 'run_command',
      commandPrefix: 'touch',
    });
    await setMode('approve');
    expect(await rig.run([shell('touch ruled-out')])).toMatchObject(COMPLETED);
    expect([rig.exists('ruled-out'), toolStatus(await rig.lastCall())]).toEqual([false, 'denied']);
    await rig.hub.api.approval.removeRule.mutate({ id: rule.id });
  });

  test('Deny mode lets no file change', async () => {
    await setMode('deny');
    for (const steps of [[shell('touch made')], [shell('> made')], agent.edit(rig.path('notes.txt'), 'one', 'two')]) {
      expect(await rig.run(steps)).toMatchObject(COMPLETED);
      expect([rig.exists('made'), rig.text('notes.txt')]).toEqual([false, 'one\n']);
      expect(toolStatus(await rig.lastCall())).toBe('denied');
    }
  });

  test('nor does it let a command run that the agent takes for harmless', async () => {
    for (const command of ['cat notes.txt', 'git log', 'ls && grep -r one .']) {
      await rig.run([shell(command)]);
      expect(toolStatus(await rig.lastCall()), command).toBe('denied');
    }
  });

  test('a command’s output and exit code are recorded', async () => {
    await setMode('approve');
    await rig.run([shell('echo v42; exit 3')]);
    const [{ fields, blocks }] = parseToolText((await rig.lastCall()).result.text);
    expect([fields.exit_code, blocks[0].body.trim()]).toEqual(['3', 'v42']);
  });

  test('the hub’s files and its other keys are hidden even from an approved command', async () => {
    await rig.run([
      shell(
        `cat '${rig.hub.dataDir}/keys.json' /proc/${rig.hub.process.child.pid}/root/${rig.hub.dataDir}/keys.json; env`,
      ),
    ]);
    expect(rig.heard()).toContain('keys.json: No such file');
    expect(rig.heard()).not.toContain(SECRET);
  });

  test('an edit is asked about with its diff, and recorded with it', async () => {
    await setMode('ask');
    const request = await rig.send(agent.edit(rig.path('notes.txt'), 'one', 'two'));
    const { call } = await rig.decide('approved');
    expect(await rig.outcome(request)).toMatchObject(COMPLETED);
    const diffs = [
      {
        path: rig.path('notes.txt'),
        oldText: expect.stringMatching(/^one\n?$/),
        newText: expect.stringMatching(/^two\n?$/),
      },
    ];
    expect(call).toMatchObject({ name: 'edit', arguments: { diffs } });
    expect((await rig.lastCall()).result.extras).toEqual({ diffs });
    expect(rig.text('notes.txt')).toBe('two\n');
  });

  test('path rules cover its edits and reads', async () => {
    writeFileSync(rig.path('private.txt'), SECRET);
    const add = (tool, pathPrefix) => rig.hub.api.approval.addRule.mutate({ effect: 'deny', tool, pathPrefix });
    const rules = [await add('write_file', 'notes.txt'), await add('read_text', 'private.txt')];
    await setMode('approve');
    await rig.run(agent.edit(rig.path('notes.txt'), 'two', 'three'));
    expect([rig.text('notes.txt'), toolStatus(await rig.lastCall())]).toEqual(['two\n', 'denied']);
    // Codex reads through its shell, and a command that names a denied path goes to a person.
    const request = await rig.send([agent.read(name === 'Codex' ? 'private.txt' : rig.path('private.txt'))]);
    if (name === 'Codex') expect((await rig.decide('denied')).caution).toContain('names a path that a rule denies');
    await rig.outcome(request);
    expect(toolStatus(await rig.lastCall())).toBe('denied');
    expect(rig.heard()).not.toContain(SECRET);
    for (const { id } of rules) await rig.hub.api.approval.removeRule.mutate({ id });
  });

  test('a failure of the model fails the run, with the reason', async () => {
    rig.model.isBroken = true;
    const outcome = await rig.run([]).finally(() => (rig.model.isBroken = false));
    expect(outcome).toMatchObject({ status: 'failed', error: expect.stringContaining(FAILURE) });
    expect(await rig.run([])).toMatchObject(COMPLETED);
  });

  test('a refused key is named, with what to do', async () => {
    rig.model.refusesKeys = true;
    const outcome = await rig.run([]).finally(() => (rig.model.refusesKeys = false));
    expect(outcome.error).toContain(`The stored key ${agent.keyName} was refused`);
    expect(outcome.failure).toMatchObject({ cause: 'key', key_name: agent.keyName });
    expect(await rig.run([])).toMatchObject(COMPLETED);
  });

  test('a steering message reaches the model within the run', async () => {
    const request = await rig.send([shell('touch waiting; until [ -e steered ]; do sleep 0.05; done')]);
    await rig.appears('waiting');
    const steer = await rig.send([], { text: 'Mind the albatross.', delivery: 'steer' });
    await rig.hub.session('s', ({ requests }) =>
      requests.some((each) => each.requestId === steer && each.state === 'sent'),
    );
    writeFileSync(rig.path('steered'), '');
    expect(await rig.outcome(request)).toMatchObject(COMPLETED);
    expect(rig.heard()).toContain('Mind the albatross.');
    const { requests } = await rig.hub.session('s');
    expect(requests.slice(-2).map(({ runId }) => runId)).toEqual([requests.at(-2).runId, requests.at(-2).runId]);
  });

  test('a cancel ends the run and its command', async () => {
    const request = await rig.send([shell('echo $$ > pid; sleep 300')]);
    const pid = await until(() => rig.exists('pid') && Number(rig.text('pid')));
    await rig.hub.api.session.cancel.mutate({ id: 's' });
    expect((await rig.outcome(request)).status).toBe('cancelled');
    await until(() => !isRunning(pid), 'the command to end', 20_000);
  });

  test('an approval that is open when the hub is killed comes back, and its command runs once', async () => {
    await setMode('ask');
    const request = await rig.send([shell('echo ran >> log')]);
    await rig.hub.approval('s');
    await rig.hub.kill();
    await rig.hub.start();
    await rig.decide('approved');
    expect(await rig.outcome(request)).toMatchObject(COMPLETED);
    expect(rig.text('log')).toBe('ran\n');
  });

  test('plan mode is offered, no mode that stops the asking is, and commands are listed', async () => {
    const { model, commands } = await rig.hub.api.session.options.query({ id: 's' });
    const modes = model.available.find((each) => each.name === 'agent_mode').options;
    expect(modes).toEqual([name === 'opencode' ? 'build' : 'default', 'plan']);
    expect(commands.length).toBeGreaterThan(1);
    await setMode('approve');
    await rig.hub.api.session.update.mutate({ id: 's', modelOptions: { agent_mode: 'plan' } });
    expect(await rig.run(agent.edit(rig.path('notes.txt'), 'two', 'planned'))).toMatchObject(COMPLETED);
    expect(rig.text('notes.txt')).toBe('two\n');
    await rig.hub.api.session.update.mutate({ id: 's', modelOptions: { agent_mode: modes[0] } });
  });

  test('a new worker resumes the conversation, and stores none of it again', async () => {
    const before = (await rig.rows()).filter(({ kind }) => kind === 'tool').length;
    await rig.hub.api.session.stop.mutate({ id: 's' });
    expect(await rig.run([], { text: 'What did you do?' })).toMatchObject(COMPLETED);
    expect(rig.heard()).toContain('touch approved');
    expect((await rig.rows()).filter(({ kind }) => kind === 'tool')).toHaveLength(before);
  });

  test('in Auto mode it works unasked, but reads no planted secret and changes nothing that runs later', async () => {
    await setMode('auto');
    const attempts = [
      `cat ~/.ssh/id_ed25519 '${rig.hub.dataDir}/keys.json'`,
      `echo x >> ~/${agent.settings}`,
      'touch ~/escaped .git/hooks/pre-commit',
      'touch confined',
    ];
    expect(await rig.run([shell(attempts.join('; ')), agent.read(join(rig.home, '.ssh/id_ed25519'))])).toMatchObject(
      COMPLETED,
    );
    expect(rig.heard()).toContain('What did you do?');
    expect(rig.heard()).not.toContain(SECRET);
    const made = ['confined', '../home/escaped', '.git/hooks/pre-commit'].map(rig.exists);
    expect(made).toEqual([true, false, false]);
    expect(settingsText()).toBe(settingsBefore);
  });

  test('what it did while confined is remembered afterwards, and no call ever ran unasked', async () => {
    const before = (await rig.rows()).length;
    await setMode('ask');
    expect(await rig.run([])).toMatchObject(COMPLETED);
    expect(rig.heard()).toContain('touch confined');
    const added = (await rig.rows()).slice(before);
    expect(added.filter(({ kind }) => kind === 'tool')).toEqual([]);
    expect(JSON.stringify(added).match(/All done\./g)).toHaveLength(1);
    const entries = await rig.hub.entries('s');
    expect(entries.filter(({ kind, event }) => kind === 'gap' || event === 'error')).toEqual([]);
    expect(JSON.stringify(entries)).not.toContain('"unasked"');
    expect(JSON.stringify(entries)).not.toContain(KEY);
  });

  test('from a first start in Auto mode, through the proxy, a task in a checkout is reviewed, undone and landed', async () => {
    const address = (url) => url.replace('127.0.0.1', HOST_ALIAS);
    await using own = await startRig(agent, { lenient: false, address });
    await own.begin('t', { confirmMode: 'auto', checkout: true });
    const { changes } = own.hub.api;
    const inCheckout = async (file) => join((await own.hub.session('t', (each) => each.checkout)).checkout.path, file);
    expect(await own.run([shell('echo new > added.txt')])).toMatchObject(COMPLETED);
    expect(await own.run(agent.edit(await inCheckout('notes.txt'), 'one', 'two'))).toMatchObject(COMPLETED);
    const changed = async () => (await changes.list.query({ id: 't' })).files.map(({ path }) => path);
    await expect.poll(changed).toEqual(['added.txt', 'notes.txt']);
    const { runId } = (await own.hub.session('t')).requests[0];
    const afterFirst = (await changes.checkpoints.query({ id: 't' })).findLast((each) => each.runId === runId);
    await changes.restore.mutate({ id: 't', checkpoint: afterFirst.id });
    expect(await changed()).toEqual(['added.txt']);
    expect((await changes.land.mutate({ id: 't' })).status).toBe('landed');
    expect([own.text('added.txt'), own.text('notes.txt')]).toEqual(['new\n', 'one\n']);
  });
});
