import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { serverKeyName } from '../../protocol/server-key.ts';
import { folder, repository, task } from '../checkouts/support.ts';
import { expectAccessible } from '../support/browser.ts';
import { needs } from '../support/needs.ts';
import { button, duplicateTab, expectState, messageBox, pick, usePanel } from '../support/panel.ts';
import { tempDir } from '../support/temp.ts';
import { startProvider } from '../worker/support/provider.ts';
import { draft } from './composer-support.ts';
import { input } from './start-support.ts';
import { conversation } from './transcript-script.ts';

const panel = usePanel({ env: { MODEL_API_KEY: '' } });
const dialog = (page) => page.getByRole('dialog');
/** A new worker's history can bring a reply a moment before the log does, and until then it shows twice. */
const expectOnce = (page, text) =>
  expect.poll(() => conversation(page).getByText(text).filter({ visible: true }).count()).toBe(1);
const storedKeys = () => {
  const path = join(panel.hub.dataDir, 'keys.json');
  return existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : {};
};

test.each([
  ['its own', (url) => ({ [serverKeyName(url)]: 'sk-wrong' })],
  ['none', () => ({})],
  ['the one for any server', () => ({ MODEL_API_KEY: 'sk-for-others' })],
])('a server that refuses its key (%s) gets a new one from the error, and the run goes on', async (_, keysFor) => {
  const provider = await startProvider(['At last.'], { key: 'sk-right' });
  const keys = keysFor(provider.url);
  const { id } = await panel.hub.api.task.start.mutate({
    text: 'Hello',
    spec: { baseUrl: provider.url, model: 'm' },
    keys,
  });
  const page = await panel.open(`#/s/${id}`);
  await button(page, 'Replace the key…').click();
  await input(dialog(page), 'API key').fill(' sk-right ');
  await page.keyboard.press('Enter');
  await expectOnce(page, 'At last.');
  expect(storedKeys().MODEL_API_KEY).toBe(keys.MODEL_API_KEY);
  await panel.hub.api.config.setKey.mutate({ name: 'MODEL_API_KEY', value: '' });
});

test('a wrong address shows its reason, and is corrected in place', async () => {
  const provider = await startProvider(['Found you.'], { models: [{ id: 'm' }] });
  const { id } = await panel.hub.api.task.start.mutate({
    text: 'Hello',
    spec: { baseUrl: `${provider.url}/v9`, model: 'm' },
  });
  const page = await panel.open(`#/s/${id}`);
  await conversation(page).getByText(/404/).waitFor();
  await button(page, 'Correct the address…').click();
  await input(dialog(page), 'Base URL').fill(`${provider.url}/v1`);
  await button(page, 'Save and retry').click();
  await expectOnce(page, 'Found you.');
});

test('a dialog that fails and is cancelled leaves the stored key as it was', async () => {
  const provider = await startProvider([]);
  const name = serverKeyName(provider.url);
  await panel.hub.api.config.setKey.mutate({ name, value: 'sk-kept' });
  const page = await panel.open('#/inbox');
  await button(page, 'New session').click();
  await dialog(page).getByLabel('Provider').selectOption('Other (OpenAI-style)');
  const values = { Workspace: join(tempDir(), 'typo'), 'Base URL': provider.url, 'API key': 'sk-other', Model: 'm' };
  for (const [label, value] of Object.entries(values)) await input(dialog(page), label).fill(value);
  await button(page, 'Create').click();
  await page.getByRole('alert').getByText('typo does not exist').waitFor();
  await button(page, 'Cancel').click();
  expect(storedKeys()[name]).toBe('sk-kept');
});

test('a session from saved configurations takes a workspace', async () => {
  const { config } = panel.hub.api;
  const text = (await config.template.query({ kind: 'worker', source: 'deployment' })).text;
  await config.save.mutate({ kind: 'worker', id: 'saved', text, revision: null });
  const repo = repository();
  const page = await panel.open('#/inbox');
  await button(page, 'New session').click();
  await dialog(page).getByRole('tab', { name: 'Saved configurations' }).click();
  await dialog(page).getByLabel('Worker file', { exact: true }).selectOption('saved');
  await input(dialog(page), 'Workspace').fill(repo.path);
  await input(dialog(page), /^Name/).fill('from-files');
  await button(page, 'Create').click();
  await expectState(page, 'Ready');
  expect(await panel.hub.api.task.files.query({ id: 'from-files', query: '' })).toEqual(['a.txt']);
});

