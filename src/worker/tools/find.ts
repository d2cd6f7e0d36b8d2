import { z } from 'zod';
import { clipBytes } from '../../../protocol/text.ts';
import { formatToolText, type ToolBlock } from '../../../protocol/tool-text.ts';
import { MAX_OUTPUT_BYTES, pathSchema, readRegularFile } from './files.ts';
import { type CallGrant, defineTool, grantedPath, type Tool } from './tool.ts';
import { type Found, walk } from './walk.ts';

const MAX_FILES = 1000;
const MAX_MATCHES = 200;
const MAX_SEARCHED_FILE_BYTES = 4 * 1024 * 1024;
const MAX_LINE_BYTES = 400;
const TIME_LIMIT_MS = 15_000;

const folder = pathSchema.default('.');
const glob = z.string().optional().describe('A glob such as "*.ts" (at any depth) or "src/**/*.ts".');

/** Models also write a folder, or a name that only looks like a glob, such as `app/[id].tsx`. */
function globMatcher(pattern = ''): (path: string) => boolean {
  const wanted = pattern.replace(/^\.(\/|$)/, '').replace(/\/$/, '/**') || '*';
  const matcher = new Bun.Glob(wanted.includes('/') ? wanted : `**/${wanted}`);
  return (path) => matcher.match(path) || `/${path}/`.includes(`/${wanted}/`);
}

/** Unicode mode is stricter about escapes, so it is used only where a pattern needs it. */
function compile(pattern: string): RegExp {
  const flags = (pattern.startsWith('(?i)') ? 'i' : '') + (/\\[pPu]\{/.test(pattern) ? 'u' : '');
  if (/\[:[a-z]+:\]/.test(pattern)) throw new Error('POSIX classes are not supported; use \\s, \\d, \\w or a range');
  return new RegExp(pattern.replace(/^\(\?i\)/, ''), flags);
}

/** Collects the lines of a listing until it is full, out of time or cancelled. */
class Listing {
  readonly lines: string[] = [];
  truncated = false;
  readonly #limit: number;
  readonly #signal: AbortSignal;
  readonly #deadline = Date.now() + TIME_LIMIT_MS;
  #room = MAX_OUTPUT_BYTES;

  constructor(limit: number, signal: AbortSignal) {
    this.#limit = limit;
    this.#signal = signal;
  }

  get stopped(): boolean {
    this.truncated ||= this.#signal.aborted || Date.now() > this.#deadline;
    return this.truncated;
  }

  add(line: string): void {
    this.#room -= Buffer.byteLength(line) + 1;
    if (this.lines.length === this.#limit || this.#room < 0) this.truncated = true;
    else this.lines.push(`${line}\n`);
  }

  async *files(path: string, pattern: string | undefined, grant: CallGrant): AsyncGenerator<Found> {
    const isWanted = globMatcher(pattern);
    for await (const file of walk(grantedPath(grant, path), grant.policy)) {
      if (this.stopped) return;
      if ([file.inner, file.shown].some(isWanted) || (pattern?.startsWith('/') && isWanted(file.real))) yield file;
    }
  }

  block(name: string): ToolBlock {
    return { name, body: this.lines.join(''), truncated: this.truncated };
  }

  format(name: string, fields: Record<string, unknown>, ...before: ToolBlock[]): string {
    const { truncated } = this;
    const hint = truncated ? 'There is more. Narrow the path or the pattern.' : undefined;
    const blocks = [...before, this.block(name)];
    return formatToolText({ fields: { ...fields, output_truncated: truncated, hint }, blocks });
  }
}

/** A long line is shown from shortly before its match. */
function excerpt(line: string, at: number): string {
  const from = line.length > MAX_LINE_BYTES ? Math.max(0, at - 80) : 0;
  const rest = line.slice(from).toWellFormed();
  const shown = clipBytes(rest, MAX_LINE_BYTES);
  return `${from > 0 ? '…' : ''}${shown}${shown === rest ? '' : '…'}`;
}

/** `null` for a file to skip. One that was asked for by name fails instead, since "no match" would be wrong. */
async function searchable({ kind, real, shown }: Found): Promise<Buffer | null> {
  if (kind === 'asked') {
    const bytes = await readRegularFile({ given: shown, real });
    if (bytes.includes(0)) throw new Error(`${shown} is binary or UTF-16; use a command on it instead`);
    return bytes;
  }
  const bytes =
    kind === 'file' ? await readRegularFile({ given: shown, real }, MAX_SEARCHED_FILE_BYTES).catch(() => null) : null;
  return bytes?.includes(0) ? null : bytes;
}

export function findTools(): Tool[] {
  return [
    defineTool({
      type: 'read_only',
      name: 'list_files',
      description: 'List the files under a folder, at any depth, without what Git ignores.',
      schema: z.strictObject({ path: folder, pattern: glob }),
      async run({ path, pattern }, { signal }, grant) {
        const listing = new Listing(MAX_FILES, signal);
        for await (const file of listing.files(path, pattern, grant)) listing.add(file.shown);
        const fields = { path, file_count: listing.lines.length };
        if (!listing.truncated || pattern) return listing.format('files', fields);
        // The first files in name order say little about a large tree, and nothing of where else to look.
        const top = new Listing(MAX_FILES, signal);
        for await (const entry of walk(grantedPath(grant, path), grant.policy, true)) top.add(entry.shown);
        return listing.format('files', fields, top.block('top_level'));
      },
    }),
    defineTool({
      type: 'read_only',
      name: 'search_text',
      description:
        'Find lines in a file or under a folder, without what Git ignores. Gives path:line:text, from line 1.',
      schema: z.strictObject({
        pattern: z.string().min(1).describe('A JavaScript regular expression. Start it with (?i) to ignore case.'),
        path: folder,
        glob,
      }),
      async run({ pattern, path, glob }, { signal }, grant) {
        const expression = compile(pattern);
        const listing = new Listing(MAX_MATCHES, signal);
        const counts = { files_searched: 0, files_skipped: 0 };
        for await (const file of listing.files(path, glob, grant)) {
          const bytes = await searchable(file);
          if (!bytes) {
            counts.files_skipped += 1;
            continue;
          }
          counts.files_searched += 1;
          const lines = new TextDecoder().decode(bytes).split(/\r?\n/);
          if (lines.at(-1) === '') lines.pop();
          for (const [index, line] of lines.entries()) {
            if (listing.stopped) break;
            const at = line.search(expression);
            if (at >= 0) listing.add(`${file.shown}:${index + 1}:${excerpt(line, at)}`);
          }
        }
        return listing.format('matches', { path, match_count: listing.lines.length, ...counts });
      },
    }),
  ];
}
