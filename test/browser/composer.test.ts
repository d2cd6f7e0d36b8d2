import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectAccessible } from '../support/browser.ts';
import {
  button,
  duplicateTab,
  expectFocused,
  expectState,
  messageBox,
  pick,
  send,
  usePanel,
} from '../support/panel.ts';
import { ScriptedWorker, textContent } from '../support/scripted-worker.ts';
import { tempDir } from '../support/temp.ts';

const panel = usePanel({ settings: { limits: { maxMessageBytes: 1024 * 1024 } } });
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
const draft = (page) => expect.poll(() => messageBox(page).inputValue());
const operations = (worker, name) => worker.received.filter(({ data }) => data.operation === name);
const attached = (page) =>
  expect.poll(() => page.getByRole('list', { name: 'Attachments' }).last().locator('li').allTextContents());

function offerModels(worker, models) {
  worker.onMessage = ({ operation }) => {
    if (operation !== 'options') return;
    const none = { available: [], current: {} };
    const model = { available: [{ name: 'model', options: models }], current: { model: models[0] } };
    worker.emit('options', { model, tools: none, confirmation: none });
  };
}

async function openWith(id, models = ['small', 'large']) {
  const worker = await ScriptedWorker.create(panel.hub, id);
  offerModels(worker, models);
  const page = await panel.open(`#/s/${id}`);
  await button(page, `Model: ${models[0]}`).waitFor();
  return { worker, page };
}

test('Enter sends, except with Shift or during composition, and Send becomes Cancel run', async () => {
  const { worker, page } = await openWith('typing');
  await page.keyboard.type('one');
  await page.keyboard.press('Shift+Enter');
  const input = await page.context().newCDPSession(page);
  await input.send('Input.imeSetComposition', { text: 'にほん', selectionStart: 3, selectionEnd: 3 });
  await input.send('Input.dispatchKeyEvent', { type: 'rawKeyDown', key: 'Enter', windowsVirtualKeyCode: 13 });
  await input.send('Input.insertText', { text: '日本' });
  await page.keyboard.press('Enter');
  const payload = await worker.next('message');
  expect(payload.content).toEqual(textContent('one\n日本'));
  await draft(page).toBe('');

  worker.admit(payload);
  await expectState(page, 'Working');
  await page.keyboard.type('for later');
  await page.keyboard.press('Enter');
  await button(page, 'Cancel run').click();
  expect((await worker.next('cancel')).run_id).toBe(worker.runId);
  worker.finish({ status: 'cancelled' });
  await button(page, 'Send').waitFor();
  await expectFocused(messageBox(page));
  await draft(page).toBe('for later');
  expect(operations(worker, 'message')).toHaveLength(1);
});

test('a draft belongs to its session and survives a reload, a refusal by the hub and a rejection by the worker', async () => {
  await panel.hub.api.session.create.mutate({ id: 'other' });
  const { worker, page } = await openWith('drafting');
  await messageBox(page).fill('x'.repeat(1024 * 1024));
  await button(page, 'Send').click();
  await page.getByText('larger than this hub’s limit').waitFor();
  expect((await messageBox(page).inputValue()).length).toBe(1024 * 1024);
  await messageBox(page).fill('keep me');
  await expectAccessible(page);

  await page.getByRole('link', { name: /^other / }).click();
  await page.getByRole('heading', { name: 'other' }).waitFor();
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
  await draft(page).toBe('keep me\n\ntyped since');
  await attached(page).toEqual(['a.txt']);
});

test('two tabs share one draft: what one sends leaves the other, and a rejected message comes back once', async () => {
  const { worker, page } = await openWith('twice');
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
  for (const tab of [page, other]) {
    await button(tab, 'Remove a.txt').waitFor();
    await draft(tab).toBe('from the first');
  }
  await other.reload();
  await draft(other).toBe('from the first');
  await attached(other).toEqual(['a.txt']);
});

test('a message that the hub accepts after a visit to another page still leaves the draft', async () => {
  const { worker, page } = await openWith('slow');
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
  await page.getByRole('heading', { name: 'Rules' }).waitFor();
  await page.goBack();
  await draft(page).toBe('on its way');
  held.resolve();
  await worker.next('message');
  await draft(page).toBe('');
});

