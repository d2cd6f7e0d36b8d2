import type { CheckResult, LandingPhase, LandingProgress } from '../../../protocol/changes.ts';
import { inert } from '../common/entry-text.ts';
import { printNote } from '../common/output.ts';

const ANCHOR_LENGTH = 1024;

/** The hub sends only the end of a long output, so the new part is found by what was shown last. */
function unseenPart(shown: string, output: string): string {
  if (output.startsWith(shown)) return output.slice(shown.length);
  const anchor = shown.slice(-ANCHOR_LENGTH);
  const at = output.lastIndexOf(anchor);
  return at < 0 ? `(some output is left out)\n${output}` : output.slice(at + anchor.length);
}

/** Shows a landing on stderr as it goes, with its check's output. */
export class LandingPrinter {
  #phase: LandingPhase | null = null;
  #command: string | null = null;
  #shown = '';
  /** The check that was shown has ended. Another follows only if the base has moved. */
  #isOver = false;

  update({ phase, command, output }: LandingProgress): void {
    if (phase === 'queued' && this.#phase !== phase) printNote('simplex-hub: waiting for other landings');
    if (phase === 'merging' || (output === '' && this.#shown !== '')) this.#isOver = true;
    this.#phase = phase;
    if (phase !== 'checking' || command === null) return;
    if (this.#isOver) this.#command = null;
    this.#isOver = false;
    this.#show(command, output.slice(0, output.lastIndexOf('\n') + 1));
  }

  finish({ command, output }: CheckResult): void {
    this.#show(command, output);
  }

  #show(command: string, output: string): void {
    if (command !== this.#command) {
      printNote(inert(`simplex-hub: checking the merge: ${command}`));
      this.#command = command;
      this.#shown = '';
    }
    const fresh = unseenPart(this.#shown, output);
    this.#shown = output;
    if (fresh) printNote(inert(fresh).replace(/\n$/, ''));
  }
}
