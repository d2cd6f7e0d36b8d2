import type { RunOperation } from '../../../protocol/content.ts';
import { isOpen } from '../../../protocol/requests.ts';
import { isStoppedSubagent } from '../../../protocol/subagents.ts';
import { clipBytes } from '../../../protocol/text.ts';
import type { RequestRecord } from '../sessions/request-record.ts';
import type { Child } from './children.ts';

const OUTCOMES_SHOWN = 20;
const MAX_DETAIL_BYTES = 512;

/** What became of an input that a parent sent, in the words of the wire. */
export type RequestOutcome = {
  request_id: string;
  operation: RunOperation;
  state: 'sent' | 'admitted' | 'finished' | 'rejected' | 'unknown';
  run_id: string;
  at: string;
  status?: string;
  detail?: string;
  summary?: string;
};

function stateOf(child: Child, request: RequestRecord): Pick<RequestOutcome, 'state' | 'detail'> {
  switch (request.state) {
    case 'queued':
      return isStoppedSubagent(child.record)
        ? { state: 'rejected', detail: 'the subagent stopped first' }
        : { state: 'sent' };
    case 'rejected':
    case 'withdrawn':
      return { state: 'rejected', detail: clipBytes(request.detail, MAX_DETAIL_BYTES) };
    default:
      return { state: isOpen(request) && !child.live.connected ? 'unknown' : request.state };
  }
}

export function outcomesOf(child: Child): RequestOutcome[] {
  return child.requests.slice(-OUTCOMES_SHOWN).map((request) => ({
    request_id: request.requestId,
    operation: request.operation,
    ...stateOf(child, request),
    run_id: request.runId ?? '',
    at: new Date(request.queuedAt).toISOString(),
    status: request.status ?? undefined,
    summary: isStoppedSubagent(child.record) ? undefined : (request.summary ?? undefined),
  }));
}
