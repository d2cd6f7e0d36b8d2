import type { z } from 'zod';
import { parseJson } from '../../../protocol/json.ts';
import { HubError } from '../../system/errors.ts';

/** Reads a row's JSON, or says which row of the database is damaged. */
export function parseRecord<Value>(schema: z.ZodType<Value>, text: string, what: string): Value {
  const parsed = schema.safeParse(parseJson(text));
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const fault = [issue?.path.join('.'), issue?.message].filter(Boolean).join(': ');
  throw new HubError('storage_error', `hub.db is damaged: ${what} cannot be read (${fault}); restore it from a backup`);
}
