import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { connect } from '../../router/client/index.ts';
import { startHub, until } from '../support/hub.ts';
import { commandCall, ScriptedWorker, textContent } from '../support/scripted-worker.ts';
import { tempDir } from '../support/temp.ts';

const settings = { mock: { toolCommand: 'echo ran >> proof; echo printed', slowMs: 600_000 } };
let hub;
let connection;
beforeAll(async () => {
  hub = await startHub({ settings });
  connection = await connect({ dataDir: hub.dataDir });
});
afterAll(async () => {
  await connection.close();
  await hub[Symbol.asyncDispose]();
});

describe('with the built-in worker', () => {
  test('a prompt creates and starts its session, asks the callback and resolves with the answer', async () => {
    const workspace = tempDir();
    const asked = [];
    const seen = [];
    const request = { id: 'whole', create: { workspace }, text: 'go', onEntry: (entry) => seen.push(entry) };
    const outcome = await connection.prompt({
      ...request,
      onApproval: ({ call }) => asked.push(call.name) && 'approved',
    });

    expect(outcome).toMatchObject({ status: 'completed', answer: expect.stringContaining('printed'), error: '' });
    expect(outcome.tokens.generated).toBeGreaterThan(0);
    expect(asked).toEqual(['run_command']);
    const log = (await hub.entries('whole')).filter(
      ({ cursor }) => cursor >= seen[0].cursor && cursor <= seen.at(-1).cursor,
    );
    expect(seen[0]).toMatchObject({ kind: 'input', requestId: outcome.requestId });
    expect(seen).toEqual(log);
    expect(seen.at(-1)).toMatchObject({ event: 'run_finished', runId: outcome.runId });

    await hub.api.session.stop.mutate({ id: 'whole' });
    const denied = await connection.prompt({
      ...request,
      onApproval: () => ({ decision: 'denied', reason: 'not twice' }),
    });
    expect(denied.answer).toContain('denied');
    expect(await hub.entry('whole', (entry) => entry.decision === 'denied')).toMatchObject({ reason: 'not twice' });
    expect(readFileSync(join(workspace, 'proof'), 'utf8')).toBe('ran\n');
  });

  test('prompts sent at once to a new session each get their own answer', async () => {
    const texts = ['first', 'second', 'third'];
    const outcomes = await Promise.all(
      texts.map((text) => connection.prompt({ id: 'many', create: { model: 'mock-echo' }, text })),
    );
    expect(outcomes.map(({ answer }) => answer)).toEqual(texts.map((text) => expect.stringContaining(text)));
  });

  test("the callback also decides the calls of the session's subagents", async () => {
    const asked = [];
    const outcome = await connection.prompt({
      id: 'parent',
      create: { model: 'mock-delegate', workspace: tempDir() },
      text: 'have each run a command',
      onApproval: (approval) => asked.push(approval) && 'approved',
    });
    expect(outcome.answer.match(/^printed$/gm)).toHaveLength(2);
    const commands = asked.filter(({ call }) => call.name === 'run_command');
    expect(commands.map(({ family }) => family)).toEqual([['parent'], ['parent']]);
  });

  test('a signal cancels the run, and one that fired earlier sends nothing', async () => {
    const stop = new AbortController();
    const request = { id: 'slow', create: { model: 'mock-slow' }, text: 'go', signal: stop.signal };
    const outcome = await connection.prompt({ ...request, onEntry: () => stop.abort(new Error('enough')) });
    expect(outcome.status).toBe('cancelled');
    await expect(connection.prompt(request)).rejects.toThrow('enough');
    expect((await hub.entries('slow')).filter(({ kind }) => kind === 'input')).toHaveLength(1);
  });

  test('a callback that throws runs nothing and rejects the prompt', async () => {
    const workspace = tempDir();
    const onApproval = () => Promise.reject(new Error('my bug'));
    await expect(connection.prompt({ id: 'buggy', create: { workspace }, text: 'go', onApproval })).rejects.toThrow(
      'my bug',
    );
    await hub.session('buggy', (session) => session.activeRunId === null);
    expect(existsSync(join(workspace, 'proof'))).toBe(false);
  });

  test('a failing model and a killed worker are outcomes, and an unknown session is an error', async () => {
    const failed = await connection.prompt({ id: 'error', create: { model: 'mock-error' }, text: 'go' });
    expect(failed).toMatchObject({ status: 'failed', error: expect.stringMatching(/\w/) });

    const killed = connection.prompt({ id: 'killed', create: { model: 'mock-slow' }, text: 'go' });
    await until(async () =>
      (await hub.api.session.list.query()).some(({ id, activeRunId }) => id === 'killed' && activeRunId),
    );
    await hub.api.session.kill.mutate({ id: 'killed' });
    expect(await killed).toMatchObject({ status: 'failed', error: expect.stringContaining('worker') });

    await expect(connection.prompt({ id: 'nobody', text: 'go' })).rejects.toThrow('nobody');
  });

  test('a prompt past the size limit is refused before anything is made or sent', async () => {
    const request = { id: 'huge', create: {}, text: 'é'.repeat(2 ** 24) };
    await expect(connection.prompt(request)).rejects.toThrow('limits.maxMessageBytes');
    await expect(connection.client.session.get.query({ id: 'huge' })).rejects.toThrow('huge');
  });

  test('a worker that cannot start rejects with its own words', async () => {
    const request = { id: 'broken', create: { extraArgs: ['--no-such-flag'] }, text: 'go' };
    await expect(connection.prompt(request)).rejects.toThrow('--no-such-flag');
  });

  test('a prompt rides out kill -9 of the hub, and its answer to the open call counts', async () => {
    await using own = await startHub({ settings });
    const { prompt, close } = await connect({ dataDir: own.dataDir });
    onTestFinished(close);
    const workspace = tempDir();
    const signals = [];
    const isBack = Promise.withResolvers();
    const cursors = [];
    const running = prompt({
      id: 'a',
      create: { workspace },
      text: 'go',
      onEntry: ({ cursor }) => cursors.push(cursor),
      onApproval: (_approval, { signal }) => signals.push(signal) && isBack.promise,
    });
    await until(() => signals.length > 0);
    await own.kill();
    await own.start();
    isBack.resolve('approved');

    expect(await running).toMatchObject({ status: 'completed', answer: expect.stringContaining('printed') });
    expect(cursors).toEqual([...new Set(cursors)].sort((a, b) => a - b));
    expect(readFileSync(join(workspace, 'proof'), 'utf8')).toBe('ran\n');
  });
});

