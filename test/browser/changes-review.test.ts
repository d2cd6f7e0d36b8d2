import { chmodSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { repository, task } from '../checkouts/support.ts';
import { expectAccessible, PHONE } from '../support/browser.ts';
import { startHub } from '../support/hub.ts';
import { ACROSS_RESTARTS, button, expectFocused, panelUrl, usePanel } from '../support/panel.ts';
import { comment, diff, drawnLines, fileRow, listedFiles, numbered, openChanges, pane } from './changes-support.ts';

const panel = usePanel({ settings: { checkpoints: { maxFileBytes: 2_000_000 } } });
const review = async (id, options) => openChanges(await panel.open(`#/s/${id}`, options));
const PIXEL = Buffer.from('R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7', 'base64');
const MARKUP = '<img src=x onerror=alert(1)>';

test('renames, deletions, modes, binaries, pictures, line endings and odd names are shown as they are', async () => {
  const repo = repository({
    'old.txt': numbered(20),
    'gone.txt': 'bye\n',
    'run.sh': 'true\n',
    'dos.txt': 'a\r\nb\r\n',
    'ends.txt': 'a\nb\n',
    'code.ts': 'const a = 1;\nconst b = 2;\n',
  });
  const work = await task(panel.hub, 'kinds', repo);
  await work.run();
  const at = (name) => join(work.files.path, name);
  renameSync(at('old.txt'), at('nieuw één 仓.txt'));
  rmSync(at('gone.txt'));
  chmodSync(at('run.sh'), 0o755);
  work.files.write({
    'dos.txt': 'a\r\nc\r\n',
    'ends.txt': 'a\r\nb',
    'code.ts': `const a = '${MARKUP}';\n// \u202Eb\nconst b = 2;\n`,
    [`${MARKUP}.html`]: `${MARKUP}\n`,
    'dot.gif': PIXEL,
    'data.bin': Buffer.from([0, 1, 2]),
    'huge.log': 'x'.repeat(2_000_001),
  });
  const page = await review('kinds');
  await pane(page).getByText('9 files').waitFor();
  await button(page, 'Fill the window').click();
  const shows = async (name, text) => {
    await fileRow(page, name).click();
    await page.locator('.changes-body').getByText(text).waitFor();
  };

  await shows(`${MARKUP}.html`, 'Added');
  await drawnLines(page).toEqual([`+${MARKUP}`]);
  await shows('nieuw één 仓.txt', 'Renamed from old.txt');
  await shows('gone.txt', 'Deleted');
  await drawnLines(page).toEqual(['−bye']);
  await shows('run.sh', 'plain file → executable');
  await shows('data.bin', 'Binary file');
  await shows('dot.gif', 'After · 1 × 1');
  await shows('dos.txt', 'CRLF');
  await drawnLines(page).toEqual(['a', '−b', '+c']);
  await shows('ends.txt', 'no line break');
  await drawnLines(page).toEqual(['−a', '−b', '+aCRLF', '+bno line break']);

  await fileRow(page, 'code.ts').click();
  const [before, after, hidden, same] = ['−const a = 1;', `+const a = '${MARKUP}';`, '+// ⟨U+202E⟩b', 'const b = 2;'];
  await drawnLines(page).toEqual([before, after, hidden, same]);
  expect(await diff(page).locator('.hljs-string').allTextContents()).toEqual([`'${MARKUP}'`]);
  expect(await pane(page).locator('img').count()).toBe(0);
  await button(page, 'Side by side').click();
  await drawnLines(page).toEqual([before, after, hidden, same, same]);
  expect(await diff(page).locator('.changes-pair').count()).toBe(3);

  await pane(page).getByText('1 file left out').click();
  await pane(page).getByText('huge.log').waitFor();
  await expectAccessible(page);
});

test('one run can be shown alone, and a mark of seen survives a reload and lapses when its file changes', async () => {
  const work = await task(panel.hub, 'runs', repository());
  await work.run('echo two >> a.txt; echo b > b.txt', 'First job');
  const page = await review('runs');
  for (const name of ['a.txt', 'b.txt']) {
    await fileRow(page, name).click();
    await page.getByRole('checkbox', { name: 'Seen' }).check();
  }
  await page.reload();
  await openChanges(page);
  await pane(page).getByText('2 files, 2 seen').waitFor();

  await work.run('echo three >> a.txt', 'Second job');
  await pane(page).getByText('2 files, 1 seen').waitFor();
  await fileRow(page, /b\.txt.*seen/).waitFor();
  await drawnLines(page).toEqual(['one', '+two', '+three']);
  const range = page.getByRole('combobox', { name: 'Changes of' });
  await range.selectOption(await range.getByRole('option', { name: /Second job/ }).getAttribute('value'));
  await listedFiles(page).toEqual(['a.txt']);
  await drawnLines(page).toEqual(['one', 'two', '+three']);
});

test('2,000 files and a huge diff draw only what is in view, and a new checkpoint keeps the reader’s place', async () => {
  const work = await task(panel.hub, 'many', repository());
  await work.run();
  const many = Object.fromEntries(Array.from({ length: 1999 }, (_, at) => [`many/${1000 + at}.txt`, `${at}\n`]));
  work.files.write({ ...many, 'z.py': numbered(50_000, 'x =') });
  const page = await review('many');
  const asked = [];
  page.on('websocket', (socket) =>
    socket.on('framesent', ({ payload }) => asked.push(...(String(payload).match(/changes\.diff/g) ?? []))),
  );
  await page.reload();
  await openChanges(page);
  await pane(page).getByText('2,000 files').waitFor();
  await drawnLines(page).toEqual(['+0']);
  await page.getByRole('listbox', { name: 'Changed files' }).press('End');
  await diff(page).getByText('x = 1', { exact: true }).waitFor();
  await diff(page).evaluate((element) => element.scrollTo(0, 30_000 * 20));
  const line = diff(page).getByText('x = 30005', { exact: true });
  const { y } = await line.boundingBox();
  expect(await pane(page).locator('*').count()).toBeLessThan(2000);
  expect(asked).toHaveLength(2);

  await work.run('{ seq 700; cat z.py; } > t; mv t z.py; echo new > b.txt');
  await pane(page).getByText('2,001 files').waitFor();
  await button(page, 'Comment on line 30705').waitFor();
  await expect.poll(async () => (await line.boundingBox()).y).toBe(y);
  await fileRow(page, 'z.py').and(page.locator('[aria-selected=true]')).waitFor();
});

test('comments are written by keyboard, survive a reload, follow their lines and reach the agent as one message', async () => {
  const work = await task(panel.hub, 'notes', repository());
  await work.run('echo uno > a.txt; printf "p\\nq\\n" > b.txt');
  const page = await review('notes');
  await drawnLines(page).toEqual(['−one', '+uno']);
  await page.getByRole('listbox', { name: 'Changed files' }).press('Enter');
  for (const key of ['ArrowDown', 'Enter']) await page.keyboard.press(key);
  await page.keyboard.type('Keep this, just as it was');
  await page.keyboard.press('Control+Enter');
  await expectFocused(diff(page));
  for (const key of ['s', 'j']) await page.keyboard.press(key);
  await drawnLines(page).toEqual(['+p', '+q']);
  for (let count = 0; count < 3; count++) await page.keyboard.press('ArrowDown');
  await page.keyboard.press('c');
  await page.keyboard.type('Half a <b>thought');

  await page.reload();
  await openChanges(page);
  await pane(page).getByText('2 files, 1 seen').waitFor();
  await diff(page).getByText('Keep this, just as it was').waitFor();
  await expectAccessible(page);
  await button(page, 'Save comment').click();
  await work.run('printf "o\\np\\nq\\n" > b.txt');
  await fileRow(page, 'b.txt').click();
  await expect.poll(() => diff(page).textContent()).toMatch(/\+o.*\+qHalf a <b>thought$/);

  const before = work.heard().length;
  work.provider.script.push('Will do.');
  await button(page, 'Send to the agent').click();
  await page.getByText('Will do.').waitFor();
  expect(work.heard()).toHaveLength(before + 1);
  expect(work.heard().at(-1)).toMatch(
    /a\.txt:1, as it was.*> 1 \| one.*Keep this, just as it was.*b\.txt:3.*> 3 \| q.*Half a <b>thought/s,
  );
  await button(page, 'Send to the agent').waitFor({ state: 'detached' });
});

test('a comment whose line is gone still reaches the agent, with the words that it was written on', async () => {
  const work = await task(panel.hub, 'stray', repository());
  await work.run('echo kale >> a.txt');
  const page = await review('stray');
  await comment(page, 'line 2', 'Why this?');
  await work.run('printf "one\\npeas\\n" > a.txt');
  await pane(page).getByText('1 comment on lines not shown here').waitFor();
  work.provider.script.push('Because.');
  await button(page, 'Send to the agent').click();
  await page.getByText('Because.').waitFor();
  expect(work.heard().at(-1)).toMatch(/a\.txt, line 2.*> kale.*Why this\?/s);
});

test('on a phone, a sleeping task is reviewed and undone without waking it, and a comment outlasts the hub', async () => {
  await using hub = await startHub({ settings: { worker: { sleepAfterMs: 1000 } } });
  const work = await task(hub, 'phone', repository());
  await work.run(`echo ${'long'.repeat(1000)} >> a.txt`);
  const { process } = await hub.session('phone', ({ status }) => status === 'asleep');
  const phone = { viewport: PHONE, hasTouch: true, isMobile: true, ...ACROSS_RESTARTS };
  const page = await openChanges(await panel.openPage(panelUrl(hub, '#/s/phone'), phone));
  await fileRow(page, 'a.txt').tap();
  await button(page, 'Show more of 2,000 characters').waitFor();
  await comment(page, 'line 1', 'Fine');
  expect(await diff(page).evaluate((element) => element.scrollWidth)).toBeLessThanOrEqual(PHONE.width);
  await expectAccessible(page);
  await button(page, 'All files').tap();

  await hub.kill();
  await expect.poll(() => button(page, 'Send to the agent').isDisabled()).toBe(true);
  work.files.write({ 'b.txt': 'meanwhile\n' });
  await hub.start();
  await listedFiles(page).toEqual(['a.txt', 'b.txt']);
  await fileRow(page, /a\.txt.*has comments/).waitFor();
  await button(page, 'Undo…').tap();
  await button(page, 'Restore').tap();
  await pane(page).getByText('No changes').waitFor();
  expect(await hub.session('phone')).toMatchObject({ status: 'asleep', process: { startedAt: process.startedAt } });
  await page.close();
});
