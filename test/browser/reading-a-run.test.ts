import { expect, test } from 'vitest';
import { formatToolText } from '../../protocol/tool-text.ts';
import { repository, task } from '../checkouts/support.ts';
import { expectAccessible, PHONE } from '../support/browser.ts';
import { button, expectFocused, messageBox, send, usePanel, waitingMessages } from '../support/panel.ts';
import { commandCall, ScriptedWorker, textContent } from '../support/scripted-worker.ts';
import { begin, conversation, exited, expectText, propose, result } from './transcript-script.ts';

const panel = usePanel();

const lines = (count, tag) => Array.from({ length: count }, (_, index) => `${tag} ${index + 1}\n`).join('');
const line = (page, name) => conversation(page).getByRole('button', { name });
const colourOf = (locator) => locator.evaluate((element) => getComputedStyle(element).color);
const read = (id, path) => ({ id, name: 'read_text', arguments: { path } });
const expectAtEnd = (page) =>
  expect
    .poll(() => conversation(page).evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight))
    .toBeLessThan(5);

async function started(id) {
  const worker = await ScriptedWorker.create(panel.hub, id);
  await begin(panel.hub, worker, 'Go');
  return worker;
}

test('output shows in colour while its command runs, to a viewer who arrives midway too, and stays so', async () => {
  const worker = await started('live');
  const call = commandCall('npm test', 'c1');
  const print = (text) =>
    worker.emit('call_output', { call_id: 'c1', text }, { sequence: undefined }) ?? worker.sequence--;
  propose(worker, '', [call]);
  const palette = [31, 32, 33, 34, 35, 36, 37, 90, 2, 7, '30;47', '97;41', '38;5;226', '38;5;17', '38;2;255;255;255'];
  const coloured = palette.map((code) => `\x1b[${code}mink\x1b[m`).join(' ');
  print(`${lines(40, 'test')}${coloured}\n\x1b[31mFAIL\x1b[m <b>retry</b>\n`);
  const page = await panel.open('#/s/live');
  const tail = page.locator('.tool-tail');
  await expectText(tail, 'FAIL <b>retry</b>');
  expect(await tail.textContent()).toMatch(/^test 37\n/);
  const red = await colourOf(tail.getByText('FAIL'));
  expect(red).not.toBe(await colourOf(tail));
  await expectAccessible(page);

  await line(page, /npm test.*Running/).click();
  const box = page.locator('[data-output]');
  await expectText(box, 'test 1\n');
  print(lines(80, 'test'));
  await expectText(box, 'test 80');
  await expect.poll(() => box.evaluate((pre) => pre.scrollHeight - pre.scrollTop - pre.clientHeight)).toBeLessThan(8);

  const frames = '\x1b[?25l 10%\r 55%\r\x1b[K\x1b[31mstopped\x1b[0m\n';
  worker.emit('tool_results', [result(call, exited(1, 'FAIL\n', frames), { coloured: ['\x1b[31mFAIL\x1b[m\n', ''] })]);
  await expect.poll(() => box.allTextContents()).toEqual(['FAIL', 'stopped']);
  expect([await colourOf(box.getByText('FAIL')), await colourOf(box.getByText('stopped'))]).toEqual([red, red]);
});

test('a real command’s output streams before it ends, and keeps its colour afterwards', async () => {
  const work = await task(panel.hub, 'real', repository());
  const request = await work.begin(
    `printf '10%%\\r\\033[32m99%%\\033[m\\n'; until [ -e go ]; do sleep 0.05; done; echo over`,
  );
  const page = await panel.open('#/s/real');
  await expect.poll(() => page.locator('.tool-tail').textContent()).toBe('99%');
  const green = await colourOf(page.locator('.tool-tail').getByText('99%'));
  work.files.write({ go: '' });
  await work.finish(request);
  await page.locator('.tool-tail').waitFor({ state: 'detached' });
  await line(page, /^Run printf/).click();
  await expectText(page.locator('[data-output]'), '99%\nover');
  expect(await colourOf(page.locator('[data-output]').getByText('99%'))).toBe(green);
  expect(green).not.toBe(await colourOf(page.locator('[data-output]')));
});

test('reads and searches in a row fold into one line, and one that failed does not', async () => {
  const worker = await started('looks');
  const search = { id: 'c3', name: 'search_text', arguments: { pattern: 'backoff' } };
  const [a, b, missing] = [read('c1', 'a.ts'), read('c2', 'b.ts'), read('c4', 'gone.ts')];
  propose(worker, '', [a]);
  worker.emit('tool_results', [result(a, 'text of a')]);
  propose(worker, '', [b, search, missing], { reasoning: textContent('Now the rest.')[0] });
  const failure = { error: { stage: 'invoke', message: 'no such file' } };
  worker.emit('tool_results', [result(b, 'text of b'), result(search, 'b.ts:1'), result(missing, 'Failed', failure)]);
  const page = await panel.open('#/s/looks', { viewport: PHONE });
  const folded = line(page, '2 reads, 1 search a.ts, b.ts, backoff');
  await folded.waitFor();
  await line(page, /gone.ts Failed/).waitFor();
  expect(await page.locator('.line').count()).toBe(2);
  await folded.press('Enter');
  await line(page, /^Read b.ts/).click();
  await expectText(conversation(page), 'text of b');
  await line(page, /^Reasoning/).waitFor();
  await expectAccessible(page);
  await line(page, /^2 reads/).click();
  await expect.poll(() => page.locator('.line').count()).toBe(2);
});

