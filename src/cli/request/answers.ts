/** Who answers a run's approvals. */
import { openSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { ReadStream } from 'node:tty';
import type { ConfirmMode } from '../../../protocol/content.ts';
import type { ApprovalHandler } from '../../../router/client/approver.ts';
import { unattendedAnswer } from '../../hub/approvals/unattended.ts';
import { callText } from '../common/entry-text.ts';
import { printNote, shortId } from '../common/output.ts';
import { usageError } from './ending.ts';
import { Questions } from './questions.ts';

function openTerminal(usedStdin: boolean): Readable | null {
  if (!usedStdin) return process.stdin.isTTY ? process.stdin : null;
  if (!process.stderr.isTTY) return null;
  try {
    return new ReadStream(openSync('/dev/tty', 'r'));
  } catch {
    // A process can write to a terminal without having one to read from, as under setsid.
    return null;
  }
}

/** Where a person's answers come from, if one is to be asked. */
export function findTerminal(confirm: ConfirmMode | undefined, usedStdin: boolean): Readable | null {
  const terminal = (confirm ?? 'ask') === 'ask' ? openTerminal(usedStdin) : null;
  if (confirm === 'ask' && !terminal) throw usageError('--confirm ask needs a terminal');
  return terminal;
}

/** A question that was settled elsewhere still takes the next line, so a late "y" cannot approve another call. */
function askAt(terminal: Readable): ApprovalHandler {
  const questions = new Questions(terminal);
  let last: Promise<unknown> = Promise.resolve();
  return (approval, { signal }) => {
    const answer = last.then(async () => {
      if (signal.aborted) return undefined;
      const notice = (): void =>
        printNote('\nThat call no longer waits for you. If the run goes on, press Enter to see any others.');
      signal.addEventListener('abort', notice);
      return questions.ask(approval).finally(() => signal.removeEventListener('abort', notice));
    });
    last = answer;
    return answer;
  };
}

export const announceApproval: ApprovalHandler = ({ id, call }) => {
  printNote(`${callText(call)}\nwaits for the panel, or for: simplex-hub approve ${shortId(id)}`);
  return undefined;
};

export function approvalHandler(mode: ConfirmMode | undefined, terminal: Readable | null): ApprovalHandler {
  if (terminal) return askAt(terminal);
  return mode ? (approval) => unattendedAnswer(approval, mode) : announceApproval;
}