describe('with a worker that has no extensions', () => {
  test("a prompt behind another run sees none of that run's entries or approvals", async () => {
    const worker = await ScriptedWorker.create(hub, 'queued');
    worker.admit();
    const theirs = await worker.confirm(commandCall('theirs'));
    const open = await hub.approval('queued');
    const asked = [];
    const texts = [];
    const running = connection.prompt({
      id: 'queued',
      text: 'go',
      onEntry: (entry) => entry.event === 'model_response' && texts.push(entry.data.content[0].raw),
      onApproval: ({ call }) => asked.push(call.arguments.command) && 'approved',
    });
    await hub.session('queued', (session) => session.requests.length > 0);
    worker.respond('their answer');
    worker.finish();
    worker.admit(await worker.next('message'));
    expect(await (await worker.confirm(commandCall('ours'))).answer()).toMatchObject({ decision: 'approved' });
    worker.respond('our answer');
    worker.finish();

    expect(await running).toMatchObject({ status: 'completed', answer: 'our answer', tokens: null });
    expect({ asked, texts }).toEqual({ asked: ['ours'], texts: ['our answer'] });
    await hub.api.approval.decide.mutate({ id: open.id, decision: 'denied' });
    await theirs.answer();
  });

  test('a refused prompt is reported as rejected', async () => {
    const worker = await ScriptedWorker.create(hub, 'refusing');
    const running = connection.prompt({ id: 'refusing', text: 'go' });
    const { request_id } = await worker.next('message');
    worker.emit('input_rejected', { request_id, message: 'queue full' }, { request_id, run_id: '' });
    expect(await running).toMatchObject({ status: 'rejected', error: 'queue full', runId: null });
  });

  test.each([
    ['before', false],
    ['after', true],
  ])('a link lost %s admission ends as unknown once the worker is back and idle', async (id, admit) => {
    const worker = await ScriptedWorker.create(hub, id);
    const running = connection.prompt({ id, text: 'go' });
    const payload = await worker.next('message');
    if (admit) worker.admit(payload);
    await hub.session(id, (session) => Boolean(session.activeRunId) === admit);
    await worker.disconnect();
    await hub.session(id, (session) => !session.connected);
    worker.active = false;
    (await worker.connect()).status();
    expect(await running).toMatchObject({ status: 'unknown', runId: admit ? worker.runId : null });
  });

  test('a shortened answer is fetched whole', async () => {
    const worker = await ScriptedWorker.create(hub, 'long');
    const source = { worker_id: worker.workerId, turn: 0, step: 0, commit_sequence: '1', fingerprint: 'f'.repeat(64) };
    const page = { source, part: 0, offset: 0, next_part: 1, next_offset: 0, total_parts: 1, bytes: 9, done: true };
    worker.onMessage = ({ operation, request_id }) =>
      operation === 'answer' && worker.emit('answer', { ...page, request_id, ...textContent('the whole')[0] });
    const running = connection.prompt({ id: 'long', text: 'go' });
    worker.admit(await worker.next('message'));
    worker.respond('', { content: [{ ...textContent('the')[0], truncated: true }], answer_source: source });
    worker.finish();
    expect(await running).toMatchObject({ answer: 'the whole', truncated: false });
  });
});
