import { afterAll, beforeAll, expect, test } from 'vitest';
import { AT_PROMPT } from '../../protocol/terminal.ts';
import { startHub } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { createTerminals, tmux, view } from './support.ts';

needs('tmux', 'less');

let hub;
beforeAll(async () => {
  hub = await startHub({ env: { EDITOR: 'vi' }, settings: { limits: { terminalPollMs: 600_000 } } });
});
afterAll(() => hub[Symbol.asyncDispose]());

const WHEEL = { up: '\x1b[<64;5;5M', down: '\x1b[<65;5;5M' };
const pane = (terminal, format) => expect.poll(() => tmux(terminal, 'display', '-p', '-t', terminal.windowId, format));
const screen = (terminal) => expect.poll(() => tmux(terminal, 'capture-pane', '-p', '-t', terminal.windowId));

async function shellWithHistory(sessionId) {
  const [terminal] = await createTerminals(hub, sessionId, 'a');
  const viewer = await view(hub, terminal);
  viewer.type('seq 200\r');
  await screen(terminal).toMatch(/200\n.*[$#]$/);
  async function scroll() {
    for (let step = 0; step < 3; step++) viewer.type(WHEEL.up);
    await pane(terminal, '#{pane_in_mode}').toBe('1');
  }
  return { terminal, viewer, scroll };
}

test('whatever is typed or pasted into a scrolled terminal reaches its program whole, from any viewer', async () => {
  const { terminal, viewer, scroll } = await shellWithHistory('scrolled');
  const other = await view(hub, terminal);
  const cases = [
    [viewer, [...'echo q rm x\r'], 'q rm x'],
    [other, ['echo from another\r'], 'from another'],
    [viewer, ['\x1b[200~echo pas', 'ted\x1b[20', '1~', '\r'], 'pasted'],
    [viewer, ['\x1b[', 'A', ' again\r'], 'pasted again'],
    [viewer, ['echo ', [0xc3], [0xa9], '\r'], 'é'],
  ];
  for (const [typist, frames, printed] of cases) {
    await scroll();
    for (const frame of frames) typist.type(frame);
    await screen(terminal).toMatch(new RegExp(`echo ${printed}\n${printed}\n.*[$#]$`));
    await pane(terminal, '#{pane_in_mode}').toBe('0');
  }
  viewer.type(WHEEL.up);
  viewer.type('echo at once\r');
  await screen(terminal).toMatch(/\nat once\n/);
});

test('an offered Esc ends the scrolling, else goes to a program, else is answered', async () => {
  const { terminal, viewer, scroll } = await shellWithHistory('escape');
  await scroll();
  viewer.control({ type: 'escape' });
  await pane(terminal, '#{pane_in_mode}').toBe('0');
  viewer.type('cat -v\r');
  await pane(terminal, '#{pane_current_command}').toBe('cat');
  viewer.control({ type: 'escape' });
  viewer.type('x\r');
  await screen(terminal).toMatch(/\^\[x\n\^\[x/);
  viewer.type('\x03');
  await pane(terminal, '#{pane_current_command}').toBe('bash');
  expect(viewer.raw).not.toContain(AT_PROMPT);
  viewer.control({ type: 'escape' });
  await expect.poll(() => viewer.raw).toContain(AT_PROMPT);
});

test('the wheel scrolls a full-screen program that does not take the mouse', async () => {
  const { terminal, viewer } = await shellWithHistory('pager');
  viewer.type('seq 200 | LESS= less\r');
  await screen(terminal).toMatch(/^1\n/);
  viewer.type(WHEEL.down + WHEEL.down);
  await screen(terminal).toMatch(/^7\n/);
  viewer.type(WHEEL.up);
  await screen(terminal).toMatch(/^4\n/);
  await pane(terminal, '#{pane_in_mode}').toBe('0');
});

test.each([
  ['exits', '\r', 3],
  ['is interrupted', '\x03', 130],
])('a command that %s is reported at once, and keeps its output', async (_, key, exitCode) => {
  const sessionId = `ends-${exitCode}`;
  await createTerminals(hub, sessionId);
  const command = 'echo first; head -1 | cat -v; exit 3';
  const terminal = await hub.api.terminal.create.mutate({ sessionId, command });
  const viewer = await view(hub, terminal);
  await viewer.sees('first');
  viewer.control({ type: 'escape' });
  await viewer.sees('^[');
  viewer.type(key);
  await expect.poll(() => hub.api.terminal.list.query({ sessionId })).toMatchObject([{ state: 'open', exitCode }]);
  viewer.type('\x03\x04');
  viewer.control({ type: 'escape' });
  await expect.poll(() => viewer.raw).toContain(AT_PROMPT);
  await screen(terminal).toMatch(/^first/);
});
