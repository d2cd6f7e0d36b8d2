import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folder, repository, task } from '../checkouts/support.ts';
import { expectAccessible, PHONE } from '../support/browser.ts';
import { startHub } from '../support/hub.ts';
import { button, expectState, panelUrl, usePanel } from '../support/panel.ts';
import { tempDir } from '../support/temp.ts';
import { fileRow, numbered, openChanges, pane } from './changes-support.ts';
import { conversation } from './transcript-script.ts';

const panel = usePanel();
const review = async (id, options) => openChanges(await panel.open(`#/s/${id}`, options));
const said = (page, text) => pane(page).locator('.notice').filter({ hasText: text });
const message = (page) => page.getByLabel('Commit message');
const checked = (check) => ({ 'a.txt': 'one\n', '.simplex/project.jsonc': JSON.stringify({ check }) });

async function land(page, text) {
  await button(page, 'Land…').click();
  if (text) await message(page).fill(text);
  await button(page, 'Land').click();
}

test('two mock tasks show that they conflict; one lands, and the other is handed back, resolved and landed', async () => {
  const { api } = panel.hub;
  const repo = repository();
  for (const [id, raw] of Object.entries({ kale: 'Sow kale', peas: 'Sow peas' })) {
    await api.session.create.mutate({ id, spec: { workspace: repo.path, model: 'mock-edit', checkout: true } });
    await api.session.setConfirmMode.mutate({ id, mode: 'approve' });
    await api.session.send.mutate({ id, content: [{ type: 'text', modality: 'text', raw }] });
    await panel.hub.session(id, ({ changes }) => changes?.files === 2);
  }
  const page = await review('kale');
  const overlap = said(page, 'Sow peas changes 1 file of this task. Whichever lands second will conflict.');
  await overlap.getByText('In conflict: 1').click();
  await overlap.getByText('mock-demo/wishes.ts').waitFor();
  await page.getByRole('link', { name: /^Sow peas.*Would conflict with other work/ }).waitFor();
  await expectAccessible(page);
  await overlap.getByRole('link').click();
  await page.getByRole('heading', { name: 'Sow peas' }).waitFor();
  await land(page, 'Add peas\n\nThey are "sweet".');
  await said(page, 'Landed on main as').waitFor();
  expect(repo.git('log', '-1', '--format=%B')).toBe('Add peas\n\nThey are "sweet".');

  await page.goBack();
  await said(page, 'main has moved, and changed 1 file of this task. Landing would conflict.').waitFor();
  await land(page, 'Add kale');
  await said(page, 'Nothing landed').getByText('mock-demo/wishes.ts').waitFor();
  await button(page, 'Hand it to the agent').click();
  await button(page, 'Hand it to the agent').waitFor({ state: 'detached' });
  expect(await page.evaluate(() => document.activeElement.tagName)).not.toBe('BODY');
  await panel.hub.session('kale', ({ requests }) => requests[1]?.status === 'completed');
  await expectState(page, 'Ready');
  await land(page);
  await said(page, 'Landed on main as').waitFor();
  expect(repo.git('log', '-1', '--format=%s')).toBe('Add kale');
  expect(
    repo
      .read('mock-demo/wishes.ts')
      .match(/Sow \w+|[<=>]{7}/g)
      .slice(0, 2)
      .sort(),
  ).toEqual(['Sow kale', 'Sow peas']);

  await button(page, 'Undo…').click();
  await page.getByRole('radio', { name: /^After a landing/ }).waitFor();
  expect(await page.getByRole('radio', { name: /^At an attempt that did not land/ }).count()).toBe(1);
  expect(await page.getByRole('radio', { name: /^Before a landing/ }).isChecked()).toBe(true);
});

