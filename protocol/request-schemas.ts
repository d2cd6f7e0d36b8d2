/** Apart from `requests.ts`, whose functions the panel uses without loading zod. */
import { z } from 'zod';
import { runOperationSchema } from './content.ts';

/** `steer` reaches the model inside the run under way, or else goes first in the queue. */
export const requestDeliverySchema = z.enum(['queue', 'steer']);

const time = z.number().nullable();

export const requestViewSchema = z.object({
  requestId: z.string(),
  operation: runOperationSchema,
  delivery: requestDeliverySchema,
  /** For a steering message that came while the worker was starting: the waiting request whose run it is meant for. */
  follows: z.string().nullable().default(null),
  /** `unknown`: it may have reached the worker, so it is never sent again. A late event can still settle it. */
  state: z.enum(['queued', 'sent', 'admitted', 'finished', 'rejected', 'withdrawn', 'unknown']),
  /** The start of a message that is not in the log yet, and how many other parts it has. */
  preview: z.object({ text: z.string(), isCut: z.boolean(), attachments: z.int() }).nullable(),
  queuedAt: z.number(),
  sentAt: time,
  /** When it was admitted, rejected or found to be unknown. */
  settledAt: time,
  /** `null` for as long as the hub waits to hear more of it. */
  endedAt: time,
  runId: z.string().nullable(),
  /** How its run ended, once it is `finished`. */
  status: z.enum(['completed', 'cancelled', 'exchange_limit', 'failed', 'unknown']).nullable(),
  /** Why it did not complete. */
  detail: z.string(),
  /** Withdrawn while it was steering. Unless the run takes it up first, it is never queued again. */
  isRecalled: z.boolean().default(false),
});

/** Why a session's queue stands still until the next start or send. */
export const holdSchema = z.object({ reason: z.enum(['stopped', 'failed']), message: z.string() });
