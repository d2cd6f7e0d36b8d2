import { expect, test } from 'vitest';
import { expectAccessible, PHONE } from '../support/browser.ts';
import { button, expectState, messageBox, pick, send, usePanel, waitingMessages } from '../support/panel.ts';
import { textContent } from '../support/scripted-worker.ts';
import { draft, openWith } from './composer-support.ts';
import { begin, conversation } from './transcript-script.ts';

const panel = usePanel();
const rowOf = (page, text) =>
  page.getByRole('region', { name: 'Waiting messages' }).getByRole('listitem').filter({ hasText: text });

test('waiting messages show in every browser, and are edited, withdrawn and put first', async () => {
  const { worker, page } = await openWith(panel, 'queued');
  await begin(panel.hub, worker, 'Work');
  const long = `Long ${'é'.repeat(2000)}`;
  const picture = { type: 'external_ref', modality: 'image', raw: 'https://img.example/fern.jpg' };
  await panel.hub.api.session.send.mutate({ id: 'queued', text: long, content: [picture] });
  for (const text of ['Unwanted', 'Urgent']) {
    await messageBox(page).fill(text);
    await page.keyboard.press('Enter');
    await draft(page).toBe('');
  }
  const other = await panel.open('#/s/queued', { viewport: PHONE });
  await button(rowOf(other, 'Unwanted'), 'Withdraw').click();
  // A row that has just moved ignores a click.
  await other.getByText('2 waiting').waitFor();
  await button(rowOf(other, 'Urgent'), 'Steer now').click();
  await rowOf(page, 'Urgent').getByText('Goes first, since this agent cannot be steered').waitFor();
  await expectAccessible(other);

  await button(rowOf(page, '1 attachment'), 'Edit').click();
  expect(await page.getByRole('textbox', { name: 'Text' }).inputValue()).toBe(long);
  await page.getByRole('textbox', { name: 'Text' }).fill('Short');
  await page.keyboard.press('Control+Enter');
  await waitingMessages(other).toEqual(['Urgent', 'Short']);
  for (const content of [textContent('Urgent'), [...textContent('Short'), picture]]) {
    worker.finish();
    const payload = await worker.next('message');
    expect(payload.content).toEqual(content);
    worker.admit(payload);
  }
  await waitingMessages(page).toEqual([]);
});

test('an edit that comes too late goes to the composer', async () => {
  const { worker, page } = await openWith(panel, 'late');
  await begin(panel.hub, worker, 'Work');
  await send(page, 'First wording');
  await button(page, 'Edit').click();
  await page.getByRole('textbox', { name: 'Text' }).fill('Better wording');
  worker.finish();
  await worker.next('message');
  await button(page, 'Save').click();
  await draft(page).toBe('Better wording');
});

test('a full queue leaves most of a phone’s screen to the conversation, and one more stays in the draft', async () => {
  const { worker, page } = await openWith(panel, 'crowded');
  await begin(panel.hub, worker, 'Work');
  for (let count = 1; count < 256; count++)
    await panel.hub.api.session.send.mutate({ id: 'crowded', text: `Task ${count}` });
  await page.setViewportSize(PHONE);
  await page.getByText('255 waiting').waitFor();
  expect((await page.locator('.conversation').boundingBox()).height).toBeGreaterThan(PHONE.height / 2);
  await send(page, 'One too many');
  await page.getByText('256 messages are already waiting').waitFor();
  await draft(page).toBe('One too many');
});

test('a message starts a new session, and a stopped one holds its queue until it is resumed', async () => {
  await panel.hub.api.session.create.mutate({ id: 'held', spec: { model: 'mock-tool' } });
  const page = await panel.open('#/s/held');
  await button(page, 'Inspector').click();
  await button(page, 'Show endpoints').waitFor();
  await send(page, 'First');
  await expectState(page, 'Needs you');
  await send(page, 'Second');
  await waitingMessages(page).toEqual(['Second']);
  await pick(page, 'Session actions', 'Stop worker');
  await expectState(page, 'Stopped');
  await page.getByText('The session was stopped, so its messages wait').waitFor();
  expect(await conversation(page).textContent()).not.toContain('Denied');
  await button(page, 'Resume').click();
  await conversation(page).getByText('Second').waitFor();
  await expectState(page, 'Needs you');
});
