import { z } from 'zod';

/** One part of a user's message. */
export const inputPartSchema = z.object({
  type: z.enum(['text', 'binary', 'external_ref']),
  modality: z.enum(['text', 'image', 'audio', 'video', 'document']),
  raw: z.string().min(1),
  extras: z.record(z.string(), z.unknown()).optional(),
});
export type InputPart = z.infer<typeof inputPartSchema>;

export const inputContentSchema = z.array(inputPartSchema).min(1);

/** `auto` approves what can run confined. It is the hub's alone: no worker is ever told of it. */
export const confirmModeSchema = z.enum(['ask', 'auto', 'approve', 'deny']);
export const workerModeSchema = confirmModeSchema.exclude(['auto']);
export type WorkerMode = z.infer<typeof workerModeSchema>;
export type ConfirmMode = z.infer<typeof confirmModeSchema>;

/** Choices among those that a worker offers, such as `model` and `reasoning_effort`. */
export const modelOptionsSchema = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]));
export type ModelOptions = z.infer<typeof modelOptionsSchema>;

/** Travels with a run payload, and holds until changed. */
export const runOptionsSchema = z.strictObject({
  model: modelOptionsSchema.optional(),
  confirmation: z.strictObject({ mode: confirmModeSchema.optional() }).optional(),
  tools: z.strictObject({}).optional(),
});
export type RunOptions = z.infer<typeof runOptionsSchema>;

export const workerRunOptionsSchema = runOptionsSchema.extend({
  confirmation: z.strictObject({ mode: workerModeSchema.optional(), confined: z.boolean().optional() }).optional(),
});
export type WorkerRunOptions = z.infer<typeof workerRunOptionsSchema>;

export const runOperationSchema = z.enum(['message', 'continue', 'compact']);
export type RunOperation = z.infer<typeof runOperationSchema>;

/** A part as events carry it: possibly a shortened copy, with `bytes` giving the original size. */
export type Content = {
  type: string;
  modality: string;
  raw: string;
  extras?: Record<string, unknown>;
  truncated?: true;
  omitted?: true;
  bytes?: number;
};

export function textPart(raw: string): InputPart {
  return { type: 'text', modality: 'text', raw };
}
