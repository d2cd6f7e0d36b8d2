import { z } from 'zod';
import { osString } from '../../../protocol/field-schemas.ts';
import { clipBytes } from '../../../protocol/text.ts';
import { formatToolText } from '../../../protocol/tool-text.ts';
import { decodeFile } from '../../system/encoding.ts';
import { type CheckedPath, MAX_FILE_BYTES, readRegularFile } from './files.ts';
import { folderSchema, globSchema, isFolder, Listing } from './listing.ts';
import { type RipgrepEnd, type RipgrepJob, runRipgrep } from './ripgrep.ts';
import { SearchScope } from './search-scope.ts';
import { defineTool, grantedPath, type Tool } from './tool.ts';

const MAX_MATCHES = 200;
/** Up to this many, those that are shown are the first in name order. */
const MAX_GATHERED = 20_000;
const MAX_LINE_BYTES = 400;
const COMPARED_LENGTH = 60;
const UTF8_MARK = Buffer.from('\uFEFF');
/** A notice about a binary file may stand between two of these. */
const RECORD = /(?<![^\n])(\.\/[^\0\n]*|<stdin>)\0(\d+):(?:(\d+):)?([^\n]*)/g;

/** `start` is how ripgrep saw the line begin, and `column` counts bytes from 1. */
type Hit = { line: number; column: number; start: string };
type Found = { hits: Map<string, Hit[]>; end: RipgrepEnd };

async function findHits(
  pattern: string,
  where: Pick<RipgrepJob, 'flags' | 'cwd' | 'input' | 'signal'>,
  nameOf: (printed: string) => string | null,
): Promise<Found> {
  const hits = new Map<string, Hit[]>();
  let count = 0;
  function take(records: string): boolean {
    for (const [, printed = '', line, column = '1', text = ''] of records.matchAll(RECORD)) {
      const name = nameOf(printed);
      if (name === null) continue;
      const ofFile = hits.get(name) ?? [];
      ofFile.push({ line: Number(line), column: Number(column), start: text.slice(0, COMPARED_LENGTH) });
      hits.set(name, ofFile);
      count += 1;
    }
    return count < MAX_GATHERED;
  }
  const flags = [
    ...['--with-filename', '--no-heading', '--line-number', '--column', '--crlf', '--engine=auto'],
    ...[`--max-count=${MAX_MATCHES + 1}`, `--max-columns=${MAX_LINE_BYTES}`, '--max-columns-preview'],
    ...[`--max-filesize=${MAX_FILE_BYTES}`, `--regexp=${pattern}`, ...where.flags],
  ];
  const end = await runRipgrep({ ...where, flags, terminator: '\n', take });
  // What it says of a file starts with that file's path.
  if (/^rg: (?!\.\/|<stdin>)/.test(end.complaints)) {
    throw new Error(
      `the regular expression cannot be used: ${end.complaints
        .slice(4)
        .replace(/(?<!~)~{10,}\n/g, '')
        .trim()}`,
    );
  }
  return { hits, end };
}

/** A long line is shown from shortly before its match. */
function excerpt(line: Buffer, column: number): string {
  const from = line.length > MAX_LINE_BYTES ? Math.max(0, column - 81) : 0;
  const whole = line.toString('utf8', from, from + 2 * MAX_LINE_BYTES).replace(/\r$/, '');
  const rest = from > 0 ? whole.replace(/^\uFFFD{1,3}/, '') : whole;
  const shown = clipBytes(rest, MAX_LINE_BYTES);
  return `${from > 0 ? '…' : ''}${shown}${shown === rest ? '' : '…'}`;
}

/**
 * What is shown comes from the worker's own reading of the file, and only where that agrees: a confined process may
 * have swapped a folder for a link while ripgrep looked.
 */
function addLines(listing: Listing, shown: string, file: Buffer, hits: Hit[]): void {
  let at = file.subarray(0, 3).equals(UTF8_MARK) ? 3 : 0;
  let number = 1;
  const endOfLine = (): number => (file.indexOf(10, at) + 1 || file.length + 1) - 1;
  for (const { line, column, start } of hits) {
    for (; number < line && at <= file.length; number += 1) at = endOfLine() + 1;
    const text = file.subarray(at, endOfLine());
    const isSame = text.toString('utf8', 0, MAX_LINE_BYTES).startsWith(start.replace(/\r$/, ''));
    if (isSame && number === line && !listing.isFull) listing.add(`${shown}:${line}:${excerpt(text, column)}`);
  }
}

/** A file that is asked for by name fails where one in a folder is skipped, since "no match" would be wrong. */
async function searchFile(pattern: string, path: CheckedPath, listing: Listing, signal: AbortSignal): Promise<object> {
  const { encoding, bytes } = decodeFile(await readRegularFile(path));
  if (encoding === 'binary') throw new Error(`${path.given} is binary; use a command on it instead`);
  const { hits, end } = await findHits(pattern, { flags: ['--null', '-'], cwd: '/', input: bytes, signal }, () => '');
  if (end.complaints) throw new Error(`the search failed: ${end.complaints.trim()}`);
  addLines(listing, path.given, bytes, hits.get('') ?? []);
  return listing.caveats(end, null);
}

async function searchFolder(
  pattern: string,
  scope: SearchScope,
  listing: Listing,
  signal: AbortSignal,
): Promise<object> {
  const nameOf = (printed: string): string | null => {
    const inner = scope.innerOf(printed);
    return scope.isWanted(inner) ? inner : null;
  };
  const find = (): Promise<Found> => findHits(pattern, { flags: scope.flags, cwd: scope.cwd, signal }, nameOf);
  let found = await find();
  const isEmpty = found.hits.size === 0 && found.end.how === 'complete';
  if (isEmpty && (await scope.widenIfAllIgnored(signal))) found = await find();
  let unnameable = 0;
  for (const inner of [...found.hits.keys()].sort()) {
    if (listing.isFull) break;
    if (!scope.mayRead(inner)) continue;
    signal.throwIfAborted();
    const path = scope.pathOf(inner);
    const file = await readRegularFile(path).catch(() => null);
    if (file) addLines(listing, path.given, decodeFile(file).bytes, found.hits.get(inner) ?? []);
    else if (inner.includes('\uFFFD')) unnameable += 1;
  }
  return listing.caveats(found.end, scope, unnameable);
}

export function searchTextTool(): Tool {
  return defineTool({
    type: 'read_only',
    name: 'search_text',
    description:
      'Find lines in a file or under a folder, without links, binary files and what Git ignores. ' +
      'Gives path:line:text, from line 1.',
    schema: z.strictObject({
      pattern: osString
        .min(1)
        .max(10_000)
        .refine((pattern) => !pattern.includes('\n'), 'must be one line, since each line is searched by itself')
        .describe('A regular expression, as for ripgrep. Start it with (?i) to ignore case.'),
      path: folderSchema,
      glob: globSchema,
    }),
    async run({ pattern, path, glob }, { signal }, grant) {
      const asked = grantedPath(grant, path);
      const listing = new Listing(MAX_MATCHES);
      const caveats = (await isFolder(asked))
        ? await searchFolder(pattern, new SearchScope(asked, grant.policy(), glob), listing, signal)
        : await searchFile(pattern, asked, listing, signal);
      const fields = { path, match_count: listing.lines.length, ...caveats };
      return formatToolText({ fields, blocks: [listing.block('matches')] });
    },
  });
}
