import { diffArrays } from 'diff';

export type DiffLine = { kind: 'same' | 'added' | 'removed' | 'skipped'; text: string };

/** A larger change is shown as its two texts instead: lines cost elements, and comparing them quadratic time. */
const MAX_LINES = 1000;
const CONTEXT_LINES = 3;

function split(text: string, dropLastBreak: boolean): string[] {
  return text === '' ? [] : (dropLastBreak ? text.slice(0, -1) : text).split('\n');
}

/** `null` for a change too large to draw. Unless `whole`, long unchanged stretches are skipped. */
export function diffLines(before: string, after: string, whole: boolean): DiffLine[] | null {
  // A final line break that only one side has is a change, and shows as an empty line.
  const bothEnd = [before, after].every((text) => text === '' || text.endsWith('\n'));
  const changes = diffArrays(split(before, bothEnd), split(after, bothEnd), { maxEditLength: MAX_LINES });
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
