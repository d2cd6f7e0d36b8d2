import { expect, test } from 'vitest';
import { expectAccessible } from '../support/browser.ts';
import { button, duplicateTab, messageBox, pick, send, usePanel, waitingMessages } from '../support/panel.ts';
import { textContent } from '../support/scripted-worker.ts';
import { attached, draft, openWith } from './composer-support.ts';

const panel = usePanel({ settings: { limits: { maxMessageBytes: 1024 * 1024 } } });

test('a draft belongs to its session and survives a reload, a refusal by the hub and a rejection by the worker', async () => {
  await panel.hub.api.session.create.mutate({ id: 'other' });
  const { worker, page } = await openWith(panel, 'drafting');
  await messageBox(page).fill('x'.repeat(1024 * 1024));
  await button(page, 'Send').click();
  await page.getByText('larger than this hub’s limit').waitFor();
  expect((await messageBox(page).inputValue()).length).toBe(1024 * 1024);
  await messageBox(page).fill('keep me');
  await expectAccessible(page);

  await page.getByRole('link', { name: /^other / }).click();
  await page.getByRole('heading', { name: 'other', exact: true }).waitFor();
  await draft(page).toBe('');
  await page.goBack();
  await draft(page).toBe('keep me');
  await page
    .locator('input[type=file]')
    .setInputFiles({ name: 'a.txt', mimeType: 'text/plain', buffer: Buffer.from('hi') });
  await attached(page).toEqual(['a.txt']);
  await page.reload();
  await draft(page).toBe('keep me');
  await attached(page).toEqual(['a.txt']);

  await button(page, 'Send').click();
  const { request_id } = await worker.next('message');
  await draft(page).toBe('');
  await messageBox(page).fill('typed since');
  await page.reload();
  worker.emit('input_rejected', { request_id, message: 'the queue is full', code: 'payload_queue_full' });
  await button(page, 'Put back in the composer').click();
  await draft(page).toBe('keep me\n\ntyped since');
  await attached(page).toEqual(['a.txt']);
});

test('two tabs share one draft: what one sends leaves the other, and a message is put back once', async () => {
  const { worker, page } = await openWith(panel, 'twice');
  const other = await duplicateTab(page);
  await messageBox(other).waitFor();
  await messageBox(page).fill('from the first');
  await draft(other).toBe('from the first');
  await other
    .locator('input[type=file]')
    .setInputFiles({ name: 'a.txt', mimeType: 'text/plain', buffer: Buffer.from('hi') });
  await attached(page).toEqual(['a.txt']);

  await button(page, 'Send').click();
  const { request_id } = await worker.next('message');
  await draft(other).toBe('');
  expect(await button(other, 'Remove a.txt').count()).toBe(0);
  worker.emit('input_rejected', { request_id, message: 'the queue is full' });
  await button(other, 'Put back in the composer').click();
  for (const tab of [page, other]) {
    await button(tab, 'Remove a.txt').waitFor();
    await draft(tab).toBe('from the first');
  }
  await other.reload();
  await draft(other).toBe('from the first');
  await attached(other).toEqual(['a.txt']);
});

test('a message that the hub accepts after a visit to another page still leaves the draft', async () => {
  const { worker, page } = await openWith(panel, 'slow');
  const held = Promise.withResolvers();
  await page.routeWebSocket(/trpc/, (socket) => {
    const server = socket.connectToServer();
    socket.onMessage(async (message) => {
      if (message.includes('session.send')) await held.promise;
      server.send(message);
    });
  });
  await page.reload();
  await send(page, 'on its way');
  await page.getByRole('link', { name: 'Rules' }).click();
  await page.getByRole('heading', { name: 'Rules', exact: true }).waitFor();
  await page.goBack();
  await draft(page).toBe('on its way');
  held.resolve();
  await worker.next('message');
  await draft(page).toBe('');
});

test('once a message has left the draft the next can be sent, though the hub’s answer is still on its way', async () => {
  const { worker, page } = await openWith(panel, 'hasty');
  worker.admit();
  await page.routeWebSocket(/trpc/, (socket) => {
    const server = socket.connectToServer();
    server.onMessage((message) => message.includes('"data":{"requestId"') || socket.send(message));
  });
  await page.reload();
  await button(page, 'Cancel run').waitFor();
  for (const text of ['first', 'second']) {
    await messageBox(page).fill(text);
    await page.keyboard.press('Enter');
    await draft(page).toBe('');
  }
  await waitingMessages(page).toEqual(['first', 'second']);
});

