/** A file's hunks as the rows that are drawn. */
import type { DiffHunk, LineComment } from '../../../protocol/changes.ts';

export type DiffLayout = 'unified' | 'split';

export type CodeLine = {
  kind: 'same' | 'added' | 'removed';
  /** Its place among all the lines of the diff. */
  index: number;
  hunk: number;
  /** On a side that lacks the line, the number that the next line there has. */
  old: number;
  new: number;
  text: string;
  ending: 'lf' | 'crlf' | 'none';
};

export type DiffRow =
  | { kind: 'gap'; count: number }
  | { kind: 'line'; line: CodeLine }
  | { kind: 'pair'; left: CodeLine | undefined; right: CodeLine | undefined };

export const SIGNS: Record<CodeLine['kind'], string> = { added: '+', removed: '−', same: '' };
const KINDS: Record<string, CodeLine['kind']> = { ' ': 'same', '+': 'added', '-': 'removed' };

export function codeLinesOf(hunks: DiffHunk[]): CodeLine[] {
  const lines: CodeLine[] = [];
  for (const [hunk, { oldStart, newStart, lines: signed }] of hunks.entries()) {
    const next = { old: oldStart, new: newStart };
    for (const [at, raw] of signed.entries()) {
      const kind = KINDS[raw.charAt(0)];
      if (!kind) continue;
      const isUnended = signed[at + 1]?.startsWith('\\');
      const ended = raw.endsWith('\r') ? 'crlf' : 'lf';
      const ending = isUnended ? 'none' : ended;
      const text = raw.slice(1, ending === 'crlf' ? -1 : undefined);
      lines.push({ kind, index: lines.length, hunk, ...next, text, ending });
      if (kind !== 'added') next.old += 1;
      if (kind !== 'removed') next.new += 1;
    }
  }
  return lines;
}

function paired(lines: CodeLine[]): DiffRow[] {
  const rows: Extract<DiffRow, { kind: 'pair' }>[] = [];
  /** The first row whose removed line has no added one beside it yet. */
  let vacant = 0;
  for (const line of lines) {
    const partner = rows[vacant];
    if (line.kind === 'removed') rows.push({ kind: 'pair', left: line, right: undefined });
    else if (line.kind === 'same') vacant = rows.push({ kind: 'pair', left: line, right: line });
    else if (!partner) vacant = rows.push({ kind: 'pair', left: undefined, right: line });
    else {
      partner.right = line;
      vacant += 1;
    }
  }
  return rows;
}

export function diffRowsOf(lines: CodeLine[], layout: DiffLayout): DiffRow[] {
  let nextOld = 1;
  return [...Map.groupBy(lines, ({ hunk }) => hunk).values()].flatMap((hunk) => {
    const count = (hunk[0]?.old ?? 0) - nextOld;
    nextOld += count + hunk.filter(({ kind }) => kind !== 'added').length;
    const rows = layout === 'split' ? paired(hunk) : hunk.map((line): DiffRow => ({ kind: 'line', line }));
    return count > 0 ? [{ kind: 'gap', count }, ...rows] : rows;
  });
}

export function linesInRow(row: DiffRow | undefined): CodeLine[] {
  if (!row || row.kind === 'gap') return [];
  if (row.kind === 'line') return [row.line];
  return [...new Set([row.left, row.right])].filter((line) => line !== undefined);
}

export function placeOfLine(line: CodeLine): Pick<LineComment, 'line' | 'side'> {
  return line.kind === 'removed' ? { side: 'old', line: line.old } : { side: 'new', line: line.new };
}

/** Of the lines for which `distance` is finite, the nearest. */
export function nearestLine(lines: CodeLine[], distance: (line: CodeLine) => number): CodeLine | undefined {
  let best = { line: undefined as CodeLine | undefined, distance: Number.POSITIVE_INFINITY };
  for (const line of lines) {
    const away = distance(line);
    if (away < best.distance) best = { line, distance: away };
  }
  return best.line;
}

/** Where a line of an earlier diff of the file is now. The old side is the same in both, so it counts most. */
export function lineAfterChange(lines: CodeLine[], before: CodeLine): CodeLine | undefined {
  return nearestLine(lines, (line) => {
    const unlike = line.text === before.text && line.kind === before.kind ? 0 : 1;
    return (Math.abs(line.old - before.old) + unlike) * lines.length + Math.abs(line.index - before.index);
  });
}
