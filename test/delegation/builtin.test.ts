import { existsSync, readdirSync, readlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { readText } from '../../protocol/read-events.ts';
import { launch, run } from '../support/binary.ts';
import { startEngine } from '../support/containers.ts';
import { startHub, until } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { childrenIn, expectNoSubagents, processesNaming } from './support.ts';

const WITH_COMMANDS = 'Have each run a command.';

async function report(hub, id, requestId) {
  expect(await hub.outcome(id, requestId)).toMatchObject({ status: 'completed' });
  return readText((await hub.entries(id)).findLast((entry) => entry.event === 'model_response').data.content);
}

const bothAsk = (hub) =>
  until(async () => {
    const open = (await hub.api.approval.list.query()).filter(({ state }) => state === 'pending');
    return open.length === 2 && open;
  });

describe('with the default configuration', () => {
  let hub;
  beforeAll(async () => {
    hub = await startHub();
  });
  afterAll(() => hub[Symbol.asyncDispose]());

  async function delegate(id, text) {
    const session = await hub.startSession(id, { model: 'mock-delegate' });
    return { ...session, ...(await hub.api.session.send.mutate({ id, text })) };
  }

  test('a parent forks two children in its workspace, gives each a task and reports their answers', async () => {
    const { requestId } = await delegate('lead', 'Share this out.');
    expect(await report(hub, 'lead', requestId)).toMatch(/Subtask 1 is done[\s\S]*Subtask 2 is done/);
    const places = (await childrenIn(hub)).map((child) => readlinkSync(`/proc/${child.process.pid}/cwd`));
    expect(places).toEqual(Array(2).fill(join(hub.dataDir, 'sessions/lead/workspace')));
    await hub.api.session.stop.mutate({ id: 'lead' });
    await expectNoSubagents(hub);
  });

  test("a family works on through a hub crash, and its children's prompts come back", async () => {
    const { requestId } = await delegate('survivor', WITH_COMMANDS);
    await bothAsk(hub);
    await hub.kill();
    await hub.start();
    const open = await bothAsk(hub);
    for (const { id } of open) await hub.api.approval.decide.mutate({ id, decision: 'approved' });
    await hub.outcome('survivor', requestId);
    for (const { sessionId } of open) {
      expect((await hub.entry(sessionId, (entry) => entry.event === 'run_finished')).data.status).toBe('completed');
      expect((await hub.session(sessionId)).stats).toMatchObject({ gaps: 0, duplicates: 0 });
    }
    await hub.api.session.stop.mutate({ id: 'survivor' });
    await expectNoSubagents(hub);
  });

  const stages = {
    'is forked': () => true,
    'is ready': (child) => child.parent.lifecycle === 'ready',
    'asks for approval': (child) => child.pendingApprovals > 0,
  };
  const cases = ['parent', 'child', 'hub'].flatMap((victim) => Object.keys(stages).map((stage) => [victim, stage]));
  test.each(cases)('killing the %s once a child %s leaves nothing behind', async (victim, stage) => {
    const id = `${victim}-${stage.replaceAll(' ', '-')}`;
    const parent = await delegate(id, WITH_COMMANDS);
    const child = await until(async () => (await childrenIn(hub)).find(stages[stage]));
    if (victim === 'child') {
      process.kill((await hub.session(child.id, (session) => session.process?.pid)).process.pid, 'SIGKILL');
      await expect.poll(async () => (await childrenIn(hub)).map((each) => each.id)).not.toContain(child.id);
      expect(existsSync(join(hub.dataDir, 'subagents', child.id))).toBe(false);
    }
    if (victim === 'hub') await hub.kill().then(() => hub.start());
    if (victim === 'parent') process.kill(parent.process.pid, 'SIGKILL');
    else expect(await hub.api.session.stop.mutate({ id })).toMatchObject({ ok: true });
    await expectNoSubagents(hub);
    expect(await hub.api.approval.list.query()).toEqual([]);
  });
});

describe('simplex-hub run', () => {
  const flags = (dataDir) => ['run', '--mock', '--model', 'mock-delegate', '--data-dir', dataDir];

  test.each([
    ['approve', /Hello from simplex-hub[\s\S]*Hello from simplex-hub/],
    ['deny', /denied[\s\S]*denied/],
  ])('--confirm %s covers children, which end with it', async (mode, answer) => {
    const dataDir = tempDir();
    const { code, stdout } = await run([...flags(dataDir), '--confirm', mode, WITH_COMMANDS], { cwd: dataDir });
    expect([code, stdout]).toEqual([0, expect.stringMatching(answer)]);
    expect([processesNaming(dataDir), readdirSync(join(dataDir, 'subagents'))]).toEqual([[], []]);
  });

  test('its children and their commands end when it is killed, and the next hub removes their folders', async () => {
    const dataDir = tempDir();
    const mark = join(dataDir, 'never');
    writeFileSync(
      join(dataDir, 'hub.config.jsonc'),
      JSON.stringify({ mock: { toolCommand: `sleep 600; touch ${mark}` } }),
    );
    await using running = launch([...flags(dataDir), '--confirm', 'approve', WITH_COMMANDS], { cwd: dataDir });
    await until(() => processesNaming(mark).length >= 2);
    running.child.kill('SIGKILL');
    await expect.poll(() => processesNaming(dataDir)).toEqual([]);
    await using next = await startHub({ dataDir });
    await expectNoSubagents(next);
  });
});

test("the docker template forks: each child has its own container, which ends with its parent's", async () => {
  await using engine = await startEngine();
  await using hub = await startHub({
    env: engine.env,
    settings: { mock: { scenario: 'delegate', toolCommand: 'hostname' } },
  });
  const template = async (kind, source) => (await hub.api.config.template.query({ kind, source })).text;
  const text = (await template('launch', 'docker'))
    .replace('"--add-host", "host.docker.internal:host-gateway"', '"--network", "host", "--hostname", "box-{session}"')
    .replace(/"connectHost": "[^"]*"/, '"connectHost": ""')
    .replace(/"[^"]*simplex-hub-worker[^"]*"/, JSON.stringify(engine.image));
  await hub.api.config.save.mutate({ kind: 'launch', id: 'boxed', text, revision: null });
  await hub.api.config.save.mutate({
    kind: 'worker',
    id: 'boxed',
    text: await template('worker', 'deployment'),
    revision: null,
  });
  await hub.startSession('boxed', { launchConfig: 'boxed', workerConfig: 'boxed' });

  const { requestId } = await hub.api.session.send.mutate({ id: 'boxed', text: WITH_COMMANDS });
  const open = await bothAsk(hub);
  for (const { id } of open) await hub.api.approval.decide.mutate({ id, decision: 'approved' });
  const answer = await report(hub, 'boxed', requestId);
  for (const { sessionId } of open) expect(answer).toContain(`box-${sessionId}`);
  expect(await engine.containers()).toHaveLength(3);
  await engine.docker('kill', 'simplex-worker-boxed');
  await expectNoSubagents(hub);
  await expect.poll(() => engine.containers()).toEqual([]);
});
