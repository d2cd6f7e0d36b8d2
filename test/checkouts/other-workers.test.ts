import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createWith } from '../launch/support.ts';
import { queueOf } from '../runs/support.ts';
import { startEngine } from '../support/containers.ts';
import { startHub, until } from '../support/hub.ts';
import { scriptedAgent } from '../worker/support/acp.ts';
import { folder, repository } from './support.ts';

async function runIn(hub, id, text) {
  const queue = queueOf(hub, id);
  expect((await queue.inState(await queue.send(text), 'finished')).status).toBe('completed');
  return (await hub.api.changes.list.query({ id })).files.map(({ path }) => path);
}

test('an ACP agent works in its checkout, and its files can be restored though not its conversation', async () => {
  await using hub = await startHub();
  const [repo, agent] = [repository(), scriptedAgent()];
  const spec = { workspace: repo.path, checkout: true, acp: { command: agent.command } };
  const files = folder((await hub.api.session.create.mutate({ id: 'one', spec })).checkout.path);
  expect(await runIn(hub, 'one', `await Bun.write('b.txt', 'x'); say('done')`)).toEqual(['b.txt']);
  expect([agent.sent('session/new')[0].cwd, repo.has('b.txt')]).toEqual([files.path, false]);

  const restore = (conversation) => hub.api.changes.restore.mutate({ id: 'one', checkpoint: '1', conversation });
  await expect(restore(true)).rejects.toThrow(/cannot take its conversation back.*Nothing was changed/);
  expect(files.has('b.txt')).toBe(true);
  await restore(false);
  const queue = queueOf(hub, 'one');
  await queue.inState(await queue.send('go on'), 'finished');
  expect([files.has('b.txt'), JSON.stringify(agent.sent('session/prompt').at(-1))]).toEqual([
    false,
    expect.stringMatching(/restored these files.*b\.txt.*go on/),
  ]);
});

test("a subagent works in its parent's checkout", async () => {
  await using hub = await startHub({ settings: { mock: { toolCommand: 'echo x > child.txt' } } });
  const repo = repository();
  await hub.api.session.create.mutate({
    id: 'one',
    spec: { workspace: repo.path, checkout: true, model: 'mock-delegate' },
  });
  await hub.api.session.setConfirmMode.mutate({ id: 'one', mode: 'approve' });
  const queue = queueOf(hub, 'one');
  const requestId = await queue.send('have each run a command');
  await until(async () => {
    const open = (await hub.api.approval.list.query()).filter(({ state }) => state === 'pending');
    for (const { id } of open) await hub.api.approval.decide.mutate({ id, decision: 'approved' });
    return (await queue.request(requestId)).endedAt;
  });
  expect((await hub.api.changes.list.query({ id: 'one' })).files).toMatchObject([{ path: 'child.txt' }]);
  expect(repo.has('child.txt')).toBe(false);
});

test("in the docker template, setup and git work in the container, which cannot write the user's objects", async () => {
  await using engine = await startEngine();
  const repo = repository({
    'pkg/a.txt': 'one\n',
    '.gitignore': 'made\n',
    '.simplex/project.jsonc': '{"setup": "hostname > made"}',
  });
  const toolCommand = `touch '${repo.path}/.git/objects/stray'; git log -p > log.txt && git add -A && git commit -qm Boxed`;
  await using hub = await startHub({ env: engine.env, settings: { mock: { toolCommand } } });
  const template = (await hub.api.config.get.query({ kind: 'launch', id: 'docker' })).text
    .replace(/^ *"--add-host".*$/m, '"--network", "host", "--hostname", "box",')
    .replace(/^.*"connectHost".*$/m, '')
    .replace('simplex-hub-worker:{version}', engine.image);
  const { checkout } = await createWith(hub, 'one', template, {
    spec: { workspace: join(repo.path, 'pkg'), checkout: true },
  });
  await hub.api.session.setConfirmMode.mutate({ id: 'one', mode: 'approve' });
  const running = runIn(hub, 'one', 'go');
  await hub.api.approval.decide.mutate({ id: (await hub.approval('one')).id, decision: 'approved' });
  expect(await running).toEqual(['pkg/log.txt']);
  await hub.api.changes.checkpoints.query({ id: 'one' });
  expect([folder(checkout.path).read('made'), repo.git('log', '-1', '--format=%s', 'simplex/one')]).toEqual([
    'box\n',
    'Boxed',
  ]);
  expect(repo.has('.git/objects/stray')).toBe(false);
});
