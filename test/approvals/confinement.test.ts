import { afterAll, beforeAll, expect, test } from 'vitest';
import { run } from '../support/binary.ts';
import { startHub, until } from '../support/hub.ts';
import { callTool } from '../support/remote-tools.ts';
import { commandCall, ScriptedWorker, textContent } from '../support/scripted-worker.ts';
import { call, factsOf, pathFact, WORKSPACE } from './policy-support.ts';

let hub;
beforeAll(async () => {
  hub = await startHub();
});
afterAll(() => hub[Symbol.asyncDispose]());

async function report(worker, on, sandbox = { available: true }) {
  worker.capabilities = ['call-policy'];
  await worker.connect();
  worker.status('ready', { sandbox });
  await on.session(worker.sessionId, (session) => session.worker);
  return worker;
}

const confining = async (id, { on = hub, sandbox = undefined } = {}) =>
  report(await ScriptedWorker.create(on, id, { connect: false }), on, sandbox);
const addRule = (rule, on = hub) => on.api.approval.addRule.mutate(rule);
const setMode = (id, mode, on = hub) => on.api.session.setConfirmMode.mutate({ id, mode });
const answerTo = async (worker, what, facts = {}) => (await worker.confirm(what, { facts: factsOf(facts) })).answer();
const decisions = async (filter, on = hub) =>
  (await on.api.approval.audit.query({ type: 'decision', ...filter })).records;
const entries = async (id, on = hub) => (await on.api.session.events.query({ id })).entries;
const read = (worker, path) =>
  answerTo(worker, call('read_text', { path }), { routine: true, paths: [pathFact(path)] });

test('the answer, the log and the audit trail say how each call ran, and the worker’s own mode stays ask', async () => {
  const worker = await confining('auto');
  const options = { confirmation: { mode: 'auto' } };
  await hub.api.session.send.mutate({ id: 'auto', content: textContent('go'), options });
  const message = await worker.next('message');
  expect(message.options.confirmation).toEqual({ mode: 'ask' });
  worker.admit(message);
  await hub.session('auto', (session) => session.confirmMode === 'auto');
  expect(await answerTo(worker, commandCall('make'))).toMatchObject({ decision: 'approved', access: 'confined' });

  const facts = factsOf({ confinable: false });
  const escaping = await worker.confirm(call('run_command', { command: 'make', full_access: 'why' }), { facts });
  const { id, ...approval } = await hub.approval('auto');
  expect(approval).toMatchObject({ facts, workspace: WORKSPACE, access: 'full', autoWouldCover: false });
  const decide = (access) => hub.api.approval.decide.mutate({ id, decision: 'approved', access });
  await expect(decide('confined')).rejects.toThrow('cannot run confined');
  await decide(undefined);
  expect((await escaping.answer()).access).toBe('full');

  const decided = (await entries('auto')).filter(({ state }) => state === 'decided');
  expect(decided.map(({ access }) => access)).toEqual(['confined', 'full']);
  expect(await decisions({ sessionId: 'auto', access: 'confined' })).toMatchObject([{ decidedBy: { by: 'mode' } }]);
});

test('Auto is refused where no sandbox is known of, also after a restart with the worker away', async () => {
  await using own = await startHub();
  const sandbox = { available: false, reason: 'install bubblewrap' };
  await confining('none', { on: own, sandbox });
  await own.stop();
  await own.start();
  expect(await own.api.session.get.query({ id: 'none' })).toMatchObject({ worker: null, sandbox });
  await expect(setMode('none', 'auto', own)).rejects.toThrow('install bubblewrap');
  const message = { id: 'none', content: textContent('go'), options: { confirmation: { mode: 'auto' } } };
  await expect(own.api.session.send.mutate(message)).rejects.toThrow('install bubblewrap');
});

