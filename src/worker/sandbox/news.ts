import { clipBytes } from '../../../protocol/text.ts';
import type { SweepDeed } from './guard/sweep.ts';

const MAX_UNTOLD = 20;
const MAX_DEEDS = 100;
const MAX_MESSAGE_BYTES = 32 * 1024;
const MAX_COMMAND_BYTES = 200;

export type SandboxNotice = { kind: 'set_aside' | 'ended' | 'stale_files'; message: string };

/** What the sandbox did unasked. The person hears at once, and the model with its next result. */
export class SandboxNews {
  readonly #tellPerson: (notice: SandboxNotice) => void;
  /** Each text for the model, with the part that a process's own report would repeat. */
  readonly #untold = new Map<string, string>();
  #ending: { command: string; text: string } | undefined;
  #lastMessage = '';

  constructor(tellPerson: (notice: SandboxNotice) => void) {
    this.#tellPerson = tellPerson;
  }

  /** Until that command is started again. */
  get lastEnding(): string | undefined {
    return this.#ending?.text;
  }

  started(command: string): void {
    if (this.#ending?.command === command) this.#ending = undefined;
  }

  ended(command: string, why: string): void {
    const text = `The sandbox ended \`${clipBytes(command, MAX_COMMAND_BYTES)}\`, because ${why}.`;
    this.#ending = { command, text };
    this.#keep(`${text} Start it again if it is needed.`, `ended this process, because ${why}`);
    this.#announce('ended', text);
  }

  swept(deeds: SweepDeed[]): void {
    for (const { note } of deeds) this.#keep(note, note);
    const lines = deeds.slice(0, MAX_DEEDS).flatMap(({ note, advice }) => (advice ? [note, advice] : [note]));
    if (deeds.length > MAX_DEEDS) lines.push(`${deeds.length - MAX_DEEDS} more were moved to the same place.`);
    const message = lines.join('\n');
    // What cannot be moved is found again by every sweep.
    if (message === '' || message === this.#lastMessage) return;
    this.#lastMessage = message;
    this.#announce('set_aside', message);
  }

  leftStale(advice: string): void {
    this.#keep(advice, advice);
    this.#announce('stale_files', advice);
  }

  /** What the model has not heard, and does not read in `result`. */
  takeUntold(result: string): string[] {
    const untold = [...this.#untold].filter(([, gist]) => !result.includes(gist));
    this.#untold.clear();
    return untold.map(([text]) => text);
  }

  #keep(text: string, gist: string): void {
    if (this.#untold.size < MAX_UNTOLD) this.#untold.set(clipBytes(text, MAX_MESSAGE_BYTES), gist);
  }

  #announce(kind: SandboxNotice['kind'], message: string): void {
    this.#tellPerson({ kind, message: clipBytes(message, MAX_MESSAGE_BYTES) });
  }
}
