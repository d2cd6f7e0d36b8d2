import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectAccessible } from '../support/browser.ts';
import { startHub } from '../support/hub.ts';
import { button, expectState, panelUrl, pick, send, usePanel, waitingMessages } from '../support/panel.ts';
import { tempDir } from '../support/temp.ts';
import { startProvider, status } from '../worker/support/provider.ts';
import { conversation } from './transcript-script.ts';

const panel = usePanel();
const field = (page, label) => page.getByRole('dialog').locator('input').and(page.getByLabel(label));

test('a session goes by its title, is found by its id, and is renamed, archived, restored and deleted', async () => {
  await panel.hub.api.session.create.mutate({ id: 'x17', spec: { model: 'mock-text' } });
  const page = await panel.open('#/s/x17');
  const names = () => expect.poll(() => page.locator('.session-name').allTextContents());
  await send(page, 'Water the <b>ferns</b>');
  await page.getByRole('heading', { name: 'Water the <b>ferns</b>' }).waitFor();
  await pick(page, 'Session actions', 'Rename…');
  await field(page, 'Title').fill('Garden');
  await page.keyboard.press('Enter');
  await expect.poll(() => page.title()).toBe('Garden · simplex-hub');

  await pick(page, 'Session actions', 'Archive');
  await names().toEqual([]);
  await button(page, 'Archived (1)').click();
  await names().toEqual(['Garden']);
  await expectAccessible(page);
  await page.getByRole('link', { name: 'Rules' }).click();
  await page.keyboard.press('Control+k');
  await page.getByRole('combobox').fill('x17');
  await page.getByRole('option', { name: /^Open Garden/ }).click();
  await button(page, 'Restore').click();
  await button(page, 'Archived (1)').waitFor({ state: 'detached' });
  await names().toEqual(['Garden']);

  await expectState(page, 'Ready');
  await pick(page, 'Session actions', 'Delete session…');
  await button(page, 'Delete').click();
  await names().toEqual([]);
});

test('a failed start and a failed model request are mended in a dialog, and the conversation goes on', async () => {
  const [bad, good] = [await startProvider([status(401, 'wrong key')]), await startProvider(['Hello back.'])];
  const spec = { workspace: join(tempDir(), 'missing'), baseUrl: `${bad.url}/v1`, model: 'old' };
  await panel.hub.api.session.create.mutate({ id: 'mended', spec });
  const page = await panel.open('#/s/mended');
  await send(page, 'Hello');
  await page.getByText(/missing does not exist/).waitFor();
  await waitingMessages(page).toEqual(['Hello']);
  await button(page, 'Change settings…').click();
  await field(page, 'Workspace').fill(tempDir());
  await expectAccessible(page);
  await button(page, 'Save and retry').click();

  await button(conversation(page), 'Change settings…').click();
  await field(page, 'Base URL').fill(`${good.url}/v1`);
  await field(page, 'Model').fill('new');
  await button(page, 'Save and retry').click();
  await page.getByRole('link', { name: /^Hello .* · new/ }).waitFor();
  await conversation(page).getByText('Hello back.').waitFor();
  expect(good.requests[0].body.model).toBe('new');
  expect(JSON.stringify(good.requests[0].body.messages)).toContain('Hello');
});

test('looking at a sleeping session does not wake it; its model menu and a message do, without a trace', async () => {
  await using hub = await startHub({ settings: { worker: { sleepAfterMs: 2500 } } });
  await hub.api.session.create.mutate({ id: 'dozing', spec: { model: 'mock-text' } });
  await hub.api.session.send.mutate({ id: 'dozing', text: 'One' });
  const { process } = await hub.session('dozing', (session) => session.process?.state === 'stopped');
  const page = await panel.openPage(panelUrl(hub, '#/s/dozing'));
  await conversation(page).getByText('Completed').waitFor();
  await button(page, 'Inspector').click();
  await button(page, 'Show endpoints').waitFor();
  await expectState(page, 'Asleep');
  expect((await hub.session('dozing')).process).toEqual(process);

  await pick(page, 'Model: mock-text', 'mock-echo', 'menuitemradio');
  await expectState(page, 'Asleep');
  await button(page, 'Model: mock-echo').waitFor();
  await send(page, 'Two');
  await conversation(page).getByText('Completed').nth(1).waitFor();
  expect(await page.locator('[data-notice]').allTextContents()).toEqual([]);
});

test('changing only the workspace keeps the model of a session that names no provider', async () => {
  await panel.hub.api.session.create.mutate({ id: 'moved', spec: { model: 'mock-echo' } });
  const page = await panel.open('#/s/moved');
  const workspace = tempDir();
  await pick(page, 'Session actions', 'Change model or workspace…');
  await field(page, 'Workspace').fill(workspace);
  await button(page, 'Save').click();
  const { spec } = await panel.hub.session('moved', (session) => session.spec.workspace === workspace);
  expect(spec.model).toBe('mock-echo');
});
