import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify, visit } from 'yaml';
import { z } from 'zod';
import { parseHostPort, settingsFileSchema } from '../../protocol/settings.ts';
import { checkJsonc } from '../../src/hub/config/jsonc.ts';
import { reviewConfig } from '../../src/hub/config/review.ts';
import { loadSettings } from '../../src/hub/config/settings.ts';
import { templateText } from '../../src/hub/config/templates.ts';
import { setYamlValues } from '../../src/hub/config/yaml-edit.ts';
import { applyPatch, PatchError, valueAt } from '../../src/model-api/core/compatibility.ts';
import { expandVariables } from '../../src/model-api/core/variables.ts';
import { readYamlSource, yamlDocumentOf } from '../../src/system/yaml-source.ts';
import { readProjectServers } from '../../src/worker/mcp/project-servers.ts';
import { splitFrontMatter } from '../../src/worker/prompts/front-matter.ts';
import { expandMessage } from '../../src/worker/prompts/recipes.ts';
import { ORIGINAL_DOCKER, ORIGINAL_WORKER, originalSettings } from '../config/original-files.ts';
import { ROOT } from '../support/binary.ts';
import { tempDir } from '../support/temp.ts';
import {
  fuzz,
  holds,
  json,
  listOf,
  mutated,
  mutatedJson,
  noise,
  pick,
  TIMEOUT_MS,
  textOf,
  unlessRefused,
} from './support.ts';

const asText = (arbitrary) => arbitrary.map((value) => JSON.stringify(value, null, 1));
const filler = pick('', ' ', '\r\n', '/* "} */', '// ],\n', '\t');

fuzz('JSON means the same with comments, a mark and trailing commas', [json, filler], (value, between) => {
  const text = JSON.stringify({ value }, null, 1).replace(/(?<![[{,])\n(?= *[\]}])/g, ',\n');
  const checked = checkJsonc(`\ufeff${text.replaceAll('\n', `${between}\n`)}`, z.unknown());
  expect(JSON.stringify(checked.value)).toBe(JSON.stringify({ value }));
});

function expectPlaces(text, problems) {
  const lines = text.replace(/^\ufeff/, '').split(/\r\n?|\n/);
  for (const { line, column } of problems) expect(column).toBeLessThanOrEqual(lines[line - 1].length + 1);
}

const DEFAULTS = { ...settingsFileSchema.parse({}), launcher: { kind: 'builtin' } };
const launchFile = fc.oneof(
  mutated([templateText(DEFAULTS, 'launch', 'docker')], ['/*', '{x}', '\\u']),
  asText(mutatedJson([ORIGINAL_DOCKER, { launcher: { kind: 'kubernetes', image: 'i', storage: { size: '1Gi' } } }])),
);
fuzz('each mistake in a launch file has a place in it', [launchFile], (text) => {
  expectPlaces(text, reviewConfig('launch', text).problems);
});

const YAML_PIECES = ['&a ', '*a', '<<: ', '? ', '- ', '|\n', '!!binary ', '!!set ', '---\n', '\n  ', '%YAML 1.1\n'];
const WORKER = templateText(DEFAULTS, 'worker', 'blank');
const workerFile = fc.oneof(
  mutated([ORIGINAL_WORKER, WORKER], YAML_PIECES),
  mutatedJson([readYamlSource(WORKER).value]).map((value) => stringify(value)),
);
fuzz(
  'each mistake in a worker file has a place in it',
  [workerFile],
  (text) => {
    const { problems, warnings } = reviewConfig('worker', text);
    expectPlaces(text, [...problems, ...warnings]);
  },
  { runs: 80 },
);

test(
  'the settings load, or are refused by the name of their file',
  async () => {
    const config = join(tempDir(), 'hub.jsonc');
    const text = fc.oneof(
      mutated([readFileSync(`${ROOT}hub.config.example.jsonc`, 'utf8')]),
      asText(mutatedJson([originalSettings({ dataDir: '/d', bin: '/w' })])),
    );
    await holds([text], (given) => {
      writeFileSync(config, given);
      const isNamed = ({ code, message }) =>
        code === 'invalid_configuration' && /hub\.jsonc|without a token/.test(message);
      expect(unlessRefused(() => loadSettings({ config }, '/').file, isNamed) ?? config).toBe(config);
    });
  },
  TIMEOUT_MS,
);

const YAML =
  '# note\nbase: &base {x: 1, y: [a, "b"]}\none:\n  <<: *base\n  x: 0644 # why\ntwo: *base\ntext: |\n  a\n  b\n';
