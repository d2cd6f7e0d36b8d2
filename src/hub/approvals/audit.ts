import { setImmediate as nextTurn } from 'node:timers/promises';
import type { AuditFilter, AuditPage, AuditRecord } from '../../../protocol/approvals.ts';
import type { ExportPage } from '../../../protocol/search.ts';
import type { AuditRows } from '../store/audit-rows.ts';
import type { Writer } from '../store/writer.ts';

/** Positions examined in one turn of the event loop, so that a filter which matches little holds nothing up. */
const WINDOW = 1000;
const PAGE_BYTES = 4 * 1024 * 1024;
const EXPORT_RECORDS = 1000;
/** A busy hub's records go out in batches. */
const FOLLOW_INTERVAL_MS = 100;

/** Reads the audit trail. */
export class AuditTrail {
  constructor(
    private readonly rows: AuditRows,
    private readonly writer: Writer,
  ) {}

  /** Newest first. `next` is the `before` of the following page. */
  page(filter: AuditFilter, before: number | undefined, limit: number): Promise<AuditPage> {
    this.writer.flush();
    return this.#read(filter, Math.min(before ?? Infinity, this.rows.lastPosition() + 1), -1, limit);
  }

  /** JSON Lines, oldest first. */
  async export(filter: AuditFilter, after: number): Promise<ExportPage<number>> {
    this.writer.flush();
    const { records, next } = await this.#read(filter, after, 1, EXPORT_RECORDS);
    return { text: records.map((record) => `${JSON.stringify(record)}\n`).join(''), next };
  }

  /**
   * Matching records after a position, by default from now on, oldest first. One comes again when its delivery is
   * settled. The first batch comes at once, even if it is empty.
   */
  async *follow(filter: AuditFilter, after: number | undefined, signal: AbortSignal): AsyncGenerator<AuditRecord[]> {
    let position = after ?? this.rows.lastPosition();
    let unsettled: number[] | null = null;
    for await (const _ of this.rows.changed.watch(signal)) {
      this.writer.flush();
      const last = this.rows.lastPosition();
      const pending = this.rows.undeliveredPositions();
      const settled = (unsettled ?? []).filter((each) => each <= position && !pending.includes(each));
      const again = settled.flatMap((each) => [...this.rows.between(each, each, filter)].map(({ record }) => record));
      let mustYield = unsettled === null || again.length > 0;
      unsettled = pending;
      do {
        const { records, next } = await this.#read(filter, position, 1, EXPORT_RECORDS);
        // Later records wait for the next round, which knows whether they are settled.
        const fresh = records.filter((record) => record.position <= last);
        if (mustYield || fresh.length > 0) yield [...again.splice(0), ...fresh];
        mustYield = false;
        position = Math.max(position, Math.min(next ?? last, last));
      } while (position < last && !signal.aborted);
      await Bun.sleep(FOLLOW_INTERVAL_MS);
    }
  }

  async #read(filter: AuditFilter, from: number, step: 1 | -1, limit: number): Promise<AuditPage> {
    const last = this.rows.lastPosition();
    const records: AuditRecord[] = [];
    let bytes = 0;
    for (let edge = from; step > 0 ? edge < last : edge > 1; edge += step * WINDOW) {
      for (const found of this.rows.between(edge + step, edge + step * WINDOW, filter)) {
        const previous = records.at(-1);
        bytes += found.bytes;
        if (previous && (records.length === limit || bytes > PAGE_BYTES)) return { records, next: previous.position };
        records.push(found.record);
      }
      await nextTurn();
    }
    return { records, next: null };
  }
}