test('a click meant for Cancel run does not send the draft when the run has just ended', async () => {
  const { worker, page } = await openWith(panel, 'raced');
  worker.admit();
  await messageBox(page).fill('half a thought');
  const { x, y, width, height } = await button(page, 'Cancel run').boundingBox();
  worker.finish();
  await button(page, 'Cancel run').waitFor({ state: 'detached' });
  await page.mouse.click(x + width / 2, y + height / 2);
  await send(page, 'a whole thought');
  expect((await worker.next('message')).content).toEqual(textContent('a whole thought'));
});

test('a message whose socket drops on the way stays in the draft and is not sent again', async () => {
  const { worker, page } = await openWith(panel, 'dropped');
  let attempts = 0;
  await page.routeWebSocket(/trpc/, (socket) => {
    const server = socket.connectToServer();
    socket.onMessage((message) => {
      if (message.includes('session.send') && ++attempts === 1) void socket.close();
      else server.send(message);
    });
  });
  await page.reload();
  await send(page, 'once');
  await page.getByText('Could not send: the connection dropped').waitFor();
  await draft(page).toBe('once');
  await send(page, 'on purpose');
  expect((await worker.next('message')).content).toEqual(textContent('on purpose'));
  expect(attempts).toBe(2);
});

test('a message whose answer was lost runs once, whether it is sent again or the hub’s list tells first', async () => {
  const { page } = await openWith(panel, 'doubted');
  const link = { dropsNext: false, hidesRequests: false };
  await page.addInitScript(() => Object.defineProperty(crypto, 'randomUUID', { value: undefined }));
  await page.routeWebSocket(/trpc/, (socket) => {
    const server = socket.connectToServer();
    server.onMessage((message) => {
      if (link.dropsNext && message.includes('"data":{"requestId"')) {
        link.dropsNext = false;
        return void socket.close();
      }
      const hide = (key, value) => (key === 'requests' ? [] : value);
      socket.send(
        link.hidesRequests && message.includes('"requests"') ? JSON.stringify(JSON.parse(message, hide)) : message,
      );
    });
  });
  await page.reload();
  Object.assign(link, { dropsNext: true, hidesRequests: true });
  await send(page, 'once');
  await page.getByText('Could not send: the connection dropped').waitFor();
  await page.reload();
  await draft(page).toBe('once');
  await button(page, 'Send').click();
  await draft(page).toBe('');

  Object.assign(link, { dropsNext: true, hidesRequests: false });
  await send(page, 'once');
  await page.getByText('Could not send: the connection dropped').waitFor();
  await draft(page).toBe('');
  expect((await panel.hub.session('doubted')).requests).toHaveLength(2);
});

test('a message whose fate is unknown can be put back in the composer', async () => {
  const { worker, page } = await openWith(panel, 'unheard');
  await send(page, 'Did you get this?');
  await worker.next('message');
  await worker.disconnect();
  await page.getByText('waits for a worker that is started elsewhere').waitFor();
  await button(page, 'Put back in the composer').click();
  await draft(page).toBe('Did you get this?');
});

test('deleting a session also drops what was typed too recently to be saved', async () => {
  await panel.hub.api.session.create.mutate({ id: 'doomed' });
  const page = await panel.open('#/s/doomed');
  await page.routeWebSocket(/trpc/, (socket) => {
    const server = socket.connectToServer();
    socket.onMessage(async (message) => {
      if (message.includes('session.delete')) {
        await page.locator('textarea').evaluate((box) => {
          box.value = 'last words';
          box.dispatchEvent(new Event('input', { bubbles: true }));
        });
      }
      server.send(message);
    });
    // Without the list's update, the composer is still there when the deletion is answered.
    server.onMessage((message) => message.includes('"removed":["doomed"]') || socket.send(message));
  });
  await page.reload();
  await messageBox(page).waitFor();
  await pick(page, 'Session actions', 'Delete session…');
  await button(page, 'Delete').click();
  await page.getByLabel('What should be done?').waitFor();
  expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain('last words');
});
