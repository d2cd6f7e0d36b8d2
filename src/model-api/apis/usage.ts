import type { TokenUsage } from '../core/api.ts';

function isCount(value: unknown): value is number {
  return typeof value === 'number' && value >= 0 && value <= Number.MAX_SAFE_INTEGER;
}

export function count(value: unknown): number {
  return isCount(value) ? value : 0;
}

/** No prompt is empty, so a server that counts it as 0 has not counted. */
export function usageOf(
  prompt: unknown,
  generated: unknown,
  cached: { cacheRead?: unknown; cacheWrite?: unknown },
): TokenUsage | undefined {
  if (!isCount(prompt) || !isCount(generated) || prompt === 0) return undefined;
  const cacheRead = Math.min(count(cached.cacheRead), prompt);
  return { prompt, generated, cacheRead, cacheWrite: Math.min(count(cached.cacheWrite), prompt - cacheRead) };
}
