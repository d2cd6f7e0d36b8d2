import { expect } from 'vitest';
import { button } from '../support/panel.ts';

export const pane = (page) => page.getByRole('region', { name: 'Changes', exact: true });
export const diff = (page) => page.getByRole('region', { name: 'Diff', exact: true });
export const fileRow = (page, name) =>
  page.getByRole('listbox', { name: 'Changed files' }).getByRole('option', { name });

export async function openChanges(page) {
  await page.getByRole('button', { name: /^Changes/ }).click();
  await button(page, 'Close changes').waitFor();
  return page;
}

const textsOf = async (locator) => (await locator.allTextContents()).map((text) => text.replace(/\s+/g, ' ').trim());

export const listedFiles = (page) =>
  expect.poll(() => textsOf(pane(page).locator('.changes-name[title]').and(page.locator('[role=option] *'))));

/** The lines that are drawn, each as its sign and its text. */
export const drawnLines = (page) =>
  expect.poll(() =>
    page
      .locator('.changes-line:has(code)')
      .evaluateAll((lines) => lines.map((line) => `${line.children[1].textContent}${line.children[2].textContent}`)),
  );

export const numbered = (count, word = 'line') =>
  Array.from({ length: count }, (_, at) => `${word} ${at + 1}\n`).join('');

export async function comment(page, line, text) {
  await button(page, `Comment on ${line}`).click();
  await page.getByRole('textbox', { name: 'Comment' }).fill(text);
  await button(page, 'Save comment').click();
}