test('a click meant for Cancel run does not send the draft when the run has just ended', async () => {
  const { worker, page } = await openWith('raced');
  worker.admit();
  await messageBox(page).fill('half a thought');
  await button(page, 'Cancel run').waitFor();
  await page.evaluate(() => {
    const observer = new MutationObserver(() => {
      const submit = document.querySelector('.composer-submit[data-variant=primary]');
      if (!submit) return;
      observer.disconnect();
      submit.click();
    });
    observer.observe(document.body, { childList: true, subtree: true });
  });
  worker.finish();
  await button(page, 'Send').waitFor();
  await send(page, 'a whole thought');
  expect((await worker.next('message')).content).toEqual(textContent('a whole thought'));
});

test('a message whose socket drops on the way stays in the draft and is not sent again', async () => {
  const { worker, page } = await openWith('dropped');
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

test('pasted images, text files and links travel as parts of the message, and other files are refused by name', async () => {
  const { worker, page } = await openWith('attaching');
  await messageBox(page).evaluate((box, base64) => {
    const clipboardData = new DataTransfer();
    const bytes = Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));
    clipboardData.items.add(new File([bytes], 'shot.png', { type: 'image/png' }));
    box.dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true, cancelable: true }));
  }, PIXEL);
  await attached(page).toEqual(['shot.png']);
  const chooser = page.waitForEvent('filechooser');
  await pick(page, 'Attach', 'Image or text file…');
  await (await chooser).setFiles([
    { name: 'tool.bin', mimeType: 'application/octet-stream', buffer: Buffer.from([0, 255, 1]) },
    { name: 'née.md', mimeType: 'text/markdown', buffer: Buffer.from('\uFEFF# Notes') },
    { name: 'unwanted.txt', mimeType: 'text/plain', buffer: Buffer.from('no') },
  ]);
  await page.getByText('Could not attach tool.bin').waitFor();
  await button(page, 'Remove unwanted.txt').click();
  await pick(page, 'Attach', 'Link…');
  await page.getByLabel('Address').fill('https://img.example/fern.jpg');
  await page.keyboard.press('Enter');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await expectAccessible(page);

  await send(page, 'Look');
  expect((await worker.next('message')).content).toEqual([
    ...textContent('Look'),
    { type: 'external_ref', modality: 'image', raw: `data:image/png;base64,${PIXEL}` },
    ...textContent('File: née.md\n\n# Notes'),
    { type: 'external_ref', modality: 'image', raw: 'https://img.example/fern.jpg' },
  ]);
});

test('Command mode completes and runs commands, keeps the draft and moves nothing', async () => {
  const { worker, page } = await openWith('commanding');
  worker.status('status', { memory_retention: { max_archives: 3 } });
  await pick(page, 'Model: small', 'large', 'menuitemradio');
  await messageBox(page).fill('a\nlong\nunsent\ndraft');
  const composer = page.getByRole('region', { name: 'Composer' });
  const layout = () => Promise.all([composer, button(page, 'Send')].map((part) => part.boundingBox()));
  const before = await layout();

  await page.keyboard.press('Alt+Enter');
  const command = page.getByRole('textbox', { name: 'Command' });
  await page.getByRole('option', { name: /Compact context.*keeps 3 archives/ }).waitFor();
  expect(await layout()).toEqual(before);
  expect(await button(page, 'Model: large').isDisabled()).toBe(true);
  expect(await button(page, 'Confirm: ask').isDisabled()).toBe(true);
  await expectAccessible(page);

  await page.keyboard.type('con');
  await page.keyboard.press('Tab');
  expect(await command.inputValue()).toBe('Continue run');
  await page.keyboard.press('Enter');
  const payload = await worker.next('continue');
  expect(payload.options.model).toEqual({ model: 'large' });
  worker.admit(payload);
  await page.getByRole('option', { name: /Continue run.*A run is active/, disabled: true }).waitFor();
  worker.finish();
  await expectState(page, 'Ready');
  await page.keyboard.press('ArrowUp');
  await page.keyboard.press('Enter');
  await worker.next('compact');

  worker.capabilities = ['session-history'];
  worker.status();
  await page.getByRole('option', { name: /cannot compact/, disabled: true }).waitFor();
  await page.keyboard.type('ref');
  await page.keyboard.press('Enter');
  await worker.next('history');
  await page.keyboard.press('Alt+Enter');
  await draft(page).toBe('a\nlong\nunsent\ndraft');
  expect(operations(worker, 'message')).toEqual([]);
});

