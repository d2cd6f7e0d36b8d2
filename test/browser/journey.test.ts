import { describe, expect, test } from 'vitest';
import { repository } from '../checkouts/support.ts';
import { DESKTOP, expectAccessible, PHONE, useBrowser } from '../support/browser.ts';
import { startHub } from '../support/hub.ts';
import { button, expectState, HUB_AWAY, panelUrl } from '../support/panel.ts';
import { command, startProvider } from '../worker/support/provider.ts';
import { openChanges, pane } from './changes-support.ts';
import { approve, chip, input, stage, startBox, taskField, taskRow } from './start-support.ts';
import { conversation } from './transcript-script.ts';

const openPage = useBrowser();
const write = (word) => command(`echo ${word} > greeting.txt`);

/** A hub with nothing in it, started in the repository, whose one provider has no key yet. */
async function arrive(repo, provider, options) {
  const endpoint = { base_url: provider.url, auth: { scheme: 'bearer', api_key: '${ACME_KEY}' } };
  const providerProfiles = { acme: { plugin: 'chat-completions', model: 'acme-1', endpoint } };
  const hub = await startHub({ mock: false, cwd: repo.path, settings: { providerProfiles }, env: NO_KEYS });
  const page = await openPage(panelUrl(hub), { ...options, allowErrors: HUB_AWAY });
  await page.getByLabel('Provider').selectOption('acme');
  return { hub, page, [Symbol.asyncDispose]: () => hub[Symbol.asyncDispose]() };
}

const NO_KEYS = Object.fromEntries(
  Object.keys(process.env).flatMap((name) => (name.endsWith('_KEY') ? [[name, '']] : [])),
);

async function land(page) {
  await button(page, 'Land…').last().click();
  await button(page, 'Land').click();
}

async function expectNoSidewaysScroll(page) {
  const widths = await page.evaluate(() =>
    [document.documentElement, ...document.querySelectorAll('.page-scroll')].map(
      (each) => each.scrollWidth - each.clientWidth,
    ),
  );
  expect(Math.max(...widths)).toBe(0);
}

describe.each([
  ['a desktop', { viewport: DESKTOP }],
  ['a phone', { viewport: PHONE, hasTouch: true, isMobile: true }],
])('from an empty data directory to a landed change, on %s', (_, options) => {
  const start = (page) => (options.isMobile ? button(page, 'Start').click() : taskField(page).press('Enter'));
  const goHome = (page) => page.getByRole('link', { name: options.isMobile ? 'Back' : 'Overview' }).click();

  test('straight', async () => {
    const repo = repository();
    const provider = await startProvider([write('Hello'), 'The greeting is there.'], { key: 'sk-right' });
    await using visit = await arrive(repo, provider, options);
    const { page } = visit;
    await chip(page, 'Checkout: main').waitFor();
    await input(startBox(page), 'API key').fill('sk-right');
    await taskField(page).fill('Add a greeting');
    await expectAccessible(page);
    await expectNoSidewaysScroll(page);
    await start(page);
    await expectState(page, 'Needs you');

    await goHome(page);
    await approve(page);
    await stage(page, 'Ready to review').getByText('The greeting is there.').waitFor();
    await taskRow(page, 'Add a greeting').getByText('+1').waitFor();
    expect(repo.has('greeting.txt')).toBe(false);
    await taskRow(page, 'Add a greeting').getByRole('link').click();
    if (options.isMobile) await openChanges(page);
    await land(page);
    await pane(page).getByText('Landed on main as').waitFor();
    expect([repo.read('greeting.txt'), repo.git('log', '-1', '--format=%s')]).toEqual(['Hello\n', 'Add a greeting']);
    if (options.isMobile) await button(page, 'Close changes').click();
    await goHome(page);
    await stage(page, 'Done').getByText('Landed on main').waitFor();
  });

  test('with a wrong key, a wrong model and a failed check on the way', async () => {
    const repo = repository({ '.simplex/project.jsonc': '{"check": "grep Hello greeting.txt"}' });
    const provider = await startProvider([], { key: 'sk-right', models: [{ id: 'acme-1' }] });
    await using visit = await arrive(repo, provider, options);
    const { page } = visit;
    const refused = (text) => startBox(page).getByRole('alert').getByText(text).waitFor();

    // Mistyped, each is refused in the box.
    await taskField(page).fill('Add a greeting');
    await input(startBox(page), 'API key').fill('sk-wrong');
    await start(page);
    await refused('The key does not work');
    await input(startBox(page), 'API key').and(page.locator(':focus')).waitFor();
    await input(startBox(page), 'API key').fill('sk-right');
    await input(startBox(page), 'Model').fill('acme-l');
    await start(page);
    await refused('The model does not work');
    await input(startBox(page), 'Model').and(page.locator(':focus')).waitFor();
    await input(startBox(page), 'Model').fill('acme-1');

    // Later the key is revoked and the model retired, and each is mended under its error.
    provider.script.push(() => {
      Object.assign(provider, { key: 'sk-new', models: [{ id: 'acme-2' }] });
      return write('Helo');
    });
    await start(page);
    await approve(page);
    await button(conversation(page), 'Replace the key…').click();
    await input(page.getByRole('dialog'), 'API key').fill('sk-new');
    await expectAccessible(page);
    await button(page, 'Save and retry').click();
    await button(conversation(page), 'Choose another model…').waitFor();
    await conversation(page)
      .getByText(/acme-1/)
      .last()
      .waitFor();
    await expectAccessible(page);
    await goHome(page);
    // A model that is typed before the providers arrive is kept.
    const typed = Promise.withResolvers();
    await page.routeWebSocket(/trpc/, (socket) => {
      const server = socket.connectToServer();
      socket.onMessage(async (message) => {
        if (message.includes('config.providers')) await typed.promise;
        server.send(message);
      });
    });
    await page.reload();
    await button(stage(page, 'Needs you'), 'Choose another model…').click();
    await input(page.getByRole('dialog'), 'Model').fill('acme-2');
    typed.resolve();
    provider.script.push('Written.', write('Hello'), 'Mended.');
    await button(page, 'Save and retry').click();
    await stage(page, 'Ready to review').getByText('Written.').waitFor();
    await expectNoSidewaysScroll(page);

    await taskRow(page, 'Add a greeting').getByRole('link').click();
    if (options.isMobile) await openChanges(page);
    await land(page);
    if (options.isMobile) await button(page, 'Show it').click();
    await approve(page);
    if (options.isMobile) await openChanges(page);
    await button(page, 'Hand it to the agent').click();
    expect(repo.has('greeting.txt')).toBe(false);
    if (options.isMobile) await button(page, 'Close changes').click();
    await approve(page);
    await conversation(page).getByText('Mended.').waitFor();
    await expectState(page, 'Ready');
    if (options.isMobile) await openChanges(page);
    await land(page);
    await pane(page).getByText('Landed on main as').waitFor();
    expect(repo.read('greeting.txt')).toBe('Hello\n');
  });
});
