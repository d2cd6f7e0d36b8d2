import { escapeHiddenInJson, revealHidden } from '../../../protocol/text.ts';
import { systemCode } from '../../system/errors.ts';

const CODES = { dim: 2, red: 31, green: 32, yellow: 33 };
export type Colour = keyof typeof CODES;

/** `detail` is printed under its row as it is, so it must be safe for a terminal already. */
export type TableRow = { cells: (string | { text: string; colour?: Colour })[]; detail?: string };

const SHORT_ID_LENGTH = 8;

/** The start of an approval's or a request's id, which commands take in place of the whole. */
export function shortId(id: string): string {
  // An id that a sender chose may differ from the next only at its end.
  return /^[0-9a-f]{8}-/.test(id) ? id.slice(0, SHORT_ID_LENGTH) : id;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function paint(text: string, colour: Colour | undefined): string {
  const wanted = process.stdout.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  return colour && wanted ? `\x1b[${CODES[colour]}m${text}\x1b[0m` : text;
}

/**
 * Resolves once stdout has taken the lines, so a slow reader slows the command instead of filling its memory.
 * Gives `false` if the reader has had enough, as `head` does; any other failure to write is an error.
 */
export async function printLines(lines: string[]): Promise<boolean> {
  if (lines.length === 0) return true;
  const error = await new Promise<Error | null | undefined>((done) =>
    process.stdout.write(`${lines.join('\n')}\n`, done),
  );
  if (error && systemCode(error) !== 'EPIPE') throw new Error(`cannot write the output: ${error.message}`);
  return !error;
}

/** Progress and errors, on stderr. Bun's `console.error` would paint all of it red on a terminal. */
export function printNote(text: string): void {
  process.stderr.write(`${text}\n`);
}

/** JSON that is safe for a terminal, also one at the far end of a pipe. */
export function jsonText(value: unknown, indent = 0): string {
  return escapeHiddenInJson(JSON.stringify(value, null, indent));
}

export function printJson(value: unknown): Promise<boolean> {
  return printLines([jsonText(value, process.stdout.isTTY ? 2 : 0)]);
}

export function tableLines(rows: TableRow[]): string[] {
  const grid = rows.map(({ cells }) =>
    cells.map((cell) => {
      const { text, colour } = typeof cell === 'string' ? { text: cell, colour: undefined } : cell;
      const shown = revealHidden(text).replace(/[\n\t]/g, ' ');
      return { shown, colour, width: Bun.stringWidth(shown) };
    }),
  );
  const widths = (grid[0] ?? []).map((_, column) => Math.max(...grid.map((cells) => cells[column]?.width ?? 0)));
  return grid.flatMap((cells, index) => {
    const padded = cells.map(
      ({ shown, colour, width }, at) => paint(shown, colour) + ' '.repeat((widths[at] ?? 0) - width),
    );
    const detail = rows[index]?.detail;
    return [padded.join('  ').trimEnd(), ...(detail ? [detail] : [])];
  });
}

export function headings(...names: string[]): TableRow {
  return { cells: names.map((text) => ({ text, colour: 'dim' })) };
}

/** A length of time in its largest whole unit. */
export function roughly(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const units = { d: 86_400, h: 3600, m: 60 };
  const [unit, size] = Object.entries(units).find(([, each]) => seconds >= each) ?? ['s', 1];
  return `${Math.floor(seconds / size)}${unit}`;
}
