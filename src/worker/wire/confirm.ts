import { setTimeout as delay } from 'node:timers/promises';
import { accessSchema, type CallAccess, type CallFacts } from '../../../protocol/confinement.ts';
import { asString, type JsonObject } from '../../../protocol/json.ts';
import {
  flawOfAnswers,
  type OpenQuestion,
  type QuestionOutcome,
  userAnswersSchema,
} from '../../../protocol/questions.ts';
import type { Call } from '../../../protocol/worker-data.ts';
import type { WorkerSettings } from '../settings/load.ts';
import { encodedSize } from './display.ts';
import type { EventLink } from './event-link.ts';
import { exchange, type SpareSocket } from './exchange.ts';

/**
 * `isAtOnce`: the hub waited for nobody and nothing.
 * `isExplained`: a person gave the reason. Only another agent's calls are told that.
 */
export type CallVerdict =
  | { decision: 'approved'; access: CallAccess; isAtOnce?: boolean }
  | { decision: 'denied'; reason: string; isExplained?: boolean }
  | { decision: 'cancelled' };
export type RunCaller = { worker_id: string; session_id: string; run_id: string };

/** Leaves room for the envelope within the protocol's 1 MiB. */
const MAX_CALL_BYTES = 1024 * 1024 - 512;
const MAX_REPLY_BYTES = 64 * 1024;
const MAX_ANSWERS_BYTES = 2 * 1024 * 1024;
/** A half-open socket would otherwise hold the call until its deadline, though asking again costs nothing. */
const DEFAULT_IDLE_SECONDS = 60;
const MAX_REFUSED_DIALS = 4;
const POLICY_VIOLATION = 1008;
const MALFORMED = "the hub's reply was malformed";
const NO_REASON = 'operator decision';

const denied = (reason: string): CallVerdict => ({ decision: 'denied', reason });

/** Leaves out first the old text, and then the paths. */
function fitted(facts: CallFacts, room: number): CallFacts {
  const brief = { ...facts, before: undefined };
  const bare = { ...brief, paths: [], incomplete: true, confinable: false };
  return [facts, brief].find((each) => encodedSize(each) <= room) ?? bare;
}

type Asking = {
  settings: WorkerSettings['security']['confirmation'];
  link: EventLink;
  caller: RunCaller;
  call: Call;
  spare?: SpareSocket;
  signal: AbortSignal;
};

/** The hub's reply, or why there is none. */
type Heard = { reply: JsonObject } | { failure: string };

/** When the socket dies unanswered it asks again, under a new ID, until the deadline. */
async function hear(asking: Asking, more: JsonObject, maxReplyBytes: number): Promise<Heard> {
  const { settings, link, caller, call, spare } = asking;
  if (!settings) return { failure: 'no confirmation endpoint is configured' };
  const deadline = performance.now() + settings.timeout_ms;
  const signal = AbortSignal.any([asking.signal, AbortSignal.timeout(settings.timeout_ms)]);
  let refusedDials = 0;
  for (let backoff = 100; !signal.aborted; backoff = Math.min(backoff * 2, 2000)) {
    const reply = await exchange({
      url: settings.endpoint,
      kind: 'confirmation',
      ids: { ...caller, confirmation_id: crypto.randomUUID() },
      body: () => ({ call, ...more, remaining_ms: Math.max(0, Math.floor(deadline - performance.now())) }),
      maxReplyBytes,
      spare,
      idleSeconds: link.idleSeconds || DEFAULT_IDLE_SECONDS,
      signal,
    });
    if (reply.outcome === 'answered') return { reply: reply.data };
    if (reply.outcome === 'flawed') return { failure: MALFORMED };
    if (reply.outcome === 'dropped' && reply.code === POLICY_VIOLATION)
      return { failure: 'the hub refused the request' };
    // A hub that takes events but no confirmations is misconfigured, not restarting.
    refusedDials = reply.outcome === 'unreachable' && link.connected ? refusedDials + 1 : 0;
    if (refusedDials === MAX_REFUSED_DIALS) return { failure: 'the confirmation endpoint cannot be reached' };

    await delay(backoff, undefined, { signal })
      .then(() => link.whenConnected(signal))
      .catch(() => {});
  }
  return { failure: 'nobody answered before the deadline' };
}

/** Asks the hub about one call. It never rejects: every failure is a denial. */
export async function askHub(options: Asking & { facts: CallFacts | undefined }): Promise<CallVerdict> {
  const room = MAX_CALL_BYTES - encodedSize(options.call);
  if (room < 0) return denied('the call is over 1 MiB, too large to show for approval');
  const heard = await hear(options, { facts: options.facts && fitted(options.facts, room) }, MAX_REPLY_BYTES);
  if ('failure' in heard) return options.signal.aborted ? { decision: 'cancelled' } : denied(heard.failure);

  const { decision, reason = NO_REASON, access: given = 'full' } = heard.reply;
  const valid = (decision === 'approved' || decision === 'denied') && typeof reason === 'string';
  const { data: access } = accessSchema.safeParse(given);
  if (!valid || (decision === 'approved' && !access)) return denied(MALFORMED);
  if (decision === 'approved' && access) return { decision, access, isAtOnce: heard.reply.kept_open === true };
  return { decision: 'denied', reason, isExplained: heard.reply.by_person === true && reason !== NO_REASON };
}

/** A hub that knows nothing of questions shows an approval, and its yes counts as nobody's answer. */
export async function askPerson(asking: Asking, questions: OpenQuestion[]): Promise<QuestionOutcome> {
  if (encodedSize([asking.call, questions]) > MAX_CALL_BYTES) throw new Error('the questions are too long to show');
  const heard = await hear(asking, { questions }, MAX_ANSWERS_BYTES);
  if ('failure' in heard) return { outcome: asking.signal.aborted ? 'cancelled' : 'nobody' };
  const { decision, reason } = heard.reply;
  if (decision === 'denied') return { outcome: 'declined', reason: reason === NO_REASON ? '' : asString(reason) };
  const { data: answers } = userAnswersSchema.safeParse(heard.reply.answers);
  return answers && !flawOfAnswers(questions, answers) ? { outcome: 'answered', answers } : { outcome: 'nobody' };
}
