import { z } from 'zod';
import { inputContentSchema } from '../../../protocol/content.ts';
import { byteLength } from '../../../protocol/text.ts';

export const requestId = z
  .string()
  .min(1)
  .refine((id) => byteLength(id) <= 128, 'must be at most 128 bytes');

/** A shape that refuses these keys and those that no payload may hold, even as null. */
export function withoutKeys(...keys: string[]): Record<never, never> {
  const refused = z.never('is not allowed here').optional();
  return Object.fromEntries([...keys, 'text', 'role', 'invokes', 'invoke_return', 'type'].map((key) => [key, refused]));
}

const common = { request_id: requestId, options: z.unknown().optional() };

export const runPayloadSchema = z.discriminatedUnion('operation', [
  z.object({ operation: z.literal('message'), content: inputContentSchema, ...common, ...withoutKeys() }),
  z.object({ operation: z.enum(['continue', 'compact']), ...common, ...withoutKeys('content') }),
]);
export type RunPayload = z.infer<typeof runPayloadSchema>;

/** Parses, or throws one line that names the first few faults. */
export function check<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const faults = result.error.issues.slice(0, 3).map(({ path, message }) => [path.join('.'), message]);
  throw new Error(faults.map((fault) => fault.filter(Boolean).join(': ')).join('; '));
}
