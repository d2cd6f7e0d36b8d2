import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { expectAccessible, PHONE } from '../support/browser.ts';
import { startHub } from '../support/hub.ts';
import { ACROSS_RESTARTS, button, expectState, messageBox, panelUrl, pick, send, usePanel } from '../support/panel.ts';
import { startProxy } from '../support/proxy.ts';
import { commandCall, ScriptedWorker } from '../support/scripted-worker.ts';
import { tempDir } from '../support/temp.ts';
import { startProvider } from '../worker/support/provider.ts';

const panel = usePanel();
const transcript = (page) => page.locator('.conversation');

test('a first visit leads to an approved command, its real output and an answer, all whole after a hub restart', async () => {
  const workspace = tempDir('Mon café ');
  await using hub = await startHub({ settings: { mock: { toolCommand: 'touch ran && expr 6000 + 543' } } });
  const page = await panel.openPage(panelUrl(hub), ACROSS_RESTARTS);
  await page.getByLabel('What should be done?').waitFor();
  expect(page.url()).toBe(hub.url);
  await expectAccessible(page);

  await button(page, 'New session').click();
  await page.getByLabel('Workspace').fill(join(workspace, 'missing'));
  await page.getByLabel('Name').fill('first');
  await button(page, 'Create').click();
  await page.getByRole('alert').getByText('missing').waitFor();
  expect(await hub.api.session.list.query()).toEqual([]);
  await expectAccessible(page);
  await page.getByLabel('Workspace').fill(workspace);
  await button(page, 'Create').click();

  await send(page, 'Try it and be denied');
  await button(page, 'Deny').click();
  await expectState(page, 'Ready');
  await send(page, 'Try it and be cancelled');
  await expectState(page, 'Needs you');
  await button(page, 'Cancel run').click();
  await expectState(page, 'Ready');
  expect(existsSync(join(workspace, 'ran'))).toBe(false);

  await send(page, 'Now do it');
  await page.getByRole('article').getByText('touch ran && expr 6000 + 543').waitFor();
  await button(page, 'Approve').click();
  await transcript(page).getByText('6543').first().waitFor();
  await expectState(page, 'Ready');
  expect(existsSync(join(workspace, 'ran'))).toBe(true);

  await messageBox(page).fill('A draft');
  await hub.kill();
  await page.getByText('Reconnecting to the hub.').waitFor();
  expect(await button(page, 'Send').isDisabled()).toBe(true);
  await hub.start();
  await page.getByText('Reconnecting to the hub.').waitFor({ state: 'detached' });
  await page.reload();
  await expectState(page, 'Ready');
  for (const text of ['Try it and be denied', 'Now do it', '6543'])
    await transcript(page).getByText(text).first().waitFor();
  expect(await messageBox(page).inputValue()).toBe('A draft');
});

test('without a valid token the panel asks for one, takes a pasted address, and forgets it on sign-out', async () => {
  const page = await panel.openPage(`${panel.hub.url}#/inbox`);
  await page.getByLabel('Token').fill('wrong');
  await page.keyboard.press('Enter');
  await page.getByRole('alert').getByText('refused that token').waitFor();
  await expectAccessible(page);

  await page.getByLabel('Token').fill(` ${panelUrl(panel.hub)} `);
  await button(page, 'Sign in').click();
  await page.getByText('Nothing is waiting for you').waitFor();
  expect(await page.context().cookies()).toEqual([]);
  await page.reload();
  await pick(page, 'Settings', 'Sign out');
  await page.reload();
  await page.getByLabel('Token').waitFor();
  expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain(panel.hub.token);
});

test('a hub in open mode needs no sign-in, and a missing key is entered once and never shown again', async () => {
  const local = {
    plugin: 'openai',
    model: 'm',
    endpoint: { base_url: (await startProvider()).url, auth: { scheme: 'bearer', api_key: '${LOCAL_KEY}' } },
  };
  await using hub = await startHub({ settings: { panel: { token: '' }, providerProfiles: { local } } });
  const page = await panel.openPage(hub.url);
  await button(page, 'New session').click();
  await page.getByLabel('Workspace').fill('');
  await page.getByLabel('Provider').selectOption('local');
  await page.getByLabel('API key').fill(' sk-entered-here ');
  await button(page, 'Create').click();
  await expectState(page, 'Ready');

  const { process } = await hub.session('session');
  expect(readFileSync(`/proc/${process.pid}/environ`, 'utf8').split('\0')).toContain('LOCAL_KEY=sk-entered-here');
  expect(statSync(join(hub.dataDir, 'keys.json')).mode & 0o777).toBe(0o600);
  await button(page, 'New session').click();
  await page.getByText('The hub has a key in LOCAL_KEY').waitFor();
  await button(page, 'Cancel').click();
  await pick(page, 'Settings', 'Set a provider key…');
  await page.getByLabel('Variable').fill('LOCAL_KEY');
  await page.getByLabel('API key').fill('sk-entered-again');
  await button(page, 'Store key').click();
  await page.getByText('LOCAL_KEY is stored').waitFor();
  expect(readFileSync(join(hub.dataDir, 'keys.json'), 'utf8')).toContain('sk-entered-again');
  const known = [await hub.api.config.providers.query(), await hub.api.session.list.query()];
  expect(JSON.stringify(known) + (await page.evaluate(() => JSON.stringify(localStorage)))).not.toContain('sk-entered');
});

