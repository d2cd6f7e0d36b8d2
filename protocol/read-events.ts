/** Lenient readers for event data: whatever a worker sent, they return a well-formed value and never throw. */
import type { Content } from './content.ts';
import { asArray, asObject, asString, isObject } from './json.ts';
import type { Call, Cost } from './worker-data.ts';

export function readCount(value: unknown): number {
  return typeof value === 'number' && value > 0 ? value : 0;
}

export function numberOrNull(value: unknown): number | null {
  return typeof value === 'number' ? value : null;
}

function readPart({ type, modality, raw, truncated, omitted, bytes }: Record<string, unknown>): Content {
  const part: Content = { type: asString(type) || 'text', modality: asString(modality) || 'text', raw: asString(raw) };
  if (truncated === true) part.truncated = true;
  if (omitted === true) part.omitted = true;
  if (typeof bytes === 'number') part.bytes = bytes;
  return part;
}

export function readContent(value: unknown): Content[] {
  return asArray(value).filter(isObject).map(readPart);
}

/** The text parts of a message, joined. */
export function readText(content: unknown): string {
  return readContent(content)
    .filter((part) => part.type === 'text')
    .map((part) => part.raw)
    .join('\n');
}

export function readCall(value: unknown): Call {
  const call = asObject(value);
  return {
    id: asString(call.id),
    name: asString(call.name),
    arguments: call.arguments,
    ...(typeof call.type === 'string' && { type: call.type }),
    ...(typeof call.security === 'string' && { security: call.security }),
    ...(isObject(call.extras) && { extras: call.extras }),
  };
}

/** A batch without its closing "more were omitted" marker, which is no call. */
function batchItems(value: unknown): Record<string, unknown>[] {
  return asArray(value)
    .filter(isObject)
    .filter((item) => item.display_omitted !== true);
}

/** How many elements a batch's closing marker says were left out. */
export function readOmitted(batch: unknown): number {
  const marker = asObject(asArray(batch).at(-1));
  return marker.display_omitted === true ? readCount(marker.omitted_items) : 0;
}

export function readCalls(value: unknown): Call[] {
  return batchItems(value).map(readCall);
}

export type ReadResult = {
  call: Call;
  text: string;
  truncated: boolean;
  error: { stage: string; message: string } | null;
  skipped: boolean;
  extras: Record<string, unknown>;
};

/** Takes both forms of a `tool_results` element: the tool message and the bare result. */
export function readResults(value: unknown): ReadResult[] {
  return batchItems(value).map((item) => {
    const result = isObject(item.invoke_return) ? item.invoke_return : item;
    const parts = readContent(isObject(result.output) ? [result.output] : item.content);
    const extras = { ...asObject(item.extras), ...asObject(result.extras) };
    const { error } = extras;
    return {
      call: readCall(result.query),
      text: parts.map((part) => part.raw).join('\n'),
      truncated: parts.some((part) => part.truncated),
      error: isObject(error) ? { stage: asString(error.stage), message: asString(error.message) } : null,
      skipped: extras.loop_skipped === true,
      extras,
    };
  });
}

/** `null` means unknown, not zero. */
export function readCost(value: unknown): Cost | null {
  const { prompt, generated, cache_hit, usd: given } = asObject(value);
  if (typeof prompt !== 'number' || typeof generated !== 'number') return null;
  const tokens = { prompt, generated, cache_hit: typeof cache_hit === 'number' ? cache_hit : 0 };
  const usd = readDollars(given);
  return usd === null ? tokens : { ...tokens, usd };
}

export function readDollars(value: unknown): number | null {
  return typeof value === 'number' && value >= 0 && value < 1e9 ? value : null;
}
