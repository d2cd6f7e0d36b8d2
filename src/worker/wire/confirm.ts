import { setTimeout as delay } from 'node:timers/promises';
import { accessSchema, type CallAccess, type CallFacts } from '../../../protocol/confinement.ts';
import type { Call } from '../../../protocol/worker-data.ts';
import type { WorkerSettings } from '../settings/load.ts';
import { encodedSize } from './display.ts';
import type { EventLink } from './event-link.ts';
import { exchange } from './socket.ts';

export type CallVerdict =
  { decision: 'approved'; access: CallAccess } | { decision: 'denied'; reason: string } | { decision: 'cancelled' };
export type RunCaller = { worker_id: string; session_id: string; run_id: string };

/** Leaves room for the envelope within the protocol's 1 MiB. */
const MAX_CALL_BYTES = 1024 * 1024 - 512;
const MAX_REPLY_BYTES = 64 * 1024;
/** A half-open socket would otherwise hold the call until its deadline, though asking again costs nothing. */
const DEFAULT_IDLE_SECONDS = 60;
const MAX_REFUSED_DIALS = 4;
const POLICY_VIOLATION = 1008;

const denied = (reason: string): CallVerdict => ({ decision: 'denied', reason });

/** Leaves out first the old text, and then the paths. */
function fitted(facts: CallFacts, room: number): CallFacts {
  const brief = { ...facts, before: undefined };
  const bare = { ...brief, paths: [], incomplete: true, confinable: false };
  return [facts, brief].find((each) => encodedSize(each) <= room) ?? bare;
}

/**
 * Asks the hub about one call. When the socket dies unanswered it asks again, under a new ID, until the deadline.
 * It never rejects: every failure is a denial.
 */
export async function askHub(options: {
  settings: WorkerSettings['security']['confirmation'];
  link: EventLink;
  caller: RunCaller;
  call: Call;
  facts: CallFacts | undefined;
  signal: AbortSignal;
}): Promise<CallVerdict> {
  const { settings, link, caller, call } = options;
  if (!settings) return denied('no confirmation endpoint is configured');
  if (encodedSize(call) > MAX_CALL_BYTES) return denied('the call is over 1 MiB, too large to show for approval');

  const facts = options.facts && fitted(options.facts, MAX_CALL_BYTES - encodedSize(call));
  const deadline = performance.now() + settings.timeout_ms;
  const signal = AbortSignal.any([options.signal, AbortSignal.timeout(settings.timeout_ms)]);
  let refusedDials = 0;
  for (let backoff = 100; !signal.aborted; backoff = Math.min(backoff * 2, 2000)) {
    const reply = await exchange({
      url: settings.endpoint,
      kind: 'confirmation',
      ids: { ...caller, confirmation_id: crypto.randomUUID() },
      body: () => ({ call, facts, remaining_ms: Math.max(0, Math.floor(deadline - performance.now())) }),
      maxReplyBytes: MAX_REPLY_BYTES,
      idleSeconds: link.idleSeconds || DEFAULT_IDLE_SECONDS,
      signal,
    });
    if (reply.outcome === 'answered') {
      const { decision, reason = 'operator decision', access: given = 'full' } = reply.data;
      const valid = (decision === 'approved' || decision === 'denied') && typeof reason === 'string';
      const { data: access } = accessSchema.safeParse(given);
      if (!valid || (decision === 'approved' && !access)) return denied("the hub's reply was malformed");
      return decision === 'approved' && access ? { decision, access } : denied(reason);
    }
    if (reply.outcome === 'flawed') return denied("the hub's reply was malformed");
    if (reply.outcome === 'dropped' && reply.code === POLICY_VIOLATION) return denied('the hub refused the request');
    // A hub that takes events but no confirmations is misconfigured, not restarting.
    refusedDials = reply.outcome === 'unreachable' && link.connected ? refusedDials + 1 : 0;
    if (refusedDials === MAX_REFUSED_DIALS) return denied('the confirmation endpoint cannot be reached');

    await delay(backoff, undefined, { signal })
      .then(() => link.whenConnected(signal))
      .catch(() => {});
  }
  return options.signal.aborted ? { decision: 'cancelled' } : denied('nobody answered before the deadline');
}
