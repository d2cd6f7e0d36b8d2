import { isUtf8 } from 'node:buffer';
import { z } from 'zod';
import { clipBytes } from '../../../protocol/text.ts';
import { formatToolText } from '../../../protocol/tool-text.ts';
import { decodeFile, type FileEncoding } from '../../system/encoding.ts';
import type { FileLedger } from './file-ledger.ts';
import { MAX_OUTPUT_BYTES, pathSchema, readRegularFile } from './files.ts';
import { defineTool, grantedPath, type Tool } from './tool.ts';

const schema = z
  .strictObject({
    path: pathSchema,
    mode: z.enum(['lines', 'bytes']).default('lines'),
    start: z.int().min(0).default(0).describe('First line or byte, counted from 0.'),
    count: z.int().min(0).default(200),
    format: z
      .enum(['plain', 'line_index', 'byte_range', 'hex_escaped'])
      .default('plain')
      .describe('line_index and byte_range prefix each line; hex_escaped is for bytes.'),
  })
  .refine(({ mode, format }) => format === 'plain' || (format === 'hex_escaped') === (mode === 'bytes'), {
    path: ['format'],
    error: 'does not apply to this mode',
  });
type Input = z.output<typeof schema>;

const ENCODING_NOTES: Record<FileEncoding, string | undefined> = {
  'utf-8': undefined,
  'utf-16le': 'UTF-16, shown and counted as UTF-8',
  'utf-16be': 'UTF-16, shown and counted as UTF-8',
  other: 'not UTF-8, so only its ASCII is shown rightly',
  binary: 'binary, or UTF-16 without a byte-order mark. For an image, use read_image',
};

const BINARY_PROBE_BYTES = 8000;
const HARMLESS_NOISE = 16;

type Excerpt = { text: string; from: number; to: number; truncated: boolean; lines?: number };

/** A log with a stray NUL is still worth reading. */
function isNoise(head: Buffer): boolean {
  const unreadable = head.toString().replace(/[^\0\uFFFD]/g, '');
  return unreadable.length > Math.max(head.length / 4, HARMLESS_NOISE);
}

function lineEnd(file: Buffer, from: number): number {
  return file.indexOf(10, from) + 1 || file.length;
}

function countLines(file: Buffer): number {
  let lines = 0;
  for (let at = 0; at < file.length; at = lineEnd(file, at)) lines += 1;
  return lines;
}

function readLines(file: Buffer, { start, count, format }: Input): Excerpt {
  let from = 0;
  for (let line = 0; line < start && from < file.length; line += 1) from = lineEnd(file, from);
  const excerpt = { text: '', from, to: from, truncated: false, lines: 0 };
  let room = MAX_OUTPUT_BYTES;
  while (excerpt.lines < count && excerpt.to < file.length) {
    const end = lineEnd(file, excerpt.to);
    const label = format === 'line_index' ? `${start + excerpt.lines}` : `[${excerpt.to}, ${end})`;
    const content = file.toString('utf8', excerpt.to, Math.min(end, excerpt.to + MAX_OUTPUT_BYTES + 4));
    const line = format === 'plain' ? content : `${label} | ${content}`;
    room -= Buffer.byteLength(line);
    if (room < 0) return { ...excerpt, text: excerpt.text || clipBytes(line, MAX_OUTPUT_BYTES), truncated: true };
    excerpt.text += line;
    excerpt.to = end;
    excerpt.lines += 1;
  }
  return excerpt;
}

function readBytes(file: Buffer, { start, count, format }: Input): Excerpt {
  const limit = format === 'hex_escaped' ? MAX_OUTPUT_BYTES / 4 : MAX_OUTPUT_BYTES;
  const wanted = file.subarray(start, start + count);
  const bytes = wanted.subarray(0, limit);
  const text = format === 'hex_escaped' ? bytes.toString('hex').replace(/../g, '\\x$&') : bytes.toString();
  return { text, from: start, to: start + bytes.length, truncated: bytes.length < wanted.length };
}

export function readTextTool(ledger: FileLedger): Tool {
  return defineTool({
    name: 'read_text',
    description:
      'Read part of a file, up to 64 KiB a call. Read on from a later start until reached_end is true. ' +
      'The rest of a single longer line needs mode bytes.',
    schema,
    type: 'read_only',
    async run(input, _, grant) {
      const path = grantedPath(grant, input.path);
      const stored = await readRegularFile(path);
      const { encoding, bytes } = decodeFile(stored);
      const head = bytes.subarray(0, BINARY_PROBE_BYTES);
      // Its lines would fill a good part of the model's window with noise.
      if (input.mode === 'lines' && head.includes(0) && isNoise(head)) {
        throw new Error(`${input.path} is ${ENCODING_NOTES.binary}; otherwise mode bytes with format hex_escaped`);
      }
      ledger.saw(path.real, stored);
      const file = input.format === 'hex_escaped' ? stored : bytes;
      const { text, from, to, truncated, lines } = (input.mode === 'lines' ? readLines : readBytes)(file, input);
      const body = text.replaceAll('\0', '\uFFFD');
      const fields = {
        path: input.path,
        encoding: ENCODING_NOTES[encoding],
        total_lines: countLines(file),
        total_bytes: file.length,
        lines_read: lines,
        reached_end: to >= file.length,
        output_truncated: truncated,
        display_replaced: input.format !== 'hex_escaped' && (body !== text || !isUtf8(file.subarray(from, to))),
      };
      return formatToolText({ fields, blocks: [{ name: 'text', body, truncated }] });
    },
  });
}
