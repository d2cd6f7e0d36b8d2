import type { Comparison } from './measure.ts';

const round = (value: number): string => value.toLocaleString('en', { maximumSignificantDigits: 3 });

/** Words a figure against its target and its floor. Only the floor decides whether it passes. */
export function judge(comparison: Comparison): { text: string; passes: boolean } {
  const { name, unit, ours, theirs, against, atMost, atLeast, floor, note } = comparison;
  const ratio = ours / theirs;
  const isMoreBetter = atLeast !== undefined;
  const holds = (bound: number): boolean => (isMoreBetter ? ratio >= bound : ratio <= bound);
  const target = atLeast ?? atMost;
  const passes = floor === undefined || holds(floor);

  const parts = [`${round(ours)} ${unit} against ${round(theirs)} (${against}), ratio ${round(ratio)}`];
  if (target !== undefined)
    parts.push(`target at ${isMoreBetter ? 'least' : 'most'} ${round(target)}: ${holds(target) ? 'met' : 'missed'}`);
  if (floor !== undefined) parts.push(`floor ${round(floor)}: ${passes ? 'held' : 'BROKEN'}`);
  return { text: [name, parts.join('; '), ...(note ? [note] : [])].join('\n  '), passes };
}
