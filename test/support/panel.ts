import { afterAll, beforeAll, expect } from 'vitest';
import { useBrowser } from './browser.ts';
import { startHub } from './hub.ts';
import { needs } from './needs.ts';

/** What Chromium logs while the hub is away. */
export const HUB_AWAY = [/WebSocket connection to .* failed/, /ERR_CONNECTION_REFUSED/];
/** The options of a page that stays open while its hub is stopped and started. */
export const ACROSS_RESTARTS = { allowErrors: HUB_AWAY, hubRestarts: true };

export function panelUrl(hub, hash = '') {
  return `${hub.url}?token=${hub.token}${hash}`;
}

/** Call once at the top of a test file: one hub and one Chromium for its tests. `open` gives a signed-in page. */
export function usePanel(hubOptions = {}) {
  needs('chromium');
  const openPage = useBrowser();
  const shared = {
    hub: undefined,
    openPage,
    open: (hash, options) => openPage(panelUrl(shared.hub, hash), options),
  };
  beforeAll(async () => {
    shared.hub = await startHub(hubOptions);
  });
  afterAll(() => shared.hub?.[Symbol.asyncDispose]());
  return shared;
}

/** A second tab of the same browser profile, at the same place. */
export async function duplicateTab(page) {
  const tab = await page.context().newPage();
  await tab.goto(page.url());
  return tab;
}

export const button = (scope, name) => scope.getByRole('button', { name, exact: true });
export const messageBox = (page) => page.getByRole('textbox', { name: 'Message', exact: true });

export async function pick(page, menu, item, role = 'menuitem') {
  await button(page, menu).click();
  await page.getByRole(role, { name: item, exact: true }).click();
}

export async function send(page, text) {
  await messageBox(page).fill(text);
  await button(page, 'Send').click();
}

export const waitingMessages = (page) => expect.poll(() => page.locator('.waiting-text').allTextContents());

export function expectState(page, state) {
  return expect.poll(() => page.getByRole('status', { name: 'Session state' }).textContent()).toBe(state);
}

export function expectFocused(locator) {
  return expect.poll(() => locator.evaluate((element) => element === document.activeElement)).toBe(true);
}
