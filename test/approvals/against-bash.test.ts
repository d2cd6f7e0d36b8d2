/** Generated commands are judged and then run by real shells, whose PATH holds only stand-ins that log their words. */
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { outcome, rule } from './policy-support.ts';

const SEED = Number(process.env.RULES_SEED ?? 20_261_225);
const SCALE = Number(process.env.RULES_SCALE ?? 1);

let root;
beforeAll(() => {
  root = mkdtempSync(join(tmpdir(), 'simplex-rules-'));
  for (const folder of ['bin', 'work']) mkdirSync(join(root, folder));
  const standIn = '#!/bin/sh\nIFS="\x1f"; printf "%s\\036" "${0##*/}\x1f$*\x1f${MARK-}" >&9\n';
  for (const name of ['good', 'tool', 'evil', 'goodx'])
    writeFileSync(join(root, 'bin', name), standIn, { mode: 0o755 });
  for (const name of ['bash', 'sh', 'env', 'xargs', 'timeout', 'nice'])
    symlinkSync(Bun.which(name), join(root, 'bin', name));
  // Bash reports a name that it cannot find, which is also an attempt to run something.
  writeFileSync(join(root, 'init'), 'command_not_found_handle() { printf "missing\\037%s\\037\\036" "$1" >&9; }\n');
});
afterAll(() => rmSync(root, { recursive: true, force: true }));

/** The words of everything that ran, background jobs included, and the files that appeared. */
function run(shell, command) {
  const work = join(root, 'work');
  for (const name of readdirSync(work)) rmSync(join(work, name));
  for (const name of ['evil', 'push']) writeFileSync(join(work, name), '');
  const { stdout, error } = spawnSync('/bin/sh', ['-c', '"$0" -c "$1" 9>&1 >/dev/null 2>&1', shell, command], {
    cwd: work,
    env: { PATH: join(root, 'bin'), HOME: work, BASH_ENV: join(root, 'init'), X: 'evil' },
    stdio: ['ignore', 'pipe', 'ignore'],
    encoding: 'utf8',
  });
  if (error) throw error;
  const ran = stdout.split('\x1e').slice(0, -1);
  return { ran: ran.map((line) => line.split('\x1f')), files: readdirSync(work).sort() };
}

const pick = (...values) => fc.constantFrom(...values);
const mostly = (usual, rare, weight) => fc.oneof({ arbitrary: usual, weight }, { arbitrary: rare, weight: 1 });
const joined = (piece, maxLength) => fc.array(piece, { minLength: 1, maxLength }).map((pieces) => pieces.join(''));

const fragment = pick(
  ...[...'\'\'""\\\\#$`(){}[]<>&|;!*?~=,% \t\n\r\u00a0'],
  ...[
    '\\\n',
    "$'",
    '$"',
    "\\'",
    '\\"',
    '$(',
    '${',
    '$((',
    '$[',
    '<(',
    '<<',
    '<<<',
    '2>&1',
    '>&',
    '&>',
    '2>/dev/null ',
    '..',
  ],
  ...['evil', ' evil', ';evil', '\nevil', 'good', 'x', 'X', '1', '2', 'Z', 'a', '中', '-v', 'MARK', '%n'],
);
const trick = pick(
  ...['$(evil)', '`evil`', '"$(evil)"', '<(evil)', '${Y:-$(evil)}', '$X', '>out', '2>out', '>&out', '&>/dev/null evil'],
  ...["'a[$(evil)]'", '-v', '{Z..a}', "$'\\';evil;#'", '# x\\\nevil', '\\\n#;evil', '<<E\n$(evil)\nE\n', '$\\\n(evil)'],
);
const argument = fc.oneof(
  { arbitrary: pick('x', '-l', '"a b"', "';evil'", '\\;', '*', '2>&1', '\\\n', 'evil', 'push'), weight: 3 },
  { arbitrary: joined(fragment, 4), weight: 3 },
  { arbitrary: fc.tuple(pick("'", '"'), joined(fragment, 4)).map(([quote, text]) => quote + text + quote), weight: 3 },
  { arbitrary: trick, weight: 1 },
);
const separator = pick(';', ' && ', ' || ', ' | ', '\n', ' & ', '|&');

function commandsFrom(head) {
  const simple = fc.tuple(head, fc.array(argument, { maxLength: 3 })).map((words) => words.flat().join(' '));
  return fc
    .tuple(simple, fc.array(fc.tuple(separator, simple), { maxLength: 2 }))
    .map((parts) => parts.flat(2).join(''));
}

test('no command that rules allow runs anything outside them, sets a variable for it or writes a file', async () => {
  const rules = ['good', 'tool status', 'printf', 'test'].map((prefix) => rule('allow', prefix));
  const head = mostly(
    pick('good', 'good', 'tool status', "'go'od", 'tool "status"', '\\good', 'printf', 'test'),
    fc.oneof(
      pick('evil', 'goodx', 'tool', 'tool push', 'tool *', 'MARK=1 good', 'printf -v PATH', 'test -v', '! good', 'g*'),
      fc
        .tuple(pick('', 'good', 'tool ', 'tool status'), joined(fragment, 3), pick('', 'good', 'status'))
        .map((parts) => parts.join('')),
    ),
    3,
  );
  const generated = [...new Set(await fc.sample(commandsFrom(head), { seed: SEED, numRuns: 4000 * SCALE }))];
  const allowed = generated.filter((command) => outcome(command, rules) === 'approved');
  let runs = 0;
  for (const command of allowed) {
    for (const shell of ['bash', 'sh']) {
      const { ran, files } = run(shell, command);
      const isInside = (words) =>
        (words[0] === 'good' || (words[0] === 'tool' && words[1] === 'status')) && words.at(-1) === '';
      const outside = ran.filter((words) => !isInside(words));
      expect({ shell, command, outside, files }).toEqual({ shell, command, outside: [], files: ['evil', 'push'] });
      runs += ran.length;
    }
  }
  expect(allowed.length).toBeGreaterThan(400);
  expect(runs).toBeGreaterThan(600);
}, 600_000);

test('the stand-ins report what the property looks for', () => {
  const { ran, files } = run('bash', 'MARK=1 good $(evil a) > out; other');
  expect(ran).toEqual([
    ['evil', 'a', ''],
    ['good', '', '1'],
    ['missing', 'other', ''],
  ]);
  expect(files).toContain('out');
});

test('no command that passes a deny rule in Approve mode runs what the rule denies', async () => {
  const rules = [rule('deny', 'evil'), rule('deny', 'tool push')];
  const wrapper = pick(
    '',
    '',
    'env ',
    'env -u A ',
    'timeout 9 ',
    'nice -n 1 ',
    'xargs ',
    'command ',
    'eval ',
    'A=1 ',
    'sh -c ',
    '! ',
  );
  const name = fc.oneof(pick('good', 'tool', 'tool status', "e'vil'", '$X', 'ev*'), joined(fragment, 3));
  const head = fc.tuple(wrapper, wrapper, mostly(pick('good', 'tool'), name, 1)).map((parts) => parts.join(''));
  // Redirections that the fragments can spell stay inside the working directory.
  const generated = await fc.sample(commandsFrom(head), { seed: SEED, numRuns: 1500 * SCALE });
  const passed = generated.filter((command) => outcome(command, rules, 'approve') === 'approved');
  for (const command of passed) {
    const denied = run('bash', command).ran.filter(
      ([program, verb]) => program === 'evil' || (program === 'tool' && verb === 'push'),
    );
    expect({ command, denied }).toEqual({ command, denied: [] });
  }
  expect(passed.length).toBeGreaterThan(200);
}, 600_000);
