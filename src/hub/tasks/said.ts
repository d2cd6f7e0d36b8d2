/** What was said in a session, read from its log. */
import type { InputPart } from '../../../protocol/content.ts';
import type { Entry } from '../../../protocol/entries.ts';
import { readEvent } from '../../../protocol/events.ts';
import { textOfMessage } from '../../../protocol/message-text.ts';
import { readText } from '../../../protocol/read-events.ts';
import type { Requests } from '../runs/requests.ts';
import type { Log } from '../sessions/log.ts';
import type { RequestRecord } from '../sessions/request-record.ts';
import type { SessionState } from '../sessions/session.ts';

const MAX_RECALLED_LENGTH = 100_000;

export type SaidSources = { log: Log; requests: Requests };

/** `undefined` if it has been pruned. */
export function entryAt(log: Log, session: SessionState, cursor: number | null): Entry | undefined {
  if (cursor === null) return undefined;
  return log.page(session.key, { after: cursor - 1, before: cursor + 1, limit: 1 }).entries[0];
}

export function contentOf({ log, requests }: SaidSources, session: SessionState, request: RequestRecord): InputPart[] {
  const entry = entryAt(log, session, request.firstCursor);
  return (entry?.kind === 'input' ? entry : requests.inputOf(session, request)).content ?? [];
}

/** The text of a response; `""` for any other entry. */
export function wordsIn(entry: Entry | undefined): string {
  const event = entry?.kind === 'event' ? readEvent(entry) : null;
  return event?.name === 'model_response' ? readText(event.content) : '';
}

/** The typed text of the session's latest messages, newest first, each once. */
export function latestMessages(sources: SaidSources, session: SessionState): string[] {
  const texts = session.requests
    .toReversed()
    .map((request) => textOfMessage(contentOf(sources, session, request)).text);
  return [...new Set(texts)].filter((text) => text !== '' && text.length <= MAX_RECALLED_LENGTH);
}
