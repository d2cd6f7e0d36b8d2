import { lastFrame, plainText } from '../../../protocol/terminal-text.ts';
import { CappedOutput } from './capped-output.ts';

const MAX_UNSETTLED_LENGTH = 64 * 1024;
/** The end of the screen, to which a program may still go back. */
const REVISABLE_LENGTH = 8 * 1024;

// biome-ignore lint/suspicious/noControlCharactersInRegex: it is what is being read
const BEFORE_GOING_UP = /\n(?=[^\n]*\x1b\[\d*[AF])/;

/** Where the cursor is at the bottom of the screen, and no escape is divided: between frames or lines, or before one. */
function restingPointIn(raw: string): number {
  const frameEnd = raw.search(BEFORE_GOING_UP);
  if (frameEnd >= 0) return frameEnd + 1;
  const lineEnd = Math.max(raw.lastIndexOf('\n'), raw.lastIndexOf('\r'));
  if (lineEnd >= 0) return lineEnd;
  const lastEscape = raw.lastIndexOf('\x1b');
  return lastEscape >= 0 ? lastEscape : raw.length;
}

export type ReadOutput = { body: string; truncated: boolean; coloured: string };

/** What a program printed, as a terminal would show it, in fixed space. Frames that were overwritten take up none. */
export class TerminalOutput {
  bytes = 0;
  readonly #plain = new CappedOutput();
  readonly #coloured = new CappedOutput();
  #unsettled = '';

  append(text: string): void {
    this.bytes += Buffer.byteLength(text);
    // A terminal would drop it, and join the names that `find -print0` parts.
    this.#unsettled += text.replaceAll('\0', '␀');
    if (this.#unsettled.length > MAX_UNSETTLED_LENGTH) this.#settle();
  }

  /** `coloured` is `""` where it would be the same as `body`. */
  read(): ReadOutput {
    const { body, truncated } = this.#plain.followedBy(plainText(this.#unsettled)).read();
    const coloured = this.#coloured.followedBy(lastFrame(this.#unsettled)).read();
    // Its codes take room, so it may have lost lines that the plain text has, or be cut inside a code.
    const isFaithful = coloured.body.includes('\x1b') && (!coloured.truncated || truncated);
    return { body, truncated, coloured: isFaithful ? coloured.body : '' };
  }

  #settle(): void {
    const raw = this.#unsettled;
    const cut = raw.length - REVISABLE_LENGTH + restingPointIn(raw.slice(-REVISABLE_LENGTH));
    const screen = lastFrame(raw.slice(0, cut));
    const lineStart = screen.length <= REVISABLE_LENGTH ? 0 : screen.indexOf('\n', screen.length - REVISABLE_LENGTH);
    const settled = lineStart < 0 ? screen : screen.slice(0, lineStart);
    this.#coloured.append(settled);
    this.#plain.append(settled.includes('\x1b') ? Bun.stripANSI(settled) : settled);
    this.#unsettled = screen.slice(settled.length) + raw.slice(cut);
  }
}
