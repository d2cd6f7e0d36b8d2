import { expect, test } from 'vitest';
import { expectAccessible, PHONE } from '../support/browser.ts';
import { isRunning } from '../support/hub.ts';
import { button, expectFocused, expectState, messageBox, pick, send, usePanel } from '../support/panel.ts';
import { ScriptedWorker } from '../support/scripted-worker.ts';

const panel = usePanel();
const row = (page, id) => page.getByRole('link', { name: new RegExp(`^${id} `) });
const names = (page) => page.locator('.session-name').allTextContents();

test('rows show state, unread answers and approval counts, keep their order, and can be filtered', async () => {
  const first = await ScriptedWorker.create(panel.hub, 'alpha');
  const second = await ScriptedWorker.create(panel.hub, 'beta');
  await panel.hub.api.session.create.mutate({ id: 'constructor' });
  const page = await panel.open('#/s/constructor');
  await expectState(page, 'Asleep');
  const order = await names(page);
  expect(order.slice(0, 3)).toEqual(['constructor', 'beta', 'alpha']);

  first.admit();
  await row(page, 'alpha').getByText('Working').waitFor();
  first.respond('Done.');
  first.finish();
  second.admit();
  await Promise.all([second.confirm(), second.confirm()]);
  await row(page, 'alpha').getByRole('img', { name: 'unread' }).waitFor();
  await row(page, 'beta').getByText('2 to approve').waitFor();
  expect(await names(page)).toEqual(order);
  await expectAccessible(page);

  const filter = page.getByRole('searchbox', { name: 'Filter sessions' });
  await filter.fill('needs YOU');
  expect(await names(page)).toEqual(['beta']);
  await filter.fill('nothing-like-it');
  await page.getByText('No session matches').waitFor();
  await filter.fill('alp');
  await filter.press('Enter');
  await page.getByRole('heading', { name: 'alpha', exact: true }).waitFor();
  await page.getByText('Completed').waitFor();
  await row(page, 'alpha').getByRole('img', { name: 'unread' }).waitFor({ state: 'detached' });
  await page.reload();
  await expectState(page, 'Ready');
  expect(await row(page, 'alpha').getByRole('img').count()).toBe(0);
});

test('a worker is started, restarted, stopped, killed and deleted from the panel', async () => {
  const { hub } = panel;
  await hub.api.session.create.mutate({ id: 'life' });
  const page = await panel.open('#/s/life');
  await pick(page, 'Session actions', 'Start worker');
  await expectState(page, 'Ready');
  const { pid } = (await hub.session('life')).process;

  await pick(page, 'Session actions', 'Restart worker');
  await hub.session('life', (session) => session.worker && session.process.pid !== pid);
  await expectState(page, 'Ready');
  expect(isRunning(pid)).toBe(false);
  await pick(page, 'Actions for life', 'Stop worker');
  await expectState(page, 'Stopped');

  await pick(page, 'Session actions', 'Start worker');
  await expectState(page, 'Ready');
  await pick(page, 'Session actions', 'Force kill…');
  await button(page, 'Cancel').click();
  await expectFocused(button(page, 'Session actions'));
  await pick(page, 'Session actions', 'Force kill…');
  await button(page, 'Force kill').click();
  await expectState(page, 'Stopped');
  expect((await hub.session('life')).process.processGroupKilled).toBe(true);

  await pick(page, 'Session actions', 'Start worker');
  await expectState(page, 'Ready');
  await messageBox(page).fill('A draft of the old session');
  await pick(page, 'Session actions', 'Delete session…');
  await button(page, 'Delete').click();
  await row(page, 'life').waitFor({ state: 'detached' });
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await page.getByLabel('What should be done?').waitFor();
  await page.goto(`${hub.url}#/s/life`);
  await page.getByText('No such session').waitFor();
  await hub.api.session.create.mutate({ id: 'life' });
  expect(await messageBox(page).inputValue()).toBe('');
  expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain('old session');
});

test('a worker that dies says why, and leads to its logs', async () => {
  const { config, session } = panel.hub.api;
  const command = ['sh', '-c', 'echo "<b>no such model</b>" >&2; exit 3'];
  const text = JSON.stringify({ launcher: { kind: 'command', command } });
  await config.save.mutate({ kind: 'launch', id: 'dying', text, revision: null });
  const worker = await config.template.query({ kind: 'worker', source: 'deployment' });
  await config.save.mutate({ kind: 'worker', id: 'mock', text: worker.text, revision: null });
  await session.create.mutate({ id: 'doomed' });

  const page = await panel.open('#/s/doomed');
  await pick(page, 'Session actions', 'Apply configurations…');
  await page.getByLabel('Launch file').selectOption('dying');
  await page.getByLabel('Worker file').selectOption('mock');
  await button(page, 'Apply').click();
  await send(page, 'Hello');
  await expectState(page, 'Failed');
  await page.locator('.session-dock').getByText('<b>no such model</b>').waitFor();
  await button(page, 'Try again').waitFor();
  await page.getByRole('log', { name: 'Conversation' }).getByText('<b>no such model</b>').waitFor();
  await expectFocused(messageBox(page));
  await button(page, 'Show logs').click();
  await page.getByRole('log', { name: 'Worker output' }).getByText('<b>no such model</b>').waitFor();
  await expectAccessible(page);
});

