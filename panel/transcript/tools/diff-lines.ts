import { onDemand } from '../../ui/on-demand.ts';

export type DiffLine = { kind: 'same' | 'added' | 'removed' | 'skipped'; text: string };

/** A larger change is shown as its two texts instead: lines cost elements, and comparing them quadratic time. */
const MAX_LINES = 1000;
const CONTEXT_LINES = 3;

const comparer = onDemand(() => import('./compare.ts'));

function split(text: string, dropLastBreak: boolean): string[] {
  return text === '' ? [] : (dropLastBreak ? text.slice(0, -1) : text).split('\n');
}

/**
 * `null` for a change too large to draw, and until the code that compares has been fetched. Unless `whole`, long
 * unchanged stretches are skipped.
 */
export function diffLines(before: string, after: string, whole: boolean): DiffLine[] | null {
  // A final line break that only one side has is a change, and shows as an empty line.
  const bothEnd = [before, after].every((text) => text === '' || text.endsWith('\n'));
  const changes = comparer()?.diffArrays(split(before, bothEnd), split(after, bothEnd), { maxEditLength: MAX_LINES });
  const lines = changes?.flatMap(({ added, removed, value }, index): DiffLine[] => {
    const kind = added ? 'added' : removed ? 'removed' : 'same';
    const all = value.map((text): DiffLine => ({ kind, text }));
    const head = index === 0 ? 0 : CONTEXT_LINES;
    const skipped = all.length - head - (index === changes.length - 1 ? 0 : CONTEXT_LINES);
    if (whole || kind !== 'same' || skipped <= CONTEXT_LINES) return all;
    return all.toSpliced(head, skipped, { kind: 'skipped', text: `${skipped} unchanged lines` });
  });
  return lines && lines.length <= MAX_LINES ? lines : null;
}

function withoutSpacing(text: string): string {
  return text.replace(/\s+/g, '');
}

export function differsOnlyInSpacing(before: string, after: string): boolean {
  return before !== after && withoutSpacing(before) === withoutSpacing(after);
}

/** Other white space, such as a carriage return, is spelled out wherever it stands. */
export function drawSpacing(text: string): string {
  return text.replaceAll(' ', '·').replaceAll('\t', '→\t');
}

/** Draws the spaces and tabs of each changed line that would otherwise look like one on the other side. */
export function drawChangedSpacing(lines: DiffLine[]): DiffLine[] {
  const wordsOf = (kind: DiffLine['kind']): Set<string> =>
    new Set(lines.filter((line) => line.kind === kind).map(({ text }) => withoutSpacing(text)));
  const opposite = { added: wordsOf('removed'), removed: wordsOf('added') };
  return lines.map((line) => {
    if (line.kind === 'same' || line.kind === 'skipped') return line;
    const words = withoutSpacing(line.text);
    return words === '' || opposite[line.kind].has(words) ? { ...line, text: drawSpacing(line.text) } : line;
  });
}
