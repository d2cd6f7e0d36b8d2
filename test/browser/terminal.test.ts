import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectAccessible, launchChromium, PHONE } from '../support/browser.ts';
import { startHub, until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { ACROSS_RESTARTS, button, expectFocused, messageBox, panelUrl, pick, usePanel } from '../support/panel.ts';
import { tempDir } from '../support/temp.ts';
import { createTerminals, tmux, tmuxSessions } from '../terminal/support.ts';

needs('tmux', 'vi');

const panel = usePanel({ env: { SHELL: '/bin/sh' } });

/** Without a GPU, every pixel of the screen costs processor time. */
const SMALL = { width: 800, height: 400 };

const list = (sessionId) => panel.hub.api.terminal.list.query({ sessionId });
const input = (page) => page.getByRole('textbox', { name: 'Terminal input' });
const tab = (page, name) => button(page.getByRole('navigation', { name: 'Terminals' }), name);
const pane = (terminal, format) => tmux(terminal, 'display', '-p', '-t', terminal.windowId, format);
const captured = (terminal) => tmux(terminal, 'capture-pane', '-p', '-t', terminal.windowId);
const size = async (terminal) => (await pane(terminal, '#{pane_width} #{pane_height}')).split(' ').map(Number);

async function connected(page) {
  await page.locator('[data-link="open"]').waitFor();
  await expectFocused(input(page));
}

/** The screen is a canvas, so tests read it as a screen reader does. */
async function showText(page) {
  await pick(page, 'Font', 'On', 'menuitemradio');
  await expectFocused(input(page));
}
const screenText = (page) => page.locator('.xterm-accessibility-tree').textContent();
const expectOnScreen = (page, text) => expect.poll(() => screenText(page)).toContain(text);

async function enter(page, line) {
  await page.keyboard.type(`${line}\n`);
}

async function openTerminal(terminal, options = {}) {
  const page = await panel.open(`#/terminal/${terminal.sessionId}/${terminal.id}`, { viewport: SMALL, ...options });
  await connected(page);
  return page;
}

test('a session’s button opens a first terminal that fills the viewport, takes keys and survives a reload', async () => {
  await panel.hub.startSession('first');
  const page = await panel.open('#/');
  const loaded = () =>
    page.evaluate(() =>
      performance
        .getEntriesByType('resource')
        .map(({ name }) => name)
        .join(),
    );
  await button(page, 'Terminal of first').waitFor();
  expect(await loaded()).not.toMatch(/TerminalPage|ibm-plex/);
  await button(page, 'Terminal of first').click();
  await connected(page);
  expect(await loaded()).toMatch(/ibm-plex-mono.*woff2/);
  expect(await loaded()).not.toMatch(/fira-code|cascadia/);
  const box = await page.locator('.xterm-screen').boundingBox();
  expect(box.width).toBeGreaterThan(1440 - 32);
  expect(box.y + box.height).toBeGreaterThan(900 - 32);
  await expectAccessible(page);

  await page.keyboard.type('kept=$((6 * 7)); echo é-$kept\n');
  await showText(page);
  await expectOnScreen(page, 'é-42');
  await page.reload();
  await connected(page);
  await enter(page, 'echo still-$kept');
  await expectOnScreen(page, 'still-42');
  expect(await list('first')).toHaveLength(1);
});

test('the size is right from the start, and follows the window and a remembered font', async () => {
  await panel.hub.api.session.create.mutate({ id: 'sizes' });
  const page = await panel.open('#/terminal/sizes');
  await connected(page);
  await pick(page, 'New terminal', 'Command…');
  await page.getByLabel('Command').fill('stty size; exec sh');
  await button(page, 'Create').click();
  const terminal = await until(async () =>
    (await list('sizes')).find(({ name, state }) => name === 'stty' && state === 'open'),
  );
  await tab(page, 'stty').and(page.locator('[aria-current]')).waitFor();
  await connected(page);
  await showText(page);
  const [cols, rows] = await size(terminal);
  expect(cols).toBeGreaterThan(150);
  await expectOnScreen(page, `${rows} ${cols}`);

  const drawnRows = () => page.locator('.xterm-accessibility-tree > div').count();
  await page.setViewportSize({ width: 800, height: 600 });
  await expect.poll(async () => (await size(terminal))[0]).toBeLessThan(100);
  await expect.poll(async () => (await size(terminal))[1] - (await drawnRows())).toBe(0);

  const before = await size(terminal);
  for (const font of ['JetBrains Mono', 'Fira Code', 'System', 'Cascadia Code']) {
    await pick(page, 'Font', font, 'menuitemradio');
    const family = () => page.locator('.xterm').evaluate((element) => getComputedStyle(element).fontFamily);
    await expect.poll(family).toMatch(new RegExp(font === 'System' ? '^ui-monospace' : `^"${font}"`));
  }
  await expect.poll(() => size(terminal)).not.toEqual(before);
  await expect.poll(async () => (await size(terminal))[1] - (await drawnRows())).toBe(0);
  await page.reload();
  await connected(page);
  const fonts = await page.evaluate(() =>
    [...document.fonts].filter(({ status }) => status === 'loaded').map(({ family }) => family),
  );
  expect(fonts.join()).toContain('Cascadia Code');
  expect(fonts.join()).not.toContain('IBM Plex Mono');
});

test('Esc and Back close the view, and a remembered toggle gives Esc to the shell', async () => {
  const [a] = await createTerminals(panel.hub, 'escape', 'a', 'b');
  const page = await panel.open('#/s/escape', { viewport: SMALL });
  const open = async () => {
    await button(page, 'Terminal').click();
    await connected(page);
  };
  const expectClosed = async () => {
    await button(page, 'Terminal').waitFor();
    await expect.poll(() => tmuxSessions(a)).toEqual(['terminals']);
  };
  await open();
  await button(page, 'Font').click();
  await page.getByRole('menu').waitFor();
  await page.keyboard.press('Escape');
  await page.getByRole('menu').waitFor({ state: 'detached' });
  await tab(page, 'a').click();
  await connected(page);
  await page.keyboard.press('Escape');
  await expectClosed();
  await open();
  await tab(page, 'b').click();
  await page.goBack();
  await expectClosed();

  await open();
  await button(page, 'Esc to shell').click();
  await page.reload();
  await connected(page);
  await enter(page, 'echo rea$((1))dy; cat -v');
  await expect.poll(() => captured(a)).toContain('rea1dy');
  await page.keyboard.press('Escape');
  await expect.poll(() => captured(a)).toContain('^[');
  await page.keyboard.press('Control+k');
  await expect.poll(() => captured(a)).toContain('^[^K');
  await page.keyboard.press('Shift+Escape');
  await expectFocused(button(page, 'Leave terminals'));
  await page.keyboard.press('Escape');
  await expectClosed();
});

test('Esc goes to a full-screen program, and no key meant for a terminal lands in the composer', async () => {
  const [terminal] = await createTerminals(panel.hub, 'editor', 'a');
  const file = join(tempDir(), 'note');
  const page = await openTerminal(terminal);
  await enter(page, `vi -u NONE ${file}`);
  await expect.poll(() => pane(terminal, '#{alternate_on}')).toBe('1');
  await page.keyboard.type('isaved');
  await page.keyboard.press('Escape');
  await enter(page, ':wq');
  await expect.poll(() => pane(terminal, '#{pane_current_command}')).toBe('bash');
  expect(readFileSync(file, 'utf8')).toBe('saved\n');

  await page.keyboard.press('Escape');
  await messageBox(page).waitFor();
  await enter(page, ':wq');
  expect(await messageBox(page).inputValue()).toBe('');
  expect((await panel.hub.session('editor')).requests).toEqual([]);
});

test('a command that ends leaves its output and its exit code until it is closed', async () => {
  await createTerminals(panel.hub, 'ends', 'a');
  const page = await panel.open('#/terminal/ends', { viewport: SMALL });
  await connected(page);
  await showText(page);
  await pick(page, 'New terminal', 'Command…');
  // A closing menu gives the focus back from a timer, which this one follows.
  await page.evaluate(() => new Promise((resolve) => setTimeout(resolve)));
  await page.getByLabel('Command').and(page.locator(':focus')).waitFor();
  await page.keyboard.type('echo first line; exit 3\n');
  await page.getByText('The command ended with exit code 3.').waitFor();
  await expectOnScreen(page, 'first line');
  await expectAccessible(page);
  const [, first] = await list('ends');
  await button(page, 'Run again').click();
  await expect.poll(async () => (await list('ends')).map(({ id }) => id)).not.toContain(first.id);
  await page.getByText('The command ended with exit code 3.').waitFor();
  await button(page, 'Close').click();
  await expect.poll(() => list('ends')).toMatchObject([{ name: 'a' }]);
});

test('two viewers keep their own terminals as one creates, switches and closes', async () => {
  const [a] = await createTerminals(panel.hub, 'two', 'a');
  const [still, busy] = [await openTerminal(a), await openTerminal(a)];
  await showText(still);
  const name = '<b>x</b>; #{pid}';
  await pick(busy, 'New terminal', 'Command…');
  await busy.getByLabel('Command').fill('no-such-agent');
  await button(busy, 'Create').click();
  await busy.getByRole('alert').getByText('there is no program "no-such-agent"').waitFor();
  await busy.getByLabel('Command').fill('');
  await busy.getByLabel('Name').fill(name);
  await expectAccessible(busy);
  await button(busy, 'Create').click();
  await busy.getByRole('dialog').waitFor({ state: 'detached' });
  await connected(busy);
  await tab(still, name).waitFor();
  const [, b] = await list('two');
  await enter(busy, 'echo in-b');
  await enter(still, 'echo in-a');
  await expect.poll(() => captured(b)).toContain('in-b');
  await expectOnScreen(still, 'in-a');
  expect(await screenText(still)).not.toContain('in-b');

  await button(busy, 'Attach from a shell').click();
  await busy.getByText(b.attachCommand).waitFor();
  await button(busy, 'Done').click();
  await tab(busy, 'a').click();
  await tab(busy, 'Close a').click();
  await button(busy, 'Close terminal').click();
  await expect.poll(() => tab(busy, name).getAttribute('aria-current')).toBe('true');

  await still.getByText('This terminal has ended').waitFor();
  expect(await tab(still, name).getAttribute('aria-current')).toBe(null);
  await expectAccessible(still);
  await button(still, 'New shell').click();
  await connected(still);
  expect((await list('two')).map((each) => each.name)).toEqual([name, 'shell']);
});

test('the wheel reaches tabs that do not fit', async () => {
  const names = ['1', '2', '3', '4', '5'].map((number) => `a terminal with a long name ${number}`);
  const [first] = await createTerminals(panel.hub, 'crowded', ...names);
  const page = await openTerminal(first);
  const right = async (locator) => locator.boundingBox().then(({ x, width }) => x + width);
  const edge = await right(page.getByRole('navigation', { name: 'Terminals' }));
  expect(await right(tab(page, names[4]))).toBeGreaterThan(edge);
  await tab(page, names[0]).hover();
  await page.mouse.wheel(0, 2000);
  await expect.poll(() => right(tab(page, names[4]))).toBeLessThan(edge);
});

test('a drag copies, the wheel scrolls back, and typing returns to the prompt', async () => {
  const [terminal] = await createTerminals(panel.hub, 'mouse', 'a');
  const page = await openTerminal(terminal, { permissions: ['clipboard-read', 'clipboard-write'] });
  await enter(page, 'seq 500; printf "\\033[H\\033[Kcopié-%s\\n" 漢');
  await expect.poll(() => captured(terminal)).toMatch(/^copié-漢/);
  const { x, y } = await page.locator('.xterm-screen').boundingBox();
  await page.mouse.move(x + 2, y + 8);
  await page.mouse.down();
  await page.mouse.move(x + 200, y + 8, { steps: 4 });
  await expect.poll(() => pane(terminal, '#{selection_present}')).toBe('1');
  await page.mouse.up();
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toMatch(/^copié-漢\s*$/);
  await until(async () => {
    await page.mouse.wheel(0, -200);
    return Number(await pane(terminal, '#{scroll_position}')) > 0;
  });
  await enter(page, 'echo rm x');
  await expect.poll(() => captured(terminal)).toMatch(/echo rm x\nrm x\n/);
});

test('Ctrl-C ends a flood, and the screen catches up', async () => {
  const [terminal] = await createTerminals(panel.hub, 'flood', 'a');
  const page = await openTerminal(terminal);
  await enter(page, 'seq -f %0150g 1 1e12');
  await until(async () => Number(await tmux(terminal, 'list-clients', '-F', '#{client_written}')) > 2e6);
  await page.keyboard.press('Control+c');
  await enter(page, 'echo after-$((6 * 7))');
  await showText(page);
  await expectOnScreen(page, 'after-42');
});

test.each([2, 1.5])('box drawing has no seams at a pixel ratio of %s', async (deviceScaleFactor) => {
  const [terminal] = await createTerminals(panel.hub, `boxes-${deviceScaleFactor * 10}`, 'a');
  // An emulated ratio alone leaves the canvas at one pixel to the point.
  await using browser = await launchChromium([`--force-device-scale-factor=${deviceScaleFactor}`]);
  const page = await browser.newPage({ deviceScaleFactor, viewport: SMALL });
  await page.goto(panelUrl(panel.hub, `#/terminal/${terminal.sessionId}`));
  await connected(page);
  await enter(page, `clear; for i in $(seq 8); do printf │; printf █%.0s $(seq 30); echo; done`);
  const { x, y } = await page.locator('.xterm-screen').boundingBox();
  /** How many pixels are dark inside the blocks, and in the brightest column of the line beside them. */
  async function gaps() {
    const shot = await page.screenshot({ clip: { x, y: y + 2, width: 200, height: 120 } });
    return page.evaluate(
      async (bytes) => {
        const image = await createImageBitmap(new Blob([Uint8Array.from(bytes)]));
        const context = new OffscreenCanvas(image.width, image.height).getContext('2d');
        context.drawImage(image, 0, 0);
        const dark = (left, width) =>
          context.getImageData(left, 0, width, image.height).data.filter((value, at) => at % 4 === 0 && value < 150)
            .length;
        const line = Array.from({ length: 6 * devicePixelRatio }, (_, left) => dark(left, 1));
        return { blocks: dark(30, image.width - 30), line: Math.min(...line) };
      },
      [...shot],
    );
  }
  await expect.poll(gaps).toEqual({ blocks: 0, line: 0 });
});

test('an emoji takes two cells, as tmux counts it', async () => {
  const [terminal] = await createTerminals(panel.hub, 'emoji', 'a');
  const page = await openTerminal(terminal);
  await enter(page, `clear; printf '%s   █\\n' ✅ 🎉 ab; read`);
  await expect.poll(() => captured(terminal)).toMatch(/^✅ +█\n🎉 +█\nab +█$/);
  const { x, y, width, height } = await page.locator('.xterm-screen').boundingBox();
  const [cols, rows] = await size(terminal);
  const cell = (row) => {
    const clip = { x: x + (5.5 * width) / cols, y: y + ((row + 0.5) * height) / rows, width: 1, height: 1 };
    return page.screenshot({ clip }).then((image) => image.toString('base64'));
  };
  const blank = await cell(6);
  await expect.poll(() => cell(2)).not.toBe(blank);
  expect([await cell(0), await cell(1)]).toEqual(Array(2).fill(await cell(2)));
});

test('the view reconnects by itself after a hub crash', async () => {
  await using hub = await startHub();
  await createTerminals(hub, 'crash', 'a');
  const page = await panel.openPage(panelUrl(hub, '#/terminal/crash'), { ...ACROSS_RESTARTS, viewport: SMALL });
  await connected(page);
  await showText(page);
  await enter(page, 'kept=42; echo set-$kept');
  await expectOnScreen(page, 'set-42');
  await hub.kill();
  await page.locator('[data-link="reconnecting"]').waitFor();
  await enter(page, 'kept=typed-into-a-dead-link');
  await hub.start();
  await connected(page);
  await enter(page, 'echo still-$kept');
  await expectOnScreen(page, 'still-42');

  await hub.api.session.delete.mutate({ id: 'crash' });
  await page.getByText('No such session').waitFor();
});

test('on a phone it fits, and has the keys that the keyboard lacks', async () => {
  const [terminal] = await createTerminals(panel.hub, 'phone', 'a', 'a long name for a terminal on a phone', 'c');
  const page = await openTerminal(terminal, { viewport: PHONE, hasTouch: true, isMobile: true });
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.width);
  await enter(page, 'sleep 600');
  await expect.poll(() => pane(terminal, '#{pane_current_command}')).toBe('sleep');
  await button(page, 'Ctrl C').tap();
  await expect.poll(() => pane(terminal, '#{pane_current_command}')).toBe('bash');
  await expectFocused(input(page));
  await expectAccessible(page);

  await page.keyboard.type('never run');
  await button(page, 'Ctrl').tap();
  await page.keyboard.type('u');
  await page.context().grantPermissions([]);
  await button(page, 'Paste').tap();
  await page.getByLabel('Text to paste').fill('clear; echo pasted-$((6 * 7))');
  await button(page.getByRole('dialog'), 'Paste').tap();
  await expectFocused(input(page));
  await enter(page, '');
  await expect.poll(() => captured(terminal)).toMatch(/^pasted-42/);

  await showText(page);
  await expectOnScreen(page, 'pasted-42');
  await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  await button(page, 'Copy').tap();
  await page.getByLabel('Text on the screen').evaluate((field) => field.setSelectionRange(0, 9));
  await expectAccessible(page);
  await button(page.getByRole('dialog'), 'Copy').tap();
  await button(page.locator('.terminal-keys'), 'Paste').tap();
  await expect.poll(() => captured(terminal)).toMatch(/[$#] pasted-42$/);
});

test('without tmux the button says why', async () => {
  await using hub = await startHub({ env: { PATH: tempDir() } });
  await hub.api.session.create.mutate({ id: 'bare' });
  const page = await panel.openPage(panelUrl(hub, '#/s/bare'));
  await expect.poll(() => button(page, 'Terminal').getAttribute('aria-disabled')).toBe('true');
  await button(page, 'Terminal').hover();
  await page.getByRole('tooltip').getByText('tmux is not installed').waitFor();
  await page.goto(panelUrl(hub, '#/terminal/bare'));
  await page.getByRole('status').getByText('tmux is not installed').waitFor();
});
