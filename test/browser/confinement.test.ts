import { existsSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startSite } from '../sandbox/support/confined.ts';
import { expectAccessible } from '../support/browser.ts';
import { needs } from '../support/needs.ts';
import { button, pick, send, usePanel } from '../support/panel.ts';
import { commandCall, ScriptedWorker } from '../support/scripted-worker.ts';
import { tempDir } from '../support/temp.ts';
import { call, command, startProvider } from '../worker/support/provider.ts';

const panel = usePanel();
const prompt = (page, text) => page.getByRole('article').filter({ hasText: text });
const line = (page, text) => page.getByRole('log').locator('.line').filter({ hasText: text });
const rowsOf = (page, name) => page.getByRole('list', { name }).getByRole('listitem');
const exported = async (id) => (await panel.hub.api.session.export.query({ id, format: 'markdown' })).text;

async function openOn(id, script, mode = 'ask') {
  needs('bubblewrap');
  const provider = await startProvider(script);
  const workspace = realpathSync(tempDir());
  await panel.hub.api.session.create.mutate({ id, spec: { workspace, baseUrl: `${provider.url}/v1`, model: 'm' } });
  await panel.hub.api.session.setConfirmMode.mutate({ id, mode });
  return { workspace, page: await panel.open(`#/s/${id}`) };
}

