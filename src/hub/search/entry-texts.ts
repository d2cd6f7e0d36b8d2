import { stripVTControlCharacters } from 'node:util';
import type { Entry } from '../../../protocol/entries.ts';
import { readEvent, type WorkerEvent } from '../../../protocol/events.ts';
import { readText } from '../../../protocol/read-events.ts';
import type { SearchHit } from '../../../protocol/search.ts';
import { parseToolText } from '../../../protocol/tool-text.ts';
import type { Call } from '../../../protocol/worker-data.ts';

/** Characters searched in one entry. */
const MAX_ENTRY_LENGTH = 1024 * 1024;

/** Several entries of a run repeat one call or answer; their copies share a `subject`. */
export type EntryText = { kind: SearchHit['kind']; text: string; subject?: string; callId?: string };

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

function callText(call: Call, runId: string): EntryText {
  const text = [call.name, ...stringsIn(call.arguments)].join(' ');
  return { kind: 'call', text, subject: `${runId} call ${call.id || text}`, callId: call.id || undefined };
}

/** Without the fields that every result repeats, which would match half of all queries, and without colours. */
function outputText(text: string): string {
  const bodies = (parseToolText(text) ?? []).flatMap(({ blocks }) => blocks.map(({ body }) => body));
  return stripVTControlCharacters(bodies.length > 0 ? bodies.join('\n') : text);
}

function responseText(content: unknown, runId: string, commit: string): EntryText {
  return { kind: 'response', text: readText(content), subject: commit ? `${runId} response ${commit}` : undefined };
}

function eventTexts(event: WorkerEvent): EntryText[] {
  const { runId } = event;
  switch (event.name) {
    case 'model_response':
      return [
        responseText(event.content, runId, event.commitSequence),
        ...event.calls.map((call) => callText(call, runId)),
        { kind: 'reasoning', text: readText([event.reasoning]) },
      ];
    case 'tool_calls':
      return event.calls.map((call) => callText(call, runId));
    case 'tool_results':
      return event.results.map(({ call, text, error }) => ({
        kind: 'output',
        callId: call.id || undefined,
        text: outputText(text) || (error?.message ?? ''),
      }));
    case 'compact_finished':
      return [{ kind: 'response', text: event.summary ?? '' }];
    case 'run_finished':
      return [{ kind: 'output', text: event.error }];
    case 'error':
      return [{ kind: 'output', text: event.message }];
    default:
      return [];
  }
}

function rawTexts(entry: Entry): EntryText[] {
  switch (entry.kind) {
    case 'event':
      return eventTexts(readEvent(entry));
    case 'input':
      return [{ kind: 'message', text: readText(entry.content) }];
    case 'answer':
      return [responseText(entry.content, entry.runId, entry.commitSequence)];
    case 'approval':
      return [callText(entry.call, entry.runId)];
    default:
      return [];
  }
}

/** Both entries and queries pass through here, so that text which looks the same compares the same. */
export function searchable(text: string): string {
  return text.toWellFormed().normalize().replaceAll('\0', ' ');
}

/** What a search looks at in an entry. */
export function entryTexts(entry: Entry): EntryText[] {
  let room = MAX_ENTRY_LENGTH;
  return rawTexts(entry).flatMap((each) => {
    const text = each.text.slice(0, room);
    room -= text.length;
    return text === '' ? [] : { ...each, text: searchable(text) };
  });
}
