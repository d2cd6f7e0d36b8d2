import { expect, test } from 'vitest';
import { expectAccessible } from '../support/browser.ts';
import { button, duplicateTab, expectFocused, expectState, pick, usePanel } from '../support/panel.ts';
import { tempDir } from '../support/temp.ts';

const panel = usePanel();
const editor = (page) => page.getByRole('textbox', { name: /^Text of / });
const shown = (page) => expect.poll(async () => (await page.locator('.cm-line').allTextContents()).join('\n'));
const fileState = (page) => expect.poll(() => page.getByRole('status', { name: 'File state' }).textContent());
const launchText = (a, b) =>
  `{\n  "launcher": { "kind": "builtin" },\n  "env": {\n    "A": "${a}",\n    "B": "${b}",\n  },\n}\n`;
const saved = (id) => panel.hub.api.config.get.query({ kind: 'launch', id });

async function saveElsewhere(id, text) {
  const { revision } = await saved(id).catch(() => ({ revision: null }));
  return panel.hub.api.config.save.mutate({ kind: 'launch', id, text, revision });
}

async function write(page, text) {
  await editor(page).press('Control+a');
  await page.keyboard.insertText(text);
}

async function createFile(page, kind, name) {
  await button(page, `New ${kind} file`).click();
  await page.getByLabel('Name', { exact: true }).fill(name);
  await page.getByLabel('Template').selectOption({ label: 'Current hub deployment' });
  await button(page, 'Create').click();
  await page.getByRole('heading', { name }).waitFor();
}

test('files made from templates start a working session', async () => {
  const page = await panel.open('#/configs');
  await createFile(page, 'launch', 'here');
  await page.getByText('/agent/SESSION_ID/events?token=SESSION_TOKEN').waitFor();
  await expectAccessible(page);
  await createFile(page, 'worker', 'offline');
  await page.getByText('No problems').waitFor();
  await expectAccessible(page);

  await button(page, 'New session').click();
  await page.getByRole('tab', { name: 'Saved configurations' }).click();
  await page.getByLabel('Launch file', { exact: true }).selectOption('here');
  await page.getByLabel('Worker file', { exact: true }).selectOption('offline');
  await page.getByLabel('Name', { exact: true }).fill('configured');
  await button(page, 'Create').click();
  await expectState(page, 'Ready');
  expect((await panel.hub.session('configured')).spec).toMatchObject({ launchConfig: 'here', workerConfig: 'offline' });
});

test('a mistake is marked on its line and blocks saving, and the endpoint preview follows the text', async () => {
  await saveElsewhere('checked', launchText(1, 2));
  const page = await panel.open('#/configs/launch/checked');
  await write(page, launchText(1, 2).replace('"env"', '"evn"'));
  await page.getByRole('button', { name: /Line 3.*evn/ }).click();
  await expectFocused(editor(page));
  expect(await page.locator('.cm-activeLine:has(.cm-lintRange-error)').textContent()).toContain('"evn"');
  expect(await button(page, 'Save').isDisabled()).toBe(true);
  await expectAccessible(page);

  const text = '{ "launcher": { "kind": "builtin" }, "endpoints": { "events": "wss://hub.example/agents" } }';
  await write(page, text);
  await page.getByText('wss://hub.example/agents/agent/SESSION_ID/events').waitFor();
  await page.keyboard.press('Control+s');
  await fileState(page).toBe('Saved');
  expect((await saved('checked')).text).toBe(text);
});

