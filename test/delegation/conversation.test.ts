import { Database } from 'bun:sqlite';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { commandCall, textContent } from '../support/scripted-worker.ts';
import { Member, startFamilyHub } from './support.ts';

let hub;
let parent;
beforeAll(async () => {
  hub = await startFamilyHub({ subagents: { maxChildren: 16 } });
  parent = await Member.start(hub, 'parent');
});
afterAll(() => hub[Symbol.asyncDispose]());

const sourceOf = (child) => ({
  worker_id: child.workerId,
  turn: 0,
  step: 0,
  commit_sequence: '1',
  fingerprint: 'a'.repeat(64),
});
const texts = ({ turns }) =>
  turns.map(({ user, steps }) => [user, ...steps.map((step) => step.content)].map((parts) => parts[0]?.raw));

async function exchange(child, question, answer, from = parent) {
  const { request_id } = await from.tell(child, question);
  child.admit(await child.next('message'));
  child.respond(answer, { answer_source: sourceOf(child) });
  child.finish();
  await child.hub.outcome(child.id, request_id);
}

async function commitsSoFar() {
  const metrics = await (await fetch(`${hub.url}metrics?token=${hub.token}`)).text();
  return Number(/^simplex_commits_total (\d+)/m.exec(metrics)[1]);
}

test('a burst of 200 child events is stored in a few transactions', async () => {
  const child = await (await parent.beget()).work();
  const before = await commitsSoFar();
  // The hub is held still, so that the burst is one however busy the machine is.
  hub.process.child.kill('SIGSTOP');
  for (let index = 0; index < 200; index++) child.respond(`step ${index}`, { index });
  await new Promise((resolve) => child.socket.ping('', true, resolve));
  hub.process.child.kill('SIGCONT');
  await hub.entry(child.id, (entry) => entry.data?.index === 199);
  const commits = (await commitsSoFar()) - before;
  expect((await hub.entries(child.id)).filter((entry) => entry.event === 'model_response')).toHaveLength(200);
  expect(commits).toBeGreaterThan(0);
  expect(commits).toBeLessThanOrEqual(10);
});

test("a child's log keeps everything, and its parent reads it without reasoning or tools", async () => {
  const child = await parent.beget();
  const { request_id } = await parent.tell(child, 'Look around.');
  child.admit(await child.next('message'));
  const call = commandCall('cat SECRET');
  child.respond('Looking.', { reasoning: textContent('SECRET')[0], invokes: [call] });
  child.emit('tool_calls', [call]);
  child.emit('tool_results', [{ query: call, output: textContent('SECRET')[0] }]);
  const picture = { type: 'binary', modality: 'image', raw: 'SECRET' };
  child.respond('', { index: 1, content: [{ ...textContent('A fern.')[0], extras: { a: 'SECRET' } }, picture] });
  child.finish();
  await hub.outcome(child.id, request_id);

  const entries = await hub.entries(child.id);
  expect(entries.find((entry) => entry.event === 'model_response').data.reasoning.raw).toBe('SECRET');
  expect(entries.find((entry) => entry.event === 'tool_results').data[0].output.raw).toBe('SECRET');
  const steps = ['Looking.', 'A fern.'].map((text, index) => ({ index, content: textContent(text) }));
  expect((await parent.receive(child)).conversation).toEqual({
    ...{ revision: expect.any(Number), worker_id: child.workerId, cursor: 0, next: 1, total: 1 },
    ...{ truncated: false, incomplete: false, stale: true, refreshed_at: null },
    turns: [{ index: 0, request_id, user: textContent('Look around.'), steps }],
  });
});

test('turns are paged, and a compaction replaces them', async () => {
  const child = await parent.beget();
  for (let turn = 0; turn < 7; turn++) await exchange(child, `q${turn}`, `a${turn}`);
  const page = async (args) => (await parent.receive(child, args)).conversation;
  expect(await page()).toMatchObject({ cursor: 0, next: 5, total: 7 });
  expect(texts(await page({ cursor: 5, limit: 1 }))).toEqual([['q5', 'a5']]);
  expect(await page({ cursor: 9 })).toMatchObject({ turns: [], next: 7 });

  await parent.tell(child, 'a long job');
  child.admit(await child.next('message'));
  child.emit('compact_finished', { summary: 's', durable: true, origin: 'automatic' });
  child.respond('resumed');
  const shown = await parent.sees(
    child,
    ({ conversation }) => conversation.turns[0]?.steps[0]?.content[0].raw === 'resumed',
  );
  const source = { worker_id: child.workerId, request_id: child.requestId, run_id: child.runId };
  expect(shown.conversation.turns).toMatchObject([{ user: [], internal_input: 'auto_compact_continue', source }]);
  expect(shown.requests.at(-1)).toEqual(expect.not.objectContaining({ summary: 's' }));
  expect(shown.requests.at(-1).state).toBe('admitted');
});

