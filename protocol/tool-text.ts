/** The layout of a tool's result: records of `[[name]]: value` lines followed by named blocks of verbatim text. */
import { byteLength, clipBytes } from './text.ts';

export type ToolBlock = { name: string; body: string; truncated: boolean };
export type ToolRecord = { fields: Record<string, string>; blocks: ToolBlock[] };
export type ToolRecordInput = {
  fields: Record<string, unknown>;
  blocks?: { name: string; body: string; truncated?: boolean }[];
};

const SEPARATOR = '\n---\n\n';
const FIELD = /\[\[(\w+)\]\]: ([^\n]*)(?:\n|$)/y;
const BLOCK = /\n?(\w+)(?: \((truncated, first )?(\d+) bytes\):|: \(empty(, truncated)?\))(?:\n|$)/y;

function formatField([name, value]: [string, unknown]): string {
  if (value === undefined || value === null || value === '') return '';
  return `[[${name}]]: ${typeof value === 'string' && !/\p{Cc}/u.test(value) ? value : JSON.stringify(value)}\n`;
}

function formatBlock({ name, body, truncated }: NonNullable<ToolRecordInput['blocks']>[number]): string {
  if (body === '') return `${name}: (empty${truncated ? ', truncated' : ''})\n`;
  const heading = `${name} (${truncated ? 'truncated, first ' : ''}${byteLength(body)} bytes):`;
  return `${heading}\n${body}${body.endsWith('\n') ? '' : '\n'}`;
}

export function formatToolText(...records: ToolRecordInput[]): string {
  return records
    .map(({ fields, blocks = [] }) =>
      [Object.entries(fields).map(formatField).join(''), ...blocks.map(formatBlock)].filter(Boolean).join('\n'),
    )
    .join(SEPARATOR);
}

/**
 * For display only. Bodies are measured by their stated size, so output that imitates a marker stays output, and
 * text cut inside a block gives that block as truncated. `null` means that the text has another layout.
 */
export function parseToolText(text: string): ToolRecord[] | null {
  let at = 0;
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    if (match) at = pattern.lastIndex;
    return match;
  };

  const records: ToolRecord[] = [];
  for (;;) {
    const fields: [string, string][] = [];
    for (let match = take(FIELD); match; match = take(FIELD)) fields.push([match[1] ?? '', match[2] ?? '']);
    const blocks: ToolBlock[] = [];
    for (let match = take(BLOCK); match; match = take(BLOCK)) {
      const size = Number(match[3] ?? 0);
      const rest = text.slice(at, at + size);
      const body = clipBytes(rest, Math.min(size, rest.length * 3));
      at += body.length;
      if (body !== '' && !body.endsWith('\n') && text[at] === '\n') at += 1;
      blocks.push({ name: match[1] ?? '', body, truncated: Boolean(match[2] ?? match[4]) || byteLength(body) < size });
    }
    if (fields.length + blocks.length === 0) break;
    records.push({ fields: Object.fromEntries(fields), blocks });
    if (!text.startsWith(SEPARATOR, at)) break;
    at += SEPARATOR.length;
  }
  // One unfinished line may remain of a text that was cut inside a marker.
  return records.length > 0 && !text.slice(at).trim().includes('\n') ? records : null;
}
