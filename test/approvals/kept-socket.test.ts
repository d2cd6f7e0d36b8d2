import { existsSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { CONFIRMATION_RECEIPT } from '../../protocol/extensions.ts';
import { startHub, until } from '../support/hub.ts';
import { commandCall, ScriptedWorker } from '../support/scripted-worker.ts';
import { tempDir } from '../support/temp.ts';
import { command, startProvider } from '../worker/support/provider.ts';

let hub;
beforeAll(async () => {
  hub = await startHub();
});
afterAll(() => hub[Symbol.asyncDispose]());

const deliveries = async (id) =>
  (await hub.entries(id)).filter(({ kind }) => kind === 'delivery').map(({ delivery }) => delivery);

async function approving(id) {
  const worker = await ScriptedWorker.create(hub, id);
  await hub.api.session.setConfirmMode.mutate({ id, mode: 'approve' });
  const link = await worker.confirm(commandCall('make'), { keep_open: true });
  const reply = async (index) => (await until(() => link.received[index], 'a reply')).data;
  const askAgain = (text) => {
    const data = { ...link.request, confirmation_id: crypto.randomUUID(), call: commandCall(text) };
    link.socket.send(JSON.stringify({ type: 'confirmation_request', data }));
  };
  expect(await reply(0)).toMatchObject({ decision: 'approved', kept_open: true });
  return { link, reply, askAgain };
}

test('a socket stays open only for what is approved at once, and each call on it is decided afresh', async () => {
  const { link, reply, askAgain } = await approving('again');
  link.socket.send(CONFIRMATION_RECEIPT);
  await hub.api.session.setConfirmMode.mutate({ id: 'again', mode: 'ask' });
  askAgain('make install');
  await hub.api.approval.decide.mutate({ id: (await hub.approval('again')).id, decision: 'approved' });
  expect(await reply(1)).toMatchObject({ decision: 'approved', reason: 'operator decision' });
  expect(await reply(1)).not.toHaveProperty('kept_open');
  link.socket.close(1000);
  await expect.poll(() => deliveries('again')).toEqual(['delivered', 'delivered']);
});

test('without its receipt an answer is not known to be delivered, and no further call is taken', async () => {
  const { link, askAgain } = await approving('mute');
  askAgain('make install');
  expect(await link.closed).toBe(1008);
  expect(link.received).toHaveLength(1);
  await expect.poll(() => deliveries('mute')).toEqual(['unknown']);
});

test('the built-in worker has every call recorded and delivered, and looks again at one that followed another', async () => {
  const workspace = tempDir();
  writeFileSync(join(workspace, 'secret'), 'made up\n');
  symlinkSync('secret', join(workspace, 'prepared'));
  const batch = { calls: [...command('mv prepar* alias').calls, ...command('cp alias copy').calls] };
  const model = await startProvider([command('touch one'), command('touch two'), batch, 'Done.']);
  await hub.api.session.create.mutate({ id: 'real', spec: { workspace, baseUrl: model.url, model: 'm' } });
  await hub.api.session.setConfirmMode.mutate({ id: 'real', mode: 'approve' });
  await hub.api.approval.addRule.mutate({ effect: 'deny', tool: 'read_text', pathPrefix: join(workspace, 'secret') });
  const { requestId } = await hub.api.session.send.mutate({ id: 'real', text: 'Go.' });
  const { id, facts } = await hub.approval('real');
  expect(facts.paths.at(-1)).toMatchObject({ given: 'alias', refusal: 'a rule denies reading it' });
  await hub.api.approval.decide.mutate({ id, decision: 'denied' });
  expect(await hub.outcome('real', requestId)).toMatchObject({ status: 'completed' });

  expect(['one', 'two', 'alias', 'copy'].filter((name) => existsSync(join(workspace, name)))).toEqual([
    'one',
    'two',
    'alias',
  ]);
  await expect.poll(() => deliveries('real')).toEqual(Array(5).fill('delivered'));
});
