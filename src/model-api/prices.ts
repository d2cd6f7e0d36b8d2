/** What a model costs and how much it holds, from the table of `@pydantic/genai-prices`. It is never fetched anew. */
import type { ModelPrice } from '../../protocol/model-settings.ts';
import type { TokenUsage } from './core/api.ts';
import { type Endpoint, isLoopback } from './core/endpoint.ts';

const MILLION = 1_000_000;
const NOTHING: TokenUsage = { prompt: 0, generated: 0, cacheRead: 0, cacheWrite: 0 };

export type Listing = { usd: number | undefined; window: number | undefined };

export function costAt(
  { input, output, cacheRead = input, cacheWrite = input }: ModelPrice,
  usage: TokenUsage,
): number {
  const fresh = usage.prompt - usage.cacheRead - usage.cacheWrite;
  return (
    (fresh * input + usage.cacheRead * cacheRead + usage.cacheWrite * cacheWrite + usage.generated * output) / MILLION
  );
}

/** A price holds for one seller, so a model under an unknown address has none, whatever its name. */
export async function lookUp(endpoint: Endpoint, model: string, usage = NOTHING): Promise<Listing | undefined> {
  const { url, plugin } = endpoint;
  if (isLoopback(url) && !plugin.priceList) return undefined;
  // The table takes longer to load than the rest of the worker.
  const { calcPrice, findProvider } = await import('@pydantic/genai-prices');
  const providerId = findProvider({ providerApiUrl: url.href })?.id ?? plugin.priceList;
  if (!providerId) return undefined;
  const tokens = {
    input_tokens: usage.prompt,
    cache_read_tokens: usage.cacheRead,
    cache_write_tokens: usage.cacheWrite,
    output_tokens: usage.generated,
  };
  const found = calcPrice(tokens, model, { providerId });
  if (!found) return undefined;
  // An entry without prices may be a free model, or one whose price nobody knows.
  const isPriced = Object.keys(found.model_price).length > 0;
  return { usd: isPriced ? found.total_price : undefined, window: found.model.context_window };
}
