/** What `send` and `compact` do once their request is stored. */

import { type Command, Option } from 'commander';
import type { CheckoutView } from '../../../protocol/changes.ts';
import type { Entry } from '../../../protocol/entries.ts';
import { STEERING } from '../../../protocol/extensions.ts';
import type { Session } from '../../../protocol/session.ts';
import { unlessAborted } from '../../../router/client/abort.ts';
import type { HubClient } from '../../../router/client/core.ts';
import { type Following, follow } from '../../../router/client/follow.ts';
import { counted, printJson, printLines, printNote } from '../common/output.ts';
import { printCheckoutNews } from '../request/checkout.ts';
import { EXIT_CODES_HELP, seconds } from '../request/ending.ts';
import { printProgress, type RequestResult, resultOf } from '../request/report.ts';
import { hasRunUnderWay, heldAdvice, queuedIn } from './queue.ts';
import { noteSlowStart } from './starting.ts';

export type WaitFlags = { wait: boolean; timeout?: number; json?: boolean };

/** The request's entries all come after `cursor`. */
export type Sent = Pick<Following, 'onApproval'> & {
  id: string;
  requestId: string;
  cursor: number;
  signal: AbortSignal;
  checkout?: CheckoutView | null;
};

export function withWaitFlags(command: Command): Command {
  return command
    .option('--timeout <seconds>', 'withdraw it, or cancel its run, after this long', seconds)
    .addOption(
      new Option('--no-wait', "print the request's id and leave").conflicts(['confirm', 'timeout', 'approveSetup']),
    )
    .option('--json', 'print the result as one object')
    .addHelpText('after', `\n${EXIT_CODES_HELP}`);
}

/** Why a request has not been sent yet; `null` if it has, or only waits for its worker to start. */
function whyQueued(session: Session, requestId: string): string | null {
  const queued = queuedIn(session);
  const place = queued.findIndex((request) => request.requestId === requestId);
  if (queued[place]?.state !== 'queued') return null;
  const ahead = [hasRunUnderWay(session) && 'the run under way', place > 0 && counted(place, 'waiting message')];
  const behind = ahead.filter(Boolean).join(' and ');
  if (session.status === 'disconnected')
    return `queued until the session's worker connects${behind && `, behind ${behind}`}`;
  if (!behind) return null;
  if (queued[place]?.delivery !== 'steer') return `queued behind ${behind}`;
  const isUnable = session.worker && !session.worker.capabilities.includes(STEERING);
  return `${isUnable ? 'this agent cannot be steered' : 'could not steer yet'}; queued behind ${behind}`;
}

async function notePlace(client: HubClient, { id, requestId }: Sent): Promise<void> {
  const why = whyQueued(await client.session.get.query({ id }), requestId);
  if (why) printNote(`simplex-hub: ${why}`);
}

async function followSent(client: HubClient, sent: Sent, { json }: WaitFlags): Promise<RequestResult> {
  const { id, requestId, signal, cursor, checkout } = sent;
  const onData = ({ data }: { data: { entries: Entry[] } }): void => data.entries.forEach(printCheckoutNews);
  const news = checkout && client.session.onEvents.subscribe({ id, lastEventId: cursor }, { onData });
  let isSteer = false;
  let isHeld = false;
  using _slowStart = noteSlowStart(client, id);
  const outcome = await follow(client, {
    ...sent,
    withdrawIfUnstartable: true,
    onRequest({ request, hold }) {
      isSteer = request.delivery === 'steer';
      const wasHeld = isHeld;
      isHeld = hold?.reason === 'stopped' && request.state === 'queued';
      if (isHeld && !wasHeld)
        printNote(`simplex-hub: the session was stopped, so its queue is held. ${heldAdvice(id)}`);
    },
    onEntry(entry) {
      if (isSteer && entry.kind === 'input' && entry.requestId === requestId) {
        const how = entry.steered
          ? 'steered the run under way'
          : 'could not steer a run, so the message starts its own';
        printNote(`simplex-hub: ${how}`);
      }
      if (!json) printProgress(entry);
    },
  }).finally(() => news?.unsubscribe());
  const result = resultOf(id, outcome, signal);
  return checkout ? { ...result, branch: checkout.branch } : result;
}

/** Follows the request to its end, or under `--no-wait` prints its id and gives `null`. */
export async function afterSending(client: HubClient, sent: Sent, flags: WaitFlags): Promise<RequestResult | null> {
  // The request is stored, so a note that cannot be had is no failure.
  const noted = notePlace(client, sent).catch(() => {});
  if (flags.wait) return followSent(client, sent, flags);
  const { requestId, cursor, signal } = sent;
  await (flags.json ? printJson({ requestId, cursor }) : printLines([requestId]));
  await unlessAborted(noted, signal).catch(() => {});
  return null;
}
