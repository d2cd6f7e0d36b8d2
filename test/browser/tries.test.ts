import { expect, test } from 'vitest';
import { repository } from '../checkouts/support.ts';
import { expectAccessible, PHONE } from '../support/browser.ts';
import { button, usePanel } from '../support/panel.ts';
import { branchesOf, triesRunning } from '../tries/support.ts';
import { expectText } from './transcript-script.ts';

const panel = usePanel();
const region = (page, name) => page.getByRole('region', { name, exact: true });
const card = (page, number) => page.getByRole('listitem', { name: `Try ${number}` });

test('tries are approved, compared and checked side by side; one lands and the rest go', async () => {
  const repo = repository();
  const tries = await triesRunning('echo bad > a.txt', 'echo good > a.txt; echo b > b.txt', 'echo bad > a.txt');
  tries[0].confirmMode = 'ask';
  const task = { text: 'Mend the file', spec: { workspace: repo.path }, confirmMode: 'approve', tries };
  const { id, sessionIds } = await panel.hub.api.tries.start.mutate(task);
  const page = await panel.open(`#/s/${sessionIds[1]}`);
  await page.getByRole('link', { name: 'Try 2 of 3' }).click();
  await expectText(card(page, 1), 'Needs you');
  await page.getByText('Try 1 · model-1').waitFor();
  await button(page, 'Approve').click();

  await expectText(region(page, 'Answers'), '1model-1Answer 12model-2Answer 23model-3Answer 3');
  await expectText(card(page, 2), 'Changes2 files +2 −1');
  await expectText(region(page, 'Changes'), '1model-1+1 −1−one+bad2model-2+1 −1−one+good3model-3The same as try 1.');
  await expectText(region(page, 'Changes'), 'b.txtin 21model-1Not changed.');
  const tops = await page.locator('.try-card').evaluateAll((cards) => cards.map((each) => each.offsetTop));
  expect(new Set(tops).size).toBe(1);

  await button(page, 'Run checks…').click();
  await page.getByLabel('Command', { exact: true }).fill('grep good a.txt || { echo not good; exit 3; }');
  await page.keyboard.press('Enter');
  await expectText(card(page, 3), 'CheckFailed with exit code 3');
  await expectText(card(page, 2), 'CheckPassed');
  await region(page, 'Checks').getByText('not good', { exact: true }).first().waitFor();
  await expectAccessible(page);
  await page.setViewportSize(PHONE);
  await expect.poll(() => page.locator('.page-scroll').evaluate((box) => box.scrollWidth - box.clientWidth)).toBe(0);

  await button(page, 'Run checks…').click();
  await expect.poll(() => page.getByLabel('Command', { exact: true }).inputValue()).toMatch(/^grep good/);
  await button(page, 'Cancel').click();
  await button(page, 'Land try 3…').click();
  await expectText(page.getByRole('dialog'), 'It lands only if grep good a.txt');
  await button(page, 'Land').click();
  await expect
    .poll(async () => (await panel.hub.api.tries.get.query({ id })).tries[2].landing.last?.result.status)
    .toBe('check-failed');
  expect(repo.read('a.txt')).not.toBe('bad\n');

  await button(page, 'Land try 2…').press('Enter');
  expect(await page.getByLabel('Discard the other 2 tries').isChecked()).toBe(true);
  await expect.poll(() => page.getByLabel('Commit message').inputValue()).toBe('Mend the file');
  await button(page, 'Land').click();
  await expectText(card(page, 2), 'Landed on main');
  await expect.poll(() => branchesOf(repo)).toEqual(['main', `simplex/${sessionIds[1]}`]);
  await expect.poll(() => page.locator('.try-card').count()).toBe(1);
  expect(repo.read('a.txt')).toBe('good\n');
});
