import { expect, test } from 'vitest';
import { expectAccessible, PHONE } from '../support/browser.ts';
import { button, expectFocused, messageBox, panelUrl, usePanel, waitingMessages } from '../support/panel.ts';
import { commandCall, ScriptedWorker } from '../support/scripted-worker.ts';

const panel = usePanel({ settings: { limits: { confirmIdentityHoldMs: 100_000 } } });
const card = (page, text) => page.getByRole('article').filter({ hasText: text });
const armed = (scope) => expect.poll(() => button(scope, 'Approve').isEnabled()).toBe(true);

async function running(id) {
  const worker = await ScriptedWorker.create(panel.hub, id);
  worker.admit();
  return worker;
}

test('an approval docks without taking the focus, arms late, and is decided by keyboard', async () => {
  const worker = await running('docked');
  const page = await panel.open('#/s/docked');
  await expectFocused(messageBox(page));
  await page.evaluate(() => {
    const observer = new MutationObserver(() => {
      const approve = document.querySelector('.approval [data-variant=primary]');
      if (!approve) return;
      observer.disconnect();
      approve.click();
    });
    observer.observe(document.body, { childList: true, subtree: true });
  });
  const first = await worker.confirm(commandCall('echo \u202Egnp.exe', 'c1'));
  await card(page, '⟨U+202E⟩gnp.exe').getByText('Expires in').waitFor();
  const second = await worker.confirm(commandCall('rm -r build', 'c2'));
  await page.getByText('1 of 2').waitFor();
  expect(await page.title()).toBe('(2) docked · simplex-hub');
  await armed(page);
  await page.keyboard.type('add');
  await page.keyboard.press('Control+Enter');
  // In the composer these keys steer, and decide nothing.
  await waitingMessages(page).toEqual(['add']);
  await expectAccessible(page);
  expect(first.received).toEqual([]);

  await page.keyboard.press('Control+j');
  await page.keyboard.press('j');
  await expectFocused(card(page, 'rm -r build'));
  await armed(page);
  await page.keyboard.type('ya');
  await page.keyboard.press('Enter');
  await page.keyboard.press('r');
  await page.keyboard.type('keep the build directory');
  await page.keyboard.press('Enter');
  expect(await second.answer()).toMatchObject({ decision: 'denied', reason: 'keep the build directory' });

  await expectFocused(card(page, 'gnp.exe'));
  await armed(page);
  await page.keyboard.press('Control+Enter');
  expect((await first.answer()).decision).toBe('approved');
  await expectFocused(messageBox(page));
  await expect.poll(() => page.title()).toBe('add · simplex-hub');
});

test('the inbox holds every session’s approvals, and one from an unidentified worker cannot be decided yet', async () => {
  const known = await running('known');
  const stranger = await ScriptedWorker.create(panel.hub, 'stranger', { connect: false });
  const page = await panel.open('#/inbox');
  const first = await known.confirm(commandCall('make known'));
  await card(page, 'make known').getByRole('link', { name: 'known' }).waitFor();
  const held = await stranger.confirm(commandCall('make strange'));
  await card(page, 'make strange').getByText('Checking which worker asked').waitFor();
  await page.getByRole('link', { name: 'Approvals 2' }).waitFor();
  await armed(card(page, 'make known'));
  expect(await button(card(page, 'make strange'), 'Approve').isDisabled()).toBe(true);
  await expectAccessible(page);

  (await stranger.connect()).status('ready');
  await button(card(page, 'make strange'), 'Deny').click();
  expect((await held.answer()).decision).toBe('denied');
  first.socket.terminate();
  await page.getByText('Nothing is waiting for you').waitFor();
});

test('of two people deciding one approval, the second is told', async () => {
  const worker = await running('contested');
  const prompt = await worker.confirm();
  const page = await panel.openPage(panel.hub.url);
  // The other person's decision reaches the hub just ahead of this page's.
  await page.routeWebSocket(/trpc/, (socket) => {
    const server = socket.connectToServer();
    socket.onMessage(async (message) => {
      if (message.includes('approval.decide')) {
        await panel.hub.api.approval.decide.mutate({
          id: (await panel.hub.approval('contested')).id,
          decision: 'denied',
        });
      }
      server.send(message);
    });
  });
  await page.goto(panelUrl(panel.hub, '#/s/contested'));
  await button(page, 'Approve').click();
  await page.getByText('Could not decide: ').waitFor();
  expect((await prompt.answer()).decision).toBe('denied');
});

