import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectAccessible } from '../support/browser.ts';
import { button, expectState, send, usePanel } from '../support/panel.ts';
import { tempDir } from '../support/temp.ts';
import { startProvider } from '../worker/support/provider.ts';
import { conversation } from './transcript-script.ts';

const panel = usePanel({ env: { MODEL_API_KEY: '' } });
const field = (page, label) => page.getByRole('dialog').locator('input').and(page.getByLabel(label));

test('a key typed for an OpenAI-style server reaches that server, and no other', async () => {
  const [keyed, open] = [await startProvider(['One.', 'Three.']), await startProvider(['Two.'])];
  const page = await panel.open();
  async function ask(name, server, key, answer) {
    await button(page, 'New session').click();
    await page.getByLabel('Provider').selectOption('Other (OpenAI-style)');
    const values = { Workspace: '', Model: 'm', 'Base URL': `${server.url}/v1`, 'API key': key, Name: name };
    for (const [label, value] of Object.entries(values)) await field(page, label).fill(value);
    await button(page, 'Create').click();
    await page.getByRole('heading', { name, exact: true }).waitFor();
    await expectState(page, 'Ready');
    await send(page, 'Hello');
    await conversation(page).getByText(answer).waitFor();
    return server.requests.at(-1).headers.authorization;
  }
  expect(await ask('first', keyed, 'sk-for-the-first', 'One.')).toBe('Bearer sk-for-the-first');
  expect(await ask('second', open, '', 'Two.')).toBeUndefined();
  expect(await ask('third', keyed, '', 'Three.')).toBe('Bearer sk-for-the-first');
});

test('every known model can be picked, the name follows a mended folder, and no subagent’s folder is proposed', async () => {
  const page = await panel.open();
  await button(page, 'New session').click();
  await field(page, 'Workspace').fill(join(tempDir(), 'mistyped'));
  await field(page, 'Model').locator('..').getByLabel('Suggestions').selectOption('mock-delegate');
  await button(page, 'Create').click();
  await page
    .getByRole('alert')
    .getByText(/^The folder .* does not exist/)
    .waitFor();
  await expectAccessible(page);
  await field(page, 'Workspace').fill('');
  expect(await field(page, 'Name').inputValue()).toBe('session');
  await button(page, 'Create').click();
  await expectState(page, 'Ready');

  await send(page, 'Split it');
  await conversation(page)
    .getByRole('button', { name: /^Send to Subagent \w+: Subtask 1/ })
    .waitFor();
  await button(page, 'New session').click();
  expect(await field(page, 'Workspace').inputValue()).toBe((await panel.hub.api.hub.info.query()).cwd);
});
