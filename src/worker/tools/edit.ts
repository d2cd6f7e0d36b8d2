import { isUtf8 } from 'node:buffer';
import { accessSync, constants, existsSync, lstatSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { z } from 'zod';
import { toLf, withEndingsOf } from '../../../protocol/line-endings.ts';
import { clipBytes } from '../../../protocol/text.ts';
import { formatToolText, type ToolBlock } from '../../../protocol/tool-text.ts';
import { replaceFile } from '../../system/replace-file.ts';
import { holdFolder, namingRealPath } from '../sandbox/policy/held-open.ts';
import type { SessionSandbox } from '../sandbox/sandbox.ts';
import { REDACTED, type Secrets } from '../settings/secrets.ts';
import { pathSchema, readRegularFile } from './files.ts';
import { type CallGrant, defineTool, grantedPath, type Tool } from './tool.ts';

const MAX_PREVIEW_BYTES = 8 * 1024;
const BOM = '\xEF\xBB\xBF';

/** Files are handled as one character per byte, so that whatever an edit does not touch survives in any encoding. */
const asBytes = (text: string): string => Buffer.from(text).toString('latin1');

/** Keeps the mode of a file that exists. */
function save(real: string, content: string): void {
  using folder = holdFolder(dirname(real));
  const path = `${folder.path}/${basename(real)}`;
  try {
    const like = lstatSync(path, { throwIfNoEntry: false });
    if (like && !like.isFile()) throw new Error(`${real} is not a regular file`);
    // A rename would replace a read-only file too.
    if (like) accessSync(path, constants.W_OK);
    replaceFile(path, Buffer.from(content, 'latin1'), { like });
  } catch (error) {
    throw namingRealPath(error, folder, dirname(real));
  }
}

/** A running sandbox cannot be kept from a guarded file that is new to it, and would have it set aside. */
async function makeWayFor(real: string, { policy }: CallGrant, sandbox: SessionSandbox): Promise<string | undefined> {
  if (!sandbox.isInUse || !policy.isGuarded(real)) return undefined;
  await sandbox.endAll(`${real} was changed, and cannot be guarded from it`);
  return 'The confined processes were ended, to keep them from this file. Start them again.';
}

/** The one place where `wanted` occurs, taking LF and CRLF as the same. */
function findOnce(file: string, wanted: string): { start: number; end: number } {
  const plain = toLf(file);
  const needle = toLf(wanted);
  const at = plain.indexOf(needle);
  if (at < 0) throw new Error('old_text does not occur in the file; read it again and copy the text exactly');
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

/** What the model read of `file` had stand-ins, which must not be written over what they stood for. */
function refuseStandIns(path: string, file: Buffer, content: string, { redact }: Secrets): void {
  const lose = (what: string): Error =>
    new Error(`${path} holds ${what}, which this would destroy; change the other parts with str_replace_edit`);
  if (content.includes('\uFFFD') && !isUtf8(file)) throw lose('bytes that are not UTF-8, shown to you as \uFFFD');
  if (content.includes(REDACTED) && redact(`${file}`) !== `${file}`) throw lose(`a key, shown to you as ${REDACTED}`);
}

export function editTools(secrets: Secrets, sandbox: SessionSandbox): Tool[] {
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
        const before = (await readRegularFile(target)).toString('latin1');
        if (before.includes('\0')) throw new Error(`${path} is binary or UTF-16, not text that can be edited`);
        // A line copied with its CR but without its LF.
        const halved = old_text.endsWith('\r') && before.includes(`${asBytes(old_text)}\n`);
        const [wanted = '', given = ''] = [old_text, new_text].map((text) =>
          asBytes(halved ? text.replace(/\r$/, '') : text),
        );
        const { start, end } = findOnce(before, wanted);
        const inserted = withEndingsOf(before, start, end, given);
        const after = before.slice(0, start) + inserted + before.slice(end);
        if (after !== before) save(target.real, after);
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
        const file = existsSync(target.real) ? await readRegularFile(target) : null;
        if (file) refuseStandIns(path, file, content, secrets);
        const before = file?.toString('latin1');
        const text = withEndingsOf(before ?? '', 0, before?.length ?? 0, asBytes(content));
        const after = before?.startsWith(BOM) && !text.startsWith(BOM) ? BOM + text : text;
        save(target.real, after);
        const status = file ? 'replaced' : 'created';
        return formatToolText({
          fields: { status, path, before_bytes: before?.length, after_bytes: after.length, hint },
        });
      },
    }),
  ];
}
