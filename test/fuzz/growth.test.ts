/** A reader's cost keeps in step with its input. */
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { openFence, pageStarts } from '../../panel/markdown/pages.ts';
import { parseEventFrame } from '../../protocol/event-frame.ts';
import { kubernetesFields } from '../../protocol/kubernetes.ts';
import { withEndingsOf } from '../../protocol/line-endings.ts';
import { withVariables } from '../../protocol/mcp.ts';
import { planProgress } from '../../protocol/plan-progress.ts';
import { hideInWords } from '../../protocol/secret-text.ts';
import { lastFrame } from '../../protocol/terminal-text.ts';
import { revealHidden, withoutEndSlashes } from '../../protocol/text.ts';
import { parseToolText } from '../../protocol/tool-text.ts';
import { readPatch } from '../../src/agents/codex-patch.ts';
import { mentionsHost } from '../../src/hub/approvals/hosts.ts';
import { repositoryAt } from '../../src/hub/checkouts/git/locate.ts';
import { reviewConfig } from '../../src/hub/config/review.ts';
import { plain } from '../../src/hub/export/markdown.ts';
import { indexedForm, Query } from '../../src/hub/search/query.ts';
import { withPathBlock } from '../../src/install/bashrc.ts';
import { ThinkTags } from '../../src/model-api/apis/think-tags.ts';
import { variablesIn } from '../../src/model-api/core/variables.ts';
import { toBlock } from '../../src/worker/acp/content.ts';
import { splitFrontMatter } from '../../src/worker/prompts/front-matter.ts';
import { expandMessage } from '../../src/worker/prompts/recipes.ts';
import { CREDENTIAL_IN_TEXT, SECRET_VARIABLE_VALUE } from '../../src/worker/sandbox/policy/places.ts';
import { wordsOfScript } from '../../src/worker/tools/command-words.ts';
import { describeNearMiss } from '../../src/worker/tools/near-miss.ts';
import { outcome, rule } from '../approvals/policy-support.ts';
import { folder } from '../checkouts/support.ts';
import { tempDir } from '../support/temp.ts';
import { fuzz, pick, SCALE, textOf } from './support.ts';

const fill = (command) => withVariables({ command, args: [], env: {}, headers: {} }, () => 'v').command;
const attach = (raw) => toBlock({ type: 'external_ref', modality: 'image', raw }, { image: true });
const expand = (body, given) =>
  expandMessage(`/a ${given}`, () => [{ name: 'a', body, path: '/a', isForPeople: true }]);
const million = (unit) => unit.repeat(1_000_000);

test('inputs that would take an hour if their cost grew with its square are read', () => {
  expect(attach(`data:${million('a')}`)).toBeNull();
  expect(fill(million('${a:-'))).toHaveLength(5_000_000);
  expect(withoutEndSlashes(`${million('/')}a/`)).toHaveLength(1_000_001);
  expect(kubernetesFields.storage.safeParse(`${million('1')}x`).success).toBe(false);
  for (const pattern of [CREDENTIAL_IN_TEXT, SECRET_VARIABLE_VALUE]) {
    expect(pattern.test(`://${million(':')} https://me:word@a.test`)).toBe(true);
  }
  const { path, write } = folder(tempDir());
  write({ 'linked/.git': `${million('\n')}x` });
  expect(repositoryAt(join(path, 'linked'))).toBeNull();
});

test('keys within keys, whose cost in YAML doubles with each level, are not written out', () => {
  for (const text of ['? '.repeat(100), `${'{'.repeat(100)}a${'}'.repeat(100)}`]) {
    expect(reviewConfig('worker', text).problems).toMatchObject([{ message: expect.stringContaining('where a key') }]);
  }
  const hint = `${'{'.repeat(100)}a${'}'.repeat(100)}`;
  expect(splitFrontMatter(`---\nhint: ${hint}\n---\n`).field('hint')).toBe(hint);
});

test('a script of many commands and redirections is judged, by the files that they name too', () => {
  const rules = Array.from({ length: 20 }, (_, at) => rule('deny', `tee secret${at}`));
  const script = 'tee >a;'.repeat(9000);
  expect(outcome(script, rules, 'approve')).toBe('approved');
  expect(outcome(`${script}tee >secret19`, rules, 'approve')).not.toBe('approved');
  expect(wordsOfScript(million('<<a '))).toEqual({ words: [], incomplete: true });
});

const RULES = [rule('allow', 'ls'), rule('deny', 'rm -rf /'), rule('deny', 'git push')];
const SHELL = [
  'rm -rf ',
  'rm -rf >a;',
  'git ',
  ';',
  '>a ',
  '/',
  '$(',
  '${',
  '((',
  '[[',
  '<<',
  ' | ',
  'env ',
  'eval ',
  '../',
  '~',
];

/** Each reader, with the pieces of its format. */
const READERS = {
  'terminal text': [lastFrame, '\x1b[', '\x1b]', '\x1b[1K', '\x1b[A', '\x1b[9C', '\b', 'm'],
  "a tool's result": [parseToolText, '[[a]]: ', 'o (9999999 bytes):\n', 'o: (empty)\n', '\n---\n\n'],
  'a command for the rules': [(text) => outcome(text, RULES), ...SHELL],
  "a command's paths": [wordsOfScript, ...SHELL],
  'a command line with secrets': [
    (text) => hideInWords([text]),
    'key=',
    ' --key ',
    'http://',
    '@',
    '&',
    'authorization:',
  ],
  'a launch file': [(text) => reviewConfig('launch', text), '/*', '//', '"a":'],
  'a worker file': [(text) => reviewConfig('worker', text), 'a: ', '- ', '&a ', '? ', '|'],
  'front matter': [(text) => splitFrontMatter(text).field('a'), '---\n', 'a: '],
  'a slash command': [(text) => [expand(text, 'a b'), expand('$1 $ARGUMENTS', text)], '!`', '$1'],
  'a patch': [readPatch, '*** Add File: ', '+'],
  Markdown: [
    (text) => [planProgress(text), openFence(text), pageStarts(text), plain(text)],
    '```',
    '~~~',
    '- [ ] ',
    '>',
  ],
  'an edit': [(text) => [describeNearMiss(text, `${text}x`), withEndingsOf(text, 0, text.length, text)], '\r\n'],
  'a search': [(text) => [indexedForm(text), new Query('a a B').find(text)], 'Ä'],
  variables: [(text) => [variablesIn(text), fill(text)], '${a:-', '${'],
  'an address': [(text) => [attach(text), mentionsHost('a.test', text)], 'data:', ';base64'],
  reasoning: [(text) => new ThinkTags().add(text), '<think>', '</'],
  'an event': [(text) => [parseEventFrame(text, 's'), revealHidden(text)], '{"a":'],
  '.bashrc': [(text) => withPathBlock(text, '/bin', 'f')],
};

function cpuMs(read, text) {
  const start = process.cpuUsage();
  read(text);
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1000;
}

// This measures, so it is left to the long run.
for (const [name, [read, ...pieces]] of SCALE > 1 ? Object.entries(READERS) : []) {
  const piece = textOf(pieces, 3);
  const property = (start, unit, end) => {
    const cost = (length) => cpuMs(read, start + unit.repeat(length / unit.length) + end);
    const isSteep = () => cost(60_000) > Math.max(250, 30 * cost(6000));
    expect(isSteep() && isSteep() && isSteep()).toBe(false);
  };
  fuzz(
    `${name}: ten times the text costs about ten times as much`,
    [piece, piece.filter(Boolean), fc.oneof(pick(''), piece)],
    property,
    { runs: 3 },
  );
}
