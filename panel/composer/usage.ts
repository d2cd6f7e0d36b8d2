import type { Cost } from '../../protocol/worker-data.ts';

/** A fixed scale for comparing requests by eye. It is not any model's context window. */
export const METER_SEGMENTS = 8;
const SEGMENT_TOKENS = 131_072;

/** Decimal units with one fractional digit: 999, 1.0K, 12.3M. */
export function formatTokens(count: number): string {
  if (count < 1000) return String(count);
  if (count < 999_950) return `${(count / 1e3).toFixed(1)}K`;
  if (count < 999_950_000) return `${(count / 1e6).toFixed(1)}M`;
  return `${(count / 1e9).toFixed(1)}B`;
}

export function cacheHitPercent(cost: Cost): number {
  return cost.prompt > 0 ? Math.round((100 * cost.cache_hit) / cost.prompt) : 0;
}

/** `band` counts from 1; `fills` holds each segment's share, from 0 to 1. */
export function meterOf(cost: Cost | null): { tokens: number; band: number; fills: number[] } {
  const tokens = cost ? Math.max(0, cost.prompt + cost.generated) : 0;
  const segments = Math.min(tokens / SEGMENT_TOKENS, METER_SEGMENTS);
  return {
    tokens,
    band: Math.max(1, Math.ceil(segments)),
    fills: Array.from({ length: METER_SEGMENTS }, (_, index) => Math.min(Math.max(segments - index, 0), 1)),
  };
}
