import jsQR from 'jsqr';
import { expect, onTestFinished, test } from 'vitest';
import { newHolder } from '../access/support.ts';
import { beginRun, startReceiver, subscriptionAt } from '../notify/support.ts';
import { expectAccessible, PHONE, useBrowser } from '../support/browser.ts';
import { startHub, until } from '../support/hub.ts';
import { button, expectFocused, panelUrl, pick } from '../support/panel.ts';
import { commandCall, ScriptedWorker } from '../support/scripted-worker.ts';

const openPage = useBrowser();

/** It outlasts the test's pages, which would otherwise report its going. */
async function ownHub(options = {}) {
  const hub = await startHub(options);
  onTestFinished(() => hub[Symbol.asyncDispose]());
  return hub;
}

async function scan(image) {
  const { size, pixels } = await image.evaluate(async (svg) => {
    const picture = new Image();
    picture.src = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(svg))}`;
    await picture.decode();
    const canvas = new OffscreenCanvas(200, 200).getContext('2d');
    canvas.drawImage(picture, 0, 0, 200, 200);
    return {
      size: 200,
      pixels: canvas
        .getImageData(0, 0, 200, 200)
        .data.filter((_, at) => at % 4 === 0)
        .join(),
    };
  });
  const rgba = pixels.split(',').flatMap((grey) => [+grey, +grey, +grey, 255]);
  return jsQR(new Uint8ClampedArray(rgba), size, size).data;
}

/**
 * Chromium would subscribe at Google's push service. Here it is handed a subscription at the test's own, and each
 * message, once decrypted, goes to the real service worker over the DevTools protocol.
 */
async function openPhone(hub, link, subscription) {
  const page = await openPage(`${hub.url}healthz`, {
    ...{ viewport: PHONE, hasTouch: true, isMobile: true, permissions: ['notifications'] },
    allowErrors: [/status of 40[14]/],
  });
  const context = page.context();
  await context.addInitScript((json) => {
    const made = { endpoint: json.endpoint, toJSON: () => json, unsubscribe: async () => true };
    Object.assign(PushManager.prototype, { subscribe: async () => made, getSubscription: async () => made });
  }, subscription.json);
  const devTools = await context.newCDPSession(page);
  let registrationId;
  devTools.on('ServiceWorker.workerRegistrationUpdated', ({ registrations }) => {
    registrationId ??= registrations[0]?.registrationId;
  });
  await devTools.send('ServiceWorker.enable');
  const inWorker = (run, given) => context.serviceWorkers()[0].evaluate(run, given);
  const phone = {
    async open(url) {
      phone.page = await context.newPage();
      await phone.page.goto(url);
      return phone.page;
    },
    /** Chromium can lose a notification that is listed while it is being shown, so this waits for the handler. */
    async receive() {
      const data = JSON.stringify(await subscription.next(hub));
      await inWorker(() => {
        self.handled = new Promise((resolve) => {
          PushEvent.prototype.waitUntil = function (work) {
            ExtendableEvent.prototype.waitUntil.call(this, work);
            resolve(work);
          };
        });
      });
      await devTools.send('ServiceWorker.deliverPushMessage', {
        origin: new URL(hub.url).origin,
        registrationId,
        data,
      });
      await inWorker(() => self.handled);
    },
    shown: () =>
      inWorker(async () =>
        (await self.registration.getNotifications()).map(({ title, body, actions }) =>
          [title, body, ...actions.map((action) => action.title)].join(' | '),
        ),
      ),
    /** Only a real tap may open or focus a window, so this gives the address that would have been opened. */
    tap: (action) =>
      inWorker(async (pressed) => {
        const [opened, work] = [[], []];
        self.clients.openWindow = async (url) => opened.push(url);
        self.WindowClient.prototype.focus = async () => {};
        const [notification] = await self.registration.getNotifications();
        const event = new NotificationEvent('notificationclick', { notification, action: pressed });
        self.dispatchEvent(Object.assign(event, { waitUntil: (promise) => work.push(promise) }));
        await Promise.all(work);
        return opened[0];
      }, action),
  };
  await phone.open(link);
  return phone;
}

test('a phone pairs, gets pushes with the page closed, approves, and is locked out on revocation', async () => {
  const service = startReceiver();
  const hub = await ownHub({
    settings: { publicUrl: 'https://hub.example', panel: { pushOrigins: [service.origin] } },
  });
  const worker = await ScriptedWorker.create(hub, 'task');
  await beginRun(hub, worker);
  const desk = await openPage(panelUrl(hub, '#/rules'));
  await pick(desk, 'Settings', 'Phones and tokens');
  await button(desk, 'Pair a phone').click();
  await button(desk, 'Show the code').click();
  const link = (await scan(desk.getByRole('img', { name: 'QR code' }))).replace('https://hub.example/', hub.url);
  await expectAccessible(desk);

  const phone = await openPhone(hub, link, subscriptionAt(service));
  await desk.getByText('Phone is paired.').waitFor();
  await button(desk, 'Done').click();
  await button(phone.page, 'Turn on push').tap();
  await phone.page.getByRole('checkbox', { name: 'Include calls' }).tap();
  await until(async () => (await hub.api.push.list.query())[0]?.details);
  expect(phone.page.url()).toBe(`${hub.url}#/notifications`);
  await expectAccessible(phone.page);
  const devTools = await phone.page.context().newCDPSession(phone.page);
  const { installabilityErrors } = await devTools.send('Page.getInstallabilityErrors');
  expect(installabilityErrors.map(({ errorId }) => errorId).filter((id) => id !== 'in-incognito')).toEqual([]);
  await phone.page.close();

  async function ask(command, shown) {
    const prompt = await worker.confirm(commandCall(command));
    await phone.receive();
    await expect.poll(phone.shown).toEqual([`Needs you: Fix the build | ${shown}`]);
    return prompt;
  }
  for (const decision of ['approved', 'denied']) {
    const prompt = await ask('make', 'Run with full access: make | Deny | Approve');
    await phone.tap(decision);
    expect(await prompt.answer()).toMatchObject({ decision });
    await phone.receive();
    await expect.poll(phone.shown).toEqual([]);
  }
  const atDesk = await ask('make', 'Run with full access: make | Deny | Approve');
  await hub.api.approval.decide.mutate({ id: (await hub.approval('task')).id, decision: 'denied' });
  await atDesk.answer();
  await phone.receive();
  await expect.poll(phone.shown).toEqual([]);

  const older = await worker.confirm(commandCall('older'));
  await phone.receive();
  await expect.poll(phone.shown).toHaveLength(1);
  await phone.tap('');
  const long = await ask('make\nmake check', 'The agent wants to run a command.\nRun make make check | Deny');
  const page = await phone.open(await phone.tap(''));
  await page.getByText('make check').waitFor();
  expect(await page.getByRole('article').count()).toBe(1);
  await expectAccessible(page);
  await button(page, 'Approve').tap();
  expect(await long.answer()).toMatchObject({ decision: 'approved' });
  await page.getByText('That one is no longer waiting').waitFor();
  await phone.receive();
  const { records } = await hub.api.approval.audit.query({ decision: 'approved' });
  expect(records.map(({ decidedBy }) => decidedBy.actor.name)).toEqual(['Phone', 'Phone']);

  await ask('next', 'Run with full access: next | Deny | Approve');
  await phone.tap('');
  await page.getByRole('article').getByText('next', { exact: true }).waitFor();
  await ask('last', 'Run with full access: last | Deny | Approve');
  await button(desk, 'Revoke Phone').click();
  await button(desk, 'Revoke').click();
  await page.getByText('It may have been revoked').waitFor();
  await expect.poll(phone.shown).toEqual([]);
  await expect.poll(() => page.evaluate(() => JSON.stringify(localStorage))).not.toMatch(/sxh_|:device/);
  expect([await hub.api.push.list.query(), older.received]).toEqual([[], []]);
});

