import { expect, test } from 'vitest';
import { repository, task } from '../checkouts/support.ts';
import { expectAccessible } from '../support/browser.ts';
import { button, expectState, pick, send, usePanel } from '../support/panel.ts';
import { tempDir } from '../support/temp.ts';
import { listedFiles, openChanges, pane } from './changes-support.ts';
import { conversation } from './transcript-script.ts';

const panel = usePanel();
const dialog = (page) => page.getByRole('dialog');
const field = (page, label) => dialog(page).locator('input').and(page.getByLabel(label));

test('a checkout is asked for in the new-session dialog, which shows refusals; notes and setup’s output follow', async () => {
  const repo = repository({ 'a.txt': 'one\n', '.simplex/project.jsonc': '{"setup": "echo fetched $((6 * 7))"}' });
  repo.write({ 'a.txt': 'unsaved\n' });
  const page = await panel.open();
  await button(page, 'New session').click();
  await field(page, 'Workspace').fill(tempDir());
  await field(page, 'Model').fill('mock-edit');
  await field(page, 'Name').fill('fresh');
  await field(page, 'Work in a checkout of its own').check();
  await button(page, 'Create').click();
  await page.getByRole('alert').getByText('is in no git repository').waitFor();
  await field(page, 'Workspace').fill(repo.path);
  await field(page, 'Base branch').fill('mian');
  await button(page, 'Create').click();
  await page.getByRole('alert').getByText('has no branch or commit "mian"').waitFor();
  await expectAccessible(page);
  await field(page, 'Base branch').fill('main');
  await button(page, 'Create').click();
  await expectState(page, 'Ready');
  await conversation(page)
    .getByText(/uncommitted/i)
    .waitFor();
  await openChanges(page);
  await pane(page).getByText('No changes').waitFor();

  await panel.hub.api.session.setConfirmMode.mutate({ id: 'fresh', mode: 'approve' });
  await send(page, 'Sow kale');
  await button(page.locator('.approval'), 'Approve').click();
  await listedFiles(page).toEqual(['sow-kale.md mock-demo/notes', 'wishes.ts mock-demo']);
  await button(conversation(page), 'Details').click();
  await conversation(page).getByText('fetched 42').waitFor();
  await page.getByRole('link', { name: /Sow kale.*\+11 −0/ }).waitFor();
  await page.getByText('simplex/fresh ·').waitFor();
  expect(repo.git('status', '--short')).toBe(' M a.txt');
});

test('a run is undone with its conversation, and redone', async () => {
  const work = await task(panel.hub, 'undone', repository());
  await work.run('echo b > b.txt', 'First job');
  await work.run('echo c > c.txt', 'Second job');
  const page = await openChanges(await panel.open('#/s/undone'));
  await listedFiles(page).toEqual(['b.txt', 'c.txt']);
  await button(page, 'Undo…').click();
  expect(await page.getByRole('radio', { name: /Before “Second job”/ }).isChecked()).toBe(true);
  await dialog(page).getByText('c.txt').waitFor();
  await expectAccessible(page);
  await page.getByLabel('Restore the conversation too').check();
  await button(page, 'Restore').click();
  await listedFiles(page).toEqual(['b.txt']);
  expect(work.files.has('c.txt')).toBe(false);

  await button(page, 'Redo…').click();
  await button(page, 'Restore').click();
  await listedFiles(page).toEqual(['b.txt', 'c.txt']);
  await work.run(undefined, 'Third job');
  expect(work.heard().join()).toContain('First job');
  expect(work.heard().join()).not.toContain('Second job');
});

test('in place, an undo names the files that someone else edited, and restores only those that are ticked', async () => {
  const repo = repository({ 'a.txt': 'a\n', 'b.txt': 'b\n', 'c.txt': 'c\n' });
  const work = await task(panel.hub, 'in-place', repo, {});
  await work.run('for f in *.txt; do echo agent >> $f; done');
  const page = await openChanges(await panel.open('#/s/in-place'));
  await listedFiles(page).toEqual(['a.txt', 'b.txt', 'c.txt']);
  repo.write({ 'a.txt': 'mine\n', 'b.txt': 'mine\n' });
  const contents = () => ['a.txt', 'b.txt', 'c.txt'].map(repo.read);
  await button(page, 'Undo…').click();
  await button(page, 'Restore').click();
  await page.getByRole('alert').getByText('edited 2 files since').waitFor();
  expect(contents()).toEqual(['mine\n', 'mine\n', 'c\nagent\n']);
  await dialog(page).getByRole('checkbox', { name: 'b.txt' }).check();
  await button(page, 'Restore').click();
  await listedFiles(page).toEqual(['a.txt']);
  expect(contents()).toEqual(['mine\n', 'b\n', 'c\n']);
});

test("in place, other people's files are counted, and listed on request", async () => {
  const repo = repository();
  await (await task(panel.hub, 'shared', repo, {})).run('echo 1 > mine.txt');
  repo.commit({ 'theirs.txt': 'x\n' });
  const page = await openChanges(await panel.open('#/s/shared'));
  await page.getByText('Someone else changed 1 other file meanwhile.').waitFor();
  await listedFiles(page).toEqual(['mine.txt']);
  await button(page, 'Show them').click();
  await listedFiles(page).toEqual(['mine.txt', 'theirs.txt']);
});

test('deleting unlanded work asks what becomes of it, also of work that the page had not heard of', async () => {
  const repo = repository();
  const [kept, dropped] = [await task(panel.hub, 'kept', repo), await task(panel.hub, 'dropped', repo)];
  await kept.run('echo k > k.txt');
  await dropped.run();
  const page = await panel.open('#/s/kept');
  await pick(page, 'Session actions', 'Delete session…');
  await dialog(page).getByText('Its changes to 1 file have not landed on main.').waitFor();
  expect(await button(page, 'Delete').getAttribute('aria-disabled')).toBe('true');
  await page.getByRole('radio', { name: /^Keep the work/ }).check();
  await button(page, 'Delete').click();
  await dialog(page).waitFor({ state: 'detached' });
  expect(repo.git('show', 'simplex/kept:k.txt')).toBe('k');

  await page.evaluate(() => location.assign('#/s/dropped'));
  await pick(page, 'Session actions', 'Delete session…');
  dropped.files.write({ 'late.txt': 'late\n' });
  await button(page, 'Delete').click();
  await page.getByRole('radio', { name: 'Discard the work for good' }).check();
  expect(dropped.files.has('late.txt')).toBe(true);
  await button(page, 'Discard and delete').click();
  await dialog(page).waitFor({ state: 'detached' });
  expect(repo.git('branch', '--format=%(refname:short)')).toBe('main\nsimplex/kept');
});

test('where a branch cannot keep everything, the dialog says which files go, and then keeps the rest', async () => {
  const repo = repository({ '.gitignore': 'build\n' });
  const work = await task(panel.hub, 'partly', repo);
  await work.run('echo k > k.txt; mkdir build; echo r > build/report.md');
  const page = await panel.open('#/s/partly');
  await pick(page, 'Session actions', 'Delete session…');
  await page.getByRole('radio', { name: /^Keep the work/ }).check();
  await button(page, 'Delete').click();
  await dialog(page).getByText('build/report.md').waitFor();
  await page.getByRole('radio', { name: /^Discard those files, and keep the rest/ }).check();
  await button(page, 'Delete').click();
  await page.getByText('The work is kept on simplex/partly.').first().waitFor();
  expect(repo.git('show', 'simplex/partly:k.txt')).toBe('k');
});
