/** test/approvals/against-bash.test.ts runs whole judged commands. Here the readers of words meet bash. */

import { execFileSync } from 'node:child_process';
import { Command } from 'commander';
import * as fc from 'fast-check';
import { expect } from 'vitest';
import { quoteWord } from '../../protocol/shell-quoting.ts';
import { readAnswer } from '../../src/cli/common/question-text.ts';
import { withRuleFlags } from '../../src/cli/request/rule-flags.ts';
import { dollars } from '../../src/cli/request/spec-flags.ts';
import { parseRule } from '../../src/hub/approvals/parse-rule.ts';
import { plainCommands, prefixWords } from '../../src/hub/approvals/shell/plain-commands.ts';
import { Survey } from '../../src/hub/approvals/shell/survey.ts';
import { expandArguments } from '../../src/hub/launch/placeholders.ts';
import { wordsOfScript } from '../../src/worker/tools/command-words.ts';
import { outcome, rule } from '../approvals/policy-support.ts';
import { fuzz, listOf, mutated, noise, pick, textOf, unlessRefused } from './support.ts';

/** The arguments that bash makes of each line. The lines hold words alone, and no pattern is expanded. */
function bashWords(lines) {
  const script = lines.map((line) => `printf '%s\\0' ${line}\nprintf '\\1\\0'`).join('\n');
  const options = { input: script, encoding: 'utf8', env: { LC_ALL: 'C.UTF-8' } };
  const printed = execFileSync('/bin/bash', ['-f'], options);
  return printed
    .split('\x01\0')
    .slice(0, -1)
    .map((each) => each.split('\0').slice(0, -1));
}

fuzz(
  'a quoted word is that word to bash',
  [listOf(textOf(['~', '!', '&', '|', '(', '<']), 50, 1)],
  (words) => {
    expect(bashWords([words.map(quoteWord).join(' ')])).toEqual([words]);
  },
  { runs: 10 },
);

const inner = (without) => textOf(['\\\\', ' ', ';', '#', '\n', '*'], 4).map((text) => text.replace(without, ''));
const part = fc.oneof(
  pick('a', 'é', '中', '-x', 'a=b', '%', '\u00a0', '\u2028', 'x#', '\\\n'),
  pick(...' "\'$`;\\*é#').map((character) => `\\${character}`),
  inner(/'/g).map((text) => `'${text}'`),
  fc.tuple(inner(/["$`\\]/g), pick('', '\\"', '\\$', '\\\\', '\\a', '\\\n')).map((parts) => `"${parts.join('')}"`),
  listOf(
    pick('a', '\\n', '\\t', "\\'", '\\\\', '\\x41', '\\101', '\\u00e9', '\\e', '\\q', '\\xc3\\xa9', '\\cB', '\\0'),
    3,
  ).map((each) => `$'${each.join('')}'`),
);
const word = listOf(part, 3, 1).map((parts) => `w${parts.join('')}`);

fuzz(
  'each reader of shell text gives the words that bash does, or says that it cannot',
  [listOf(word, 40, 1)],
  (words) => {
    for (const [at, [expected]] of bashWords(words).entries()) {
      const line = `echo ${words[at]}`;
      const seen = wordsOfScript(line);
      const readings = {
        allow: plainCommands(line)?.[0][1],
        prefix: prefixWords(line)?.[1],
        deny: new Survey().script(line).commands[0]?.[1],
        paths: seen.incomplete ? null : seen.words[1].text,
      };
      for (const [reader, value] of Object.entries(readings)) {
        expect({ line, reader, value: value ?? expected }).toEqual({ line, reader, value: expected });
      }
    }
  },
  { runs: 15 },
);

const SCRIPTS = [
  'git status && echo "a $(date +%s) `id`" | tee -a out 2>&1',
  'for f in *.ts; do if [[ $f =~ ^a ]]; then cat <<E\n${f%.ts}\nE\nfi; done',
  "case $1 in a|b) x=(1 2); ((x[0]++));; *) f() { eval 'sh -c ls'; };; esac <(ls) $'\\x41'",
];
const script = mutated(SCRIPTS, ['$(', '${', '((', '<<', '[[', ';;', '&', 'coproc ', 'function ']);
const RULES = [rule('allow', 'git status'), rule('deny', 'rm -rf')];

fuzz(
  'any shell text is judged, and only plain commands are allowed',
  [script],
  (text) => {
    expect(wordsOfScript(text).words).toBeInstanceOf(Array);
    expect(prefixWords(text) ?? []).toBeInstanceOf(Array);
    if (outcome(text, RULES) !== 'approved') return;
    for (const words of plainCommands(text)) expect(words.slice(0, 2)).toEqual(['git', 'status']);
  },
  { runs: 400 },
);

const FLAGS = [
  'git status',
  'run_command:"a b" c',
  'read_text:./src/',
  'network:*.Example.com:443',
  'plugin:x',
  'edit:*',
];
fuzz(
  'a rule is refused as bad usage, or has one spelling',
  [mutated(FLAGS, ['/', '..'])],
  (text) => {
    const command = withRuleFlags(new Command().exitOverride().configureOutput({ writeErr() {} }));
    const flags = unlessRefused(
      () => command.parse([`--deny=${text}`], { from: 'user' }).opts(),
      ({ code, message }) =>
        code === 'commander.invalidArgument' && !/undefined is not|is not a function/.test(message),
    );
    if (!flags) return;
    const first = parseRule(flags.deny[0]);
    expect(parseRule({ ...first.rule, customTool: true })).toEqual(first);
  },
  { examples: [['read_text:./ src/'], ['read_text:./~a']] },
);

fuzz(
  "a launcher's placeholders are filled once, with values that stay as they are",
  [listOf(textOf(['{session}', '${session}', '{', '}']), 3), noise],
  (words, value) => {
    const fill = (session) =>
      unlessRefused(() => expandArguments(words, { session: () => session }), /launcher placeholder/);
    const wanted = `{session}$&${value}`;
    expect(fill(wanted)).toEqual(fill('\u{10ffff}')?.map((each) => each.split('\u{10ffff}').join(wanted)));
  },
);

fuzz('an amount is the number that was typed', [mutated(['$2.50', '0', '.5'], ['e', '0x'])], (text) => {
  const amount = unlessRefused(() => dollars(text), /Give US dollars/);
  if (amount !== undefined) expect(amount).toBe(Number.parseFloat(text.replace('$', '')));
});

const labels = fc.uniqueArray(
  textOf([', ', '2'], 3)
    .map((text) => text.trim())
    .filter(Boolean),
  { minLength: 1 },
);
fuzz(
  'an answer is a choice that was offered, or the words that were typed',
  [labels, textOf([',', '2'])],
  (offered, typed) => {
    const question = { choices: offered.map((label) => ({ label })) };
    expect(readAnswer(question, offered[0])).toEqual({ choices: [offered[0]], text: '' });
    const { choices, text } = readAnswer(question, typed);
    expect(offered).toEqual(expect.arrayContaining(choices));
    expect(['', typed.trim()]).toContain(text);
  },
);
