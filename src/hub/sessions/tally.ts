import { z } from 'zod';
import type { Spend } from '../../../protocol/model-use.ts';

/** Dollars so far, and how many model requests had no price. */
export const tallySchema = z.object({ usd: z.number().nullable(), unpriced: z.int() });
export type Tally = z.infer<typeof tallySchema>;

export const NO_TALLY: Tally = { usd: null, unpriced: 0 };

export function addTallies(one: Tally, other: Tally): Tally {
  const usd = one.usd === null ? other.usd : one.usd + (other.usd ?? 0);
  return { usd, unpriced: Math.max(0, one.unpriced + other.unpriced) };
}

export function spendOf({ usd, unpriced }: Tally): Spend {
  return { usd, partial: unpriced > 0 };
}
