import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { expectAccessible, PHONE, useBrowser } from '../support/browser.ts';
import { startHub } from '../support/hub.ts';
import { commandCall, ScriptedWorker, textContent } from '../support/scripted-worker.ts';

const openPage = useBrowser();
let hub;

async function fill(id, write) {
  const worker = await ScriptedWorker.create(hub, id);
  worker.admit();
  write(worker);
  worker.finish();
  await hub.entry(id, (entry) => entry.event === 'run_finished');
}

beforeAll(async () => {
  hub = await startHub();
  await fill('long', (worker) => {
    const call = commandCall('make check');
    worker.respond('Checking.', { invokes: [call] });
    worker.emit('tool_results', [{ query: call, output: textContent('错误: <b>连接</b> refused')[0] }]);
    for (let at = 0; at < 600; at++) worker.respond(`Filler number ${at}.`);
  });
});
afterAll(() => hub[Symbol.asyncDispose]());

const open = (route, options) => openPage(`${hub.url}?token=${hub.token}#/${route}`, options);

test('the palette finds a short CJK word in old output, and opens the transcript there', async () => {
  const page = await open('');
  await page.getByRole('button', { name: 'Command palette' }).click();
  await page.getByRole('combobox').fill('连接');
  await page.getByRole('option', { name: '错误: <b>连接</b> refused' }).waitFor();
  await expectAccessible(page);
  await page.keyboard.press('Enter');
  const found = page.locator('[aria-current="true"]', { hasText: 'make check' });
  await found.getByText('错误: <b>连接</b> refused').waitFor();
  const { y } = await found.boundingBox();
  expect(y >= 0 && y < page.viewportSize().height).toBe(true);
});

test('all results have a page of their own, which Back returns to', async () => {
  const page = await open('sessions', { viewport: PHONE });
  await page.getByRole('button', { name: 'Command palette' }).click();
  await page.getByRole('combobox').fill('filler');
  await page.getByRole('option', { name: 'Show all results' }).click();
  const rows = page.getByRole('list', { name: 'Results' }).getByRole('link');
  await page.getByRole('button', { name: 'Show older' }).click();
  await rows.nth(99).getByText('number 500.').waitFor();
  await page.getByLabel('Words').fill('number 123.');
  await page.getByLabel('Session', { exact: true }).selectOption('long');
  await rows.nth(1).waitFor({ state: 'detached' });
  await expectAccessible(page);
  await rows.click();
  await page.locator('[aria-current="true"]', { hasText: 'Filler number 123.' }).waitFor();
  await page.goBack();
  await rows.getByText('number 123.').waitFor();
  expect(await page.getByLabel('Session', { exact: true }).inputValue()).toBe('long');
});

test('the inspector shows totals and size, exports the session, and prunes it', async () => {
  await fill('costly', (worker) => {
    for (const text of ['First thought', 'Second thought'])
      worker.respond(text, { cost: { prompt: 400, generated: 21, cache_hit: 100 } });
  });
  const page = await open('s/costly');
  await page.locator('#inspector-toggle').click();
  await page.getByText('800, of which 200 cached').waitFor();
  await page.getByText(/kB in \d+ entries/).waitFor();

  const saved = async (format) => {
    await page.getByRole('button', { name: 'Export…' }).click();
    await page.getByLabel('Format').selectOption(format);
    const [file] = await Promise.all([
      page.waitForEvent('download'),
      page.getByRole('button', { name: 'Download' }).click(),
    ]);
    return [file.suggestedFilename(), readFileSync(await file.path(), 'utf8')];
  };
  expect(await saved('Markdown')).toEqual(['costly.md', expect.stringContaining('> Second thought')]);
  const [, lines] = await saved('JSON Lines');
  expect(
    lines
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toEqual(await hub.entries('costly'));

  await page.getByRole('button', { name: 'Prune…' }).click();
  await page.getByLabel('Remove').selectOption('0');
  await expectAccessible(page);
  await page.getByRole('button', { name: 'Prune', exact: true }).click();
  await page.getByText(/bytes in 1 entry/).waitFor();
  await page.getByText('800, of which 200 cached').waitFor();
  await page.getByText('entries were pruned from this log').waitFor();
  await page.getByText('First thought').waitFor({ state: 'detached' });
});
