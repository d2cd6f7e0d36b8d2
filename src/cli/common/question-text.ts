import type { OpenQuestion, UserAnswer } from '../../../protocol/questions.ts';
import { revealHidden } from '../../../protocol/text.ts';

/** Later lines are marked, so that they cannot pass for choices. */
const marked = (text: string): string => revealHidden(text).replaceAll('\n', '\n  | ');

export function questionText({ text, choices, multiple }: OpenQuestion): string {
  const lines = choices.map(({ label, description }, index) =>
    marked(`  ${index + 1}. ${label}${description ? `: ${description}` : ''}`),
  );
  return [marked(text), ...lines, ...(multiple ? ['  (several, as in 1,2)'] : [])].join('\n');
}

/** Labels, or else numbers, pick choices. Anything else is the person's own words. */
export function readAnswer({ choices }: OpenQuestion, typed: string): UserAnswer {
  const text = typed.trim();
  const labels = choices.map(({ label }) => label);
  const labelOf = (word: string): string | undefined =>
    labels.find((label) => label === word) ??
    labels.find((label) => label.toLowerCase() === word.toLowerCase()) ??
    (/^\d+$/.test(word) ? labels[Number(word) - 1] : undefined);
  const words = labelOf(text)
    ? [text]
    : text.split(/^[\d\s,]+$/.test(text) ? /[\s,]/ : ',').flatMap((word) => word.trim() || []);
  const picked = words.flatMap((word) => labelOf(word) ?? []);
  return picked.length === words.length ? { choices: [...new Set(picked)], text: '' } : { choices: [], text };
}
