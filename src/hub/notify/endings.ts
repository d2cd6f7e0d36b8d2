/** Sees when a task has finished or failed. */
import { POD_ENDED } from '../../../protocol/kubernetes.ts';
import { type Hold, isOpen } from '../../../protocol/requests.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { RequestRecord } from '../sessions/request-record.ts';
import type { SessionState } from '../sessions/session.ts';
import type { Ending } from './notice.ts';

type Seen = { open: string[]; hold: Hold | null };

function seenIn({ requests, record }: SessionState): Seen {
  return { open: requests.filter(isOpen).map(({ requestId }) => requestId), hold: record.hold };
}

/** What a person brought about, by cancelling, withdrawing or stopping, is no news. Nor is a run with more to follow. */
function endingOf(
  session: SessionState,
  { state, status, operation, detail, isInferred }: RequestRecord,
): Ending | null {
  const { record, requests } = session;
  if (detail === POD_ENDED && !record.process?.stopRequested)
    return { event: 'failed', summary: 'The run was cut off.', detail };
  if (state === 'withdrawn' || status === 'cancelled' || operation === 'compact') return null;
  if (status === 'completed') {
    const isLast = !requests.some((request) => isOpen(request) && request.operation !== 'compact');
    return isLast ? { event: 'finished', summary: 'The agent has finished.', detail: '' } : null;
  }
  if (record.deleting || record.hold?.reason === 'stopped' || (isInferred && record.process?.stopRequested))
    return null;
  if (status === 'exchange_limit') return { event: 'failed', summary: 'The run reached its limit of steps.', detail };
  if (state === 'rejected') return { event: 'failed', summary: 'The message was refused.', detail };
  const summary = status === 'failed' ? 'The run failed.' : 'The end of the run was not seen.';
  return { event: 'failed', summary, detail };
}

/** `tell` is called in the step that ends the request, so what it queues is committed with that. */
export function watchEndings(sessions: Sessions, tell: (task: SessionState, ending: Ending) => void): void {
  const seen = new WeakMap(sessions.inUse().map((session) => [session, seenIn(session)]));
  sessions.on('changed', (session) => {
    if (session.record.parent) return;
    const before = seen.get(session) ?? { open: [], hold: null };
    const now = seenIn(session);
    seen.set(session, now);
    if (now.hold?.reason === 'failed' && before.hold === null) {
      tell(session, { event: 'failed', summary: 'The agent could not be started.', detail: now.hold.message });
    }
    if (before.open.length === 0) return;
    const ended = session.requests.filter((request) => !isOpen(request) && before.open.includes(request.requestId));
    // A steering message ends with the run that took it up, and is the same news.
    const endedRuns = new Set(ended.map(({ runId }) => runId));
    const goesOn = session.requests.some((each) => each.state === 'admitted' && endedRuns.has(each.runId));
    const ending = goesOn ? undefined : ended.map((request) => endingOf(session, request)).findLast(Boolean);
    if (ending) tell(session, ending);
  });
}
