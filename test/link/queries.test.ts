import { afterAll, beforeAll, expect, test } from 'vitest';
import { startHub } from '../support/hub.ts';
import { ScriptedWorker, textContent } from '../support/scripted-worker.ts';

let hub;
beforeAll(async () => {
  hub = await startHub({ settings: { limits: { queryTimeoutMs: 2000 } } });
});
afterAll(() => hub[Symbol.asyncDispose]());

const step = (index) => ({ index, content: textContent(`step ${index}`), tool_calls: 0, omitted_parts: 0 });
const turn = (index, steps) => ({ index, user: textContent(`turn ${index}`), steps: steps.map(step) });

/** Two turns, of which the first spans two pages. */
function serveHistory(worker, adjust = (_page, _count) => ({})) {
  let count = 0;
  worker.onMessage = ({ operation, request_id, start, step: from }) => {
    if (operation !== 'history') return;
    const page =
      from === 0
        ? { next: 0, next_step: 2, turns: [turn(0, [0, 1])] }
        : { next: 2, next_step: 0, turns: [turn(0, [2]), turn(1, [0])] };
    worker.emit('history', { request_id, revision: 5, start, step: from, total: 2, ...page, ...adjust(page, ++count) });
  };
}

test('history pages are merged by turn and step, and not stored', async () => {
  const worker = await ScriptedWorker.create(hub, 'pages');
  serveHistory(worker);
  const history = await hub.api.session.history.query({ id: 'pages' });
  expect(history).toMatchObject({ workerId: worker.workerId, revision: 5, total: 2, truncated: false });
  expect(history.turns.map(({ steps }) => steps.map(({ index }) => index))).toEqual([[0, 1, 2], [0]]);
  worker.emit('after');
  await hub.entry('pages', (entry) => entry.event === 'after');
  expect((await hub.entries('pages')).map((entry) => entry.event ?? entry.kind)).toEqual(['link', 'ready', 'after']);
});

test('a load starts again when the revision changes between pages', async () => {
  const worker = await ScriptedWorker.create(hub, 'changing');
  serveHistory(worker, (_page, count) => ({ revision: count === 1 ? 5 : 6 }));
  expect((await hub.api.session.history.query({ id: 'changing' })).revision).toBe(6);
  expect(worker.received.filter(({ data }) => data.operation === 'history')).toHaveLength(4);
});

test.each([
  ['never agree', (_page, count) => ({ revision: count })],
  ['do not move forward', () => ({ next: 0, next_step: 0 })],
  ['are malformed', () => ({ turns: 'none' })],
])('pages that %s publish nothing', async (_name, adjust) => {
  const id = crypto.randomUUID();
  serveHistory(await ScriptedWorker.create(hub, id), adjust);
  await expect(hub.api.session.history.query({ id })).rejects.toThrow('could not be read whole');
});

test('a query ends on silence, on a refusal and on a disconnect', async () => {
  const worker = await ScriptedWorker.create(hub, 'silent');
  const load = () => hub.api.session.history.query({ id: 'silent' });
  await expect(load()).rejects.toThrow('in time');
  worker.onMessage = ({ request_id }) => worker.emit('history_error', { request_id, message: 'queue full' });
  await expect(load()).rejects.toThrow('queue full');
  worker.onMessage = () => worker.socket.terminate();
  await expect(load()).rejects.toThrow('disconnected');
});

test('a shortened answer is fetched whole as it arrives, by byte offsets', async () => {
  const worker = await ScriptedWorker.create(hub, 'long');
  const parts = ['日本語'.repeat(5), 'tail'];
  const source = { worker_id: worker.workerId, turn: 0, step: 0, commit_sequence: '9', fingerprint: 'f'.repeat(64) };
  worker.onMessage = ({ operation, request_id, part, offset, ...rest }) => {
    if (operation !== 'answer') return;
    expect(rest).toEqual({ source });
    const bytes = Buffer.from(parts[part]);
    const end = Math.min(offset + 9, bytes.length);
    const next_part = end === bytes.length ? part + 1 : part;
    const raw = bytes.subarray(offset, end).toString();
    const page = {
      part,
      offset,
      next_part,
      next_offset: end,
      total_parts: 2,
      bytes: bytes.length,
      done: next_part === 2,
    };
    worker.emit('answer', { request_id, source, ...page, type: 'text', modality: 'text', raw });
  };
  worker.admit();
  const content = [{ ...textContent('日')[0], truncated: true, bytes: 45 }];
  worker.respond('', { content, commit_sequence: '9', answer_source: source });
  const entry = await hub.entry('long', ({ kind }) => kind === 'answer');
  expect(entry).toMatchObject({ commitSequence: '9', runId: worker.runId, content: parts.flatMap(textContent) });
});

test('options are asked for once per worker', async () => {
  const worker = await ScriptedWorker.create(hub, 'options');
  let asked = 0;
  worker.onMessage = ({ operation }) => {
    if (operation === 'options')
      worker.emit('options', { model: { available: [], current: { model: `m${++asked}` } } });
  };
  const current = async () => (await hub.api.session.options.query({ id: 'options' })).model.current.model;
  expect([await current(), await current()]).toEqual(['m1', 'm1']);
  Object.assign(worker, { workerId: 'restarted', sequence: 0 }).status('ready');
  await hub.session('options', (session) => session.identity.workerId === 'restarted');
  expect(await current()).toBe('m2');
});
