import { z } from 'zod';
import type { Cost } from './worker-data.ts';

export const MAX_QUERY_LENGTH = 1000;

export type SearchHit = {
  sessionId: string;
  cursor: number;
  at: number;
  /** `message` is the user's; `call` is a tool call's arguments, and `output` its result. */
  kind: 'message' | 'response' | 'reasoning' | 'call' | 'output';
  /** For a call or its output: which of the entry's calls, unless the worker gave it no id. */
  callId?: string;
  /** One line around the match. */
  snippet: { before: string; match: string; after: string };
};

/** Newest first. `next` is the `before` that goes on; `indexing` says that the newest entries were not searched yet. */
export type SearchResult = { hits: SearchHit[]; next: number | null; indexing: boolean };

export const exportFormatSchema = z.enum(['markdown', 'jsonl']);
export type ExportFormat = z.infer<typeof exportFormatSchema>;

const cursor = z.int().min(0);
/** Where a session's export goes on: the starts of the last page and of this one, and the last cursor to include. */
export const exportPositionSchema = z.object({ previous: cursor, after: cursor, until: cursor });
export type ExportPosition = z.infer<typeof exportPositionSchema>;

/** Joined in order, the pages' texts make the file. `next` asks for the following page. */
export type ExportPage<Position> = { text: string; next: Position | null };

/** The texts of an export's pages, each fetched once the one before is taken. */
export async function* exportTexts<Position>(
  fetch: (from: Position | undefined) => Promise<ExportPage<Position>>,
): AsyncGenerator<string> {
  for (let page = await fetch(undefined); ; page = await fetch(page.next)) {
    yield page.text;
    if (page.next === null) return;
  }
}

/** `unreported` responses came without a cost, so the totals leave them out. */
export type TokenTotals = Cost & { responses: number; unreported: number };

/** `tokens` include those of pruned entries; `entries` and `bytes` are what the log holds now. */
export type Usage = { tokens: TokenTotals; entries: number; bytes: number };

/** `bytes` is the size of the removed entries, and `freedBytes` how much the database's file shrank. */
export type PruneResult = { entries: number; bytes: number; freedBytes: number };
