import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isRunning, until } from '../support/hub.ts';
import { ACROSS_RESTARTS, button, expectState, messageBox, send, usePanel, waitingMessages } from '../support/panel.ts';
import { tempDir } from '../support/temp.ts';
import { command, DONE, delta, hang, startProvider, writeEvents } from '../worker/support/provider.ts';
import { draft } from './composer-support.ts';
import { conversation, expectText } from './transcript-script.ts';

const panel = usePanel();
const OPTIONS = { ...ACROSS_RESTARTS, viewport: { width: 1440, height: 1400 } };
const rowTexts = (page, selector) => expect.poll(() => conversation(page).locator(selector).allTextContents());

async function openOn(id, script) {
  const provider = await startProvider(script);
  const workspace = tempDir();
  await panel.hub.api.session.create.mutate({ id, spec: { workspace, baseUrl: `${provider.url}/v1`, model: 'm' } });
  return { provider, workspace, page: await panel.open(`#/s/${id}`, OPTIONS) };
}

async function killBoth(id) {
  const { pid } = (await panel.hub.session(id)).process;
  await panel.hub.kill();
  process.kill(pid, 'SIGKILL');
  await until(() => !isRunning(pid));
  await panel.hub.start();
}

test('one steering and two queued messages each show once and run, though hub and worker are killed', async () => {
  const script = [command('echo built >> log'), hang, 'Tested.', 'Written.'];
  const { provider, workspace, page } = await openOn('job', script);
  const other = await panel.open('#/s/job', OPTIONS);
  await send(page, 'Build it');
  await expectState(page, 'Needs you');
  for (const [text, key] of [
    ['Then test it', 'Enter'],
    ['Then write it up', 'Enter'],
    ['Use tabs', 'Control+Enter'],
  ]) {
    await messageBox(page).fill(text);
    await page.keyboard.press(key);
    await draft(page).toBe('');
  }
  await waitingMessages(other).toEqual(['Use tabs', 'Then test it', 'Then write it up']);
  await other.getByText('the agent reads it at its next step').waitFor();
  await button(other, 'Approve').click();
  await until(() => provider.requests.length === 2);
  await killBoth('job');

  const messages = ['Build it', 'Use tabs', 'Then test it', 'Then write it up'];
  await conversation(page).getByText('Written.').waitFor();
  await other.reload();
  for (const each of [page, other]) {
    await expectState(each, 'Ready');
    await rowTexts(each, '.input-bubble p').toEqual(messages);
    await rowTexts(each, '.markdown').toEqual(['Tested.', 'Written.']);
    await expectText(conversation(each), 'Steered this runYou: Use tabsThe run was cut off');
    await waitingMessages(each).toEqual([]);
  }
  const heard = JSON.stringify(provider.requests.at(-1).body.messages.filter(({ role }) => role === 'user'));
  expect(heard.match(new RegExp(messages.join('|'), 'g'))).toEqual(messages);
  expect(readFileSync(join(workspace, 'log'), 'utf8')).toBe('built\n');
});

test('a run that ended while the hub was away reads as complete, though its worker is gone', async () => {
  const asked = Promise.withResolvers();
  const { page } = await openOn('unseen', [{ raw: asked.resolve }]);
  await send(page, 'Answer');
  const response = await asked.promise;
  const { pid } = (await panel.hub.session('unseen')).process;
  await panel.hub.kill();
  writeEvents(response, [delta({ role: 'assistant', content: 'Done unseen.' }, 'stop'), DONE]).end();
  await until(() =>
    readFileSync(join(panel.hub.dataDir, 'sessions/unseen/state/state.json'), 'utf8').includes('Done unseen.'),
  );
  process.kill(pid, 'SIGTERM');
  await until(() => !isRunning(pid));
  await panel.hub.start();
  await expect
    .poll(() => conversation(page).textContent())
    .toMatch(/^You: AnswerAgent: Done unseen\.Completed in [\d.]+ m?s$/);
});

test('a run that a kill cut off is continued from a sleeping session, and a cancel keeps the streamed text', async () => {
  const half = { raw: (response) => writeEvents(response, [delta({ role: 'assistant', content: 'Half a' })]) };
  const { provider, page } = await openOn('cut', [hang, half]);
  await send(page, 'Think');
  await until(() => provider.requests.length === 1);
  await killBoth('cut');
  await button(page, 'Continue run').waitFor();
  await panel.hub.session('cut', ({ status }) => status === 'idle');
  await killBoth('cut');
  await panel.hub.session('cut', ({ status }) => status === 'asleep');
  await expectState(page, 'Unfinished');
  await button(page, 'Continue run').click();
  await conversation(page).getByText('Half a').waitFor();
  await button(page, 'Cancel run').click();
  await expectText(conversation(page), 'Cut shortCancelled');
  await rowTexts(page, '.markdown').toEqual(['Half a']);
});

test('cancelled calls read Cancelled and Not run, and a background command’s row follows it', async () => {
  const background = {
    calls: [
      ['run_command', { command: 'until [ -e go ]; do sleep 0.05; done; exit 3', expected_runtime_milliseconds: 1 }],
    ],
  };
  const batch = { calls: [...command('touch begun; sleep 60').calls, ...command('touch deployed').calls] };
  const { workspace, page } = await openOn('calls', [background, 'Started.', { calls: [['poll_process', {}]] }, batch]);
  await panel.hub.api.session.setConfirmMode.mutate({ id: 'calls', mode: 'approve' });
  await send(page, 'Start it');
  await rowTexts(page, '.tool-outcome').toEqual(['Left running']);
  writeFileSync(join(workspace, 'go'), '');
  await send(page, 'Ship it');
  await until(() => Bun.file(join(workspace, 'begun')).exists());
  await button(page, 'Cancel run').click();
  await rowTexts(page, '.tool-outcome').toEqual(['Exit 3', '', 'Cancelled', 'Not run']);
});
