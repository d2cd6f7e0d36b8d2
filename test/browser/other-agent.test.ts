import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { quoteWord } from '../../protocol/shell-quoting.ts';
import { expectAccessible, useBrowser } from '../support/browser.ts';
import { startHub } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { button, panelUrl, send } from '../support/panel.ts';
import { tempDir } from '../support/temp.ts';
import { scriptedAgent, WITH_MODELS } from '../worker/support/acp.ts';

const openPage = useBrowser();

async function openAgentTab(hub) {
  const page = await openPage(panelUrl(hub));
  await page.getByRole('button', { name: 'New session' }).first().click();
  await page.getByRole('tab', { name: 'Other agent' }).click();
  await page.getByLabel('Workspace').fill(tempDir());
  return page;
}

test('the dialog says what each agent needs, and one that is given a key works through an approval', async () => {
  const bin = tempDir();
  const line = scriptedAgent(WITH_MODELS).command.map(quoteWord).join(' ');
  writeFileSync(join(bin, 'codex-acp'), `#!/bin/sh\nexec ${line}\n`, { mode: 0o755 });
  writeFileSync(join(bin, 'gemini'), 'not executable');
  await using hub = await startHub({ env: { PATH: bin, HOME: tempDir(), OPENAI_API_KEY: undefined } });
  const page = await openAgentTab(hub);
  const options = page.getByLabel('Program').getByRole('option');
  await expect
    .poll(() => options.allTextContents())
    .toEqual([
      'Claude Code: not installed',
      'Codex: not signed in',
      'Gemini CLI: not installed',
      'opencode: not installed',
      'Custom command',
    ]);
  await button(page, 'Sign in to Codex').waitFor();
  await expectAccessible(page);
  await page.getByLabel('Or an API key').fill('sk-made-up-0123456789');
  await button(page, 'Create').click();
  await page.getByText('Not everything that this agent does is gated').waitFor();
  expect((await hub.api.agent.states.query())[1].state).toBe('ready');

  await send(
    page,
    `const answer = await ask('c', {kind: 'execute', rawInput: {command: 'make all'}});
     change('c', {status: 'completed', content: text('built')}); say('Got ' + answer)`,
  );
  await button(page, 'Approve').click();
  await page.getByText('Got allow_once').first().waitFor();
  await page.getByRole('button', { name: /small/ }).waitFor();
});

test('signing in opens the agent’s login in a terminal, after which it is ready', async () => {
  needs('tmux');
  const [bin, home] = [tempDir(), tempDir()];
  const login = `#!/bin/sh\necho "$*"; read code; mkdir -p ~/.codex; echo "$code" > ~/.codex/auth.json\n`;
  writeFileSync(join(bin, 'codex-acp'), login, { mode: 0o755 });
  await using hub = await startHub({ env: { PATH: `${bin}:/usr/bin:/bin`, HOME: home, OPENAI_API_KEY: undefined } });
  const page = await openAgentTab(hub);
  await page.getByLabel('Program').selectOption('Codex');
  const [tab] = await Promise.all([page.waitForEvent('popup'), button(page, 'Sign in to Codex').click()]);
  await tab.locator('.xterm textarea:focus').waitFor({ state: 'attached' });
  await expect
    .poll(() => tab.keyboard.type('made-up\n').then(() => hub.api.agent.states.query()))
    .toContainEqual(expect.objectContaining({ name: 'Codex', state: 'ready' }));
  await button(page, 'Check again').click();
  await page.getByRole('option', { name: 'Codex: ready' }).waitFor({ state: 'attached' });
});

test('a custom command is split into words, and one that needs a shell is refused in the dialog', async () => {
  await using hub = await startHub({ env: { PATH: tempDir() } });
  const page = await openAgentTab(hub);
  await page.getByText('npm install -g @agentclientprotocol/claude-agent-acp').waitFor();
  await page.getByLabel('Program').selectOption('Custom command');
  const field = page.getByLabel('Command', { exact: true });
  await field.fill('agent | tee log');
  await button(page, 'Create').click();
  await page.getByText('must be one program').waitFor();
  expect(await hub.api.session.list.query()).toEqual([]);

  await field.fill(`"no such agent" --acp`);
  await button(page, 'Create').click();
  await page.getByText('"no such agent" was not found').first().waitFor();
  await button(page, 'Inspector').click();
  expect(await page.locator('dt:text-is("Agent") + dd').textContent()).toBe(`'no such agent' --acp`);
  expect((await hub.api.session.list.query())[0].spec.acp).toEqual({ command: ['no such agent', '--acp'] });
});

test('an edit that an agent describes by its diffs is approved as diffs, and shown once', async () => {
  await using hub = await startHub();
  await hub.startSession('editor', { acp: { command: scriptedAgent().command } });
  const page = await openPage(panelUrl(hub, '#/s/editor'));
  await send(
    page,
    `const content = ['a', 'b'].map((path) => ({type: 'diff', path, oldText: 'old ' + path, newText: 'new ' + path}));
     await ask('c', {kind: 'edit', title: 'Edit two', content}); change('c', {status: 'completed'})`,
  );
  const added = (scope) => expect.poll(() => scope.locator('[data-line=added]').allTextContents());
  const both = [expect.stringContaining('new a'), expect.stringContaining('new b')];
  await added(page.getByRole('article')).toEqual(both);
  await button(page, 'Approve').click();
  await page.locator('[data-status=done] .line').click();
  await added(page.getByRole('log')).toEqual(both);
});
