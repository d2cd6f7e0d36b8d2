import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectAccessible } from '../support/browser.ts';
import { button, expectFocused, expectState, messageBox, pick, send, usePanel } from '../support/panel.ts';
import { ScriptedWorker, textContent } from '../support/scripted-worker.ts';
import { tempDir } from '../support/temp.ts';
import { attached, draft, offerModels, openWith } from './composer-support.ts';

const panel = usePanel();
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
const operations = (worker, name) => worker.received.filter(({ data }) => data.operation === name);

test('Enter sends, except with Shift or during composition, and Cancel run keeps the draft', async () => {
  const { worker, page } = await openWith(panel, 'typing');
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
  await button(page, 'Cancel run').click();
  expect((await worker.next('cancel')).run_id).toBe(worker.runId);
  worker.finish({ status: 'cancelled' });
  await expectState(page, 'Ready');
  await expectFocused(messageBox(page));
  await draft(page).toBe('for later');
  expect(operations(worker, 'message')).toHaveLength(1);
});

test('pasted images, text files and links travel as parts of the message, and other files are refused by name', async () => {
  const { worker, page } = await openWith(panel, 'attaching');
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
  const { worker, page } = await openWith(panel, 'commanding');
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
  // The list has closed, so that it does not cover what the command brings.
  await draft(page).toBe('a\nlong\nunsent\ndraft');
  expect(await page.getByRole('listbox').count()).toBe(0);
  await page.keyboard.press('Alt+Enter');
  await page.getByRole('option', { name: /Continue run.*A run is active/, disabled: true }).waitFor();
  worker.finish();
  await expectState(page, 'Ready');
  await page.keyboard.press('ArrowUp');
  await page.keyboard.press('Enter');
  worker.admit(await worker.next('compact'));
  worker.finish();

  worker.capabilities = ['session-history'];
  worker.status();
  await page.keyboard.press('Alt+Enter');
  await page.getByRole('option', { name: /cannot compact/, disabled: true }).waitFor();
  await page.keyboard.type('ref');
  await page.keyboard.press('Enter');
  await worker.next('history');
  await draft(page).toBe('a\nlong\nunsent\ndraft');
  expect(operations(worker, 'message')).toEqual([]);
});

test('a slash lists the agent’s commands as they are announced, and its mode has a selector', async () => {
  const { worker, page } = await openWith(panel, 'slashing');
  const none = { available: [], current: {} };
  const options = {
    model: { available: [{ name: 'agent_mode', options: ['default', 'plan'] }], current: { agent_mode: 'default' } },
    tools: none,
    confirmation: none,
    commands: [
      { name: 'pr-review', description: 'Read a pull request', hint: '[number]' },
      { name: 'review', description: 'Review the changes' },
    ],
  };
  worker.onMessage = ({ operation }) => operation === 'options' && worker.emit('options', options);
  worker.emit('options', options);
  await pick(page, 'Agent mode: default', 'plan', 'menuitemradio');
  await button(page, 'Agent mode: plan').waitFor();
  await page.keyboard.press('Escape');

  await messageBox(page).pressSequentially('/rev');
  await expect
    .poll(() => page.getByRole('option').allTextContents())
    .toEqual(['/reviewReview the changes', '/pr-review [number]Read a pull request']);
  await expectAccessible(page);
  await page.keyboard.press('ArrowDown');
  await page.keyboard.press('Enter');
  await page.keyboard.type('12');
  await page.keyboard.press('Enter');
  const payload = await worker.next('message');
  expect(payload).toMatchObject({ content: textContent('/pr-review 12'), options: { model: { agent_mode: 'plan' } } });
  worker.admit(payload);
  worker.finish();
  await draft(page).toBe('');
  await expectState(page, 'Ready');

  await page.keyboard.type('/compact');
  await page.keyboard.press('Enter');
  await worker.next('compact');
  await draft(page).toBe('');
});

test('a model choice belongs to the session, and is dropped when a new worker refuses it', async () => {
  const { worker, page } = await openWith(panel, 'choosing');
  await pick(page, 'Model: small', 'large', 'menuitemradio');
  const other = await panel.open('#/s/choosing');
  await button(other, 'Model: large').waitFor();
  await other.getByRole('link', { name: 'choosing Ready · large' }).waitFor();
  expect(operations(worker, 'options')).toHaveLength(1);

  await worker.disconnect();
  const next = new ScriptedWorker('choosing', worker.endpoints);
  offerModels(next, ['fresh']);
  (await next.connect()).status('ready');
  await send(other, 'first');
  const { request_id, options } = await next.next('message');
  expect(options.model).toEqual({ model: 'large' });
  next.emit('input_rejected', { request_id, message: 'no such model', code: 'invalid_options' });
  expect((await next.next('message')).options.model).toBeUndefined();
  await button(page, 'Model: fresh').waitFor();
});

test('the Model selector follows a choice made elsewhere', async () => {
  await panel.hub.startSession('switched', { model: 'mock-text' });
  const page = await panel.open('#/s/switched');
  await button(page, 'Model: mock-text').waitFor();
  await panel.hub.api.session.send.mutate({ id: 'switched', text: 'Hi', options: { model: { model: 'mock-echo' } } });
  await button(page, 'Model: mock-echo').waitFor();
});

test('the Confirm selector sets the hub’s policy and keeps its width', async () => {
  const { worker, page } = await openWith(panel, 'confirming');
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
  const { worker, page } = await openWith(panel, 'metered');
  worker.admit();
  worker.respond('one', { cost: { prompt: 100, generated: 5, cache_hit: 0 } });
  worker.respond('two', {
    cost: { prompt: 300_000, generated: 1234, cache_hit: 150_000, usd: 0.75 },
    context_window: 400_000,
  });
  worker.respond('three');
  await page.getByText('three').waitFor();
  await page.getByText('300.0K in · 1.2K out · 50% cached').waitFor();
  await page.getByRole('img', { name: 'Context: 301.2K of 400.0K tokens (75%)' }).waitFor();

  await page.getByRole('button', { name: 'at least $0.75' }).click();
  await page.getByLabel('Budget for each run').fill('2.5');
  await page.getByRole('button', { name: 'Save' }).click();
  await expect.poll(async () => (await panel.hub.session('metered')).spec.budgetUsd).toBe(2.5);
});

test('files dropped anywhere on the page are attached, and the composer says so while they are held', async () => {
  const { page } = await openWith(panel, 'dropping');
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
  const { worker, page } = await openWith(panel, 'resting');
  worker.admit();
  await button(page, 'Cancel run').click();
  worker.finish();
  await button(page, 'Cancel run').waitFor({ state: 'detached' });
  worker.admit();
  await button(page, 'Cancel run').waitFor();
  // Timers fire in order, so a tip that was due has come by now.
  await page.evaluate(() => new Promise((resolve) => setTimeout(resolve, 800)));
  expect(await page.getByRole('tooltip').count()).toBe(0);
  await button(page, 'Cancel run').hover({ position: { x: 10, y: 10 } });
  await page.getByRole('tooltip').getByText('Cancel run').waitFor();
});
