import { afterAll, beforeAll, expect, test } from 'vitest';
import { exportTexts } from '../../protocol/search.ts';
import { Member, startFamilyHub } from '../delegation/support.ts';
import { startHub, until } from '../support/hub.ts';
import { commandCall, ScriptedWorker } from '../support/scripted-worker.ts';

let hub;
beforeAll(async () => {
  hub = await startHub();
});
afterAll(() => hub[Symbol.asyncDispose]());

const addRule = (effect, commandPrefix, sessionId, on = hub) =>
  on.api.approval.addRule.mutate({ effect, tool: 'run_command', commandPrefix, sessionId });
const answerTo = async (worker, command, fields) => (await worker.confirm(commandCall(command), fields)).answer();
const audit = async (filter, on = hub) => (await on.api.approval.audit.query(filter)).records;

test('a suggested rule approves later calls in its session only, counts them, and stops once revoked', async () => {
  const [worker, other] = await Promise.all(['own', 'other'].map((id) => ScriptedWorker.create(hub, id)));
  await worker.confirm(commandCall('git status -s'));
  const first = await hub.approval('own');
  expect(first.suggestedRules).toEqual([{ tool: 'run_command', commandPrefix: 'git status' }]);
  const rule = await addRule('allow', ' git  "status" ', 'own');
  expect(await addRule('allow', 'git status', 'own')).toEqual(rule);
  await hub.api.approval.decide.mutate({ id: first.id, decision: 'approved' });

  expect((await answerTo(worker, 'git status; git status')).decision).toBe('approved');
  const description = 'allow run_command "git status" in session own';
  expect((await audit({ ruleId: rule.id }))[0].decidedBy).toEqual({ by: 'rule', ruleIds: [rule.id], description });
  expect(await hub.api.approval.rules.query()).toContainEqual({ ...rule, uses: 1, lastUsedAt: expect.any(Number) });
  await other.confirm(commandCall('git status'));
  await hub.approval('other');

  await hub.api.approval.removeRule.mutate({ id: rule.id });
  await worker.confirm(commandCall('git status'));
  await hub.approval('own');
  await expect(hub.api.approval.removeRule.mutate({ id: rule.id })).rejects.toThrow('no rule');
});

test('rules apply only after the identity check', async () => {
  const worker = await ScriptedWorker.create(hub, 'identity');
  await addRule('allow', undefined, 'identity');
  expect(await answerTo(worker, 'ls', { worker_id: 'someone-else' })).toMatchObject({ reason: 'identity mismatch' });
  expect(await audit({ sessionId: 'identity', type: 'decision' })).toMatchObject([{ decidedBy: { by: 'identity' } }]);
});

test('a deny rule wins over Approve mode and over open prompts, and what it cannot check goes to the person', async () => {
  const worker = await ScriptedWorker.create(hub, 'deny');
  const open = await worker.confirm(commandCall('ls && git push'));
  await worker.confirm(commandCall('git -C x push'));
  await hub.session('deny', (session) => session.pendingApprovals === 2);
  await addRule('deny', 'git push', 'deny');
  expect(await open.answer()).toMatchObject({ decision: 'denied', reason: expect.stringContaining('"git push"') });
  const doubtful = await hub.approval('deny');
  expect(doubtful.caution).toContain('may run what a rule denies');
  await hub.api.approval.decide.mutate({ id: doubtful.id, decision: 'denied' });

  await hub.api.session.setConfirmMode.mutate({ id: 'deny', mode: 'approve' });
  expect((await answerTo(worker, 'sudo /usr/bin/git push')).decision).toBe('denied');
  expect((await answerTo(worker, 'git pull')).decision).toBe('approved');
  await worker.confirm(commandCall('$TOOL'));
  expect(await hub.approval('deny')).toMatchObject({
    caution: expect.stringContaining('cannot be checked'),
    suggestedRules: [],
  });
});

test('a subagent is bound by its ancestors’ deny rules and gains nothing from their allow rules', async () => {
  await using family = await startFamilyHub();
  const parent = await Member.start(family, 'elder');
  await addRule('deny', 'rm', 'elder', family);
  await addRule('allow', 'make', 'elder', family);
  await addRule('allow', 'ls', undefined, family);
  const child = await parent.beget();
  await parent.sees(child, ({ lifecycle }) => lifecycle === 'ready');
  await parent.tell(child, 'go');
  await child.work(await child.next('message'));
  expect((await answerTo(child, 'rm x')).decision).toBe('denied');
  expect((await answerTo(child, 'ls')).decision).toBe('approved');
  await child.confirm(commandCall('make'));
  expect((await family.approval(child.id)).family).toEqual(['elder']);
});