test('the policy precedes the first request and follows every change, and routine calls leave no trace', async () => {
  await using own = await startHub();
  const worker = await ScriptedWorker.create(own, 'watched', { connect: false });
  await addRule({ effect: 'deny', tool: 'read_text', pathPrefix: '.env', sessionId: 'watched' }, own);
  await setMode('watched', 'deny', own);
  await own.api.session.send.mutate({ id: 'watched', content: textContent('go') });
  await report(worker, own);
  worker.admit(await worker.next('message'));
  const operations = worker.received.map(({ data }) => data.operation);
  expect(operations.slice(0, operations.indexOf('message'))).toContain('policy');
  expect(await worker.next('policy')).toMatchObject({ unreadable: ['.env'], unwritable: [] });
  const rule = await addRule({ effect: 'deny', tool: 'poll_process' }, own);
  expect((await worker.next('policy')).watched_tools).toContain('poll_process');
  await own.api.approval.removeRule.mutate({ id: rule.id });
  expect((await worker.next('policy')).watched_tools).not.toContain('poll_process');

  expect(await read(worker, 'a.txt')).toMatchObject({ decision: 'approved', access: 'confined' });
  await own.kill();
  await own.start();
  worker.endpoints = await own.api.session.endpoints.query({ id: 'watched' });
  const early = [read(worker, 'a.txt'), read(worker, '.env')];
  await report(worker, own);
  expect((await Promise.all(early)).map(({ decision }) => decision)).toEqual(['approved', 'denied']);
  expect(await decisions({}, own)).toMatchObject([{ call: { arguments: { path: '.env' } } }]);
  expect((await entries('watched', own)).filter(({ kind }) => kind === 'approval')).toHaveLength(1);
});

test('a worker may leave out the facts of commands only while Approve mode and no deny rule decide them', async () => {
  await using own = await startHub();
  const worker = await ScriptedWorker.create(own, 'loose', { connect: false });
  await report(worker, own);
  const approvesAll = async () => (await worker.next('policy')).approves_all;
  expect(await approvesAll()).toBeUndefined();
  await setMode('loose', 'approve', own);
  expect(await approvesAll()).toBe(true);
  const rule = await addRule({ effect: 'deny', tool: 'run_command', commandPrefix: 'rm' }, own);
  expect(await approvesAll()).toBeUndefined();
  await own.api.approval.removeRule.mutate({ id: rule.id });
  expect(await approvesAll()).toBe(true);
  await setMode('loose', 'ask', own);
  expect(await approvesAll()).toBeUndefined();
});

test('a worker that reads without asking gets no policy, and its rules are refused or flagged', async () => {
  await using own = await startHub();
  const worker = await ScriptedWorker.create(own, 'old');
  await expect(addRule({ effect: 'deny', tool: 'read_text', sessionId: 'old' }, own)).rejects.toThrow('without asking');
  const rule = await addRule({ effect: 'deny', tool: 'read_text' }, own);
  const message = expect.stringContaining('deny every read_text call');
  expect((await own.api.session.get.query({ id: 'old' })).ruleWarnings).toEqual([message]);
  await expect.poll(() => entries('old', own)).toContainEqual(expect.objectContaining({ kind: 'notice', message }));
  await own.api.approval.removeRule.mutate({ id: rule.id });
  expect((await own.api.session.get.query({ id: 'old' })).ruleWarnings).toEqual([]);

  await setMode('old', 'approve', own);
  expect(await (await worker.confirm()).answer()).not.toHaveProperty('access');
  expect(worker.received.map(({ data }) => data.operation)).not.toContain('policy');
});

test('a deny rule stops a remote tool at the hub, on the record', async () => {
  const worker = await ScriptedWorker.create(hub, 'remote');
  worker.admit();
  const rule = await addRule({ effect: 'deny', tool: 'subagent_fork', sessionId: 'remote' });
  expect(await callTool(worker, 'subagent/clean-fork', {})).toBe('policy_forbidden');
  expect(await callTool(worker, 'plan/read', { operation: 'read' })).not.toBe('policy_forbidden');
  expect(await decisions({ ruleId: rule.id })).toMatchObject([{ decision: 'denied', call: { name: 'subagent_fork' } }]);
});

