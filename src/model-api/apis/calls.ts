import { isObject, isTooDeep, parseJsonExactly } from '../../../protocol/json.ts';
import { clipBytes } from '../../../protocol/text.ts';
import type { Call } from '../../../protocol/worker-data.ts';
import { ModelError } from '../core/failure.ts';

const MAX_CALLS = 256;
const MAX_NAME_BYTES = 128;
const MAX_ID_LENGTH = 1024;

/** A call as the model wrote it. `text` should be a JSON object. */
export type WrittenCall = { id: string; name: string; text: string };

export function checkCallCount(count: number): void {
  if (count > MAX_CALLS) throw new ModelError('final', `The model made over ${MAX_CALLS} calls.`);
}

function readArguments(text: string): unknown {
  if (['', 'null'].includes(text.trim())) return {};
  const once = parseJsonExactly(text);
  // Some models write the object as a string.
  const parsed = typeof once === 'string' ? parseJsonExactly(once) : once;
  return isObject(parsed) && !isTooDeep(parsed, 32) ? parsed : text;
}

/** One call for each that was written, in order. Their IDs are nonempty and distinct. */
export function settleCalls(written: WrittenCall[]): Call[] {
  checkCallCount(written.length);
  const ids = new Set<string>();
  return written.map(({ id: given, name, text }) => {
    const isUsable = given !== '' && !ids.has(given) && given.length <= MAX_ID_LENGTH;
    const id = isUsable ? given : `call_${crypto.randomUUID().slice(0, 13)}`;
    ids.add(id);
    return {
      id,
      name: clipBytes(name, MAX_NAME_BYTES) || 'unnamed',
      arguments: readArguments(text),
      type: 'read_only',
      security: 'default_deny',
    };
  });
}
