import type { ToolResult } from '../../../protocol/worker-data.ts';

/** A model may go round a circle of up to this many steps. */
const REMEMBERED = 6;
const WARN_AFTER = 8;
const STOP_AFTER = 16;
/** To wait for something and find it unchanged is no loop, as long as time really passes. */
const WAITING_TOOLS = new Set(['poll_process', 'subagent_receive', 'ask_questions']);
const REAL_WAIT_MS = 1000;
/** The fields of a result that differ however alike two calls went. */
const INCIDENTAL = /^\[\[(session_id|pid|\w*(milliseconds|_ms|_at))\]\].*$/gm;

export const REPEAT_WARNING =
  'You keep repeating calls that give the same results. Do something different, or stop and say what is in the ' +
  'way. If this goes on, the run is ended.';

function fingerprint(results: ToolResult[]): bigint | number {
  const lasting = results.map(({ query, output, images }) => {
    const text = output.raw.replaceAll(query.id, '').replace(INCIDENTAL, '');
    return [query.name, query.arguments, text, images];
  });
  return Bun.hash(JSON.stringify(lasting));
}

/** Counts the steps in a row that brought nothing new: the same calls as a recent step, with the same results. */
export class Repetition {
  #recent: (bigint | number)[] = [];
  #repeats = 0;

  observe(results: ToolResult[], tookMs: number): 'fine' | 'warn' | 'stop' {
    if (tookMs >= REAL_WAIT_MS && results.some(waits)) return 'fine';
    const step = fingerprint(results);
    this.#repeats = this.#recent.includes(step) ? this.#repeats + 1 : 0;
    this.#recent = [...this.#recent, step].slice(-REMEMBERED);
    if (this.#repeats >= STOP_AFTER) return 'stop';
    return this.#repeats === WARN_AFTER ? 'warn' : 'fine';
  }

  /** A person has said something new. */
  reset(): void {
    this.#repeats = 0;
  }
}

function waits({ query }: ToolResult): boolean {
  return WAITING_TOOLS.has(query.name) || /"command":"sleep /.test(JSON.stringify(query.arguments ?? {}));
}
