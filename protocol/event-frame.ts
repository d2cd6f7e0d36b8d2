import type { EventBody } from './entries.ts';
import type { Sequence } from './extensions.ts';
import { asObject, flawOf, isObject, MAX_JSON_DEPTH, parseJson, parseJsonExactly } from './json.ts';
import { byteLength } from './text.ts';

const MAX_NAME_BYTES = 128;
const MAX_SEQUENCE = 2n ** 64n - 1n;

/** Shown as they come, and never stored or replayed. */
const UNNUMBERED = ['model_delta', 'call_output'];

export type EventFrame = { event: EventBody } | { dropped: string };

function isTooLong(value: unknown): boolean {
  return typeof value === 'string' && value.length * 3 > MAX_NAME_BYTES && byteLength(value) > MAX_NAME_BYTES;
}

function fromBigInt(value: bigint): Sequence {
  return value <= Number.MAX_SAFE_INTEGER ? Number(value) : String(value);
}

function readSequence(value: unknown, text: string): Sequence | null {
  if (typeof value !== 'number' || !Number.isInteger(value) || value < 1) return null;
  if (Number.isSafeInteger(value)) return value;
  const digits = String(asObject(parseJsonExactly(text)).sequence);
  return /^\d{1,20}$/.test(digits) && BigInt(digits) <= MAX_SEQUENCE ? digits : null;
}

/** Checks one text message from a worker's event socket. Unknown events and fields are never errors. */
export function parseEventFrame(text: string, sessionId: string): EventFrame {
  const frame = parseJson(text);
  if (!isObject(frame)) return { dropped: 'not a JSON object' };
  if (frame.type !== 'event') return { dropped: 'type is not "event"' };
  const { event, worker_id: workerId, request_id: requestId, run_id: runId } = frame;
  if (typeof event !== 'string' || event === '') return { dropped: 'no event name' };
  if (typeof workerId !== 'string' || workerId === '') return { dropped: 'no worker_id' };
  if (frame.session_id !== sessionId) return { dropped: 'session_id is not this session' };
  if ([event, workerId, requestId, runId].some(isTooLong)) {
    return { dropped: `a name or ID is over ${MAX_NAME_BYTES} bytes` };
  }
  const flaw = flawOf(frame);
  if (flaw === 'too-deep') return { dropped: `nested deeper than ${MAX_JSON_DEPTH}` };

  const { data = {} } = flaw === 'rounded' ? asObject(parseJsonExactly(text)) : frame;
  const body: EventBody = {
    kind: 'event',
    event,
    workerId,
    requestId: typeof requestId === 'string' ? requestId : '',
    runId: typeof runId === 'string' ? runId : '',
    sequence: readSequence(frame.sequence, text),
    data,
  };
  const issues: string[] = [];
  if (typeof requestId !== 'string') issues.push('no request_id');
  if (typeof runId !== 'string') issues.push('no run_id');
  if (body.sequence === null && !UNNUMBERED.includes(event)) issues.push('no sequence');
  if (frame.data === undefined) issues.push('no data');
  if (issues.length > 0) body.issues = issues;
  return { event: body };
}

/** How many events lie between two of one worker's: 0 if `next` follows directly, `null` if it is not later. */
export function missingBetween(last: Sequence, next: Sequence): Sequence | null {
  if (typeof last === 'number' && typeof next === 'number') return next > last ? next - last - 1 : null;
  const missing = BigInt(next) - BigInt(last) - 1n;
  return missing < 0n ? null : fromBigInt(missing);
}
