import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { childrenIn, expectNoSubagents, startInShakyEngine } from '../delegation/support.ts';
import { DESKTOP, expectAccessible, PHONE } from '../support/browser.ts';
import { until } from '../support/hub.ts';
import { button, expectState, messageBox, send, usePanel } from '../support/panel.ts';
import { callTool } from '../support/remote-tools.ts';
import { ScriptedWorker } from '../support/scripted-worker.ts';

const panel = usePanel();
const nameOf = ({ id }) => `Subagent ${id.split('-')[1]}`;
/** The session list, with `>` before a row that is indented. */
const rowsOf = (page) =>
  page.locator('.session-name').evaluateAll((names) => {
    const edge = names[0].getBoundingClientRect().left;
    return names.map((name) => (name.getBoundingClientRect().left > edge ? '> ' : '') + name.textContent);
  });

test('the Plan tab shows only while there is a plan, and follows it', async () => {
  const worker = await ScriptedWorker.create(panel.hub, 'planner');
  worker.admit();
  const replace = (markdown) => callTool(worker, 'plan/replace', { operation: 'replace', markdown });
  const page = await panel.open('#/s/planner');
  const tab = page.getByRole('link', { name: 'Plan', exact: true });
  await messageBox(page).waitFor();
  expect(await tab.count()).toBe(0);

  await replace('# Repot\n\n- [ ] Buy soil\n- [ ] Water <img src=x onerror=alert(1)>');
  await tab.click();
  const plan = page.getByRole('region', { name: 'Plan' });
  await plan.getByText('0 of 2 done').waitFor();
  expect(await plan.locator('img').count()).toBe(0);
  await replace('# Repot\n\n- [x] Buy soil\n- [ ] Water\n- [ ] Move it to the window');
  await plan.getByText('1 of 3 done').waitFor();
  await page.reload();
  await plan.getByText('Move it to the window').waitFor();
  await expectAccessible(page);

  await replace('');
  await messageBox(page).waitFor();
  expect(await tab.count()).toBe(0);
  writeFileSync(join(panel.hub.dataDir, 'sessions/planner/plan.json'), '{"markdown":');
  await page.reload();
  await plan.getByText(/The plan cannot be read.*plan\.json/).waitFor();
});

test('children nest under their parent, ask through it, and can be read, given a policy and stopped', async () => {
  const { hub } = panel;
  await hub.startSession('lead', { model: 'mock-delegate' });
  await hub.api.session.create.mutate({ id: 'newer' });
  const page = await panel.open('#/s/lead');
  const task = 'Have each run a command.';
  await send(page, task);
  await until(async () => (await hub.api.approval.list.query()).length === 2);
  const nested = (await childrenIn(hub)).map((each) => `> ${nameOf(each)}`);
  await expect.poll(async () => (await rowsOf(page)).slice(0, 4)).toEqual(['newer', task, ...nested]);
  const filter = page.getByLabel('Filter sessions');
  await filter.fill('mock-delegate');
  await expect.poll(() => rowsOf(page)).toEqual([task, ...nested]);
  await filter.press('Enter');
  expect(new URL(page.url()).hash).toBe('#/s/lead');
  await filter.press('Escape');
  await page.getByText('1 of 2').waitFor();
  await expectAccessible(page);
  await page.getByRole('button', { name: /^Approve/ }).click();
  const [waiting] = await until(async () => {
    const open = await hub.api.approval.list.query();
    return open.length === 1 && open;
  });

  const child = { id: waiting.sessionId };
  await page.getByRole('link', { name: /^Approvals/ }).click();
  await page.getByRole('link', { name: `${task} › ${nameOf(child)}` }).click();
  await expectState(page, 'Needs you');
  await page.getByRole('button', { name: /^Approve/ }).click();
  await page.getByRole('main').getByText('The command exited with code 0').waitFor();
  expect(await messageBox(page).count()).toBe(0);
  await button(page, 'Confirm: ask').click();
  await page.getByText('Its parent’s mode limits these choices.').waitFor();
  expect(await page.getByRole('menuitemradio', { name: 'Auto' }).count()).toBe(0);
  await page.getByRole('menuitemradio', { name: /^Deny/ }).click();
  await hub.session(child.id, (session) => session.confirmMode === 'deny');
  const audit = await panel.open('#/audit?session=lead&show=Approved');
  await audit
    .getByRole('listitem')
    .filter({ hasText: `lead › ${nameOf(child)}` })
    .waitFor();
  await page.setViewportSize(PHONE);
  await expectAccessible(page);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.width);

  await hub.entry('lead', (entry) => entry.event === 'run_finished');
  await button(page, 'Stop').click();
  await expectState(page, 'Stopped');
  await page.reload();
  await page.getByRole('main').getByText('The command exited with code 0').waitFor();
  await page
    .getByRole('main')
    .getByRole('button', { name: /Hello from simplex-hub/ })
    .first()
    .waitFor();
  expect(await button(page, 'Stop').count()).toBe(0);

  await page.setViewportSize(DESKTOP);
  await hub.api.session.stop.mutate({ id: 'lead' });
  const family = async () => (await rowsOf(page)).filter((row) => row.startsWith('>'));
  await expect.poll(family).toEqual([`> ${nameOf(child)}`]);
  await page.getByRole('region', { name: 'Subagent' }).getByRole('link').click();
  await page.getByText('Both subagents have reported.').waitFor();
  expect(await family()).toEqual([]);
  await button(page, 'Stopped subagents (2)').click();
  await expect.poll(family).toEqual(nested);
  await expectAccessible(page);
  await page
    .getByRole('link', { name: nameOf(child) })
    .first()
    .click();
  await page.getByRole('heading', { name: nameOf(child) }).waitFor();
  await hub.api.session.delete.mutate({ id: 'lead' });
  await page.getByText('No such subagent').waitFor();
});

test('a child that could not be cleaned up says why, and the operator can settle it', async () => {
  const { parent, answerFor } = await startInShakyEngine(panel.hub, 'shaky');
  const child = await parent.beget();
  answerFor(child, 'unreachable');
  const page = await panel.open(`#/s/${child.id}`);
  await button(page, 'Stop').click();
  await page.getByText(/kept because its container is not proven dead/).waitFor();
  await expectState(page, 'Failed');
  await expectAccessible(page);
  await button(page, 'Mark as ended…').click();
  await button(page, 'It has ended').click();
  await expectState(page, 'Stopped');
  await expectNoSubagents(panel.hub);
});

test('a folder that belongs to no session is pointed out until it is gone', async () => {
  const folder = join(panel.hub.dataDir, 'subagents', `subagent-${crypto.randomUUID()}`);
  mkdirSync(join(folder, 'logs'), { recursive: true });
  const page = await panel.open('');
  const pointer = page.getByRole('button', { name: /Subagent folders to check/ });
  await pointer.click();
  await page.getByRole('dialog').getByText(folder).waitFor();
  await expectAccessible(page);
  rmSync(folder, { recursive: true });
  await button(page, 'Check again').click();
  await pointer.waitFor({ state: 'detached' });
});
