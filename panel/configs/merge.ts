import { diffArrays } from 'diff';

/** One side replaced the base's lines from `start` up to `end` with `lines`. */
type Change = { side: 'mine' | 'theirs'; start: number; end: number; lines: string[] };

export const CONFLICT_START = '<<<<<<< your edit';
const CONFLICT_MIDDLE = '=======';
const CONFLICT_END = '>>>>>>> saved elsewhere';

/** Comparing costs the square of this; a larger rewrite counts as one change to the whole file. */
const MAX_EDITED_LINES = 2000;

function changesOf(side: Change['side'], base: string[], text: string): Change[] {
  const lines = text.split('\n');
  const parts = diffArrays(base, lines, { maxEditLength: MAX_EDITED_LINES });
  if (!parts) return [{ side, start: 0, end: base.length, lines }];
  const changes: Change[] = [];
  let at = 0;
  for (const { added, removed, value } of parts) {
    const end = added ? at : at + value.length;
    if (added || removed) {
      const last = changes.at(-1);
      const inserted = added ? value : [];
      if (last?.end === at) Object.assign(last, { end, lines: [...last.lines, ...inserted] });
      else changes.push({ side, start: at, end, lines: inserted });
    }
    at = end;
  }
  return changes;
}

function apply(base: string[], range: { start: number; end: number }, changes: Change[]): string[] {
  let at = range.start;
  const edited = changes.flatMap(({ start, end, lines }) => {
    const kept = base.slice(at, start);
    at = end;
    return [...kept, ...lines];
  });
  return [...edited, ...base.slice(at, range.end)];
}

/** Joins two edits of one text, line by line. Where both changed the same lines, both versions stay, between markers. */
export function mergeEdits(texts: { base: string; mine: string; theirs: string }): string {
  const base = texts.base.split('\n');
  const changes = [...changesOf('mine', base, texts.mine), ...changesOf('theirs', base, texts.theirs)];
  const groups: { start: number; end: number; members: Change[] }[] = [];
  for (const change of changes.sort((a, b) => a.start - b.start)) {
    const last = groups.at(-1);
    if (last && (change.start < last.end || change.start === last.start)) {
      last.end = Math.max(last.end, change.end);
      last.members.push(change);
    } else groups.push({ start: change.start, end: change.end, members: [change] });
  }
  const resolved = groups.map((group): Change => {
    const versionOf = (side: Change['side']): string[] =>
      apply(
        base,
        group,
        group.members.filter((member) => member.side === side),
      );
    const [side = 'mine', otherSide] = new Set(group.members.map((member) => member.side));
    const [mine, theirs] = [versionOf('mine'), versionOf('theirs')];
    const agreed = !otherSide || JSON.stringify(mine) === JSON.stringify(theirs);
    const lines = agreed ? versionOf(side) : [CONFLICT_START, ...mine, CONFLICT_MIDDLE, ...theirs, CONFLICT_END];
    return { side, start: group.start, end: group.end, lines };
  });
  return apply(base, { start: 0, end: base.length }, resolved).join('\n');
}
