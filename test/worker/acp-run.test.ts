import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { quoteWord } from '../../protocol/shell-quoting.ts';
import { splitCommand } from '../../src/hub/config/agents.ts';
import { run } from '../support/binary.ts';
import { tempDir } from '../support/temp.ts';
import { scriptedAgent, WITH_MODELS } from './support/acp.ts';

const lineOf = (words) => words.map(quoteWord).join(' ');

test('run --acp drives an agent, on the model that --model names', async () => {
  const agent = scriptedAgent(WITH_MODELS);
  const cwd = tempDir();
  symlinkSync(agent.command[0], join(cwd, 'bun'));
  const line = lineOf(['./bun', ...agent.command.slice(1)]);
  const flags = ['--acp', line, '--model', 'large', '--workspace', tempDir()];
  const prompt = `const answer = await ask('c', {}); change('c', {status: 'failed'}); say(answer)`;
  expect(await run(['run', ...flags, prompt], { cwd })).toMatchObject({ code: 0, stdout: 'reject_once\n' });
  expect(agent.sent('session/set_config_option')).toMatchObject([{ value: 'large' }]);
  await agent.expectGone();
});

test('run says so when the agent offers no choice of model', async () => {
  const result = await run(['run', '--acp', lineOf(scriptedAgent().command), '--model', 'large', `say('hi')`]);
  expect(result).toMatchObject({ code: 0, stdout: 'hi\n', stderr: expect.stringContaining('no choice of model') });
});

test.each([
  [['--acp', 'no-such-agent'], 1, '"no-such-agent" was not found'],
  [['--acp', `sh -c 'echo broken >&2'`], 1, 'ends with:\nbroken'],
  [['--acp', 'a', '--mock'], 2, 'cannot go with'],
  [['--acp', 'a', '--base-url', 'http://127.0.0.1/v1'], 2, 'cannot go with'],
  [['--acp', ''], 2, 'is empty'],
])('run %j exits with %i and says why', async (flags, code, why) => {
  expect(await run(['run', ...flags, 'hi'])).toMatchObject({ code, stderr: expect.stringContaining(why) });
});

test('a command line is split as a shell would split it', async () => {
  expect(await splitCommand(` "my agent"\t--x='a $b' c\\ d "" é ~/e '~/f' # why\n`)).toEqual([
    'my agent',
    '--x=a $b',
    'c d',
    '',
    'é',
    `${process.env.HOME}/e`,
    '~/f',
  ]);
});

test.each([
  'a | b',
  'a; b',
  'a && b',
  'a &',
  'a > f',
  'a $X',
  'a "$(b)"',
  'a `b`',
  'a *',
  'a {b,c}',
  'X=1 a',
  'a "b',
  ' ',
])('the line %j is refused, since only a shell could run it', (line) =>
  expect(splitCommand(line)).rejects.toThrow("the agent's command"),
);

test("a command prefix given to --allow or --deny covers the agent's shell", async () => {
  const flags = ['--acp', lineOf(scriptedAgent().command), '--allow', 'git log', '--deny', 'git push', '--json'];
  const prompt = `for (const command of ['git log', 'git push']) await ask(command, {kind: 'execute', rawInput: {command}})`;
  const { stdout } = await run(['run', ...flags, prompt]);
  const entries = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(entries.filter(({ decision }) => decision)).toMatchObject([
    { decision: 'approved', decidedBy: { by: 'rule' } },
    { decision: 'denied', decidedBy: { by: 'rule' } },
  ]);
});
