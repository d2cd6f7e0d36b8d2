/** A request is a message, a continue or a compact, from the moment that the hub takes it to its end. */
import { z } from 'zod';
import { runOperationSchema } from './content.ts';
import type { Entry } from './entries.ts';
import type { Cost, RunStatus } from './worker-data.ts';

/** `steer` reaches the model inside the run under way, or else goes first in the queue. */
export const requestDeliverySchema = z.enum(['queue', 'steer']);
export type RequestDelivery = z.infer<typeof requestDeliverySchema>;

const time = z.number().nullable();

export const requestViewSchema = z.object({
  requestId: z.string(),
  operation: runOperationSchema,
  delivery: requestDeliverySchema,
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
});
export type RequestView = z.infer<typeof requestViewSchema>;

/** Why a session's queue stands still until the next start or send. */
export const holdSchema = z.object({ reason: z.enum(['stopped', 'failed']), message: z.string() });
export type Hold = z.infer<typeof holdSchema>;

export type PromptOutcome = {
  /** `rejected`: the worker refused it. `unknown`: its end was not seen, and it may or may not have run. */
  status: RunStatus | 'rejected' | 'unknown';
  /** The model's last message, or `""` if the run ended on a tool call. */
  answer: string;
  /** The worker shortened the answer and could not supply the rest. */
  truncated: boolean;
  error: string;
  requestId: string;
  /** `null` if the run never began. */
  runId: string | null;
  /** Summed over the run's responses; `null` if none reported any. */
  tokens: Cost | null;
};

/** `entries` are the next ones of the request's run. The last update has the `outcome`. */
export type RequestUpdate = {
  request: RequestView;
  hold: Hold | null;
  entries: Entry[];
  outcome: PromptOutcome | null;
};

export function isOpen(request: RequestView): boolean {
  return request.endedAt === null;
}

/** The requests that are not in the log yet, in the order in which the model will get them. */
export function waitingRequests<Each extends RequestView>(requests: readonly Each[]): Each[] {
  const waiting = requests.filter((request) => request.preview !== null);
  const rank = ({ state, delivery }: RequestView): number => (state !== 'queued' ? 0 : delivery === 'steer' ? 1 : 2);
  return waiting.sort((a, b) => rank(a) - rank(b));
}