test('a rule that is wider than it looks, or names no session that exists, is refused', async () => {
  const refused = (rule) =>
    expect(hub.api.approval.addRule.mutate({ effect: 'allow', tool: 'run_command', ...rule })).rejects;
  await refused({ prefix: 'ls' }).toThrow('prefix');
  await refused({ commandPrefix: '' }).toThrow('empty');
  await refused({ tool: '*' }).toThrow('exactly');
  await refused({ tool: 'write_file', commandPrefix: 'src' }).toThrow('runs no command');
  await refused({ sessionId: 'nobody' }).toThrow('no session');
});

test('rules and counts survive a crash, a session takes its rules with it, and the audit trail keeps it all', async () => {
  await using own = await startHub();
  const worker = await ScriptedWorker.create(own, 'gone');
  const everywhere = await addRule('allow', 'ls', undefined, own);
  await addRule('allow', 'make', 'gone', own);
  await own.api.session.setConfirmMode.mutate({ id: 'gone', mode: 'deny' });
  await own.api.session.setConfirmMode.mutate({ id: 'gone', mode: 'ask' });
  const unclosed = await worker.confirm(commandCall('ls "é 中"'));
  await until(() => unclosed.received[0]);
  await own.kill();
  await own.start();
  expect(await own.api.approval.rules.query()).toMatchObject([
    { id: everywhere.id, uses: 1 },
    { commandPrefix: 'make' },
  ]);

  await own.api.session.delete.mutate({ id: 'gone' });
  const again = await ScriptedWorker.create(own, 'gone');
  expect(await own.api.approval.rules.query()).toHaveLength(1);
  await again.confirm(commandCall('make'));
  await own.approval('gone');
  await own.stop();
  await own.start();
  expect(await own.api.approval.rules.query()).toHaveLength(1);
  expect((await audit({ sessionId: 'gone' }, own)).reverse()).toMatchObject([
    { type: 'rule', change: 'added' },
    { type: 'mode', mode: 'deny', previous: 'ask' },
    { type: 'mode', mode: 'ask' },
    { decision: 'approved', delivery: 'unknown', call: commandCall('ls "é 中"'), at: expect.any(Number) },
    { type: 'rule', change: 'session-deleted' },
    { decidedBy: { by: 'shutdown' }, delivery: 'not-sent' },
  ]);
});

test('the audit trail is filtered, paged and exported', async () => {
  const worker = await ScriptedWorker.create(hub, 'trail');
  await addRule('allow', 'echo', 'trail');
  await addRule('deny', 'rm', 'trail');
  const commands = ['echo "100% A ÜBER [*]?"', 'rm a', 'echo b', 'echo c'];
  for (const command of commands) await answerTo(worker, command);
  const filter = { sessionId: 'trail', type: 'decision' };
  const found = async (more) => (await audit({ ...filter, ...more })).map(({ call }) => call.arguments.command);
  expect(await found({ decision: 'denied' })).toEqual(['rm a']);
  expect(await found({ text: '"100% a' })).toEqual([commands[0]]);
  for (const text of ['über', '[*]?', '*', '?']) expect(await found({ text })).toEqual([commands[0]]);
  expect(await found({ text: 'environment' })).toEqual([]);
  expect(await found({ by: 'operator' })).toEqual([]);
  expect(await found({ since: Date.now() + 60_000 })).toEqual([]);

  const first = await hub.api.approval.audit.query({ ...filter, limit: 3 });
  const second = await hub.api.approval.audit.query({ ...filter, limit: 3, before: first.next });
  expect([first.records.length, second.records.length, second.next]).toEqual([3, 1, null]);
  const texts = await Array.fromAsync(exportTexts((from) => hub.api.approval.exportAudit.query({ ...filter, from })));
  const lines = texts.join('').trimEnd().split('\n');
  expect(lines.map((line) => JSON.parse(line).call.arguments.command)).toEqual(commands);
  expect((await audit()).length).toBeGreaterThan(5);
});
