/** A session's queue, as the commands read and describe it. */
import { isOpen, type RequestView, waitingRequests } from '../../../protocol/requests.ts';
import type { Session } from '../../../protocol/session.ts';
import { titleFrom } from '../../../protocol/session-name.ts';
import { unlessAborted } from '../../../router/client/abort.ts';
import type { HubClient } from '../../../router/client/core.ts';
import { inert } from '../common/entry-text.ts';
import { shortId } from '../common/output.ts';
import { MIN_PREFIX_LENGTH } from './command.ts';

/** What can still be withdrawn, in the order in which it would run. */
export function queuedIn({ requests }: Session): RequestView[] {
  return waitingRequests(requests);
}

export function hasRunUnderWay({ activeRunId, requests }: Session): boolean {
  return activeRunId !== null || requests.some((request) => isOpen(request) && request.preview === null);
}

/** A waiting request on one line: its id, and its first words. */
export function requestLine({ requestId, operation, preview, isRecalled }: RequestView): string {
  const words = operation === 'message' ? (titleFrom(preview?.text ?? '') ?? '(attachments)') : `(${operation})`;
  return inert(`${shortId(requestId)}  ${isRecalled ? '(withdrawn) ' : ''}${words}`);
}

export function heldAdvice(id: string): string {
  return `The next "simplex-hub send ${id}" goes on with it, and "simplex-hub cancel ${id} --waiting" empties it`;
}

/** The request with this id, or a recent one whose id starts so. */
export async function findRequest(client: HubClient, { id, requests }: Session, given: string): Promise<RequestView> {
  const exact = requests.find(({ requestId }) => requestId === given);
  if (exact) return exact;
  if (given.length < MIN_PREFIX_LENGTH) throw new Error(`give at least ${MIN_PREFIX_LENGTH} characters of the id`);
  const [found, other] = requests.filter(({ requestId }) => requestId.startsWith(given));
  if (other) throw new Error(`several requests start with "${given}"; give more of the id`);
  return found ?? client.session.request.query({ id, requestId: given });
}

/** The session, once it is as wanted. Unlike a query, this outlasts a restart of the hub. */
export async function untilSession(
  client: HubClient,
  id: string,
  isReached: (session: Session) => boolean,
  signal: AbortSignal,
): Promise<Session> {
  const { promise, resolve, reject } = Promise.withResolvers<Session>();
  const changes = client.session.onChange.subscribe(undefined, {
    onData(change) {
      const session = change.sessions.find((each) => each.id === id);
      const isGone = change.type === 'all' ? !session : change.removed.includes(id);
      if (isGone) reject(new Error(`session "${id}" was deleted`));
      else if (session && isReached(session)) resolve(session);
    },
    onError: reject,
  });
  return unlessAborted(promise, signal).finally(() => changes.unsubscribe());
}
