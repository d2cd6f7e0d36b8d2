/** The words of a search hit, marked in the row that holds them. */
import { plainText } from '../../../protocol/terminal-text.ts';

const HIGHLIGHT = 'found';
const MAX_MARKS = 200;

/** A hit has its words on one line. */
function patternOf(words: string): RegExp {
  return new RegExp(words.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&').replace(/\s+/g, '\\s*'), 'gi');
}

/** A match may span elements, as where a colour changes. */
function rangesIn(root: Element, pattern: RegExp): Range[] {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const nodes: { node: Node; start: number }[] = [];
  let text = '';
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    nodes.push({ node, start: text.length });
    text += node.textContent;
  }
  return [...text.matchAll(pattern)].slice(0, MAX_MARKS).flatMap(({ 0: match, index }) => {
    const end = index + match.length;
    const [first, last] = [nodes.findLast(({ start }) => start <= index), nodes.findLast(({ start }) => start < end)];
    if (!first || !last || match === '') return [];
    const range = new Range();
    range.setStart(first.node, index - first.start);
    range.setEnd(last.node, end - last.start);
    return range;
  });
}

/** Scrolls the box of output that holds a match to it, and gives the match's distance from the top of its row. */
function reveal(row: Element, range: Range): number {
  const box = range.startContainer.parentElement?.closest('[data-bounded]');
  const below = (element: Element): number => range.getBoundingClientRect().top - element.getBoundingClientRect().top;
  if (box) box.scrollTop += below(box) - box.clientHeight / 2;
  return below(row);
}

export function holdsWords(text: string, words: string): boolean {
  return patternOf(words).test(plainText(text));
}

/** It does not touch the row's elements. Gives the function that takes the marks away. */
export function markWords(row: Element, words: string, onMarked: (offset: number) => void): () => void {
  const mark = (): Range[] => {
    const ranges = rangesIn(row, patternOf(words));
    // An older browser only scrolls to the words.
    CSS.highlights?.set(HIGHLIGHT, new Highlight(...ranges));
    return ranges;
  };
  // Code is coloured after it is drawn, and the reader may turn a page.
  const observer = new MutationObserver(mark);
  observer.observe(row, { childList: true, characterData: true, subtree: true });
  const frame = requestAnimationFrame(() => {
    const ranges = mark();
    const inOutput = ranges.find(({ startContainer }) => startContainer.parentElement?.closest('[data-output]'));
    const first = inOutput ?? ranges[0];
    if (first) onMarked(reveal(row, first));
  });
  return () => {
    cancelAnimationFrame(frame);
    observer.disconnect();
    CSS.highlights?.delete(HIGHLIGHT);
  };
}
