import type { Readable } from 'node:stream';
import type { ConfirmMode } from '../../../protocol/content.ts';
import type { Caller } from '../../../router/caller.ts';
import { unattendedAnswer } from '../../hub/approvals/unattended.ts';
import { Questions } from '../common/questions.ts';

/** Decides every prompt that reaches a person, a subagent's included, until the caller's signal is aborted. */
export async function answerApprovals(hub: Caller, mode: ConfirmMode, terminal: Readable | null): Promise<void> {
  const questions = mode === 'ask' && terminal ? new Questions(terminal) : null;
  try {
    for await (const open of await hub.approval.onChange()) {
      const approval = open.find(({ state }) => state === 'pending');
      if (!approval) continue;
      const answer = questions ? { decision: await questions.ask(approval) } : unattendedAnswer(approval, mode);
      // The worker may have withdrawn the call meanwhile, which its log entry reports.
      await hub.approval.decide({ id: approval.id, ...answer }).catch(() => {});
    }
  } finally {
    questions?.close();
  }
}