test('an edit survives a reload and a change made elsewhere, and the file keeps its BOM and line breaks', async () => {
  const windows = (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`;
  await saveElsewhere('shared', windows(launchText(1, 2)));
  const page = await panel.open('#/configs/launch/shared');
  await fileState(page).toBe('Saved');
  await write(page, launchText('mine', 2));
  await page.reload();
  await shown(page).toBe(launchText('mine', 2));

  await saveElsewhere('shared', windows(launchText(1, 'theirs')));
  await button(page, 'Save').click();
  await page.getByRole('alert').getByText('changed elsewhere').waitFor();
  await expectAccessible(page);
  await button(page, 'Merge both').click();
  await button(page, 'Save').click();
  await fileState(page).toBe('Saved');
  expect((await saved('shared')).text).toBe(windows(launchText('mine', 'theirs')));

  await write(page, launchText('left', 'theirs'));
  await saveElsewhere('shared', launchText('right', 'theirs'));
  await button(page, 'Save').click();
  await button(page, 'Merge both').click();
  await shown(page).toMatch(/"left",\n=======\n.*"right"/);
  await page.getByRole('button', { name: /Line 4.*Both edits changed/ }).waitFor();
  await pick(page, 'File actions', 'Discard changes');
  await shown(page).toBe(launchText('right', 'theirs'));
});

test('a file is recreated after a deletion elsewhere, copied, renamed and deleted', async () => {
  const { config } = panel.hub.api;
  const { revision } = await saveElsewhere('moving', launchText(1, 2));
  const page = await panel.open('#/configs/launch/moving');
  await write(page, launchText(3, 4));
  await config.delete.mutate({ kind: 'launch', id: 'moving', revision });
  await button(page, 'Save').click();
  await page.getByText('deleted elsewhere').waitFor();
  await button(page, 'Save').click();
  await fileState(page).toBe('Saved');

  await write(page, launchText(5, 6));
  await pick(page, 'File actions', 'Save a copy…');
  await button(page, 'Save copy').click();
  await page.getByRole('heading', { name: 'moving-copy.jsonc' }).waitFor();
  await pick(page, 'File actions', 'Rename…');
  await page.getByLabel('Name', { exact: true }).fill('moving');
  await button(page, 'Rename').click();
  await page.getByRole('alert').getByText('exists').waitFor();
  await page.getByLabel('Name', { exact: true }).fill('moved');
  await button(page, 'Rename').click();
  await page.getByRole('link', { name: 'moved.jsonc' }).waitFor();
  expect([(await saved('moving')).text, (await saved('moved')).text]).toEqual([launchText(3, 4), launchText(5, 6)]);

  await pick(page, 'File actions', 'Delete…');
  await button(page, 'Delete').click();
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await page.getByRole('link', { name: 'moved.jsonc' }).waitFor({ state: 'detached' });
  expect((await config.list.query()).launch).not.toContain('moved');
});

test('two tabs share one edit, and a save in either reaches the other', async () => {
  await saveElsewhere('tabs', launchText(1, 2));
  const page = await panel.open('#/configs/launch/tabs');
  await fileState(page).toBe('Saved');
  const other = await duplicateTab(page);
  await fileState(other).toBe('Saved');
  await write(page, launchText(3, 2));
  await shown(other).toBe(launchText(3, 2));
  await write(other, launchText(3, 4));
  await button(other, 'Save').click();
  await fileState(other).toBe('Saved');
  await fileState(page).toBe('Saved');
  await shown(page).toBe(launchText(3, 4));
});

test('a change made elsewhere shows on coming back, and holds up a rename only once', async () => {
  await saveElsewhere('outside', launchText(1, 2));
  const page = await panel.open('#/configs/launch/outside');
  await fileState(page).toBe('Saved');
  await saveElsewhere('outside', launchText(3, 4));
  await saveElsewhere('arrival', launchText(1, 2));
  await page.evaluate(() => window.dispatchEvent(new Event('focus')));
  await shown(page).toBe(launchText(3, 4));
  await page.getByRole('link', { name: 'arrival.jsonc' }).waitFor();

  await pick(page, 'File actions', 'Rename…');
  await page.getByLabel('Name', { exact: true }).fill('inside');
  await saveElsewhere('outside', launchText(5, 6));
  await button(page, 'Rename').click();
  await page.getByRole('alert').getByText('has been read again').waitFor();
  await button(page, 'Rename').click();
  await page.getByRole('heading', { name: 'inside.jsonc' }).waitFor();
  await shown(page).toBe(launchText(5, 6));
});

test('a save that arrived without its answer is no conflict', async () => {
  await saveElsewhere('unanswered', launchText(1, 2));
  const page = await panel.open('#/configs/launch/unanswered');
  await write(page, launchText(3, 4));
  await saveElsewhere('unanswered', launchText(3, 4));
  await page.reload();
  await fileState(page).toBe('Saved');
  await shown(page).toBe(launchText(3, 4));
});

test('slips in a worker file are marked on their lines, and only a wrong value keeps it from being saved', async () => {
  const { text } = await panel.hub.api.config.template.query({ kind: 'worker', source: 'deployment' });
  await panel.hub.api.config.save.mutate({ kind: 'worker', id: 'slips', text, revision: null });
  const page = await panel.open('#/configs/worker/slips');
  const misspelt = text.replace('security:', 'securty:');
  await write(page, misspelt.replace(/max_exchanges: \d+/, 'max_exchanges: 51o'));
  await page.getByRole('button', { name: /Line \d+ worker.max_exchanges must be a number/ }).click();
  await expect.poll(() => page.locator('.cm-lintRange-error').allTextContents()).toEqual(['51o']);
  expect(await button(page, 'Save').getAttribute('aria-disabled')).toBe('true');
  await expectAccessible(page);
  await write(page, misspelt);
  await page.locator('.cm-lintRange-error').waitFor({ state: 'detached' });
  await page.getByRole('button', { name: /^Warning Line \d+ .*did you mean "security"/ }).click();
  await expect
    .poll(async () => (await page.locator('.cm-lintRange-warning').allTextContents()).join(''))
    .toBe('securty:');
  await button(page, 'Save').click();
  await fileState(page).toBe('Saved');
});

test('applying configurations starts from the session’s own, and the header follows', async () => {
  const workspace = tempDir();
  const { text } = await panel.hub.api.config.template.query({ kind: 'worker', source: 'deployment' });
  const moved = text.replace(/workspace: .*/, `workspace: ${workspace}`);
  await panel.hub.api.config.save.mutate({ kind: 'worker', id: 'moved', text: moved, revision: null });
  await panel.hub.api.session.create.mutate({ id: 'own', spec: { workspace: tempDir() } });
  const page = await panel.open('#/s/own');
  await pick(page, 'Session actions', 'Apply configurations…');
  await expect.poll(() => page.getByLabel('Worker file').locator('option').count()).toBeGreaterThan(1);
  expect(await page.locator('option:checked').allTextContents()).toEqual(Array(2).fill('The session’s own'));
  await page.getByLabel('Worker file').selectOption('moved');
  await button(page, 'Apply').click();
  await page.locator('header').getByText(workspace).waitFor();
});