test('a rule for one workspace holds there alone', async () => {
  const worker = await confining('place');
  await addRule({ effect: 'allow', tool: 'run_command', commandPrefix: 'cargo', workspace: `${WORKSPACE}/` });
  expect((await answerTo(worker, commandCall('cargo test'))).access).toBe('confined');
  await worker.confirm(commandCall('cargo test'), { facts: factsOf({ workspace: '/made-up/other' }) });
  expect((await hub.approval('place')).workspace).toBe('/made-up/other');
});

test('a connection is asked about between runs, and the suggested rule covers the next', async () => {
  const worker = await confining('net');
  worker.admit();
  worker.finish();
  const connect = call('network', { host: 'example.com', port: 443, private_address: null, command: 'npm ci' });
  await worker.confirm(connect, { facts: factsOf() });
  const [suggested] = (await hub.approval('net')).suggestedRules;
  await addRule({ effect: 'allow', ...suggested, sessionId: 'net' });
  expect((await answerTo(worker, connect)).decision).toBe('approved');
});

test('a subscriber gets new records, and each again once its delivery is settled', async () => {
  const worker = await confining('live');
  await setMode('live', 'auto');
  const batches = [];
  const filter = { sessionId: 'live', type: 'decision' };
  const subscription = hub.connect().approval.onAudit.subscribe(filter, { onData: (batch) => batches.push(batch) });
  await until(() => batches.length > 0);
  const open = await worker.confirm(commandCall('ls'), { facts: factsOf() });
  await until(() => batches.flat().length > 0);
  await open.answer();
  await expect.poll(() => batches.flat().map(({ delivery }) => delivery)).toEqual(['pending', 'delivered']);
  subscription.unsubscribe();
});

test('the approvals command shows real paths, a diff, a private address and the reason for full access', async () => {
  const worker = await confining('shown');
  const overwrite = { paths: [pathFact('link', '/made-up/notes')], before: 'same\nold\n' };
  await worker.confirm(call('write_file', { path: 'link', content: 'same\nold \n' }), { facts: factsOf(overwrite) });
  const connect = { host: 'example.com', port: 8443, private_address: '10.0.0.5', command: 'npm ci' };
  await worker.confirm(call('network', connect), { facts: factsOf() });
  await worker.confirm(call('run_command', { command: 'make', full_access: 'a\nb' }), { facts: factsOf() });
  await hub.session('shown', (session) => session.pendingApprovals === 3);
  const { stdout } = await run(['approvals', 'shown', '--data-dir', hub.dataDir]);
  const expected = [
    `Workspace: ${WORKSPACE}`,
    'Path: link -> /made-up/notes (OUTSIDE THE WORKSPACE)',
    '-old\n',
    '+old·\n',
    'port: 8443',
    'PRIVATE ADDRESS: 10.0.0.5',
    'because: a\\nb',
    'Auto mode would run this confined',
  ];
  for (const text of expected) expect(stdout).toContain(text);
});

test('send --confirm auto approves as confined what can be, denies the rest, and leaves the mode alone', async () => {
  const worker = await confining('sent');
  const sending = run(['send', 'sent', 'go', '--confirm', 'auto', '--data-dir', hub.dataDir]);
  worker.admit(await worker.next('message'));
  expect((await answerTo(worker, commandCall('make'))).access).toBe('confined');
  const connect = call('network', { host: 'example.com', port: 443, private_address: null, command: 'make' });
  expect((await answerTo(worker, connect)).reason).toContain('--allow network:example.com:443');
  worker.respond('done');
  worker.finish();
  expect((await sending).code).toBe(0);
  expect((await hub.api.session.get.query({ id: 'sent' })).confirmMode).toBe('ask');

  await ScriptedWorker.create(hub, 'plain');
  const refused = await run(['send', 'plain', 'go', '--confirm', 'auto', '--data-dir', hub.dataDir]);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('needs a sandbox') });
});
