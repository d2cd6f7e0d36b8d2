import type { Entry } from '../../../protocol/entries.ts';
import type { ExportFormat, ExportPage, ExportPosition } from '../../../protocol/search.ts';
import { revealHidden } from '../../../protocol/text.ts';
import { foldEntries } from '../../../protocol/transcript/fold.ts';
import type { SessionState } from '../sessions/session.ts';
import type { EntryRows, ReadLimit } from '../store/entry-rows.ts';
import { plain, rowsMarkdown } from './markdown.ts';

const PAGE: ReadLimit = { entries: 500, bytes: 2 * 1024 * 1024 };

function titleOf({ id, record }: SessionState): string {
  const named = `Session ${plain(id)}`;
  return record.title ? `# ${plain(revealHidden(record.title))}\n\n*${named}*\n` : `# ${named}\n`;
}

/** Exports a log page by page. The hub keeps nothing between pages, so the size of a log does not matter. */
export class SessionExport {
  constructor(private readonly rows: EntryRows) {}

  /** Without `from`, the first page. An export ends with the entry that was the newest then. */
  page(session: SessionState, format: ExportFormat, from: ExportPosition | undefined): ExportPage<ExportPosition> {
    const { previous, after, until } = from ?? { previous: 0, after: 0, until: this.rows.bounds(session.key).last };
    const read = (above: number, through: number): Entry[] =>
      this.rows.read(session.key, { after: above, before: through + 1 }, 'oldest', PAGE);
    const entries = read(after, until);
    const end = entries.at(-1)?.cursor ?? until;
    const next = end < until ? { previous: after, after: end, until } : null;
    if (format === 'jsonl') return { text: entries.map((entry) => `${JSON.stringify(entry)}\n`).join(''), next };

    // A row is written by the page in which it begins. Folding the pages on both sides too lets a call meet its
    // result, and a shortened answer its whole text, across the edge.
    const folded = foldEntries([...read(previous, after), ...entries, ...read(end, until)]);
    const title = from ? '' : titleOf(session);
    return { text: title + rowsMarkdown(folded.filter(({ cursor }) => cursor > after && cursor <= end)), next };
  }
}