const path = pick(['base', 'x'], ['one', 'x'], ['one', 'y'], ['two', 'x'], ['text'], ['new', 'key']);
/** No setting has a key that is left out or is a list, and the parser spells those in several ways. */
function hasTextKeys(text) {
  const keys = [];
  visit(yamlDocumentOf(text), { Pair: (_, { key }) => void keys.push(key?.value) });
  return keys.every((key) => key !== null && key !== undefined);
}
const isMapping = (value) => value?.constructor === Object;
fuzz(
  'setting a value in YAML changes that value and no other',
  [mutated([YAML], YAML_PIECES), path, json],
  (text, keys, value) => {
    const before = readYamlSource(text).value;
    fc.pre(isMapping(before) && value !== null && (keys.length === 1 || isMapping(before[keys[0]] ?? {})));
    fc.pre(hasTextKeys(text));
    const [first, second] = keys;
    const expected = { ...before, [first]: second ? { ...before[first], [second]: value } : value };
    const { fault, value: after } = readYamlSource(setYamlValues(text, [[keys, value]]));
    expect({ fault, after }).toEqual({ fault: null, after: expected });
  },
  {
    runs: 100,
    examples: [
      ['base: # empty', ['base', 'x'], 1],
      ['base: &\0', ['text'], 1],
      ['base: &\u00a0', ['text'], 1],
      ['base: &a\nb: *a', ['base', 'x'], 1],
    ],
  },
);

const MCP = { mcpServers: { a: { command: 'x', args: ['${A}'], env: { B: '1' } }, b: { url: 'http://a.test/' } } };
fuzz(
  'a damaged .mcp.json loses its own servers, and says why',
  [fc.oneof(mutated([JSON.stringify(MCP)]), asText(mutatedJson([MCP])))],
  (text) => {
    const told = [];
    const found = readProjectServers({ folders: ['/p'], read: () => text }, (news) => told.push(news));
    expect(told.filter((news) => /evaluating|is not a function|call stack/.test(news))).toEqual([]);
    if (text === JSON.stringify(MCP)) expect([[...found.keys()], told]).toEqual([['a', 'b'], []]);
  },
);

/** A project's files are read with every kind of line break made LF. */
const markdown = (arbitrary) => arbitrary.map((text) => text.replaceAll('\r', '\n'));
const field = markdown(textOf(['---', ': ', '\n', '- ', '[*a]', '&a']));
fuzz(
  "a skill's head gives the values that YAML wrote",
  [field, field, field],
  (name, description, body) => {
    const file = splitFrontMatter(`---\n${stringify({ name, description })}---\n${body}`);
    const oneLine = (text) => text.replace(/\s+/g, ' ').trim();
    expect([file.field('name'), file.field('description'), file.body]).toEqual([
      oneLine(name),
      oneLine(description),
      body.trim(),
    ]);
  },
  { examples: [['a\u2028b', '', '']] },
);

fuzz(
  'a head that is no YAML gives the rest of the line',
  [field.map((text) => text.replaceAll('\n', ' '))],
  (value) => {
    const file = splitFrontMatter(`---\nargument-hint: ${value}\nname: kept\n---\nBody`);
    expect([typeof file.field('argument-hint'), file.field('name'), file.body]).toEqual(['string', 'kept', 'Body']);
  },
  { examples: [['[*files]']] },
);

fuzz(
  "a slash command's arguments reach the model as they were typed",
  [textOf(['$1', '$ARGUMENTS', '$&', '"'])],
  (given) => {
    const recipes = () => [
      { kind: 'command', name: 'fix', path: '/p/fix.md', body: '<$ARGUMENTS>', isForPeople: true },
    ];
    expect(expandMessage(`/fix ${given}`, recipes)).toBe(`<${given.trim()}>`);
  },
);

fuzz(
  'a variable is filled in once, or named as missing',
  [noise, textOf(['${KEY}', '${', '$$', '${constructor}'])],
  (value, text) => {
    const environment = { KEY: `\${KEY}$&${value}` };
    expect(expandVariables(`${value.replaceAll('$', '$$$$')}\${KEY}`, environment)).toBe(value + environment.KEY);
    const filled = unlessRefused(() => expandVariables(text, { KEY: 'k' }), /^has a malformed|^needs \w+: /) ?? '';
    expect(filled.length).toBeLessThanOrEqual(text.length);
  },
);

const key = fc.oneof(textOf(['~', '/', '~0', '~1'], 3), pick('__proto__', 'constructor', 'length', '0'));
fuzz(
  'what a compatibility rule sets is there to read, and nothing else changes',
  [json, listOf(key, 3, 1), json],
  (body, keys, value) => {
    const pointer = ['body', ...keys].map((each) => `/${each.replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
    const document = { body, kept: 1 };
    const before = JSON.stringify(document);
    const patched = unlessRefused(
      () => applyPatch(document, [{ op: 'set', path: pointer, value }]),
      (error) => error instanceof PatchError,
    );
    if (patched) expect([valueAt(patched, pointer), patched.kept]).toEqual([value, 1]);
    expect(JSON.stringify(document)).toBe(before);
  },
);

fuzz('a listening address reads back', [mutated(['127.0.0.1:8800', '[::1]:0', 'localhost:65535'])], (text) => {
  const read = parseHostPort(text);
  if (read) expect(parseHostPort(`${text.startsWith('[') ? `[${read.host}]` : read.host}:${read.port}`)).toEqual(read);
  expect(read?.port ?? 0).toBeLessThanOrEqual(65535);
});
