import { type Browser, chromium } from 'playwright-core';
import { type Comparison, interleave, median, scratchDirectory } from './measure.ts';
import { seedDataDirectory } from './seed.ts';
import { startHubProcess, TOKEN } from './servers.ts';

const LENGTHS = { long: 100_000, short: 100 };

/** From navigation, in a fresh profile, to the first frame that holds the session's last answer. */
async function open(browser: Browser, port: number, id: keyof typeof LENGTHS): Promise<number> {
  await using context = await browser.newContext({ viewport: { width: 1440, height: 900 } });
  const page = await context.newPage();
  await page.goto(`http://127.0.0.1:${port}/?token=${TOKEN}#/s/${id}`, { waitUntil: 'commit' });
  const lastAnswer = `module${LENGTHS[id] / 10 - 1} pass`;
  const shownAt = await page.waitForFunction(
    (text) => document.body?.textContent.includes(text) && performance.now(),
    lastAnswer,
  );
  return Number(await shownAt.jsonValue());
}

export async function opening(): Promise<Comparison[]> {
  using dataDir = scratchDirectory();
  seedDataDirectory(dataDir.path, LENGTHS);
  await using hub = await startHubProcess(dataDir.path);
  await using browser = await chromium.launch({
    executablePath: Bun.which('chromium') ?? 'chromium',
    args: ['--disable-background-networking', '--disable-component-update', '--disable-sync'],
  });
  const { long, short } = await interleave(9, {
    long: () => open(browser, hub.port, 'long'),
    short: () => open(browser, hub.port, 'short'),
  });
  return [
    {
      name: 'Opening a 100,000-entry session in Chromium',
      unit: 'ms',
      ours: median(long),
      theirs: median(short),
      against: '100 entries',
      atMost: 1.5,
      floor: 1.25,
    },
  ];
}
