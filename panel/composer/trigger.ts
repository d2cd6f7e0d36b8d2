/** The word at the caret that a list can complete. It reaches from `start` to `end`, and `query` is typed so far. */
export type Trigger = { kind: 'command' | 'file'; query: string; start: number; end: number };

const MAX_QUERY_LENGTH = 200;

export function triggerAt(text: string, caret: number): Trigger | undefined {
  const from = Math.max(0, caret - MAX_QUERY_LENGTH);
  const [, gap, sign, query = ''] = /(^|[\s(])([@/])(\S*)$/.exec(text.slice(from, caret)) ?? [];
  if (!sign || caret > text.length || (from > 0 && !gap)) return undefined;
  const start = caret - query.length - 1;
  const end = caret + text.slice(caret).search(/\s|$/);
  if (sign === '@') return { kind: 'file', query, start, end };
  // A second slash makes it a path.
  return start === 0 && !query.includes('/') ? { kind: 'command', query, start, end } : undefined;
}

/** How a file is named in a message. */
export function mention(path: string): string {
  return /[\s"]/.test(path) ? `@${JSON.stringify(path)}` : `@${path}`;
}
