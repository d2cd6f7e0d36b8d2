import { z } from 'zod';
import { inputContentSchema } from '../../../protocol/content.ts';
import { requestId } from './inputs.ts';

const sequence = z.union([z.int().min(0), z.string().regex(/^\d+$/).transform(Number)]);
const names = z.array(z.string());
const runId = z.string().min(1);

/** The first one on a socket is the hub's greeting. Another hub's may hold anything besides its operation. */
const statusSignal = z.object({
  operation: z.literal('status'),
  worker_id: z.string().catch(''),
  sequence: sequence.catch(0),
  extensions: z.array(z.unknown()).catch([]),
  greeting_id: z.string().optional().catch(undefined),
});
export type HeardGreeting = z.output<typeof statusSignal>;

export const hubSignalSchema = z.discriminatedUnion('operation', [
  statusSignal,
  z.object({ operation: z.literal('options') }),
  z.object({ operation: z.literal('shutdown') }),
  z.object({ operation: z.literal('cancel'), run_id: runId }),
  z.object({ operation: z.literal('stored'), worker_id: z.string(), sequence }),
  z.object({
    operation: z.literal('policy'),
    watched_tools: names,
    unreadable: names,
    unwritable: names,
    approves_all: z.boolean().optional(),
  }),
  z.object({ operation: z.literal('budget'), limit_usd: z.number().min(0), elsewhere_usd: z.number().min(0) }),
  z.object({ operation: z.literal('unsteer'), request_id: requestId }),
  z.object({ operation: z.literal('steer'), run_id: runId, request_id: requestId, content: inputContentSchema }),
]);
export type HubSignal = z.output<typeof hubSignalSchema>;

export function asksForReplay(greeting: HeardGreeting | null): greeting is HeardGreeting {
  return greeting?.extensions.includes('event-replay') ?? false;
}
