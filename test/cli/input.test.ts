import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BINARY, run } from '../support/binary.ts';
import { startHub, until } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';

const ECHO = ['run', '--mock', '--model', 'mock-echo'];
const shell = (script, cwd = tempDir()) =>
  run(['-c', `echoed() { "$0" ${ECHO.join(' ')} "$@"; }; ${script}`, BINARY], { binary: 'bash', cwd });

/** Its stdin stays open until the test ends it. */
function withOpenStdin(...flags) {
  const child = Bun.spawn([BINARY, ...ECHO, ...flags, 'explain'], { stdin: 'pipe', stderr: 'pipe' });
  const running = { child, stderr: '', stdout: new Response(child.stdout).text() };
  void (async () => {
    for await (const bytes of child.stderr) running.stderr += Buffer.from(bytes);
  })();
  return running;
}

test('input from a pipe or a file follows the prompt', async () => {
  const { stdout } = await shell(`echo E77 | echoed a; printf '\\xef\\xbb\\xbfé78' > log; echoed b < log`);
  expect(stdout).toMatch(/a\n\nE77\n.*b\n\né78/s);
});

test('send takes piped input too', async () => {
  await using hub = await startHub();
  const args = ['send', '--data-dir', hub.dataDir, '--create', '--model', 'mock-echo', 's', 'explain'];
  expect((await run(args, { input: 'E77' })).stdout).toContain('explain\n\nE77');
});

test('with piped input, approvals are still asked at the terminal', async () => {
  let screen = '';
  const child = Bun.spawn(['bash', '-c', 'echo E77 | "$0" run --mock explain', BINARY], {
    cwd: tempDir(),
    terminal: { data: (_terminal, bytes) => (screen += Buffer.from(bytes)) },
  });
  await until(() => screen.includes('Allow? [y/N]'));
  child.terminal.write('y\n');
  expect(await child.exited).toBe(0);
  await until(() => screen.includes('exited with code 0'));
  child.terminal.close();
});

test('a producer that has begun is waited for', async () => {
  const running = withOpenStdin();
  await running.child.stdin.write('early ');
  await running.child.stdin.flush();
  await until(() => running.stderr.includes('waiting for the end of stdin'));
  running.child.stdin.write('late');
  await running.child.stdin.end();
  expect(await running.stdout).toContain('explain\n\nearly late');
});

test('a pipe that nobody writes to or closes is given up, aloud', async () => {
  const running = withOpenStdin();
  expect(await running.child.exited).toBe(0);
  await until(() => running.stderr.includes('WITHOUT input'));
});

test('a timeout ends the wait for input, with a result', async () => {
  const running = withOpenStdin('--stdin', '--json', '--timeout', '0.2');
  expect(JSON.parse(await running.stdout)).toMatchObject({ kind: 'result', status: 'cancelled', exitCode: 124 });
});

test('--no-stdin leaves a loop its lines', async () => {
  const { stdout } = await shell(`printf 'one\\ntwo\\n' | while read x; do echoed --no-stdin "<$x>"; done`);
  expect(stdout).toMatch(/<one>.*<two>/s);
});

test('endless input is refused at the limit', async () => {
  const cwd = tempDir();
  writeFileSync(join(cwd, 'hub.jsonc'), JSON.stringify({ limits: { maxMessageBytes: 2_000_000 } }));
  expect(await shell('yes | echoed -c hub.jsonc go', cwd)).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining('larger than 2000000 bytes'),
  });
});
