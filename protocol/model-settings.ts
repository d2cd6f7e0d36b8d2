import { z } from 'zod';

/** The hub's setting `models`, as JSON in the environment of a built-in worker. */
export const MODELS_VARIABLE = 'SIMPLEX_HUB_MODELS';

const MAX_MODELS = 256;
const dollars = z.number().min(0).max(1e6);

/** US dollars for a million tokens. Cached tokens cost as much as other input unless they are named. */
const priceSchema = z.strictObject({
  input: dollars,
  output: dollars,
  cacheRead: dollars.optional(),
  cacheWrite: dollars.optional(),
});
export type ModelPrice = z.infer<typeof priceSchema>;

export const modelSettingsSchema = z
  .record(
    z.string().min(1).max(200),
    z.strictObject({ contextWindow: z.int().min(1024).max(2147483647), price: priceSchema }).partial(),
  )
  .refine((models) => Object.keys(models).length <= MAX_MODELS, `must name at most ${MAX_MODELS} models`);
export type ModelSettings = z.infer<typeof modelSettingsSchema>;
