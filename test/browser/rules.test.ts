import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { expectAccessible, PHONE, useBrowser } from '../support/browser.ts';
import { startHub } from '../support/hub.ts';
import { commandCall, ScriptedWorker } from '../support/scripted-worker.ts';

const openPage = useBrowser();
let hub;
beforeAll(async () => {
  hub = await startHub({ settings: { mock: { toolCommand: 'uname -s && echo done' } } });
});
afterAll(() => hub[Symbol.asyncDispose]());

const open = (route, options) => openPage(`${hub.url}?token=${hub.token}#/${route}`, options);
const rowsOf = (page, name) => page.getByRole('list', { name }).getByRole('listitem');

test('"Always allow" spells out its scope, stops the next prompt, shows on the card, and can be revoked', async () => {
  await hub.startSession('daily');
  const page = await open('s/daily');
  const first = await hub.api.session.send.mutate({ id: 'daily', text: 'go' });
  await page.getByRole('button', { name: 'Always allow uname, echo' }).click();
  const dialog = page.getByRole('dialog', { name: 'Always allow' });
  await dialog.getByText('Allow uname with any further arguments, in run_command').waitFor();
  await expectAccessible(page);
  await dialog.getByRole('button', { name: 'Save and approve' }).click();
  await hub.outcome('daily', first.requestId);
  expect(await hub.api.approval.rules.query()).toMatchObject([
    { effect: 'allow', commandPrefix: 'uname', sessionId: 'daily' },
    { effect: 'allow', commandPrefix: 'echo', sessionId: 'daily' },
  ]);

  const second = await hub.api.session.send.mutate({ id: 'daily', text: 'again' });
  await hub.outcome('daily', second.requestId);
  await page.locator('[data-status]').nth(1).getByText('uname -s && echo done').first().click();
  await page.getByText('Approved by a rule: allow run_command "uname" in session daily').waitFor();

  await page.getByRole('link', { name: 'Rules' }).click();
  const row = rowsOf(page, 'Rules').filter({ hasText: 'uname' });
  await row.getByRole('link', { name: 'Used once' }).waitFor();
  await expectAccessible(page);
  await row.getByRole('button', { name: 'Revoke' }).click();
  await row.waitFor({ state: 'detached' });
  await hub.api.session.send.mutate({ id: 'daily', text: 'once more' });
  const approval = await hub.approval('daily');
  expect(approval.suggestedRules).toEqual([{ tool: 'run_command', commandPrefix: 'uname' }]);
  await hub.api.approval.decide.mutate({ id: approval.id, decision: 'denied' });
});

test('a deny rule written on a phone holds in Approve mode, and a prompt says when it may apply', async () => {
  const worker = await ScriptedWorker.create(hub, 'guarded');
  await hub.api.session.setConfirmMode.mutate({ id: 'guarded', mode: 'approve' });
  const page = await open('rules', { viewport: PHONE });
  await page.getByRole('button', { name: 'New rule' }).click();
  await page.getByLabel('Effect').selectOption('Deny');
  await page.getByLabel('Where').selectOption('guarded');
  await page.getByLabel('Command starts with').fill('git push *');
  await page.getByRole('button', { name: 'Add rule' }).click();
  await page.getByRole('alert').getByText('no wildcard').waitFor();
  await expectAccessible(page);
  await page.getByLabel('Command starts with').fill('git push');
  await page.getByRole('button', { name: 'Add rule' }).click();
  await rowsOf(page, 'Rules').filter({ hasText: 'guarded and its subagents' }).waitFor();

  expect((await (await worker.confirm(commandCall('git push'))).answer()).decision).toBe('denied');
  await worker.confirm(commandCall('git -C repo push'));
  await page.evaluate(() => location.assign('#/s/guarded'));
  await page.getByText('This call may run what a rule denies').waitFor();
  expect(await page.getByRole('button', { name: 'Always allow' }).count()).toBe(0);
  await expectAccessible(page);
});

test('a rule for every call of a tool must be chosen, and never comes from an empty field', async () => {
  await hub.api.session.create.mutate({ id: 'edits' });
  const page = await open('rules');
  await page.getByRole('button', { name: 'New rule' }).click();
  await page.getByLabel('Where').selectOption('edits');
  await page.getByLabel('Command starts with').press('Enter');
  const add = page.getByRole('button', { name: 'Add rule' });
  expect(await add.getAttribute('aria-disabled')).toBe('true');
  await page.getByLabel('Tool', { exact: true }).fill('write_file');
  await page.getByLabel('Covers').selectOption('Every call of the tool');
  await add.click();
  await rowsOf(page, 'Rules').filter({ hasText: 'Allow every write_file call' }).waitFor();
  const rules = await hub.api.approval.rules.query();
  expect(rules.filter(({ sessionId }) => sessionId === 'edits').map(({ tool }) => tool)).toEqual(['write_file']);
});

test('the audit page filters, shows exact arguments as text after the session is deleted, and exports', async () => {
  const worker = await ScriptedWorker.create(hub, 'history');
  await hub.api.session.setConfirmMode.mutate({ id: 'history', mode: 'approve' });
  const markup = 'echo <img src=x onerror=alert(1)>';
  for (const command of [markup, 'make']) await (await worker.confirm(commandCall(command))).answer();
  await (await worker.confirm(commandCall('ls'), { worker_id: 'stranger' })).answer();
  await worker.disconnect();
  await hub.session('history', (session) => !session.connected);
  await hub.api.session.delete.mutate({ id: 'history' });

  const page = await open('audit');
  const rows = rowsOf(page, 'Audit records');
  const expectRows = (count) => expect.poll(() => rows.count(), { timeout: 30_000 }).toBe(count);
  await page.getByLabel('Session', { exact: true }).fill('history');
  await expectRows(4);
  await rows.filter({ hasText: markup }).locator('summary').click();
  await page.getByText('the session was deleted').waitFor();
  await expectAccessible(page);
  await page.getByLabel('Decided by').selectOption('Identity check');
  await expectRows(1);
  await page.getByLabel('Decided by').selectOption('Anything');
  await page.getByLabel('Show').selectOption('Approved');
  await expectRows(2);
  await page.reload();
  await expectRows(2);
  expect(await page.getByLabel('Show').inputValue()).toBe('Approved');
  await page.getByLabel('Session', { exact: true }).fill('no such name');
  await expectRows(0);
  await page.getByLabel('Session', { exact: true }).fill('history');
  await expectRows(2);

  const [file] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('button', { name: 'Export' }).click(),
  ]);
  const lines = readFileSync(await file.path(), 'utf8')
    .trimEnd()
    .split('\n');
  expect(lines.map((line) => JSON.parse(line).call.arguments.command)).toEqual([markup, 'make']);
  await page.getByLabel('Contains').fill('nothing like it');
  await page.getByText('Nothing matches these filters.').waitFor();
});
