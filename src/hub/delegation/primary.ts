/** A child's primary conversation, which is all that its parent reads: no reasoning, tool calls or tool results. */
import type { Content } from '../../../protocol/content.ts';
import type { EntryBody, EventBody } from '../../../protocol/entries.ts';
import type { ResponseReport } from '../../../protocol/event-reports.ts';
import { readEvent } from '../../../protocol/events.ts';
import type { JsonObject } from '../../../protocol/json.ts';
import { answerSourceSchema } from '../../../protocol/paging.ts';
import { readContent } from '../../../protocol/read-events.ts';
import { byteLength, clipBytes } from '../../../protocol/text.ts';

const MAX_PARTS = 128;
const MAX_PART_BYTES = 256 * 1024;

/** The events with which a conversation moves on. */
export const PRIMARY_EVENTS = new Set(['input_committed', 'model_response', 'compact_finished', 'run_finished']);

/** The text and references of a message. One message may take a quarter of the conversation's bytes. */
export function primaryParts(content: unknown, conversationBytes: number): Content[] {
  let room = Math.floor(conversationBytes / 4);
  return readContent(content)
    .filter(({ type }) => type === 'text' || type === 'external_ref')
    .slice(0, MAX_PARTS)
    .map(({ omitted: _, ...part }) => {
      const raw = clipBytes(part.raw, Math.min(room, MAX_PART_BYTES));
      room -= byteLength(raw);
      return raw === part.raw ? part : { ...part, raw, truncated: true, bytes: part.bytes ?? byteLength(part.raw) };
    });
}

function primaryResponse(response: ResponseReport, conversationBytes: number): JsonObject {
  return {
    index: response.index ?? undefined,
    content: primaryParts(response.content, conversationBytes),
    cost: response.cost ?? undefined,
    commit_sequence: response.commitSequence || undefined,
    answer_source: answerSourceSchema.safeParse(response.source).data,
    interrupted: response.interrupted || undefined,
  };
}

function primaryEvent(body: EventBody, conversationBytes: number): EventBody | null {
  if (!PRIMARY_EVENTS.has(body.event)) return null;
  const event = readEvent(body);
  return event.name === 'model_response' ? { ...body, data: primaryResponse(event, conversationBytes) } : body;
}

/** What the primary conversation takes from an entry of the log, if anything. */
export function primaryEntry(body: EntryBody, conversationBytes: number): EntryBody | null {
  if (body.kind === 'event') return primaryEvent(body, conversationBytes);
  return body.kind === 'input' || body.kind === 'gap' ? body : null;
}
