import { z } from 'zod';
import { variableNameSchema } from '../protocol/launch-config.ts';

const MAX_KEYS_AT_ONCE = 16;

export const keyNameSchema = variableNameSchema.max(128);
export const keyValueSchema = z
  .string()
  .trim()
  .max(8192)
  .regex(/^[\x20-\x7e]*$/, 'must be printable ASCII');

/** Keys by variable. */
export const keysSchema = z
  .record(keyNameSchema, keyValueSchema.min(1))
  .refine((keys) => Object.keys(keys).length <= MAX_KEYS_AT_ONCE, `may hold ${MAX_KEYS_AT_ONCE} keys`);
