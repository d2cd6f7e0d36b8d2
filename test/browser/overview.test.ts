import { join } from 'node:path';
import { expect, test } from 'vitest';
import { repository, task } from '../checkouts/support.ts';
import { expectAccessible, useBrowser } from '../support/browser.ts';
import { startHub } from '../support/hub.ts';
import { button, expectFocused, HUB_AWAY, panelUrl, pick } from '../support/panel.ts';
import { ScriptedWorker } from '../support/scripted-worker.ts';
import { tempDir } from '../support/temp.ts';
import { call, delta, writeEvents } from '../worker/support/provider.ts';
import { chip, input, stage, startBox, taskField, taskRow, titlesIn } from './start-support.ts';

const openAnyPage = useBrowser();
// Each test's hub ends before its page does.
const openPage = (url, options) => openAnyPage(url, { allowErrors: HUB_AWAY, ...options });

test('the start box works by keyboard, finds folders and files, and remembers each choice', async () => {
  const top = tempDir();
  const repo = repository({ 'src/cart view.ts': '' }, join(top, 'shop'));
  repo.git('branch', 'release');
  await using hub = await startHub({ cwd: top });
  const page = await openPage(panelUrl(hub));
  await expectFocused(taskField(page));
  await chip(page, 'Folder').press('Enter');
  await page.keyboard.type(`${top}/sh`);
  await page.getByRole('option', { name: repo.path }).waitFor();
  await expectAccessible(page);
  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  await expectFocused(taskField(page));
  await chip(page, 'Checkout: main').press('Enter');
  await input(startBox(page), 'Base branch').fill('relaese');
  await page.keyboard.press('Escape');
  await page.keyboard.type('Tidy @cartv');
  await page.keyboard.press('Enter');
  await expect.poll(() => taskField(page).inputValue()).toBe('Tidy @"src/cart view.ts" ');
  await page.keyboard.press('Enter');
  await page.getByRole('alert').getByText('has no branch or commit "relaese"').waitFor();

  await chip(page, 'Checkout').click();
  await input(startBox(page), 'Base branch').fill('release');
  await chip(page, 'Agent').click();
  await input(startBox(page), 'Model').fill('mock-text');
  await pick(page, 'Mode: Ask', /^Auto/, 'menuitemradio');
  await page.keyboard.press('Escape');
  await taskField(page).press('Control+Enter');
  await taskRow(page, 'Tidy').getByText('This is a scripted reply').waitFor();
  await expect.poll(() => taskField(page).inputValue()).toBe('');
  expect(await hub.api.session.list.query()).toMatchObject([
    { confirmMode: 'auto', checkout: { base: 'release', repository: repo.path }, spec: { model: 'mock-text' } },
  ]);

  await taskField(page).fill('Not yet sent');
  await page.reload();
  for (const name of ['Folder: shop', 'Checkout: release', 'Agent: mock-text', 'Mode: Auto'])
    await chip(page, name).waitFor();
  expect(await taskField(page).inputValue()).toBe('Not yet sent');
});

test('tasks are listed by repository and stage, with what each is doing, and a question is answered in place', async () => {
  await using hub = await startHub({ settings: { models: { m: { price: { input: 1000, output: 1000 } } } } });
  const page = await openPage(panelUrl(hub));
  const [shop, api] = ['shop', 'api'].map((name) => repository(undefined, join(tempDir(), name)));
  await (await task(hub, 'ready', shop)).run('echo two > a.txt', 'Change a');
  await (await task(hub, 'rival', shop)).run('echo three > a.txt', 'Change a too');
  const busy = await task(hub, 'busy', api);
  const writing = {
    raw: (response) => writeEvents(response, [delta({ role: 'assistant', content: 'Reading <b>on</b>' })]),
  };
  busy.provider.script.push(call('plan', { operation: 'replace', markdown: '- [x] One\n- [ ] Two\n' }), writing);
  await busy.send('Keep busy');
  const asking = await task(hub, 'constructor', api);
  await asking.begin(
    call('ask_questions', { questions: [{ text: 'Which one?', choices: [{ label: 'Red' }, { label: 'Blue' }] }] }),
    'Ask me',
  );

  await taskRow(page, 'Keep busy').getByText('Reading <b>on</b>').waitFor();
  await stage(page, 'Working in api').getByRole('img', { name: 'Plan: 1 of 2 done' }).waitFor();
  await expect.poll(() => titlesIn(page, 'Ready to review in shop')).toEqual(['Change a too', 'Change a']);
  await taskRow(page, 'Change a too').getByRole('img', { name: 'Would conflict with other work' }).waitFor();
  await expect.poll(() => taskRow(page, 'Change a too').textContent()).toMatch(/mdone.*\+1 −1\$0\.22/);
  await stage(page, 'Needs you in api').getByText('Which one?').waitFor();
  await expectAccessible(page);

  await button(page, 'Needs you 1').click();
  expect(await page.locator('.task-title').allTextContents()).toEqual(['Ask me']);
  await page.getByRole('radio', { name: 'Blue' }).check();
  await button(page, 'Answer').click();
  await page.getByText('No task is at this stage now.').waitFor();
  await expect.poll(() => asking.heard('tool').join()).toContain('Blue');
});

