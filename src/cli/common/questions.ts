import { openSync } from 'node:fs';
import { createInterface, type Interface } from 'node:readline/promises';
import type { Readable } from 'node:stream';
import { ReadStream } from 'node:tty';
import type { Approval, Decision } from '../../../protocol/approvals.ts';
import type { ConfirmMode } from '../../../protocol/content.ts';
import { callText, inert } from './entry-text.ts';

/** Where a person's answers come from, if there is one. */
function findTerminal(promptWasPiped: boolean): Readable | null {
  if (!promptWasPiped) return process.stdin.isTTY ? process.stdin : null;
  return process.stderr.isTTY ? new ReadStream(openSync('/dev/tty', 'r')) : null;
}

/** The prompt that an argument gives, `-` meaning stdin, and the terminal at which to ask about its calls. */
export async function readPrompt(
  given: string,
  confirm: ConfirmMode | undefined,
): Promise<{ prompt: string; terminal: Readable | null }> {
  const prompt = given === '-' ? await Bun.stdin.text() : given;
  if (prompt.trim() === '') throw new Error('the prompt is empty');
  const terminal = (confirm ?? 'ask') === 'ask' ? findTerminal(given === '-') : null;
  if (confirm === 'ask' && !terminal) throw new Error('--confirm ask needs a terminal');
  return { prompt, terminal };
}

/** Asks a person, one call at a time. The end of their input denies everything after it. */
export class Questions {
  readonly #lines: Interface;
  #ended = false;
  #answer: ((line: string) => void) | undefined;

  constructor(input: Readable) {
    // A line typed before its question is dropped: it cannot be an answer to something not yet shown.
    this.#lines = createInterface({ input, terminal: false })
      .on('line', (line) => this.#answer?.(line))
      .on('close', () => {
        this.#ended = true;
        this.#answer?.('');
      });
  }

  async ask({ call, family, sessionId, caution }: Approval): Promise<Decision> {
    const who = family.length > 0 ? `Subagent ${sessionId}` : 'The agent';
    const warning = caution ? `${inert(caution)}\n` : '';
    process.stderr.write(`\n${who} wants to call ${callText(call)}\n${warning}Allow? [y/N] `);
    const { promise, resolve } = Promise.withResolvers<string>();
    this.#answer = resolve;
    const line = this.#ended ? '' : await promise;
    this.#answer = undefined;
    return /^y(es)?$/i.test(line.trim()) ? 'approved' : 'denied';
  }

  close(): void {
    this.#lines.close();
  }
}
