/** The worker's YAML. Unknown keys are ignored; a known key of the wrong type, null included, stops start-up. */

import { z } from 'zod';
import { positiveNumber, wholeNumber } from '../../../protocol/field-schemas.ts';
import { relativePathSchema } from '../../../protocol/session.ts';
import { backoffOrder, providerSchema } from '../../model-api/core/provider-settings.ts';

const name = z.string().min(1);

const socketUrl = z
  .string()
  .refine(
    (text) => /^wss?:\/\/[^/?@#\s]+([/?][^#\s]*)?$/.test(text) && URL.canParse(text) && new URL(text).port !== '0',
    'must be a complete ws:// or wss:// URL without a user name, "#" or spaces',
  );

const dialled = z.object({ endpoint: socketUrl, timeout_ms: positiveNumber.default(120_000) });

const extensionsSchema = z
  .object({ directories: z.array(z.string()).default([]), enable: z.array(z.object({ name })).default([]) })
  .prefault({});

const jsonOnly = z.literal('json', 'must be "json": the built-in worker has no other storage').optional();

/** What every engine needs. */
export const settingsSchema = z.object({
  /** Its presence chooses the engine that runs another agent. */
  acp: z.unknown().optional(),
  client: z.object({
    endpoint: socketUrl,
    payload_capacity: positiveNumber.default(256),
    signal_capacity: positiveNumber.optional(),
    query_capacity: positiveNumber.optional(),
    transport: z
      .object({
        write_capacity: positiveNumber.optional(),
        write_byte_capacity: positiveNumber.min(16_777_216).default(16_777_216),
        initial_backoff_ms: positiveNumber.default(250),
        max_backoff_ms: positiveNumber.default(10_000),
        idle_timeout_seconds: wholeNumber.default(0),
      })
      .check(backoffOrder)
      .prefault({}),
  }),
  security: z.object({ confirmation: dialled.optional() }).prefault({}),
  hub_remote_call: dialled.optional(),
  worker: z
    .object({
      max_exchanges: positiveNumber.default(512),
      event_capacity: positiveNumber.default(1024),
      auto_compact: z.boolean().default(true),
      auto_compact_threshold: wholeNumber.default(0),
      max_auto_compactions: positiveNumber.default(5),
      system_prompt: z.never('is not supported: put the prompt in a file and set system_prompt_file').optional(),
      system_prompt_file: relativePathSchema.default('prompts/coding_agent.yaml'),
      compact_prompt_file: relativePathSchema.default('prompts/operations/compact.yaml'),
      auto_compact_prompt_file: relativePathSchema.default('prompts/operations/auto_compact.yaml'),
      auto_compact_continue_prompt_file: relativePathSchema.default('prompts/operations/auto_compact_continue.yaml'),
      environment: z
        .object({
          workspace: z.string().default(''),
          platform: z.string().default(''),
          software: z.array(z.string()).default([]),
        })
        .prefault({}),
    })
    .prefault({}),
  persistence: z
    .object({
      enabled: z.boolean().default(true),
      directory: name.default('./data/session'),
      state: relativePathSchema.default('state'),
      memory: relativePathSchema.default('memory'),
      format: jsonOnly,
      backend: jsonOnly,
      readable: z.boolean().default(false),
      restore: z.enum(['if_present', 'never']).default('if_present'),
      memory_retention: z.object({ max_archives: wholeNumber.default(5) }).prefault({}),
      save: z
        .object({
          on_step_finished: z.boolean().default(true),
          on_run_finished: z.boolean().default(true),
          on_shutdown: z.boolean().default(true),
        })
        .prefault({}),
    })
    .prefault({}),
  plugins: z
    .object({
      providers: z.object({ directories: z.array(z.string()).default([]) }).prefault({}),
      extensions: z.object({ tools: extensionsSchema, loop_hooks: extensionsSchema }).prefault({}),
    })
    .prefault({}),
});

/** What the model engine needs besides. */
export const modelsSchema = z.object({
  driver_model: name,
  modality_assist_model: name.optional(),
  providers: z.record(z.string(), providerSchema),
});

/** What the engine that runs another agent needs besides. */
export const agentSchema = z.object({
  acp: z.object({
    command: z.array(z.string(), 'must be a list of words, such as [opencode, acp]').min(1),
    model: name.optional(),
    plan: z.boolean().default(false),
    hide_hub_files: z.boolean().default(true),
    start_timeout_ms: positiveNumber.default(120_000),
    cancel_timeout_ms: positiveNumber.default(10_000),
  }),
});
export type AgentSettings = z.output<typeof agentSchema>['acp'];
