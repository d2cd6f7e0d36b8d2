import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { callTool, openTool } from '../support/remote-tools.ts';
import { commandCall, ScriptedWorker, textContent } from '../support/scripted-worker.ts';
import { childrenIn, expectNoSubagents, Member, rest, startFamilyHub, startInShakyEngine } from './support.ts';

let hub;
beforeAll(async () => {
  const subagents = { maxLive: 4, maxChildren: 2, maxDepth: 2, maxReceipts: 5 };
  hub = await startFamilyHub({ subagents, limits: { confirmIdentityHoldMs: 1500 } });
});
afterAll(() => hub[Symbol.asyncDispose]());
afterEach(async () => {
  const roots = (await hub.api.session.list.query()).filter((session) => !session.parent);
  await Promise.all(roots.map(({ id }) => hub.api.session.kill.mutate({ id })));
  await expectNoSubagents(hub);
});

describe('clean-fork', () => {
  test('a child gets what its parent was started with, under its own token and folder', async () => {
    const launch = { launcher: { kind: 'simplex-worker' }, worker: { bin: '../../../worker' }, env: { A: '1' } };
    const parent = await Member.startWith(hub, 'copied', launch, (file) => {
      delete file.security;
      file.persistence.restore = 'never';
      file.worker.environment.workspace = '../project';
      file.plugins.providers.directories = ['llm'];
      file.plugins.extensions.tools.enable = [{ name: 'x', schema_directory: 'schemas' }];
      file.unknown_key = 'kept';
      // A repeated object is written as a YAML alias.
      file.plugins.extensions.loop_hooks = file.plugins.extensions.tools;
      file.providers.mock.unknown_key = file.worker.environment;
    });
    await callTool(parent, 'plan/replace', { operation: 'replace', markdown: 'mine' });
    writeFileSync(join(parent.directory, 'config/config.yaml'), 'edited: since');

    const child = await parent.beget();
    expect(child.id).toMatch(/^subagent-[0-9a-f-]{36}$/);
    expect(child.config).toMatchObject({
      unknown_key: 'kept',
      providers: { mock: { unknown_key: { workspace: '../project' } } },
      security: { confirmation: { endpoint: expect.stringContaining(`/agent/${child.id}/confirm?token=`) } },
      persistence: { directory: child.directory, restore: 'if_present' },
      worker: { environment: { workspace: join(parent.directory, 'project') } },
      plugins: {
        providers: { directories: [join(parent.directory, 'config/llm')] },
        extensions: { tools: { enable: [{ schema_directory: join(parent.directory, 'config/schemas') }] } },
      },
    });
    expect(JSON.stringify(child.config)).not.toContain(new URL(parent.endpoints.events).searchParams.get('token'));
    expect(readFileSync(`/proc/${child.pid}/environ`, 'utf8').split('\0')).toContain('A=1');
    expect(readdirSync(child.directory).sort()).toEqual(['config', 'logs']);
    expect(statSync(join(child.directory, 'config/config.yaml')).mode & 0o777).toBe(0o600);
    expect(await parent.receive()).toEqual({
      subagents: [
        {
          ...{ subagent_id: child.id, parent: 'copied', lifecycle: 'ready', policy: 'ask', health: 'healthy' },
          ...{ reason: expect.any(String), observed_at: expect.any(String), active: false, process_state: 'running' },
          ...{ connected: true, run_id: null, pending_approvals: 0, error: null },
        },
      ],
    });
    const { parent: shown } = await hub.session(child.id);
    expect(shown).toEqual({ sessionId: 'copied', lifecycle: 'ready', error: null, task: null });
  });

  test('a repeated request forks once, and its ID cannot be used for anything else', async () => {
    const parent = await Member.start(hub, 'repeated');
    const same = { request_id: 'once' };
    const replies = await Promise.all([parent.fork(same), parent.fork(same), parent.fork(same)]);
    expect(new Set(replies.map((reply) => reply.subagent_id)).size).toBe(1);
    expect(replies.filter((reply) => reply.replayed)).toHaveLength(2);
    expect(await childrenIn(hub)).toHaveLength(1);
    expect(await parent.send({ id: replies[0].subagent_id }, { operation: 'stop' }, same)).toBe('request_conflict');
    expect(await callTool(parent, 'subagent/clean-fork', { name: 'x' })).toBe('invalid_arguments');
  });

  test('quotas hold per parent, by depth and hub-wide, also for racing forks, until a child is deleted', async () => {
    const parent = await Member.start(hub, 'quota');
    const replies = await Promise.all(Array.from({ length: 6 }, () => parent.fork()));
    expect(replies.filter((reply) => reply === 'limit_exceeded')).toHaveLength(4);
    const child = await (await Member.attach(hub, replies.find((reply) => reply.subagent_id).subagent_id)).work();
    const grandchild = await (await child.beget()).work();
    expect(await grandchild.fork()).toBe('limit_exceeded');

    const other = await Member.start(hub, 'quota-2');
    await other.beget();
    expect(await other.fork()).toBe('limit_exceeded');
    await child.send(grandchild, { operation: 'stop' });
    await child.sees(grandchild, ({ lifecycle }) => lifecycle === 'stopped');
    expect(await other.fork()).toMatchObject({ lifecycle: 'preparing' });
  });

  test("a child in a container gets the extra arguments of its parent's spec", async () => {
    const { command } = await startInShakyEngine(hub, 'engine');
    await using other = await startFamilyHub({ launcher: { kind: 'command', command } });
    const child = await (await Member.start(other, 'extra', { extraArgs: ['--threads', '3'] })).beget();
    expect((await other.session(child.id)).process.args.slice(-3)).toEqual([child.id, '--threads', '3']);
    child.die();
  });

  test('a launch that cannot be copied is refused, with the reason', async () => {
    const bin = join(hub.dataDir, 'worker');
    const { command: forkable } = await startInShakyEngine(hub, 'forkable');
    const command = (words) => ({ launcher: { kind: 'command', command: words } });
    const cases = [
      [command([bin, '--config', '{config}', '--session', '{session}']), /other than "docker run"/],
      [{ launcher: { kind: 'simplex-worker' }, worker: { bin, args: ['--session', 'x'] } }, /--session/],
      [command(forkable.filter((word) => word !== '--init')), /lacks --init/],
      [command(forkable.toSpliced(2, 0, '-itd')), /detaches with -itd/],
      [command(forkable.with(forkable.indexOf('--name') + 1, 'fixed')), /--name/],
    ];
    for (const [index, [launch, reason]] of cases.entries()) {
      const parent = await Member.startWith(hub, `launch-${index}`, launch);
      const { error } = await (await openTool(parent, 'subagent/clean-fork', {})).reply;
      expect(error).toEqual({ code: 'unsupported_launch', message: expect.stringMatching(reason) });
    }
    const byHand = await ScriptedWorker.create(hub, 'by-hand');
    byHand.admit();
    expect(await callTool(byHand, 'subagent/clean-fork', {})).toBe('unsupported_launch');
  });
});

