import type { WriteStream } from 'node:tty';
import type { DownloadProgress } from './http.ts';
import type { Reporter } from './install.ts';

const REDRAW_MS = 80;
const MAX_BAR_WIDTH = 40;
const CLEAR_LINE = '\r\x1b[K';

function mebibytes(bytes: number): string {
  return (bytes / 2 ** 20).toFixed(1);
}

/** One line narrower than `columns`, since a wrapped line cannot be redrawn. */
export function progressLine({ received, total }: DownloadProgress, columns: number): string {
  if (total === undefined) return `${mebibytes(received)} MiB`;
  const share = Math.min(1, received / total);
  const figures = `${String(Math.floor(share * 100)).padStart(3)}%  ${mebibytes(received)}/${mebibytes(total)} MiB`;
  const width = Math.min(MAX_BAR_WIDTH, columns - figures.length - 4);
  if (width < 5) return figures.slice(0, columns - 1);
  return `[${'#'.repeat(Math.round(share * width)).padEnd(width, '-')}] ${figures}`;
}

/** Prints lines to `stream`, and a progress bar too when that is a terminal. `clear` removes the bar. */
export function streamReporter(stream: WriteStream): Reporter & { clear: () => void } {
  let drawnAt: number | undefined;
  const clear = (): void => {
    if (drawnAt !== undefined) stream.write(CLEAR_LINE);
    drawnAt = undefined;
  };
  return {
    clear,
    say(line) {
      clear();
      stream.write(`${line}\n`);
    },
    progress(progress) {
      if (!stream.isTTY || process.env.TERM === 'dumb') return;
      const now = performance.now();
      if (drawnAt !== undefined && now - drawnAt < REDRAW_MS && progress.received !== progress.total) return;
      drawnAt = now;
      stream.write(CLEAR_LINE + progressLine(progress, stream.columns || 80));
    },
  };
}
