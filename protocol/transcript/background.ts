import { parseToolText } from '../tool-text.ts';
import { toolNamed } from '../tools.ts';
import { type Card, updateCard } from './calls.ts';

/** A launch has one record, whose fields come before its output. */
const FIELDS_CHARS = 16_000;

/** Follows the commands that outlived their calls, through what their worker and later calls say of them. */
export class BackgroundCommands {
  /** By the id that their worker gave them. */
  readonly #running = new Map<string, Card>();
  /** Exit codes that came before the result of their call, which waits for the rest of its batch. */
  readonly #endedEarly = new Map<string, string | null>();

  /** Takes a call that has just got its result. */
  observe(card: Card): void {
    const { call, result } = card.row;
    const tool = toolNamed(call.name);
    if (!result || !tool || tool.isAgentKind) return;
    const isAboutProcess = tool.kind === 'process' || tool.kind === 'input';
    if (tool.kind === 'command') this.#launched(card, result.text);
    else if (isAboutProcess && this.#running.size > 0) this.#reported(result.text);
  }

  ended(id: string, exitCode: string | null): void {
    const card = this.#running.get(id);
    if (card) updateCard(card, { background: { state: 'ended', exitCode } });
    else this.#endedEarly.set(id, exitCode);
    this.#running.delete(id);
  }

  /** Its journal may still tell how each of them ended. */
  workerEnded(): void {
    for (const card of this.#running.values()) updateCard(card, { background: { state: 'worker-ended' } });
  }

  /** The next worker may use the same ids. */
  workerReplaced(): void {
    this.workerEnded();
    this.#running.clear();
    this.#endedEarly.clear();
  }

  #launched(card: Card, text: string): void {
    const { state, session_id = '' } = parseToolText(text.slice(0, FIELDS_CHARS))?.[0]?.fields ?? {};
    if (state !== 'running') return;
    this.#running.set(session_id, card);
    updateCard(card, { background: { state: 'running' } });
    const exitCode = this.#endedEarly.get(session_id);
    if (exitCode !== undefined) this.ended(session_id, exitCode);
  }

  #reported(text: string): void {
    for (const { fields } of parseToolText(text) ?? []) {
      const { session_id = '', state = 'running', exit_code = null } = fields;
      if (state !== 'running' && this.#running.has(session_id)) this.ended(session_id, exit_code);
    }
  }
}
