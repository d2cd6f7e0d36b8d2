import { type CallOutput, LIVE_OUTPUT_LIMITS } from '../../../protocol/extensions.ts';
import { lastFrame, plainText } from '../../../protocol/terminal-text.ts';
import { parseToolText } from '../../../protocol/tool-text.ts';
import type { ToolMessage } from '../../../protocol/worker-data.ts';
import type { Emit, EmittedData } from './events.ts';

const INTERVAL_MS = 100;
/** More than is shown, since frames that overwrite each other take room only here. */
const RAW_CHARS = 4 * LIVE_OUTPUT_LIMITS.characters;

/** `processId` is set once its command has outlived the call. */
type Held = { raw: string; processId?: string };

export type LiveOutputOptions = {
  /** For a text that may begin or end inside a secret. */
  redact(text: string): string;
  /** False if it cannot be sent now. */
  send(output: () => CallOutput): boolean;
};

/** The last `most` characters, from the start of a line if there is one among them. */
function tailOf(text: string, most: number): string {
  if (text.length <= most) return text;
  const tail = text.slice(-most);
  return tail.slice(tail.search(/[\r\n][^\r\n]/) + 1).toWellFormed();
}

/** What running calls have printed. The hub gets each one's latest screen whole, so a frame that is lost costs nothing. */
export class LiveOutput {
  readonly #held = new Map<string, Held>();
  readonly #unsent = new Set<string>();
  #timer: Timer | undefined;

  constructor(private readonly options: LiveOutputOptions) {}

  readonly show = (callId: string, text: string, how: 'append' | 'replace' = 'append'): void => {
    const held = this.#held.get(callId) ?? this.#admit(callId);
    held.raw = how === 'append' ? held.raw + text : text;
    if (held.raw.length > 2 * RAW_CHARS) held.raw = tailOf(held.raw, RAW_CHARS);
    this.#schedule(callId);
  };

  /** Takes each event that the worker emits, to forget the output of what has ended. */
  readonly observe: Emit = (event, data) => {
    // The compiler cannot see that an event's name and its data belong together.
    if (event === 'tool_results') for (const message of data as EmittedData['tool_results']) this.#settle(message);
    if (event === 'run_finished') this.#forgetAll(undefined);
    if (event === 'process_ended') this.#forgetAll((data as EmittedData['process_ended']).session_id);
  };

  /** For a hub that has just connected. */
  resend(): void {
    for (const callId of this.#held.keys()) this.#schedule(callId);
  }

  #admit(callId: string): Held {
    const [oldest] = this.#held.keys();
    if (oldest !== undefined && this.#held.size >= LIVE_OUTPUT_LIMITS.calls) this.#forget(oldest);
    const held = { raw: '' };
    this.#held.set(callId, held);
    return held;
  }

  #settle({ invoke_return: { query, output } }: ToolMessage): void {
    const { state, session_id } = parseToolText(output.raw.slice(0, RAW_CHARS))?.[0]?.fields ?? {};
    const held = this.#held.get(query.id);
    if (held && state === 'running') held.processId = session_id;
    else if (held) this.#forget(query.id);
  }

  #forgetAll(processId: string | undefined): void {
    for (const [callId, held] of this.#held) if (held.processId === processId) this.#forget(callId);
  }

  #forget(callId: string): void {
    this.#held.delete(callId);
    this.#schedule(callId);
  }

  #schedule(callId?: string): void {
    if (callId !== undefined) this.#unsent.add(callId);
    this.#timer ??= setTimeout(() => this.#flush(), INTERVAL_MS).unref();
  }

  #flush(): void {
    this.#timer = undefined;
    for (const callId of this.#unsent) {
      const output = (): CallOutput => ({ call_id: callId, text: this.#screenOf(this.#held.get(callId)?.raw ?? '') });
      if (!this.options.send(output)) break;
      this.#unsent.delete(callId);
    }
    if (this.#unsent.size > 0) this.#schedule();
  }

  #screenOf(raw: string): string {
    const { redact } = this.options;
    const frame = lastFrame(redact(raw));
    // A colour code in the middle of a secret, as from grep, hides it from the first look.
    const plain = plainText(frame);
    const cleaned = redact(plain);
    return tailOf(cleaned === plain ? frame : cleaned, LIVE_OUTPUT_LIMITS.characters);
  }
}
