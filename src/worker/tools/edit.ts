import { accessSync, constants, existsSync, lstatSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { z } from 'zod';
import { toLf, withEndingsOf } from '../../../protocol/line-endings.ts';
import { clipBytes } from '../../../protocol/text.ts';
import { formatToolText, type ToolBlock } from '../../../protocol/tool-text.ts';
import { type DecodedFile, decodeFile, encodeFile } from '../../system/encoding.ts';
import { replaceFile } from '../../system/replace-file.ts';
import { holdFolder, namingRealPath } from '../sandbox/policy/held-open.ts';
import type { SessionSandbox } from '../sandbox/sandbox.ts';
import { REDACTED, type Secrets } from '../settings/secrets.ts';
import type { FileLedger } from './file-ledger.ts';
import { pathSchema, readRegularFile } from './files.ts';
import { describeNearMiss } from './near-miss.ts';
import { type CallGrant, defineTool, grantedPath, type Tool } from './tool.ts';

const MAX_PREVIEW_BYTES = 8 * 1024;
const BOM = '\xEF\xBB\xBF';

/** Files are handled as one character per byte, so that whatever an edit does not touch survives in any encoding. */
const asBytes = (text: string): string => Buffer.from(text).toString('latin1');

/** Keeps the mode of a file that exists. Returns what the model should know of the write. */
function save(real: string, content: Buffer, ledger: FileLedger): string | undefined {
  using folder = holdFolder(dirname(real));
  const path = `${folder.path}/${basename(real)}`;
  try {
    const like = lstatSync(path, { throwIfNoEntry: false });
    if (like && !like.isFile()) throw new Error(`${real} is not a regular file`);
    // A rename would replace a read-only file too.
    if (like) accessSync(path, constants.W_OK);
    using staged = ledger.stageIn(dirname(real));
    replaceFile(path, content, { like, stagedName: staged.name });
    // Writing in place would change files that nobody approved, such as those of a package store.
    if (!like || like.nlink === 1) return undefined;
    return `This file had ${like.nlink} names (hard links). Only this one has changed; the others keep the old text.`;
  } catch (error) {
    throw namingRealPath(error, folder, dirname(real));
  }
}

/** A running sandbox cannot be kept from a guarded file that is new to it, and would have it set aside. */
async function makeWayFor(real: string, { policy }: CallGrant, sandbox: SessionSandbox): Promise<string | undefined> {
  if (!sandbox.isInUse || !policy().isGuarded(real)) return undefined;
  await sandbox.endAll(`${real} was changed, and cannot be guarded from it`);
  return 'The confined processes were ended, to keep them from this file. Start them again.';
}

/** The one place where `wanted` occurs, taking LF and CRLF as the same. */
function findOnce(file: string, wanted: string): { start: number; end: number } {
  const plain = toLf(file);
  const needle = toLf(wanted);
  const at = plain.indexOf(needle);
  if (at < 0) {
    const [haystack = '', sought = ''] = [plain, needle].map((text) => Buffer.from(text, 'latin1').toString());
    const advice = describeNearMiss(haystack, sought) ?? 'Read it again and copy the text exactly';
    throw new Error(`old_text does not occur in the file. ${advice}`);
  }
  if (plain.includes(needle, at + 1)) throw new Error('old_text occurs more than once; include more of its context');
  const advance = (from: number, characters: number): number => {
    let offset = from;
    for (let left = characters; left > 0; left -= 1)
      offset += file[offset] === '\r' && file[offset + 1] === '\n' ? 2 : 1;
    return offset;
  };
  const start = advance(0, at);
  return { start, end: advance(start, needle.length) };
}

function lineAt(file: string, offset: number): number {
  let line = 0;
  for (let at = file.indexOf('\n'); at >= 0 && at < offset; at = file.indexOf('\n', at + 1)) line += 1;
  return line;
}

function preview(name: 'before' | 'after', file: string, start: number, end: number, context: number): ToolBlock {
  const first = lineAt(file, start);
  const last = lineAt(file, Math.max(start, end - 1));
  const from = Math.max(0, first - context);
  const mark = name === 'before' ? '-' : '+';
  const lines = file
    .replace(/\r?\n$/, '')
    .split(/\r?\n/, last + context + 1)
    .slice(from)
    .map((line, index) => {
      const changed = end > start && from + index >= first && from + index <= last;
      return `${changed ? mark : ' '} ${from + index + 1} | ${line}\n`;
    });
  const text = Buffer.from(lines.join(''), 'latin1').toString();
  const body = clipBytes(text, MAX_PREVIEW_BYTES);
  return { name, body, truncated: body !== text };
}

const isAscii = (text: string): boolean => Buffer.byteLength(text) === text.length;

function notUtf8(path: string, why: string): Error {
  return new Error(`${path} is not UTF-8, and ${why}. Use a command that knows its encoding, such as iconv`);
}

/** In Shift-JIS, GBK and Big5, a byte that looks like ASCII may be the second of a character. */
function mayDivideCharacter(file: string, start: number): boolean {
  return file.charCodeAt(start - 1) >= 0x80 && file.charCodeAt(start) >= 0x30;
}

/** Refuses to write over what the model has not seen as it is. */
function refuseLoss(path: string, { encoding, bytes }: DecodedFile, content: string, { redact }: Secrets): void {
  const advice = 'change parts of it with str_replace_edit';
  if (encoding === 'binary')
    throw new Error(`${path} is binary, or UTF-16 without a mark; to replace it, delete it first`);
  if (encoding === 'other') throw new Error(`${path} is not UTF-8, and this would change its encoding; ${advice}`);
  if (content.includes(REDACTED) && redact(`${bytes}`) !== `${bytes}`) {
    throw new Error(`${path} holds a key, shown to you as ${REDACTED}, which this would destroy; ${advice}`);
  }
}

export function editTools(secrets: Secrets, sandbox: SessionSandbox, ledger: FileLedger): Tool[] {
  return [
    defineTool({
      name: 'str_replace_edit',
      description: "Replace the one occurrence of old_text in a file. The file's line endings are kept.",
      schema: z.strictObject({
        path: pathSchema,
        old_text: z.string().min(1).describe('Must occur exactly once, with its exact indentation.'),
        new_text: z.string(),
        context_lines: z.int().min(0).max(20).default(3),
      }),
      type: 'serial_write',
      async run({ path, old_text, new_text, context_lines }, _, grant) {
        const target = grantedPath(grant, path);
        const hint = await makeWayFor(target.real, grant, sandbox);
        const stored = await readRegularFile(target);
        const { encoding, bytes } = decodeFile(stored);
        if (encoding === 'binary') throw new Error(`${path} is binary, or UTF-16 without a mark, and cannot be edited`);
        if (encoding === 'other' && !isAscii(old_text + new_text))
          throw notUtf8(path, 'only ASCII can be edited in it');
        const before = bytes.toString('latin1');
        // A line copied with its CR but without its LF.
        const halved = old_text.endsWith('\r') && before.includes(`${asBytes(old_text)}\n`);
        const [wanted = '', given = ''] = [old_text, new_text].map((text) =>
          asBytes(halved ? text.replace(/\r$/, '') : text),
        );
        const { start, end } = findOnce(before, wanted);
        if (encoding === 'other' && mayDivideCharacter(before, start)) {
          throw notUtf8(path, 'old_text may begin in the middle of a character; start it earlier or later');
        }
        const inserted = withEndingsOf(before, start, end, given);
        const after = before.slice(0, start) + inserted + before.slice(end);
        const written = encodeFile({ encoding, bytes: Buffer.from(after, 'latin1') });
        const wasStale = ledger.isStale(target.real, stored);
        const warning = after === before ? undefined : save(target.real, written, ledger);
        // An edit shows the model only its own part of what someone else has changed.
        if (!wasStale) ledger.saw(target.real, written);
        const blocks = [
          preview('before', before, start, end, context_lines),
          preview('after', after, start, start + inserted.length, context_lines),
        ];
        const fields = {
          status: after === before ? 'unchanged' : 'modified',
          match_line: lineAt(before, start) + 1,
          match_byte_column: start - before.slice(0, start).lastIndexOf('\n'),
          before_bytes: before.length,
          after_bytes: after.length,
          preview_truncated: blocks.some((block) => block.truncated),
          warning,
          hint,
        };
        return formatToolText({ fields, blocks });
      },
    }),
    defineTool({
      name: 'write_file',
      description: 'Create a file, with its folders, or replace all of its content.',
      schema: z.strictObject({
        path: pathSchema.refine((path) => !/(^|\/)\.{0,2}$/.test(path), 'must name a file, not a folder'),
        content: z.string(),
      }),
      type: 'serial_write',
      async run({ path, content }, _, grant) {
        const target = grantedPath(grant, path);
        const hint = await makeWayFor(target.real, grant, sandbox);
        const stored = existsSync(target.real) ? await readRegularFile(target) : null;
        const file = stored && decodeFile(stored);
        if (file) refuseLoss(path, file, content, secrets);
        const before = file?.bytes.toString('latin1');
        const text = withEndingsOf(before ?? '', 0, before?.length ?? 0, asBytes(content));
        const after = before?.startsWith(BOM) && !text.startsWith(BOM) ? BOM + text : text;
        const written = encodeFile({ encoding: file?.encoding ?? 'utf-8', bytes: Buffer.from(after, 'latin1') });
        if (stored && after !== before && ledger.isStale(target.real, stored)) {
          throw new Error(`${path} has changed since you last read it; read it with read_text, and keep those changes`);
        }
        const warning = save(target.real, written, ledger);
        ledger.saw(target.real, written);
        const status = file ? 'replaced' : 'created';
        return formatToolText({
          fields: { status, path, before_bytes: stored?.length, after_bytes: written.length, warning, hint },
        });
      },
    }),
  ];
}