test('an admin makes a token and a webhook by keyboard, and is told why no phone can be paired', async () => {
  const hub = await ownHub();
  const receiver = startReceiver();
  const page = await openPage(panelUrl(hub, '#/access'));
  await button(page, 'Pair a phone').press('Enter');
  await page.getByText('no address that a phone can reach').waitFor();
  await page.keyboard.press('Escape');

  await button(page, 'New token').press('Enter');
  await expectFocused(page.getByLabel('Name'));
  await page.keyboard.type('Nightly');
  await page.getByLabel('Expires').selectOption('In 7 days');
  await page.getByRole('checkbox', { name: 'Send' }).press('Space');
  await page.getByLabel('Folder for new tasks').fill(hub.dataDir);
  await expectAccessible(page);
  await page.keyboard.press('Enter');
  const secret = page.getByRole('textbox', { name: 'Token' });
  await expectFocused(secret);
  expect(await secret.inputValue()).toMatch(/^sxh_/);
  await page.keyboard.press('Escape');
  await page.getByRole('list', { name: 'Tokens' }).getByText('Never used').waitFor();
  await expectAccessible(page);
  const made = { name: 'Nightly', scope: ['send'], repositories: [hub.dataDir], expiresAt: expect.any(Number) };
  expect(await hub.api.token.list.query()).toMatchObject([made]);

  await pick(page, 'Settings', 'Notifications');
  await button(page, 'New webhook').press('Enter');
  await page.getByLabel('Address').fill(`${receiver.origin}/hok`);
  await page.getByLabel('Name').fill('Team');
  await page.keyboard.press('Enter');
  expect(await page.getByRole('textbox', { name: 'Signing secret' }).inputValue()).toMatch(/^whsec_/);
  await button(page, 'Done').press('Enter');
  await button(page, 'Change Team').press('Enter');
  await page.getByLabel('Address').fill(`${receiver.origin}/hook`);
  await page.keyboard.press('Enter');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await button(page, 'Test Team').press('Enter');
  await page.getByText('Last delivered').waitFor();
  const { url, body } = await receiver.next();
  expect([url.pathname, JSON.parse(body).type]).toEqual(['/hook', 'test']);
  await expectAccessible(page);
});

test('a page that shows a session keeps its news back until it shows something else', async () => {
  const hub = await ownHub();
  const receiver = startReceiver();
  await hub.api.webhook.create.mutate({ url: `${receiver.origin}/topic`, format: 'ntfy' });
  const worker = await ScriptedWorker.create(hub, 'task');
  await beginRun(hub, worker);
  const { token } = await newHolder(hub, 'approve');
  const page = await openPage(`${hub.url}?token=${token}#/s/task`);
  await page.getByRole('log').getByText('Fix the build').waitFor();
  await worker.confirm();
  await button(page, 'Approve').waitFor();
  await (await ScriptedWorker.create(hub, 'other')).confirm();
  expect(JSON.parse((await receiver.next()).body).title).toBe('Needs you: other');
  await page.getByRole('link', { name: 'Rules' }).click();
  expect(JSON.parse((await receiver.next()).body).title).toBe('Needs you: Fix the build');
});
