import { parseToolText } from '../tool-text.ts';
import { type Card, updateCard } from './calls.ts';

const LAUNCHERS = ['run_command', 'spawn_process'];
const OBSERVERS = ['poll_process', 'read_process', 'send_process'];
/** A launch has one record, whose fields come before its output. */
const FIELDS_CHARS = 16_000;

/** Follows the commands that outlived their calls, through what later calls say of them. */
export class BackgroundCommands {
  /** By the id that their worker gave them. */
  readonly #running = new Map<string, Card>();

  /** Takes a call that has just got its result. */
  observe(card: Card): void {
    const { call, result } = card.row;
    if (!result) return;
    if (LAUNCHERS.includes(call.name)) this.#launched(card, result.text);
    else if (OBSERVERS.includes(call.name) && this.#running.size > 0) this.#reported(result.text);
  }

  /** Its journal may still tell how each of them ended. */
  workerEnded(): void {
    for (const card of this.#running.values()) updateCard(card, { background: { state: 'worker-ended' } });
  }

  /** The next worker may use the same ids. */
  workerReplaced(): void {
    this.workerEnded();
    this.#running.clear();
  }

  #launched(card: Card, text: string): void {
    const { state, session_id = '' } = parseToolText(text.slice(0, FIELDS_CHARS))?.[0]?.fields ?? {};
    if (state !== 'running') return;
    this.#running.set(session_id, card);
    updateCard(card, { background: { state: 'running' } });
  }

  #reported(text: string): void {
    for (const { fields } of parseToolText(text) ?? []) {
      const { session_id = '', state = 'running', exit_code = null } = fields;
      const card = this.#running.get(session_id);
      if (!card || state === 'running') continue;
      this.#running.delete(session_id);
      updateCard(card, { background: { state: 'ended', exitCode: exit_code } });
    }
  }
}