test('a prompt switches to Auto and runs confined, and the way out of the sandbox shows its reason', async () => {
  const plant = 'mkdir .simplex && touch .simplex/mine';
  const outside = join(tempDir(), 'note');
  const script = [
    command('echo one > one'),
    command(plant),
    command(`touch ${outside}`, { full_access: 'The note lives outside the project' }),
    'All done.',
  ];
  const { page, workspace } = await openOn('switching', script);
  await send(page, 'Tidy the notes');
  await prompt(page, `with your full rights. Workspace: ${workspace}`).waitFor();
  await expectAccessible(page);
  await button(page, 'Switch to Auto and run confined').click();
  await prompt(page, 'asks to leave the sandbox: “The note lives outside the project”').waitFor();
  expect(
    await page
      .getByRole('button', { name: /confined$/ })
      .and(page.locator('.approval *'))
      .count(),
  ).toBe(0);
  await page.getByRole('main').getByText('Auto mode', { exact: true }).waitFor();
  await line(page, 'echo one').filter({ hasText: 'Confined' }).waitFor();
  await line(page, plant).filter({ hasText: 'Limited by the sandbox' }).click();
  await page.getByRole('log').locator('.notice').filter({ hasText: 'Sandbox:' }).first().waitFor();
  await expectAccessible(page);
  await button(page, 'Approve').click();
  await line(page, outside).filter({ hasText: 'Full access' }).waitFor();
  await page.getByText('All done.').waitFor();
  expect([existsSync(outside), existsSync(join(workspace, '.simplex/mine'))]).toEqual([true, false]);
  expect(await exported('switching')).toMatch(/^# Tidy the notes\n.*Ran confined.*\*Sandbox: .*Ran with full access/s);
});

test('a connection shows host, port and command, and is allowed once or for the session', async () => {
  needs('curl');
  const site = await startSite();
  const destination = `host.simplex.internal:${site.port}`;
  const fetching = (path) => command(`curl -s http://${destination}/${path}`);
  const { page } = await openOn('fetching', [fetching('a'), fetching('b'), fetching('c'), 'Fetched.'], 'auto');
  await send(page, 'Fetch');
  await prompt(page, `${destination}/a`).getByText('private address').waitFor();
  await prompt(page, `waiting to connect to ${destination}`).waitFor();
  await line(page, 'Connect to').filter({ hasText: 'Needs approval' }).waitFor();
  await expectAccessible(page);
  await button(page, 'Allow once').click();
  await button(prompt(page, `${destination}/b`), 'Allow for this session').click();
  await page.getByText('Fetched.').waitFor();
  expect(site.requests.map(({ url }) => url)).toEqual(['/a', '/b', '/c']);
  expect(await line(page, 'Connect to').filter({ hasText: 'Approved' }).count()).toBe(3);
  expect(await panel.hub.api.approval.rules.query()).toMatchObject([
    { host: `127.0.0.1:${site.port}`, sessionId: 'fetching' },
  ]);
  expect(await exported('fetching')).toContain(`### Connection to ${destination} (allowed)`);
});

test('a write shows its real place and a diff against the file, with white space drawn', async () => {
  const kept = Array.from({ length: 2000 }, (_, index) => `line ${index}\n`).join('');
  const script = [
    call('write_file', { path: 'link.txt', content: `${kept}new\n` }),
    call('write_file', { path: 'Makefile', content: 'all:\n    make\r\n' }),
    'Written.',
  ];
  const { page, workspace } = await openOn('writing', script);
  const real = join(realpathSync(tempDir()), 'real.txt');
  writeFileSync(real, `\uFEFF${kept}old\n`.replaceAll('\n', '\r\n'));
  symlinkSync(real, join(workspace, 'link.txt'));
  writeFileSync(join(workspace, 'Makefile'), 'all:\r\n\tmake\n');
  const changed = () => page.locator('.approval :is([data-line=added], [data-line=removed])').allTextContents();
  await send(page, 'Write');
  await prompt(page, `Outside the workspace ${real} through a link, from link.txt`).waitFor();
  await expect.poll(changed).toEqual(['old⟨U+000D⟩', 'new⟨U+000D⟩']);
  await expectAccessible(page);
  await button(page, 'Deny').click();

  await prompt(page, 'Only white space changes').waitFor();
  expect(await changed()).toEqual(['all:⟨U+000D⟩', '→\tmake', 'all:', '····make⟨U+000D⟩']);
  expect(await prompt(page, 'through a link').count()).toBe(0);
  await page.getByRole('button', { name: 'Always allow write_file' }).click();
  await page.getByRole('dialog').getByText('This call and later ones run confined').waitFor();
  await page.getByLabel('Where').selectOption('workspace');
  await expectAccessible(page);
  await button(page, 'Save and approve').click();
  await page.getByText('Written.').waitFor();
  expect(readFileSync(join(workspace, 'Makefile'), 'utf8')).toBe('all:\n    make\r\n');
  const { records } = await panel.hub.api.approval.audit.query({ sessionId: 'writing', decision: 'approved' });
  expect(records).toMatchObject([{ access: 'confined' }]);
  expect((await panel.hub.api.approval.rules.query()).at(-1)).toMatchObject({ tool: 'write_file', workspace });
});

test('Ctrl+Enter approves with the empty reason field open, and decides nothing over a written reason', async () => {
  const worker = await ScriptedWorker.create(panel.hub, 'keys');
  const page = await panel.open('#/s/keys');
  const asked = await worker.confirm(commandCall('make'));
  await button(page, 'Approve').click({ trial: true });
  await button(page, 'Add reason').click();
  await page.keyboard.type('no');
  await page.keyboard.press('Control+Enter');
  await page.getByText('Enter denies with this reason').waitFor();
  await page.getByLabel('Reason for denying').fill('');
  await page.keyboard.press('Control+Enter');
  expect((await asked.answer()).decision).toBe('approved');
});

test('without a sandbox Auto says why not, rules that cannot hold are named, and Approve shows everywhere', async () => {
  const worker = await ScriptedWorker.create(panel.hub, 'bare');
  const rule = await panel.hub.api.approval.addRule.mutate({ effect: 'deny', tool: 'read_text', pathPrefix: '.env' });
  onTestFinished(() => panel.hub.api.approval.removeRule.mutate({ id: rule.id }));
  const { sandbox, ruleWarnings } = await panel.hub.session('bare', (session) => session.ruleWarnings.length > 0);
  const page = await panel.open('#/s/bare');
  await page.getByText('A deny rule may not hold in this session').click();
  await page.getByRole('group').getByText(ruleWarnings[0]).waitFor();
  await button(page, 'Confirm: ask').click();
  const auto = page.getByRole('menuitemradio', { name: 'Auto' });
  expect(await auto.isDisabled()).toBe(true);
  expect(await auto.textContent()).toContain(sandbox.reason.slice(0, -1));
  await expectAccessible(page);
  await page.keyboard.press('Escape');
  await worker.confirm(commandCall('make bare'));
  await pick(page, 'Confirm: ask', /^Approve/, 'menuitemradio');
  await page.getByRole('main').getByText('Approve mode', { exact: true }).waitFor();
  await page.locator('.session-row').filter({ hasText: 'bare' }).getByText('Approve mode').waitFor();
  await page.getByRole('link', { name: /^Approvals/ }).click();
  await prompt(page, 'make bare').getByText('Approve mode').waitFor();
  await page.getByText('Running calls unseen').getByRole('link', { name: 'bare' }).waitFor();
  await expectAccessible(page);
});

test('a session is created in Ask unless Auto is chosen', async () => {
  needs('bubblewrap');
  const page = await panel.open('#/inbox');
  await page.getByRole('button', { name: 'New session' }).first().click();
  const mode = page.getByRole('dialog').getByLabel('Approvals');
  expect(await mode.inputValue()).toBe('Ask');
  await mode.selectOption('Auto');
  await page.getByLabel('Provider').selectOption('mock');
  await page.getByLabel('Workspace', { exact: true }).fill(tempDir());
  await page.getByLabel('Name', { exact: true }).fill('born-auto');
  await expectAccessible(page);
  await button(page, 'Create').click();
  await button(page, 'Confirm: auto').waitFor();
});

test('rules are written by path, host and workspace, and have full access only when that is chosen', async () => {
  const page = await panel.open('#/rules');
  const field = (name) => page.getByRole('dialog').getByLabel(name, { exact: true });
  async function add(fill, shown) {
    await button(page, 'New rule').click();
    await fill();
    await button(page, 'Add rule').click();
    await rowsOf(page, 'Rules').filter({ hasText: shown }).waitFor();
  }
  await add(async () => {
    await field('Tool').fill('write_file');
    await field('Path').fill('src');
    await field('Where').selectOption('All sessions in one workspace');
    await field('Workspace').fill('/srv/app');
    await expectAccessible(page);
  }, /editing at or under src in the workspace\s*All sessions in \/srv\/app · Confined/);
  await add(async () => {
    await field('Command starts with').fill('docker build');
    await field('Runs').selectOption('With full access');
  }, /docker build.*Full access/);
  await add(async () => {
    await field('Runs').selectOption('With full access');
    await field('Tool').fill('network');
    await field('Host').fill('*.example.test');
  }, 'Allow connections to *.example.test');
  await add(async () => {
    await field('Tool').fill('deploy_site');
    await field('Covers').selectOption('Every call of the tool');
    await button(page, 'Add rule').click();
    await page.getByRole('alert').getByText('is no tool "deploy_site"').waitFor();
    await field('Comes from').selectOption('A plugin of the worker');
  }, 'Allow every deploy_site call');
  await expectAccessible(page);
});

test('the audit page is live, holds new records back while one is being read, and filters by access', async () => {
  const worker = await ScriptedWorker.create(panel.hub, 'watched');
  await panel.hub.api.session.setConfirmMode.mutate({ id: 'watched', mode: 'approve' });
  const page = await panel.open('#/audit?session=watched');
  const rows = rowsOf(page, 'Audit records');
  const run = async (text) => (await worker.confirm(commandCall(text))).answer();
  await rows.filter({ hasText: 'Mode changed' }).waitFor();
  await run('make first');
  const first = rows.filter({ hasText: 'make first' }).filter({ hasText: 'Full access' });
  await first.locator('summary').click();
  await first.getByText('The worker received the answer').waitFor();
  const place = await first.boundingBox();
  await run('make second');
  await button(page, 'Show 1 new').waitFor();
  expect(await first.boundingBox()).toEqual(place);
  await expectAccessible(page);
  await button(page, 'Show 1 new').click();
  await rows.first().getByText('make second').waitFor();
  expect(await first.locator('details').getAttribute('open')).toBe('');
  await page.getByLabel('Show').selectOption('Ran with full access');
  await expect.poll(() => rows.count()).toBe(2);
  await page.getByLabel('Show').selectOption('Ran confined');
  await page.getByText('Nothing matches these filters.').waitFor();
});
