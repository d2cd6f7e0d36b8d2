import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import * as fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { PHONE } from '../support/browser.ts';
import { startHub } from '../support/hub.ts';
import { button, HUB_AWAY, messageBox, panelUrl, usePanel } from '../support/panel.ts';
import { callTool } from '../support/remote-tools.ts';
import { commandCall, ScriptedWorker } from '../support/scripted-worker.ts';
import {
  begin,
  conversation,
  exited,
  expectText,
  playMessyConversation,
  propose,
  result,
} from './transcript-script.ts';

const HELD = 600;
const panel = usePanel({ settings: { limits: { transcriptEvents: HELD } } });

/** Adds numbered responses of uneven height, and waits until the hub has them all. */
async function write(worker, from, count) {
  for (let index = from; index < from + count; index++)
    worker.respond(`Reply ${index}.${'\n\nMore.'.repeat(index % 3)}`);
  const newest = async () => (await panel.hub.api.session.events.query({ id: worker.sessionId, limit: 1 })).entries[0];
  await expect.poll(async () => (await newest()).sequence, { timeout: 100_000 }).toBe(worker.sequence);
}

async function openLong(id, count) {
  const worker = await ScriptedWorker.create(panel.hub, id);
  await begin(panel.hub, worker, 'The first message');
  await write(worker, 0, count);
  const page = await panel.open(`#/s/${id}`);
  await expectInView(page, `Reply ${count - 1}.`);
  return { worker, page, log: conversation(page) };
}

/** The replies that are wholly in view, each with its distance from the top of the view. */
function view(page) {
  return conversation(page).evaluate((log) => {
    const { top, bottom } = log.getBoundingClientRect();
    return [...log.querySelectorAll('.markdown > :first-child, .input p')]
      .filter((line) => line.checkVisibility({ visibilityProperty: true }))
      .map((line) => [line.textContent, line.getBoundingClientRect()])
      .filter(([, box]) => box.top >= top && box.bottom <= bottom)
      .map(([text, box]) => ({ text, top: Math.round(box.top - top) }));
  });
}

function expectInView(page, text) {
  return expect.poll(async () => (await view(page)).map((line) => line.text)).toContain(text);
}

/** Waits until the view is the same over several frames, and returns it. */
async function restingView(page) {
  for (let before; ; ) {
    await page.evaluate(async () => {
      for (let frame = 0; frame < 12; frame++) await new Promise(requestAnimationFrame);
    });
    const now = await view(page);
    if (JSON.stringify(now) === JSON.stringify(before)) return now;
    before = now;
  }
}

const elements = (page) => conversation(page).evaluate((log) => log.querySelectorAll('*').length);
const numbers = (lines) => lines.map((line) => Number(/\d+/.exec(line.text)));

test('it follows new output at the end, keeps the reader’s place elsewhere, and jumps to the latest', async () => {
  const { worker, page, log } = await openLong('follow', 80);
  await write(worker, 80, 30);
  await expectInView(page, 'Reply 109.');
  expect(await button(page, 'Jump to latest').count()).toBe(0);

  await log.hover();
  await page.mouse.wheel(0, -900);
  await button(page, 'Jump to latest').waitFor();
  const place = await restingView(page);
  // More than the panel holds: the window must stop growing, not drop what is being read.
  await write(worker, 110, 2 * HELD);
  await button(log, 'Load later').waitFor();
  expect(await restingView(page)).toEqual(place);

  await button(page, 'Jump to latest').click();
  await expectInView(page, `Reply ${109 + 2 * HELD}.`);
  await write(worker, 5000, 2 * HELD);
  await expectInView(page, `Reply ${4999 + 2 * HELD}.`);

  await log.press('PageUp');
  await button(page, 'Jump to latest').waitFor();
  await restingView(page);
  await log.press('End');
  await expect.poll(() => log.getAttribute('data-following')).toBe('true');
});

test('End goes to the end of the log, not of the part that is held', async () => {
  const { page, log } = await openLong('ending', 400);
  const [, , early] = await panel.hub.entries('ending');
  await page.goto(panelUrl(panel.hub, `#/s/ending?at=${early.cursor}`));
  await expectInView(page, 'Reply 0.');
  await restingView(page);
  await log.press('End');
  await expectInView(page, 'Reply 399.');
  expect(await log.getAttribute('data-following')).toBe('true');
});

