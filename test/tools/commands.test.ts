import { rgPath } from '@vscode/ripgrep';
import { expect, test } from 'vitest';
import { TerminalOutput } from '../../src/worker/processes/terminal-output.ts';
import { commitAll, startConfined } from '../sandbox/support/confined.ts';
import { fieldsOf, startBench } from '../worker/support/bench.ts';
import { command } from '../worker/support/provider.ts';

test.each(['approved', 'confined'])('a command never waits for input, an editor or a pager (%s)', async (decision) => {
  const waits = 'sleep 600 #';
  const bench = await startConfined({
    files: { notes: 'a pelican\n' },
    env: { EDITOR: waits, VISUAL: waits, GIT_EDITOR: waits, PAGER: waits },
    prepare: ({ workspace }) => commitAll(workspace),
  });
  bench.hub.decide = () => decision;
  expect(await bench.sh(`${rgPath} -n pelican`)).toMatchObject({ stdout: 'notes:1:a pelican\n', exit_code: '0' });
  const { stdout } = await bench.sh(
    `cat; read -r x || echo empty; git commit -q --allow-empty || echo aborted; git commit -q --amend && echo kept
     eval "$EDITOR notes" || echo no editor; eval "$PAGER notes"; cat /dev/tty || echo no terminal`,
  );
  expect(stdout).toBe('empty\naborted\nkept\nno editor\na pelican\nno terminal\n');
});

test('of 1,500 coloured progress frames the model gets the last, plain, and the panel its colour', async () => {
  const bench = await startBench();
  const [result] = await bench.use(
    command(`for i in $(seq 1500); do printf '\\r\\033[32m%s done\\033[0m' $i; done; echo`),
  );
  expect(fieldsOf(result).stdout).toBe('1500 done\n');
  expect(result.extras.coloured).toEqual(['\x1b[32m1500 done\x1b[m\n', '']);
  expect(bench.provider.requests.at(-1).body.messages.at(-1).content).not.toMatch(/\p{Cc}(?<!\n)/u);
});

test('a key that colour codes divide is hidden in both copies', async () => {
  const bench = await startBench({ env: { MODEL_API_KEY: 'sk-made-up-0123456789' } });
  const [result] = await bench.use(command(`printf 'sk-made-\\033[31mup-01234%s\\033[m' 56789`));
  expect(fieldsOf(result).stdout).toBe('[redacted]');
  expect(result.extras.coloured).toBeUndefined();
});

test.each([7, 4096, 70_000])('overwritten frames take no room, in whatever pieces of %i they come', (size) => {
  const single = Array.from({ length: 20_000 }, (_, at) => `\r\x1b[1mstep ${at}\x1b[m`).join('');
  const double = Array.from({ length: 20_000 }, (_, at) => `\x1b[2A\x1b[Ka ${at}\n\x1b[Kb ${at}\n`).join('');
  const raw = `start\n${single}\nthe error\na\nb\n${double}x\0y\n`;
  const output = new TerminalOutput();
  for (let at = 0; at < raw.length; at += size) output.append(raw.slice(at, at + size));
  expect(output.read()).toMatchObject({
    body: 'start\nstep 19999\nthe error\na 19999\nb 19999\nx␀y\n',
    truncated: false,
  });
});
