import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectAccessible } from '../support/browser.ts';
import { button, expectState, send, usePanel } from '../support/panel.ts';
import { startProvider } from '../worker/support/provider.ts';
import { conversation } from './transcript-script.ts';

const KEY = 'made-up-key-0123456789';
const panel = usePanel({ env: { MODEL_API_KEY: '' } });
const dialog = (page) => page.getByRole('dialog');
const field = (page, label) => dialog(page).locator('input').and(page.getByLabel(label));

test('the form lists the models, says which of address, key and model is wrong, and keeps a stored key through all that', async () => {
  const server = await startProvider(['Hello back.'], { key: KEY, models: [{ id: 'small' }, { id: 'large' }] });
  const keyName = `MODEL_127_0_0_1_${new URL(server.url).port}_KEY`;
  await panel.hub.api.config.setKey.mutate({ name: keyName, value: 'stored-earlier' });
  const stored = () => JSON.parse(readFileSync(join(panel.hub.dataDir, 'keys.json'), 'utf8'))[keyName];
  const page = await panel.open();
  await page.addInitScript(() => {
    window.violations = [];
    document.addEventListener('securitypolicyviolation', ({ blockedURI }) => window.violations.push(blockedURI));
  });
  await page.reload();
  await button(page, 'New session').click();
  await dialog(page).getByLabel('Provider').selectOption({ label: 'Another server' });
  await dialog(page).getByLabel('Protocol').selectOption('anthropic');
  await field(page, 'Workspace').fill('');
  for (const [path, key, model, verdict, wrong] of [
    ['/wrong', KEY, 'large', /^The address does not work/, 'Base URL'],
    ['', 'wrong-key', 'large', /^The key does not work/, 'API key'],
    ['', KEY, 'lagre', /^The model does not work.*offers small, large/, 'Model'],
  ]) {
    await field(page, 'Base URL').fill(server.url + path);
    await field(page, 'API key').fill(key);
    await field(page, 'Model').fill(model);
    await button(page, 'Create').click();
    await page.getByRole('alert').getByText(verdict).waitFor();
    await field(page, wrong).and(page.locator(':focus[aria-invalid=true]')).waitFor();
    expect(stored()).toBe('stored-earlier');
  }
  await expectAccessible(page);

  await field(page, 'Model').locator('..').getByLabel('Suggestions').selectOption('large');
  await button(page, 'Create').click();
  await expectState(page, 'Ready');
  await send(page, 'Hello');
  await conversation(page).getByText('Hello back.').waitFor();
  expect([stored(), server.requests[0].url, server.requests[0].body.model]).toEqual([KEY, '/v1/messages', 'large']);
  await button(page, 'Cost unknown').waitFor();
  await page.getByRole('img', { name: 'Context: 110 tokens, of a window that is unknown' }).waitFor();
  expect(await page.evaluate(() => window.violations)).toEqual([]);
});
