import type { ResponseReport } from '../event-reports.ts';
import type { ResponseRow, RowBase } from './rows.ts';

/** `null` for a response that has nothing to show, as when it only calls tools. */
export function responseRow(base: RowBase, response: ResponseReport): ResponseRow | null {
  const { shortened, interrupted, source, commitSequence } = response;
  const content = response.content.filter((part) => part.raw.trim() !== '' || part.omitted || part.truncated);
  const reasoning = response.reasoning?.raw.trim() ? response.reasoning : null;
  if (content.length === 0 && !reasoning && !shortened) return null;
  return { ...base, kind: 'response', content, reasoning, shortened, interrupted, source, commitSequence };
}
