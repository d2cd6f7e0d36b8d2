import { expect, onTestFinished, test } from 'vitest';
import { readAnswer } from '../../src/cli/common/question-text.ts';
import { BINARY, run } from '../support/binary.ts';
import { expectAccessible, useBrowser } from '../support/browser.ts';
import { until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { button, panelUrl } from '../support/panel.ts';
import { tempDir } from '../support/temp.ts';
import { call, startProvider } from '../worker/support/provider.ts';
import { echo, lastResult, startAgent } from './support/agent.ts';

const openPage = useBrowser();
const ASK = call('ask_questions', {
  questions: [
    { text: 'Which store?', choices: [{ label: 'SQLite', description: 'One file' }, 'Postgres'] },
    { text: 'Which systems?', choices: ['Linux', 'macOS', 'BSD'], multiple: true },
  ],
});

test('no mode or allow rule answers a question, it outlasts the hub, and the command line answers it', async () => {
  const { hub, send, heard } = await startAgent({ script: [ASK, 'done'], mode: 'approve' });
  await hub.api.approval.addRule.mutate({ effect: 'allow', tool: 'ask_questions' });
  const request = await send();
  const first = await hub.approval('s');
  expect(first.questions[1]).toMatchObject({ multiple: true, freeText: true });
  expect((await hub.session('s')).pendingApprovals).toBe(1);
  await hub.kill();
  await hub.start();

  const { id } = await hub.approval('s');
  const decide = (answers) => hub.api.approval.decide.mutate({ id, decision: 'approved', answers });
  await expect(decide([{ text: 'x' }])).rejects.toThrow('one answer for each question');
  await expect(decide([{ choices: ['Redis'] }, {}])).rejects.toThrow('question 1 has no choice "Redis"');
  await expect(decide([{ choices: ['SQLite', 'Postgres'] }, {}])).rejects.toThrow('one choice only');
  await expect(decide([{}, { text: ' ' }])).rejects.toThrow('at least one');
  const cli = (...args) => run([...args, '--data-dir', hub.dataDir]);
  expect((await cli('approvals')).stdout).toContain('1. SQLite: One file');
  expect((await cli('answer', id.slice(0, 6), 'a flat file', '1,3')).code).toBe(0);
  expect(await heard(request)).toMatch(/Which store\?[\s\S]+a flat file[\s\S]+Linux, BSD/);
  const { records } = await hub.api.approval.audit.query({ decision: 'approved' });
  expect(records[0].answers[1].choices).toEqual(['Linux', 'BSD']);
});

test('a question can be declined, cancelled, or left until the agent goes on alone', async () => {
  const settings = { worker: { confirmationTimeoutMs: 4000 }, limits: { confirmIdentityHoldMs: 1000 } };
  const { hub, send, heard } = await startAgent({ script: [ASK, 'done', ASK, 'done', ASK], settings });
  const declined = await send();
  await hub.api.approval.decide.mutate({ id: (await hub.approval('s')).id, decision: 'denied', reason: 'you pick' });
  expect(await heard(declined)).toMatch(/declined[\s\S]+you pick/);
  expect(await heard(await send())).toContain('nobody is there');
  const cancelled = await send();
  await hub.api.session.cancel.mutate({ id: 's', runId: (await hub.approval('s')).runId });
  expect((await hub.outcome('s', cancelled)).status).toBe('cancelled');
  await until(async () => (await hub.api.approval.list.query()).length === 0);
});

test.each([[[]], [['--confirm', 'approve']]])('an unattended run %j never waits for an answer', async (flags) => {
  const provider = await startProvider([ASK, echo]);
  const args = ['run', '--base-url', provider.url, '--model', 'm1', ...flags, 'go'];
  const result = await run(args, { cwd: tempDir(), env: { MODEL_API_KEY: 'sk-made-up-0123' } });
  expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining('nobody is there') });
});

test('at a terminal the questions are put one by one, and an answer that does not fit is asked for again', async () => {
  const provider = await startProvider([ASK, echo]);
  const typed = ['1,2\n', 'postgres\n', '3 1\n'];
  let screen = '';
  const child = Bun.spawn([BINARY, 'run', '--base-url', provider.url, '--model', 'm1', 'go'], {
    cwd: tempDir(),
    terminal: {
      data(terminal, bytes) {
        screen += Buffer.from(bytes);
        if (screen.endsWith('(Enter skips): ')) terminal.write(typed.shift());
      },
    },
  });
  onTestFinished(() => child.kill());
  expect(await child.exited).toBe(0);
  expect(screen).toContain('It takes one choice only');
  expect(lastResult(provider.requests.at(-1).body)).toMatch(/Postgres[\s\S]+BSD, Linux/);
});

test('a half-made answer follows from the session to the inbox, and is sent from there', async () => {
  needs('chromium');
  const { hub, send, heard } = await startAgent({ script: [ASK, 'done'] });
  const request = await send();
  const page = await openPage(panelUrl(hub, '#/s/s'));
  await page.getByRole('radio', { name: 'Postgres' }).click();
  await page.getByRole('checkbox', { name: 'macOS' }).click();
  await page.getByRole('textbox', { name: 'Your own answer' }).last().fill('and <b>Haiku</b>');
  await expectAccessible(page);
  await page.getByRole('link', { name: /^Approvals/ }).click();
  await page.getByRole('heading', { name: 'Approvals' }).waitFor();
  await button(page, 'Answer').click();
  expect(await heard(request)).toMatch(/Postgres[\s\S]+macOS; and <b>Haiku<\/b>/);
});

test.each([
  ['2', { choices: ['3'], text: '' }],
  ['3', { choices: ['3'], text: '' }],
  [' A, B ', { choices: ['a, b'], text: '' }],
  ['1 2', { choices: ['a, b', '3'], text: '' }],
  ['7', { choices: [], text: '7' }],
  ['', { choices: [], text: '' }],
])('typing %j picks by label, then by number, and is otherwise free text', (typed, answer) => {
  expect(readAnswer({ choices: [{ label: 'a, b' }, { label: '3' }] }, typed)).toEqual(answer);
});
