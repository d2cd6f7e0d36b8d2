import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isRunning, startHub } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';

async function asked(command, options = {}) {
  const workspace = tempDir();
  const hub = await startHub({ settings: { mock: { toolCommand: command } }, ...options });
  await hub.startSession('s', { workspace });
  const { requestId } = await hub.api.session.send.mutate({ id: 's', text: 'hello' });
  return { hub, requestId, approval: await hub.approval('s'), path: (name) => join(workspace, name) };
}

test('a command runs once approved, and the transcript is whole after a restart', async () => {
  const { hub, requestId, approval, path } = await asked('touch ran; echo $((6 * 7))');
  await using _ = hub;
  expect(approval.call).toMatchObject({ name: 'run_command', arguments: { command: 'touch ran; echo $((6 * 7))' } });
  expect(existsSync(path('ran'))).toBe(false);
  await hub.api.approval.decide.mutate({ id: approval.id, decision: 'approved' });
  expect((await hub.outcome('s', requestId)).status).toBe('completed');
  const before = await hub.entries('s');
  expect(JSON.stringify(before.find(({ event }) => event === 'tool_results'))).toContain('42');

  const { pid } = (await hub.session('s')).process;
  await hub.stop();
  expect(isRunning(pid)).toBe(false);
  await hub.start();
  expect((await hub.entries('s')).slice(0, before.length)).toEqual(before);
  await hub.api.session.start.mutate({ id: 's' });
  await hub.session('s', (session) => session.worker);
  expect((await hub.api.session.history.query({ id: 's' })).turns[0].user[0].raw).toBe('hello');
});

test('a denied command does not run', async () => {
  const { hub, requestId, approval, path } = await asked('touch ran');
  await using _ = hub;
  await hub.api.approval.decide.mutate({ id: approval.id, decision: 'denied', reason: 'wrong folder' });
  expect((await hub.outcome('s', requestId)).status).toBe('completed');
  expect(JSON.stringify(await hub.entry('s', ({ event }) => event === 'tool_results'))).toContain('wrong folder');
  expect(existsSync(path('ran'))).toBe(false);
});

test('a cancelled command does not run, and can no longer be approved', async () => {
  const { hub, requestId, approval, path } = await asked('touch ran');
  await using _ = hub;
  await hub.api.session.cancel.mutate({ id: 's' });
  expect((await hub.outcome('s', requestId)).status).toBe('cancelled');
  await hub.session('s', (session) => session.pendingApprovals === 0);
  await expect(hub.api.approval.decide.mutate({ id: approval.id, decision: 'approved' })).rejects.toThrow(
    'already denied',
  );
  expect(existsSync(path('ran'))).toBe(false);
});

test("the panel token is in no worker's environment", async () => {
  const token = 'a-token-in-the-environment';
  const env = { MY_TOKEN: token, MY_URL: `http://localhost/?token=${token}`, HARMLESS: 'kept' };
  const { hub } = await asked('true', { args: ['--panel-token', token], env });
  await using _ = hub;
  const environment = readFileSync(`/proc/${(await hub.session('s')).process.pid}/environ`, 'utf8');
  expect(environment).toContain('HARMLESS=kept');
  expect(environment).not.toContain(token);
});
