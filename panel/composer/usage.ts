import type { ContextUse } from '../../protocol/model-use.ts';
import type { Cost } from '../../protocol/worker-data.ts';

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

/** How much of the window is used, from 0 to 100. `null` where the window is unknown. */
export function contextPercent({ used, size }: ContextUse): number | null {
  return size ? Math.max(0, Math.min(100, Math.round((100 * used) / size))) : null;
}

export function describeContext(context: ContextUse | null): string {
  if (!context) return 'Unknown';
  const used = formatTokens(context.used);
  if (!context.size) return `${used} tokens, of a window that is unknown`;
  return `${used} of ${formatTokens(context.size)} tokens (${contextPercent(context)}%)`;
}