test('model options are fetched once per worker, and again only after invalid_options', async () => {
  const { worker, page } = await openWith('choosing');
  await pick(page, 'Model: small', 'large', 'menuitemradio');
  await page.reload();
  await button(page, 'Model: large').waitFor();
  await send(page, 'first');
  const first = await worker.next('message');
  expect(first.options.model).toEqual({ model: 'large' });
  worker.emit('input_rejected', { request_id: first.request_id, message: 'busy' });
  await draft(page).toBe('first');
  expect(operations(worker, 'options')).toHaveLength(1);

  await button(page, 'Send').click();
  const { request_id } = await worker.next('message');
  offerModels(worker, ['medium', 'huge']);
  worker.emit('input_rejected', { request_id, message: 'no such model', code: 'invalid_options' });
  await pick(page, 'Model: medium', 'huge', 'menuitemradio');

  await worker.disconnect();
  const next = new ScriptedWorker('choosing', worker.endpoints);
  offerModels(next, ['fresh']);
  (await next.connect()).status('ready');
  await button(page, 'Model: fresh').waitFor();
  await button(page, 'Send').click();
  expect((await next.next('message')).options?.model).toBeUndefined();
});

test('the Model selector follows a choice made elsewhere', async () => {
  await panel.hub.startSession('switched', { model: 'mock-text' });
  const page = await panel.open('#/s/switched');
  await button(page, 'Model: mock-text').waitFor();
  await panel.hub.api.session.send.mutate({ id: 'switched', text: 'Hi', options: { model: { model: 'mock-echo' } } });
  await button(page, 'Model: mock-echo').waitFor();
});

test('the Confirm selector sets the hub’s policy and keeps its width', async () => {
  const { worker, page } = await openWith('confirming');
  const selector = page.getByRole('button', { name: /^Confirm: / });
  const box = await selector.boundingBox();
  for (const [label, decision] of [
    ['Approve', 'approved'],
    ['Deny', 'denied'],
  ]) {
    await pick(page, /^Confirm: /, label, 'menuitemradio');
    await expect.poll(() => selector.textContent()).toBe(label);
    expect(await selector.boundingBox()).toEqual(box);
    expect((await (await worker.confirm()).answer()).decision).toBe(decision);
    await expectAccessible(page);
  }
});

test('the usage line and meter show the latest response that has a cost', async () => {
  const { worker, page } = await openWith('metered');
  worker.admit();
  worker.respond('one', { cost: { prompt: 100, generated: 5, cache_hit: 0 } });
  worker.respond('two', { cost: { prompt: 300_000, generated: 1234, cache_hit: 150_000 } });
  worker.respond('three');
  await page.getByText('three').waitFor();
  await page.getByText('300.0K in · 1.2K out · 50% cached').waitFor();
  await page.getByRole('img', { name: 'Request size: 301.2K tokens, band 3 of 8' }).waitFor();
});

test('files dropped anywhere on the page are attached, and the composer says so while they are held', async () => {
  const { page } = await openWith('dropping');
  const path = join(tempDir(), 'notes.txt');
  writeFileSync(path, 'Notes');
  const browser = await page.context().newCDPSession(page);
  const drag = (type, x, y) =>
    browser.send('Input.dispatchDragEvent', { type, x, y, data: { items: [], files: [path], dragOperationsMask: 1 } });
  const cue = page.getByText('Drop images or text files');
  await drag('dragEnter', 100, 600);
  await drag('dragOver', 800, 200);
  await cue.waitFor();
  await drag('drop', 800, 200);
  await attached(page).toEqual(['notes.txt']);
  expect(await cue.count()).toBe(0);
});

test('a button that appears under a resting pointer shows its tip only once the pointer moves', async () => {
  const { worker, page } = await openWith('resting');
  await send(page, 'Go');
  worker.admit(await worker.next('message'));
  await button(page, 'Cancel run').waitFor();
  worker.finish();
  await button(page, 'Send').waitFor();
  // Timers fire in order, so a tip that was due has come by now.
  await page.evaluate(() => new Promise((resolve) => setTimeout(resolve, 800)));
  expect(await page.getByRole('tooltip').count()).toBe(0);
  await button(page, 'Send').hover({ position: { x: 10, y: 10 } });
  await page.getByRole('tooltip').getByText('Write a message first').waitFor();
});
