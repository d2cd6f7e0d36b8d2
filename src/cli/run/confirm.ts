import { createInterface, type Interface } from 'node:readline/promises';
import type { Readable } from 'node:stream';
import type { Approval, Decision } from '../../../protocol/approvals.ts';
import type { ConfirmMode } from '../../../protocol/content.ts';
import type { Caller } from '../../../router/caller.ts';
import { callText } from '../entry-text.ts';

/** Asks a person, one call at a time. The end of their input denies everything after it. */
class Questions {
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

  async ask({ call, family, sessionId }: Approval): Promise<Decision> {
    const who = family.length > 0 ? `Subagent ${sessionId}` : 'The agent';
    process.stderr.write(`\n${who} wants to call ${callText(call)}\nAllow? [y/N] `);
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

/** Decides every prompt that reaches a person, a subagent's included, until the caller's signal is aborted. */
export async function answerApprovals(hub: Caller, mode: ConfirmMode, terminal: Readable | null): Promise<void> {
  const questions = mode === 'ask' && terminal ? new Questions(terminal) : null;
  try {
    for await (const open of await hub.approval.onChange()) {
      const approval = open.find(({ state }) => state === 'pending');
      if (!approval) continue;
      const decision = questions ? await questions.ask(approval) : mode === 'approve' ? 'approved' : 'denied';
      const reason = questions ? undefined : `--confirm ${mode}`;
      // The worker may have withdrawn the call meanwhile, which its log entry reports.
      await hub.approval.decide({ id: approval.id, decision, reason }).catch(() => {});
    }
  } finally {
    questions?.close();
  }
}
