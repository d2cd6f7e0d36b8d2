const STEP = /^(?:[-*+]|\d{1,9}[.)])[ \t]+\[([ xX])\] /;
const FENCE = /^(?:(?:[-*+]|\d{1,9}[.)])[ \t]+)?(`{3,}|~{3,})(.*)/;

/** How many of a plan's `- [ ]` steps are ticked. What stands in a fenced code block is no step. */
export function planProgress(markdown: string): { done: number; total: number } {
  const progress = { done: 0, total: 0 };
  let openFence = '';
  for (const line of markdown.split(/\r\n?|\n/).map((each) => each.replace(/^[\s>]+/, ''))) {
    const [, fence = '', rest = ''] = FENCE.exec(line) ?? [];
    if (openFence) {
      if (line.startsWith(openFence) && rest.trim() === '') openFence = '';
    } else if (fence && !(fence.startsWith('`') && rest.includes('`'))) {
      openFence = fence;
    } else {
      const [, mark] = STEP.exec(line) ?? [];
      if (mark) progress.total++;
      if (mark?.trim()) progress.done++;
    }
  }
  return progress;
}
