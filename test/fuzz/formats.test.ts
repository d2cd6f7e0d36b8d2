/** Small formats with a reader of ours: PEM, SHA256SUMS, Gemini CLI's reports, and JSONC as the editor colours it. */
import { X509Certificate } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { jsonc } from '../../panel/configs/jsonc-language.ts';
import { GEMINI_CLI } from '../../src/agents/gemini.ts';
import { readAuthority } from '../../src/hub/launch/authority.ts';
import { checksumOf } from '../../src/install/download.ts';
import { tempDir } from '../support/temp.ts';
import { fuzz, holds, listOf, mutated, ODD, pick, TIMEOUT_MS, textOf, unlessRefused } from './support.ts';

const CERTIFICATES = rootCertificates.slice(0, 3).map((pem) => new X509Certificate(pem).toString());
const KEY = '-----BEGIN PRIVATE KEY-----\nbWFkZSB1cA==\n-----END PRIVATE KEY-----\n';

function withPemFile(name, arbitraries, property, options) {
  const body = () => {
    const caFile = join(tempDir(), 'ca.pem');
    const read = (text) => {
      fs.writeFileSync(caFile, text.toWellFormed());
      return readAuthority({ worker: { caFile } });
    };
    return holds(arbitraries, (...values) => property(read, ...values), options);
  };
  test(name, body, TIMEOUT_MS);
}

withPemFile(
  'a PEM file gives its certificates and nothing else, however it was saved',
  [
    listOf(fc.tuple(pick(...CERTIFICATES), textOf([KEY, '# Issuer: a-b\n'], 3)), 3, 1),
    pick('\n', '\r\n', '\r', ' \n\t'),
  ],
  (read, parts, newline) => {
    expect(read(parts.flat().join('').replaceAll('\n', newline))).toBe(parts.map(([pem]) => pem).join(''));
  },
  { runs: 50 },
);

const BEGIN = '-----BEGIN CERTIFICATE-----';
withPemFile(
  'a damaged certificate is refused by its line, and never passed over',
  [mutated([CERTIFICATES[1].slice(BEGIN.length)], ['-', '='])],
  (read, rest) => {
    const line = CERTIFICATES[0].split('\n').length;
    const refusal = new RegExp(`damaged certificate at line ${line}$|NUL|UTF-8`);
    const given = unlessRefused(() => read(CERTIFICATES[0] + BEGIN + rest), refusal);
    if (given !== undefined) expect(given.split(BEGIN)).toHaveLength(3);
  },
  { runs: 100, examples: [['\nMIIB']] },
);

const ARCHIVE = 'simplex-1.2.3.tar.gz';
const digest = fc.uint8Array({ minLength: 32, maxLength: 32 }).map((bytes) => Buffer.from(bytes).toString('hex'));
const listed = fc.oneof(pick(ARCHIVE, `${ARCHIVE}.sig`, `old/${ARCHIVE}`, ` ${ARCHIVE}`), textOf([ARCHIVE], 3));
fuzz(
  'SHA256SUMS gives the digest of exactly that name, if it has just one',
  [
    listOf(
      fc.tuple(
        digest,
        pick('  ', ' *'),
        listed.filter((name) => !/[\r\n]/.test(name)),
      ),
      4,
    ),
    pick('\n', '\r\n'),
    fc.boolean(),
  ],
  (rows, newline, isUpper) => {
    const text = rows.map(([hex, ...rest]) => [isUpper ? hex.toUpperCase() : hex, ...rest].join('')).join(newline);
    const own = rows.filter(([, , name]) => name === ARCHIVE);
    expect(unlessRefused(() => checksumOf(ARCHIVE, text), /exactly once/)).toBe(
      own.length === 1 ? own[0][0] : undefined,
    );
  },
);

const shellCall = (status, text) => ({
  toolCallId: 'run_shell_command__1',
  kind: 'execute',
  title: 'make',
  status,
  content: [{ type: 'content', content: { type: 'text', text } }],
});

/** Output whose last line is one of the report's own cannot be told from the report, so each ends otherwise. */
const output = textOf(['(empty)', '\nExit Code: 3\n', '\nSignal: 9\n', '\nProcess Group PGID: 1\n', 'Output: ']).map(
  (text) => text && `${text}.`,
);
fuzz(
  "Gemini's report of a command gives its output and exit code, or stays whole after a signal",
  [output, pick(0, 1, 127), pick('', '', '15', 'SIGKILL'), pick('', '12', '12, 13')],
  (data, code, signal, background) => {
    const fields = { Output: data || '(empty)', 'Exit Code': code, Signal: signal, 'Background PIDs': background };
    const lines = Object.entries(fields).flatMap(([name, value]) => (value ? `${name}: ${value}\n` : []));
    const call = shellCall('completed', `${lines.join('')}Process Group PGID: 11`);
    const note = background && `${data && '\n'}Background PIDs: ${background}`;
    const _meta = { terminal_output: { data: data + note }, terminal_exit: { exit_code: code } };
    expect(GEMINI_CLI.readCall(call)).toEqual(signal ? call : { ...call, content: [], _meta });
  },
  { examples: [['', 1, '', '12']] },
);

const remark = textOf([']', '] (', ')', '[in x]', ' [background]', '/..'], 5);
fuzz(
  "the folder of Gemini's command is the true one or the whole line, whatever the model says of it",
  [remark, remark, pick('', ' [background]')],
  (folder, description, background) => {
    const text = `[in ${folder}/]${description && ` (${description})`}${background}`;
    const { rawInput } = GEMINI_CLI.readCall(shellCall('pending', text));
    expect(rawInput.command).toBe('make');
    expect((folder + description).includes(']') ? [`${folder}/`, text] : [`${folder}/`]).toContain(
      rawInput.working_directory,
    );
  },
);

const inner = textOf(
  ['//', '/*', '*/', ': ', 'true'],
  5,
  ODD.filter((each) => !'\r\n'.includes(each)),
);
const token = fc.oneof(
  inner.map((text) => ['string', JSON.stringify(text), ',']),
  inner.map((text) => ['propertyName', JSON.stringify(text), ' :']),
  inner.map((text) => ['comment', `//${text}`, '\n']),
  fc
    .tuple(inner, pick('', '\n', '\n\n'), inner)
    .map((parts) => ['comment', `/*${parts.join('').replaceAll('*/', '* /')}*/`, '[']),
  pick('-1.5e+3', '0', 'true', 'null').map((text) => ['number', text, '}']),
);
fuzz(
  'the editor colours each piece of a launch file as what it is',
  [listOf(token, 6)],
  (tokens) => {
    const text = tokens.map(([, own, after]) => own + after).join('');
    const coloured = [];
    jsonc.parser.parse(text).iterate({
      enter: ({ type, from, to }) =>
        void (
          type.isTop ||
          coloured.push(
            ...text
              .slice(from, to)
              .split('\n')
              .map((line) => [type.name, line]),
          )
        ),
    });
    const meant = tokens.flatMap(([kind, own]) => own.split('\n').map((line) => [kind, line]));
    expect(coloured.filter(([, line]) => line)).toEqual(meant.filter(([, line]) => line));
  },
  {
    examples: [
      [
        [
          ['comment', '/*\u2028*/', '['],
          ['number', '0', '}'],
        ],
      ],
    ],
  },
);
