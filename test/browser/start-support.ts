import { button } from '../support/panel.ts';

export const startBox = (page) => page.getByRole('form', { name: 'New task' });
export const taskField = (page) => page.getByLabel('What should be done?');
export const chip = (page, name) => startBox(page).getByRole('button', { name: new RegExp(`^${name}`) });
export const input = (scope, label) => scope.getByLabel(label).and(scope.locator('input'));
export const stage = (page, name) => page.getByRole('list', { name: new RegExp(`^${name}`) });
export const taskRow = (page, title) => page.locator('.task').filter({ hasText: title });
export const titlesIn = (page, name) => stage(page, name).locator('.task-title').allTextContents();

/** Its buttons ignore the moment after it appears, and Playwright waits for that to pass. */
export const approve = (page) => button(page.locator('.approval:visible'), 'Approve').first().click();
