import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { quoteWord } from '../../protocol/transcript/describe.ts';
import { expectAccessible, useBrowser } from '../support/browser.ts';
import { startHub } from '../support/hub.ts';
import { button, panelUrl, send } from '../support/panel.ts';
import { tempDir } from '../support/temp.ts';
import { scriptedAgent, WITH_MODELS } from './support/acp.ts';

const openPage = useBrowser();

async function openAgentTab(hub) {
  const page = await openPage(panelUrl(hub));
  await page.getByRole('button', { name: 'New session' }).first().click();
  await page.getByRole('tab', { name: 'Other agent' }).click();
  await page.getByLabel('Workspace').fill(tempDir());
  return page;
}

test('the dialog offers the agents on PATH, and one of them works through an approval', async () => {
  const bin = tempDir();
  const line = scriptedAgent(WITH_MODELS).command.map(quoteWord).join(' ');
  writeFileSync(join(bin, 'codex-acp'), `#!/bin/sh\nexec ${line}\n`, { mode: 0o755 });
  writeFileSync(join(bin, 'gemini'), 'not executable');
  await using hub = await startHub({ env: { PATH: bin } });
  const page = await openAgentTab(hub);
  const options = page.getByLabel('Program').getByRole('option');
  await expect.poll(() => options.allTextContents()).toEqual(['Codex: codex-acp', 'Custom command']);
  await expectAccessible(page);
  await page.screenshot({ path: '/tmp/acp-try/1.png' }); //SHOT
  await button(page, 'Create and start').click();

  await send(
    page,
    `const answer = await ask('c', {kind: 'execute', rawInput: {command: 'make all'}});
     change('c', {status: 'completed', content: text('built')}); say('Got ' + answer)`,
  );
  await button(page, 'Approve').waitFor(); await page.screenshot({ path: '/tmp/acp-try/2.png' }); //SHOT
  await button(page, 'Approve').click();
  await page.getByText('Got allow_once').first().waitFor();
  await page.getByRole('button', { name: /small/ }).waitFor();
});

test('a custom command is split into words, and one that needs a shell is refused in the dialog', async () => {
  await using hub = await startHub({ env: { PATH: tempDir() } });
  const page = await openAgentTab(hub);
  await page.getByText('is on the hub’s PATH').waitFor();
  const field = page.getByRole('textbox', { name: 'Command' }).or(page.getByRole('combobox', { name: 'Command' }));
  await field.fill('agent | tee log');
  await button(page, 'Create and start').click();
  await page.getByText('must be one program').waitFor();
  await page.setViewportSize({width:390,height:844}); await page.emulateMedia({colorScheme:'dark'}); await page.screenshot({ path: '/tmp/acp-try/3.png' }); await page.setViewportSize({width:1440,height:900}); //SHOT
  expect(await hub.api.session.list.query()).toEqual([]);

  await field.fill(`"no such agent" --acp`);
  await button(page, 'Create and start').click();
  await page.getByText('"no such agent" was not found').first().waitFor();
  await page.screenshot({ path: '/tmp/acp-try/4.png' }); //SHOT
  expect((await hub.api.session.list.query())[0].spec.acp).toEqual({ command: ['no such agent', '--acp'] });
});
