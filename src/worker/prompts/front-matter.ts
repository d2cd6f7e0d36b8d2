import { parseDocument } from 'yaml';

const MAX_HEAD_LENGTH = 16 * 1024;
const FENCED = /^\s*---[ \t]*\n((?:[^\n]*\n)*?)---[ \t]*(?:\n|$)/;

export type MarkdownFile = { field(name: string): string; body: string };

/**
 * Other agents take heads that are not quite YAML, such as `argument-hint: [file] [line]` or a description with a
 * colon in it, so each field is read by itself, and is otherwise the rest of its line.
 */
export function splitFrontMatter(text: string): MarkdownFile {
  const [fenced = '', head = ''] = FENCED.exec(text.slice(0, MAX_HEAD_LENGTH)) ?? [];
  const entries = head.split(/\n(?=[\w"'-]+[ \t]*:)/);
  function field(name: string): string {
    const entry = entries.find((each) => new RegExp(`^["']?${name}["']?[ \\t]*:`).test(each));
    if (entry === undefined) return '';
    const document = parseDocument(entry, { schema: 'failsafe', logLevel: 'silent' });
    const value = document.errors.length === 0 ? document.get(name) : undefined;
    return (typeof value === 'string' ? value : entry.slice(entry.indexOf(':') + 1)).replace(/\s+/g, ' ').trim();
  }
  return { field, body: text.slice(fenced.length).trim() };
}
