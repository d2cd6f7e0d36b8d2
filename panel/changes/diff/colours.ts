import { revealHidden } from '../../../protocol/text.ts';
import { highlight } from '../../markdown/highlight.ts';
import type { CodeLine } from './lines.ts';

/** Lines are coloured a block at a time, as they come into view. A larger block stays plain: some grammars are slow. */
const BLOCK_LINES = 300;
const BLOCK_CHARS = 40_000;
const LINE_CHARS = 1000;

export type ColouredPiece = { text: string; class: string };

/** Only text and class names are taken from the highlighter's markup, which never reaches the page. */
function piecesByLine(html: string): ColouredPiece[][] {
  const template = document.createElement('template');
  template.innerHTML = html;
  const lines: ColouredPiece[][] = [[]];
  const walker = document.createTreeWalker(template.content, NodeFilter.SHOW_TEXT);
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    for (const [index, text] of (node.textContent ?? '').split('\n').entries()) {
      if (index > 0) lines.push([]);
      if (text) lines.at(-1)?.push({ text, class: node.parentElement?.className ?? '' });
    }
  }
  return lines;
}

function isColourable({ text }: CodeLine): boolean {
  return text.length <= LINE_CHARS && revealHidden(text) === text;
}

/** Gives a line's coloured pieces, or nothing for one that stays plain. */
export function createColourer(path: string, lines: CodeLine[]): (line: CodeLine) => ColouredPiece[] | undefined {
  const language = path.split(/[./]/).at(-1) ?? '';
  const coloured = new Map<CodeLine, ColouredPiece[] | undefined>();

  function colourSide(side: CodeLine[]): void {
    const code = side.map((line) => (isColourable(line) ? line.text : '')).join('\n');
    const html = code.length > BLOCK_CHARS ? null : highlight(code, language);
    const pieces = html ? piecesByLine(html) : [];
    for (const [index, line] of side.entries()) coloured.set(line, isColourable(line) ? pieces[index] : undefined);
  }

  return (line) => {
    if (coloured.has(line)) return coloured.get(line);
    const start = line.index - (line.index % BLOCK_LINES);
    const block = lines.slice(start, start + BLOCK_LINES).filter(({ hunk }) => hunk === line.hunk);
    colourSide(block.filter(({ kind }) => kind !== 'added'));
    colourSide(block.filter(({ kind }) => kind !== 'removed'));
    return coloured.get(line);
  };
}
