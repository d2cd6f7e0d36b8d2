import { createInterface } from 'node:readline/promises';
import type { Readable } from 'node:stream';
import type { Approval, Decision } from '../../../protocol/approvals.ts';
import { callText, inert } from '../common/entry-text.ts';

/** Asks a person, one call at a time. The end of their input denies everything after it. */
export class Questions {
  #ended = false;
  #answer: ((line: string) => void) | undefined;

  constructor(input: Readable) {
    // A line typed before its question is dropped: it cannot be an answer to something not yet shown.
    createInterface({ input, terminal: false })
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
}