test('a deletion names the files and terminals that go with the session', async () => {
  needs('tmux');
  await panel.hub.startSession('own');
  folder(join(panel.hub.dataDir, 'sessions/own/workspace')).write({ 'report.md': '', 'data/a.csv': '' });
  await panel.hub.api.terminal.create.mutate({ sessionId: 'own', name: 'server' });
  const page = await panel.open('#/s/own');
  await pick(page, 'Session actions', 'Delete session…');
  await dialog(page).getByText('are deleted too: data/, report.md').waitFor();
  await dialog(page).getByText('This closes 1 terminal, and ends whatever runs there: server.').waitFor();
  await expectAccessible(page);
});

test('a conversation that is too short to compact says so quietly', async () => {
  const { id } = await panel.hub.api.task.start.mutate({ text: 'Brief', spec: { model: 'mock-text' } });
  const page = await panel.open(`#/s/${id}`);
  await expectState(page, 'Ready');
  await messageBox(page).pressSequentially('/compact');
  await page.keyboard.press('Enter');
  await conversation(page).getByText('Nothing to compact.').waitFor();
  await expectState(page, 'Ready');
  expect(await page.locator('.session-main [data-tone=failed]').count()).toBe(0);
});

test('signing out in one tab signs the other out', async () => {
  const page = await panel.open('#/inbox');
  await button(page, 'Settings').waitFor();
  const other = await duplicateTab(page);
  await button(other, 'Settings').waitFor();
  await pick(page, 'Settings', 'Sign out');
  for (const tab of [page, other]) await button(tab, 'Sign in').waitFor();
});

test('a worker that exits with 0 at its start, or cannot be started, leaves the cause on the page', async () => {
  const { config, session } = panel.hub.api;
  const launch = { launcher: { kind: 'command', command: ['sh', '-c', 'echo usage: not a worker'] } };
  await config.save.mutate({ kind: 'launch', id: 'quits', text: JSON.stringify(launch), revision: null });
  await session.create.mutate({ id: 'quits', spec: { launchConfig: 'quits', workerConfig: 'default' } });
  await session.create.mutate({ id: 'homeless', spec: { workspace: join(tempDir(), 'gone') } });
  for (const [id, cause] of Object.entries({
    quits: /exited with code 0.*usage: not a worker/s,
    homeless: /gone does not exist/,
  })) {
    const page = await panel.open(`#/s/${id}`);
    await pick(page, 'Session actions', 'Start worker');
    await expectState(page, 'Failed');
    await page.reload();
    await expect
      .poll(() => page.locator('.session-dock .notice').allTextContents())
      .toEqual([expect.stringMatching(cause)]);
    await button(page, 'Try again').waitFor();
  }
});

test('the composer finds files and recalls messages, and an earlier one is sent again or forked', async () => {
  const agent = await task(panel.hub, 'redo', repository());
  await agent.run('echo 1 > made.txt', 'First');
  await agent.run('echo 2 > two', 'Second\nline');
  const page = await panel.open('#/s/redo');
  await messageBox(page).pressSequentially('See @mad');
  await page.getByRole('option', { name: 'made.txt' }).click();
  await page.keyboard.press('ArrowUp');
  await draft(page).toBe('See @made.txt ');
  await messageBox(page).fill('');
  for (const [key, text] of [
    ['ArrowUp', 'Second\nline'],
    ['ArrowUp', 'Second\nline'],
    ['ArrowUp', 'First'],
    ['ArrowDown', 'Second\nline'],
    ['ArrowDown', ''],
  ]) {
    await page.keyboard.press(key);
    await draft(page).toBe(text);
  }

  agent.provider.script.push('Forked.', 'Redone.');
  await button(page, 'Fork into a new task').last().click();
  await dialog(page).getByLabel('Text').fill('Another way');
  await button(page, 'Start the fork').click();
  await conversation(page).getByText('Forked.', { exact: true }).waitFor();
  await conversation(page).getByText('Forked from “First”').waitFor();
  await page.goBack();
  await page.getByRole('heading', { name: 'First' }).waitFor();
  await button(page, 'Edit and resend').last().press('Enter');
  await dialog(page).getByLabel('Text').fill('Second, better');
  await expectAccessible(page);
  await page.keyboard.press('Control+Enter');
  await expectOnce(page, 'Redone.');
  expect([agent.files.has('made.txt'), agent.files.has('two')]).toEqual([true, false]);
});
