import { stripVTControlCharacters } from 'node:util';
import type { Entry, EntryOf } from '../../../protocol/entries.ts';
import { asObject, asString } from '../../../protocol/json.ts';
import { readCalls, readResults, readText } from '../../../protocol/read-events.ts';
import type { SearchHit } from '../../../protocol/search.ts';
import { parseToolText } from '../../../protocol/tool-text.ts';
import type { Call } from '../../../protocol/worker-data.ts';

/** Characters searched in one entry. */
const MAX_ENTRY_LENGTH = 1024 * 1024;

/** Several entries of a run repeat one call or answer; their copies share a `subject`. */
export type EntryText = { kind: SearchHit['kind']; text: string; subject?: string };

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

function callText(call: Call, runId: string): EntryText {
  const text = [call.name, ...stringsIn(call.arguments)].join(' ');
  return { kind: 'call', text, subject: `${runId} call ${call.id || text}` };
}

/** Without the fields that every result repeats, which would match half of all queries, and without colours. */
function outputText(text: string): string {
  const bodies = (parseToolText(text) ?? []).flatMap(({ blocks }) => blocks.map(({ body }) => body));
  return stripVTControlCharacters(bodies.length > 0 ? bodies.join('\n') : text);
}

function responseText(content: unknown, runId: string, commit: string): EntryText {
  return { kind: 'response', text: readText(content), subject: commit ? `${runId} response ${commit}` : undefined };
}

function eventTexts({ event, data, runId }: EntryOf<'event'>): EntryText[] {
  const fields = asObject(data);
  switch (event) {
    case 'model_response':
      return [
        responseText(fields.content, runId, asString(fields.commit_sequence)),
        ...readCalls(fields.invokes).map((call) => callText(call, runId)),
        { kind: 'reasoning', text: readText([fields.reasoning]) },
      ];
    case 'tool_calls':
      return readCalls(data).map((call) => callText(call, runId));
    case 'tool_results':
      return readResults(data).map(({ text, error }) => ({
        kind: 'output',
        text: outputText(text) || (error?.message ?? ''),
      }));
    case 'compact_finished':
      return [{ kind: 'response', text: asString(fields.summary) }];
    case 'run_finished':
    case 'error':
      return [{ kind: 'output', text: asString(fields.error) || asString(fields.message) }];
    default:
      return [];
  }
}

function rawTexts(entry: Entry): EntryText[] {
  switch (entry.kind) {
    case 'event':
      return eventTexts(entry);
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