test('an inspector that covers the conversation leaves the reader’s place, and the way to the end', async () => {
  const { worker, page, log } = await openLong('covered', 80);
  await page.setViewportSize(PHONE);
  const lookAway = async (from) => {
    await button(page, 'Inspector').click();
    await page.getByRole('tab', { name: 'Overview' }).waitFor();
    await write(worker, from, 10);
    await button(page, 'Close inspector').click();
  };
  await lookAway(80);
  await expectInView(page, 'Reply 89.');
  await log.press('PageUp');
  await button(page, 'Jump to latest').waitFor();
  const place = await restingView(page);
  await lookAway(90);
  expect(await restingView(page)).toEqual(place);
  await button(page, 'Jump to latest').click();
  await expectInView(page, 'Reply 99.');
});

test('a visit to another tab keeps the reader’s place', async () => {
  const { worker, page, log } = await openLong('tabs', 80);
  await callTool(worker, 'plan/replace', { operation: 'replace', markdown: '- [ ] Read on' });
  const tabs = page.getByRole('navigation', { name: 'Session views' });
  await tabs.waitFor();
  await log.evaluate((element) => element.scrollBy(0, -1500));
  const place = await restingView(page);
  await tabs.getByRole('link', { name: 'Plan' }).click();
  await write(worker, 80, 20);
  await tabs.getByRole('link', { name: 'Conversation' }).click();
  await expect.poll(() => view(page)).toEqual(place);
});

test('opening a call at the end leaves its line where it was', async () => {
  const { worker, page, log } = await openLong('opening', 40);
  propose(worker, '', [commandCall('make')]);
  worker.emit('tool_results', [result(commandCall('make'), exited(0, 'line\n'.repeat(100)))]);
  worker.finish();
  await expectText(log, 'Completed');
  await restingView(page);
  const line = log.getByRole('button', { name: /^Run make/ });
  const before = await line.boundingBox();
  await line.click();
  await button(page, 'Jump to latest').waitFor();
  await restingView(page);
  expect(await line.boundingBox()).toEqual(before);
});

test('it pages back to the start and forward again, in order and without moving what is being read', async () => {
  const count = HELD + 200;
  const { page, log } = await openLong('paging', count);
  await log.evaluate((element) => element.scrollTo(0, 1000));
  await restingView(page);
  const height = await log.evaluate((element) => element.scrollHeight);
  const [first] = await view(page);
  await button(log, 'Load earlier').evaluate((element) => element.click());
  await expect.poll(() => log.evaluate((element) => element.scrollHeight)).toBeGreaterThan(height + 2000);
  expect((await restingView(page))[0]).toEqual(first);

  async function scrollUntil(step, text) {
    const arrived = async () => {
      await log.evaluate((element, by) => element.scrollBy(0, by), step);
      const lines = await view(page);
      const seen = numbers(lines.filter((line) => line.text.startsWith('Reply')));
      expect(seen).toEqual(seen.map((_, index) => seen[0] + index));
      return lines.some((line) => line.text === text);
    };
    for (let tries = 0; !(await arrived()); tries++) expect(tries).toBeLessThan(3000);
  }
  await scrollUntil(-5000, 'The first message');
  await button(log, 'Load later').waitFor();
  await scrollUntil(5000, `Reply ${count - 1}.`);
});

test('a log of 100,000 entries opens with a bounded page, and a link opens it in the middle', async () => {
  const { page, log } = await openLong('huge', 100_000);
  expect(await elements(page)).toBeLessThan(600);

  const { latest } = await panel.hub.api.session.events.query({ id: 'huge', limit: 1 });
  const [entry] = (await panel.hub.api.session.events.query({ id: 'huge', before: latest - 50_000, limit: 1 })).entries;
  const [text] = entry.data.content[0].raw.split('\n');
  await page.evaluate((at) => location.assign(`#/s/huge?at=${at}`), entry.cursor);
  await expectText(log.locator('[aria-current]'), text);
  await page.reload();
  await expectText(log.locator('[aria-current]'), text);
  expect((await restingView(page)).map((line) => line.text)).toContain(text);
  expect(await elements(page)).toBeLessThan(600);
  await button(page, 'Jump to latest').click();
  await expectInView(page, 'Reply 99999.');
});

