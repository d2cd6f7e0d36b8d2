import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { launch, ROOT, run } from '../support/binary.ts';
import { until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { tempDir } from '../support/temp.ts';

const commands = [...readFileSync(join(ROOT, 'README.md'), 'utf8').matchAll(/^```sh\n([^`]+)```/gm)]
  .flatMap((block) => block[1].trim().split('\n'))
  .map((line) => line.replace(/\s+#.*/, ''));

/** The project's files as a clone has them, in a folder whose name is not plain. */
function freshCopy() {
  needs('git');
  const copy = join(tempDir(), 'my clone é');
  const files = execFileSync('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: ROOT,
    encoding: 'utf8',
  });
  for (const file of files.split('\0'))
    if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(copy, file));
  return copy;
}

/** A PATH with the system's programs, and of the JavaScript tools only those named. */
function pathWithOnly(tools) {
  const folder = join(tempDir(), 'bin');
  mkdirSync(folder);
  for (const name of readdirSync('/usr/bin')) {
    if (!/^(node|npm|npx|bun)/.test(name)) symlinkSync(join('/usr/bin', name), join(folder, name));
  }
  const outside = process.env.PATH.split(':').filter((entry) => !/node_modules|bun-node/.test(entry));
  for (const name of tools)
    symlinkSync(name === 'bun' ? process.execPath : Bun.which(name, { PATH: outside.join(':') }), join(folder, name));
  return folder;
}

test("the README's test command is the one that CI runs", () => {
  expect(commands).toHaveLength(3);
  expect(readFileSync(join(ROOT, '.ci/run'), 'utf8')).toContain(`exec ${commands[1]}\n`);
});

test.each([[['npm', 'node']], [['bun']]])(
  "the README's commands work in a fresh clone with only %j",
  { timeout: 600_000 },
  async (tools) => {
    const [start, , headless] = commands;
    const options = { binary: 'sh', cwd: freshCopy(), env: { PATH: pathWithOnly(tools) } };
    await using hub = launch(['-c', `exec ${start} --listen 127.0.0.1:0 --data-dir ${tempDir()}`], options);
    await until(() => hub.stdout.includes('panel: ') || hub.child.exitCode !== null, 'the hub to start', 500_000);
    expect(hub.stdout, hub.stderr).toContain('panel: ');
    expect(await (await fetch(/panel: (\S+)/.exec(hub.stdout)[1])).text()).toContain('<script');
    expect(await run(['-c', headless], options)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('Hello from simplex-hub'),
    });
  },
);
