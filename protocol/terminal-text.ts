/** What a program printed, as a terminal would have left it: overwritten frames gone, and of the escapes only colour. */
import { applyStyle, PLAIN, styleCode, type TextStyle } from './text-style.ts';

export type StyledSpan = { text: string; style: TextStyle };

/** A move to the right pads with spaces, so it must not be as far as a program likes. */
const MAX_COLUMN = 500;

// biome-ignore-start lint/suspicious/noControlCharactersInRegex: they are what is being read
const CONTROL = /[\0-\x08\x0b-\x1f\x7f]/;
const CSI = /\x1b\[(?<parameters>[0-?]*)[ -/]*(?<action>[@-~]|$)/;
/** A title or a link's address. One that is never closed ends with its line. */
const STRING = /\x1b[\]P^_X][^\x07\x1b\n]*(?:\x07|\x1b\\)?/;
const OTHER = /\x1b[ -/]*[0-~]?|[\0-\x08\n-\x1f\x7f]/;
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: they are what is being read
const TOKEN = new RegExp([CSI, STRING, OTHER].map(({ source }) => source).join('|'), 'g');

/** One character to a cell. */
type Line = { cells: string[]; styles: TextStyle[] };

/** A screen without edges: no line wraps, and none scrolls away. */
class Screen {
  readonly lines: Line[] = [{ cells: [], styles: [] }];
  #row = 0;
  #column = 0;
  #style = PLAIN;

  constructor(raw: string) {
    let at = 0;
    for (const { 0: token, index, groups } of raw.matchAll(TOKEN)) {
      this.#print(raw.slice(at, index));
      at = index + token.length;
      if (groups?.action) this.#command(groups.action, groups.parameters ?? '');
      else if (token === '\n') this.#moveTo(this.#row + 1, 0);
      else if (token === '\r') this.#column = 0;
      else if (token === '\b') this.#column = Math.max(0, this.#column - 1);
    }
    this.#print(raw.slice(at));
  }

  #print(text: string): void {
    const line = this.lines[this.#row];
    if (!line || text === '') return;
    while (line.cells.length < this.#column) {
      line.cells.push(' ');
      line.styles.push(PLAIN);
    }
    for (const character of text) {
      line.cells[this.#column] = character;
      line.styles[this.#column++] = this.#style;
    }
  }

  /** It goes at most one line past the last. */
  #moveTo(row: number, column: number): void {
    this.#row = Math.max(0, Math.min(row, this.lines.length));
    this.#column = Math.max(0, column);
    this.lines[this.#row] ??= { cells: [], styles: [] };
  }

  /** Clearing the screen, or naming a row of it, is ignored: what was printed before is still worth reading. */
  #command(action: string, parameters: string): void {
    if (/^[<-?]/.test(parameters)) return;
    const given = Number.parseInt(parameters, 10) || 0;
    const count = Math.max(1, given);
    const [row, column] = [this.#row, this.#column];
    const farthest = Math.max(MAX_COLUMN, this.lines[row]?.cells.length ?? 0);
    if (action === 'm') this.#style = applyStyle(this.#style, parameters);
    else if (action === 'A') this.#moveTo(row - count, Math.min(column, MAX_COLUMN));
    else if (action === 'B') this.#moveTo(row + count, Math.min(column, MAX_COLUMN));
    else if (action === 'C') this.#moveTo(row, Math.min(column + count, farthest));
    else if (action === 'D') this.#moveTo(row, column - count);
    else if (action === 'E') this.#moveTo(row + count, 0);
    else if (action === 'F') this.#moveTo(row - count, 0);
    else if (action === 'G') this.#moveTo(row, Math.min(count - 1, farthest));
    else if (action === 'K') this.#eraseInLine(given);
    else if (action === 'J' && given === 0) {
      this.#eraseInLine(0);
      this.lines.length = row + 1;
    }
  }

  /** 0 is from the cursor on, 1 up to it, and 2 the whole line. */
  #eraseInLine(part: number): void {
    const line = this.lines[this.#row];
    if (!line) return;
    if (part === 1 && this.#column + 1 < line.cells.length) {
      const end = Math.min(this.#column + 1, MAX_COLUMN);
      line.cells.fill(' ', 0, end);
      line.styles.fill(PLAIN, 0, end);
      return;
    }
    const kept = part === 0 ? Math.min(this.#column, line.cells.length) : 0;
    line.cells.length = kept;
    line.styles.length = kept;
    if (part !== 0) this.#column = Math.min(this.#column, MAX_COLUMN);
  }
}

/** The last frame, in runs of one style. Line breaks are in plain runs. */
export function styledSpans(raw: string): StyledSpan[] {
  if (!CONTROL.test(raw)) return raw === '' ? [] : [{ text: raw, style: PLAIN }];
  const spans: StyledSpan[] = [];
  const add = (text: string, style: TextStyle): void => {
    const last = spans.at(-1);
    if (last && (last.style === style || styleCode(last.style) === styleCode(style))) last.text += text;
    else spans.push({ text, style });
  };
  for (const [row, { cells, styles }] of new Screen(raw).lines.entries()) {
    if (row > 0) add('\n', PLAIN);
    for (let start = 0, end = 1; start < cells.length; end++) {
      if (styles[end] === styles[start]) continue;
      add(cells.slice(start, end).join(''), styles[start] ?? PLAIN);
      start = end;
    }
  }
  return spans;
}

/** The last frame, without any escape. */
export function plainText(raw: string): string {
  return styledSpans(raw)
    .map(({ text }) => text)
    .join('');
}

/** The last frame with its colour codes. No style reaches past a line's end, so it can be cut at any line. */
export function lastFrame(raw: string): string {
  const write = ({ text, style }: StyledSpan): string => {
    const code = styleCode(style);
    return code === '' ? text : `\x1b[${code}m${text}\x1b[m`;
  };
  return styledSpans(raw).map(write).join('');
}
