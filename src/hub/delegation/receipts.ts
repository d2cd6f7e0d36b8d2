import { createHash } from 'node:crypto';
import { isObject, type JsonObject } from '../../../protocol/json.ts';
import type { Settings } from '../../../protocol/settings.ts';
import { type RemoteCall, RemoteError } from '../link/remote-call.ts';
import type { Write } from '../store/writer.ts';
import type { DelegationRows } from './rows.ts';

/** The same for equal values, in whatever order their keys came. */
function hash(value: unknown): string {
  const sorted = (_key: string, member: unknown): unknown =>
    isObject(member) ? Object.fromEntries(Object.entries(member).sort(([a], [b]) => (a < b ? -1 : 1))) : member;
  return createHash('sha256').update(JSON.stringify(value, sorted)).digest('hex');
}

function identify(call: RemoteCall): { key: string; digest: string } {
  return {
    key: hash([call.session.record.lifecycleId, call.workerId, call.runId, call.requestId]),
    digest: hash([call.route, call.arguments]),
  };
}

/** Makes a repeated fork or send take effect once, also across a hub restart. */
export class Receipts {
  constructor(
    private readonly rows: DelegationRows,
    private readonly limits: Settings['subagents'],
  ) {}

  /** What this request was answered before, if it has been. */
  replay(call: RemoteCall): JsonObject | undefined {
    const { key, digest } = identify(call);
    const receipt = this.rows.receipt(call.session.key, key);
    if (!receipt || receipt.at <= Date.now() - this.limits.receiptTtlMs) return undefined;
    if (receipt.digest === digest) return { ...receipt.result, replayed: true };
    throw new RemoteError('request_conflict', 'this request_id was already used with other input');
  }

  /** The write that stores a receipt. It must share a transaction with the request's first effect. */
  issue(call: RemoteCall, result: JsonObject): Write {
    const at = Date.now();
    const limit = { keep: this.limits.maxReceipts, lapsedAt: at - this.limits.receiptTtlMs };
    return { apply: () => this.rows.addReceipt(call.session.key, { ...identify(call), at, result }, limit) };
  }
}
