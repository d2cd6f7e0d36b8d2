import { createInterface } from 'node:readline/promises';
import type { Readable } from 'node:stream';
import type { Approval, Decision } from '../../../protocol/approvals.ts';
import { isAskedByHub } from '../../../router/client/project-commands.ts';
import { approvalText, offersAuto } from '../common/approval-text.ts';

const AUTO_OFFER = 'Answer "a" for Auto mode, which runs this and such calls confined, without asking.\n';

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

  async ask(approval: Approval): Promise<Decision | 'auto'> {
    const agent = approval.family.length > 0 ? `Subagent ${approval.sessionId}` : 'The agent';
    const who = isAskedByHub(approval) ? 'The project' : agent;
    const offer = offersAuto(approval) ? AUTO_OFFER : '';
    process.stderr.write(`\n${who} wants to call ${approvalText(approval)}\n${offer}Allow? [y/N] `);
    const { promise, resolve } = Promise.withResolvers<string>();
    this.#answer = resolve;
    const line = this.#ended ? '' : await promise;
    this.#answer = undefined;
    if (offer && /^a(uto)?$/i.test(line.trim())) return 'auto';
    return /^y(es)?$/i.test(line.trim()) ? 'approved' : 'denied';
  }
}
