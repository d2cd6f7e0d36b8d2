import type { SearchHit, SearchResult } from '../../../protocol/search.ts';
import { HubError } from '../../system/errors.ts';
import type { FoundEntry, SearchRows } from '../store/search-rows.ts';
import { entryTexts } from './entry-texts.ts';
import { type Indexer, SLICE_MS } from './indexer.ts';
import { Query } from './query.ts';

const CATCH_UP_MS = 10_000;
/** After this long, a search returns what it has and where to go on. */
const SCAN_MS = 5000;
const MAX_SEARCHES = 32;
const MAX_HITS_IN_ENTRY = 200;

export type SearchRequest = { query: string; limit: number; before?: number; session?: number; signal?: AbortSignal };

/** One hit for each text of an entry, such as each call of a batch, and none for a copy of something in `seen`. */
function hitsIn({ sessionId, entry }: FoundEntry, query: Query, seen: Set<string>): SearchHit[] {
  const hits: SearchHit[] = [];
  for (const { kind, text, subject, callId } of entryTexts(entry)) {
    const key = subject && `${sessionId} ${subject}`;
    const snippet = key && seen.has(key) ? null : query.find(text);
    if (!snippet) continue;
    if (key) seen.add(key);
    hits.push({ sessionId, cursor: entry.cursor, at: entry.at, kind, ...(callId && { callId }), snippet });
  }
  return hits.slice(0, MAX_HITS_IN_ENTRY);
}

/** Finds text in the logs of all sessions. */
export class Search {
  #running = 0;

  constructor(
    private readonly rows: SearchRows,
    private readonly indexer: Indexer,
  ) {}

  async find(request: SearchRequest): Promise<SearchResult> {
    const query = new Query(request.query);
    if (query.isEmpty) return { hits: [], next: null, indexing: false };
    if (this.#running >= MAX_SEARCHES) throw new HubError('limit_exceeded', `${MAX_SEARCHES} searches are under way`);
    this.#running++;
    try {
      const indexing = !(await this.indexer.catchUp(CATCH_UP_MS, request.signal));
      return { ...(await this.#scan(query, request)), indexing };
    } finally {
      this.#running--;
    }
  }

  async #scan(query: Query, request: SearchRequest): Promise<Omit<SearchResult, 'indexing'>> {
    const hits: SearchHit[] = [];
    const seen = new Set<string>();
    const deadline = performance.now() + SCAN_MS;
    let before = request.before ?? Number.MAX_SAFE_INTEGER;
    while (performance.now() < deadline && !request.signal?.aborted) {
      const sliceEnd = performance.now() + SLICE_MS;
      let isAtEnd = true;
      for (const found of this.rows.candidates(query.expression, before, request.session)) {
        const more = hitsIn(found, query, seen);
        // Stopping at the first hit too many keeps the last hit's copies off the next page. No entry is divided.
        const isFull = hits.length > 0 && more.length > 0 && hits.length + more.length > request.limit;
        if (isFull) return { hits, next: before };
        hits.push(...more);
        before = found.entry.cursor;
        isAtEnd = performance.now() < sliceEnd;
        if (!isAtEnd) break;
      }
      if (isAtEnd) return { hits, next: null };
      await this.indexer.pause();
    }
    return { hits, next: before };
  }
}