describe('send', () => {
  test('only the direct parent may address a child', async () => {
    const parent = await Member.start(hub, 'owner');
    const child = await (await parent.beget()).work();
    const sibling = await (await parent.beget()).work();
    const grandchild = await child.beget();
    const nobody = { id: `subagent-${crypto.randomUUID()}` };
    for (const [caller, target] of [
      [sibling, child],
      [sibling, grandchild],
      [parent, grandchild],
      [child, parent],
      [child, child],
      [parent, nobody],
    ]) {
      expect(await caller.tell(target, 'hello')).toBe('unauthorized');
      expect(await caller.send(target, { operation: 'stop' })).toBe('unauthorized');
      expect(await caller.receive(target)).toBe('unauthorized');
    }
    expect((await parent.receive()).subagents.map((each) => each.subagent_id)).toEqual([child.id, sibling.id]);
    expect(await child.tell(grandchild, 'hello')).toMatchObject({ state: 'sent' });
    await expect(hub.api.session.send.mutate({ id: child.id, text: 'hi' })).rejects.toThrow(/is a subagent/);
  });

  test('a task is sent once, and its outcome follows the events of its run', async () => {
    const parent = await Member.start(hub, 'task');
    const child = await parent.beget();
    const args = { operation: 'message', content: textContent('Count\n the ferns.'), options: { model: { a: 'b' } } };
    const sent = await parent.send(child, args, { request_id: 'r' });
    expect(sent).toEqual({
      subagent_id: child.id,
      request_id: expect.any(String),
      operation: 'message',
      state: 'sent',
    });
    const reordered = Object.fromEntries(Object.entries(args).reverse());
    expect(await parent.send(child, reordered, { request_id: 'r' })).toEqual({
      ...sent,
      state: 'unknown',
      replayed: true,
    });
    const payload = await child.next('message');
    expect(payload).toEqual({
      ...args,
      request_id: sent.request_id,
      options: { ...args.options, confirmation: { mode: 'ask' } },
    });
    expect((await hub.session(child.id)).parent.task).toBe('Count the ferns.');

    const reaches = (state) => parent.sees(child, ({ requests }) => requests[0].state === state);
    expect((await reaches('sent')).requests[0].run_id).toBe('');
    child.admit(payload);
    expect(await reaches('admitted')).toMatchObject({ active: true, run_id: child.runId });
    await child.disconnect();
    expect(await reaches('unknown')).toMatchObject({ health: 'degraded', lifecycle: 'ready', connected: false });
    expect(await parent.tell(child, 'more')).toBe('disconnected');
    await child.connect();
    child.finish({ status: 'exchange_limit' });
    expect((await reaches('finished')).requests).toEqual([
      {
        ...{ request_id: sent.request_id, operation: 'message', state: 'finished', run_id: child.runId },
        ...{ status: 'exchange_limit', at: expect.any(String) },
      },
    ]);
    expect(child.received.filter((frame) => frame.type === 'payload')).toEqual([]);
  });

  test("a refusal and a compaction's summary show in the outcomes", async () => {
    const parent = await Member.start(hub, 'outcomes');
    const child = await parent.beget();
    await parent.send(child, { operation: 'continue' });
    const { request_id } = await child.next('continue');
    child.emit('input_rejected', { request_id, message: 'no turn'.padEnd(900, '.') }, { request_id });
    await parent.send(child, { operation: 'compact' });
    child.admit(await child.next('compact'));
    child.emit('compact_finished', { summary: 'So far.', durable: true });
    child.finish();
    const { requests } = await parent.sees(child, (shown) => shown.requests[1].state === 'finished');
    expect(requests).toMatchObject([{ state: 'rejected', detail: 'no turn'.padEnd(512, '.') }, { summary: 'So far.' }]);

    const plain = await parent.beget({ capabilities: [] });
    expect(await parent.send(plain, { operation: 'compact' })).toBe('unsupported_operation');
  });

  test('arguments are checked exactly, and nothing reaches the child', async () => {
    const parent = await Member.start(hub, 'checked');
    const child = await parent.beget();
    const message = { operation: 'message', content: textContent('x') };
    for (const args of [
      { operation: 'cancel' },
      { operation: 'message' },
      { ...message, content: [] },
      { ...message, content: [{ type: 'text', raw: 'x' }] },
      { ...message, content: textContent('x'.repeat(64 * 1024)) },
      { ...message, request_id: 'mine' },
      { ...message, options: { tools: { a: 1 } } },
      { ...message, operation: 'continue' },
      { operation: 'stop', options: {} },
    ]) {
      expect([args, await parent.send(child, args)]).toEqual([args, 'invalid_arguments']);
    }
    expect(await parent.send(child, { ...message, options: { confirmation: { mode: 'ask' } } })).toBe(
      'policy_forbidden',
    );
    const huge = await openTool(parent, 'subagent/send', { content: 'x'.repeat(1024 * 1024) });
    expect(await huge.closed).toBe(1009);
    for (const args of [{ limit: 0 }, { limit: 11 }, { cursor: -1 }, { wait: true }, { answer: { source: {} } }]) {
      expect([args, await parent.receive(child, args)]).toEqual([args, 'invalid_arguments']);
    }
    expect(await parent.receive(undefined, { limit: 1 })).toBe('invalid_arguments');
    expect(child.received.filter((frame) => frame.type === 'payload')).toEqual([]);
  });

  test('stop may be repeated, a stopped child stays readable, and old receipts lapse', async () => {
    const parent = await Member.start(hub, 'stopped');
    const child = await parent.beget();
    await parent.tell(child, 'x', { request_id: 'oldest' });
    const stopping = { subagent_id: child.id, operation_id: expect.any(String), operation: 'stop', state: 'stopping' };
    expect(await parent.send(child, { operation: 'stop' })).toEqual(stopping);
    expect(await parent.sees(child, ({ lifecycle }) => lifecycle === 'stopped')).toMatchObject({
      ...{ process_state: 'stopped', connected: false, error: null, conversation: null },
      requests: [{ state: 'unknown' }],
    });
    await expectNoSubagents(hub);
    expect((await parent.receive()).subagents).toHaveLength(1);
    for (let count = 0; count < 3; count++) expect(await parent.send(child, { operation: 'stop' })).toEqual(stopping);
    expect(await parent.tell(child, 'x', { request_id: 'oldest' })).toMatchObject({ replayed: true });
    await parent.send(child, { operation: 'stop' });
    expect(await parent.tell(child, 'x', { request_id: 'oldest' })).toBe('lifecycle_closed');
  });
});