test('a finished run ends with what it changed, and leads on to a review, a landing or a reply', async () => {
  const repo = repository();
  const work = await task(panel.hub, 'ending', repo);
  await work.run('echo early > early.txt');
  await work.run('echo two >> a.txt; echo new > b.txt');
  const page = await panel.open('#/s/ending');
  const end = page.getByRole('region', { name: 'What changed' });
  await expectText(end, 'This run changed 2 files3 files changed in alla.txt+1 −0b.txtadded+1 −0');
  await expectAccessible(page);
  await button(end, 'Reply').click();
  await expectFocused(messageBox(page));
  await button(end, 'Review').click();
  await button(page, 'Close changes').click();
  await button(end, 'Land…').click();
  await page.getByLabel('Commit message').fill('Add b');
  await button(page, 'Land').click();
  await expectText(end, 'Landed on main');
  expect(repo.read('b.txt')).toBe('new\n');
});

test('sending goes to the message, Enter during a run queues, and an answered approval is followed', async () => {
  const worker = await started('follows');
  for (let count = 0; count < 6; count++) worker.respond(lines(12, `\nanswer ${count}`));
  worker.finish();
  const page = await panel.open('#/s/follows');
  const scrollUp = async () => {
    await conversation(page).press('Home');
    await button(page, 'Jump to latest').waitFor();
  };
  await expectText(conversation(page), 'Completed');
  await scrollUp();
  await send(page, 'And now this');
  worker.admit(await worker.next('message'));
  await expectText(conversation(page), 'And now this');
  await expectAtEnd(page);

  await messageBox(page).fill('Then that');
  await messageBox(page).press('Enter');
  await waitingMessages(page).toEqual(['Then that']);

  for (const leavesTheEnd of [false, true]) {
    const call = commandCall(lines(8, 'echo'), `call-${leavesTheEnd}`);
    propose(worker, '', [call]);
    const confirmation = await worker.confirm(call);
    await button(page, 'Approve').waitFor();
    if (leavesTheEnd) await scrollUp();
    await button(page, 'Approve').click();
    await confirmation.answer();
    worker.emit('tool_results', [result(call, exited(0, ''))]);
    worker.respond(lines(30, `\nafter ${leavesTheEnd}`));
    await expectText(conversation(page), `after ${leavesTheEnd} 30`);
    await expectAtEnd(page);
  }
});

test('each hit in a batch opens its own call, at the words, marked', async () => {
  const worker = await started('batch');
  const calls = [
    commandCall('echo first', 'c1'),
    read('c2', 'a.ts'),
    read('c3', 'b.ts'),
    commandCall('make all', 'c4'),
  ];
  const long = `${lines(4000, 'compiling')}an \x1b[31mogre\x1b[m appears\n${lines(300, 'linking')}`;
  const text = formatToolText({ fields: {}, blocks: [{ name: 'text', body: 'the ogre appears here too' }] });
  propose(worker, '', calls);
  const outputs = [exited(0, 'first'), 'nothing', text, exited(0, long)];
  worker.emit(
    'tool_results',
    calls.map((call, index) => result(call, outputs[index])),
  );
  worker.respond(`${lines(200, '\nparagraph')}\nA troll at the end.\n${lines(40, '\nparagraph')}`);
  worker.finish();

  const page = await panel.open('#/');
  /** The marked words that can be seen. */
  const marks = () =>
    page.evaluate(() =>
      [...(CSS.highlights.get('found') ?? [])]
        .filter((range) => {
          const { x, y, height } = range.getBoundingClientRect();
          return document.elementFromPoint(x + 2, y + height / 2)?.contains(range.startContainer);
        })
        .map(String),
    );
  for (const [words, snippet, row] of [
    ['ogre appears', /linking/, 'make all'],
    ['ogre appears', /here too/, 'b.ts'],
    ['make all', /make all/, 'make all'],
    ['troll', /troll/, 'A troll'],
  ]) {
    await page.evaluate((query) => location.assign(`#/search?q=${query}`), words);
    await page.getByRole('link', { name: snippet }).click();
    await expectText(conversation(page).locator('[aria-current]'), row);
    await expect.poll(marks).toContain(words);
  }
});
