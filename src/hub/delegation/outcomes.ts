import type { EventBody } from '../../../protocol/entries.ts';
import { asObject, asString } from '../../../protocol/json.ts';
import { clipBytes } from '../../../protocol/text.ts';
import type { Links } from '../link/links.ts';
import type { RequestOutcome } from '../sessions/parent-link.ts';
import { type Child, type Children, isChild } from './children.ts';

const OUTCOMES_KEPT = 20;
const MAX_DETAIL_BYTES = 512;
const MAX_SUMMARY_BYTES = 32 * 1024;

export function withOutcome(outcomes: RequestOutcome[], added: RequestOutcome): RequestOutcome[] {
  return [...outcomes, added].slice(-OUTCOMES_KEPT);
}

export function rejectedWith(detail: string): Partial<RequestOutcome> {
  return { state: 'rejected', detail: clipBytes(detail, MAX_DETAIL_BYTES) };
}

export function changeOutcome(children: Children, child: Child, id: string, change: Partial<RequestOutcome>): void {
  const outcomes = child.record.parent.outcomes.map((each) => (each.request_id === id ? { ...each, ...change } : each));
  children.update(child, { outcomes });
}

/** Only `run_finished` completes a request: an automatic compaction or an idle status does not. */
function changeAfter(event: EventBody, outcome: RequestOutcome): Partial<RequestOutcome> | null {
  const data = asObject(event.data);
  const admitted = { state: 'admitted', run_id: event.runId } as const;
  switch (event.event) {
    case 'input_admitted':
      return admitted;
    case 'status':
      return data.active === true && outcome.state !== 'admitted' ? admitted : null;
    case 'input_rejected':
      return rejectedWith(asString(data.message));
    case 'compact_finished': {
      const isSaved = outcome.operation === 'compact' && data.durable === true && typeof data.summary === 'string';
      return isSaved ? { summary: clipBytes(asString(data.summary), MAX_SUMMARY_BYTES) } : null;
    }
    case 'run_finished':
      return { state: 'finished', run_id: event.runId, status: clipBytes(asString(data.status), MAX_DETAIL_BYTES) };
    default:
      return null;
  }
}

/** Follows what becomes of each input that a parent sent. A change is stored with the event that caused it. */
export function trackOutcomes(children: Children, links: Links): void {
  const markUnknown = (child: Child): void => {
    for (const { request_id, state } of child.record.parent.outcomes) {
      const isOpen = state === 'intent' || state === 'sent' || state === 'admitted';
      if (isOpen) changeOutcome(children, child, request_id, { state: 'unknown' });
    }
  };
  for (const child of children.all()) markUnknown(child);
  links.on('disconnected', (session) => isChild(session) && markUnknown(session));
  links.on('event', (session, event) => {
    if (!isChild(session)) return;
    const id = (event.event === 'input_rejected' && asString(asObject(event.data).request_id)) || event.requestId;
    const outcome = session.record.parent.outcomes.find((each) => each.request_id === id);
    if (!outcome || outcome.state === 'finished' || outcome.state === 'rejected') return;
    const change = changeAfter(event, outcome);
    if (change) changeOutcome(children, session, id, change);
  });
}
