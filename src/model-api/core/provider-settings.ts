/** One entry of a worker file's `providers`, which is also one of the hub's provider profiles. */

import { z } from 'zod';
import { positiveNumber, wholeNumber } from '../../../protocol/field-schemas.ts';
import { MODEL_APIS } from '../../../protocol/model-use.ts';
import { compatibilitySchema } from './compatibility.ts';

const name = z.string().min(1);

const RESERVED_BODY_KEYS = ['model', 'provider', 'endpoint', 'retry'];

export const backoffOrder = z.refine<{ initial_backoff_ms: number; max_backoff_ms: number }>(
  (value) => value.max_backoff_ms >= value.initial_backoff_ms,
  { path: ['max_backoff_ms'], error: 'must not be less than initial_backoff_ms' },
);

export const providerSchema = z.object({
  plugin: name.optional(),
  api: z.enum(MODEL_APIS).optional(),
  model: name,
  /** Further models that an operator may pick. */
  models: z.array(name).default([]),
  config: z
    .looseObject({ compatibility: compatibilitySchema.optional() })
    .refine(
      (config) => RESERVED_BODY_KEYS.every((key) => !(key in config)),
      `must not hold any of: ${RESERVED_BODY_KEYS.join(', ')}`,
    )
    .default({}),
  endpoint: z
    .object({
      base_url: z.string().optional(),
      request_path: z.string().optional(),
      user_agent: z.string().optional(),
      stall_timeout_ms: positiveNumber.default(300_000),
      auth: z
        .object({
          scheme: z.enum(['bearer', 'custom_header', 'none']).optional(),
          api_key: z.string().default(''),
          header_name: name.default('x-api-key'),
        })
        .prefault({}),
      extra_headers: z.record(z.string(), z.string()).default({}),
    })
    .prefault({}),
  retry: z
    .object({
      max_attempts: wholeNumber.default(3),
      initial_backoff_ms: positiveNumber.default(500),
      max_backoff_ms: positiveNumber.default(120_000),
    })
    .check(backoffOrder)
    .prefault({}),
});
export type ProviderSettings = z.output<typeof providerSchema>;