test("lost events are made up from the worker's history once it is idle, and a failed query keeps what there is", async () => {
  let history = [];
  const child = await parent.beget({
    capabilities: ['session-history'],
    onMessage({ operation, request_id }) {
      if (operation !== 'history') return;
      if (!history) return this.emit('history_error', { request_id, message: 'busy' });
      const total = history.length;
      this.emit('history', {
        request_id,
        revision: 7,
        start: 0,
        step: 0,
        next: total,
        next_step: 0,
        total,
        turns: history,
      });
    },
  });
  await parent.sees(child, ({ conversation }) => !conversation.stale);
  await parent.tell(child, 'first');
  child.admit(await child.next('message'));
  child.sequence++;
  child.emit('persisted');
  await parent.sees(child, ({ conversation }) => conversation.incomplete);
  const steps = Array.from({ length: 40 }, (_, index) => ({
    index,
    content: textContent(`s${index}`),
    reasoning: textContent('SECRET')[0],
  }));
  history = [{ index: 0, user: textContent('first'), steps }];
  child.finish();
  const { conversation } = await parent.sees(child, (shown) => !shown.conversation.stale);
  expect(conversation).toMatchObject({
    incomplete: false,
    truncated: true,
    revision: 7,
    refreshed_at: expect.any(String),
  });
  expect(conversation.turns[0].steps).toEqual(steps.slice(8).map(({ index, content }) => ({ index, content })));

  history = null;
  await exchange(child, 'second', 'answer');
  const later = (await parent.receive(child)).conversation;
  expect([later.stale, later.total, texts(later)[1]]).toEqual([true, 2, ['second', 'answer']]);
});

test('a reply is cut to 256 KiB, and the whole answer is then read in pages', async () => {
  const child = await parent.beget();
  for (const size of [150_000, 150_000, 300_000]) await exchange(child, 'write', 'x'.repeat(size));
  expect((await parent.receive(child)).conversation).toMatchObject({ next: 1, total: 3, truncated: true });
  const { conversation } = await parent.receive(child, { cursor: 2 });
  const source = sourceOf(child);
  expect(conversation.turns[0].steps).toEqual([
    { index: 0, content: [{ ...textContent('')[0], truncated: true, bytes: 300_000 }], answer_source: source },
  ]);

  const answer = { source, part: 0, offset: 32768 };
  const pending = [parent.receive(child, { answer }), parent.receive(child, { answer })];
  const queries = [await child.next('answer'), await child.next('answer')];
  expect(queries[0]).toEqual({ operation: 'answer', request_id: expect.any(String), ...answer });
  expect(await parent.receive(child, { answer })).toBe('answer_unavailable');
  const page = { request_id: queries[0].request_id, ...answer, raw: 'xx', next_offset: 32770, done: false };
  child.emit('answer', page);
  child.emit('answer_error', { request_id: queries[1].request_id, message: 'expired' });
  const replies = await Promise.all(pending);
  expect(replies).toContain('answer_unavailable');
  expect(replies.find((reply) => reply.answer)).toMatchObject({
    subagent_id: child.id,
    requests: [],
    conversation: null,
    answer: page,
  });
});

test('when the outcomes alone exceed a reply, the oldest go and the reply says so', async () => {
  const child = await parent.beget();
  const ids = [];
  for (let count = 1; count <= 9; count++) {
    ids.push((await parent.send(child, { operation: 'compact' })).request_id);
    child.admit(await child.next('compact'));
    child.emit('compact_finished', { summary: 's'.repeat(32 * 1024), durable: true });
    child.finish();
    const shown = await parent.sees(child, ({ requests }) => requests.at(-1).state === 'finished');
    expect(shown.requests.map((request) => request.request_id)).toEqual(ids.slice(-7));
    expect(shown.requests_truncated).toBe(count > 7);
  }
});

test('an answer page is not handed to a run that ended while it was being fetched', async () => {
  const caller = await Member.start(hub, 'ended');
  const child = await caller.beget();
  const pending = caller.receive(child, { answer: { source: sourceOf(child), part: 0, offset: 0 } });
  const { request_id } = await child.next('answer');
  caller.finish();
  await hub.session('ended', (session) => !session.activeRunId);
  child.emit('answer', { request_id, raw: 'x' });
  expect(await pending).toBe('unauthorized');
});

test('past conversationBytes the oldest content goes from what the parent reads, and stays in the log', async () => {
  await using small = await startFamilyHub({ subagents: { conversationBytes: 8192 } });
  const owner = await Member.start(small, 'owner');
  const child = await owner.beget();
  for (let turn = 0; turn < 12; turn++) await exchange(child, `q${turn}`, `a${turn}`.padEnd(1000, '.'), owner);
  using db = new Database(join(small.dataDir, 'hub.db'), { readonly: true });
  await expect.poll(() => db.query('SELECT sum(length(body)) AS n FROM primary_entries').get().n).toBeLessThan(8193);
  expect((await small.entries(child.id)).filter((entry) => entry.event === 'model_response')).toHaveLength(12);
  const { conversation } = await owner.receive(child, { limit: 10 });
  expect(conversation.truncated).toBe(true);
  expect(conversation.total).toBeLessThan(8);
  expect(texts(conversation).at(-1)).toEqual(['q11', 'a11'.padEnd(1000, '.')]);
});
