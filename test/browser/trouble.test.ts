import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectAccessible } from '../support/browser.ts';
import { button, expectState, HUB_AWAY, messageBox, panelUrl, send, usePanel } from '../support/panel.ts';
import { startProxy } from '../support/proxy.ts';
import { callTool } from '../support/remote-tools.ts';
import { ScriptedWorker } from '../support/scripted-worker.ts';
import { startHubOnSmallDisk } from '../support/small-disk.ts';
import { begin, conversation } from './transcript-script.ts';

const panel = usePanel();

/** From the next load on, changes the page's calls of one procedure, until the result is called. */
async function spoilCalls(page, path, spoil) {
  let failing = true;
  await page.routeWebSocket(/trpc/, (socket) => {
    const server = socket.connectToServer();
    socket.onMessage((text) => {
      if (!failing || !text.includes(path)) return server.send(text);
      const calls = JSON.parse(text);
      for (const { params } of [calls].flat()) if (params?.path === path) spoil(params);
      server.send(JSON.stringify(calls));
    });
  });
  return () => {
    failing = false;
  };
}

test('a page whose socket cannot get through says so, and comes up by itself once it can', async () => {
  let passing = false;
  const proxy = await startProxy(panel.hub, () => passing);
  const page = await panel.openPage(panelUrl(proxy), { allowErrors: HUB_AWAY });
  await page.getByText('The hub does not answer').waitFor();
  await expectAccessible(page);
  passing = true;
  await button(page, 'New session').waitFor();
});

test('a subscription that the hub fails is reported, and resumed with nothing lost or doubled', async () => {
  const worker = await ScriptedWorker.create(panel.hub, 'resumed');
  await begin(panel.hub, worker, 'Go');
  const page = await panel.open('#/s/resumed');
  await conversation(page).getByText('Go', { exact: true }).waitFor();
  // The hub fails a subscription to a session that it does not have.
  const mend = await spoilCalls(page, 'session.onEvents', (params) => Object.assign(params.input, { id: 'gone' }));
  worker.respond('Before.');
  await page.reload();
  await page.getByRole('alert').getByText('gone').waitFor();
  worker.respond('During.');
  mend();
  await page.getByRole('alert').waitFor({ state: 'detached' });
  worker.respond('After.');
  await expect
    .poll(() => conversation(page).locator('.markdown').allTextContents())
    .toEqual(['Before.', 'During.', 'After.']);
});

test.each([
  ['session.onChange', '', 'The hub does not answer', 'New session'],
  ['approval.onChange', '', 'The hub does not answer', 'New session'],
  ['approval.onRules', '#/rules', 'The rules are not being kept up to date', 'New rule'],
])('a failed %s is reported and asked for again', async (path, hash, complaint, control) => {
  const page = await panel.open(hash);
  const mend = await spoilCalls(page, path, (params) => Object.assign(params, { path: 'nowhere' }));
  await page.reload();
  await page.getByText(complaint).waitFor();
  mend();
  await page.getByText(complaint).waitFor({ state: 'detached' });
  expect(await button(page, control).first().isEnabled()).toBe(true);
});

test('a full disk raises a banner and keeps the draft, and the banner goes when space returns', async () => {
  await using hub = await startHubOnSmallDisk();
  const worker = await ScriptedWorker.create(hub, 'full');
  const page = await panel.openPage(panelUrl(hub, '#/s/full'));
  await expectState(page, 'Ready');
  const ballast = join(`/proc/${hub.process.child.pid}/root`, hub.dataDir, 'ballast');
  expect(() => writeFileSync(ballast, Buffer.alloc(9_000_000))).toThrow('ENOSPC');
  for (let count = 0; count < 50; count++) worker.emit('tick', { padding: 'x'.repeat(10_000) });

  const banner = page.getByText(`The hub cannot write to ${hub.dataDir}`);
  await banner.waitFor();
  await send(page, 'Keep me');
  await page.getByText('Could not send').waitFor();
  expect(await messageBox(page).inputValue()).toBe('Keep me');
  await expectAccessible(page);
  rmSync(ballast);
  await banner.waitFor({ state: 'detached' });
});

test('a session whose run failed says so in the list until another run starts', async () => {
  const worker = await ScriptedWorker.create(panel.hub, 'unlucky');
  const page = await panel.open();
  const row = (state) => page.getByRole('link', { name: new RegExp(`^unlucky ${state}`) }).waitFor();
  worker.admit();
  worker.finish({ status: 'failed', error: 'HTTP 401' });
  await row('Run failed');
  worker.admit();
  await row('Working');
  worker.finish();
  await row('Ready');
});

test('a failed search shows in place of the earlier hits, and a failed older page is asked for again', async () => {
  const worker = await ScriptedWorker.create(panel.hub, 'listed');
  worker.admit();
  for (let count = 0; count < 60; count++) worker.respond(`A heron, number ${count}`);
  worker.finish();
  await panel.hub.outcome('listed', worker.requestId);
  const page = await panel.open('#/search?q=heron');
  let failing = false;
  await spoilCalls(page, 'session.search', (params) => failing && Object.assign(params, { path: 'nowhere' }));
  await page.reload();
  const hits = () => expect.poll(() => page.getByRole('list', { name: 'Results' }).getByRole('listitem').count());
  await hits().toBe(50);

  failing = true;
  await button(page, 'Show older').click();
  await page.getByRole('alert').waitFor();
  failing = false;
  await button(page, 'Try again').click();
  await hits().toBe(60);

  failing = true;
  await page.getByRole('main').getByRole('searchbox').fill('number');
  await page.getByRole('alert').waitFor();
  await hits().toBe(0);
  failing = false;
  await button(page, 'Try again').click();
  await hits().toBe(50);
});

test('a view whose code cannot be fetched does not hide the other sessions', async () => {
  const worker = await ScriptedWorker.create(panel.hub, 'unloadable');
  worker.admit();
  await callTool(worker, 'plan/replace', { operation: 'replace', markdown: '- [ ] One' });
  await panel.hub.api.session.create.mutate({ id: 'bystander' });
  const page = await panel.open('#/s/unloadable', { allowErrors: [/ERR_FAILED/, /PlanView/] });
  await page.route(/PlanView/, (route) => route.abort());
  await page.getByRole('link', { name: 'Plan', exact: true }).click();
  await page.getByText('This part of the panel failed').waitFor();
  await page.getByRole('link', { name: /^bystander / }).click();
  await expectState(page, 'Asleep');
});
