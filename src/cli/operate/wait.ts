import { isInFlight, isOpen, type PromptOutcome, type RequestView } from '../../../protocol/requests.ts';
import type { Session } from '../../../protocol/session.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { unlessAborted } from '../../../router/client/abort.ts';
import type { HubClient } from '../../../router/client/core.ts';
import { follow } from '../../../router/client/follow.ts';
import { inert } from '../common/entry-text.ts';
import { printNote, shortId } from '../common/output.ts';
import { announceApproval } from '../request/answers.ts';
import { EXIT, EXIT_CODES_HELP, seconds } from '../request/ending.ts';
import { type RequestResult, resultOf, resultOfError } from '../request/report.ts';
import { hubCommand, withResult } from './command.ts';
import { findRequest, heldAdvice, queuedIn, untilSession } from './queue.ts';
import { noteSlowStart } from './starting.ts';

type Watch = { client: HubClient; id: string; signal: AbortSignal };

/** Follows a request without touching it. Throws if it is left waiting. */
async function watchRequest({ client, id, signal }: Watch, requestId: string): Promise<PromptOutcome> {
  const held = new AbortController();
  const leave = AbortSignal.any([signal, held.signal]);
  const outcome = await follow(client, {
    id,
    requestId,
    leave,
    onApproval: announceApproval,
    onRequest({ request, hold }) {
      if (!hold || !isOpen(request) || request.state === 'admitted') return;
      held.abort(new Error(`the queue is held: ${hold.message}\n${heldAdvice(id)}`));
    },
  });
  leave.throwIfAborted();
  return outcome;
}

function nextOpen(session: Session): RequestView | undefined {
  return session.requests.find(isInFlight) ?? queuedIn(session)[0];
}

/** The request that ended last. One that was withdrawn counts only if nothing ran. */
function lastEnded(requests: RequestView[]): RequestView | undefined {
  const ended = requests.toSorted((a, b) => (a.endedAt ?? 0) - (b.endedAt ?? 0));
  return ended.findLast(({ state }) => state !== 'withdrawn') ?? ended.at(-1);
}

async function watchQueue(watch: Watch, first: Session): Promise<PromptOutcome | null> {
  const { client, id, signal } = watch;
  const earlier = new Set(first.requests.filter((request) => !isOpen(request)).map(({ requestId }) => requestId));
  const shortage = first.worker?.waitingForSpace;
  if (shortage) printNote(inert(`simplex-hub: the agent is waiting for space: ${shortage}`));
  let session = first;
  for (let next = nextOpen(session); next || session.activeRunId !== null; next = nextOpen(session)) {
    const watched = next && (await watchRequest(watch, next.requestId));
    const hasMovedOn = (now: Session): boolean =>
      watched ? nextOpen(now)?.requestId !== watched.requestId : now.activeRunId === null;
    session = await untilSession(client, id, hasMovedOn, signal);
  }
  const fresh = session.requests.filter(({ requestId }) => !earlier.has(requestId));
  const last = lastEnded(fresh) ?? lastEnded(session.requests);
  for (const { requestId, state, status, detail } of fresh) {
    if (requestId === last?.requestId || status === 'completed') continue;
    printNote(inert(`simplex-hub: message ${shortId(requestId)}: ${status ?? state}${detail && `: ${detail}`}`));
  }
  return last ? watchRequest(watch, last.requestId) : null;
}

async function waitFor(watch: Watch, given: string | undefined): Promise<RequestResult> {
  const { client, id, signal } = watch;
  const session = await unlessAborted(client.session.get.query({ id }), signal);
  const request = given === undefined ? null : await unlessAborted(findRequest(client, session, given), signal);
  using _slowStart = noteSlowStart(client, id);
  try {
    const outcome = await (request ? watchRequest(watch, request.requestId) : watchQueue(watch, session));
    if (outcome) return resultOf(id, outcome, signal);
  } catch (error) {
    // It is only the wait that has ended.
    const why = signal.aborted ? `${errorMessage(error)}; the session goes on` : errorMessage(error);
    return { ...resultOfError(id, error), status: 'unknown', error: why, requestId: request?.requestId ?? null };
  }
  printNote(`simplex-hub: session "${id}" has no message to wait for`);
  return { ...resultOfError(id, ''), status: 'completed', exitCode: EXIT.completed };
}

export function main(args: string[]): Promise<number> {
  const command = hubCommand('wait', "Waits until a session's queue is empty, and prints the last answer.", [
    'simplex-hub wait build --timeout 600',
    'simplex-hub wait build "$(simplex-hub send build "fix it" --no-wait)"',
  ])
    .argument('<session>')
    .argument('[request]', 'wait only for this one: its id, or the first characters')
    .option('--timeout <seconds>', 'stop waiting after this long; the session goes on', seconds)
    .option('--json', 'print the result as one object')
    .addHelpText('after', `\n${EXIT_CODES_HELP}`);

  return withResult(command, args, ({ client }, ending) => {
    const [id = '', given] = command.args;
    ending.startClock(command.opts<{ timeout?: number }>().timeout);
    return waitFor({ client, id, signal: ending.signal }, given);
  });
}
