/** A child's log holds its primary conversation: no reasoning, tool calls, tool results or worker housekeeping. */
import type { Content } from '../../../protocol/content.ts';
import type { EntryBody, EventBody } from '../../../protocol/entries.ts';
import { type ResponseReport, readEvent, type WorkerEvent } from '../../../protocol/events.ts';
import type { JsonObject } from '../../../protocol/json.ts';
import { answerSourceSchema } from '../../../protocol/paging.ts';
import { readContent } from '../../../protocol/read-events.ts';
import { byteLength, clipBytes } from '../../../protocol/text.ts';

const MAX_PARTS = 128;
const MAX_PART_BYTES = 256 * 1024;

const KEPT_EVENTS = new Set<WorkerEvent['name']>([
  'input_admitted',
  'input_rejected',
  'input_committed',
  'compact_finished',
  'run_finished',
  'error',
]);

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
  const event = readEvent(body);
  if (event.name === 'model_response') return { ...body, data: primaryResponse(event, conversationBytes) };
  return KEPT_EVENTS.has(event.name) ? body : null;
}

/** What a child's log keeps of an entry, if anything. */
export function primaryEntry(body: EntryBody, conversationBytes: number): EntryBody | null {
  return body.kind === 'event' ? primaryEvent(body, conversationBytes) : body;
}