test('a reason stays with its call, and the rest of it decides nothing when that approval goes away', async () => {
  const worker = await running('interrupted');
  const page = await panel.open('#/s/interrupted');
  const reason = page.getByRole('textbox', { name: 'Reason for denying' });
  const first = await worker.confirm(commandCall('make one', 'c1'));
  await button(page, 'Add reason').click();
  await page.keyboard.type('not this');
  const second = await worker.confirm(commandCall('make two', 'c2'));
  await page.getByText('1 of 2').waitFor();

  first.socket.terminate();
  await card(page, 'make two').waitFor();
  await armed(page);
  await page.keyboard.type(' bad idea');
  expect([await reason.count(), await messageBox(page).inputValue()]).toEqual([0, '']);
  await button(page, 'Approve').click();
  expect((await second.answer()).decision).toBe('approved');

  await messageBox(page).focus();
  const again = await worker.confirm(commandCall('make one', 'c1'));
  await expect.poll(() => reason.inputValue()).toBe('not this');
  await expectFocused(messageBox(page));
  await page.getByRole('link', { name: /^Approvals/ }).click();
  await page.getByRole('heading', { name: 'Approvals', exact: true }).waitFor();
  await button(card(page, 'make one'), 'Deny').click();
  expect(await again.answer()).toMatchObject({ decision: 'denied', reason: 'not this' });
});

test('a long draft and a long call leave some of the conversation in view on a phone', async () => {
  const worker = await running('crowded');
  const page = await panel.open('#/s/crowded', { viewport: PHONE });
  await messageBox(page).fill('line\n'.repeat(30));
  const prompt = await worker.confirm(commandCall('echo line\n'.repeat(50)));
  await button(page, 'Approve').waitFor();
  expect((await page.getByRole('log').boundingBox()).height).toBeGreaterThan(100);
  await button(page, 'Deny').click();
  await prompt.answer();
});

test('desktop notifications come only after opting in, without the arguments, and lead to the session', async () => {
  const worker = await running('notifying');
  const page = await panel.open('#/inbox', { permissions: ['notifications'] });
  await page.evaluate(() => {
    window.shown = [];
    document.hasFocus = () => false;
    window.Notification = class extends Notification {
      constructor(...args) {
        super(...args);
        window.shown.push(this);
      }
    };
  });
  await worker.confirm(commandCall('echo before'));
  await card(page, 'echo before').waitFor();
  await page.getByRole('link', { name: 'Notifications' }).click();
  const loaded = page.waitForEvent('requestfinished', (request) => request.url().includes('in-tab-notifications'));
  await page.getByRole('checkbox', { name: 'Announce approvals from an open tab' }).click();
  await loaded;
  await page.goBack();
  await card(page, 'echo before').waitFor();
  await worker.confirm(commandCall('echo secret'));
  await card(page, 'echo secret').waitFor();
  expect(await page.evaluate(() => window.shown.map(({ title, body }) => [title, body]))).toEqual([
    ['notifying needs you', 'Approve run_command?'],
  ]);
  await page.evaluate(() => window.shown[0].dispatchEvent(new Event('click')));
  await page.getByRole('heading', { name: 'notifying', exact: true }).waitFor();
});

test('a toast shows even when the code for popups cannot be fetched', async () => {
  const worker = await running('unfetched');
  const page = await panel.open('#/s/unfetched', { allowErrors: [/ERR_FAILED/] });
  await page.route(/popups-.*\.js/, (route) => route.abort());
  await worker.confirm();
  await button(page, 'Add reason').click();
  await page.keyboard.type('no');
  await page.keyboard.press('Control+Enter');
  const shown = page.getByRole('alert').filter({ hasText: 'Enter denies with this reason' });
  await button(shown, 'Dismiss').click();
  await shown.waitFor({ state: 'detached' });
});