test('the inspector shows identity, process, counters, raw events and the snapshot', async () => {
  const session = await panel.hub.startSession('inspected', { model: 'mock-text' });
  const page = await panel.open('#/s/inspected');
  await button(page, 'Inspector').click();
  const inspector = page.getByRole('region', { name: 'Inspector' });
  const fact = (name) => inspector.locator(`dt:text-is("${name}") + dd`).textContent();
  expect(await fact('Worker')).toBe(session.identity.workerId);
  expect(await fact('PID')).toBe(String(session.process.pid));
  expect(await fact('Gaps')).toBe('0');
  const before = Number(await fact('Events'));
  await send(page, 'Remember the word heron');
  await expect.poll(async () => Number(await fact('Events'))).toBeGreaterThan(before);
  await button(page, 'Show endpoints').click();
  expect(await fact('events')).not.toContain('token=');
  await expectAccessible(page);

  await page.getByRole('tab', { name: 'Events' }).click();
  await page.getByRole('searchbox', { name: 'Filter events' }).fill('run_fin');
  await inspector.getByText('run_finished').click();
  await inspector.getByText('"status": "completed"').waitFor();
  await expectAccessible(page);
  await page.getByRole('tab', { name: 'Snapshot' }).click();
  await inspector.locator('pre').getByText('Remember the word heron').waitFor();
  await expectAccessible(page);
  await button(page, 'Close inspector').click();
  await expectFocused(button(page, 'Inspector'));
});

test('the palette offers only what can be done now', async () => {
  const worker = await ScriptedWorker.create(panel.hub, 'steered');
  const page = await panel.open('#/inbox');
  // What a search of the other tests' sessions finds comes later, below the commands.
  const commands = page
    .getByRole('option')
    .filter({ hasNot: page.locator('.snippet'), hasNotText: 'Show all results' });
  const offered = () => commands.locator('.choice-label').allTextContents();
  await page.getByRole('heading', { name: 'Approvals', exact: true }).waitFor();
  await page.keyboard.press('Control+k');
  await expect.poll(offered).toContain('Go to Configurations');
  expect((await offered()).filter((label) => /run|worker|Approvals/.test(label))).toEqual([]);
  await expectAccessible(page);
  await page.keyboard.type('steer open');
  await page.keyboard.press('Enter');

  await expectFocused(messageBox(page));
  await page.keyboard.press('Control+k');
  await page.getByRole('combobox').fill('run');
  await expect.poll(offered).toEqual(['Continue run']);
  worker.admit();
  await expect.poll(offered).toEqual(['Cancel run']);
  // The highlighted command has gone, and Enter must not run the one that took its place.
  expect(await page.getByRole('option', { selected: true }).count()).toBe(0);
  await page.keyboard.press('Enter');
  await page.keyboard.press('ArrowDown');
  await page.getByRole('option', { name: 'Cancel run', selected: true }).waitFor();
  await page.getByRole('option', { name: 'Cancel run' }).click();
  expect((await worker.next('cancel')).run_id).toBe(worker.runId);
  await expectFocused(messageBox(page));
});

test('a menu works by keyboard alone, and a control that cannot act says why', async () => {
  await panel.hub.api.session.create.mutate({ id: 'keys' });
  const page = await panel.open('#/s/keys');
  await button(page, 'Session actions').press('Enter');
  await expectFocused(page.getByRole('menuitem', { name: 'Rename…' }));
  await page.keyboard.press('ArrowDown');
  await expectFocused(page.getByRole('menuitem', { name: 'Change model or workspace…' }));
  await expectAccessible(page);
  await page.keyboard.press('Escape');
  await expectFocused(button(page, 'Session actions'));

  await button(page, 'Send').hover();
  await page.getByRole('tooltip', { name: 'Write a message first' }).waitFor();
});

test('a dialog closes with its session, so it cannot delete a new one of the same name', async () => {
  const { session } = panel.hub.api;
  await session.create.mutate({ id: 'reborn' });
  const page = await panel.open('#/s/reborn');
  await pick(page, 'Session actions', 'Delete session…');
  await page.getByRole('dialog').waitFor();
  await session.delete.mutate({ id: 'reborn' });
  await session.create.mutate({ id: 'reborn' });
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await expectState(page, 'Asleep');
});

test('a click beside a dialog closes it only until something is typed', async () => {
  const page = await panel.open('#/inbox');
  await button(page, 'New session').click();
  await expectFocused(page.getByLabel('Workspace'));
  await page.locator('.scrim').click({ position: { x: 5, y: 5 } });
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await button(page, 'New session').click();
  await page.getByLabel('Workspace').fill('/a/long/path');
  await page.locator('.scrim').click({ position: { x: 5, y: 5 } });
  expect(await page.getByLabel('Workspace').inputValue()).toBe('/a/long/path');
  await page.keyboard.press('Escape');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
});

test('an inspector that covers the conversation takes the focus, and does not cover the next session', async () => {
  for (const id of ['covered', 'uncovered']) await panel.hub.api.session.create.mutate({ id });
  const page = await panel.open('#/s/covered', { viewport: PHONE });
  await button(page, 'Inspector').press('Enter');
  await expectFocused(page.getByRole('tab', { name: 'Overview' }));
  await page.evaluate(() => location.assign('#/s/uncovered'));
  await page.getByRole('heading', { name: 'uncovered', exact: true }).waitFor();
  expect(await messageBox(page).isVisible()).toBe(true);
});

test('Copy works on a page served over plain http, which has no navigator.clipboard', async () => {
  const worker = await ScriptedWorker.create(panel.hub, 'copied');
  worker.admit();
  worker.respond('```\nmake all\n```');
  const page = await panel.open('#/s/copied');
  await page.evaluate(() => {
    Object.defineProperty(window, 'isSecureContext', { value: false });
    Object.defineProperty(navigator, 'clipboard', { value: undefined });
  });
  await button(page, 'Copy code').click();
  await messageBox(page).press('Control+v');
  expect(await messageBox(page).inputValue()).toBe('make all');
});
