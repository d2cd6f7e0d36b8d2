import { setImmediate as nextTurn } from 'node:timers/promises';
import type { AuditFilter, AuditPage, AuditRecord } from '../../../protocol/approvals.ts';
import type { ExportPage } from '../../../protocol/search.ts';
import type { AuditRows } from '../store/audit-rows.ts';
import type { Writer } from '../store/writer.ts';

/** Positions examined in one turn of the event loop, so that a filter which matches little holds nothing up. */
const WINDOW = 1000;
const PAGE_BYTES = 4 * 1024 * 1024;
const EXPORT_RECORDS = 1000;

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
