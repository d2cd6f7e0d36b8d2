/** Who answers a run's approvals. */

import { openSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { ReadStream } from 'node:tty';
import type { Approval } from '../../../protocol/approvals.ts';
import type { ConfirmMode } from '../../../protocol/content.ts';
import type { ApprovalAnswer, ApprovalHandler } from '../../../router/client/approver.ts';
import type { HubClient } from '../../../router/client/core.ts';
import { isAskedByHub, projectCommandOf } from '../../../router/client/project-commands.ts';
import { NOBODY_ASKED, unattendedAnswer } from '../../hub/approvals/unattended.ts';
import { approvalText } from '../common/approval-text.ts';
import { printNote, shortId } from '../common/output.ts';
import { shellLine } from '../common/shell-words.ts';
import { usageError } from './ending.ts';
import { Questions } from './questions.ts';

const AS_AUTO: ApprovalAnswer = { decision: 'approved', reason: 'the call runs confined', access: 'confined' };
/** Questions that are approved without answers tell the agent to go on alone. */
const NOBODY: ApprovalAnswer = 'approved';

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
  const terminal = confirm === 'approve' || confirm === 'deny' ? null : openTerminal(usedStdin);
  if (confirm === 'ask' && !terminal) throw usageError('--confirm ask needs a terminal');
  return terminal;
}

/** A question that was settled elsewhere still takes the next line, so a late "y" cannot approve another call. */
function askAt(client: HubClient, terminal: Readable): ApprovalHandler {
  const questions = new Questions(terminal);
  let last: Promise<unknown> = Promise.resolve();
  return (approval, { signal }) => {
    const answer = last.then(async () => {
      if (signal.aborted) return undefined;
      const notice = (): void =>
        printNote('\nThat call no longer waits for you. If the run goes on, press Enter to see any others.');
      signal.addEventListener('abort', notice);
      const given = await questions.ask(approval, signal).finally(() => signal.removeEventListener('abort', notice));
      if (given !== 'auto') return given;
      await client.session.setConfirmMode.mutate({ id: approval.sessionId, mode: 'auto' });
      return AS_AUTO;
    });
    last = answer.catch(() => {});
    return answer;
  };
}

export const announceApproval: ApprovalHandler = (approval) => {
  const id = shortId(approval.id);
  const command = approval.questions ? `answer ${id} ANSWER` : `approve ${id}`;
  printNote(`${approvalText(approval)}\nwaits for the panel, or for: simplex-hub ${command}`);
  return undefined;
};

/** `approveSetup` is the text of a setup command that the user has approved beforehand. */
export type Answering = { mode: ConfirmMode | undefined; terminal: Readable | null; approveSetup?: string };

/** No mode speaks for a person where the hub asks for one. */
function refusalUnasked(approval: Approval): ApprovalAnswer {
  if (approval.caution) return { decision: 'denied', reason: `${NOBODY_ASKED}. ${approval.caution}` };
  const asked = projectCommandOf(approval);
  const advice = asked?.purpose === 'setup' ? `; add ${shellLine(['--approve-setup', asked.command])}` : '';
  return { decision: 'denied', reason: NOBODY_ASKED + advice };
}

/** `--confirm auto` answers as Auto mode would, also in a session that is in another mode. */
export function approvalHandler(client: HubClient, { mode, terminal, approveSetup }: Answering): ApprovalHandler {
  const unattended: ApprovalHandler = (approval, context) => {
    if (!mode) return announceApproval(approval, context);
    if (approval.questions) return NOBODY;
    return isAskedByHub(approval) ? refusalUnasked(approval) : unattendedAnswer(approval, mode);
  };
  const rest = terminal ? askAt(client, terminal) : unattended;
  return (approval, context) => {
    const asked = projectCommandOf(approval);
    const isApproved = asked?.purpose === 'setup' && asked.command === approveSetup?.trim() && !approval.caution;
    if (isApproved) return { decision: 'approved', reason: '--approve-setup' };
    return mode === 'auto' && approval.autoWouldCover ? AS_AUTO : rest(approval, context);
  };
}