test('a 2 MB message is drawn a part at a time, and code that spans parts stays code', async () => {
  const { worker, page, log } = await openLong('large', 1);
  const prose = 'A paragraph with **bold** text and `code`.\n\n'.repeat(25_000);
  worker.respond(`${prose}\`\`\`\n${'# not a heading\n'.repeat(65_000)}the very end\n\`\`\``);
  const part = log.getByRole('spinbutton', { name: /^Part/ });
  await part.waitFor();
  expect(await elements(page)).toBeLessThan(3000);
  await messageBox(page).pressSequentially('still typing');
  expect(await messageBox(page).inputValue()).toBe('still typing');

  await part.fill('999');
  await part.press('Enter');
  await expectText(log.locator('pre'), '# not a heading\nthe very end');
  expect(await log.locator('[data-heading]').count()).toBe(0);
});

test('a socket cut at random points gives the same view as a fresh load', async () => {
  // Each connection of the page to /trpc dies after this many bytes from the hub, often in the middle of a frame.
  const budgets = await fc.sample(fc.noBias(fc.integer({ min: 300, max: 9000 })), { seed: 5, numRuns: 8 });
  const sockets = new Set();
  // Its own hub: the shared one holds fewer entries than these rounds need.
  await using hub = await startHub();
  const hubAddress = new URL(hub.url);
  const proxy = createServer((client) => {
    const upstream = connect(Number(hubAddress.port), hubAddress.hostname);
    let budget = Number.POSITIVE_INFINITY;
    for (const [socket, peer] of [
      [client, upstream],
      [upstream, client],
    ]) {
      sockets.add(socket.on('error', () => {}).on('close', () => peer.end()));
    }
    client.on('data', (data) => {
      if (data.toString('latin1').startsWith('GET /trpc')) budget = budgets[0] ?? budget;
      upstream.write(data);
    });
    upstream.on('data', (data) => {
      client.write(data.subarray(0, Math.min(budget, data.length)));
      budget -= data.length;
      if (budget > 0) return;
      budgets.shift();
      upstream.destroy();
    });
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    proxy.close();
  });

  const worker = await ScriptedWorker.create(hub, 'cut');
  const options = { viewport: { width: 1100, height: 12_000 }, allowErrors: HUB_AWAY };
  const cut = await panel.openPage(`http://127.0.0.1:${proxy.address().port}/?token=${hub.token}#/s/cut`, options);
  await cut.getByText('No messages yet').waitFor();
  let played = 0;
  for (; played < 6 && (played < 2 || budgets.length > 0); played++) await playMessyConversation(hub, worker);
  await expect.poll(() => budgets.length).toBe(0);

  const fresh = await panel.openPage(`${hub.url}?token=${hub.token}#/s/cut`, options);
  const text = (page) => conversation(page).textContent();
  await expect.poll(async () => (await text(fresh)).split('The retry test fails').length - 1).toBe(played);
  await expect.poll(async () => (await text(cut)) === (await text(fresh)) || text(cut)).toBe(true);
});

test('a window bounded by limits.transcriptBytes still reaches every entry', async () => {
  await using hub = await startHub({ settings: { limits: { transcriptBytes: 100_000 } } });
  const worker = await ScriptedWorker.create(hub, 'heavy');
  await begin(hub, worker, 'The first message');
  for (let index = 0; index < 40; index++)
    worker.respond(`Reply ${index}.\n\n${'word '.repeat(400)}\n\nEnd ${index}.`, { padding: 'x'.repeat(8000) });
  worker.finish();
  await hub.outcome('heavy', worker.requestId);
  const page = await panel.openPage(panelUrl(hub, '#/s/heavy'));
  const log = conversation(page);
  await log.getByText('End 39.').waitFor();

  async function readUntil(step, text) {
    const seen = new Set();
    for (let tries = 0; !(await log.getByText(text).count()); tries++) {
      expect(tries, `looking for "${text}" after ${[...seen].at(-1)}`).toBeLessThan(1000);
      const drawn = await log.evaluate(async (element, by) => {
        element.scrollBy(0, by);
        await new Promise(requestAnimationFrame);
        return element.textContent.match(/(?<=Reply )\d+/g) ?? [];
      }, step);
      for (const number of drawn) seen.add(number);
    }
    return seen.size;
  }
  expect(await readUntil(-600, 'The first message')).toBe(40);
  await button(log, 'Load later').waitFor({ state: 'attached' });
  expect(await readUntil(600, 'End 39.')).toBe(40);

  // One jump to the end of the window, as the End key makes, is enough to fetch what follows.
  await page.evaluate(() => (location.hash = '#/s/heavy?at=8'));
  await button(log, 'Load later').waitFor({ state: 'attached' });
  await restingView(page);
  await log.evaluate((element) => element.scrollTo(0, element.scrollHeight));
  await button(log, 'Load earlier').waitFor({ state: 'attached' });
});
