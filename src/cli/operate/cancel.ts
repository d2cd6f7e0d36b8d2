import { Option } from 'commander';
import { isInFlight, isOpen, isSteering, type RequestView } from '../../../protocol/requests.ts';
import type { Session } from '../../../protocol/session.ts';
import { errorCode, type HubClient } from '../../../router/client/core.ts';
import { counted, printLines, printNote, shortId } from '../common/output.ts';
import { EXIT } from '../request/ending.ts';
import { hubCommand, withHub } from './command.ts';
import { findRequest, hasRunUnderWay, queuedIn, requestLine, untilSession } from './queue.ts';

const RUN_END_SECONDS = 15;

type Flags = { waiting?: boolean; all?: boolean };

/** `false` if it was sent, or withdrawn by someone else, in the meantime. */
async function withdraw(client: HubClient, id: string, request: RequestView): Promise<boolean> {
  try {
    await client.session.withdraw.mutate({ id, requestId: request.requestId });
  } catch (error) {
    if (errorCode(error) === 'CONFLICT') return false;
    throw error;
  }
  await printLines([`withdrew ${requestLine(request)}`]);
  return true;
}

/** Cancels the run of a request, or else the one under way, and waits to say how it really ended. */
async function cancelRun(client: HubClient, id: string, requestId?: string): Promise<void> {
  const signal = AbortSignal.timeout(RUN_END_SECONDS * 1000);
  const until = (isReached: (session: Session) => boolean): Promise<Session> =>
    untilSession(client, id, isReached, signal).catch((error: unknown) => {
      if (!signal.aborted) throw error;
      throw new Error(`the run has not ended after ${RUN_END_SECONDS} s; "simplex-hub stop ${id}" ends its worker`);
    });
  const isMeant = (request: RequestView): boolean => requestId === undefined || request.requestId === requestId;
  const inFlight = ({ requests }: Session): RequestView[] =>
    requests.filter((request) => isMeant(request) && isInFlight(request));
  const runOf = (session: Session): string | null =>
    inFlight(session).find(({ runId }) => runId !== null)?.runId ?? (requestId ? null : session.activeRunId);

  // A message that is on its way has no run to cancel yet.
  const runId = runOf(await until((session) => runOf(session) !== null || inFlight(session).length === 0));
  if (runId === null) return printNote('simplex-hub: the run had already ended');
  await client.session.cancel.mutate({ id, runId });
  const isOver = ({ activeRunId, requests }: Session): boolean =>
    activeRunId !== runId && !requests.some((request) => request.runId === runId && isOpen(request));
  const { requests } = await until(isOver);
  const status = requests.find((request) => request.runId === runId)?.status ?? 'unknown';
  await printLines([status === 'cancelled' ? 'cancelled the run' : `the run has ended, with the status ${status}`]);
}

async function takeBack(client: HubClient, id: string, request: RequestView): Promise<void> {
  if (request.preview !== null && (await withdraw(client, id, request))) return;
  const { requestId } = request;
  const now = await client.session.request.query({ id, requestId });
  if (isSteering(now))
    throw new Error('the worker is out of reach; the message is dropped unless the agent reads it first');
  await cancelRun(client, id, requestId);
}

async function cancelOne(client: HubClient, session: Session, given: string): Promise<void> {
  const request = await findRequest(client, session, given);
  const { requestId, state, status } = request;
  if (!isOpen(request)) throw new Error(`message ${shortId(requestId)} has already ended: ${status ?? state}`);
  await takeBack(client, session.id, request);
}

async function withdrawAll(client: HubClient, session: Session): Promise<RequestView[]> {
  const missed: RequestView[] = [];
  for (const request of queuedIn(session)) if (!(await withdraw(client, session.id, request))) missed.push(request);
  return missed;
}

async function cancelIn(client: HubClient, session: Session, { waiting, all }: Flags): Promise<void> {
  const { id } = session;
  const queued = queuedIn(session);
  // The queue goes first, since the end of the run would start the next message.
  const missed = waiting || all ? await withdrawAll(client, session) : [];
  if (waiting) {
    if (missed.length > 0) throw new Error(`too late to withdraw ${missed.map(requestLine).join(', ')}`);
    if (queued.length === 0) printNote(`simplex-hub: no message waits in session "${id}"`);
    return;
  }
  const left = all ? 0 : queued.length;
  const advice = `${counted(left, 'waiting message')} left; "simplex-hub cancel ${id} --all" withdraws those too`;
  if (hasRunUnderWay(session) || missed.length > 0) {
    await cancelRun(client, id);
    if (left > 0) printNote(`simplex-hub: ${advice}`);
  } else if (left > 0) throw new Error(`session "${id}" has no run to cancel, and ${advice}`);
  else if (queued.length === 0) printNote(`simplex-hub: session "${id}" has nothing to cancel`);
}

export function main(args: string[]): Promise<number> {
  const command = hubCommand('cancel', "Cancels a session's run. The queue then goes on with the next message.", [
    'simplex-hub cancel build',
    'simplex-hub cancel build 3f2a9c1e',
    'simplex-hub cancel build --all',
  ])
    .argument('<session>')
    .argument('[request]', 'withdraw this message, or cancel its run; "simplex-hub sessions SESSION" lists the ids')
    .option('--waiting', 'withdraw every waiting message, and leave the run alone')
    .addOption(new Option('--all', 'withdraw every waiting message, and cancel the run').conflicts('waiting'))
    .action((_session: string, request: string | undefined, { waiting, all }: Flags) => {
      if (request !== undefined && (waiting || all))
        command.error('name a request, or give --waiting or --all; not both');
    });

  return withHub(command, args, async ({ client }) => {
    const [id = '', given] = command.args;
    const session = await client.session.get.query({ id });
    if (given === undefined) await cancelIn(client, session, command.opts<Flags>());
    else await cancelOne(client, session, given);
    return EXIT.completed;
  });
}
