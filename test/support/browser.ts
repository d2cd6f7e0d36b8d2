import { AxeBuilder } from '@axe-core/playwright';
import { chromium } from 'playwright-core';
import { afterAll, expect, onTestFinished } from 'vitest';
import { disposedUrls, until } from './hub.ts';
import { addLag } from './lag.ts';
import { needs } from './needs.ts';

export const DESKTOP = { width: 1440, height: 900 };
export const PHONE = { width: 390, height: 844 };

export function launchChromium(extraArgs = []) {
  needs('chromium');
  return chromium.launch({
    executablePath: Bun.which('chromium'),
    env: process.env,
    args: ['--disable-background-networking', '--disable-component-update', '--disable-sync', ...extraArgs],
  });
}

/** Which script is on its way when a hub dies is chance, so that one is asked of the next hub. */
function fetchAssetsAgain(context) {
  let isClosed = false;
  context.on('close', () => {
    isClosed = true;
  });
  return context.route(/\/assets\//, async (route) => {
    const response = await until(() => isClosed || route.fetch().catch(() => null));
    // The page may have gone meanwhile.
    if (!isClosed) await route.fulfill({ response }).catch(() => {});
  });
}

/**
 * Call once at the top of a test file: its tests share one Chromium. The result opens a URL in a fresh profile and
 * fails the current test on a console error or a request to another origin. `allowErrors` lists patterns of console
 * errors that the test provokes, and `hubRestarts` is for a page that outlives its hub. Other options go to Playwright's
 * `newContext`.
 */
export function useBrowser() {
  let browser = null;
  afterAll(async () => (await browser)?.close());

  return async function openPage(url, { allowErrors = [], hubRestarts = false, ...options } = {}) {
    browser ??= launchChromium();
    const context = await (await browser).newContext({ viewport: DESKTOP, reducedMotion: 'reduce', ...options });
    context.setDefaultTimeout(30_000);
    if (hubRestarts) await fetchAssetsAgain(context);
    await addLag(context);
    const problems = [];
    const report = (text) => allowErrors.some((pattern) => pattern.test(text)) || problems.push(text);
    const isOver = () => disposedUrls.has(`${new URL(url).origin}/`);
    context.on('console', (message) => message.type() === 'error' && !isOver() && report(message.text()));
    context.on('weberror', (failure) => isOver() || report(failure.error().stack));
    await context.route(
      (target) => target.origin !== new URL(url).origin,
      (route) => {
        problems.push(`outside request: ${route.request().url()}`);
        return route.abort();
      },
    );
    onTestFinished(async () => {
      const seen = [...problems];
      await context.close();
      expect(seen).toEqual([]);
    });
    const page = await context.newPage();
    await page.goto(url);
    return page;
  };
}

/** Runs axe on the page as it stands, in the light and the dark theme. */
export async function expectAccessible(page) {
  for (const colorScheme of ['dark', 'light']) {
    await page.emulateMedia({ colorScheme });
    const axe = new AxeBuilder({ page }).setLegacyMode();
    // Only colours differ between the themes, so the other rules run once.
    if (colorScheme === 'dark') axe.withRules(['color-contrast', 'link-in-text-block']);
    const { violations } = await axe.analyze();
    const found = violations.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${colorScheme} ${id}: ${node.html.slice(0, 200)} ${node.failureSummary}`),
    );
    expect(found).toEqual([]);
  }
}
