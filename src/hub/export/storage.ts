import { parseJson } from '../../../protocol/json.ts';
import { readCost } from '../../../protocol/read-events.ts';
import type { PruneResult, TokenTotals, Usage } from '../../../protocol/search.ts';
import type { Indexer } from '../search/indexer.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import type { SearchRows } from '../store/search-rows.ts';
import type { EntrySize, UsageRows } from '../store/usage-rows.ts';
import type { Writer } from '../store/writer.ts';

export type StorageOptions = {
  rows: UsageRows;
  search: SearchRows;
  indexer: Indexer;
  sessions: Sessions;
  writer: Writer;
};

/** An entry is pruned if it is below the cursor `before` and older than the time `olderThan`. */
export type PruneRequest = { before?: number; olderThan?: number };

function add(usage: Usage, sizes: EntrySize[]): void {
  const { tokens } = usage;
  for (const { bytes, cost: json } of sizes) {
    usage.entries++;
    usage.bytes += bytes;
    if (json === null) continue;
    const cost = readCost(parseJson(json));
    tokens.responses++;
    if (!cost) tokens.unreported++;
    else for (const name of ['prompt', 'generated', 'cache_hit'] as const) tokens[name] += cost[name];
  }
}

/** Measures and prunes sessions' logs, a few entries to a turn of the event loop. */
export class Storage {
  /** How far each log has been counted, so that asking again costs only the new entries. */
  readonly #counted = new WeakMap<SessionState, { after: number; usage: Usage }>();

  constructor(private readonly options: StorageOptions) {}

  async usage(session: SessionState): Promise<Usage> {
    const { rows, writer, indexer } = this.options;
    writer.flush();
    for (const askedAt = Date.now(); ; await indexer.pause()) {
      const count = this.#counted.get(session) ?? { after: 0, usage: this.#start(session) };
      const sizes = rows.sizes(session.key, count.after);
      const last = sizes.at(-1);
      add(count.usage, sizes);
      this.#counted.set(session, { after: last?.cursor ?? count.after, usage: count.usage });
      if (!last || last.at > askedAt) return structuredClone(count.usage);
    }
  }

  /** Removes the start of a log for good. A run under way keeps its entries, and the audit trail is not touched. */
  async prune(session: SessionState, request: PruneRequest): Promise<PruneResult> {
    const { rows, search, indexer, sessions, writer } = this.options;
    writer.flush();
    const sizeBefore = search.databaseBytes();
    const { activeRunId } = session.live;
    const runStart = activeRunId === null ? undefined : rows.runStart(session.key, activeRunId);
    const before = Math.min(request.before ?? Infinity, runStart ?? Infinity);
    const olderThan = Math.min(request.olderThan ?? Infinity, Date.now() + 1);
    const removed = { entries: 0, bytes: 0 };

    for (; !session.deleted; await indexer.pause()) {
      const sizes = rows.sizes(session.key, 0);
      const kept = sizes.findIndex(({ cursor, at }) => cursor >= before || at >= olderThan);
      const batch = kept < 0 ? sizes : sizes.slice(0, kept);
      const last = batch.at(-1);
      if (!last) break;
      const pruned = this.#start(session);
      add(pruned, batch);
      writer.commitFreeing({ apply: () => rows.prune(session.key, last.cursor, pruned.tokens) });
      this.#counted.delete(session);
      removed.entries += pruned.entries;
      removed.bytes += pruned.bytes;
    }
    if (removed.entries > 0) {
      const what = removed.entries === 1 ? 'The oldest entry was' : `The oldest ${removed.entries} entries were`;
      sessions.append(session, { kind: 'notice', code: 'pruned', message: `${what} pruned from this log.` });
      writer.flush();
    }
    await indexer.tidy();
    writer.flush();
    return { ...removed, freedBytes: Math.max(0, sizeBefore - search.databaseBytes()) };
  }

  /** No entries yet, and the tokens of those pruned earlier. */
  #start(session: SessionState): Usage {
    const none: TokenTotals = { prompt: 0, generated: 0, cache_hit: 0, responses: 0, unreported: 0 };
    return { tokens: this.options.rows.prunedTokens(session.key) ?? none, entries: 0, bytes: 0 };
  }
}
