import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { COMMANDS } from '../../src/cli/commands.ts';
import { run } from '../support/binary.ts';
import { until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { tempDir } from '../support/temp.ts';

const SHELLS = {
  bash: { flags: ['--norc', '--noprofile'], load: 'source script' },
  zsh: { flags: ['-f'], load: 'autoload compinit; compinit -uD; source ./script' },
  fish: { flags: ['--no-config'], load: 'source script' },
};

/** What is typed before Tab, and what the program is then given. */
const CASES = [
  ['install-w', 'install-worker'],
  ['--keep-w', '--keep-workers'],
  ['--mock --log-level deb', '--mock --log-level debug'],
  ['run --approve-s', 'run --approve-setup'],
  ['run --confirm au', 'run --confirm auto'],
  ['run --confirm=de', 'run --confirm=deny'],
  ['run -c sett', 'run -c settings.jsonc'],
  ['token rev', 'token revoke'],
  ['install-worker --allow-d', 'install-worker --allow-downgrade'],
];

test.each(Object.entries(SHELLS))('Tab in %s completes commands, flags, choices and paths', async (name, shell) => {
  if (name !== 'bash') needs(name);
  const cwd = tempDir();
  const printed = await run(['completions', name]);
  expect([printed.code, printed.stderr]).toEqual([0, '']);
  for (const command of Object.keys(COMMANDS)) expect(printed.stdout).toContain(command);
  writeFileSync(join(cwd, 'script'), printed.stdout);
  writeFileSync(join(cwd, 'settings.jsonc'), '');
  writeFileSync(join(cwd, 'simplex-hub'), '#!/bin/sh\necho "given <$*>"\n', { mode: 0o755 });

  let screen = '';
  const child = Bun.spawn([name, ...shell.flags, '-i'], {
    cwd,
    env: { HOME: cwd, PATH: `${cwd}:${process.env.PATH}`, TERM: 'dumb' },
    terminal: {
      cols: 200,
      data(_, bytes) {
        screen += Buffer.from(bytes).toString();
      },
    },
  });
  const given = () => [...screen.matchAll(/given <(.*)>/g)].map((match) => match[1]);
  try {
    child.terminal.write(`${shell.load}; simplex-hub ready\r`);
    await until(() => given().length === 1);
    for (const [at, [typed]] of CASES.entries()) {
      child.terminal.write(`simplex-hub ${typed}\t\r`);
      await until(() => given().length === at + 2);
    }
    expect(given().slice(1)).toEqual(CASES.map(([, completed]) => completed));
  } finally {
    child.kill('SIGKILL');
    await child.exited;
    child.terminal.close();
  }
});

test('an unknown shell is refused, with the known ones', async () => {
  expect(await run(['completions', 'csh'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('bash, zsh, fish'),
  });
});
