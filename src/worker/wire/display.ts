/** The bounded copies that events carry for a hub that has not asked for full content. */

import type { Content } from '../../../protocol/content.ts';
import { isObject, type JsonObject } from '../../../protocol/json.ts';
import { byteLength, clipBytes } from '../../../protocol/text.ts';
import type { Call, ModelResponse, ToolMessage } from '../../../protocol/worker-data.ts';

const KIB = 1024;
const BATCH_ENTRIES = 64;
const ANSWER_PARTS = 128;
export const REASONING_BYTES = 4 * KIB;

export function encodedSize(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value) ?? '');
}

function withRaw(part: Content, raw: string): Content {
  return raw === part.raw ? part : { ...part, raw, truncated: true, bytes: byteLength(part.raw) };
}

export function shortenPart(part: Content, maxBytes: number): Content {
  if (part.type === 'binary') return { ...part, raw: '', omitted: true, bytes: byteLength(part.raw) };
  return withRaw(part, clipBytes(part.raw, maxBytes));
}

/** Like `shortenPart`, but measured after JSON escaping, which can make text six times as long. */
function shortenEncoded(part: Content, maxBytes: number): Content {
  let raw = clipBytes(part.raw, maxBytes);
  for (let size = encodedSize(raw); raw !== '' && size > maxBytes; size = encodedSize(raw)) {
    raw = clipBytes(raw, Math.floor((byteLength(raw) * maxBytes) / size));
  }
  return withRaw(part, raw);
}

export function shortenParts(parts: Content[], maxBytes: number): { content: Content[]; omitted_parts: number } {
  const content: Content[] = [];
  let room = maxBytes;
  for (const part of parts.slice(0, ANSWER_PARTS)) {
    if (room <= 0) break;
    const shown = shortenEncoded(part, room);
    room -= encodedSize(shown);
    content.push(shown);
  }
  return { content, omitted_parts: parts.length - content.length };
}

/** Bounds strings, members, depth and nodes, and marks each cut. */
export function shortenValue(root: unknown): unknown {
  let nodes = 128;
  const visit = (value: unknown, depth: number): unknown => {
    nodes -= 1;
    if (typeof value === 'string') return clipBytes(value, KIB);
    if (!isObject(value) && !Array.isArray(value)) return value;
    if (depth >= 12 || nodes <= 0) return { omitted: true };
    const members = Object.entries(value);
    const kept: [string, unknown][] = [];
    let cut = false;
    for (const [key, member] of members) {
      if (kept.length === 64 || nodes <= 0) break;
      const shown = visit(member, depth + 1);
      cut ||= typeof member === 'string' && shown !== member;
      kept.push([clipBytes(key, KIB), shown]);
    }
    const omitted_items = members.length - kept.length;
    if (Array.isArray(value)) return [...kept.map(([, item]) => item), ...(omitted_items ? [{ omitted_items }] : [])];
    return { ...Object.fromEntries(kept), ...((cut || omitted_items > 0) && { display_truncated: true }) };
  };
  return visit(root, 0);
}

function shortenBatch<Entry>(batch: Entry[], shorten: (entry: Entry, count: number) => unknown): unknown[] {
  const kept = batch.slice(0, BATCH_ENTRIES);
  const omitted_items = batch.length - kept.length;
  const shown = kept.map((entry) => shorten(entry, kept.length));
  return omitted_items > 0 ? [...shown, { display_omitted: true, omitted_items }] : shown;
}

function shortenCall(call: Call, count: number): Call {
  const shown = shortenValue(call.arguments);
  const fits = encodedSize(shown) <= Math.min(8 * KIB, (64 * KIB) / count);
  return { ...call, arguments: fits ? shown : { display_omitted: true } };
}

function shortenResult(message: ToolMessage, count: number): JsonObject {
  const { query, output, extras } = message.invoke_return;
  const shown = shortenEncoded(output, Math.floor(Math.min(8 * KIB, (128 * KIB) / count)));
  const invoke_return = { query: shortenCall(query, count), output: shown, extras: shortenValue(extras) };
  return { ...message, content: [shown], invoke_return };
}

/** `data` is what a built-in worker emitted under that event name. */
export function displayCopy(event: string, data: unknown): unknown {
  switch (event) {
    case 'model_response': {
      const response = data as ModelResponse;
      return {
        ...response,
        ...shortenParts(response.content, 512 * KIB),
        reasoning: response.reasoning && shortenPart(response.reasoning, REASONING_BYTES),
        invokes: response.invokes && shortenBatch(response.invokes, shortenCall),
      };
    }
    case 'tool_calls':
      return shortenBatch(data as Call[], shortenCall);
    case 'tool_results':
      return shortenBatch(data as ToolMessage[], shortenResult);
    case 'history':
    case 'answer':
    case 'compact_finished':
    case 'options':
      return data;
    default:
      return shortenValue(data);
  }
}
