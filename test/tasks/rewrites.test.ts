import { afterAll, beforeAll, expect, test } from 'vitest';
import { folder, repository, task } from '../checkouts/support.ts';
import { startHub } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { hang } from '../worker/support/provider.ts';

let hub;
beforeAll(async () => {
  hub = await startHub();
});
afterAll(() => hub[Symbol.asyncDispose]());

/** Runs a command, and gives the id of the message that asked for it. */
async function say(agent, text, step) {
  const requestId = await agent.begin(step, text);
  await agent.finish(requestId);
  return requestId;
}

test('a message that is sent again meets the files and the conversation from before it', async () => {
  const agent = await task(hub, 'again', repository());
  await say(agent, 'First', 'echo 1 > one');
  const message = await say(agent, 'Second', 'echo 2 > two');
  await say(agent, 'Third', 'echo 3 >> one');
  agent.provider.script.push('Redone.');
  const resend = { id: 'again', message, text: 'Second, better', requestId: 'redo' };
  const { undo } = await hub.api.task.resend.mutate(resend);
  await agent.finish('redo');
  expect(await hub.api.task.resend.mutate(resend)).toMatchObject({ status: 'sent', undo: null });
  expect(agent.heard().map((text) => text.match(/First|Second.*|Third/)[0].slice(0, 14))).toEqual([
    'First',
    'Second, better',
  ]);
  expect([await agent.changed(), agent.files.read('one')]).toEqual([['added one'], '1\n']);
  expect(await hub.api.task.messages.query({ id: 'again' })).toEqual(['Second, better', 'Third', 'Second', 'First']);
  await agent.restore(undo);
  expect(await agent.changed()).toEqual(['added one', 'added two']);
});

test('in place, a file that the user edited since is not taken back unasked, and nothing is sent', async () => {
  const repo = repository();
  const agent = await task(hub, 'mine', repo, {});
  const message = await say(agent, 'Edit', 'echo agent > a.txt');
  repo.write({ 'a.txt': 'mine\n' });
  const result = await hub.api.task.resend.mutate({ id: 'mine', message, text: 'Again' });
  expect(result).toEqual({ status: 'needs-consent', paths: ['a.txt'] });
  expect([repo.read('a.txt'), (await hub.session('mine')).requests.length]).toEqual(['mine\n', 1]);

  const loose = await task(hub, 'loose', folder(tempDir()), {});
  const plain = await loose.begin(null, 'Hello');
  await expect(hub.api.task.fork.mutate({ id: 'loose', message: plain, text: 'Hi' })).rejects.toThrow(
    'no git repository',
  );
});

test('a fork has the files, commits and words up to its message, and lands on a base that has moved on', async () => {
  const repo = repository();
  const agent = await task(hub, 'origin', repo);
  await say(agent, 'First', 'echo 1 > one; git add one; git commit -qm One; rm a.txt; echo loose > loose');
  const message = await say(agent, 'Second', 'echo 2 > two');
  repo.commit({ 'later.txt': 'the user’s\n' });
  agent.provider.script.push(hang, 'Forked.');
  await agent.send('Busy');
  await expect.poll(() => agent.provider.script.length).toBe(1);

  const { id, requestId } = await hub.api.task.fork.mutate({ id: 'origin', message, text: 'Another way' });
  expect(await hub.outcome(id, requestId)).toMatchObject({ status: 'completed' });
  const fork = await hub.session(id);
  expect(fork).toMatchObject({
    id: 'another-way',
    confirmMode: 'approve',
    checkout: { base: 'main' },
    spec: { model: 'm' },
  });
  expect(agent.heard().join()).toMatch(/User: First(\\n|\n)+Agent: done.*Another way/s);
  expect(agent.heard().join()).not.toMatch('Second');
  expect(agent.heard('system').join()).toContain(fork.checkout.path);
  const files = folder(fork.checkout.path);
  expect([files.git('log', '-1', '--format=%s'), files.git('status', '--short')]).toEqual([
    'One',
    ' D a.txt\n?? loose',
  ]);
  expect(agent.files.has('two')).toBe(true);

  await hub.api.session.kill.mutate({ id: 'origin' });
  await hub.api.session.delete.mutate({ id: 'origin', discard: true });
  expect(await hub.api.changes.land.mutate({ id })).toMatchObject({ status: 'landed' });
  expect(repo.git('ls-files')).toBe('later.txt\nloose\none');
});

test('a fork of a session in place gets a checkout, and takes back nothing that was committed since', async () => {
  const repo = repository();
  const agent = await task(hub, 'here', repo, {});
  await say(agent, 'First', 'echo 1 > one');
  const message = await say(agent, 'Second', 'echo 2 > two');
  // Within the same second, too.
  repo.commit({ 'later.txt': 'the user’s\n' });
  agent.provider.script.push('Forked.');
  const { id, requestId } = await hub.api.task.fork.mutate({ id: 'here', message, text: 'Elsewhere' });
  await hub.outcome(id, requestId);
  const { files } = await hub.api.changes.list.query({ id });
  expect(files.map(({ status, path }) => `${status} ${path}`)).toEqual(['added one']);
});
