/** What using a model costs, how full its context is, and why it could not be used. */

export const MODEL_APIS = ['chat-completions', 'responses', 'anthropic'] as const;
export type ModelApiName = (typeof MODEL_APIS)[number];

/** US dollars. `usd` is `null` until something with a price is used; `partial` says that something had none. */
export type Spend = { usd: number | null; partial: boolean };

/** In tokens. `size` is `null` where the model's window is unknown. */
export type ContextUse = { used: number; size: number | null };

/** What a person has to change for a run to get further. */
export const FAILURE_CAUSES = ['key', 'model', 'address', 'budget'] as const;
export type FailureCause = (typeof FAILURE_CAUSES)[number];

/** With the cause `key`, `keyName` is the variable that the key is read from, if there is one. */
export type ModelProblem = { cause: FailureCause | null; keyName: string | null; message: string };

export function formatDollars(usd: number): string {
  // A small amount keeps two digits that count, so that it does not read as nothing.
  const digits =
    usd > 0 && usd < 0.01 ? { maximumSignificantDigits: 2 } : { minimumFractionDigits: 2, maximumFractionDigits: 2 };
  return `$${usd.toLocaleString('en-US', digits)}`;
}

/** `""` when nothing has been used. */
export function formatSpend({ usd, partial }: Spend): string {
  if (usd === null) return partial ? 'unknown' : '';
  return partial ? `at least ${formatDollars(usd)}` : formatDollars(usd);
}