test.each([
  ['a conversation', 'weighed', '#/s/weighed'],
  ['the home page', 'listed', '#/'],
])('opening %s loads at most 120 KB of gzipped JavaScript', async (_, id, hash) => {
  const worker = await ScriptedWorker.create(panel.hub, id);
  worker.admit();
  worker.respond('An answer in **Markdown**.');
  await worker.confirm();
  const page = await panel.open(hash);
  await page.locator('.main .markdown, .task-line').getByText('An answer in Markdown.').first().waitFor();
  await button(page, 'Approve').first().waitFor();
  const loaded = await page.evaluate(() => performance.getEntriesByType('resource').map(({ name }) => name));
  const scripts = loaded.filter((url) => url.endsWith('.js'));
  const sizes = await Promise.all(scripts.map(async (url) => gzipSync(await (await fetch(url)).bytes()).length));
  expect(scripts).not.toEqual([]);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThanOrEqual(120_000);
});

test('behind a sub-path, sessions and approvals after cuts at random points match a fresh load', async () => {
  const { hub } = panel;
  const proxy = await startProxy(hub);
  const worker = await ScriptedWorker.create(hub, 'cut');
  const page = await panel.openPage(panelUrl(proxy, '#/inbox'), ACROSS_RESTARTS);
  await page.getByRole('heading', { name: 'Approvals', exact: true }).waitFor();
  worker.admit();

  for (const [step, cuts] of (await fc.sample(fc.boolean(), { seed: 7, numRuns: 12 })).entries()) {
    await hub.api.session.create.mutate({ id: `cut-${step}` });
    await worker.confirm(commandCall(`echo ${step}`, `c${step}`));
    if (cuts) proxy.cut();
    if (step % 3 === 2) {
      await hub.api.session.delete.mutate({ id: `cut-${step - 1}` });
      await hub.api.approval.decide.mutate({ id: (await hub.approval('cut')).id, decision: 'denied' });
      await page.getByRole('link', { name: new RegExp(`^cut-${step} `) }).waitFor();
    }
  }

  const view = async (each) => [
    await each.locator('.session-rows').innerText(),
    await each.locator('.approval-body').allInnerTexts(),
    await each.title(),
  ];
  const fresh = await panel.open('#/inbox');
  await fresh.getByText('echo 11').waitFor();
  await expect.poll(() => view(page)).toEqual(await view(fresh));
  expect(proxy.strayPaths).toEqual([]);
});

test('the theme follows the system until one is chosen, and reduced motion stops every animation', async () => {
  (await ScriptedWorker.create(panel.hub, 'spinning')).admit();
  const page = await panel.open('#/s/spinning', { colorScheme: 'dark', reducedMotion: 'no-preference' });
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const animations = () => page.evaluate(() => document.getAnimations().length);
  await expectState(page, 'Working');
  const dark = await background();
  expect(await animations()).toBeGreaterThan(0);
  await page.emulateMedia({ reducedMotion: 'reduce' });
  await expect.poll(animations).toBe(0);

  await pick(page, 'Settings', 'Light', 'menuitemradio');
  await page.reload();
  await expectState(page, 'Working');
  expect(await background()).toBe('rgb(255, 255, 255)');
  await pick(page, 'Settings', 'System', 'menuitemradio');
  expect(await background()).toBe(dark);
  expect(dark).not.toBe('rgb(255, 255, 255)');
});

test('on a phone each region is a screen of its own, and nothing scrolls sideways', async () => {
  const id = `phone-${'long-'.repeat(20)}name`;
  const worker = await ScriptedWorker.create(panel.hub, id);
  worker.admit();
  const prompt = await worker.confirm(commandCall(`echo ${'x'.repeat(4000)}`));
  const page = await panel.open('', { viewport: PHONE, hasTouch: true, isMobile: true });
  async function expectFitting() {
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.width);
    await expectAccessible(page);
  }

  const row = page.getByRole('link', { name: id });
  await row.waitFor();
  await expectFitting();
  await row.tap();
  await page.getByText('More below').waitFor();
  expect(await row.count()).toBe(0);
  await expectFitting();
  await button(page, 'Approve').tap();
  expect((await prompt.answer()).decision).toBe('approved');

  await messageBox(page).fill('one');
  await page.keyboard.press('Enter');
  expect(await messageBox(page).inputValue()).toBe('one\n');
  expect(await messageBox(page).evaluate((box) => getComputedStyle(box).fontSize)).toBe('16px');
  await button(page, 'Inspector').tap();
  await page.getByRole('heading', { name: 'Identity', exact: true }).waitFor();
  await expectFitting();
  await button(page, 'Close inspector').tap();
  await page.getByRole('link', { name: 'Back' }).tap();
  await row.waitFor();
});