test('a task is given to several models, whose tries stay together in the overview', async () => {
  await using hub = await startHub({ cwd: repository().path });
  const page = await openPage(panelUrl(hub));
  await taskField(page).fill('Sow kale');
  for (const model of ['mock-edit', 'mock-text', 'mock-echo', 'mock-plan']) {
    await button(page, 'Add a try').click();
    await input(startBox(page), 'Model').fill(model);
  }
  expect(await button(page, 'Add a try').isDisabled()).toBe(true);
  await expectAccessible(page);
  for (const number of [5, 4, 3]) {
    if (number < 5) await chip(page, `Try ${number}`).click();
    await button(page, 'Remove this try').click();
  }
  await button(page, 'Start 2 tries').click();
  await page.waitForURL(/#\/tries\//);
  const comparison = page.url();
  await page.goBack();
  await expect.poll(() => titlesIn(page, 'Needs you')).toEqual(['Try 1', 'Try 2']);
  await taskRow(page, 'Try 2').getByText('mock-edit').waitFor();
  await expectAccessible(page);
  await page.getByRole('link', { name: 'Compare the tries of Sow kale' }).click();
  expect(page.url()).toBe(comparison);
});

test('one task or many are archived, and that is undone', async () => {
  await using hub = await startHub();
  const ids = Array.from({ length: 7 }, (_, index) => `t${index}`);
  for (const id of ids) await hub.api.session.create.mutate({ id });
  const archived = () =>
    expect.poll(async () => (await hub.api.session.list.query()).filter((each) => each.archived).map(({ id }) => id));
  const page = await openPage(panelUrl(hub));
  await button(page, 'Archive t6').press('Enter');
  await expectFocused(button(page, 'Undo'));
  await archived().toEqual(['t6']);
  await page.getByRole('button', { name: /^Select all/ }).click();
  await page.getByRole('checkbox', { name: 'Select t3' }).uncheck();
  await expectAccessible(page);
  await button(page, 'Archive').click();
  await page.getByText('Archived 5 tasks').waitFor();
  await expect.poll(() => titlesIn(page, 'Done')).toEqual(['t3']);
  await button(page, 'Undo').click();
  await archived().toEqual(['t6']);
  await expectFocused(button(page, 'All'));

  await pick(page, 'More for t3', 'Archive');
  await archived().toEqual(['t3', 't6']);
  await button(page, 'Undo').click();
  await archived().toEqual(['t6']);
});

test('a session that needs you below the fold is pointed to, and the palette finds a session before a command', async () => {
  await using hub = await startHub();
  const needy = await ScriptedWorker.create(hub, 'needy');
  for (let count = 0; count < 12; count++) await hub.api.session.create.mutate({ id: `idle${count}` });
  const open = await ScriptedWorker.create(hub, 'top');
  const page = await openPage(panelUrl(hub, '#/s/top'), { viewport: { width: 1280, height: 720 } });
  await needy.confirm();
  await button(page, '1 needs you below').click();
  await expectFocused(page.getByRole('link', { name: /^needy/ }));
  await button(page, '1 needs you below').waitFor({ state: 'detached' });

  const leads = async (query, expected) => {
    await page.getByRole('combobox').fill(query);
    await expect
      .poll(() => page.getByRole('option', { selected: true }).locator('.choice-label').allTextContents())
      .toEqual(expected);
  };
  await page.keyboard.press('Control+k');
  await leads('top', ['Open top']);
  await leads('stop', ['Stop worker']);
  await leads('top worker', []);
  await page.keyboard.press('Enter');
  await leads('idle1', ['Open idle1']);
  expect(open.received.filter(({ data }) => data.operation === 'shutdown')).toEqual([]);
});

test('a run that the hub’s stop cut off needs you and goes on from there, and a cancelled one says so', async () => {
  await using hub = await startHub();
  for (const id of ['cut', 'dropped']) {
    await hub.api.session.create.mutate({ id, spec: { workspace: tempDir() } });
    await hub.api.session.send.mutate({ id, text: id });
    await hub.approval(id);
  }
  await hub.api.session.cancel.mutate({ id: 'dropped' });
  await hub.session('dropped', ({ status }) => status === 'idle');
  await hub.stop();
  await hub.start();
  const page = await openPage(panelUrl(hub));
  await taskRow(page, 'dropped').getByText('Cancelled').waitFor();
  await taskRow(page, 'cut').getByText('Unfinished: the hub was stopped').waitFor();
  expect(await titlesIn(page, 'Needs you')).toEqual(['cut']);
  await taskRow(page, 'cut').getByRole('link').click();
  await page.getByRole('log').getByText('The run was cut off').waitFor();
  await button(page, 'Continue run').click();
  await hub.session('cut', ({ requests }) => requests.at(-1).operation === 'continue' && requests.at(-1).runId);
});
