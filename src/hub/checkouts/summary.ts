import type { ChangeSummary } from '../../../protocol/changes.ts';
import type { CountedChange } from './git/trees.ts';

export function totalsOf(changes: CountedChange[]): Omit<ChangeSummary, 'checkpoint'> {
  const sum = (side: 'added' | 'removed'): number => changes.reduce((all, { lines }) => all + (lines?.[side] ?? 0), 0);
  return { files: changes.length, added: sum('added'), removed: sum('removed') };
}