describe('approvals', () => {
  test("a child starts at ask whatever its parent's mode, and its prompt names its family", async () => {
    const parent = await Member.start(hub, 'policy');
    await hub.api.session.setConfirmMode.mutate({ id: 'policy', mode: 'approve' });
    const child = await (await parent.beget()).work();
    const grandchild = await (await child.beget()).work();
    const open = await grandchild.confirm();
    const approval = await hub.approval(grandchild.id);
    expect(approval.family).toEqual(['policy', child.id]);
    expect(await child.receive(grandchild)).toMatchObject({ policy: 'ask', pending_approvals: 1 });

    for (const [policy, decision] of [
      ['deny', 'denied'],
      ['approve', 'approved'],
    ]) {
      const { session } = await rest(hub, `sessions/${grandchild.id}/subagent-policy`, { policy });
      expect(session).toMatchObject({ kind: 'headless', subagent: { parent: child.id, policy, health: 'healthy' } });
      expect(await (await grandchild.confirm(commandCall('pwd'))).answer()).toMatchObject({ decision });
    }
    await hub.api.approval.decide.mutate({ id: approval.id, decision: 'approved' });
    expect(await open.answer()).toMatchObject({ decision: 'approved' });
    expect(await rest(hub, `sessions/${child.id}/subagent-policy`, { policy: 'yes' })).toMatchObject({ status: 400 });
    expect(await rest(hub, 'sessions/policy/subagent-policy', { policy: 'ask' })).toMatchObject({
      error: 'invalid_policy',
    });
  });

  test('a call outside the active run is denied, when it is asked and when it is decided', async () => {
    const parent = await Member.start(hub, 'late');
    const child = await (await parent.beget()).work();
    const open = await child.confirm();
    const { id } = await hub.approval(child.id);
    await hub.api.session.setConfirmMode.mutate({ id: child.id, mode: 'approve' });
    expect(await (await child.confirm(commandCall('ls'), { run_id: 'other' })).answer()).toMatchObject({
      decision: 'denied',
    });
    child.finish();
    await hub.session(child.id, (session) => !session.activeRunId);
    await expect(hub.api.approval.decide.mutate({ id, decision: 'approved' })).rejects.toThrow(/denied.*no longer/);
    expect(await open.answer()).toMatchObject({ decision: 'denied' });
  });
});