test('work in the way is named, a base that merges cleanly says so, and the agent’s own commits can land', async () => {
  const repo = repository({ 'a.txt': numbered(20) });
  const work = await task(panel.hub, 'own', repo);
  await work.run('echo 21 >> a.txt; git commit -qam First; echo 22 >> a.txt; git commit -qam Second');
  repo.write({ 'a.txt': `mine\n${numbered(20)}` });
  const page = await review('own');
  await land(page);
  await said(page, 'Nothing landed').getByRole('listitem').getByText('a.txt').waitFor();
  expect(repo.read('a.txt')).toBe(`mine\n${numbered(20)}`);

  repo.commit({}, 'Mine');
  await said(page, 'main has moved, and changed 1 file of this task. The two merge cleanly.').waitFor();
  await button(page, 'Land…').click();
  await page.getByRole('radio', { name: 'As the agent’s own commits' }).check();
  await expectAccessible(page);
  await button(page, 'Land').click();
  await said(page, 'Landed on main as').waitFor();
  expect(repo.git('log', '--format=%s').split('\n')).toEqual(expect.arrayContaining(['First', 'Second', 'Mine']));
  expect(repo.read('a.txt')).toBe(`mine\n${numbered(20)}21\n22\n`);
});

test('on a phone a check is approved, watched and cancelled; when it fails, one button gives the agent its output', async () => {
  const repo = repository(checked('sh check.sh'));
  const work = await task(panel.hub, 'checked', repo);
  await work.run(`echo 'echo "<b>begun</b>"; sleep 600' > check.sh`);
  const base = repo.git('rev-parse', 'main');
  const page = await review('checked', { viewport: PHONE });
  const output = page.getByRole('log', { name: 'Output of the check' });
  await land(page);
  await button(page, 'Show it').click();
  await button(page.locator('.approval'), 'Approve').click();
  await openChanges(page);
  await output.getByText('<b>begun</b>').waitFor();
  await button(page, 'Cancel landing').click();
  await said(page, 'The landing was cancelled').waitFor();

  await work.run(`echo 'echo "weeds: $((6 * 7))"; exit 3' > check.sh; touch weeds.txt`);
  // Only what the pane has shown is landed.
  await fileRow(page, 'weeds.txt').waitFor();
  await land(page);
  await said(page, 'the check failed with exit code 3').waitFor();
  await output.getByText('weeds: 42').waitFor();
  await expectAccessible(page);
  work.provider.script.push('On it.');
  await button(page, 'Hand it to the agent').click();
  await expect.poll(() => work.heard().at(-1)).toContain('weeds: 42');
  expect(repo.git('rev-parse', 'main')).toBe(base);
  await page.reload();
  await conversation(page)
    .getByRole('button', { name: /^Run sh check\.sh.*Approved/ })
    .waitFor();
});

test('a branch is pushed once there is a remote, and its pull request is linked', async () => {
  const bin = folder(tempDir());
  writeFileSync(join(bin.path, 'gh'), '#!/bin/sh\necho "$@" > "$0.args"\necho https://forge.example/pull/7\n');
  chmodSync(join(bin.path, 'gh'), 0o755);
  await using hub = await startHub({ env: { PATH: `${bin.path}:${process.env.PATH}` } });
  const [repo, remote] = [repository(), repository(null, tempDir(), '--bare')];
  await (await task(hub, 'pushed', repo)).run('echo b > b.txt');
  const page = await openChanges(await panel.openPage(panelUrl(hub, '#/s/pushed')));
  await button(page, 'Push…').click();
  await page.getByText('The repository has no remote.').waitFor();
  repo.git('remote', 'add', 'origin', remote.path);
  await button(page, 'Look again').click();
  await page.getByLabel('Open a pull request').check();
  await page.getByLabel('Title').fill('Add b');
  await button(page, 'Push').click();
  expect(await page.getByRole('link', { name: 'Open the pull request' }).getAttribute('href')).toBe(
    'https://forge.example/pull/7',
  );
  expect(remote.git('show', 'simplex/pushed:b.txt')).toBe('b');
  expect(bin.read('gh.args')).toContain('--title=Add b');
  await page.close();
});

test('a file that is written while the Land dialog is open blocks the landing, until it has been shown', async () => {
  const repo = repository();
  const one = await task(panel.hub, 'unseen', repo);
  await one.run('echo 1 >seen.txt');
  const page = await review('unseen');
  await button(page, 'Land…').click();
  await message(page).fill('Add it');
  one.files.write({ 'late.txt': 'late\n' });
  await button(page, 'Land').click();
  await said(page, 'since they were reviewed').getByText('late.txt').waitFor();
  expect(repo.has('seen.txt')).toBe(false);
  await land(page);
  await said(page, 'Landed on main as').waitFor();
  expect(repo.has('late.txt')).toBe(true);
});
