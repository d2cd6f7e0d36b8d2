import { statSync } from 'node:fs';
import { join } from 'node:path';
import { marked } from 'marked';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { launch } from '../support/binary.ts';
import { startHub } from '../support/hub.ts';
import { commandCall, ScriptedWorker, textContent } from '../support/scripted-worker.ts';

let hub;
beforeAll(async () => {
  hub = await startHub();
});
afterAll(() => hub[Symbol.asyncDispose]());

const exported = (...args) => launch(['export', '--data-dir', hub.dataDir, ...args]).exited;
const cost = { prompt: 100, generated: 7, cache_hit: 60 };

function callTool(worker, id, command, output) {
  const call = commandCall(command, id);
  worker.respond('', { invokes: [call], cost });
  worker.emit('tool_calls', [call]);
  worker.emit('tool_results', [{ query: call, output: textContent(output)[0] }]);
}

const logged = (worker) => hub.session(worker.sessionId, (session) => session.stats.events === worker.sequence);

test('Markdown tells the conversation and why a call ran, and nobody’s text can break out of its place', async () => {
  const worker = await ScriptedWorker.create(hub, 'story');
  await hub.api.approval.addRule.mutate({
    effect: 'allow',
    tool: 'run_command',
    commandPrefix: 'cat',
    sessionId: 'story',
  });
  await hub.api.session.send.mutate({ id: 'story', text: 'Read it 请\n## Agent' });
  worker.admit(await worker.next('message'));
  const call = commandCall('cat notes.md');
  worker.respond('Left open:\n```js\nlet a', { invokes: [call] });
  await (await worker.confirm(call)).answer();
  worker.emit('tool_results', [{ query: call, output: textContent('```\n# Forged\n````')[0] }]);
  worker.respond('**Done.**');
  worker.finish();
  await hub.entry('story', (entry) => entry.event === 'run_finished');

  const { stdout, code } = await exported('story');
  const tokens = marked.lexer(stdout);
  const textsOf = (type) => tokens.filter((token) => token.type === type).map(({ text }) => text);
  expect(code).toBe(0);
  expect(textsOf('heading').map((text) => text.split(' · ')[0])).toEqual([
    'Read it 请 ## Agent',
    'User',
    'Agent',
    'run_command (done)',
    'Agent',
  ]);
  expect(textsOf('code')).toEqual(expect.arrayContaining(['cat notes.md', '```\n# Forged\n````']));
  expect(stdout).toContain('*Session story*');
  expect(stdout).toContain('> Read it 请');
  expect(stdout).toContain('Approved by a rule: allow run_command "cat" in session story');

  const trail = (await exported('--audit', 'story')).stdout.trimEnd().split('\n');
  expect(trail.map((line) => JSON.parse(line).type)).toEqual(['rule', 'decision']);
});

test('Markdown drops the colours of output and spells out other control characters', async () => {
  const worker = await ScriptedWorker.create(hub, 'colours');
  worker.admit();
  callTool(worker, 'c', 'make', '\x1b[31mFAIL\x1b[0m a.ts');
  worker.respond('Cleared\x1b[2J');
  await logged(worker);
  const { stdout } = await exported('colours');
  expect(stdout).toContain('\nFAIL a.ts\n');
  expect(stdout).toContain('> Cleared⟨U+001B⟩[2J');
});

test('a log of many pages exports every entry once, and every call once with its result', async () => {
  const worker = await ScriptedWorker.create(hub, 'long');
  worker.admit();
  for (let at = 0; at < 700; at++) callTool(worker, `c${at}`, `step ${at}`, `result ${at}`);
  worker.finish();
  await hub.entry('long', (entry) => entry.event === 'run_finished');

  const lines = (await exported('long', '--format', 'jsonl')).stdout.trimEnd().split('\n');
  expect(lines.map((line) => JSON.parse(line))).toEqual(await hub.entries('long'));
  const { stdout } = await exported('long');
  expect(stdout.match(/^(###.*|step \d+|result \d+)$/gm)).toEqual(
    Array.from({ length: 700 }, (_, at) => ['### run_command (done)', `step ${at}`, `result ${at}`]).flat(),
  );
});

test('the command says what is wrong with its arguments', async () => {
  expect(await exported()).toMatchObject({ code: 2, stderr: expect.stringContaining('name a session') });
  expect(await exported('x', '--format', 'pdf')).toMatchObject({ code: 2, stderr: expect.stringContaining('jsonl') });
  expect(await exported('nobody')).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('no session'),
  });
});

test('a prune shrinks the file, spares the run under way and other sessions, and keeps the token totals', async () => {
  const bystander = await ScriptedWorker.create(hub, 'bystander');
  const worker = await ScriptedWorker.create(hub, 'big');
  const id = 'big';
  worker.admit();
  for (let at = 0; at < 60; at++) callTool(worker, `c${at}`, 'make', `bygone ${'x'.repeat(100_000)}`);
  worker.respond('no cost given');
  worker.finish();
  await logged(worker);
  await hub.api.session.send.mutate({ id, text: 'ongoing' });
  worker.admit(await worker.next('message'));
  await logged(worker);

  const before = await hub.api.session.usage.query({ id });
  expect(before.tokens).toEqual({ prompt: 6000, generated: 420, cache_hit: 3600, responses: 61, unreported: 1 });
  expect(before.entries).toBe((await hub.entries(id)).length);
  expect((await hub.api.session.search.query({ query: 'bygone' })).hits).toHaveLength(50);
  await expect(hub.api.session.prune.mutate({ id })).rejects.toThrow('give before or olderThan');
  expect(await hub.api.session.prune.mutate({ id, olderThan: 1000 })).toMatchObject({ entries: 0 });

  const fileSize = () => statSync(join(hub.dataDir, 'hub.db')).size + statSync(join(hub.dataDir, 'hub.db-wal')).size;
  const sizeBefore = fileSize();
  const pruned = await hub.api.session.prune.mutate({ id, olderThan: Date.now() + 60_000 });
  expect(pruned.freedBytes).toBeGreaterThan(6_000_000);
  expect(sizeBefore - fileSize()).toBeGreaterThan(6_000_000);
  const left = await hub.entries(id);
  expect([left[0].kind, left.at(-1).code]).toEqual(['input', 'pruned']);
  expect(pruned.entries).toBe(before.entries - left.length + 1);
  expect(await hub.api.session.usage.query({ id })).toMatchObject({ tokens: before.tokens, entries: left.length });
  expect((await hub.api.session.search.query({ query: 'bygone' })).hits).toEqual([]);
  expect((await hub.api.session.search.query({ query: 'ongoing' })).hits).toHaveLength(1);
  expect(await hub.entries(bystander.sessionId)).not.toEqual([]);
});
